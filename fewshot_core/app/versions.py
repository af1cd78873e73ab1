"""Uses numbered versions: opens one, compares two, and goes back to one."""

from collections.abc import Sequence
from copy import copy
from dataclasses import dataclass, replace

from ..core.errors import StoreError
from ..core.progress import span
from ..core.rows import Example, Line, Row
from ..core.splits import sample_rows
from ..evaluation.experiment import Experiment
from ..evaluation.scoring import Fit
from ..labelling import row_table
from ..methods.base import Method
from ..store.versions import Version
from .analyses.on_request import Study
from .lab import Lab

_COMPARED_ROWS = 300


@dataclass(frozen=True)
class Change:
    row: Row
    before: str
    after: str


def fit_of(lab: Lab, version: Version) -> Fit:
    if (fit := lab.stored_fit(version.fit_key)) is None:
        raise StoreError(f"The files of version {version.number} are gone. Restore it, and save it again.")
    return fit


def as_released(lab: Lab, version: Version) -> Method:
    """A copy with the version's rule in it. Other sessions may share the fit itself."""
    method = copy(fit_of(lab, version).method)
    method.evidence_ = version.evidence
    return method


def comparing(lab: Lab, earlier: Version, later: Version, experiment: Experiment) -> Study:
    """On a sample of the session's texts, labelled or not."""
    every = (line.example.row for line in row_table.lines(experiment))
    rows = sample_rows([row for row in every if row.text and row.text_b != ""], _COMPARED_ROWS, 0)

    def estimate(*_: object) -> float:
        pair = (fit_of(lab, version).method for version in (earlier, later))
        return len(rows) * sum(method.cost(method.plan_).row for method in pair)

    subject = f"among {len(rows):,} texts, from version {earlier.number} to {later.number}"
    return Study(estimate, lambda _: changes(lab, earlier, later, rows), subject)


def changes(lab: Lab, earlier: Version, later: Version, rows: Sequence[Row]) -> list[Change]:
    answers = []
    for number, version in enumerate((earlier, later)):
        with span(number / 2, (number + 1) / 2, f"Asking version {version.number}"):
            answers.append(fit_of(lab, version).method.predict(rows).tolist())
    return [Change(*found) for found in zip(rows, *answers, strict=True) if found[1] != found[2]]


def restored(now: Experiment, then: Experiment) -> Experiment:
    """The examples, prompt and settings of `then`. Texts that were labelled since go back to the pool."""
    kept = {example.id for example in (*then.train, *then.test)}
    others = tuple(
        Line("train", Example(x.example.row, "", x.example.id)) if x.is_finished else x
        for x in row_table.lines(now)
        if x.example.id not in kept
    )
    return replace(then, unfinished=others, last_id=now.last_id, own_templates=now.own_templates)
