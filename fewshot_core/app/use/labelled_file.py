"""A file that the page has labelled. A run that is stopped, or cut off by a restart, can go on later."""

import io
import time
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock

from ...core.cells import labels_cell
from ...core.errors import InputError
from ...core.lazy import cached_property
from ...core.progress import stopwatch
from ...core.resources import cache_folder
from ...core.writing.spreadsheet import Rows
from ...deploy.classifier import Classifier
from ...deploy.coding.checked import CheckedRows
from ...deploy.coding.columns import CodedRow, Outcome, coded_rows
from ...deploy.coding.writing import CodedTable, Question
from ...deploy.file_labelling import Labelling, Piece, Predicted
from ...deploy.shares.breakdown import Breakdown
from ...deploy.shares.counting import shares_of_run
from ...deploy.shares.table import Shares
from ...evaluation.experiment import Experiment
from ...labelling.typed_over import digests_of_written
from .user_files import UserFile, non_answers_of

_LOG_SECONDS = 7 * 24 * 3600
_WAIT_SECONDS = 5  # for a stopped run to let go of its log


@dataclass(frozen=True, eq=False)
class LabelledFile:
    """The model's answers for a whole file. People's labels join them in a `CodedFile`."""

    file: UserFile
    run: Labelling  # finished
    predicted: Predicted
    seconds: float


@dataclass(frozen=True, eq=False)
class CodedFile:
    """A labelled file together with a session's present labels, groupings and weight."""

    labelled: LabelledFile
    experiment: Experiment

    @cached_property
    def checked(self) -> CheckedRows:
        return self.labelled.file.checked_rows(self.experiment)

    @cached_property
    def piece(self) -> Piece:
        return Piece(0, list(self.labelled.file.texts.entries()), self.labelled.predicted)

    @cached_property
    def rows(self) -> list[CodedRow]:
        return list(coded_rows(self.piece, self.checked))

    @cached_property
    def outcomes(self) -> Counter[Outcome]:
        return Counter(row.outcome for row in self.rows)

    @cached_property
    def breakdown(self) -> Breakdown:
        return breakdown_of(self.labelled.file, self.experiment)

    @cached_property
    def shares(self) -> Shares | InputError:
        """The table of shares, or the reason why there is none."""
        try:
            return shares_of_run(self.labelled.run, self.labelled.predicted, self.checked, self.breakdown)
        except InputError as error:
            return error

    def rows_with(self, label: str | None, by: str | None = None, group: str | None = None) -> list[int]:
        """Return the numbers of the rows that carry `label`, or for None no label, in a group or in all."""
        numbers: Iterable[int] = range(len(self.rows))
        if by and by in self.breakdown.groupings:
            numbers = map(int, self.breakdown.members(by).get(group or "", ()))
        answers = (number for number in numbers if self.rows[number].prediction is not None)
        if label is None:
            return [number for number in answers if not self.rows[number].labels]
        return [number for number in answers if label in (self.rows[number].labels or ())]

    def written_digests(self) -> Iterator[bytes]:
        """Yield the digests by which a cell that is later typed over is told from what we wrote."""
        for entry, row in zip(self.piece.entries, self.rows, strict=True):
            label = labels_cell(row.labels) if self.checked else None
            yield from digests_of_written(entry.row, labels_cell(row.prediction), label)

    def as_question(self) -> Question:
        def sheet() -> Rows:
            return self.shares.as_sheet() if isinstance(self.shares, Shares) else [[str(self.shares)]]

        run = self.labelled.run
        return Question(run.texts, run.classifier, self.checked, [self.piece], sheet)


def breakdown_of(file: UserFile, experiment: Experiment) -> Breakdown:
    """Return the session's groupings and weight, as far as the file has those columns."""
    setup = experiment.setup
    by = [column for column in setup.groupings if column in file.texts.header]
    return Breakdown.from_columns(file.texts, by, setup.weight if setup.weight in file.texts.header else None)


def as_download(questions: Sequence[CodedFile], suffix: str) -> bytes:
    """Return the user's file with the columns of each of its coded questions, as ".csv" or ".xlsx"."""
    original = questions[0].labelled.file.content
    table = CodedTable([coded.as_question() for coded in questions], f"labelled{suffix}", original)
    file = io.BytesIO()
    table.write(file)
    return file.getvalue()


def label_file(
    classifier: Classifier, file: UserFile, experiment: Experiment, earlier: Predicted | None = None
) -> LabelledFile:
    """Label a file, leaving out the session's non-answers. `earlier` is as for `Labelling`."""
    run = Labelling(classifier, file.texts, non_answers_of(experiment), earlier=earlier)
    with stopwatch() as watch, _logged(run):
        predicted = Predicted.joined([piece.predicted for piece in run.pieces()])
    return LabelledFile(file, run, predicted, watch.seconds)


@contextmanager
def _logged(run: Labelling) -> Iterator[None]:
    """Keep a log from which the run can go on. It holds no texts, and without one the run still works."""
    folder = cache_folder() / "labelling"
    path = folder / f"{run.key}.resume"
    lock = FileLock(path.with_suffix(".lock"), timeout=_WAIT_SECONDS)
    with suppress(OSError):  # of which a timeout is one
        folder.mkdir(parents=True, exist_ok=True)
        _delete_old_logs(folder)
        lock.acquire()
    try:
        if lock.is_locked:
            run.resuming_from(path)
        yield
        run.remove_log()
    finally:
        lock.release()


def _delete_old_logs(folder: Path) -> None:
    for path in folder.iterdir():
        with suppress(OSError):
            if path.stat().st_mtime < time.time() - _LOG_SECONDS:
                path.unlink()
