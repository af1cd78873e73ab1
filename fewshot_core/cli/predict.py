"""fewshot predict"""

from contextlib import nullcontext
from pathlib import Path
from typing import Annotated

import typer

from ..core.errors import InputError
from ..core.files import growing_file
from ..readers import Columns
from ..readers.unlabelled import read_texts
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
    from ..methods.registry import load
    from ..workbench.labelling import label_texts

    if output and output.suffix.lower() in (".xlsx", ".json", ".jsonl", ".tsv"):
        raise InputError(f"--output writes CSV, so name it {output.stem}.csv. For JSON, use --json.")
    with watch("Classifier"):
        method = load(folder)
    texts = read_texts(file, Columns(text_column, text_b_column, label_column), method.class_names_)
    estimate = len(texts.rows) * method.cost(method.plan_).row
    destination = (
        growing_file(output) if output else nullcontext((lambda _: None) if as_json else _print_rows)
    )
    with destination as write, watch(method.description.title, estimate):
        labelled = label_texts(method, texts, write)
    warn(labelled.warnings)
    if output:
        say(f"Wrote {len(texts.rows):,} rows to {output}.")
    if as_json:
        answers = {"predictions": labelled.predictions, "probabilities": labelled.probabilities.tolist()}
        print_json({"classes": method.class_names_, **answers, "warnings": labelled.warnings})


def _print_rows(csv: str) -> None:
    print(plain(csv.replace("\r\n", "\n")), end="", flush=True)
