"""A classifier's answers on labelled texts that it did not learn from, on which its guarantee rests."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from enum import StrEnum
from typing import Any, Self

import numpy as np

from ..core.errors import StoreError
from ..core.lazy import cached_property
from .answers import Answers

# A text is a known mistake once this many of its copies were wrong. Those copies count as errors.
_WRONG_COPIES = 2
# Where classes are absent, the most that a text's probability of those may be: to be in scope at all, and
# as a part of the error rate, to be handled. The rows cannot show how often such texts pass for others.
_MOST_STRAY = 0.25
_STRAY_PART = 0.75


class Flaw(StrEnum):
    """Why held-out answers cannot support a guarantee."""

    NONE = ""
    UNMEASURED = "unmeasured"  # there are none
    EXAMPLES = "examples"  # they are the cross-validated examples, which nobody drew at random
    PICKED = "picked"  # chosen, corrected, or of unknown origin
    USED_UP = "used-up"  # some of them were moved to the examples
    UNLIKE = "unlike"  # the texts to be labelled differ from them by more than their mix of classes


@dataclass(frozen=True, eq=False)
class FileShift:
    """How a file of unlabelled texts differs from the held-out rows."""

    weights: Mapping[int, float] = field(default_factory=dict)  # by true class, where its mix is another
    frequent: tuple[str, ...] = ()  # the keys of texts that are far commoner in it
    is_unlike: bool = False

    @classmethod
    def from_json(cls, content: Mapping[str, Any]) -> Self:
        weights = {int(column): float(weight) for column, weight in content.get("weights", {}).items()}
        return cls(weights, tuple(map(str, content.get("frequent", ()))), bool(content.get("is_unlike")))

    def as_json(self) -> dict[str, Any]:
        weights = {str(column): weight for column, weight in self.weights.items()}
        return {"weights": weights, "frequent": list(self.frequent), "is_unlike": self.is_unlike}


@dataclass(frozen=True, eq=False)
class HeldOut:
    """The answers for the test rows, and how far they can be relied on. No text is kept."""

    source: str  # a plural noun
    answers: Answers
    correct: np.ndarray
    truths: np.ndarray  # the column of each row's one true class, or else -1
    own_flaw: Flaw = Flaw.NONE
    is_random: bool = False  # we drew the rows ourselves, so their repeats are real ones
    rivals: int = 1  # how many classifiers these rows may have chosen among
    absent: tuple[str, ...] = ()  # the classes that the rows lack, by more than chance
    recurring: Mapping[str, bool] = field(default_factory=dict)  # examples met again: answered rightly?
    # With several labels, (classes, 2, 2): rows by whether a label is true, and whether it was given.
    label_counts: np.ndarray = field(default_factory=lambda: np.zeros((0, 2, 2), int))
    shift: FileShift = field(default_factory=FileShift)
    allowance: float = 0.0  # added to every closeness, so that the off-topic check loses few of these rows
    least_confidence: float = 0.0  # hardly any of the rows had less; 0 before format 4
    # The confidences of random rows that were skipped or deleted. Each counts as an error.
    unanswered: tuple[float, ...] = ()

    @classmethod
    def none(cls, flaw: Flaw = Flaw.UNMEASURED) -> Self:
        return cls("test examples", Answers.joined([]), np.zeros(0, bool), np.zeros(0, int), flaw)

    @classmethod
    def from_json(cls, content: Mapping[str, Any]) -> Self:
        """Read any format. Format 2 has only `source`, `confidences` and `correct`."""
        try:
            answers = Answers.from_json(content)
            source = str(content["source"])
            correct = np.array([value is True for value in content["correct"]], bool)
            truths = np.array(content.get("truths", [-1] * len(answers)), int)
            rivals = int(content.get("rivals", 1))
            if not correct.shape == truths.shape == (len(answers),) or rivals < 1:
                raise ValueError("the lengths differ")
            flaw = Flaw(content.get("flaw", Flaw.NONE if source == "test examples" else Flaw.EXAMPLES))
            return cls(
                source,
                answers,
                correct,
                truths,
                flaw,
                is_random=bool(content.get("random")),
                rivals=rivals,
                absent=tuple(map(str, content.get("absent", ()))),
                recurring=dict(content.get("recurring", {})),
                label_counts=np.array(content.get("label_counts", []), int).reshape(-1, 2, 2),
                shift=FileShift.from_json(content.get("pile", {})),
                allowance=float(content.get("allowance", 0.0)),
                least_confidence=float(content.get("least_confidence", 0.0)),
                unanswered=tuple(map(float, content.get("unanswered", ()))),
            )
        except (LookupError, TypeError, ValueError, AttributeError, OverflowError) as error:
            raise StoreError("The classifier's held-out answers are damaged. Save it again.") from error

    def as_json(self) -> dict[str, Any]:
        return {
            "source": self.source,
            "flaw": self.own_flaw.value,
            "random": self.is_random,
            "rivals": self.rivals,
            "absent": list(self.absent),
            "recurring": dict(self.recurring),
            "label_counts": self.label_counts.tolist(),
            "pile": self.shift.as_json(),
            "allowance": self.allowance,
            "least_confidence": self.least_confidence,
            "unanswered": list(self.unanswered),
            "correct": self.correct.tolist(),
            "truths": self.truths.tolist(),
            **self.answers.as_json(),
        }

    def __len__(self) -> int:
        return len(self.correct)

    @property
    def flaw(self) -> Flaw:
        return self.own_flaw or (Flaw.UNLIKE if self.shift.is_unlike else Flaw.NONE)

    def for_file(self, shift: FileShift) -> Self:
        return replace(self, shift=shift)

    def without_closeness(self) -> Self:
        """Return a copy for a classifier whose off-topic check is not the one that judged these rows."""
        return replace(
            self, answers=replace(self.answers, closeness=np.full(len(self), np.nan)), allowance=0.0
        )

    @cached_property
    def weights(self) -> np.ndarray:
        """For each row, how much of the file to be labelled it stands for."""
        return np.array([self.shift.weights.get(truth, 1.0) for truth in self.truths.tolist()])

    def covers(self, answers: Answers, max_error: float) -> np.ndarray:
        """Return whether the guarantee applies to each answer, and these rows do not show it to be wrong."""
        is_known_mistake = np.isin(answers.keys, self._known_mistakes)
        return self.is_in_scope(answers) & is_of_present_class(answers, max_error) & ~is_known_mistake

    def is_in_scope(self, answers: Answers) -> np.ndarray:
        """Return whether each text is of a kind that these rows include."""
        return ~np.isin(answers.keys, self.shift.frequent) & (answers.strays <= _MOST_STRAY)

    @cached_property
    def could_be_handled(self) -> np.ndarray:
        """For each row, whether only a low confidence would send texts like it for review.

        That holds for the first copies of a known mistake: others like it have not been met yet.
        """
        is_known = np.isin(self.answers.keys, self._known_mistakes) & (self._copy_numbers >= _WRONG_COPIES)
        return self.is_in_scope(self.answers) & ~(self.answers.closeness < 0) & ~is_known

    @cached_property
    def is_evidence(self) -> np.ndarray:
        """For each row, whether it counts. A test file may repeat rows, so a right one counts once."""
        return self.could_be_handled & (self.is_random | ~self.correct | (self._copy_numbers == 0))

    @cached_property
    def _known_mistakes(self) -> list[str]:
        keys = self.answers.keys
        copies = Counter(keys.tolist())
        wrong = Counter(keys[~self.correct].tolist())
        repeated = [key for key, n in wrong.items() if key and n >= _WRONG_COPIES and 2 * n > copies[key]]
        return repeated + [key for key, is_right in self.recurring.items() if not is_right]

    @cached_property
    def _copy_numbers(self) -> np.ndarray:
        """For each row, how many earlier rows have the same text and were as right or wrong."""
        seen = Counter[tuple[str, bool]]()
        numbers = []
        for key, is_right in zip(self.answers.keys.tolist(), self.correct.tolist(), strict=True):
            numbers.append(seen[key, is_right] if key else 0)
            seen[key, is_right] += 1
        return np.array(numbers, int)


def is_of_present_class(answers: Answers, max_error: float) -> np.ndarray:
    """Return whether each text is unlikely enough to be of a class that the test rows lack."""
    return answers.strays <= _STRAY_PART * max_error
