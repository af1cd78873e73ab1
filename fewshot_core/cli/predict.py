"""fewshot predict"""

import json
import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import asdict
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from ..core.errors import InputError
from ..core.outputs import Output
from ..core.spreadsheet import Rows, as_csv, check_table, is_workbook, table_writer
from ..readers import Columns
from .options import AsJson, LabelColumn, TextBColumn, TextColumn
from .output import plain, say, warn, watch

if TYPE_CHECKING:
    from ..deploy.classifier import Decisions
    from ..deploy.file_labelling import Labelling, Piece

Classifier = Annotated[
    str, typer.Argument(metavar="DIR", help="A saved classifier, a student's folder or a Hub id.")
]
MaxError = Annotated[
    float | None,
    typer.Option(metavar="E", help="Hand over enough texts to keep errors among the rest within E, as 0.05."),
]


def predict(
    folder: Classifier,
    file: Annotated[Path, typer.Argument(help="Texts to label, in any supported format.")],
    output: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write a .csv, .tsv or .xlsx, not standard output.")
    ] = None,
    max_error: MaxError = None,
    off_topic: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Examples of texts that belong to no class.")
    ] = None,
    hand_over: Annotated[bool, typer.Option("--hand-over", hidden=True)] = False,  # it is always so
    save_rule: Annotated[
        bool, typer.Option("--save-rule", help="Keep --max-error and --off-topic in DIR, for later runs.")
    ] = False,
    text_column: TextColumn = None,
    text_b_column: TextBColumn = None,
    label_column: LabelColumn = None,
    as_json: AsJson = False,
) -> None:
    """Label a file with a saved classifier, keeping the file's other columns."""
    from ..deploy.classifier import open_classifier
    from ..deploy.file_labelling import Labelling
    from ..deploy.promise import check_rate
    from ..readers.streaming import stream_texts
    from ..readers.unlabelled import read_texts

    check_table(output)
    if max_error is not None:
        check_rate(max_error)
    if save_rule and not Path(folder).is_dir():
        raise InputError(
            f'--save-rule writes into a folder, and "{folder}" is none. Name a saved classifier.'
        )
    with ExitStack() as locks:
        target = locks.enter_context(Output(output, inputs=[file, off_topic])) if output else None
        home = locks.enter_context(Output(folder, is_folder=True)) if save_rule else None
        with watch("Classifier"):
            classifier = open_classifier(folder)
        texts = stream_texts(file, Columns(text_column, text_b_column, label_column), classifier.classes)
        say(f"{file.name}: {texts.summary}")
        check_table(output, (entry.cells for entry in texts.entries()))
        others = read_texts(off_topic, Columns(), classifier.classes) if off_topic else None
        warn(others.warnings if others else ())
        classifier = classifier.with_rule(max_error, others.rows if others else None)
        run = Labelling(classifier, texts, sets_rule=max_error is not None)
        decided = _label(run, target, as_json)
        if home:
            run.classifier.write_to(home)
            say(f"Saved the rule in {folder}.")
    _report(run, target)
    if as_json:
        _print_answers(run, decided)


def print_rows(csv: str) -> None:
    print(plain(csv.replace("\r\n", "\n")), end="", flush=True)


def label_file(
    run: "Labelling",
    target: Output | None,
    *,
    prints_rows: bool,
    each: Callable[["Piece"], object],
    sheets: Callable[[], Mapping[str, Rows]] = dict,
) -> None:
    """Writes the rows to `target`, going on from an interrupted run. A workbook gets `sheets` at the end."""
    if target:
        real = Path(os.path.realpath(target.path))  # which is what the lock is on
        run.resuming_from(real.with_name(f"{real.name}.resume"))
    if done := run.rows_logged:
        say(f"Resuming after {done:,} of {run.texts.count:,} rows.")
    model = run.classifier.answerer
    estimate = (run.texts.count - done) * model.seconds_per_text
    with _destination(target, prints_rows, sheets) as write, watch(model.title, estimate):
        write([run.header])
        for piece in run.pieces():
            write(piece.rows)
            each(piece)
    run.remove_log()


@contextmanager
def _destination(
    target: Output | None, prints_rows: bool, sheets: Callable[[], Mapping[str, Rows]]
) -> Iterator[Callable[[Rows], None]]:
    if target is None:
        yield lambda rows: print_rows(as_csv(rows)) if prints_rows else None
        return
    with target.growing() as file, table_writer(file, target.path) as table:
        yield table.add
        for title, rows in sheets().items() if is_workbook(target.path) else ():
            table.add_sheet(title, rows)


def _label(run: "Labelling", target: Output | None, as_json: bool) -> list["Decisions"]:
    """Gives the answers only where they are to be printed, since they grow with the file."""
    from ..deploy.shares.tally import Tally

    decided: list[Decisions] = []
    tally = Tally()

    def keep(piece: "Piece") -> None:
        if as_json:
            decided.append(piece.decisions)
        if target and is_workbook(target.path):
            tally.add([entry.row for entry in piece.entries], piece.decisions)

    def sheets() -> dict[str, Rows]:
        if run.blank == run.rows_done or not find_spec("scipy"):  # a student's own install has none
            return {}
        from ..deploy.shares.counting import count_shares

        return {"Shares": count_shares(run.classifier, tally).as_sheet()}

    label_file(run, target, prints_rows=not as_json, each=keep, sheets=sheets)
    return decided


def _report(run: "Labelling", target: Output | None) -> None:
    warn([*run.warnings, *(target.notices if target else ())])
    if run.promise and run.promise.threshold is not None:
        say(run.promise.verdict)
    say(f"Handed over {run.handed_over:,} of {run.texts.count:,} rows, {run.off_topic:,} as off topic.")
    if target:
        say(f"Wrote {run.texts.count:,} rows to {target.path}.")


def _print_answers(run: "Labelling", decided: Sequence["Decisions"]) -> None:
    """A piece at a time: as Python lists, a long file's probabilities take several times the memory."""
    lists: dict[str, Iterable[list[Any]]] = {
        "predictions": (part.predictions for part in decided),
        "probabilities": (_probabilities(part) for part in decided),
        "off_topic": (part.off_topic.tolist() for part in decided),
        "handed_over": (part.handed_over.tolist() for part in decided),
    }
    print(json.dumps({"classes": run.classifier.classes})[:-1], end="")
    for key, parts in lists.items():
        print(f', "{key}": [', end="")
        for number, part in enumerate(parts):
            print(", " if number else "", json.dumps(part)[1:-1], sep="", end="")
        print("]", end="")
    rest = {
        "promise": asdict(run.promise) if run.promise else None,
        "drift": {"found": run.drift.found, **asdict(run.drift)},
        "warnings": run.warnings,
    }
    print(",", json.dumps(rest)[1:])


def _probabilities(decided: "Decisions") -> list[list[float] | None]:
    rows = zip(decided.probabilities.tolist(), decided.is_blank, strict=True)
    return [None if is_blank else row for row, is_blank in rows]
