"""Labels a whole file with a fitted method."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from ..core.errors import InputError
from ..core.limits import MAX_TEXT_CHARACTERS
from ..core.progress import span
from ..methods.base import Method
from ..readers.table import places
from ..readers.unlabelled import Texts
from ..store.spreadsheet import as_csv

_ROWS_AT_ONCE = 64


@dataclass(frozen=True)
class Labelled:
    predictions: list[str]
    probabilities: np.ndarray
    warnings: tuple[str, ...]
    csv: str  # the file's own columns, then the prediction and its probability


def label_texts(method: Method, texts: Texts, write: Callable[[str], object] = lambda _: None) -> Labelled:
    """`write` gets the CSV piece by piece, as its rows are labelled."""
    table, count = texts.table, len(texts.rows)
    for record, row in zip(table.records, texts.rows, strict=True):
        if any(len(field) > MAX_TEXT_CHARACTERS for _, field in row.only(method.plan_.fields).fields):
            where = places(table.unit, [record.place])
            raise InputError(f"The text on {where} is over {MAX_TEXT_CHARACTERS:,} characters. Shorten it.")
    header = [table.name(index) for index in range(len(table.header))]
    pieces, noted = [as_csv([[*header, *_answer_columns(header)]])], list[tuple[int, str]]()
    write(pieces[0])
    predictions, probabilities = list[str](), np.empty((count, len(method.class_names_)))
    for start in range(0, count, _ROWS_AT_ONCE):
        part = slice(start, min(start + _ROWS_AT_ONCE, count))
        with span(part.start / count, part.stop / count, "Labelling"):
            probabilities[part] = method.predict_proba(
                [row.only(method.plan_.fields) for row in texts.rows[part]]
            )
            # Asked now, while these rows' vectors are still in the caches.
            for record, row in zip(table.records[part], texts.rows[part], strict=True):
                noted += [(record.place, note) for note in method.notes_for([row], "a text")]
        predictions += [method.class_names_[best] for best in probabilities[part].argmax(axis=1)]
        answers = zip(table.records[part], predictions[part], probabilities[part].max(axis=1), strict=True)
        pieces.append(as_csv([*record.cells, label, f"{p:.4f}"] for record, label, p in answers))
        write(pieces[-1])
    warnings = (*texts.warnings, *_with_places(noted, table.unit))
    return Labelled(predictions, probabilities, warnings, "".join(pieces))


def _answer_columns(header: Sequence[str]) -> list[str]:
    """Numbered where the file has these names already, as one that was labelled before does."""
    taken, suffix, number = {name.casefold() for name in header}, "", 1
    while taken & {f"prediction{suffix}", f"confidence{suffix}"}:
        number += 1
        suffix = f"_{number}"
    return [f"prediction{suffix}", f"confidence{suffix}"]


def _with_places(noted: Sequence[tuple[int, str]], unit: str) -> list[str]:
    """One warning per kind of note. Those of a kind differ only in a token count, and the lowest stands."""
    kinds: dict[str, list[tuple[int, str]]] = {}
    for place, note in noted:
        kinds.setdefault(re.sub(r"\d+", "", note), []).append((place, note))
    warnings = []
    for found in kinds.values():
        lowest = min((note for _, note in found), key=lambda note: (len(note), note))
        warnings.append(f"{lowest} See {places(unit, [place for place, _ in found])}.")
    return warnings
