"""Labels a whole file with a fitted method."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ..examples.unlabelled import Texts
from ..methods.base import Method
from ..progress import span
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
    pieces = [as_csv([[*map(table.name, range(len(table.header))), "prediction", "confidence"]])]
    write(pieces[0])
    predictions, probabilities = list[str](), np.empty((count, len(method.class_names_)))
    for start in range(0, count, _ROWS_AT_ONCE):
        part = slice(start, min(start + _ROWS_AT_ONCE, count))
        with span(part.start / count, part.stop / count, "Labelling"):
            probabilities[part] = method.predict_proba(texts.rows[part])
        predictions += [method.class_names_[best] for best in probabilities[part].argmax(axis=1)]
        answers = zip(table.records[part], predictions[part], probabilities[part].max(axis=1), strict=True)
        pieces.append(as_csv([*record.cells, label, f"{p:.4f}"] for record, label, p in answers))
        write(pieces[-1])
    warnings = (*texts.warnings, *method._notes_for(texts.rows, "a text"))
    return Labelled(predictions, probabilities, warnings, "".join(pieces))
