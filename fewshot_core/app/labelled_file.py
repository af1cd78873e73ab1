"""Labels a file for the page. A run that was stopped, or cut off by a restart, goes on where it was."""

import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock

from ..core.cells import Cell
from ..core.resources import cache_folder
from ..core.rows import Origin, column_of
from ..core.spreadsheet import Rows, check_table, table_bytes
from ..deploy.classifier import Classifier
from ..deploy.file_labelling import Labelling, Piece
from ..evaluation.experiment import Experiment
from ..labelling import row_table
from ..readers.streaming import Entry, TextStream

_TEXTS = ("text", "text_b")
_GIVEN_WITH_LABELS = (Origin.EXAMPLE, Origin.TEST, Origin.MOVED, Origin.USED_UP, Origin.UNKNOWN)
_LOG_SECONDS = 7 * 24 * 3600
_WAIT_SECONDS = 5  # for a stopped run to let go of its log


@dataclass(frozen=True)
class LabelledFile:
    name: str
    run: Labelling  # finished
    pieces: list[Piece]

    @property
    def rows(self) -> Iterator[list[Cell]]:
        yield [*self.run.header]
        for piece in self.pieces:
            yield from piece.rows

    def as_bytes(self, suffix: str, sheets: Mapping[str, Rows] | None = None) -> bytes:
        check_table(name := f"labelled{suffix}", self.rows)
        return table_bytes(name, self.rows, sheets)


def pile_of(experiment: Experiment) -> TextStream:
    """The rows that came without a label, with all their columns, whether or not they have one by now."""
    examples = sorted((line.example for line in row_table.lines(experiment)), key=lambda example: example.id)
    rows = [e.row for e in examples if e.labels is None or e.origin not in _GIVEN_WITH_LABELS]
    names = sorted(
        {name for row in rows for name, _ in row.fields}, key=lambda name: (name not in _TEXTS, name)
    )
    titles = dict(zip(_TEXTS, experiment.columns, strict=False))
    header = tuple(titles.get(name) or column_of(name) for name in names)
    entries = [Entry(n, tuple(row.get(name) or "" for name in names), row) for n, row in enumerate(rows, 1)]
    return TextStream(header, "row", len(entries), (), "", lambda: iter(entries))


def label_file(classifier: Classifier, texts: TextStream, name: str, sets_rule: bool = False) -> LabelledFile:
    run = Labelling(classifier, texts, sets_rule)
    with _logged(run):
        return LabelledFile(name, run, list(run.pieces()))


@contextmanager
def _logged(run: Labelling) -> Iterator[None]:
    """The log holds answers and no texts. Where it cannot be had, the run does without."""
    folder = cache_folder() / "labelling"
    path = folder / f"{run.key}.resume"
    lock = FileLock(path.with_suffix(".lock"), timeout=_WAIT_SECONDS)
    with suppress(OSError):  # of which a timeout is one
        folder.mkdir(parents=True, exist_ok=True)
        _sweep(folder)
        lock.acquire()
    try:
        if lock.is_locked:
            run.resuming_from(path)
        yield
        run.remove_log()
    finally:
        lock.release()


def _sweep(folder: Path) -> None:
    for path in folder.iterdir():
        with suppress(OSError):
            if path.stat().st_mtime < time.time() - _LOG_SECONDS:
                path.unlink()
