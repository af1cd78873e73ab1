"""Edits of a session's table of rows. Each names a row by its id, and changes nothing else."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace

from ..core.cells import labels_cell
from ..core.errors import InputError
from ..core.limits import MAX_CLASSES, MAX_EXAMPLES, MAX_TEXT_CHARACTERS
from ..core.rows import Example, Line, Origin, Row, Split, count_labels, encodable
from ..evaluation.experiment import Experiment, given_as_test
from ..evaluation.experiment.table import text_digest
from . import classes
from .class_names import labels_typed

ROLES = ("text", "text_b", "label")


def line_with_id(experiment: Experiment, row_id: int) -> Line:
    for line in experiment.table:
        if line.example.id == row_id:
            return line
    raise InputError("That row is no longer in the session, so the change was not made.")


def field_names(experiment: Experiment) -> list[str]:
    """Return the names of all the rows' fields, with the texts first."""
    names = {name for line in experiment.table for name, _ in line.example.row.fields} | {"text"}
    return sorted(names, key=lambda name: (name not in ROLES, name))


def label_cell(example: Example) -> str:
    """Spell a row's labels as `set_cell` reads them."""
    return labels_cell(example.labels)


def with_lines(experiment: Experiment, table: Iterable[Line]) -> Experiment:
    """Return the experiment with these rows, unless they pass a limit."""
    edited = experiment.with_table(table)
    others = len(edited.table) - len(edited.train) - len(edited.test)
    if max(len(edited.train), len(edited.test), others) > MAX_EXAMPLES:
        raise InputError(f"That would make over {MAX_EXAMPLES:,} examples, which is the limit. Add fewer.")
    if len(edited.classes) > MAX_CLASSES:
        raise InputError(
            f"That would make {len(edited.classes):,} classes, and the limit is {MAX_CLASSES}. Merge some."
        )
    return _forgetting_deleted_tests(edited, experiment)


def with_changed(experiment: Experiment, changed: Iterable[Line]) -> Experiment:
    """Put each line in place of the row that has its id. Of two with one id, the later counts."""
    if not (by_id := {line.example.id: line for line in changed}):
        return experiment
    return with_lines(experiment, (by_id.get(line.example.id, line) for line in experiment.table))


def with_new_ids(experiment: Experiment, lines: Iterable[Line]) -> list[Line]:
    """Number lines that are about to be appended to the table."""
    numbered = []
    for row_id, line in enumerate(lines, experiment.last_ids.row + 1):
        example = given_as_test(line.example) if line.split == "test" else line.example
        numbered.append(line.holding(replace(example, id=row_id)))
    return numbered


def add_rows(experiment: Experiment, split: Split, rows: Iterable[Example]) -> Experiment:
    """Append rows that come from no file."""
    added = with_new_ids(experiment, (Line(split, example) for example in rows))
    return with_lines(experiment, [*experiment.table, *added])


def add_blank_row(experiment: Experiment, split: Split) -> Experiment:
    blank = dict.fromkeys(field_names(experiment), "")
    return add_rows(experiment, split, [Example(Row.of(blank), "")])


def delete_rows(experiment: Experiment, ids: Iterable[int]) -> Experiment:
    """Delete rows. One that was part of the random test sample counts as an error from then on."""
    gone = set(ids)
    sampled = [e for e in (*_fair_tests(experiment), *experiment.skipped) if e.id in gone]
    kept = (line for line in experiment.table if line.example.id not in gone)
    return with_lines(_noting_deleted_tests(experiment, sampled), kept)


def set_cell(experiment: Experiment, row_id: int, name: str, typed: str) -> Experiment:
    """Put what the user typed into a row's labels, if `name` is "label", or else into that field."""
    line = line_with_id(experiment, row_id)
    if name == "label":
        return _with_typed_labels(experiment, line, typed)
    if name not in field_names(experiment):
        raise InputError("That cell is no longer in the table, so the edit was not made. Type it in another.")
    if len(text := encodable(typed).strip()) > MAX_TEXT_CHARACTERS:
        raise InputError(f"That text is over {MAX_TEXT_CHARACTERS:,} characters. Shorten it.")
    row = Row.of({**line.example.row.as_dict(), name: text})
    return with_changed(experiment, [line.holding(replace(line.example, row=row))])


def relabel(experiment: Experiment, examples: Iterable[Example]) -> Experiment:
    """Give each example's labels to the row that has its id."""
    labels = {example.id: example.labels for example in examples}
    changed = (_relabelled(x, labels[x.example.id]) for x in experiment.table if x.example.id in labels)
    return with_changed(experiment, changed)


def _relabelled(line: Line, labels: Sequence[str] | None) -> Line:
    """Return the line under new labels. A test keeps its origin, and an example's says who labelled it."""
    example = line.example
    origin = example.origin
    if line.split == "train" and example.labels is None and labels is not None:
        origin = Origin.CHOSEN
    elif origin is Origin.ACCEPTED and example.labelled(labels).labels != example.labels:
        origin = Origin.CORRECTED
    return line.holding(example.labelled(labels, origin))


def _with_typed_labels(experiment: Experiment, line: Line, typed: str) -> Experiment:
    before = line.example
    elsewhere = count_labels(x.example for x in experiment.table if x.example.id != before.id)
    # The only row of a class may respell it.
    others = {*elsewhere, *experiment.descriptions, *set(experiment.class_names) - set(before.labels or ())}
    after = _relabelled(line, labels_typed(typed, others, experiment.is_multi_label))
    if before.origin is Origin.TEST and before.labels is not None and after.example.labels is None:
        experiment = _noting_deleted_tests(experiment, [before])
    edited = with_changed(experiment, [after])

    lost = set(before.labels or ()) - set(after.example.labels or ())
    gained = set(after.example.labels or ()) - set(before.labels or ())
    if len(lost) == len(gained) == 1:
        return classes.following_typed_label(edited, experiment, lost.pop(), gained.pop())
    return edited


def _fair_tests(experiment: Experiment) -> list[Example]:
    return [example for example in experiment.all_tests if example.origin.is_fair]


def _noting_deleted_tests(experiment: Experiment, tests: Iterable[Example]) -> Experiment:
    digests = (text_digest(example.row) for example in tests)
    return experiment.with_setup(deleted_tests=(*experiment.setup.deleted_tests, *digests))


def _forgetting_deleted_tests(edited: Experiment, before: Experiment) -> Experiment:
    """Stop counting a deleted test once it is labelled again, or when nothing is left of its sample."""
    if not edited.setup.deleted_tests:
        return edited
    earlier = {example.id for example in _fair_tests(before)}
    sample = _fair_tests(edited)
    returned = Counter(text_digest(example.row) for example in sample if example.id not in earlier)
    still_gone = Counter(edited.setup.deleted_tests) - returned
    return edited.with_setup(deleted_tests=tuple(still_gone.elements()) if sample else ())
