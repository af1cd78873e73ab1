"""From held-out answers to a confidence above which a stated error rate holds.

Given the (k + 1)th highest confidence, the k answers above it are independent draws from all the answers
that it would let through, so their errors are binomial. A few values of k, which depend on the number of
answers alone, share the risk between them.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from math import ceil, log, log1p, sqrt
from typing import Any, Self

import numpy as np

from ..core.errors import InputError, StoreError
from ..core.rows import Example
from ..evaluation.metrics import Score

RISK = 0.1  # that the held-out answers were so lucky that the promise is false


@dataclass(frozen=True)
class HeldOut:
    """A classifier's answers on texts that it did not learn from. No text is kept."""

    source: str  # a plural noun
    confidences: tuple[float, ...] = ()
    correct: tuple[bool, ...] = ()

    @classmethod
    def of(cls, score: Score, scored: Sequence[Example], train: Sequence[Example]) -> Self:
        """Repeats, and test rows that were trained on, are no fresh draws and so are left out."""
        seen = set() if score.folds else {example.row.display for example in train}
        fresh = []
        for index, example in enumerate(scored):
            if example.row.display not in seen:
                seen.add(example.row.display)
                fresh.append(index)
        return cls(
            "cross-validated examples" if score.folds else "test examples",
            tuple(np.max(score.probabilities, axis=1)[fresh].tolist()),
            tuple(score.correct[fresh].tolist()),
        )

    @classmethod
    def from_json(cls, content: Mapping[str, Any]) -> Self:
        try:
            pairs = list(zip(map(float, content["confidences"]), content["correct"], strict=True))
            return cls(str(content["source"]), tuple(c for c, _ in pairs), tuple(r is True for _, r in pairs))
        except (LookupError, TypeError, ValueError) as error:
            raise StoreError("The classifier's held-out answers are damaged. Save it again.") from error

    def as_json(self) -> dict[str, Any]:
        return {"source": self.source, "confidences": list(self.confidences), "correct": list(self.correct)}

    def __len__(self) -> int:
        return len(self.correct)


@dataclass(frozen=True)
class Promise:
    max_error: float
    threshold: float | None  # answers with more confidence are handled; None where nothing can be promised
    share: float  # of the held-out answers that are handled
    share_interval: tuple[float, float]
    held_out: int
    source: str
    needed: int | None  # how many held-out answers would do, where more would help

    def is_sure(self, confidences: np.ndarray) -> np.ndarray:
        return confidences > (np.inf if self.threshold is None else self.threshold)

    @property
    def summary(self) -> str:
        rate, basis = f"at most {100 * self.max_error:g}% errors", f"{self.held_out:,} {self.source}"
        if self.threshold is not None:
            low, high = self.share_interval
            return (
                f"With {rate}, about {self.share:.0%} of texts are handled without a person (95% interval "
                f"{low:.0%} to {high:.0%}). That rests on {basis}, and holds with {1 - RISK:.0%} confidence."
            )
        if self.needed:
            return (
                f"{basis} are too few to promise {rate}, so every text is handed over. About "
                f"{self.needed:,} would do, if the surest answers are right. Label more, or raise the rate."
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


def fewest_answers(rate: float, risk: float = RISK) -> int:
    """With fewer, even a clean record is no proof of `rate`."""
    return ceil(log(risk) / log1p(-max(rate, 1e-12)))


def promise(held_out: HeldOut, max_error: float, lost: float = 0.0) -> Promise:
    """A later check may take the share `lost` of the handled texts, at worst all of them right ones."""
    from scipy.stats import binomtest

    rate, count = check_rate(max_error) * (1 - lost), len(held_out)
    order = np.argsort(held_out.confidences)[::-1]
    confidences = np.append(np.array(held_out.confidences)[order], 0.0)
    errors = np.append(0, np.cumsum(~np.array(held_out.correct, bool)[order]))
    for size in (sizes := _trial_sizes(count, rate)):
        handled = int((confidences > confidences[size]).sum())  # fewer than `size`, where confidences tie
        if _is_proof(errors[handled], handled, rate, RISK / len(sizes)):
            low, high = binomtest(handled, count).proportion_ci()
            found = float(confidences[size]), handled / count, (float(low) * (1 - lost), float(high))
            return Promise(max_error, *found, count, held_out.source, None)
    return Promise(max_error, None, 0.0, (0.0, 0.0), count, held_out.source, _needed(errors, rate))


def _is_proof(errors: int, answers: int, rate: float, risk: float) -> bool:
    from scipy.special import bdtr

    return bool(bdtr(errors, answers, rate) <= risk)


def _trial_sizes(count: int, rate: float) -> list[int]:
    """How many of the surest answers each trial takes, the most first."""
    trials = min(ceil(sqrt(count) / 3), count // fewest_answers(rate))  # finer steps cost more of the risk
    if trials <= 1:
        return [count] * trials
    smallest = max(fewest_answers(rate, RISK / trials), count // (2 * trials))
    return np.linspace(count, smallest, trials).round().astype(int).tolist()


def _needed(errors: np.ndarray, rate: float) -> int | None:
    """The count at which a trial would pass, were errors as frequent as now. `errors` is cumulative."""
    count = len(errors) - 1
    if not count:
        return fewest_answers(rate)
    larger = max(count + 1, fewest_answers(rate))
    while larger < 100 * fewest_answers(rate):
        for size in (sizes := _trial_sizes(larger, rate)):
            now = ceil(size * count / larger)
            if _is_proof(ceil(errors[now] * size / now), size, rate, RISK / len(sizes)):
                return larger
        larger = ceil(1.1 * larger)
    return None
