"""What fitted methods can tell about the training examples themselves."""

from dataclasses import dataclass

import numpy as np

from ..core.rows import Example, Row
from ..methods.base import Method


@dataclass(frozen=True)
class Doubt:
    index: int
    example: Example
    own_probability: float  # of the label that it has
    likeliest: str


@dataclass(frozen=True)
class Sampled:
    """Examples by number, as ConsPrompt last drew them for one anchor within a batch."""

    positive: int | None
    negatives: tuple[int, ...]


def doubts(method: Method, probabilities: np.ndarray) -> tuple[Doubt, ...]:
    """Every example, least believable first, under `probabilities` (examples, classes) made without it."""
    own = probabilities[range(len(probabilities)), method.targets_]
    return tuple(
        Doubt(i, method.examples_[i], float(own[i]), method.class_names_[probabilities[i].argmax()])
        for i in np.argsort(own, kind="stable").tolist()
    )


def mistaken(ranked: tuple[Doubt, ...]) -> tuple[Doubt, ...]:
    return tuple(doubt for doubt in ranked if doubt.likeliest != doubt.example.label)


def icl_mistakes(method: Method) -> tuple[Doubt, ...] | None:
    """The KNN-C paper's Figure 1: the training examples that ICL itself gets wrong."""
    has_answers = "icl_answers" in method.tensors_ and getattr(method, "label_words_", None)
    return mistaken(doubts(method, method.tensors_["icl_answers"])) if has_answers else None


def sampled_for(method: Method, row: Row) -> Sampled | None:
    """None unless `method` samples, and `row` was one of its anchors."""
    for anchor, positive, *negatives in np.asarray(method.tensors_.get("samples", ())).tolist():
        if method.examples_[anchor].row.display == row.display:
            return Sampled(positive if positive >= 0 else None, tuple(n for n in negatives if n >= 0))
    return None
