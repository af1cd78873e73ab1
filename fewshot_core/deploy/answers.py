"""Statistics of a classifier's answers, without the texts. The guarantee and the drift check use these."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from typing import Any, Self

import numpy as np

from ..core.deciding import likeliest
from ..core.rows import Row
from ..methods.traces import trace_key

KEY_LENGTH = 10  # enough to tell copies among a few thousand texts
# What stands for an array that format 2 did not store. NaN stands for the others.
_UNKNOWN = {"likeliest": -1, "strays": 0.0, "keys": ""}
_BLANK = trace_key(Row.of(""))


def short_key(row: Row) -> str:
    """Return the short digest by which copies of a text are recognised, or "" for a blank one."""
    key = trace_key(row)
    return "" if key == _BLANK else key[:KEY_LENGTH]


@dataclass(frozen=True, eq=False)
class Answers:
    """Each array has an entry for each text."""

    confidences: np.ndarray
    likeliest: np.ndarray  # the column of the likeliest class
    closeness: np.ndarray  # to the examples; below 0 is off topic
    strays: np.ndarray  # the probability of the classes that the held-out rows lack
    keys: np.ndarray  # `short_key`

    @classmethod
    def of(
        cls,
        probabilities: np.ndarray,
        confidences: np.ndarray,
        closeness: np.ndarray,
        keys: np.ndarray,
        is_absent: np.ndarray,
    ) -> Self:
        """Summarise (texts, classes) probabilities. `is_absent` marks the classes that the test rows lack."""
        strays = probabilities[:, is_absent].sum(axis=1)
        return cls(confidences, likeliest(probabilities), closeness.round(3), strays, keys)

    @classmethod
    def from_json(cls, content: Mapping[str, Any]) -> Self:
        count = len(content["confidences"])
        arrays = {}
        for name in (field.name for field in fields(cls)):
            filler = _UNKNOWN.get(name, np.nan)
            arrays[name] = np.array(content.get(name, [filler] * count), type(filler))
            if arrays[name].shape != (count,):
                raise ValueError(f"{name} has the wrong length")
        return cls(**arrays)

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        if not parts:
            return cls.from_json({"confidences": []})
        return cls(*(np.concatenate([getattr(part, field.name) for part in parts]) for field in fields(cls)))

    def as_json(self) -> dict[str, list[Any]]:
        content = {name: array.tolist() for name, array in vars(self).items()}
        if np.isnan(self.closeness).any():
            del content["closeness"]
        return content

    def __len__(self) -> int:
        return len(self.confidences)

    def __getitem__(self, chosen: np.ndarray) -> Self:
        return type(self)(*(array[chosen] for array in vars(self).values()))
