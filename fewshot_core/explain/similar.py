"""Finds the examples most like a text, for a method that learns from them but has no neighbours to show."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..core.rows import Example, Row
from ..core.splits import sample_rows
from ..methods.base import Method
from ..methods.capabilities import HasContrasts, HasNeighbours, MovesVectors

MOST_COMPARED = 256
_SHOWN = 3


@dataclass(frozen=True)
class ExampleVectors:
    """Some examples, as directions in a method's own vector space."""

    examples: tuple[Example, ...]
    centre: np.ndarray  # (width,) which all of a model's vectors share
    directions: np.ndarray  # (examples, width) from the centre, of length 1


def shows_similar_examples(method: Method) -> bool:
    """Return whether the method learns from its examples' vectors, and shows no examples of its own."""
    has_vectors = isinstance(method, MovesVectors) or method.plan_.sentence_model
    return bool(has_vectors and method.examples_) and not isinstance(method, HasNeighbours | HasContrasts)


def example_vectors(method: Method) -> ExampleVectors:
    """Compute the vectors of a sample of the method's examples."""
    some = sample_rows(method.examples_, MOST_COMPARED, 0)
    vectors = _vectors(method, [example.row for example in some])
    centre = vectors.mean(axis=0)
    return ExampleVectors(some, centre, _directions(vectors - centre))


def most_similar(method: Method, among: ExampleVectors, row: Row) -> tuple[Example, ...]:
    """Return the few examples with the highest cosine to `row`, the highest first."""
    cosines = among.directions @ _directions(_vectors(method, [row]) - among.centre)[0]
    return tuple(among.examples[index] for index in np.argsort(-cosines, kind="stable")[:_SHOWN])


def _vectors(method: Method, rows: Sequence[Row]) -> np.ndarray:
    if isinstance(method, MovesVectors):
        return method.vectors(rows, tuned=True)
    return method.plan_.sentence_vectors(rows, method.plan_.task.is_pair)


def _directions(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-9)
