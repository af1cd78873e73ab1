"""fewshot predict"""

from pathlib import Path
from typing import Annotated

import typer

from ..errors import InputError
from ..examples import Columns
from ..examples.unlabelled import read_texts
from ..progress import span
from ..store.files import write_whole
from ..store.spreadsheet import as_csv
from .options import AsJson, LabelColumn, TextBColumn, TextColumn
from .output import plain, print_json, say, warn, watch


def predict(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="A saved classifier, such as saved/knn-c.")],
    file: Annotated[Path, typer.Argument(help="Texts to label, in any supported format.")],
    output: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write CSV here, and not to standard output.")
    ] = None,
    text_column: TextColumn = None,
    text_b_column: TextBColumn = None,
    label_column: LabelColumn = None,
    as_json: AsJson = False,
) -> None:
    """Label a file with a saved classifier, keeping the file's other columns."""
    from ..store.classifiers import load

    if output and output.suffix.lower() in (".xlsx", ".json", ".jsonl", ".tsv"):
        raise InputError(f"--output writes CSV, so name it {output.stem}.csv. For JSON, use --json.")
    with watch("Classifier"):
        method = load(folder)
    texts = read_texts(file, Columns(text_column, text_b_column, label_column), method.class_names_)
    warnings = [*texts.warnings, *method._notes_for(texts.rows, "a text")]
    warn(warnings)
    with watch(method._title, len(texts.rows) * method._estimate_seconds()[1]), span(0, 1, "Labelling"):
        probabilities = method.predict_proba(texts.rows)
    labels = [method.class_names_[best] for best in probabilities.argmax(axis=1)]

    table = texts.table
    header = [*(table.name(index) for index in range(len(table.header))), "prediction", "confidence"]
    answers = zip(table.records, labels, probabilities.max(axis=1), strict=True)
    content = as_csv(header, ([*record.cells, label, f"{p:.4f}"] for record, label, p in answers))
    if output:
        write_whole({output: content.encode("utf-8-sig")})  # the mark makes Excel read it as UTF-8
        say(f"Wrote {len(labels):,} rows to {output}.")
    if as_json:
        answer = {"predictions": labels, "probabilities": probabilities.tolist(), "warnings": warnings}
        print_json({"classes": method.class_names_, **answer})
    elif not output:
        print(plain(content.replace("\r\n", "\n")), end="")
