"""What fitted methods can tell about the training examples themselves."""

from dataclasses import dataclass

import numpy as np

from ..core.deciding import decided_labels
from ..core.rows import Example
from ..methods.base import Method


@dataclass(frozen=True)
class Doubt:
    index: int
    example: Example
    own_probability: float  # of the label that it has; with several, of the least believable yes or no
    said: tuple[str, ...]  # the labels that it would get


def doubts(method: Method, probabilities: np.ndarray) -> tuple[Doubt, ...]:
    """Every example, least believable first, under `probabilities` (examples, classes) made without it."""
    marks = method.plan_.task.marks
    if method.threshold_ is None:
        own = probabilities[marks]
    else:
        own = np.where(marks, probabilities, 1 - probabilities).min(axis=1)
    said = decided_labels(probabilities, method.class_names_, method.threshold_)
    return tuple(
        Doubt(i, method.examples_[i], float(own[i]), said[i]) for i in np.argsort(own, kind="stable").tolist()
    )


def mistaken(ranked: tuple[Doubt, ...]) -> tuple[Doubt, ...]:
    return tuple(doubt for doubt in ranked if set(doubt.said) != set(doubt.example.labels or ()))
