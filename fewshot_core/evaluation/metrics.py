"""A method's answers on held-out examples, and the measures that follow from them."""

from collections import Counter
from dataclasses import asdict, dataclass
from math import sqrt
from statistics import NormalDist, fmean
from typing import Any

import numpy as np

from ..core.lazy import cached_property

_Z95 = NormalDist().inv_cdf(0.975)
_CALIBRATION_BINS = 10


@dataclass(frozen=True)
class ClassScore:
    precision: float
    recall: float
    f1: float
    support: int


@dataclass(frozen=True)
class Score:
    classes: list[str]
    truths: list[str]
    probabilities: list[list[float]]
    fit_seconds: float
    predict_seconds: float
    folds: int  # 0 when the rows are test examples
    caption: str
    notes: list[str]

    def as_json(self) -> dict[str, Any]:
        return asdict(self)

    @cached_property
    def predictions(self) -> list[str]:
        return [self.classes[best] for best in np.argmax(self.probabilities, axis=1)]

    @cached_property
    def correct(self) -> np.ndarray:
        return np.array([truth == guess for truth, guess in zip(self.truths, self.predictions, strict=True)])

    @property
    def accuracy(self) -> float:
        return float(self.correct.mean())

    @property
    def accuracy_interval(self) -> tuple[float, float]:
        """Wilson's 95% interval, which holds up with few rows and near 100%."""
        rows, share = len(self.truths), self.accuracy
        centre = share + _Z95**2 / (2 * rows)
        spread = _Z95 * sqrt(share * (1 - share) / rows + _Z95**2 / (4 * rows**2))
        low, high = ((centre + side * spread) / (1 + _Z95**2 / rows) for side in (-1, 1))
        return min(share, max(0.0, low)), max(share, min(1.0, high))

    @cached_property
    def confusion(self) -> Counter[tuple[str, str]]:
        """Rows per (true label, predicted label)."""
        return Counter(zip(self.truths, self.predictions, strict=True))

    @cached_property
    def per_class(self) -> dict[str, ClassScore]:
        """For every label that is true of some row or predicted for one."""
        true, predicted = Counter(self.truths), Counter(self.predictions)
        return {
            label: ClassScore(
                precision=self.confusion[label, label] / max(1, predicted[label]),
                recall=self.confusion[label, label] / max(1, true[label]),
                f1=2 * self.confusion[label, label] / (true[label] + predicted[label]),
                support=true[label],
            )
            for label in sorted(true | predicted)
        }

    @property
    def macro_f1(self) -> float:
        return fmean(score.f1 for score in self.per_class.values())

    def routed(self, threshold: float) -> tuple[float, float | None]:
        """The share of rows answered with at least this confidence, and the accuracy on them."""
        sure = np.max(self.probabilities, axis=1) >= threshold
        return float(sure.mean()), float(self.correct[sure].mean()) if sure.any() else None

    @cached_property
    def calibration_error(self) -> float:
        """The mean gap between confidence and accuracy, over ten equal bins of confidence."""
        confidence = np.max(self.probabilities, axis=1)
        bins = np.minimum(confidence * _CALIBRATION_BINS, _CALIBRATION_BINS - 1).astype(int)
        return float(np.abs(np.bincount(bins, weights=confidence - self.correct)).sum() / len(confidence))
