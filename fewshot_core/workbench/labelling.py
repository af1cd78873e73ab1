"""Labels a whole file with a fitted method."""

from dataclasses import dataclass

import numpy as np

from ..examples.unlabelled import Texts
from ..methods.base import Method
from ..progress import span
from ..store.spreadsheet import as_csv


@dataclass(frozen=True)
class Labelled:
    texts: Texts
    predictions: list[str]
    probabilities: np.ndarray
    warnings: tuple[str, ...]

    def as_csv(self) -> str:
        """The file's own columns, then the prediction and its probability."""
        table = self.texts.table
        header = [*(table.name(index) for index in range(len(table.header))), "prediction", "confidence"]
        answers = zip(table.records, self.predictions, self.probabilities.max(axis=1), strict=True)
        return as_csv(header, ([*record.cells, label, f"{p:.4f}"] for record, label, p in answers))


def label_texts(method: Method, texts: Texts) -> Labelled:
    with span(0.0, 1.0, "Labelling"):
        probabilities = method.predict_proba(texts.rows)
    predictions = [method.class_names_[best] for best in probabilities.argmax(axis=1)]
    return Labelled(
        texts, predictions, probabilities, (*texts.warnings, *method._notes_for(texts.rows, "a text"))
    )
