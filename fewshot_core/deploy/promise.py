"""The error-rate guarantee: the confidence above which a stated rate holds, and what to tell the user."""

from collections.abc import Mapping
from dataclasses import dataclass
from math import ceil
from typing import Any, Self

import numpy as np

from ..core.errors import InputError, StoreError
from ..evaluation.intervals import wilson
from .bound import (
    RISK,
    ThresholdStep,
    answers_needed,
    at_most,
    effective_size,
    fewest_answers,
    lowest_threshold,
    steps_of,
)
from .held_out import Flaw, HeldOut, is_of_present_class

# With this many random rows, the tests that were given are set aside.
ENOUGH_RANDOM_ROWS = 100
# A usable classifier, for planning a sample: this share of its answers are wrong at this part of the rate.
_PLANNED_SHARE = 0.7
_PLANNED_ERRORS = 0.4
_PLANNING_MARGIN = 1.2  # on an estimate from rows at hand, so that more seldom have to be asked for
_FEWEST_TO_EXTRAPOLATE = 40  # rows, of which one error more or less would otherwise decide the estimate
_REFUTING = 0.01
_NAMED = 8
_WHY_NOT = {
    Flaw.UNMEASURED: "No test examples were scored",
    Flaw.EXAMPLES: "There are only {basis}, which were not drawn at random",
    Flaw.PICKED: "The {basis} are not known to be a random sample",
    Flaw.USED_UP: "Some test examples were learned from, which flatters the rest",
    Flaw.UNLIKE: "The texts to be labelled are unlike the {basis}",
}


@dataclass(frozen=True)
class Promise:
    """An error-rate guarantee. With several labels, an answer is an error if any is missing or extra."""

    max_error: float
    threshold: float | None  # surer answers need no review; None where nothing can be guaranteed
    share: float  # of the held-out answers that need no review
    share_interval: tuple[float, float]
    held_out: int
    source: str
    needed: int | None  # how many random rows would do, where more would help
    flaw: Flaw = Flaw.NONE
    absent: tuple[str, ...] = ()  # the classes that it does not cover
    is_reweighted: bool = False  # to the mix of classes in a file
    unanswered: int = 0  # random rows that were skipped or deleted, and count as errors

    @classmethod
    def from_json(cls, content: Mapping[str, Any]) -> Self:
        try:
            low, high = map(float, content["share_interval"])
            threshold = None if content["threshold"] is None else float(content["threshold"])
            return cls(
                max_error=check_rate(content["max_error"]),
                threshold=threshold,
                share=float(content["share"]),
                share_interval=(low, high),
                held_out=int(content["held_out"]),
                source=str(content["source"]),
                needed=content.get("needed"),
                flaw=Flaw(content.get("flaw", Flaw.NONE)),
                absent=tuple(content.get("absent", ())),
                is_reweighted=bool(content.get("is_reweighted")),
                unanswered=int(content.get("unanswered", 0)),
            )
        except (LookupError, TypeError, ValueError) as error:
            raise StoreError("The classifier's guarantee is damaged. Save it again.") from error

    def is_sure(self, confidences: np.ndarray) -> np.ndarray:
        return confidences > (np.inf if self.threshold is None else self.threshold)

    @property
    def summary(self) -> str:
        return " ".join(filter(None, [self.verdict, self.gap, self._about_unanswered]))

    @property
    def gap(self) -> str:
        """A sentence on the classes that it does not cover, if there are any."""
        if not self.absent or self.flaw:
            return ""
        names = ", ".join(f'"{name}"' for name in self.absent[:_NAMED])
        more = f" and {len(self.absent) - _NAMED} more" if len(self.absent) > _NAMED else ""
        lack = f"The {self.source} have no {names}{more}, so texts that may be of those go for review."
        return lack if self.threshold is None else f"{lack} {self._cure}"

    @property
    def _about_unanswered(self) -> str:
        if not self.unanswered or self.flaw:
            return ""
        return (
            f"Random rows that were skipped or deleted count as errors until labelled: {self.unanswered:,}."
        )

    @property
    def _cure(self) -> str:
        return f"About {self.needed:,} rows drawn at random from your texts and labelled would do."

    @property
    def verdict(self) -> str:
        """Sentences on what is guaranteed, or on why nothing is and what would help."""
        rate = f"at most {100 * self.max_error:g}% errors"
        basis = f"{self.held_out:,} {self.source}"
        every_text = "every text is sent for review"
        if self.flaw:
            why = _WHY_NOT[self.flaw].format(basis=basis)
            return f"{why}, so {rate} cannot be guaranteed, and {every_text}. {self._cure}"
        if self.is_reweighted:
            basis += ", weighted to your texts' mix of classes"
        if self.threshold is not None:
            low, high = self.share_interval
            texts = "texts like the test examples" if self.absent else "texts"
            return (
                f"With {rate}, about {self.share:.0%} of {texts} are answered automatically (95% interval "
                f"{low:.0%} to {high:.0%}). That rests on {basis}, and holds with {1 - RISK:.0%} confidence."
            )
        if self.needed:
            return (
                f"{basis} are too few to guarantee {rate}, so {every_text}. About {self.needed:,} "
                "random rows in all should do. Label more, or raise the rate."
            )
        return (
            f"Even the surest answers on {basis} are wrong too often to guarantee {rate}, so {every_text}. "
            "Add examples, try another method, or accept more errors."
        )


def check_rate(max_error: object) -> float:
    """Return an error rate as a float, or refuse one that is not between 0 and 1."""
    if not isinstance(max_error, int | float | np.floating) or not 0 < max_error < 1:
        raise InputError(
            f"The error rate is {max_error!r:.20}. Give a fraction between 0 and 1, such as 0.05 for 5%.",
            "settings",
        )
    return float(max_error)


def promise(held_out: HeldOut, max_error: float, lost: float = 0.0, least_confidence: float = 0.0) -> Promise:
    """Return the guarantee that `held_out` supports at `max_error`.

    A later check may take the share `lost` of the accepted texts, at worst all of them right ones. Answers
    below `least_confidence` are never accepted, so only the others are tested.
    """
    rate = check_rate(max_error) * (1 - lost)
    risk = RISK / held_out.rivals  # so that it holds for whichever of them was chosen
    confidences = held_out.answers.confidences
    is_counted = held_out.is_evidence & (confidences >= least_confidence)
    unanswered = np.array([value for value in held_out.unanswered if value >= least_confidence])
    steps = steps_of(
        np.append(confidences[is_counted], unanswered),
        np.append(held_out.correct[is_counted], np.zeros(len(unanswered), bool)),
        np.append(held_out.weights[is_counted], np.ones(len(unanswered))),
    )
    threshold = None if held_out.flaw else lowest_threshold(steps, rate, risk)

    share = 0.0
    interval = 0.0, 0.0
    if threshold is not None:
        threshold = max(threshold, float(np.nextafter(least_confidence, 0)))
        is_covered = held_out.could_be_handled & is_of_present_class(held_out.answers, max_error)
        share = float(np.average(is_covered & (confidences > threshold), weights=held_out.weights))
        low, high = wilson(share, effective_size(held_out.weights))
        interval = low * (1 - lost), high

    needed = None
    if held_out.flaw or not steps or (held_out.absent and threshold is not None):
        needed = random_rows_for(max_error, held_out.rivals)
    elif threshold is None:
        rows_per_answer = len(held_out) / max(1, is_counted.sum())
        needed = _rows_needed(steps, rate, held_out.rivals, rows_per_answer)
    return Promise(
        max_error=max_error,
        threshold=threshold,
        share=share,
        share_interval=interval,
        held_out=len(held_out),
        source=held_out.source,
        needed=needed,
        flaw=held_out.flaw,
        absent=held_out.absent,
        is_reweighted=bool(held_out.shift.weights),
        unanswered=len(held_out.unanswered),
    )


def random_rows_for(max_error: float, rivals: int = 1) -> int:
    """Return how many random rows a usable classifier needs to prove `max_error`, in round figures."""
    level = RISK / rivals / 3  # about a third of the risk has entered where the surest answers end
    answers = fewest_answers(max_error, level)
    while at_most(ceil(_PLANNED_ERRORS * max_error * answers), answers, max_error) > level:
        answers = ceil(1.05 * answers)
    return max(ENOUGH_RANDOM_ROWS, _rounded_up(answers / _PLANNED_SHARE))


def _rows_needed(steps: list[ThresholdStep], rate: float, rivals: int, rows_per_answer: float) -> int | None:
    """Return how many rows in all would prove `rate`, or None if the classifier errs too often."""
    rows = steps[-1].answers * rows_per_answer
    planned = random_rows_for(rate, rivals)
    if rows >= _FEWEST_TO_EXTRAPOLATE and (times := answers_needed(steps, rate, RISK / rivals)):
        return max(planned, _rounded_up(_PLANNING_MARGIN * times * rows))
    # A small sample may be unlucky, so the classifier is blamed only on clear evidence.
    surer_half = steps[len(steps) // 2]
    is_refuted = (
        surer_half.errors and 1 - at_most(surer_half.errors - 1, surer_half.answers, rate) < _REFUTING
    )
    return planned if rows < planned and not is_refuted else None


def _rounded_up(rows: float) -> int:
    return 10 * ceil(rows / 10)
