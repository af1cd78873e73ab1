"""Holds back a long text's passage from the labels whose examples are about something else.

Examples seldom include a sentence on no theme at all, so Blend gives such a sentence some label quite often.
Among the many passages of a long text, that would happen to almost every label. N counts rows, C labels.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from .ridge import unit

OFF_SUBJECT = "unlike the examples"
_MIN_EXAMPLES = 3
# A passage is held back once it is less like a label's examples than this share of the examples are.
_UNUSUAL = 0.1
_LOGITS_A_COSINE = 30.0


@dataclass(frozen=True)
class Relevance:
    """Each label's mean sentence vector, and the cosine with it below which a passage is held back."""

    centres: np.ndarray  # (C, width) unit vectors
    floors: np.ndarray  # (C,) which is -1 for a label with too few examples to tell

    @classmethod
    def fit(cls, vectors: np.ndarray, marks: np.ndarray) -> Self | None:
        """Learn from the examples' unit sentence vectors and labels, or return None if they are too few."""
        is_known = marks.sum(axis=0) >= _MIN_EXAMPLES
        if not is_known.any():
            return None
        sums = (marks & is_known).T @ vectors
        examples, labels = np.nonzero(marks & is_known)
        left_out = (unit(sums[labels] - vectors[examples]) * vectors[examples]).sum(axis=1)
        return cls(unit(sums).astype(np.float32), np.where(is_known, np.quantile(left_out, _UNUSUAL), -1.0))

    def logits(self, vectors: np.ndarray) -> np.ndarray:
        """Return what to add to the (N, C) logits of passages: 0, or less for an unusual one."""
        return _LOGITS_A_COSINE * np.minimum(0, vectors @ self.centres.T - self.floors)
