"""The most telling word, or pair of words, that a text has for each label. N counts texts, C labels."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.sparse import csr_matrix, hstack

from ..contract import Tensors
from .spelling import PHRASES, phrases_in

# A phrase counts as also seen in this many texts without the label, so that a rare one says little.
_DOUBT = 5.0


@dataclass(frozen=True)
class Phrases:
    counts: csr_matrix  # (PHRASES, C + 1): the examples that have a phrase, by label and then in all

    @classmethod
    def fit(cls, texts: Sequence[str], marks: np.ndarray) -> Self:
        by_label = hstack([csr_matrix(marks.astype(float)), np.ones((len(marks), 1))])
        return cls(csr_matrix(phrases_in(texts).T @ by_label))

    @classmethod
    def from_tensors(cls, tensors: Tensors, labels: int) -> Self:
        places = tensors["phrases"], tensors["columns"]
        return cls(csr_matrix((tensors["counts"].astype(float), places), shape=(PHRASES, labels + 1)))

    def as_tensors(self) -> dict[str, np.ndarray]:
        found = self.counts.tocoo()
        return {"counts": found.data.astype(np.int32), "phrases": found.row, "columns": found.col}

    def scores(self, texts: Sequence[str], own: np.ndarray | None = None) -> np.ndarray:
        """(N, C) the highest share of a phrase's examples that have the label, less a text's `own` marks."""
        found = phrases_in(texts)
        scores = np.zeros((len(texts), self.counts.shape[1] - 1))
        for number, phrases in enumerate(np.split(found.indices, found.indptr[1:-1])):
            counts = self.counts[phrases].toarray()
            if own is not None:
                counts -= np.append(own[number], 1)
            scores[number] = (counts[:, :-1] / (counts[:, -1:] + _DOUBT)).max(axis=0, initial=0)
        return scores
