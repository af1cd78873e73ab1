"""Reads a whole column of labels, which alone can tell "billing;urgent" from "Streets|Transport"."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise, takewhile

from ..core.cells import LABEL_SEPARATORS, NONE_OF_THESE
from ..core.errors import InputError
from ..core.limits import MAX_LABEL_WORD_CHARACTERS
from . import clues
from .choices import ONE_LABEL, SEVERAL_LABELS, Alternative, Columns, DoubtfulReading, UnclearReading
from .labels import DISPUTED, distinct, label_key, list_in, parts_of, says_nothing, without_none
from .table import Table, counted, names_of, noted, quoted

_FEW = 0.03  # of the labelled rows. So few with several labels may be slips.
_LONG_RUN = 10
_WEAK_SEPARATORS = "/+ "  # common in names, so they separate only where the user expects several labels
_CATCH_ALL = re.compile(r"other|general|misc|unknown|\d")


@dataclass(frozen=True)
class LabelColumn:
    labels: dict[str, list[str] | None]  # of each distinct cell. None: not labelled yet. []: none applies.
    is_multi_label: bool
    warnings: list[str]


def read_label_column(table: Table, column: int, wishes: Columns, classes: Collection[str]) -> LabelColumn:
    """Find each cell's labels, and whether a text may have several. Known `classes` are never split."""
    where: dict[str, str] = {}
    for record in table.records:
        where.setdefault(record.cells[column], f"{table.unit} {record.place}")
    lists = {cell: items for cell in where if (items := list_in(cell)) is not None}
    _refuse_marks_without_names(lists, where)
    found = {cell: [cell] for cell in where if cell not in lists}
    separator = ""
    if wishes.multi_label is not False:
        listed = {label for items in lists.values() for label in items}
        found, separator = _split(found, {*classes, *listed}, bool(wishes.multi_label), where)
    found = {cell: distinct(lists[cell] if cell in lists else found[cell]) for cell in where}
    for cell, labels in found.items():
        _check_names(labels, cell, where[cell])

    several = [cell for cell, labels in found.items() if len(labels) > 1]
    is_multi_label = wishes.multi_label
    if is_multi_label is None:
        is_multi_label = any(not cell.startswith(DISPUTED) for cell in several)
    if not is_multi_label:
        if several:
            raise _one_is_needed(several[0], found[several[0]], where[several[0]])
        single = {cell: [] if cell == NONE_OF_THESE else labels or None for cell, labels in found.items()}
        return LabelColumn(single, False, _alike_endings(found) if wishes.multi_label is None else [])

    known = set(map(label_key, classes)) | {label_key(label) for cell in several for label in found[cell]}
    meant: dict[str, list[str] | None] = {}
    for cell, labels in found.items():
        if cell not in lists and (not labels or (says_nothing(cell) and label_key(cell) not in known)):
            meant[cell] = [] if wishes.blank_labels == "none" else None
        else:
            meant[cell] = without_none(labels, where[cell].capitalize())
    if wishes.blank_labels != "none":
        meant |= _unfinished_end(table, column, wishes)
    warnings = [] if wishes.multi_label else _told(table, column, found, separator)
    disputed = [record.place for record in table.records if record.cells[column].startswith(DISPUTED)]
    differing = "People gave different answers on {places}, and all their labels were kept."
    return LabelColumn(meant, True, warnings + noted("disputed-labels", differing, table.unit, disputed))


def _split(
    cells: Collection[str], classes: Collection[str], is_declared: bool, where: Mapping[str, str]
) -> tuple[dict[str, list[str]], str]:
    """Return each cell's labels, and the mark that separates them ("" if there is none)."""
    known = set(map(label_key, classes))
    alone = {*known, *map(label_key, cells)}

    def split_by(mark: str) -> dict[str, list[str]]:
        parts = {cell: [cell] if label_key(cell) in known else parts_of(cell, mark) for cell in cells}
        return _with_commas_in_names(parts) if mark == "," else parts

    splits = {mark: split_by(mark) for mark in (*LABEL_SEPARATORS, *_WEAK_SEPARATORS)}
    joined = {mark: {c: parts for c, parts in splits[mark].items() if len(parts) > 1} for mark in splits}
    for mark in LABEL_SEPARATORS:
        names = splits[mark].values()
        is_ours = is_declared and mark == ";" and bool(joined[mark])
        if is_ours or _combine_freely(names, known) or (mark != "," and _has_common_ending(names)):
            return _split_further(splits[mark], known), mark
    for mark in LABEL_SEPARATORS:
        if joined[mark] and (is_declared or _extend_classes(joined[mark], alone, where)):
            return splits[mark], mark
    for mark in _WEAK_SEPARATORS if is_declared else "":
        if clues.share(_are_classes(parts, alone) for parts in joined[mark].values()) > 0.5:
            return splits[mark], mark
    return {cell: [cell] for cell in cells}, ""


def _are_classes(parts: Sequence[str], alone: Collection[str]) -> bool:
    return all(label_key(part) in alone or part.isdecimal() for part in parts)


def _split_further(cells: Mapping[str, list[str]], known: Collection[str]) -> dict[str, list[str]]:
    """Split at a column's other marks only between classes, so that "Fares, prices" stays one name."""
    names = {*known, *(label_key(name) for labels in cells.values() for name in labels)}

    def split(name: str) -> list[str]:
        splits = [] if label_key(name) in known else [parts_of(name, mark) for mark in LABEL_SEPARATORS]
        return next((parts for parts in splits if parts[1:] and _are_classes(parts, names)), [name])

    return {cell: [part for name in labels for part in split(name)] for cell, labels in cells.items()}


def _combine_freely(names: Collection[list[str]], known: Collection[str]) -> bool:
    """Return whether a later part also comes first or alone, as it never does in a tree of categories."""
    keys = [list(map(label_key, parts)) for parts in names if parts]
    firsts = {*known, *(parts[0] for parts in keys)}
    return any(later in firsts and later != parts[0] for parts in keys for later in parts[1:])


def _has_common_ending(names: Collection[list[str]]) -> bool:
    """Return whether a part, such as "urgent", follows three classes. In a tree, only a catch-all does."""
    paths = {tuple(map(label_key, parts)) for parts in names if len(parts) > 1}
    endings = Counter(path[-1] for path in paths if not _CATCH_ALL.match(path[-1]))
    return max(endings.values(), default=0) >= 3


def _extend_classes(
    joined: Mapping[str, list[str]], alone: Collection[str], where: Mapping[str, str]
) -> bool:
    """Return whether "a;b" beside "a" is two labels. It may be a longer name, as "No, never" is."""
    extending = [name for name, parts in joined.items() if label_key(parts[0]) in alone]
    if not extending:
        return False
    name = extending[0]
    mark = unicodedata.normalize("NFKC", name[len(joined[name][0]) :].lstrip(" ")[:1]).replace("、", ",")
    if mark in ";\n" or _shared_endings(joined) or (mark != "," and len(extending) == len(joined)):
        return True
    raise UnclearReading(
        f"It is not clear whether {quoted(name)} on {where[name]} is one class or several labels. "
        "Say which, with --single-label or --multi-label, or part several labels with semicolons.",
        [ONE_LABEL, SEVERAL_LABELS],
    )


def _with_commas_in_names(names: dict[str, list[str]]) -> dict[str, list[str]]:
    """Rejoin parts that always stand together, since a form's option may hold a comma."""
    parts = Counter(part for pieces in names.values() for part in pieces)
    neighbours = Counter(pair for pieces in names.values() for pair in pairwise(pieces))
    mended = {}
    for name, pieces in names.items():
        mended[name] = pieces[:1]
        for before, part in pairwise(pieces):
            if parts[before] == parts[part] == neighbours[before, part] > 1:
                mended[name][-1] += f", {part}"
            else:
                mended[name].append(part)
    return mended


def _shared_endings(joined: Mapping[str, list[str]]) -> list[str]:
    """Return the names that end as another does, which the paths in a tree seldom do."""
    by_ending = defaultdict(list)
    for name, parts in joined.items():
        by_ending[label_key(parts[-1])].append(name)
    return [name for names in by_ending.values() if len(set(map(label_key, names))) > 1 for name in names]


def _alike_endings(cells: Mapping[str, list[str]]) -> list[str]:
    classes = sorted({label for labels in cells.values() for label in labels})
    alone = set(map(label_key, classes))
    for mark in ";|#" + _WEAK_SEPARATORS:
        joined = {name: parts for name in classes if len(parts := parts_of(name, mark)) > 1}
        combined = [name for name, parts in joined.items() if _are_classes(parts, alone)]
        if alike := combined if mark in _WEAK_SEPARATORS else _shared_endings(joined):
            sentence = (
                f"{names_of(alike)} were each taken as one class. For several labels, use --multi-label."
            )
            return [DoubtfulReading("joined-labels", sentence).offering(SEVERAL_LABELS)]
    return []


def _told(table: Table, column: int, cells: Mapping[str, list[str]], separator: str) -> list[str]:
    """Warn that several labels were found, unless the file plainly lists them."""
    several = [record.place for record in table.records if len(cells[record.cells[column]]) > 1]
    labelled = sum(bool(cells[record.cells[column]]) for record in table.records)
    if separator:
        mark = "a line break" if separator == "\n" else quoted(separator)
        found = (
            f"Took {mark} to part several labels, on {{places}}. If it is part of a name, use --single-label."
        )
        return noted("several-labels", found, table.unit, several, ONE_LABEL)
    rare = "Texts may have several labels, because of {rows} alone: {places}. If that is a slip, mend it."
    return noted("several-labels", rare, table.unit, several if len(several) < _FEW * labelled else [])


def _unfinished_end(table: Table, column: int, wishes: Columns) -> dict[str, None]:
    """Refuse to guess whether a long last run of zeros means "none" or "not labelled yet"."""
    if wishes.blank_labels == "unlabelled":
        return {"[]": None}
    run = list(takewhile(lambda record: record.cells[column] == "[]", reversed(table.records)))
    earlier = table.column(column)[: len(table.records) - len(run)]
    if len(run) >= max(_LONG_RUN, len(earlier) / 4) and 2 * earlier.count("[]") < len(earlier):
        raise UnclearReading(
            f"The last {counted(len(run), 'row')}, from {table.unit} {run[-1].place} on, have no label. Does "
            "none apply to them, or are they not labelled yet? Say which, with --blank-labels none or "
            "--blank-labels unlabelled. Or empty the cells of the rows that are not labelled yet.",
            [
                Alternative("No label applies to them", {"blank_labels": "none"}),
                Alternative("They are not labelled yet", {"blank_labels": "unlabelled"}),
            ],
        )
    return {}


def _one_is_needed(cell: str, labels: Sequence[str], where: str) -> InputError:
    if cell.startswith(DISPUTED):
        return UnclearReading(
            f"People gave different answers, so there are several labels on {where} ({names_of(labels)}). "
            "Settle on one, or keep them all with --multi-label.",
            [SEVERAL_LABELS],
        )
    return InputError(
        f"There are several labels on {where} ({names_of(labels)}), and each "
        "text needs exactly one. Keep one label a row, or give the combination a name of its own."
    )


def _refuse_marks_without_names(lists: Mapping[str, list[str]], where: Mapping[str, str]) -> None:
    marks = {label_key(item) for items in lists.values() for item in items}
    lengths = set(map(len, lists.values()))
    if marks and (marks <= {"0", "1"} or marks <= {"true", "false"}) and len(lengths) == 1 < min(lengths):
        cell = next(iter(lists))
        raise InputError(
            f"The label on {where[cell]} ({quoted(cell)}) marks classes without naming them. "
            "List the names of each text's labels, or give each class a column of 0 and 1."
        )


def _check_names(labels: Sequence[str], cell: str, where: str) -> None:
    if any(label.startswith(("{", "[")) and "," in label for label in labels):
        raise InputError(
            f"The label on {where} is a structure ({quoted(cell)}), such as a marked span, and not a "
            "class name. Export the classes of whole texts, or choose another label column."
        )
    if any(len(label) > MAX_LABEL_WORD_CHARACTERS for label in labels):
        raise InputError(
            f"The label on {where} ({quoted(cell)}) is longer than the limit of "
            f"{MAX_LABEL_WORD_CHARACTERS} characters. Shorten it, or choose another label column."
        )
