"""Why a method gave a text its label."""

from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from ..core.rows import Row
from .capabilities import HasNeighbours, HasParts, Neighbour, Part
from .word_effects import WordEffect, word_effects


@dataclass(frozen=True)
class Explanation:
    row: Row
    classes: Sequence[str]
    probabilities: np.ndarray
    words: tuple[WordEffect, ...]
    parts: tuple[Part, ...]
    neighbours: tuple[Neighbour, ...]

    @classmethod
    def of(
        cls, method: object, answer: Callable[[list[Row]], np.ndarray], classes: Sequence[str], row: Row
    ) -> "Explanation":
        (probabilities,) = answer([row])
        parts = method.parts(row) if isinstance(method, HasParts) else ()
        neighbours = method.neighbourhood(row).after if isinstance(method, HasNeighbours) else ()
        return cls(row, classes, probabilities, word_effects(answer, row, probabilities), parts, neighbours)

    @property
    def label(self) -> str:
        return self.classes[int(self.probabilities.argmax())]

    def as_json(self) -> dict[str, Any]:
        def by_class(probabilities: np.ndarray) -> dict[str, float]:
            return dict(zip(self.classes, probabilities.tolist(), strict=True))

        return {
            "label": self.label,
            "probabilities": by_class(self.probabilities),
            "words": [asdict(word) for word in self.words],
            "examples": [
                {"text": n.example.row.display, "label": n.example.label, "weight": n.weight}
                for n in self.neighbours
            ],
            "parts": [
                {"name": part.name, "weight": part.weight, "probabilities": by_class(part.probabilities)}
                for part in self.parts
            ],
        }
