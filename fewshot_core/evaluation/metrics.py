"""A classifier's answers on held-out examples, and the measures that follow. It needs only numpy."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from statistics import fmean
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from ..core.deciding import LabelMode, MultiLabel, as_marks
from ..core.lazy import cached_property
from ..core.rows import Example
from .intervals import Interval, hull, reweighted_sums, wilson

_CALIBRATION_BINS = 10

# A name ("" for none) where a text has one label, and a sorted list of names where it may have several.
Labels = str | list[str]


@dataclass(frozen=True)
class ClassScore:
    """The measures of one label. `support` counts the rows that truly have it."""

    precision: float
    recall: float
    f1: float
    support: int


@dataclass(frozen=True)
class Score:
    """The true labels and the probabilities of some held-out rows. Every measure is computed from them."""

    classes: list[str]
    truths: list[Labels]
    probabilities: list[list[float]]
    fit_seconds: float = 0.0
    predict_seconds: float = 0.0
    folds: int = 0  # 0 when the rows are test examples
    caption: str = ""
    notes: list[str] = field(default_factory=list)
    thresholds: list[float] | None = None  # with several labels; by row, since each fold's fit sets its own
    repeats: list[int] = field(default_factory=list)  # cross-validated copies, which are no new evidence
    passes: int = 0  # about how many model passes one text takes; 0 where that is unknown
    # By row, the labels that nobody has checked it for. It is empty where no row has any.
    unchecked: list[list[str]] = field(default_factory=list)

    @classmethod
    def of(
        cls,
        classes: Sequence[str],
        examples: Sequence[Example],
        probabilities: ArrayLike,
        threshold: ArrayLike | None = None,
        **about: Any,
    ) -> Self:
        """Score (examples, classes) probabilities. `threshold` is None where a text has one label."""
        truths: list[Labels] = [e.label if threshold is None else list(e.labels or ()) for e in examples]
        if threshold is not None:
            about["thresholds"] = np.broadcast_to(threshold, len(examples)).astype(float).tolist()
            if any(example.unchecked for example in examples):
                about["unchecked"] = [list(example.unchecked) for example in examples]
        return cls(list(classes), truths, np.asarray(probabilities, float).tolist(), **about)

    def as_json(self) -> dict[str, Any]:
        return asdict(self)

    @cached_property
    def label_mode(self) -> LabelMode:
        """Whether a row has one label or several, with each row's own threshold."""
        by_row = None if self.thresholds is None else np.array(self.thresholds)[:, None]
        return LabelMode.from_threshold(by_row)

    @property
    def is_multi_label(self) -> bool:
        return self.label_mode.is_multi_label

    @cached_property
    def true_labels(self) -> list[tuple[str, ...]]:
        return [tuple(filter(None, [own] if isinstance(own, str) else sorted(own))) for own in self.truths]

    @cached_property
    def predicted_labels(self) -> list[tuple[str, ...]]:
        """Each row's sorted labels, less those that it was not checked for: they count as no error."""
        decided = self.label_mode.labels(self.probabilities, self.classes)
        ignored = self.unchecked or [[]] * len(decided)
        return [tuple(sorted(set(own) - set(other))) for own, other in zip(decided, ignored, strict=True)]

    @cached_property
    def predictions(self) -> list[Labels]:
        """Each row's predicted labels, in the form that `truths` has."""
        return [self.label_mode.as_given(own) for own in self.predicted_labels]

    @cached_property
    def confidences(self) -> np.ndarray:
        return self.label_mode.confidence(self.probabilities)

    @cached_property
    def correct(self) -> np.ndarray:
        """Whether each row's whole answer is right: with several labels, none missing and none extra."""
        return np.array([a == b for a, b in zip(self.true_labels, self.predicted_labels, strict=True)])

    @property
    def accuracy(self) -> float:
        return float(self.correct.mean())

    @property
    def accuracy_interval(self) -> Interval:
        return wilson(self.accuracy, self._independent_rows)

    @property
    def largest_class_accuracy(self) -> float:
        """The accuracy of always giving these rows' commonest answer."""
        return max(Counter(self.true_labels).values()) / len(self.truths)

    @property
    def measure(self) -> str:
        """The name of the figure that methods are ranked by."""
        return self.label_mode.measure

    @property
    def value(self) -> float:
        """The figure that `measure` names."""
        return self.label_mode.score(*self._marks)

    @property
    def interval(self) -> Interval:
        return self.micro_f1_interval if self.is_multi_label else self.accuracy_interval

    @property
    def row_values(self) -> np.ndarray:
        """A number for each row, whose mean is `value`. For micro-F1 it is the row's influence on it."""
        if not self.is_multi_label:
            return self.correct.astype(int)
        above, below = self.f1_terms
        return self.micro_f1 + (above - self.micro_f1 * below) / max(below.mean(), 1e-9)

    @property
    def seconds_per_text(self) -> float:
        return self.predict_seconds / len(self.truths)

    @cached_property
    def confusion(self) -> Counter[tuple[str, str]]:
        """The number of rows for each (true label, predicted label), where "" is none.

        With several labels, a missed label is paired with each extra one of its row, or else with "".
        """
        pairs = Counter[tuple[str, str]]()
        for true, said in zip(self.true_labels, self.predicted_labels, strict=True):
            pairs.update(confusions(true, said))
        return pairs

    @cached_property
    def per_class(self) -> dict[str, ClassScore]:
        """The measures of every label that is true of some row or predicted for one."""
        true, said = self._marks
        counts = zip(*(marks.sum(axis=0).tolist() for marks in (true & said, true, said)), strict=True)
        return {
            label: ClassScore(hits / max(1, calls), hits / max(1, rows), 2 * hits / (rows + calls), rows)
            for label, (hits, rows, calls) in zip(self._labels, counts, strict=True)
        }

    @property
    def macro_f1(self) -> float:
        return fmean(score.f1 for score in self.per_class.values()) if self.per_class else 0.0

    @cached_property
    def f1_terms(self) -> tuple[np.ndarray, np.ndarray]:
        """Each row's part of micro-F1's numerator, and of its denominator."""
        true, said = self._marks
        return 2 * (true & said).sum(axis=1), true.sum(axis=1) + said.sum(axis=1)

    @property
    def micro_f1(self) -> float:
        return MultiLabel().score(*self._marks)

    @property
    def micro_f1_interval(self) -> Interval:
        above, below = self._redrawn
        return self._f1_interval(self.micro_f1, above.sum(axis=1) / np.maximum(below.sum(axis=1), 1e-9))

    @property
    def macro_f1_interval(self) -> Interval:
        above, below = self._redrawn
        means = (above / np.maximum(below, 1e-9)).sum(axis=1) / max(1, len(self._labels))
        return self._f1_interval(self.macro_f1, means)

    @cached_property
    def calibration_error(self) -> float:
        """The mean gap between confidence and accuracy, over ten equal bins of confidence."""
        confidence = np.nan_to_num(self.confidences)
        bins = np.minimum(confidence * _CALIBRATION_BINS, _CALIBRATION_BINS - 1).astype(int)
        return float(np.abs(np.bincount(bins, weights=confidence - self.correct)).sum() / len(confidence))

    def on(self, places: Sequence[int]) -> Self:
        """Return the score of the rows at these positions alone."""
        return type(self)(
            self.classes,
            [self.truths[place] for place in places],
            [self.probabilities[place] for place in places],
            thresholds=self.thresholds and [self.thresholds[place] for place in places],
            unchecked=self.unchecked and [self.unchecked[place] for place in places],
        )

    @property
    def _independent_rows(self) -> int:
        return len(self.truths) - len(self.repeats)

    @cached_property
    def _labels(self) -> list[str]:
        return sorted({label for own in (*self.true_labels, *self.predicted_labels) for label in own})

    @cached_property
    def _marks(self) -> tuple[np.ndarray, np.ndarray]:
        """The true and the predicted labels, each as (rows, labels) booleans."""
        true = as_marks(self.true_labels, self._labels)
        return true, as_marks(self.predicted_labels, self._labels)

    @cached_property
    def _redrawn(self) -> tuple[np.ndarray, np.ndarray]:
        """The numerator and the denominator of each label's F1 under the bootstrap, (draws, labels)."""
        true, said = (np.delete(marks, self.repeats, axis=0) for marks in self._marks)
        hits, rows, calls = np.split(reweighted_sums(np.hstack([true & said, true, said])), 3, axis=1)
        return 2 * hits, rows + calls

    def _f1_interval(self, f1: float, redrawn: np.ndarray) -> Interval:
        """Return the bootstrap's interval, widened to Wilson's, which keeps a width near 0 and 1."""
        low, high = np.quantile(redrawn, [0.025, 0.975]).tolist()
        return hull((low, high), wilson(f1, self._independent_rows))


def confusions(true: Sequence[str], said: Sequence[str]) -> list[tuple[str, str]]:
    """Return one row's part of `Score.confusion`."""
    missed = [label for label in true if label not in said]
    extra = [label for label in said if label not in true]
    right = [(label, label) for label in true if label in said]
    if not (missed or extra):
        return right
    return right + [(truth, guess) for truth in missed or [""] for guess in extra or [""]]
