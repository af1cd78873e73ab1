"""Linear ridge regression with leave-one-out scores in closed form. N counts rows, C classes."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class JointHead:
    """A linear head on several blocks of features side by side."""

    centre: np.ndarray  # (width,)
    slopes: np.ndarray  # (width, C)
    biases: np.ndarray

    def scores(self, blocks: Sequence[np.ndarray]) -> np.ndarray:
        """Return the (N, C) scores of blocks like those that the head was fitted on."""
        return side_by_side(blocks, self.centre) @ self.slopes + self.biases


class Ridge:
    """Ridge regression with an intercept, solved once for any targets."""

    def __init__(
        self, blocks: Sequence[np.ndarray], penalty: float, weights: np.ndarray | None = None
    ) -> None:
        """Prepare a fit on `blocks`, which are (N, width) each, with (N,) `weights` for the rows."""
        self._weights = np.ones(len(blocks[0])) if weights is None else weights
        self._centre = np.hstack([np.average(block, axis=0, weights=self._weights) for block in blocks])
        places = side_by_side(blocks, self._centre)
        self._mean = np.average(places, axis=0, weights=self._weights)
        self._roots = np.sqrt(self._weights)[:, None]
        places -= self._mean
        places *= self._roots
        self._places = places
        # The system is solved on its shorter side.
        self._is_dual = len(places) <= places.shape[1]
        if self._is_dual:
            self._inverse = _penalised_inverse(places @ places.T, penalty)
            leverage = 1 - penalty * self._inverse.diagonal()
        else:
            self._inverse = _penalised_inverse(places.T @ places, penalty)
            leverage = np.einsum("nk,nk->n", places @ self._inverse, places)
        self._leverage = np.minimum(leverage + self._weights / self._weights.sum(), 1 - 1e-9)[:, None]

    def fit(self, targets: np.ndarray) -> tuple[JointHead, np.ndarray]:
        """Return the head for (N, C) targets, and each row's scores under a fit without that row."""
        usual = np.average(targets, axis=0, weights=self._weights)
        centred = (targets - usual) * self._roots
        if self._is_dual:
            slopes = self._places.T @ (self._inverse @ centred)
        else:
            slopes = self._inverse @ (self._places.T @ centred)
        fitted = self._places @ slopes / self._roots + usual
        left_out = (fitted - self._leverage * targets) / (1 - self._leverage)
        return JointHead(self._centre, slopes.astype(np.float32), usual - self._mean @ slopes), left_out


def unit(vectors: np.ndarray) -> np.ndarray:
    """Scale each row to length 1. A row of zeros stays as it is."""
    lengths = np.sqrt(np.einsum("nk,nk->n", vectors, vectors))
    return vectors / np.maximum(lengths, 1e-6)[:, None]


def side_by_side(blocks: Sequence[np.ndarray], centre: np.ndarray) -> np.ndarray:
    """Join blocks into (N, width) unit vectors, in which each block is centred and counts the same."""
    centres = np.split(centre, np.cumsum([block.shape[1] for block in blocks])[:-1])
    joined = np.hstack([unit(block - own) for block, own in zip(blocks, centres, strict=True)])
    joined /= np.sqrt(len(blocks))
    return joined


def _penalised_inverse(square: np.ndarray, penalty: float) -> np.ndarray:
    from scipy.linalg import inv

    square[np.diag_indices_from(square)] += penalty
    return inv(square, overwrite_a=True, check_finite=False)
