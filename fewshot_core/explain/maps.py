"""Two-dimensional maps of a datastore, before and after feature regularisation (FR)."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass
from functools import cache
from typing import Any

import numpy as np

from ..core.errors import FewshotError
from ..core.rows import Example
from ..core.splits import sample_rows
from ..methods.capabilities import HasNeighbours, Neighbour, Space
from .umap_client import MIN_UMAP_POINTS, UmapClient

MAX_HELD_OUT_POINTS = 100


@dataclass(frozen=True)
class Projection:
    """One map: where each example lies, training ones first and then held-out ones."""

    positions: list[list[float]]  # (points, 2)
    purity: float | None  # the share of held-out examples' neighbours that have their label

    def place(self, neighbours: Sequence[Neighbour]) -> tuple[float, float]:
        """Place a new text at the weighted mean of its neighbours, so that the map need not be refitted."""
        weights = np.array([neighbour.weight for neighbour in neighbours]) + 1e-9
        x, y = np.average([self.positions[neighbour.index] for neighbour in neighbours], 0, weights)
        return float(x), float(y)


@dataclass(frozen=True)
class Map:
    """The two maps of one fitted model."""

    projection: str  # "UMAP", or "PCA" until that is ready
    before: Projection
    after: Projection

    @classmethod
    def of(
        cls, spaces: tuple[Space, Space], projection: str, project: Callable[[np.ndarray], np.ndarray]
    ) -> "Map":
        """Map both spaces with `project`, which takes (points, width) to (points, 2)."""
        before, after = (Projection(project(space.points).tolist(), space.purity) for space in spaces)
        return cls(projection, before, after)

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> "Map":
        return cls(stored["projection"], Projection(**stored["before"]), Projection(**stored["after"]))

    def as_json(self) -> dict[str, Any]:
        return asdict(self)


def sample_for_map(tests: Sequence[Example], seed: int) -> tuple[Example, ...]:
    """Choose the test examples that the maps show."""
    return sample_rows(tests, MAX_HELD_OUT_POINTS, seed)


def map_of(method: HasNeighbours, held_out: Sequence[Example], seed: int) -> Map:
    """Map a fitted model's datastore with UMAP, or with PCA if the points are too few or UMAP fails."""
    spaces = method.spaces(held_out)
    if len(spaces[0].points) >= MIN_UMAP_POINTS:
        with suppress(FewshotError):
            return Map.of(spaces, "UMAP", lambda points: _shared_umap().project(points, seed))
    return Map.of(spaces, "PCA", pca)


def pca(points: np.ndarray) -> np.ndarray:
    """Project (points, width) onto the first two principal components, as (points, 2)."""
    from sklearn.utils.extmath import randomized_svd

    left, scales, _ = randomized_svd(points - points.mean(axis=0), 2, random_state=0)
    return left * scales


@cache
def _shared_umap() -> UmapClient:
    """Return the program's one client. Its process ends when the program does."""
    return UmapClient()
