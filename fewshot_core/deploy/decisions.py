"""The record of a classifier's answers, which every output is written from."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from ..core.deciding import LabelMode
from ..core.lazy import cached_property
from .answers import Answers

_ARRAYS = ("probabilities", "closeness", "keys", "off_topic", "handed_over")


@dataclass(frozen=True, eq=False)
class Decisions:
    """A classifier's answers for some texts. Each array has an entry for each text.

    A blank text has NaN for its probabilities and None for its labels, and both of its flags are set.
    """

    probabilities: np.ndarray  # (texts, classes)
    closeness: np.ndarray  # to the examples; below 0 is off topic
    keys: np.ndarray  # a short digest of the text, or "" for a blank one
    off_topic: np.ndarray
    handed_over: np.ndarray  # sent for review: off topic, too unsure, or outside the guarantee
    classes: Sequence[str]
    label_mode: LabelMode
    absent: Sequence[str] = ()  # the classes that the classifier's test rows lack

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        """Concatenate one or more records of the same classifier."""
        arrays: dict[str, Any] = {
            name: np.concatenate([getattr(part, name) for part in parts]) for name in _ARRAYS
        }
        return replace(parts[0], **arrays)

    def __len__(self) -> int:
        return len(self.keys)

    def __getitem__(self, chosen: np.ndarray | slice | list[int]) -> Self:
        return replace(self, **{name: getattr(self, name)[chosen] for name in _ARRAYS})

    def as_json(self) -> dict[str, list[Any]]:
        """Return the arrays as lists, which `Classifier.decisions_from_json` reads back."""
        return {name: getattr(self, name).tolist() for name in _ARRAYS}

    @property
    def is_multi_label(self) -> bool:
        return self.label_mode.is_multi_label

    @property
    def is_blank(self) -> np.ndarray:
        return np.asarray(self.keys == "")

    @cached_property
    def labels(self) -> list[tuple[str, ...] | None]:
        decided = self.label_mode.labels(self.probabilities, self.classes)
        return [None if is_blank else own for own, is_blank in zip(decided, self.is_blank, strict=True)]

    @property
    def predictions(self) -> list[str | list[str] | None]:
        """Each text's class name, or with several labels a text a list of names, as JSON output has them."""
        return [None if own is None else self.label_mode.as_given(own) for own in self.labels]

    @cached_property
    def confidences(self) -> np.ndarray:
        return self.label_mode.confidence(self.probabilities)

    @cached_property
    def answers(self) -> Answers:
        """The statistics that the guarantee and the drift check use, for the texts that are not blank."""
        is_filled = ~self.is_blank
        return Answers.of(
            self.probabilities[is_filled],
            self.confidences[is_filled],
            self.closeness[is_filled],
            self.keys[is_filled],
            np.isin(self.classes, self.absent),
        )
