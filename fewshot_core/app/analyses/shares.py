"""The shares of a file that was labelled in the page, corrected by the session's random rows."""

from ...core.rows import Example, Row
from ...deploy.shares.from_file import Breakdown
from ...deploy.shares.table import Shares
from ...deploy.shares.tally import Tally
from ...evaluation.experiment import Experiment
from ...labelling import row_table
from ...methods.traces import trace_key
from ..labelled_file import LabelledFile

# Rows drawn from the session's pile are a random sample of a file only if that is the same pile.
_SAME_PILE = 0.95
_BLANK = trace_key(Row.of(""))


class ShareCounter:
    """Keeps the last table, since the page asks for it many times a second."""

    def __init__(self) -> None:
        self.by = ""
        self.weight = ""
        self.is_of_the_pile = False
        self._file: LabelledFile | None = None
        self._tally = Tally()
        self._inputs: tuple[str, ...] = ()
        self._experiment: Experiment | None = None
        self._shares: Shares | None = None

    def choose(self, file: LabelledFile, by: str, weight: str) -> None:
        """A column that cannot serve is refused, and the choice stays as it was."""
        Breakdown.of(file.run.texts, by, weight)
        self.by, self.weight = by, weight

    def shares(self, file: LabelledFile, experiment: Experiment) -> Shares:
        if file is not self._file:
            self._take(file)
        inputs = self.by, self.weight
        if self._shares is None or inputs != self._inputs or experiment is not self._experiment:
            breakdown = Breakdown.of(file.run.texts, self.by, self.weight)
            self._shares = breakdown.shares(file.run.classifier, self._tally, self._checked(experiment))
            self._inputs, self._experiment = inputs, experiment
        return self._shares

    def _take(self, file: LabelledFile) -> None:
        if self._file is None or file.run.texts is not self._file.run.texts:
            self.by = self.weight = ""
        self._file, self._tally, self._shares = file, Tally(), None
        for piece in file.pieces:
            self._tally.add([entry.row for entry in piece.entries], piece.decisions)

    def _checked(self, experiment: Experiment) -> list[Example]:
        own = {trace_key(line.example.row) for line in row_table.lines(experiment)}
        keys = [key for key in self._tally.keys if key != _BLANK]
        self.is_of_the_pile = sum(key in own for key in keys) >= _SAME_PILE * len(keys)
        if not self.is_of_the_pile:
            return []
        present = set(keys)
        tests = (*experiment.test, *experiment.off_topic_tests)
        return [test for test in tests if test.origin.is_fair and trace_key(test.row) in present]
