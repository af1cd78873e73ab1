"""What a label cell means: one class, however it is spelled, and never several."""

import json
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Sequence

from fewshot_core.core.errors import InputError
from fewshot_core.readers.table import clean, listed, quoted

_INVISIBLE = re.compile("[\u200b\u200e\u200f\u2060\ufeff\xad]")
_LIST_ITEM = re.compile(r"""'([^']*)'|"([^"]*)"|([^\s,'"][^,]*)""")
_LIST_SEPARATOR = re.compile(r"\||(?<!&amp);")


def label_key(label: str) -> str:
    """What the spellings of one class share: case, spacing, a full stop and "1.0" for "1" do not count."""
    key = " ".join(unicodedata.normalize("NFKC", _INVISIBLE.sub("", label)).casefold().split())
    return re.sub(r"^(-?\d+)\.0+$", r"\1", key.removesuffix(".") or key)


def several_labels(where: str, labels: Sequence[str]) -> InputError:
    return InputError(
        f"There are several labels on {where} ({listed([quoted(label) for label in labels])}), and each "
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


def joined_labels(label: str, classes: Collection[str]) -> list[str]:
    """The parts of a label such as "billing;urgent". A comma counts only if one part is a class."""
    parts = [part.strip() for part in _LIST_SEPARATOR.split(label) if part.strip()]
    if len(parts) > 1:
        return parts
    parts = [part.strip() for part in re.split("[,#]", label) if part.strip()]
    return parts if any(label_key(part) in classes for part in parts) else [label]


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
