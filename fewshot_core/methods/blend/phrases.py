"""Scores each label by a text's most telling word, or pair of words. N counts texts, C labels."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.sparse import csr_matrix, hstack

from ..contract import Tensors
from .spelling import PHRASES, phrases_in

# A phrase counts as also seen in this many texts without the label, so that a rare one says little.
_DOUBT = 5.0
# The phrases that only one example has are not kept: chained together, they would give its text.
_MIN_EXAMPLES = 2


@dataclass(frozen=True)
class Phrases:
    """How many examples of each label have each hashed word and pair of words."""

    counts: csr_matrix  # (PHRASES, C + 1): the examples that have a phrase, by label and then in all

    @classmethod
    def fit(cls, texts: Sequence[str], marks: np.ndarray) -> Self:
        by_label = hstack([csr_matrix(marks.astype(float)), np.ones((len(marks), 1))])
        found = phrases_in(texts)
        is_shared = np.asarray(found.sum(axis=0)) >= _MIN_EXAMPLES
        counts = csr_matrix(csr_matrix(found.multiply(is_shared)).T @ by_label)
        counts.eliminate_zeros()
        return cls(counts)

    @classmethod
    def from_tensors(cls, tensors: Tensors, labels: int) -> Self:
        places = tensors["phrases"], tensors["columns"]
        return cls(csr_matrix((tensors["counts"].astype(float), places), shape=(PHRASES, labels + 1)))

    def as_tensors(self) -> dict[str, np.ndarray]:
        found = self.counts.tocoo()
        return {"counts": found.data.astype(np.int32), "phrases": found.row, "columns": found.col}

    def scores(self, texts: Sequence[str], own: np.ndarray | None = None) -> np.ndarray:
        """Return (N, C): over a text's phrases, the highest share of a phrase's examples with each label.

        Given the examples' `own` labels, each is scored as if it had been left out.
        """
        found = phrases_in(texts)
        scores = np.zeros((len(texts), self.counts.shape[1] - 1))
        for number, phrases in enumerate(np.split(found.indices, found.indptr[1:-1])):
            counts = self.counts[phrases].toarray()
            if own is not None:
                counts -= np.append(own[number], 1)
                counts = counts[counts[:, -1] >= _MIN_EXAMPLES]
            scores[number] = (counts[:, :-1] / (counts[:, -1:] + _DOUBT)).max(axis=0, initial=0)
        return scores
