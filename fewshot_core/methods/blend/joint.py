"""One linear head on all the sources' vectors side by side. N counts rows, C classes."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from .heads import unit
from .sources import AFTER_DEMONSTRATIONS, Sources


@dataclass(frozen=True)
class JointHead:
    centre: np.ndarray  # (width,)
    slopes: np.ndarray  # (width, C)
    biases: np.ndarray

    def scores(self, sources: Sources) -> np.ndarray:
        return side_by_side(vectors_in(sources), self.centre) @ self.slopes + self.biases


class Ridge:
    """Ridge regression with an intercept, solved once for any targets."""

    def __init__(
        self, blocks: Sequence[np.ndarray], penalty: float, weights: np.ndarray | None = None
    ) -> None:
        """`blocks` are (N, width) each, and `weights` (N,)."""
        self._weights = np.ones(len(blocks[0])) if weights is None else weights
        self._centre = np.hstack([np.average(block, axis=0, weights=self._weights) for block in blocks])
        places = side_by_side(blocks, self._centre)
        self._mean = np.average(places, axis=0, weights=self._weights)
        self._roots = np.sqrt(self._weights)[:, None]
        places -= self._mean
        places *= self._roots
        self._places = places
        # The system is solved on its shorter side.
        if len(places) <= places.shape[1]:
            self._solver = np.linalg.solve(_with_diagonal(places @ places.T, penalty), places).T
        else:
            self._solver = np.linalg.solve(_with_diagonal(places.T @ places, penalty), places.T)
        own = np.einsum("nk,kn->n", places, self._solver) + self._weights / self._weights.sum()
        self._leverage = np.minimum(own, 1 - 1e-9)[:, None]

    def fit(self, targets: np.ndarray) -> tuple[JointHead, np.ndarray]:
        """(N, C) -> a head, and each row's scores (N, C) under a fit without that row."""
        usual = np.average(targets, axis=0, weights=self._weights)
        slopes = self._solver @ ((targets - usual) * self._roots)
        fitted = self._places @ slopes / self._roots + usual
        left_out = (fitted - self._leverage * targets) / (1 - self._leverage)
        return JointHead(self._centre, slopes.astype(np.float32), usual - self._mean @ slopes), left_out


def vectors_in(sources: Sources) -> list[np.ndarray]:
    """In the order of their names. Those read after demonstrations stay out, since they show examples."""
    return [
        source.features
        for name, source in sorted(sources.items())
        if not source.scores_classes and not name.endswith(AFTER_DEMONSTRATIONS)
    ]


def side_by_side(blocks: Sequence[np.ndarray], centre: np.ndarray) -> np.ndarray:
    """(N, width) unit vectors, in which each block is centred and counts the same."""
    centres = np.split(centre, np.cumsum([block.shape[1] for block in blocks])[:-1])
    units = [unit(block - own) for block, own in zip(blocks, centres, strict=True)]
    return np.hstack(units) / np.sqrt(len(blocks))


def _with_diagonal(square: np.ndarray, penalty: float) -> np.ndarray:
    square[np.diag_indices_from(square)] += penalty
    return square
