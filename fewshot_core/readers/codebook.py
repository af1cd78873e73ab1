"""A codebook: the classes' names, each with a sentence on what belongs to it."""

import re
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from ..core.errors import InputError
from ..core.limits import MAX_CLASSES, MAX_LABEL_WORD_CHARACTERS
from ..core.notices import Notice
from . import clues
from .columns import available
from .formats import typed
from .formats.dispatch import read_table
from .formats.headings import is_heading, read_headings
from .labels import distinct, label_key, says_none
from .table import Record, Table, labelled_table, names_of, noted, places, quoted

MAX_DESCRIPTION_CHARACTERS = 2_000

_FORMS = (
    'Give a table with the columns "class" and "description", or lines such as "billing: about a charge".'
)
_HEADING = re.compile(r"(?i)description|definition|when to (use|apply)( it)?|what it (means|covers)")
_LINES = (
    re.compile(r"(?P<name>.{1,80}?)(?::(?:\*\*)?\s|：|\t|\s(?:--?|[–—=]|[-=]>)\s)(?P<description>.*)"),
    re.compile(r"(?P<name>[^,;]{1,80})[,;](?P<description>.*)"),
)


@dataclass(frozen=True)
class Codebook:
    descriptions: dict[str, str]  # in the file's order. A class without one is described by its name.
    warnings: tuple[str, ...]
    summary: str


def read_codebook(source: Path | str | bytes, name: str = "") -> Codebook:
    """From a file, its bytes or pasted text."""
    table = _table_of(source, name)
    classes, description = _columns_of(table)
    descriptions: dict[str, str] = {}
    first: dict[str, Record] = {}
    nameless, bare, none = [], [], []
    has_heading = description is not None and _HEADING.fullmatch(table.records[0].cells[description])
    for record in table.records[1:] if has_heading else table.records:
        label = "".join(distinct([record.cells[classes]]))
        meaning = "" if description is None else " ".join(record.cells[description].split())
        _check_lengths(label, meaning, places(table.unit, [record.place]))
        earlier = first.setdefault(label_key(label), record)
        if not label:
            nameless.append(record.place)
        elif says_none(label):
            none.append(record.place)
        elif earlier is record:
            descriptions[label] = meaning or label
            if not meaning:
                bare.append(record.place)
        elif description is not None and meaning and earlier.cells[description] != record.cells[description]:
            raise InputError(
                f"The class {quoted(label)} has two descriptions, on "
                f"{places(table.unit, [earlier.place, record.place])}. Keep one row for each class. "
                "If these are labelled texts, give them as examples."
            )
    if not descriptions:
        raise InputError(f"No classes were found. {_FORMS}")
    if len(descriptions) > MAX_CLASSES:
        raise InputError(
            f"There are {len(descriptions):,} classes, and the limit is {MAX_CLASSES}. Merge some."
        )
    warnings = [
        *table.warnings,
        *noted("nameless-classes", "Left out {rows} without a class's name: {places}.", table.unit, nameless),
        *noted("no-description", "The name stands in for a description on {places}.", table.unit, bare),
        *noted("rows-of-no-class", 'Left out {places}: "none" is no class.', table.unit, none),
        *_other_descriptions(table, description),
    ]
    noun = "class" if len(descriptions) == 1 else "classes"
    summary = f"Read {len(descriptions):,} {noun} from {table.format}"
    if any(table.header) and table.has_columns and description is not None:
        summary += (
            f", named in {quoted(table.name(classes))} and described in {quoted(table.name(description))}"
        )
    return Codebook(descriptions, tuple(warnings), f"{summary}.")


def is_codebook(source: Path | str | bytes, name: str = "") -> bool:
    """Only where the header says so, and no class stands twice, as it would among tickets' descriptions."""
    with suppress(InputError):
        table = read_table(source, name, clues.CODEBOOK_NAMES)
        if table.has_columns and clues.names_a_codebook(table.header):
            names = [name for name in table.column(_columns_of(table)[0]) if name]
            return not clues.repetition(names)
    return False


def _table_of(source: Path | str | bytes, name: str) -> Table:
    def is_no_table(guess: Table) -> bool:
        has_header = guess.has_columns and any(guess.header)
        return not has_header and not guess.format.startswith("tab-")

    table = read_table(source, name, clues.CODEBOOK_NAMES, is_no_table)
    if len(table.header) > 1:
        return table
    return _from_lines(table)


def _from_lines(table: Table) -> Table:
    """As people type it: "billing: about a charge", with a comma, or each description under its heading."""
    lines = [(record.place, typed.without_list_mark(record.cells[0])) for record in table.records]
    for pattern in _LINES:
        found = [(number, line, pattern.fullmatch(line)) for number, line in lines]
        if clues.share(match for _, _, match in found) > 0.5:
            items = []
            for number, line, match in found:
                if match:
                    items.append((number, typed.unquoted(match["description"]), match["name"].strip("*` ")))
                elif not is_heading(line):
                    items.append((number, "", line))
            return labelled_table("lines of names and descriptions", items, table.unit)
    if headed := read_headings(lines):
        return headed[1]
    if all(clues.looks_like_label(line) for _, line in lines):
        return replace(table, format="a list of names")
    raise InputError(f"No classes were found. {_FORMS}")


def _columns_of(table: Table) -> tuple[int, int | None]:
    """Those of the names and of the descriptions."""
    values = {
        index: cells for index in available(table) if (cells := list(filter(None, table.column(index))))
    }
    if not values:
        raise InputError(f"No classes were found. {_FORMS}")
    if not table.has_columns and table.header == ("text", "label") and len(values) == 2:
        return 1, 0
    described = max(
        values, key=lambda i: (clues.description_weight(table.header[i]), clues.mean_words(values[i]))
    )
    others = [index for index in values if index != described]
    if not others:
        return described, None

    def fit_as_name(index: int) -> tuple[bool, ...]:
        """Words before numbers, and each class's own name before its parent's."""
        cells = values[index]
        is_worded = clues.share(map(clues.is_figure, cells)) < 0.5
        is_full = len(cells) >= 0.8 * len(values[described])
        is_named = clues.names_a_class(table.header[index])
        return (
            is_full,
            not clues.repetition(cells),
            is_worded and is_named,
            is_named,
            is_worded,
            clues.mean_words(cells) <= 6,
        )

    classes = max(others, key=fit_as_name)
    is_numbered = all(map(clues.is_figure, values[classes]))
    are_names = all(map(clues.looks_like_label, values[described]))
    if is_numbered and are_names and not clues.description_weight(table.header[described]):
        return described, None
    return classes, described


def _other_descriptions(table: Table, taken: int | None) -> list[str]:
    if taken is None or clues.description_weight(table.header[taken]):
        return []
    others = [i for i in available(table) if i != taken and clues.mean_words(table.column(i)) > 4]
    sentence = (
        f"Took {quoted(table.name(taken))} as the descriptions, but {names_of(map(table.name, others))} "
        'could also be them. Name the right column "description".'
    )
    return [Notice("doubtful-text-column", sentence)] if others else []


def _check_lengths(label: str, description: str, where: str) -> None:
    for what, value, limit in (
        ("name", label, MAX_LABEL_WORD_CHARACTERS),
        ("description", description, MAX_DESCRIPTION_CHARACTERS),
    ):
        if len(value) > limit:
            raise InputError(
                f"The {what} on {where} is longer than the limit of {limit:,} characters. Shorten it."
            )
