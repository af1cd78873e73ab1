"""Scores a classifier on labelled texts, and says whether its promise held there."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass
from os import PathLike
from typing import Any

import numpy as np

from ..core.cache import passing_through
from ..core.errors import InputError
from ..core.inputs import Inputs
from ..core.notices import Notice
from ..core.progress import span
from ..core.rows import Example
from ..evaluation.intervals import wilson
from ..evaluation.metrics import Score
from .answers import Answers
from .bound import at_most
from .classifier import Classifier, Decisions, open_classifier
from .drift import Drift

METRICS = ("accuracy", "macro_f1", "micro_f1")
_ROWS_AT_ONCE, _CONFUSIONS, _NAMED = 256, 10, 8
_REFUTING = 0.05  # the chance of so many errors, were the promise true


@dataclass(frozen=True)
class Outcome:
    """What became of a promise on some rows."""

    max_error: float
    rows: int
    handled: int
    errors: int  # among those handled

    @property
    def is_refuted(self) -> bool:
        """A few errors too many may be chance, and refute nothing."""
        return self.errors > 0 and 1 - at_most(self.errors - 1, self.handled, self.max_error) < _REFUTING

    @property
    def held(self) -> bool:
        return self.errors <= self.max_error * self.handled

    @property
    def summary(self) -> str:
        promise = f"The promise of at most {100 * self.max_error:g}% errors"
        if not self.handled:
            return f"{promise} was not put to the test: every text was handed over."
        verdict = "held" if self.held else "is refuted" if self.is_refuted else "was missed, within chance"
        return (
            f"{promise} {verdict}: {self.errors:,} of the {self.handled:,} answers that were not handed over "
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

    def __init__(self, score: Score, outcome: Outcome | None, drift: Drift, warnings: Sequence[str]) -> None:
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
            "calibration_error": score.calibration_error,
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

    def __getitem__(self, key: str) -> Any:
        return self._figures[key]

    def __iter__(self) -> Iterator[str]:
        return iter(self._figures)

    def __len__(self) -> int:
        return len(self._figures)

    def __repr__(self) -> str:
        return f"Evaluation({self._figures!r})"


def evaluate(classifier: Any, X: Inputs, y: Iterable[Any]) -> Evaluation:
    """How well a classifier labels the texts `X`, whose true labels are `y`.

    `classifier` is a fitted method, a student, a `HandOver`, a saved folder or a Hub id. Labels that it
    lacks count as errors.
    """
    if isinstance(classifier, str | PathLike):
        classifier = open_classifier(classifier)
    elif not isinstance(classifier, Classifier):
        classifier = Classifier(classifier)
    return evaluate_on(classifier, classifier.as_examples(X, y))


def evaluate_on(classifier: Classifier, examples: Sequence[Example]) -> Evaluation:
    tests = [example for example in examples if not example.row.is_blank]
    if not tests:
        raise InputError("There are no labelled texts to score on. Give some.", "test")
    if not classifier.is_multi_label and any(len(example.labels or ()) > 1 for example in tests):
        raise InputError(
            "Some texts have several labels, and this classifier gives one. Keep one each.", "test"
        )
    parts: list[Decisions] = []
    for start in range(0, len(tests), _ROWS_AT_ONCE):
        part = tests[start : start + _ROWS_AT_ONCE]
        with span(start / len(tests), (start + len(part)) / len(tests), "Scoring"), passing_through():
            parts.append(classifier.decide([example.row for example in part]))
    probabilities = np.concatenate([part.probabilities for part in parts])
    score = Score.of(classifier.classes, tests, probabilities, classifier.answerer.threshold_)
    answers = Answers.joined([part.answers for part in parts])

    outcome = None
    if classifier.max_error is not None:
        is_handled = ~np.concatenate([part.handed_over for part in parts])
        errors = int((is_handled & ~score.correct).sum())
        outcome = Outcome(classifier.max_error, len(tests), int(is_handled.sum()), errors)
    warnings = [*_cautions(classifier, tests, answers, score, len(examples)), *classifier.notices]
    return Evaluation(score, outcome, classifier.drift(answers), warnings)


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
            f"The promise was made on {measured:,} of these texts, so they are no fresh test of it.",
        )
