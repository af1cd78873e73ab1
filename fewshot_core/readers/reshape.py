"""Gathers labels that are spread over several columns into one label column."""

import json
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import lru_cache

from ..core.errors import InputError
from ..core.notices import Notice
from . import clues
from .choices import GUESS, Alternative, Columns, DoubtfulReading
from .columns import available, choose_columns, find_column
from .labels import label_key, says_none, says_nothing
from .table import Record, Table, labelled_table, names_of, positioned, quoted

_JOIN = " + "  # between the names of columns that hold the labels together
_MARKS_ON = {"1", "true", "x"}
_MARKS_OFF = {"0", "false"}
_ON = {*_MARKS_ON, "yes", "y", "✓", "✔", "checked", "wahr", "ja", "vrai", "oui", "verdadero", "sí"}
_OFF = {*_MARKS_OFF, "no", "n", "-", "unchecked", "falsch", "nein", "faux", "non", "falso"}
_RANKS = {"primary", "secondary", "tertiary", "first", "second", "third", "main", "other", "additional"}
_STEMS = """label labels theme themes tag tags topic topics code codes class category cat intent emotion genre
    kategorie categorie categoria etiqueta"""
_PROPERTY = re.compile(r"(?i)(is|has|was)[ _]")
_PREFIX = re.compile(r"(?i)(label|theme|tag|topic|code|class|category|cat)s?\s*[._:-]\s*(?=\S)")


def with_label_column(table: Table, wishes: Columns = GUESS) -> Table:
    """Return the same examples with one label column, or else the table as it is."""
    if not table.has_columns:
        return table
    if wishes.label:
        return _as_wished(table, wishes)
    if table.answers is not None and table.texts is None:  # an annotation tool's own questions
        return table
    if wishes.multi_label is not False and (slots := _numbered_columns(table, bool(wishes.multi_label))):
        together = names_of(map(table.name, slots))
        sentence = f"{together} were read together, as each text's labels. For one alone, choose it."
        alone = (Alternative(f"Use {quoted(name)} alone", {"label": name}) for name in map(table.name, slots))
        return _from_slots(table, slots).warned(DoubtfulReading("label-columns", sentence).offering(*alone))
    if table.answers is not None and not wishes.multi_label:
        return table
    if any(clues.label_weight(name) >= 6 for name in table.header):
        return _offering_flags(table)
    return _from_likely_flags(table, wishes) or _from_text_columns(table) or _offering_flags(table)


def _offering_flags(table: Table) -> Table:
    """Warn of columns of 0 and 1 that were passed over, unless a column is plainly called "label"."""
    names = [table.header[index] for index in _flags(table) if not _PROPERTY.match(table.header[index])]
    if len(names) < 3 or any(clues.label_weight(name) == 10 for name in table.header):
        return table
    sentence = (
        f'The columns {names_of(names)} could also hold the labels. Choose "{_JOIN.join(names)}" if so.'
    )
    flags = Alternative("Use those columns", {"label": _JOIN.join(names)})
    return table.warned(DoubtfulReading("label-columns", sentence).offering(flags))


def _flags(table: Table) -> list[int]:
    return [index for index in _class_columns(table) if _is_flag(table, index)]


def _class_columns(table: Table) -> list[int]:
    named = [index for index, name in enumerate(table.header) if name and not clues.is_about_labelling(name)]
    return [index for index in named if table.answers is None or table.header[index] in table.answers]


def _as_wished(table: Table, wishes: Columns) -> Table:
    """Build the label column that the user chose: several as "a + b", or a reshaped table's "label"."""
    wish = (wishes.label or "").strip()
    if wish.casefold() in map(str.casefold, table.header):
        slots = [] if wishes.multi_label is False else list(map(table.name, _numbered_columns(table, True)))
        if wish.casefold() in map(str.casefold, slots):
            sentence = f'Only {quoted(wish)} was read. For all the labels, choose "{_JOIN.join(slots)}".'
            return table.warned(Notice("label-columns", sentence))
        return table
    if wish.casefold() == "label":
        reshaped = with_label_column(table, replace(wishes, label=None))
        return reshaped if reshaped.has_columns else table
    if _JOIN not in wish:
        return table
    indices = [index for name in wish.split(_JOIN) if (index := find_column(table, name)) is not None]
    are_flags = all(_is_flag(table, index) or not any(table.column(index)) for index in indices)
    return _from_flags(table, indices, wish, wishes) if are_flags else _from_slots(table, indices, wish)


def _merged(table: Table, indices: Sequence[int], name: str, labels: Iterable[list[str] | None]) -> Table:
    kept = [index for index in range(len(table.header)) if index not in indices]
    cells = ("" if names is None else json.dumps(names, ensure_ascii=False) for names in labels)
    records = tuple(
        record.with_cells((*(record.cells[index] for index in kept), cell))
        for record, cell in zip(table.records, cells, strict=True)
    )
    header = (*(table.header[index] for index in kept), name)
    file_columns = (*map(table.column_number, kept), 0)
    return replace(table, header=header, records=records, answers=(name,), file_columns=file_columns)


def _numbered_columns(table: Table, are_wanted: bool) -> list[int]:
    """Find columns such as "Theme 1" and "Theme 2", or "Primary code" and "Secondary code"."""
    by_stem = defaultdict(list)
    for index, name in enumerate(table.header):
        words = [word for word in clues.name_words(name) if not word.isdecimal() and word not in _RANKS]
        if len(words) == 1 and words[0] in _STEMS.split():
            by_stem[words[0]].append(index)
    for stem in sorted(by_stem, key=clues.label_weight, reverse=True):
        slots = by_stem[stem]
        others = [name for index, name in enumerate(table.header) if index not in slots]
        to_beat = clues.label_weight("label") if are_wanted else max(6, clues.label_weight(stem))
        is_outranked = any(clues.label_weight(name) >= to_beat for name in others)
        if len(slots) > 1 and not is_outranked and _are_slots(table, slots, stem):
            return slots
    return []


def _are_slots(table: Table, slots: Sequence[int], stem: str) -> bool:
    """Return whether numbered columns list a text's labels, and are not two coders or a tree's levels."""
    if all(_is_flag(table, index) for index in slots):
        return False
    pairs = [(label_key(r.cells[slots[0]]), label_key(r.cells[slots[1]])) for r in table.records]
    both = [(first, second) for first, second in pairs if first and second]
    if not both:
        return True
    if clues.share(first == second for first, second in both) > 0.3:
        return False
    firsts, seconds = map(set, zip(*both, strict=True))
    is_full = len(both) == sum(bool(first) for first, _ in pairs)
    is_tree = firsts.isdisjoint(seconds) and len(set(both)) == len(seconds) > len(firsts)
    return not (is_full and is_tree) and clues.share(map(clues.looks_like_label, seconds)) > 0.5


def _from_slots(table: Table, slots: Sequence[int], name: str = "") -> Table:
    def labels_of(record: Record) -> list[str] | None:
        first, *later = (record.cells[index] for index in slots)
        # In a later column, "none" means no further label.
        further = [cell for cell in later if not (says_nothing(cell) or says_none(cell) or cell == "NA")]
        return (further if says_nothing(first) else [first, *further]) or None

    return _merged(table, slots, name or _JOIN.join(map(table.name, slots)), map(labels_of, table.records))


@lru_cache(maxsize=256)
def _mark(cell: str) -> str:
    """Normalise a flag, so that "1,0" and "1E+00" are "1"."""
    return re.sub(r"^([01])([.,]0+)?(e\+?0+)?$", r"\1", label_key(cell))


def _values(table: Table, index: int) -> set[str]:
    return set(map(_mark, set(table.column(index)))) - {""}


def _is_flag(table: Table, index: int) -> bool:
    """Return whether a column holds only marks or, as in forms, its own name wherever its box was ticked."""
    name = table.header[index]
    cells = set(table.column(index)) - {""}
    if not name or not 0 < len(cells) <= len(_ON | _OFF):
        return False
    values = _values(table, index)
    return values <= _ON | _OFF or values == {label_key(name.rpartition(": ")[2])}


def _from_likely_flags(table: Table, wishes: Columns) -> Table | None:
    """Read a column per class, if the table has them. A row's labels are the columns that are on."""
    if not (flags := _flags(table)):
        return None
    marks = [index for index in flags if _values(table, index) <= _MARKS_ON | _MARKS_OFF]
    flags = [index for index in flags if index in marks or not clues.is_question(table.header[index])]
    plain = [index for index in marks if not clues.is_bookkeeping(table.header[index])]
    if len(plain) > 1 and clues.share(len(_switched_on(table, plain, r)) == 1 for r in table.records) >= 0.9:
        flags = plain
    else:
        slips = _slips(
            table, [index for index in _class_columns(table) if index - 1 in marks or index + 1 in marks]
        )
        if len(marks) + len(slips) > 2 and _are_classes(table, [*marks, *slips], wishes):
            flags = marks
        elif len(flags) < 2 or not _are_classes(table, flags, wishes):
            return None
        for index, record in slips.items():
            raise InputError(
                f"{table.unit.capitalize()} {record.place} has {quoted(record.cells[index])} in the column "
                f"{quoted(table.name(index))}, where 0 or 1 is expected. Mend it or, if that column is no "
                f'class, choose the label columns as "{_JOIN.join(map(table.name, flags[:2]))} + …".'
            )
    return _from_flags(table, flags, "label", wishes).warned(
        taken_as_classes("column", map(table.name, flags), [n for n in table.header if clues.label_weight(n)])
    )


def _slips(table: Table, indices: Iterable[int]) -> dict[int, Record]:
    """Return the columns that are flags but for a cell or two, each with the first such row."""
    slips = {}
    for index in indices:
        filled = [record for record in table.records if record.cells[index]]
        odd = [record for record in filled if _mark(record.cells[index]) not in _ON | _OFF]
        if odd and len(odd) <= max(1, len(filled) / 50) <= len(filled) / 3:
            slips[index] = odd[0]
    return slips


def _are_classes(table: Table, flags: Sequence[int], wishes: Columns) -> bool:
    """Return whether flags are classes, and not facts about a row beside its label."""
    if wishes.multi_label is not None:
        return wishes.multi_label
    rest = [name for index, name in enumerate(table.header) if index not in flags]
    names = [table.header[index] for index in flags]
    are_marks = all(_values(table, index) & (_MARKS_ON | _MARKS_OFF) for index in flags)
    are_many = len(flags) > 2 and are_marks and not any(map(_PROPERTY.match, names))
    if any(map(clues.label_weight, rest)):  # such as "member type", which loses to marks on nearly every row
        return are_many and clues.share(_switched_on(table, flags, r) for r in table.records) >= 0.8
    if are_many:
        return True
    others = replace(_merged(table, flags, "", [None] * len(table.records)), answers=None)
    has_named_one = len(flags) == 2 and sum(bool(clues.label_weight(name)) for name in names) == 1
    return not has_named_one and choose_columns(others).label is None


def _switched_on(table: Table, flags: Sequence[int], record: Record) -> list[str]:
    return [table.header[i] for i in flags if record.cells[i] and _mark(record.cells[i]) not in _OFF]


def _from_flags(table: Table, flags: Sequence[int], name: str, wishes: Columns) -> Table:
    """Merge flags into labels. A row of zeros has none, and a row of empty cells is not labelled yet."""
    labels = [
        _switched_on(table, flags, record) if any(record.cells[index] for index in flags) else None
        for record in table.records
    ]
    if wishes.multi_label or any(len(names or ()) > 1 for names in labels):
        short = _without_prefix([table.header[index] for index in flags])
        labels = [names and [short[name] for name in names] for names in labels]
    return _merged(table, flags, name, labels)


def _without_prefix(names: Sequence[str]) -> dict[str, str]:
    """Remove what all names start with, such as "labels." or the question above a form's boxes."""
    found = _PREFIX.match(names[0]) or re.match(r".+: ", names[0])
    prefix = found[0] if found and all(name.startswith(found[0]) for name in names) else ""
    return {name: name.removeprefix(prefix) or name for name in names}


def _from_text_columns(table: Table) -> Table | None:
    """Read a table in which each column is headed by a class and lists its texts."""
    if len(indices := available(table)) < 2:
        return None
    for index in indices:
        name = table.header[index]
        values = [value for value in clues.spread(table.column(index)) if value]
        if not name or clues.has_role(name) or clues.is_bookkeeping(name) or clues.is_question(name):
            return None
        if clues.mean_words(values) < 3 or clues.repetition(values) > 0.3:
            return None
    items = ((r.place, r.cells[i], table.header[i]) for i in indices for r in table.records if r.cells[i])
    melted = labelled_table(f"{table.format} with a column per class", items, table.unit)
    return positioned(melted).warned(*table.warnings, taken_as_classes("column", map(table.name, indices)))


def taken_as_classes(kind: str, classes: Iterable[str], rivals: Iterable[str] = ()) -> str:
    sentence = (
        f'No column is called "label", so the {kind} names {names_of(classes)} were taken as the classes.'
    )
    others = (Alternative(f"Use {quoted(name)}", {"label": name}) for name in rivals)
    return DoubtfulReading("names-as-classes", sentence).offering(*others)
