"""A session's rows as one table, and the operations on it.

Each row keeps its id and all its source's columns, so an edit names exactly what it changes, and another
choice of columns is a matter of moving cells.
"""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import count

from ..core.errors import InputError
from ..core.limits import MAX_CLASSES, MAX_EXAMPLES, MAX_LABEL_WORD_CHARACTERS, MAX_TEXT_CHARACTERS
from ..core.rows import Example, Line, Row, Split, column_of, field_of
from ..evaluation.experiment import Experiment
from ..prompts.library import default_label_words, meaning_of, task_kinds
from ..readers import align_test, from_table
from ..readers.labels import label_key

ROLES = ("text", "text_b", "label")


def settled(experiment: Experiment) -> Experiment:
    """With an id on every row, and with the user's own templates noted, so that unticking loses none."""
    library = {template for kind in task_kinds() for template in kind.templates}
    own = dict.fromkeys([*experiment.own_templates, *(t for t in experiment.templates if t not in library)])
    ids = [e.id for e in (*experiment.train, *experiment.test, *(x.example for x in experiment.unfinished))]
    last = max([experiment.last_id, *ids])
    if 0 in ids or len(set(ids)) < len(ids):
        fresh = count(last + 1)
        train, test = (
            tuple(replace(e, id=next(fresh)) for e in part) for part in (experiment.train, experiment.test)
        )
        rest = tuple(Line(x.split, replace(x.example, id=next(fresh))) for x in experiment.unfinished)
        experiment, last = replace(experiment, train=train, test=test, unfinished=rest), last + len(ids)
    if (tuple(own), last) == (experiment.own_templates, experiment.last_id):
        return experiment
    return replace(experiment, own_templates=tuple(own), last_id=last)


def lines(experiment: Experiment) -> list[Line]:
    finished = [*(Line("train", e) for e in experiment.train), *(Line("test", e) for e in experiment.test)]
    return sorted([*finished, *experiment.unfinished], key=lambda line: line.example.id)


def with_lines(experiment: Experiment, table: Sequence[Line]) -> Experiment:
    train, test = (
        tuple(x.example for x in table if x.split == split and x.is_finished) for split in ("train", "test")
    )
    unfinished = tuple(line for line in table if not line.is_finished)
    if max(len(train), len(test), len(unfinished)) > MAX_EXAMPLES:
        raise InputError(f"That would make over {MAX_EXAMPLES:,} examples, which is the limit. Add fewer.")
    if (classes := len({example.label for example in train})) > MAX_CLASSES:
        raise InputError(f"That would make {classes:,} classes, and the limit is {MAX_CLASSES}. Merge some.")
    return replace(experiment.with_examples(train), test=align_test(train, test)[0], unfinished=unfinished)


def add_rows(experiment: Experiment, split: Split, rows: Iterable[Example]) -> Experiment:
    experiment = settled(experiment)
    added = [Line(split, replace(row, id=number)) for number, row in enumerate(rows, experiment.last_id + 1)]
    return settled(with_lines(experiment, lines(experiment) + added))


def add_blank_row(experiment: Experiment, split: Split) -> Experiment:
    blank = dict.fromkeys(field_names(experiment), "")
    return add_rows(experiment, split, [Example(Row.of(blank), "")])


def delete_rows(experiment: Experiment, ids: Iterable[int]) -> Experiment:
    gone = set(ids)
    return with_lines(experiment, [line for line in lines(experiment) if line.example.id not in gone])


def set_cell(experiment: Experiment, row_id: int, name: str, typed: str) -> Experiment:
    """`name` is "label" or a field's."""
    table = lines(experiment)
    place = next((place for place, line in enumerate(table) if line.example.id == row_id), None)
    if place is None or name not in ("label", *field_names(experiment)):
        raise InputError("That cell is no longer in the table, so the edit was not made. Type it in another.")
    split, before = table[place].split, table[place].example
    if name == "label":
        others = {line.example.label for line in table if line.example.id != row_id}
        after = before.labelled(class_named(typed, others))
    elif len(text := _encodable(typed).strip()) > MAX_TEXT_CHARACTERS:
        raise InputError(f"That text is over {MAX_TEXT_CHARACTERS:,} characters. Shorten it.")
    else:
        after = replace(before, row=Row.of({**before.row.as_dict(), name: text}))
    table[place] = Line(split, after)
    edited, old, new = with_lines(experiment, table), before.label, after.label
    # A class that is typed over row by row has been renamed once its last row has moved.
    if old in experiment.classes and new in edited.classes and new not in experiment.classes:
        edited = replace(edited, offshoots={**edited.offshoots, new: old})
    if old not in edited.classes and edited.offshoots.get(new) == old:
        return _passing_on_words(edited, experiment, old, new)
    return edited


def rename_class(experiment: Experiment, old: str, typed: str) -> Experiment:
    """Under the name of another class, the two are merged."""
    if not (new := class_named(typed, set(experiment.classes) - {old})):
        raise InputError("A class needs a name. Type one, or delete its rows.")
    table = [
        Line(x.split, x.example.labelled(new)) if x.example.label == old else x for x in lines(experiment)
    ]
    renamed = with_lines(experiment, table)
    return renamed if new in experiment.classes else _passing_on_words(renamed, experiment, old, new)


def text_key(row: Row, fields: Iterable[str]) -> tuple[str, ...]:
    """What copies of a row share. Our own CSV puts a quote before a cell that a spreadsheet would run."""
    return tuple(" ".join((row.get(name) or "").removeprefix("'").casefold().split()) for name in fields)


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
        cells.append({**named, before["label"]: example.label})
    labels = [row.pop(after["label"], "") for row in cells]
    if after["label"] != before["label"]:
        labels = _as_classes(labels)
    for place, (line, row, label) in enumerate(zip(list(table), cells, labels, strict=True)):
        texts = {each: row.pop(held, "") for each, held in after.items() if each != "label"}
        fields = {field_of(name): value for name, value in row.items()} | texts
        table[place] = Line(line.split, Example(Row.of(fields), label, line.example.id))
    columns = (after["text"], after.get("text_b", "text_b"), after["label"])
    return with_lines(replace(experiment, columns=columns), table)


def _as_classes(cells: Sequence[str]) -> list[str]:
    """As the reader would take a column of labels, refusals included."""
    reading = from_table(["text", "label"], [[str(place), cell] for place, cell in enumerate(cells)])
    return [example.label for example in reading.rows]


def class_named(typed: str, classes: Iterable[str]) -> str:
    """A known class, however it is spelled, or else a new one."""
    label = " ".join(_encodable(typed).split())
    if len(label) > MAX_LABEL_WORD_CHARACTERS:
        raise InputError(f"That label is over {MAX_LABEL_WORD_CHARACTERS} characters. Shorten it.")
    return next((known for known in sorted(classes) if label_key(known) == label_key(label)), label)


def _passing_on_words(edited: Experiment, before: Experiment, old: str, new: str) -> Experiment:
    """The new name gets the old one's label words, unless those only spelled the old name."""
    words, own = before.label_words.get(old, ()), edited.label_words.get(new, ())
    is_unchosen = own in (
        (),
        *(default_label_words(c, edited.is_pair).get(new) for c in ([new], edited.classes, before.classes)),
    )
    if not (words and is_unchosen) or (own and words == (meaning_of(old),)):
        return edited
    return replace(edited, label_words={**edited.label_words, new: words})


def _encodable(typed: str) -> str:
    return typed.encode("utf-8", "replace").decode()
