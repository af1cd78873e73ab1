"""What fitted methods can tell about the training examples themselves."""

from dataclasses import dataclass

import numpy as np

from ..core.rows import Example
from ..methods.base import Method


@dataclass(frozen=True)
class Doubt:
    index: int
    example: Example
    own_probability: float  # of the label that it has
    likeliest: str


def doubts(method: Method, probabilities: np.ndarray) -> tuple[Doubt, ...]:
    """Every example, least believable first, under `probabilities` (examples, classes) made without it."""
    own = probabilities[range(len(probabilities)), method.targets_]
    return tuple(
        Doubt(i, method.examples_[i], float(own[i]), method.class_names_[probabilities[i].argmax()])
        for i in np.argsort(own, kind="stable").tolist()
    )


def mistaken(ranked: tuple[Doubt, ...]) -> tuple[Doubt, ...]:
    return tuple(doubt for doubt in ranked if doubt.likeliest != doubt.example.label)
