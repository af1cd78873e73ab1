"""Uses numbered versions: saves one, compares two, and goes back to one."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from ..core.cells import labels_cell
from ..core.errors import InputError, StoreError
from ..core.progress import span
from ..core.rows import Line, Origin, Row
from ..core.splits import sample_rows
from ..evaluation.experiment import Experiment
from ..labelling import row_table
from ..methods.registry import title_of
from ..store.versions import Version, Versions
from .analyses.on_request import Study
from .classifiers import session_classifier, version_classifier
from .lab import Lab
from .session.workspace import Workspace

_COMPARED_ROWS = 300


@dataclass(frozen=True)
class Change:
    row: Row
    before: str
    after: str


def versions_of(lab: Lab, workspace: Workspace) -> Versions:
    return lab.versions(workspace.autosave.sessions, workspace.autosave.id or 0)


def save(lab: Lab, workspace: Workspace, name: str) -> int:
    """Freezes the method's present fit with the session's rule. Gives the version's number."""
    view, found = workspace.view(), workspace.current_fit(name)
    score = next((card.score for card in view.cards if card.name == name), None)
    if not (found and score):
        raise InputError(f"{title_of(name)} is not scored on the present examples. Do that in Compare first.")
    classifier = session_classifier(lab, view.experiment, *found, score, view.fits)
    workspace.rename(view.name)  # a starter task becomes a session
    return versions_of(lab, workspace).add(name, found[1], classifier.evidence, view.experiment)


def comparing(lab: Lab, earlier: Version, later: Version, experiment: Experiment) -> Study:
    """On the session's texts, labelled or not, or on a sample of them."""
    every = [line.example.row for line in row_table.lines(experiment)]
    every = [row for row in every if row.text and row.text_b != ""]
    rows = sample_rows(every, _COMPARED_ROWS, 0)

    def estimate(*_: object) -> float:
        return len(rows) * sum(version_classifier(lab, v).answerer.seconds_per_text for v in (earlier, later))

    among = (
        f"all {len(rows):,}" if len(rows) == len(every) else f"a random {len(rows):,} of the {len(every):,}"
    )
    subject = f"among {among} texts, from version {earlier.number} to {later.number}"
    return Study(estimate, lambda _: changes(lab, earlier, later, rows), subject)


def changes(lab: Lab, earlier: Version, later: Version, rows: Sequence[Row]) -> list[Change]:
    answers = []
    for number, version in enumerate((earlier, later)):
        with span(number / 2, (number + 1) / 2, f"Asking version {version.number}"):
            answers.append([labels_cell(own) for own in version_classifier(lab, version).decide(rows).labels])
    return [Change(*found) for found in zip(rows, *answers, strict=True) if found[1] != found[2]]


def restore(lab: Lab, workspace: Workspace, number: int) -> str | None:
    """If going back would drop a label, the session is first copied. Gives that copy's name."""
    workspace.sync()
    then, now = versions_of(lab, workspace).experiment(number), workspace.experiment
    autosave, copy = workspace.autosave, None
    if not _work_in(now) <= _work_in(restored(now, then)):
        if autosave.has_failed or autosave.is_behind:
            raise StoreError("Your latest labels are not saved in this session, so nothing was restored.")
        copy = f"{autosave.wanted.name} (before restoring version {number})"
        autosave.sessions.duplicate(autosave.id or 0, copy)
    workspace.edit(lambda now: restored(now, then), f"restoring version {number}")
    return copy


def restored(now: Experiment, then: Experiment) -> Experiment:
    """The examples, prompt, settings and rate of `then`.

    Newer examples go back to the pile, since they would change the fit. Newer tests stay where they can.
    """
    earlier = row_table.lines(then)
    known = {line.example.id for line in earlier}

    def as_kept(line: Line) -> Line:
        labels = line.example.labels
        is_test = line.split == "test" and set(labels or ()) <= set(then.classes)
        if labels is None or is_test or not (labels or then.is_multi_label):
            return line
        return Line("train", line.example.labelled(None, Origin.EXAMPLE))

    newer = [as_kept(line) for line in row_table.lines(now) if line.example.id not in known]
    tests = [line for line in newer if line.split == "test" and then.can_use(line.example)]
    others = [line for line in newer if not (line.split == "test" and then.can_use(line.example))]
    return replace(
        then,
        test=(*then.test, *(line.example for line in tests)),
        unfinished=(*then.unfinished, *others),
        last_id=now.last_id,
        own_templates=tuple(dict.fromkeys((*now.own_templates, *then.own_templates))),
        named_classes=now.named_classes,
        namespace=now.namespace,
    )


def _work_in(experiment: Experiment) -> set[object]:
    """All that a person wrote or judged."""
    examples = [line.example for line in row_table.lines(experiment)]
    labelled = {(example.row, example.labels) for example in examples if example.labels is not None}
    return {*labelled, *(example.row for example in examples), *experiment.descriptions.items()}
