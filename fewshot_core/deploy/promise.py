"""The confidence above which a stated error rate holds, and what to tell the user of it."""

from collections.abc import Mapping
from dataclasses import dataclass
from math import ceil
from typing import Any, Self

import numpy as np

from ..core.errors import InputError, StoreError
from ..evaluation.intervals import wilson
from .bound import RISK, answers_needed, fewest_answers, lowest_threshold, steps_of
from .held_out import Flaw, HeldOut, is_of_present_class

# With this many random rows, the tests that were given are set aside.
ENOUGH_RANDOM_ROWS = 100
_WHY_NOT = {
    Flaw.UNMEASURED: "No test examples were scored",
    Flaw.EXAMPLES: "There are only {basis}, which were not drawn at random",
    Flaw.PICKED: "The {basis} are not known to be a random sample",
    Flaw.USED_UP: "Some test examples were learned from, which flatters the rest",
    Flaw.UNLIKE: "The texts to be labelled are unlike the {basis}",
}


@dataclass(frozen=True)
class Promise:
    """With several labels, an answer is an error if any label is missing or extra."""

    max_error: float
    threshold: float | None  # answers with more confidence are handled; None where nothing can be promised
    share: float  # of the held-out answers that are handled
    share_interval: tuple[float, float]
    held_out: int
    source: str
    needed: int | None  # how many random rows would do, where more would help
    flaw: Flaw = Flaw.NONE
    absent: tuple[str, ...] = ()  # the classes that it does not cover
    is_reweighted: bool = False  # to the mix of classes in a pile

    @classmethod
    def from_json(cls, content: Mapping[str, Any]) -> Self:
        try:
            low, high = map(float, content["share_interval"])
            threshold = None if content["threshold"] is None else float(content["threshold"])
            figures = check_rate(content["max_error"]), threshold, float(content["share"]), (low, high)
            return cls(*figures, int(content["held_out"]), str(content["source"]), content.get("needed"))
        except (LookupError, TypeError, ValueError) as error:
            raise StoreError("The classifier's promise is damaged. Save it again.") from error

    def is_sure(self, confidences: np.ndarray) -> np.ndarray:
        return confidences > (np.inf if self.threshold is None else self.threshold)

    @property
    def summary(self) -> str:
        return " ".join(filter(None, [self.verdict, self.gap]))

    @property
    def gap(self) -> str:
        """A sentence on the classes that it does not cover, if there are any."""
        if not self.absent or self.flaw:
            return ""
        names = ", ".join(f'"{name}"' for name in self.absent[:8])
        more = f" and {len(self.absent) - 8} more" if len(self.absent) > 8 else ""
        lack = f"The {self.source} have no {names}{more}, so texts that may be of those are handed over."
        return lack if self.threshold is None else f"{lack} {self._cure}"

    @property
    def _cure(self) -> str:
        return f"About {self.needed:,} rows drawn at random from your texts and labelled would do."

    @property
    def verdict(self) -> str:
        rate, basis = f"at most {100 * self.max_error:g}% errors", f"{self.held_out:,} {self.source}"
        if self.flaw:
            why = _WHY_NOT[self.flaw].format(basis=basis)
            return f"{why}, so {rate} cannot be promised, and every text is handed over. {self._cure}"
        if self.is_reweighted:
            basis += ", weighted to your texts' mix of classes"
        if self.threshold is not None:
            low, high = self.share_interval
            texts = "texts like the test examples" if self.absent else "texts"
            return (
                f"With {rate}, about {self.share:.0%} of {texts} are handled without a person (95% interval "
                f"{low:.0%} to {high:.0%}). That rests on {basis}, and holds with {1 - RISK:.0%} confidence."
            )
        if self.needed:
            return (
                f"{basis} are too few to promise {rate}, so every text is handed over. About {self.needed:,} "
                "random rows would do, if the surest answers are right. Label more, or raise the rate."
            )
        return (
            f"Even the surest answers on {basis} are wrong too often to promise {rate}, so every text is "
            "handed over. Add examples, try another method, or accept more errors."
        )


def check_rate(max_error: object) -> float:
    if not isinstance(max_error, int | float | np.floating) or not 0 < max_error < 1:
        raise InputError(
            f"The error rate is {max_error!r:.20}. Give a fraction between 0 and 1, such as 0.05 for 5%.",
            "settings",
        )
    return float(max_error)


def promise(held_out: HeldOut, max_error: float, lost: float = 0.0) -> Promise:
    """A later check may take the share `lost` of the handled texts, at worst all of them right ones."""
    rate = check_rate(max_error) * (1 - lost)
    risk = RISK / held_out.rivals  # so that it holds for whichever of them was chosen
    confidences, weights, counted = held_out.answers.confidences, held_out.weights, held_out.is_evidence
    steps = steps_of(confidences[counted], held_out.correct[counted], weights[counted])
    threshold = None if held_out.flaw else lowest_threshold(steps, rate, risk)

    share, interval, needed = 0.0, (0.0, 0.0), None
    if threshold is not None:
        is_covered = held_out.could_be_handled & is_of_present_class(held_out.answers, max_error)
        share = float(np.average(is_covered & (confidences > threshold), weights=weights))
        low, high = wilson(share, weights.sum() ** 2 / (weights**2).sum())
        interval = low * (1 - lost), high
    if held_out.flaw or not steps or (held_out.absent and threshold is not None):
        needed = random_rows_for(max_error, held_out.rivals)
    elif threshold is None and (times := answers_needed(steps, rate, risk)):
        needed = ceil(times * (steps[-1].answers / counted.sum()) * len(held_out) - 1e-6)
    about = held_out.flaw, held_out.absent, bool(held_out.pile.weights)
    return Promise(max_error, threshold, share, interval, len(held_out), held_out.source, needed, *about)


def random_rows_for(max_error: float, rivals: int = 1) -> int:
    """Enough where nothing is known of the errors: twice what a clean record needs, in round figures."""
    return max(ENOUGH_RANDOM_ROWS, 10 * ceil(2 * fewest_answers(max_error, RISK / rivals) / 10))
