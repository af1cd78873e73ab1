"""The one place where probabilities become labels.

With one label a text, `threshold` is None and a row of probabilities sums to 1. With several, each column
is a probability of its own, and a label applies from `threshold` up. A row of NaN is a text without an
answer, such as a blank one.
"""

from collections.abc import Sequence
from itertools import compress

import numpy as np
from numpy.typing import ArrayLike


def decide(probabilities: ArrayLike, threshold: float | None = None) -> np.ndarray:
    """(texts, classes) booleans: the labels that each text gets."""
    scores = np.asarray(probabilities, float)
    if threshold is not None:
        return scores >= threshold
    return (likeliest(scores)[..., None] == np.arange(scores.shape[-1])) & ~np.isnan(scores)


def likeliest(probabilities: ArrayLike) -> np.ndarray:
    """(texts,) the column of each text's likeliest class. Of equals, it is the first."""
    return np.argmax(probabilities, axis=-1)


def decided_labels(
    probabilities: ArrayLike, classes: Sequence[str], threshold: float | None = None
) -> list[tuple[str, ...]]:
    return [tuple(compress(classes, marks)) for marks in decide(probabilities, threshold)]


def confidence(probabilities: ArrayLike, threshold: float | None = None) -> np.ndarray:
    """(texts,) the probability that a text's whole answer is right, taking its labels as independent."""
    scores = np.asarray(probabilities, float)
    if threshold is None:
        return scores.max(axis=-1)
    return np.where(decide(scores, threshold), scores, 1 - scores).prod(axis=-1)


def as_marks(labels: Sequence[Sequence[str]], classes: Sequence[str]) -> np.ndarray:
    """(texts, classes) booleans for labels that are given by name. Those outside `classes` have no column."""
    columns = {name: column for column, name in enumerate(classes)}
    marks = np.zeros((len(labels), len(classes)), bool)
    for row, own in enumerate(labels):
        marks[row, [columns[name] for name in own if name in columns]] = True
    return marks
