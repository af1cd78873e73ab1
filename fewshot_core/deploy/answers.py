"""What a classifier made of some texts, without the texts. Its promise and its drift check rest on this."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from typing import Any, Self

import numpy as np

from ..core import deciding
from ..core.rows import Row
from ..methods.traces import trace_key
from .answerer import Answerer

KEY_LENGTH = 10  # enough to tell copies among a few thousand texts


def short_key(row: Row) -> str:
    return trace_key(row)[:KEY_LENGTH]


@dataclass(frozen=True, eq=False)
class Answers:
    """Each array has an entry per text. Those that an older release did not store are NaN, -1 or ""."""

    confidences: np.ndarray
    likeliest: np.ndarray  # the column of the likeliest class
    closeness: np.ndarray  # to the examples; below 0 is off topic
    strays: np.ndarray  # the probability of the classes that the held-out rows lack
    keys: np.ndarray  # `short_key`

    @classmethod
    def of(
        cls,
        rows: Sequence[Row],
        probabilities: np.ndarray,
        closeness: np.ndarray,
        model: Answerer,
        absent: Sequence[str],
    ) -> Self:
        return cls(
            confidences=deciding.confidence(probabilities, model.threshold_),
            likeliest=deciding.likeliest(probabilities),
            closeness=closeness.round(3),
            strays=probabilities[:, np.isin(model.class_names_, absent)].sum(axis=1),
            keys=np.array([short_key(row) for row in rows], str),
        )

    @classmethod
    def from_json(cls, content: Mapping[str, Any]) -> Self:
        count = len(content["confidences"])
        absent = {"likeliest": -1, "strays": 0.0, "keys": ""}
        arrays = {}
        for name in (field.name for field in fields(cls)):
            filler = absent.get(name, np.nan)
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
