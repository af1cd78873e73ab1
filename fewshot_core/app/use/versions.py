"""Compares two numbered versions, and goes back to one. `InUse.save_version` makes them."""

from collections.abc import Sequence
from dataclasses import dataclass

from ...core.cells import labels_cell
from ...core.errors import StoreError
from ...core.progress import span
from ...core.rows import Row
from ...core.splits import sample_rows
from ...evaluation.experiment import Experiment
from ...labelling.restoring import restored
from ...store.versions import Version, Versions
from ..analyses.on_request import Study
from ..lab import Lab
from ..session.workspace import Workspace
from .classifiers import tests_key, version_classifier

_COMPARED_ROWS = 300


@dataclass(frozen=True)
class ChangedAnswer:
    row: Row
    before: str
    after: str


def versions_of(lab: Lab, workspace: Workspace) -> Versions:
    return lab.versions(workspace.autosave.sessions, workspace.autosave.id or 0)


def comparing(lab: Lab, earlier: Version, later: Version, experiment: Experiment) -> Study:
    """Return the study that compares two versions on the session's texts, or on a sample of them."""
    every = [line.example.row for line in experiment.table if line.example.row.has_its_texts]
    rows = sample_rows(every, _COMPARED_ROWS, 0)

    def estimate(*_: object) -> float:
        return len(rows) * sum(version_classifier(lab, v).answerer.seconds_per_text for v in (earlier, later))

    among = (
        f"all {len(rows):,}" if len(rows) == len(every) else f"a random {len(rows):,} of the {len(every):,}"
    )
    subject = f"among {among} texts, from version {earlier.number} to {later.number}"
    return Study(estimate, lambda _: changes(lab, earlier, later, rows), subject)


def changes(lab: Lab, earlier: Version, later: Version, rows: Sequence[Row]) -> list[ChangedAnswer]:
    answers = []
    for number, version in enumerate((earlier, later)):
        with span(number / 2, (number + 1) / 2, f"Asking version {version.number}"):
            answers.append([labels_cell(own) for own in version_classifier(lab, version).decide(rows).labels])
    return [ChangedAnswer(*found) for found in zip(rows, *answers, strict=True) if found[1] != found[2]]


def restore(lab: Lab, workspace: Workspace, number: int) -> str | None:
    """Go back to a version, whose own fitted model and rule then answer in Use.

    If that would drop a label, the session is first copied. Return the copy's name.
    """
    workspace.sync()
    saved = versions_of(lab, workspace)
    then = saved.experiment(number)
    method = saved.get(number).method
    now = workspace.experiment
    autosave = workspace.autosave
    copy = None
    if not _work_in(now) <= _work_in(restored(now, then)):
        if autosave.has_failed or autosave.is_behind:
            raise StoreError("Your latest labels are not saved in this session, so nothing was restored.")
        copy = f"{autosave.wanted.name} (before restoring version {number})"
        autosave.sessions.duplicate(autosave.id or 0, copy)

    def change(now: Experiment) -> Experiment:
        back = restored(now, then)
        return back.with_setup(chosen_method=method, restored_version=number, restored_tests=tests_key(back))

    workspace.edit(change, f"restoring version {number}")
    return copy


def _work_in(experiment: Experiment) -> set[object]:
    """Return all that a person wrote or judged: labels, texts and descriptions."""
    examples = [line.example for line in experiment.table]
    labelled = {(example.row, example.labels) for example in examples if example.labels is not None}
    return {*labelled, *(example.row for example in examples), *experiment.descriptions.items()}
