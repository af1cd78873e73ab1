"""Reads a codebook: the names of the classes, each with a sentence on what belongs to it."""

import re
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import pairwise
from pathlib import Path
from statistics import median

from ..core.errors import InputError
from ..core.limits import MAX_CLASSES, MAX_LABEL_WORD_CHARACTERS
from ..core.notices import Notice
from . import clues
from .choices import GUESS, Alternative, Columns, DoubtfulReading
from .columns import available, doubt_about, find_column
from .formats import typed
from .formats.dispatch import read_table
from .formats.headings import is_heading, read_headings
from .grid import doubtful_header
from .labels import distinct, label_key, says_none
from .table import Table, labelled_table, noted, places, quoted

MAX_DESCRIPTION_CHARACTERS = 2_000

_NO_CLASSES = (
    'No classes were found. Give a table with the columns "class" and "description", '
    'or lines such as "billing: about a charge".'
)
_HEADING = re.compile(r"(?i)description|definition|when to (use|apply)( it)?|what it (means|covers)")
_LONGEST_HEADING = 5  # words
_LINES = (
    re.compile(r"(?P<name>.{1,80}?)(?::(?:\*\*)?\s|：|\t|\s(?:--?|[–—=]|[-=]>)\s)(?P<description>.*)"),
    re.compile(r"(?P<name>[^,;]{1,80})[,;](?P<description>.*)"),
)


@dataclass(frozen=True)
class Codebook:
    descriptions: dict[str, str]  # in the file's order. A class without one is described by its name.
    warnings: tuple[str, ...]
    summary: str


def read_codebook(source: Path | str | bytes, name: str = "", columns: Columns = GUESS) -> Codebook:
    """Read a file, its bytes or pasted text. In `columns`, `label` has the names, `text` the descriptions."""
    table = read_table(source, name, clues.CODEBOOK_NAMES, _is_typed, columns)
    table = _first_table(table) if len(table.header) > 1 else _from_lines(table)
    names, described = _columns_of(table, columns)
    if described is not None and columns.header_row is None:
        table = _without_heading(table, described)
    descriptions: dict[str, str] = {}
    first: dict[str, tuple[int, str]] = {}
    nameless = []
    bare: list[int] = []
    none = []
    for record, label in zip(table.records, _class_names(table, names), strict=True):
        meaning = "" if described is None else " ".join(record.cells[described].split())
        _check_length("name", label, MAX_LABEL_WORD_CHARACTERS, f"{table.unit} {record.place}")
        _check_length("description", meaning, MAX_DESCRIPTION_CHARACTERS, f"{table.unit} {record.place}")
        if not label:
            nameless.append(record.place)
        elif says_none(label):
            none.append(record.place)
        elif label_key(label) not in first:
            first[label_key(label)] = record.place, meaning
            descriptions[label] = meaning or label
            bare += [] if meaning else [record.place]
        elif meaning not in ("", first[label_key(label)][1]):
            both = places(table.unit, [first[label_key(label)][0], record.place])
            raise InputError(
                f"The class {quoted(label)} has two descriptions, on {both}. Keep one row for each class. "
                "If these are labelled texts, give them as examples."
            )
    if not descriptions:
        raise InputError(_NO_CLASSES)
    if (count := len(descriptions)) > MAX_CLASSES:
        raise InputError(f"There are {count:,} classes, and the limit is {MAX_CLASSES}. Merge some.")
    warnings = [
        *table.warnings,
        *noted("nameless-classes", "Left out {rows} without a class's name: {places}.", table.unit, nameless),
        *noted("no-description", "The name stands in for a description on {places}.", table.unit, bare),
        *noted("rows-of-no-class", 'Left out {places}: "none" is no class.', table.unit, none),
    ]
    if described is not None and clues.repetition(list(descriptions.values())) >= 0.3:
        sentence = (
            f"Several classes share a description in {quoted(table.name(described))}. Give each its own."
        )
        warnings.append(Notice("shared-descriptions", sentence))
    summary = f"Read {count:,} {'class' if count == 1 else 'classes'} from {table.format}"
    if any(table.header) and table.has_columns and described is not None:
        summary += f", named in {quoted(table.name(names))} and described in {quoted(table.name(described))}"
        rivals = [i for i in available(table) if i != described and clues.mean_words(table.column(i)) > 4]
        if rivals and not columns.text and not clues.description_weight(table.header[described]):
            warnings.append(doubt_about(table, "text", described, rivals))
    return Codebook(descriptions, tuple(warnings), f"{summary}.")


def is_codebook(source: Path | str | bytes, name: str = "") -> bool:
    """Return whether the header names a codebook and no class stands twice, as it would among tickets."""
    with suppress(InputError):
        table = _first_table(read_table(source, name, clues.CODEBOOK_NAMES))
        if table.has_columns and clues.names_a_codebook(table.header):
            return not clues.repetition(list(filter(None, _class_names(table, _columns_of(table)[0]))))
    return False


def _is_typed(guess: Table) -> bool:
    return not (guess.has_columns and any(guess.header)) and not guess.format.startswith("tab-")


def _first_table(table: Table) -> Table:
    """Cut off a second table, which begins after an empty row with a header of its own."""
    for count, (above, record) in enumerate(pairwise(table.records), 1):
        if record.position.row <= above.position.row + 1:
            continue
        is_title = sum(map(bool, record.cells)) == 1 and record is not table.records[-1]
        header = table.records[count + 1] if is_title else record
        names = list(filter(None, header.cells))
        are_words = len(names) > 1 and all(name.isalpha() and clues.word_count(name) == 1 for name in names)
        if are_words or any(map(_HEADING.fullmatch, names)):
            sentence = f"A second table begins on {table.unit} {record.place}, and was not read."
            second = Alternative("Read the second table", {"header_row": header.position.row})
            doubt = DoubtfulReading("unread-parts", sentence).offering(second)
            return replace(table, records=table.records[:count]).warned(doubt)
    return table


def _without_heading(table: Table, described: int) -> Table:
    """Drop a header in any language: it has a few words where the other rows have sentences."""
    first, *others = table.column(described)
    without_first = replace(table, records=table.records[1:])
    if _HEADING.fullmatch(first):
        return without_first
    lengths = [clues.word_count(other) for other in others if other]
    words = clues.word_count(first)
    if (table.has_columns and any(table.header)) or len(lengths) < 2 or not 0 < words <= _LONGEST_HEADING:
        return table
    is_shortest = words < min(lengths)
    # "Description of the code" heads a column, but "Wrong item description" describes a class.
    names_the_column = is_shortest and clues.description_weight(first.split()[0]) == 2
    if names_the_column or words <= min(2, median(lengths) / 3):
        return without_first.warned(doubtful_header(table.records[0], table.unit))
    if is_shortest:
        record = table.records[0]
        sentence = f"{table.unit.capitalize()} {record.place} was read as a class, but could be a header."
        as_header = Alternative("It is a header", {"header_row": record.position.row})
        return table.warned(DoubtfulReading("doubtful-header", sentence).offering(as_header))
    return table


def _from_lines(table: Table) -> Table:
    """Read typed lines: "billing: about a charge", or each description under its heading."""
    lines = [(record.place, typed.without_list_mark(record.cells[0])) for record in table.records]
    for pattern in _LINES:
        if clues.share(pattern.fullmatch(line) for _, line in lines) > 0.5:
            items = []
            for number, line in lines:
                if match := pattern.fullmatch(line):
                    items.append((number, typed.unquoted(match["description"]), match["name"].strip("*` ")))
                elif not is_heading(line):
                    items.append((number, "", line))
            return labelled_table("lines of names and descriptions", items, table.unit)
    if headed := read_headings(lines):
        return headed[1]
    if all(clues.looks_like_label(line) for _, line in lines):
        return replace(table, format="a list of names")
    raise InputError(_NO_CLASSES)


def _columns_of(table: Table, wishes: Columns = GUESS) -> tuple[int, int | None]:
    """Return the column of names and that of descriptions. With two levels, both are the inner level's."""
    values = {i: cells for i in available(table) if (cells := list(filter(None, table.column(i))))}
    if not values:
        raise InputError(_NO_CLASSES)
    if not table.has_columns and table.header == ("text", "label") and len(values) == 2:
        return 1, 0

    def is_per_row(index: int) -> bool:
        return len(set(values[index])) >= 0.7 * len(table.records)

    def fit_as_description(index: int) -> tuple[float, ...]:
        weight = clues.description_weight(table.header[index])
        words = clues.mean_words(values[index])
        is_plausible = weight > 0 or words >= 3
        return is_plausible, clues.repetition(values[index]) < 0.3, weight, is_per_row(index), words

    def fit_as_name(index: int) -> tuple[float, ...]:
        cells = values[index]
        is_worded = clues.share(map(clues.is_figure, cells)) < 0.5
        is_named = clues.names_a_class(table.header[index])
        is_short = clues.mean_words(cells) <= 6
        return is_per_row(index), is_worded and is_named, is_named, is_worded, is_short, len(set(cells))

    names = find_column(table, wishes.label)
    described = find_column(table, wishes.text)
    if described is None:
        described = max(values.keys() - {names}, key=fit_as_description, default=None)
    if names is not None:
        return names, described
    names = max([index for index in values if index != described] or values, key=fit_as_name)
    if described is None or described == names:
        return names, None
    are_names = all(map(clues.looks_like_label, table.column(described)))
    is_numbered = all(map(clues.is_figure, values[names]))
    if is_numbered and are_names and not clues.description_weight(table.header[described]):
        return described, None
    return names, described


def _class_names(table: Table, column: int) -> list[str]:
    """Return each row's class. A code that stands under two themes is told apart: "Other (Service)"."""
    names = ["".join(distinct([cell])) for cell in table.column(column)]
    counts = Counter(label_key(name) for name in names if name)
    for index in reversed(range(column)):
        parents = table.column(index)
        for row in range(1, len(parents)):  # a theme may be named only on its first row
            parents[row] = parents[row] or parents[row - 1]
        if 1 < len(set(parents)) < len(counts) and all(map(clues.looks_like_label, parents)):
            pairs = zip(names, parents, strict=True)
            return [f"{name} ({parent})" if counts[label_key(name)] > 1 else name for name, parent in pairs]
    return names


def _check_length(what: str, value: str, limit: int, where: str) -> None:
    if len(value) > limit:
        raise InputError(
            f"The {what} on {where} is longer than the limit of {limit:,} characters. Shorten it."
        )
