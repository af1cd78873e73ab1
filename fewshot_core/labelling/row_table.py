"""A session's rows as one table, and the operations on it.

Each row keeps its id and all its source's columns, so an edit names exactly what it changes, and another
choice of columns is a matter of moving cells.
"""

from bisect import insort
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import count

from ..core.cells import labels_cell
from ..core.errors import InputError
from ..core.limits import MAX_CLASSES, MAX_EXAMPLES, MAX_TEXT_CHARACTERS
from ..core.rows import Example, Line, Origin, Row, Split, column_of, count_labels, field_of
from ..evaluation.experiment import Experiment, given_as_test
from ..prompts.library import likeliest_kind, task_kinds
from ..readers import from_table
from .class_names import (
    class_named,
    encodable,
    following_rename,
    known_classes,
    labels_typed,
    renamed_row,
    respelled,
)

ROLES = ("text", "text_b", "label")

_Examples = tuple[Example, ...]


def settled(experiment: Experiment) -> Experiment:
    """With an id on every row, and with the user's templates and classes noted, so that no edit loses one."""
    library = {template for kind in task_kinds() for template in kind.templates}
    library |= {*likeliest_kind(experiment.classes, experiment.is_pair, experiment.prompt_language).templates}
    own = dict.fromkeys([*experiment.own_templates, *(t for t in experiment.templates if t not in library)])
    ids = [e.id for e in (*experiment.train, *experiment.test, *(x.example for x in experiment.unfinished))]
    last = max([experiment.last_id, *ids])
    if 0 in ids or len(set(ids)) < len(ids):
        fresh = count(last + 1)
        train = tuple(replace(example, id=next(fresh)) for example in experiment.train)
        test = tuple(replace(example, id=next(fresh)) for example in experiment.test)
        rest = tuple(Line(x.split, replace(x.example, id=next(fresh))) for x in experiment.unfinished)
        experiment = replace(experiment, train=train, test=test, unfinished=rest)
        last += len(ids)
    named = known_classes(experiment)
    if (tuple(own), named, last) == (experiment.own_templates, experiment.named_classes, experiment.last_id):
        return experiment
    return replace(experiment, own_templates=tuple(own), named_classes=named, last_id=last)


def lines(experiment: Experiment) -> list[Line]:
    finished = [*(Line("train", e) for e in experiment.train), *(Line("test", e) for e in experiment.test)]
    return sorted([*finished, *experiment.unfinished], key=lambda line: line.example.id)


def parted(experiment: Experiment, table: Iterable[Line]) -> tuple[_Examples, _Examples, tuple[Line, ...]]:
    """The examples, the tests, and the rows that are neither."""
    used: dict[Split, list[Example]] = {"train": [], "test": []}
    unfinished = []
    for line in table:
        if experiment.can_use(line.example):
            used[line.split].append(line.example)
        else:
            unfinished.append(line)
    return tuple(used["train"]), tuple(used["test"]), tuple(unfinished)


def with_lines(experiment: Experiment, table: Iterable[Line]) -> Experiment:
    return _with_parts(experiment, *parted(experiment, table))


def with_changed(experiment: Experiment, changed: Iterable[Line]) -> Experiment:
    """Each in place of the row that has its id. Of two with one id, the later counts."""
    by_id = {line.example.id: line for line in changed}
    # A large pool is slow to sort into parts, and hardly any of it changes.
    untouched = [line for line in experiment.unfinished if line.example.id not in by_id]
    touched = tuple(line for line in experiment.unfinished if line.example.id in by_id)
    table = (by_id.get(line.example.id, line) for line in lines(replace(experiment, unfinished=touched)))
    train, test, unfinished = parted(experiment, table)
    for line in unfinished:
        insort(untouched, line, key=lambda line: line.example.id)
    return _with_parts(experiment, train, test, tuple(untouched))


def add_rows(experiment: Experiment, split: Split, rows: Iterable[Example]) -> Experiment:
    experiment = settled(experiment)
    rows = map(given_as_test, rows) if split == "test" else rows
    added = [Line(split, replace(row, id=number)) for number, row in enumerate(rows, experiment.last_id + 1)]
    return settled(with_lines(experiment, lines(experiment) + added))


def add_blank_row(experiment: Experiment, split: Split) -> Experiment:
    blank = dict.fromkeys(field_names(experiment), "")
    return add_rows(experiment, split, [Example(Row.of(blank), "")])


def delete_rows(experiment: Experiment, ids: Iterable[int]) -> Experiment:
    gone = set(ids)
    return with_lines(experiment, [line for line in lines(experiment) if line.example.id not in gone])


def label_cell(example: Example) -> str:
    """What `set_cell` reads as the labels that the row has."""
    return labels_cell(example.labels)


def set_cell(experiment: Experiment, row_id: int, name: str, typed: str) -> Experiment:
    """`name` is "label" or a field's."""
    table = lines(experiment)
    line = next((line for line in table if line.example.id == row_id), None)
    if line is None or name not in ("label", *field_names(experiment)):
        raise InputError("That cell is no longer in the table, so the edit was not made. Type it in another.")
    if name == "label":
        return _with_typed_labels(experiment, line, typed)
    if len(text := encodable(typed).strip()) > MAX_TEXT_CHARACTERS:
        raise InputError(f"That text is over {MAX_TEXT_CHARACTERS:,} characters. Shorten it.")
    row = Row.of({**line.example.row.as_dict(), name: text})
    return with_changed(experiment, [Line(line.split, replace(line.example, row=row))])


def relabel(experiment: Experiment, examples: Iterable[Example]) -> Experiment:
    """The rows with their ids take their labels."""
    labels = {example.id: example.labels for example in examples}
    changed = (_relabelled(x, labels[x.example.id]) for x in lines(experiment) if x.example.id in labels)
    return with_changed(experiment, changed)


def rename_class(experiment: Experiment, old: str, typed: str) -> Experiment:
    """Under the name of another class, the two are merged."""
    known = known_classes(experiment)
    if old not in known:
        raise InputError(f'There is no class "{old:.60}" any more, so it was not renamed.')
    if not (new := class_named(typed, set(known) - {old})):
        raise InputError("A class needs a name. Type one, or delete its rows.")
    if new == old:
        return experiment
    descriptions: dict[str, str] = {}
    for name, text in experiment.descriptions.items():
        merged = new if name == old else name
        descriptions[merged] = f"{descriptions.get(merged, '')} {text}".strip()
    table = [Line(line.split, renamed_row(line.example, {old: new})) for line in lines(experiment)]
    train, test, unfinished = parted(experiment, table)
    renamed = experiment.with_task(train=train, test=test, unfinished=unfinished, descriptions=descriptions)
    if new in known:
        return replace(renamed, named_classes=tuple(name for name in known if name != old))
    return following_rename(replace(renamed, named_classes=known), experiment, old, new)


def _with_parts(
    experiment: Experiment, train: _Examples, test: _Examples, unfinished: tuple[Line, ...]
) -> Experiment:
    if max(len(train), len(test), len(unfinished)) > MAX_EXAMPLES:
        raise InputError(f"That would make over {MAX_EXAMPLES:,} examples, which is the limit. Add fewer.")
    if len(classes := {*count_labels(train), *experiment.descriptions}) > MAX_CLASSES:
        raise InputError(
            f"That would make {len(classes):,} classes, and the limit is {MAX_CLASSES}. Merge some."
        )
    return experiment.with_task(train=train, test=tuple(respelled(test, classes)), unfinished=unfinished)


def _relabelled(line: Line, labels: Sequence[str] | None) -> Line:
    """A test is as fair under a better label. An example's origin says who gave its label."""
    example = line.example
    origin = example.origin
    if line.split == "train" and example.labels is None and labels is not None:
        origin = Origin.CHOSEN
    elif origin is Origin.ACCEPTED and example.labelled(labels) != example:
        origin = Origin.CORRECTED
    return Line(line.split, example.labelled(labels, origin))


def _with_typed_labels(experiment: Experiment, line: Line, typed: str) -> Experiment:
    before = line.example
    elsewhere = count_labels(x.example for x in lines(experiment) if x.example.id != before.id)
    # The only row of a class may respell it.
    others = {*elsewhere, *experiment.descriptions, *set(experiment.named_classes) - set(before.labels or ())}
    after = _relabelled(line, labels_typed(typed, others, experiment.is_multi_label))
    edited = with_changed(experiment, [after])
    lost = set(before.labels or ()) - set(after.example.labels or ())
    gained = set(after.example.labels or ()) - set(before.labels or ())
    if len(lost) != 1 or len(gained) != 1:
        return edited
    old, new = lost.pop(), gained.pop()
    # A class that is typed over row by row has been renamed once its last row has moved.
    if old in experiment.classes and new in edited.classes and new not in others:
        edited = replace(edited, offshoots={**edited.offshoots, new: old})
    if old not in edited.classes and edited.offshoots.get(new) == old:
        return following_rename(edited, experiment, old, new)
    if old not in others and old in experiment.offshoots:  # a slip, now mended
        return replace(edited, named_classes=tuple(name for name in edited.named_classes if name != old))
    return edited


def field_names(experiment: Experiment) -> list[str]:
    """The texts first, then the other columns."""
    rows = (*experiment.train, *experiment.test, *(line.example for line in experiment.unfinished))
    names = {name for example in rows for name, _ in example.row.fields} | {"text"}
    return sorted(names, key=lambda name: (name not in ROLES, name))


def chosen_columns(experiment: Experiment) -> dict[str, str]:
    """By role. Single texts have no "text_b"."""
    present = {"label", *field_names(experiment)}
    return {role: column for role, column in zip(ROLES, experiment.columns, strict=True) if role in present}


def column_choices(experiment: Experiment) -> list[str]:
    others = (column_of(name) for name in field_names(experiment) if name not in ROLES)
    return list(dict.fromkeys([*chosen_columns(experiment).values(), *others]))


def choose_column(experiment: Experiment, role: str, column: str) -> Experiment:
    """For training and test rows alike. A column that had another role changes places. "" ends a pair."""
    before = chosen_columns(experiment)
    after = {other: before.get(role, "") if held == column else held for other, held in before.items()}
    after = {each: held for each, held in {**after, role: column}.items() if held}
    if (
        role not in ROLES
        or not {"text", "label"} <= set(after)
        or column not in ("", *column_choices(experiment))
    ):
        raise InputError("The text and the label each need a column of their own. Choose another.")
    table, cells = lines(experiment), []
    for example in (line.example for line in table):
        named = {before.get(name) or column_of(name): value for name, value in example.row.fields}
        cells.append({**named, before["label"]: label_cell(example)})
    typed = [row.pop(after["label"], "") for row in cells]
    labels = [line.example.labels for line in table]
    if after["label"] != before["label"]:
        # As the reader would take that column, refusals included.
        numbered = [[str(place), cell] for place, cell in enumerate(typed)]
        reading = from_table(["text", "label"], numbered, experiment.is_multi_label)
        labels = [example.labels for example in reading.rows]
        experiment = replace(experiment, named_classes=())
    for place, (line, row, own) in enumerate(zip(list(table), cells, labels, strict=True)):
        texts = {each: row.pop(held, "") for each, held in after.items() if each != "label"}
        fields = {field_of(name): value for name, value in row.items()} | texts
        table[place] = Line(line.split, replace(line.example.labelled(own), row=Row.of(fields)))
    columns = (after["text"], after.get("text_b", "text_b"), after["label"])
    return with_lines(replace(experiment, columns=columns), table)
