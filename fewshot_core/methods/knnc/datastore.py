"""Exact nearest-neighbour search over mask vectors."""

import sys
from dataclasses import dataclass
from importlib.util import find_spec

import numpy as np
import torch
from torch import Tensor

from .equations import K_MAX, ans_choices, knn_distribution, neighbour_weights

# On macOS and Windows, FAISS and torch each bring an OpenMP runtime, and the two can crash the process.
USE_FAISS = sys.platform == "linux" and find_spec("faiss") is not None
_SPARE_CANDIDATES = 8
_NUMBERS_AT_ONCE = 2**21  # in the candidates' keys of one chunk of queries


@dataclass(frozen=True)
class Found:
    """The result of a search. Each tensor is (queries, k), nearest first."""

    rows: Tensor
    squared_distances: Tensor
    labels: Tensor


class Datastore:
    """An exact index of (rows, width) keys, each with one of the (rows,) class numbers."""

    def __init__(self, keys: Tensor, labels: Tensor, classes: int) -> None:
        self._keys = keys.contiguous()
        self._labels = labels
        self._classes = classes
        # A class's neighbours count inversely to its size, so that votes do not just follow the largest.
        self._votes = 1 / torch.bincount(labels, minlength=classes).clamp(min=1)
        self._index = None
        if USE_FAISS:
            import faiss

            self._index = faiss.IndexFlatL2(keys.shape[1])
            self._index.add(self._keys.numpy())

    def search(self, queries: Tensor, k: int) -> Found:
        """Return each query's `k` nearest rows, or every row when there are fewer."""
        candidates = min(k + _SPARE_CANDIDATES, len(self._keys))  # past its size, FAISS pads with row -1
        numbers_a_query = max(candidates * self._keys.shape[1], 0 if USE_FAISS else len(self._keys))
        chunks = queries.split(max(1, _NUMBERS_AT_ONCE // numbers_a_query))
        parts = [self._nearest(chunk, k, candidates) for chunk in chunks]
        rows, squared = (torch.cat(column) for column in zip(*parts, strict=True))
        return Found(rows, squared, self._labels[rows])

    def weights(self, found: Found, k: int, tau: float) -> Tensor:
        """Return equation 4's weights over the nearest `k` of `found`, and zero for the rest."""
        beyond = torch.arange(found.rows.shape[1]) >= k
        squared = found.squared_distances.masked_fill(beyond, torch.inf)
        return neighbour_weights(squared, found.labels, self._votes, tau)

    def distribution(self, found: Found, k: int, tau: float) -> Tensor:
        """Return equation 4's (queries, classes) answer from the nearest `k` of `found`."""
        return knn_distribution(self.weights(found, k, tau), found.labels, self._classes)

    def choice_distributions(
        self, found: Found, language_model: Tensor, tau: float, k_max: int = K_MAX
    ) -> Tensor:
        """Return (queries, choices, classes): what each of ANS's choices of k would answer."""
        return torch.stack(
            [self.distribution(found, k, tau) if k else language_model for k in ans_choices(k_max)], 1
        )

    def _nearest(self, queries: Tensor, k: int, candidates: int) -> tuple[Tensor, Tensor]:
        """Return the row numbers and squared distances of each query's `k` nearest keys."""
        if self._index is not None:
            rows = self._index.search(np.ascontiguousarray(queries.numpy()), candidates)[1]
        else:
            rows = torch.cdist(queries, self._keys).topk(candidates, largest=False).indices.numpy()
        # Both searches round differently with the size of the batch, so measure the candidates again.
        rows = np.sort(rows, axis=1)
        gaps = self._keys.numpy().take(rows, axis=0)
        gaps -= queries.numpy()[:, None]
        squared = np.einsum("qkw,qkw->qk", gaps, gaps)
        order = squared.argsort(axis=1, kind="stable")[:, :k]
        nearest = np.take_along_axis(rows, order, axis=1)
        return torch.from_numpy(nearest), torch.from_numpy(np.take_along_axis(squared, order, axis=1))
