"""The examples that a method finds most like a text, where it has no neighbours of its own to show."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..core.rows import Example, Row
from ..core.splits import sample_rows
from ..methods.base import Method
from ..methods.capabilities import HasNeighbours, MovesVectors

MOST_COMPARED = 256
_SHOWN = 4


@dataclass(frozen=True)
class Placed:
    """Examples in the method's own space."""

    examples: tuple[Example, ...]
    centre: np.ndarray  # (width,) which all of a model's vectors share
    directions: np.ndarray  # (examples, width) from the centre, of length 1


def can_place(method: Method) -> bool:
    has_vectors = isinstance(method, MovesVectors) or method.plan_.sentence_model or method.plan_.prompting
    return bool(has_vectors and method.examples_) and not isinstance(method, HasNeighbours)


def placed(method: Method) -> Placed:
    some = sample_rows(method.examples_, MOST_COMPARED, 0)
    vectors = _vectors(method, [example.row for example in some])
    centre = vectors.mean(axis=0)
    return Placed(some, centre, _directions(vectors - centre))


def most_similar(method: Method, among: Placed, row: Row) -> tuple[Example, ...]:
    cosines = among.directions @ _directions(_vectors(method, [row]) - among.centre)[0]
    return tuple(among.examples[index] for index in np.argsort(-cosines, kind="stable")[:_SHOWN])


def _vectors(method: Method, rows: Sequence[Row]) -> np.ndarray:
    plan = method.plan_
    if plan.sentence_model and not plan.is_tuned:
        return plan.sentence_vectors(rows, plan.task.is_pair)
    if isinstance(method, MovesVectors):
        return method.vectors(rows, tuned=True)
    return plan.cloze.plain.read(rows).vectors.reshape(len(rows), -1)


def _directions(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-9)
