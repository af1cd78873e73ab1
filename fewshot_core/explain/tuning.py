"""What tuning did to the examples."""

from dataclasses import dataclass

import numpy as np

from ..core.rows import Row
from ..core.splits import sample_rows
from ..methods.base import Method
from ..methods.capabilities import HasContrasts, MovesVectors
from .maps import pca

_MOST_POINTS = 120


@dataclass(frozen=True)
class Movement:
    """Some of the examples, by number, before and after tuning."""

    numbers: tuple[int, ...]
    before: np.ndarray  # (points, 2)
    after: np.ndarray
    vectors: np.ndarray  # (points, hidden) after tuning, of length 1


@dataclass(frozen=True)
class Contrast:
    """Examples, by number."""

    anchor: int
    pulled_towards: int | None
    pushed_from: tuple[int, ...]


def movement(method: Method) -> Movement:
    assert isinstance(method, MovesVectors)
    numbers = sample_rows(range(len(method.examples_)), _MOST_POINTS, 0)
    rows = [method.examples_[number].row for number in numbers]
    before, after = (method.vectors(rows, tuned) for tuned in (False, True))
    return Movement(numbers, pca(before), pca(after), after / np.linalg.norm(after, axis=1, keepdims=True))


def contrast_near(method: Method, moved: Movement, row: Row) -> Contrast | None:
    """Of the example that is most like `row`, among those that were trained on."""
    if not (isinstance(method, HasContrasts) and isinstance(method, MovesVectors)):
        return None
    for place in np.argsort(-moved.vectors @ method.vectors([row], tuned=True)[0]):
        if found := method.contrasts(method.examples_[number := moved.numbers[place]].row):
            return Contrast(number, *found)
    return None
