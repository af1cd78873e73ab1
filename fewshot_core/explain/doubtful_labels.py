"""Finds suspected label errors among the training examples."""

from dataclasses import dataclass

import numpy as np

from ..core.rows import Example
from ..methods.base import Method


@dataclass(frozen=True)
class Doubt:
    """How believable one example's label is to a model that has not learned from it."""

    index: int
    example: Example
    own_probability: float  # of the label that it has; with several, of the least believable yes or no
    said: tuple[str, ...]  # the labels that it would get


def doubts(method: Method, probabilities: np.ndarray) -> tuple[Doubt, ...]:
    """Rank the examples, least believable first, by leave-one-out (examples, classes) `probabilities`."""
    marks = method.plan_.task.marks
    if not method.label_mode_.is_multi_label:
        own = probabilities[marks]
    else:
        own = np.where(marks, probabilities, 1 - probabilities).min(axis=1)
    said = method.label_mode_.labels(probabilities, method.class_names_)
    return tuple(
        Doubt(i, method.examples_[i], float(own[i]), said[i]) for i in np.argsort(own, kind="stable").tolist()
    )


def mistaken(ranked: tuple[Doubt, ...]) -> tuple[Doubt, ...]:
    """Keep the examples that would get other labels than they have."""
    return tuple(doubt for doubt in ranked if set(doubt.said) != set(doubt.example.labels or ()))
