"""Reads one label cell: its classes, however they are spelled, and whether it has one, several or none."""

import csv
import json
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Sequence

from ..core.cells import LABEL_SEPARATORS, NONE_OF_THESE
from ..core.errors import InputError
from ..core.notices import Notice
from .table import clean, listed, names_of, quoted

DISPUTED = '{"disputed"'  # how the cell starts for a text to which people gave different answers

_CHOICES = '{"choices"'  # Label Studio's CSV export
_INVISIBLE = re.compile("[\u200b\u200e\u200f\u2060\ufeff\xad]")
_LIST_ITEM = re.compile(r"""'([^']*)'|"([^"]*)"|([^\s,'"][^,]*)""")
_TUPLE_OR_SET = re.compile(r"""\(\s*['"].*\)|\{\s*'[^:]*\}""", re.DOTALL)
_SEPARATORS = {";": "(?<!&amp)[;；]", ",": r",(?!0\d\d)|[，、]", "|": "[|｜]"}  # but "&amp;" and "1,000"
_QUOTED_NAME = re.compile(r'(^|; )"([^";；]|"")*[;；]([^"]|"")*"(; |$)')  # as `labels_cell` writes it
_SAYS_NONE = re.compile(r"[(\[]?(none|none of (these|them|the above)|no (label|theme|tag|code)s?)[)\]]?")
_SAYS_NOTHING = ("", "-", "–", "—", "n/a", "?")


def label_key(label: str) -> str:
    """Return what a class's spellings share. Case, spacing, a full stop and "1.0" for "1" are ignored."""
    key = " ".join(unicodedata.normalize("NFKC", _INVISIBLE.sub("", label)).casefold().split())
    return re.sub(r"^(-?\d+)\.0+$", r"\1", key.removesuffix(".") or key)


def says_none(label: str) -> bool:
    """Return whether a label means that no class applies, in a task with several labels a text."""
    return bool(_SAYS_NONE.fullmatch(label_key(label)))


def says_nothing(cell: str) -> bool:
    return label_key(cell) in _SAYS_NOTHING


def labels_in(cell: str, classes: Collection[str] = ()) -> tuple[str, ...] | None:
    """Return the labels typed in a cell: None if it is not labelled, and () for "none"."""
    known = {label_key(name): name for name in classes}
    if (labels := list_in(cell)) is None:
        if says_nothing(cell) and label_key(cell) not in known:
            return None
        labels = [cell]
        for separator in LABEL_SEPARATORS:
            labels = [part for label in labels for part in _split_unless_known(label, separator, known)]
    labels = without_none(distinct(labels), "The row")
    return tuple(sorted(known.get(label_key(label), label) for label in labels))


def _split_unless_known(label: str, separator: str, known: Collection[str]) -> list[str]:
    """Split at a semicolon, or at another mark if a known class stands beside it."""
    parts = parts_of(label, separator)
    is_joined = separator == ";" or any(label_key(part) in known for part in parts)
    return parts if is_joined and label_key(label) not in known else [label]


def without_none(labels: Sequence[str], row: str) -> list[str]:
    named = [label for label in labels if not says_none(label)]
    if named and len(named) < len(labels):
        raise InputError(
            f"{row} has a label ({names_of(named)}) and also says {quoted(next(filter(says_none, labels)))}. "
            f'Keep the label, or write only "{NONE_OF_THESE}".'
        )
    return named


def list_in(cell: str) -> list[str] | None:
    """Return the items of a list as JSON, Python or `labels_cell` spells it, or None for any other cell."""
    if len(cell) < 10_000 and "\n" not in cell and _QUOTED_NAME.search(cell):
        return next(csv.reader([cell], delimiter=";", skipinitialspace=True))
    for opening in (_CHOICES, DISPUTED):
        if cell.startswith(opening):
            cell = cell.removeprefix(opening).removesuffix("}").strip(": ")
    if _TUPLE_OR_SET.fullmatch(cell):
        cell = f"[{cell[1:-1]}]"
    if not (cell.startswith("[") and cell.endswith("]")):
        return None
    try:
        return [str(clean(item)) for item in json.loads(cell)]
    except (ValueError, RecursionError):
        if not re.match(r"\[\s*['\"]", cell) and "," not in cell:
            return None
        return ["".join(item) for item in _LIST_ITEM.findall(cell[1:-1])]


def distinct(labels: Iterable[str]) -> list[str]:
    tidy = (" ".join(_INVISIBLE.sub("", label).strip().removeprefix("__label__").split()) for label in labels)
    return list({label_key(label): label for label in tidy if label}.values())


def parts_of(label: str, separator: str) -> list[str]:
    pattern = _SEPARATORS.get(separator) or re.escape(separator)
    return [part.strip() for part in re.split(pattern, label) if part.strip()]


def merge_spellings(labels: Iterable[str]) -> tuple[dict[str, str], list[str]]:
    """Map each spelling to its class's commonest one, and warn if any were merged."""
    groups: defaultdict[str, list[str]] = defaultdict(list)
    for label, _ in Counter(labels).most_common():
        groups[label_key(label)].append(label)
    merged = [
        f"{' / '.join(map(quoted, spellings[1:4]))} as {quoted(spellings[0])}"
        for spellings in groups.values()
        if len(spellings) > 1
    ]
    classes = {spelling: spellings[0] for spellings in groups.values() for spelling in spellings}
    warning = Notice("merged-labels", f"Labels that differ only in spelling were merged: {listed(merged)}.")
    return classes, [warning] if merged else []
