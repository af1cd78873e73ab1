"""Whether a text has one label or several, and all that follows from it. It needs only numpy.

A row of NaN stands for a text without an answer, such as a blank one, and gets no label.
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress
from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike

DEFAULT_THRESHOLD = 0.5
_TINY = 1e-12


class LabelMode(ABC):
    """The link function, loss, decision and measure of a task. Arrays are (..., classes)."""

    is_multi_label: ClassVar[bool]
    link: ClassVar[str]  # the name of the function that `probabilities` applies
    torch_loss: ClassVar[str]  # the name of `loss` in torch.nn.functional, where it takes logits
    problem_type: ClassVar[str]  # as a transformers config spells it
    measure: ClassVar[str]  # the name of the figure that `score` gives, and that methods are ranked by
    threshold: Any  # the probability from which a label applies, or None with one label a text

    @staticmethod
    def of(is_multi_label: bool, threshold: float = DEFAULT_THRESHOLD) -> "LabelMode":
        """Return the mode of a task. With one label a text, `threshold` is ignored."""
        return MultiLabel(threshold) if is_multi_label else SingleLabel()

    @staticmethod
    def from_threshold(threshold: Any) -> "LabelMode":
        """Return the mode that a stored threshold stands for, where None means one label a text."""
        return SingleLabel() if threshold is None else MultiLabel(threshold)

    @abstractmethod
    def probabilities(self, logits: ArrayLike) -> np.ndarray:
        """Apply the link function to logits."""

    @abstractmethod
    def logits(self, probabilities: ArrayLike) -> np.ndarray:
        """Return finite logits that the link function turns back into `probabilities`."""

    @abstractmethod
    def normalised(self, scores: np.ndarray) -> np.ndarray:
        """Turn the non-negative scores that a method answers with into probabilities."""

    @abstractmethod
    def targets(self, marks: np.ndarray) -> np.ndarray:
        """Turn (texts, classes) booleans into what training takes: class numbers, or the booleans."""

    @abstractmethod
    def loss(self, probabilities: ArrayLike, marks: np.ndarray) -> np.ndarray:
        """Return each text's log loss, where `marks` are the true labels as booleans."""

    @abstractmethod
    def decide(self, probabilities: ArrayLike) -> np.ndarray:
        """Return booleans that mark the labels each text gets."""

    @abstractmethod
    def confidence(self, probabilities: ArrayLike) -> np.ndarray:
        """Return the probability that each text's whole answer is right."""

    @abstractmethod
    def score(self, true: np.ndarray, predicted: np.ndarray) -> float:
        """Return the `measure` of predicted against true labels, both (texts, classes) booleans."""

    @abstractmethod
    def allows(self, labels: Sequence[str]) -> bool:
        """Return whether an example with these labels can be learned from."""

    @abstractmethod
    def as_given(self, labels: Sequence[str]) -> str | list[str]:
        """Return one text's labels as Python and JSON show them: a name ("" for none), or a list."""

    def labels(self, probabilities: ArrayLike, classes: Sequence[str]) -> list[tuple[str, ...]]:
        """Return the names of the labels that each text gets, in the order of `classes`."""
        return [tuple(compress(classes, marks)) for marks in self.decide(probabilities).tolist()]


@dataclass(frozen=True)
class SingleLabel(LabelMode):
    """Each text has exactly one class, and its probabilities sum to 1."""

    is_multi_label = False
    link = "softmax"
    torch_loss = "cross_entropy"
    problem_type = "single_label_classification"
    measure = "accuracy"
    threshold = None

    def probabilities(self, logits: ArrayLike) -> np.ndarray:
        values = np.asarray(logits)
        return self.normalised(np.exp(values - values.max(axis=-1, keepdims=True)))

    def logits(self, probabilities: ArrayLike) -> np.ndarray:
        return _log(probabilities)

    def normalised(self, scores: np.ndarray) -> np.ndarray:
        return scores / scores.sum(axis=-1, keepdims=True)

    def targets(self, marks: np.ndarray) -> np.ndarray:
        return marks.argmax(axis=-1)

    def loss(self, probabilities: ArrayLike, marks: np.ndarray) -> np.ndarray:
        return -(marks * _log(probabilities)).sum(axis=-1)

    def decide(self, probabilities: ArrayLike) -> np.ndarray:
        scores = np.asarray(probabilities, float)
        is_likeliest = likeliest(scores)[..., None] == np.arange(scores.shape[-1])
        return is_likeliest & ~np.isnan(scores)

    def confidence(self, probabilities: ArrayLike) -> np.ndarray:
        return np.asarray(probabilities, float).max(axis=-1)

    def score(self, true: np.ndarray, predicted: np.ndarray) -> float:
        return float((true == predicted).all(axis=-1).mean())

    def allows(self, labels: Sequence[str]) -> bool:
        return len(labels) == 1

    def as_given(self, labels: Sequence[str]) -> str:
        return "".join(labels)


@dataclass(frozen=True)
class MultiLabel(LabelMode):
    """A text has any number of labels. Each has a probability of its own, and applies from `threshold` up."""

    is_multi_label = True
    link = "sigmoid"
    torch_loss = "binary_cross_entropy_with_logits"
    problem_type = "multi_label_classification"
    measure = "micro-F1"
    threshold: Any = DEFAULT_THRESHOLD  # one number, or (texts, 1) where each text has its own

    def probabilities(self, logits: ArrayLike) -> np.ndarray:
        # This form of the sigmoid does not overflow.
        return np.exp(-np.logaddexp(0, -np.asarray(logits)))

    def logits(self, probabilities: ArrayLike) -> np.ndarray:
        return _log(probabilities) - _log(1 - np.asarray(probabilities, float))

    def normalised(self, scores: np.ndarray) -> np.ndarray:
        return scores

    def targets(self, marks: np.ndarray) -> np.ndarray:
        return marks

    def loss(self, probabilities: ArrayLike, marks: np.ndarray) -> np.ndarray:
        scores = np.asarray(probabilities, float)
        return -_log(np.where(marks, scores, 1 - scores)).sum(axis=-1)

    def decide(self, probabilities: ArrayLike) -> np.ndarray:
        return np.asarray(probabilities, float) >= self.threshold

    def confidence(self, probabilities: ArrayLike) -> np.ndarray:
        """Return the probability that every label is decided rightly, taking the labels as independent."""
        scores = np.asarray(probabilities, float)
        return np.where(self.decide(scores), scores, 1 - scores).prod(axis=-1)

    def score(self, true: np.ndarray, predicted: np.ndarray) -> float:
        return float(2 * (true & predicted).sum() / max(1, true.sum() + predicted.sum()))

    def allows(self, labels: Sequence[str]) -> bool:
        return True

    def as_given(self, labels: Sequence[str]) -> list[str]:
        return list(labels)


def likeliest(probabilities: ArrayLike) -> np.ndarray:
    """Return the column of each text's likeliest class. Of equals, it is the first."""
    return np.argmax(probabilities, axis=-1)


def as_marks(labels: Sequence[Sequence[str]], classes: Sequence[str]) -> np.ndarray:
    """Turn each text's label names into (texts, classes) booleans. Names outside `classes` are left out."""
    columns = {name: column for column, name in enumerate(classes)}
    marks = np.zeros((len(labels), len(classes)), bool)
    for row, own in enumerate(labels):
        marks[row, [columns[name] for name in own if name in columns]] = True
    return marks


def _log(probabilities: ArrayLike) -> np.ndarray:
    return np.log(np.maximum(np.asarray(probabilities, float), _TINY))
