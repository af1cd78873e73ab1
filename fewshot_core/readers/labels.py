"""What a label cell means: one class, however it is spelled, and never several."""

import json
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Sequence

from ..core.errors import InputError
from .table import clean, listed, names_of, quoted

_INVISIBLE = re.compile("[\u200b\u200e\u200f\u2060\ufeff\xad]")
_LIST_ITEM = re.compile(r"""'([^']*)'|"([^"]*)"|([^\s,'"][^,]*)""")
_LIST_SEPARATOR = re.compile(r"[|#]|(?<!&amp);")


def label_key(label: str) -> str:
    """What the spellings of one class share: case, spacing, a full stop and "1.0" for "1" do not count."""
    key = " ".join(unicodedata.normalize("NFKC", _INVISIBLE.sub("", label)).casefold().split())
    return re.sub(r"^(-?\d+)\.0+$", r"\1", key.removesuffix(".") or key)


def several_labels(where: str, labels: Sequence[str]) -> InputError:
    return InputError(
        f"There are several labels on {where} ({names_of(labels)}), and each "
        "text needs exactly one. Keep one label a row, or give the combination a name of its own."
    )


def unpack(cell: str) -> list[str]:
    """The distinct labels in a cell, which may spell a list the way JSON or Python does."""
    labels = [cell]
    if cell.startswith('{"choices"'):  # Label Studio's CSV export
        cell = cell.removeprefix('{"choices"').removesuffix("}").strip(": ")
    if cell.startswith("[") and cell.endswith("]"):
        labels = _list_items(cell)
    tidy = (" ".join(_INVISIBLE.sub("", label).removeprefix("__label__").split()) for label in labels)
    return list({label_key(label): label for label in tidy if label}.values())


def _list_items(cell: str) -> list[str]:
    try:
        return [clean(item) for item in json.loads(cell)]
    except (ValueError, RecursionError):
        if not re.match(r"\[\s*['\"]", cell) and "," not in cell:
            return [cell]
        return ["".join(item) for item in _LIST_ITEM.findall(cell[1:-1])]


def joined_labels(labels: Collection[str]) -> dict[str, list[str]]:
    """The parts of those labels that are several, such as "billing;urgent".

    A name such as "Streets|Waste" is one class, unless a part is a class by itself or changes places.
    """
    classes = set(map(label_key, labels))
    split = {label: _parts(label, _LIST_SEPARATOR) for label in labels}
    firsts = {label_key(parts[0]) for parts in split.values() if parts}
    joined = {}
    for label, parts in split.items():
        if any(key in firsts and key != label_key(parts[0]) for key in map(label_key, parts)):
            joined[label] = parts
        for pieces in (parts, _parts(label, re.compile(","))):
            if len(pieces) > 1 and any(label_key(piece) in classes for piece in pieces):
                joined[label] = pieces
    return joined


def combinations(classes: Collection[str]) -> list[str]:
    """A warning if names end alike, as the labels of two questions do and the paths in a tree seldom do."""
    ends = {name: parts[-1] for name in classes if len(parts := _parts(name, _LIST_SEPARATOR)) > 1}
    joined = [name for name, end in ends.items() if list(ends.values()).count(end) > 1]
    return [f"{names_of(joined)} were each taken as one class, not as several labels."] if joined else []


def _parts(label: str, separator: re.Pattern[str]) -> list[str]:
    return [part.strip() for part in separator.split(label) if part.strip()]


def merge_spellings(labels: Iterable[str]) -> tuple[dict[str, str], list[str]]:
    """Each spelling's class, named by its commonest spelling, and a warning if any were merged."""
    groups: defaultdict[str, list[str]] = defaultdict(list)
    for label, _ in Counter(labels).most_common():
        groups[label_key(label)].append(label)
    merged = [
        f"{' / '.join(map(quoted, spellings[1:4]))} as {quoted(spellings[0])}"
        for spellings in groups.values()
        if len(spellings) > 1
    ]
    classes = {spelling: spellings[0] for spellings in groups.values() for spelling in spellings}
    return classes, [f"Labels that differ only in spelling were merged: {listed(merged)}."] if merged else []
