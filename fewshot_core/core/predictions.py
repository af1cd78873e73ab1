"""What `predict` gives in Python, for a method and a student alike."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from .deciding import MultiLabel, likeliest
from .rows import Row


def as_predictions(
    rows: Sequence[Row],
    probabilities: np.ndarray,
    classes: np.ndarray,
    threshold: float | None,
    as_matrix: bool,
) -> Any:
    """Return the labels in the type and form that `fit` was given.

    A blank text gets no label: "" where the classes are strings, and else None.
    """
    is_blank = np.array([row.is_blank for row in rows], bool)
    if threshold is not None:
        marks = MultiLabel(threshold).decide(probabilities) & ~is_blank[:, None]
        return marks.astype(int) if as_matrix else [classes[own].tolist() for own in marks]
    labels = classes[likeliest(probabilities)]
    if not is_blank.any():
        return labels
    return np.where(is_blank, np.array("" if labels.dtype.kind == "U" else None), labels)
