"""fewshot predict"""

import json
from collections.abc import Iterable, Sequence
from contextlib import nullcontext
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ..core.errors import InputError
from ..core.files import growing_file
from ..readers import Columns
from ..readers.unlabelled import read_texts
from .options import AsJson, LabelColumn, TextBColumn, TextColumn
from .output import plain, say, warn, watch

if TYPE_CHECKING:
    from ..deploy.file_labelling import Labelling, Piece

Classifier = Annotated[Path, typer.Argument(metavar="DIR", help="A saved classifier, such as saved/knn-c.")]
MaxError = Annotated[
    float | None,
    typer.Option(metavar="E", help="Hand over enough texts to keep errors among the rest within E, as 0.05."),
]


def predict(
    folder: Classifier,
    file: Annotated[Path, typer.Argument(help="Texts to label, in any supported format.")],
    output: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write CSV here, and not to standard output.")
    ] = None,
    max_error: MaxError = None,
    off_topic: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Examples of texts that belong to no class.")
    ] = None,
    hand_over: Annotated[
        bool,
        typer.Option("--hand-over", help="Add the off_topic and handed_over columns, even with no rule."),
    ] = False,
    save_rule: Annotated[
        bool, typer.Option("--save-rule", help="Keep --max-error and --off-topic in DIR, for later runs.")
    ] = False,
    text_column: TextColumn = None,
    text_b_column: TextBColumn = None,
    label_column: LabelColumn = None,
    as_json: AsJson = False,
) -> None:
    """Label a file with a saved classifier, keeping the file's other columns."""
    from ..deploy.file_labelling import ROWS_AT_ONCE, Labelling
    from ..deploy.handover import HandOver
    from ..deploy.promise import check_rate
    from ..methods.registry import load
    from ..readers.streaming import stream_texts

    check_csv_name(output)
    if max_error is not None:
        check_rate(max_error)
    with watch("Classifier"):
        method = load(folder)
    texts = stream_texts(file, Columns(text_column, text_b_column, label_column), method.class_names_)
    others = read_texts(off_topic, Columns(), method.class_names_).rows if off_topic else None
    rule = HandOver(method, max_error, others)
    # Programs that count on the two answer columns being the last still find them there.
    shows_rule = hand_over or save_rule or rule.is_asked_for
    run = Labelling(method, texts, rule if shows_rule or as_json else None, shows_rule)
    with watch("Rule for handing over"):
        warn([rule.notice] if run.rule and rule.notice else [])
        if rule.promise and rule.promise.threshold is not None:
            say(rule.promise.summary)
    if save_rule:
        rule.keep().save(folder)

    log = run.log_beside(output) if output else None
    if done := min(texts.count, log.pieces * ROWS_AT_ONCE if log else 0):
        say(f"Resuming after {done:,} of {texts.count:,} rows.")
    estimate = (texts.count - done) * method.cost(method.plan_).row
    destination = growing_file(output) if output else nullcontext((lambda _: None) if as_json else print_rows)
    with destination as write, watch(method.description.title, estimate):
        pieces = [piece for piece in run.pieces(write, log) if as_json]
    warn(run.warnings)
    if shows_rule:
        say(f"Handed over {run.handed_over:,} of {texts.count:,} rows, {run.off_topic:,} as off topic.")
    if log:
        log.remove()
        say(f"Wrote {texts.count:,} rows to {output}.")
    if as_json:
        _print_answers(run, pieces)


def check_csv_name(output: Path | None) -> None:
    if output and output.suffix.lower() in (".xlsx", ".json", ".jsonl", ".tsv"):
        raise InputError(f"--output writes CSV, so name it {output.stem}.csv. For JSON, use --json.")


def print_rows(csv: str) -> None:
    print(plain(csv.replace("\r\n", "\n")), end="", flush=True)


def _print_answers(run: "Labelling", pieces: Sequence["Piece"]) -> None:
    """A piece at a time: as Python lists, a long file's probabilities take several times the memory."""
    promise = run.rule and run.rule.promise
    lists: dict[str, Iterable[list]] = {
        "predictions": map(run.labels, pieces),
        "probabilities": (piece.probabilities.tolist() for piece in pieces),
        "off_topic": (piece.off_topic for piece in pieces),
        "handed_over": (piece.handed_over for piece in pieces),
    }
    print(json.dumps({"classes": run.method.class_names_})[:-1], end="")
    for key, parts in lists.items():
        print(f', "{key}": [', end="")
        for number, part in enumerate(parts):
            print(", " * bool(number) + json.dumps(part)[1:-1], end="")
        print("]", end="")
    print(",", json.dumps({"promise": asdict(promise) if promise else None, "warnings": run.warnings})[1:])
