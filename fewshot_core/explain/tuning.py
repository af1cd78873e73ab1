"""Shows what training a model did to the examples' vectors."""

from dataclasses import dataclass

import numpy as np

from ..core.rows import Row
from ..core.splits import sample_rows
from ..methods.base import Method
from ..methods.capabilities import HasContrasts, MovesVectors
from .maps import pca

_MOST_POINTS = 120


@dataclass(frozen=True, eq=False)
class Movement:
    """Where some of the examples lay before and after training. `numbers` says which they are."""

    numbers: tuple[int, ...]
    before: np.ndarray  # (points, 2)
    after: np.ndarray
    vectors: np.ndarray  # (points, hidden) after tuning, of length 1


@dataclass(frozen=True)
class ContrastedExample:
    """An example, its positive and its negatives in contrastive training, all by their numbers."""

    anchor: int
    pulled_towards: int | None
    pushed_from: tuple[int, ...]


def movement(method: Method) -> Movement:
    """Project a sample of a trained method's examples with PCA, before and after training."""
    assert isinstance(method, MovesVectors)
    numbers = sample_rows(range(len(method.examples_)), _MOST_POINTS, 0)
    rows = [method.examples_[number].row for number in numbers]
    before, after = (method.vectors(rows, tuned) for tuned in (False, True))
    return Movement(numbers, pca(before), pca(after), after / np.linalg.norm(after, axis=1, keepdims=True))


def contrast_near(method: Method, moved: Movement, row: Row) -> ContrastedExample | None:
    """Return the trained-on example that is most like `row`, with what it was contrasted with."""
    if not (isinstance(method, HasContrasts) and isinstance(method, MovesVectors)):
        return None
    for place in np.argsort(-moved.vectors @ method.vectors([row], tuned=True)[0]):
        number = moved.numbers[place]
        if found := method.contrasts(method.examples_[number].row):
            return ContrastedExample(number, *found)
    return None
