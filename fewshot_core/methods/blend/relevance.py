"""Holds back a long text's passage from the labels that are about something else.

Examples seldom include a sentence on no theme at all, so Blend gives such a sentence some label quite often.
Among the many passages of a long text, that would happen to almost every label. N counts rows, C labels.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from .ridge import unit

OFF_SUBJECT = "unlike the label"
_MIN_EXAMPLES = 3
# A passage is held back once it is less like a label's examples than this share of the examples are.
_UNUSUAL = 0.1
# For a label with too few examples, the cosine with the nearest of all labels below which that happens.
_UNRELATED = 0.22
_LOGITS_A_COSINE = 30.0


@dataclass(frozen=True)
class Relevance:
    """Each label's mean sentence vector, and the cosine with it below which a passage is held back."""

    centres: np.ndarray  # (C, width) unit vectors
    floors: np.ndarray  # (C,)
    has_examples: np.ndarray  # (C,) whether a label has enough of them to be judged by its own centre

    @classmethod
    def fit(cls, vectors: np.ndarray, marks: np.ndarray, descriptions: np.ndarray) -> Self:
        """Learn from the examples' unit sentence vectors and labels, and the labels' (C, width) vectors."""
        has_examples = marks.sum(axis=0) >= _MIN_EXAMPLES
        sums = marks.T @ vectors + ~has_examples[:, None] * descriptions
        floors = np.full(len(sums), _UNRELATED)
        if has_examples.any():
            examples, labels = np.nonzero(marks & has_examples)
            left_out = (unit(sums[labels] - vectors[examples]) * vectors[examples]).sum(axis=1)
            floors[has_examples] = np.quantile(left_out, _UNUSUAL)
        return cls(unit(sums).astype(np.float32), floors, has_examples)

    def logits(self, vectors: np.ndarray) -> np.ndarray:
        """Return what to add to the (N, C) logits of passages: 0, or less for an unusual one."""
        cosines = vectors @ self.centres.T
        # A description alone is too narrow to judge by, so any label's subject will do.
        cosines = np.where(self.has_examples, cosines, cosines.max(axis=1, keepdims=True))
        return _LOGITS_A_COSINE * np.minimum(0, cosines - self.floors)
