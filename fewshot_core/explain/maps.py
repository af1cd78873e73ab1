"""Two-dimensional maps of the datastore."""

from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from ..methods.capabilities import Neighbour, Space


@dataclass(frozen=True)
class Projection:
    positions: list[list[float]]  # (points, 2): training examples, then held-out ones
    purity: float | None

    def place(self, neighbours: Sequence[Neighbour]) -> tuple[float, float]:
        """Where a new text goes: the weighted mean of its neighbours, so that no query refits the map."""
        weights = np.array([neighbour.weight for neighbour in neighbours]) + 1e-9
        x, y = np.average([self.positions[neighbour.index] for neighbour in neighbours], 0, weights)
        return float(x), float(y)


@dataclass(frozen=True)
class Map:
    projection: str  # "UMAP", or "PCA" until that is ready
    before: Projection
    after: Projection

    @classmethod
    def of(
        cls, spaces: tuple[Space, Space], projection: str, project: Callable[[np.ndarray], np.ndarray]
    ) -> "Map":
        before, after = (Projection(project(space.points).tolist(), space.purity) for space in spaces)
        return cls(projection, before, after)

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> "Map":
        return cls(stored["projection"], Projection(**stored["before"]), Projection(**stored["after"]))

    def as_json(self) -> dict[str, Any]:
        return asdict(self)


def pca(points: np.ndarray) -> np.ndarray:
    """(points, width) -> (points, 2)"""
    from sklearn.utils.extmath import randomized_svd

    left, scales, _ = randomized_svd(points - points.mean(axis=0), 2, random_state=0)
    return left * scales
