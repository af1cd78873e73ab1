"""Finds the corrections that someone typed straight over our own columns in a labelled file."""

import hashlib
from collections.abc import Collection, Iterable, Iterator, Mapping

from ..core.rows import Row
from ..readers.labels import label_key

DIGEST_BYTES = 8

_COLUMNS = ("label", "prediction")  # if both were typed over, the first counts


def digests_of_written(row: Row, prediction: str, label: str | None = None) -> Iterator[bytes]:
    """Yield digests by which to recognise the cells that were written for one text."""
    for column, cell in {"label": label, "prediction": prediction}.items():
        if cell is not None:
            yield _digest(row, column)
            yield _digest(row, column, label_key(cell))


def was_written(row: Row, written: Collection[bytes]) -> bool:
    """Whether we remember writing a prediction for this text."""
    return _digest(row, "prediction") in written


def typed_over(row: Row, cells: Mapping[str, str], written: Collection[bytes]) -> str:
    """Return the cell among `cells`, by our column's name, that is not as we wrote it, or "" if none is."""
    for column in _COLUMNS:
        cell = cells.get(column, "")
        if cell and _digest(row, column) in written and _digest(row, column, label_key(cell)) not in written:
            return cell
    return ""


def is_our_output(column_names: Iterable[str]) -> bool:
    """Whether a file has the columns that we add to one that we label."""
    return {"prediction", "confidence", "handed_over"} <= {name.casefold() for name in column_names}


def _digest(row: Row, *more: str) -> bytes:
    content = "\n".join([*row.key, *more]).encode("utf-8", "replace")
    return hashlib.blake2b(content, digest_size=DIGEST_BYTES).digest()
