"""Scores a classifier on labelled texts, and says whether its error-rate guarantee held there."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from ..core.cache import passing_through
from ..core.errors import InputError
from ..core.inputs import Inputs
from ..core.notices import Notice
from ..core.progress import span
from ..core.rows import Example, Row
from ..evaluation.intervals import wilson
from ..evaluation.metrics import Score
from .answers import Answers
from .bound import at_most
from .classifier import Classifier, as_classifier
from .decisions import Decisions
from .drift import Drift

METRICS = ("accuracy", "macro_f1", "micro_f1")
_CONFUSIONS = 10
_NAMED = 8
_REFUTING = 0.05  # the chance of so many errors, were the guarantee true


@dataclass(frozen=True)
class GuaranteeOutcome:
    """What became of an error-rate guarantee on some rows."""

    max_error: float
    rows: int
    handled: int  # not sent for review
    errors: int  # among those

    @property
    def is_refuted(self) -> bool:
        """Whether there are more errors than chance would explain, were the guarantee true."""
        return self.errors > 0 and 1 - at_most(self.errors - 1, self.handled, self.max_error) < _REFUTING

    @property
    def held(self) -> bool:
        return self.errors <= self.max_error * self.handled

    @property
    def summary(self) -> str:
        promise = f"The guarantee of at most {100 * self.max_error:g}% errors"
        if not self.handled:
            return f"{promise} was not put to the test: every text was sent for review."
        verdict = "held" if self.held else "is refuted" if self.is_refuted else "was missed, within chance"
        return (
            f"{promise} {verdict}: {self.errors:,} of the {self.handled:,} automatic answers "
            f"are wrong ({self.errors / self.handled:.1%})."
        )

    def as_json(self) -> dict[str, Any]:
        error = self.errors / self.handled if self.handled else None
        return {
            **asdict(self),
            "share": self.handled / self.rows,
            "error": error,
            "error_interval": None if error is None else wilson(error, self.handled),
            "held": self.held,
            "refuted": self.is_refuted,
            "summary": self.summary,
        }


class Evaluation(Mapping[str, Any]):
    """The figures of `fewshot evaluate --json`, by the same keys."""

    def __init__(
        self,
        score: Score,
        outcome: GuaranteeOutcome | None,
        drift: Drift,
        warnings: Sequence[str],
        calibration_error: float,
        off_topic: Mapping[str, float] | None,
    ) -> None:
        self.score = score
        self.outcome = outcome
        self.warnings = list(warnings)
        mistakes = [(pair, rows) for pair, rows in score.confusion.most_common() if pair[0] != pair[1]]
        self._figures: dict[str, Any] = {
            "rows": len(score.truths),
            "multi_label": score.is_multi_label,
            **{name: getattr(score, name) for name in METRICS},
            **{f"{name}_interval": list(getattr(score, f"{name}_interval")) for name in METRICS},
            "largest_class_accuracy": score.largest_class_accuracy,
            "calibration_error": calibration_error,
            "classes": {name: asdict(own) for name, own in score.per_class.items()},
            "confusions": [
                {"label": truth or None, "prediction": said or None, "rows": rows}
                for (truth, said), rows in mistakes[:_CONFUSIONS]
            ],
            "unknown_labels": _unknown_labels(score),
            "promise": outcome.as_json() if outcome else None,
            "drift": {"found": drift.found, "summary": drift.summary},
            "warnings": self.warnings,
        }
        if off_topic:
            self._figures["off_topic"] = dict(off_topic)

    def __getitem__(self, key: str) -> Any:
        return self._figures[key]

    def __iter__(self) -> Iterator[str]:
        return iter(self._figures)

    def __len__(self) -> int:
        return len(self._figures)

    def __repr__(self) -> str:
        return f"Evaluation({self._figures!r})"


def evaluate(classifier: Any, X: Inputs, y: Iterable[Any], off_topic: Inputs | None = None) -> Evaluation:
    """Measure how well a classifier labels the texts `X`, whose true labels are `y`.

    `classifier` is a fitted method, a student, a `HandOver`, a saved folder or a Hub id. Labels that it
    lacks count as errors. A text of no class, whose label is "(none of these)" or an empty list, is right if
    it is sent for review. `off_topic` are texts that it should refuse, for measuring that too.
    """
    classifier = as_classifier(classifier)
    others = None if off_topic is None else classifier.as_read(off_topic)
    return evaluate_on(classifier, classifier.as_examples(X, y), others)


def evaluate_on(
    classifier: Classifier, examples: Sequence[Example], off_topic: Sequence[Row] | None = None
) -> Evaluation:
    """Do what `evaluate` does, for examples whose labels are spelled as the classifier's classes are."""
    tests = [example for example in examples if not example.row.is_blank]
    others = [row for row in off_topic or () if not row.is_blank]
    if not tests:
        raise InputError("There are no labelled texts to score on. Give some.", "test")
    if off_topic is not None and not others:
        raise InputError("There are no off-topic texts to measure on. Give some.", "test")
    if not classifier.is_multi_label and any(len(example.labels or ()) > 1 for example in tests):
        raise InputError(
            "Some texts have several labels, and this classifier gives one. Keep one each.", "test"
        )
    with span(0.0, 1.0, "Scoring"), passing_through():
        every = classifier.decide([*(example.row for example in tests), *others])
    decided = every[: len(tests)]
    threshold = classifier.label_mode.threshold
    as_answered = Score.of(classifier.classes, tests, decided.probabilities, threshold)

    # With several labels a text, "none" is an answer that the model can give, so only a refusal stands in.
    has_class = np.array([bool(example.labels) for example in tests])
    is_rightly_refused = ~has_class & (
        decided.off_topic if classifier.is_multi_label else decided.handed_over
    )
    probabilities = np.where(is_rightly_refused[:, None], np.nan, decided.probabilities)  # NaN gets no label
    score = Score.of(classifier.classes, tests, probabilities, threshold)

    outcome = None
    if classifier.max_error is not None:
        is_handled = ~decided.handed_over
        errors = int((is_handled & ~score.correct).sum())
        outcome = GuaranteeOutcome(classifier.max_error, len(tests), int(is_handled.sum()), errors)
    shares = None
    if others:
        good = decided[has_class | classifier.is_multi_label]
        shares = {"caught": _refused(classifier, every[len(tests) :]), "lost": _refused(classifier, good)}
    warnings = [*_cautions(classifier, tests, decided.answers, score, len(examples)), *classifier.notices]
    if taught := len({row.key for row in others} & {row.key for row in classifier.off_topic}):
        flattered = (
            f"{taught:,} of the off-topic texts are among its rule's examples, which flatters the catch."
        )
        warnings.append(Notice("known-off-topic", flattered))
    drift = classifier.drift(decided.answers)
    return Evaluation(score, outcome, drift, warnings, as_answered.calibration_error, shares)


def _refused(classifier: Classifier, decided: Decisions) -> float:
    """Return the share of texts that go for review at any error rate: as off topic, or as too unsure."""
    is_refused = decided.off_topic | (decided.confidences < classifier.rule.least_confidence)
    return float(is_refused.mean()) if len(decided) else 0.0


def _unknown_labels(score: Score) -> list[str]:
    return sorted({label for own in score.true_labels for label in own} - set(score.classes))


def _cautions(
    classifier: Classifier, tests: Sequence[Example], answers: Answers, score: Score, given: int
) -> Iterator[Notice]:
    if unknown := _unknown_labels(score):
        names = ", ".join(f'"{name}"' for name in unknown[:_NAMED])
        more = f" or {len(unknown) - _NAMED} more" if len(unknown) > _NAMED else ""
        yield Notice(
            "unknown-labels", f"The classifier has no class {names}{more}. Those rows count as errors."
        )
    if blank := given - len(tests):
        yield Notice("blank-texts", f"Rows without a text are left out: {blank:,}.")
    learned = classifier.answerer.traces()
    if copies := sum(example.row in learned for example in tests):
        flattered = f"It learned from {copies:,} of these {len(tests):,} texts, which flatters every figure."
        yield Notice("learned-texts", flattered)
    measured = int(np.isin(answers.keys, classifier.held_out.answers.keys).sum())
    if classifier.max_error is not None and not classifier.held_out.flaw and 2 * measured > len(tests):
        yield Notice(
            "measured-texts",
            f"The guarantee was set on {measured:,} of these texts, so they are no fresh test of it.",
        )
