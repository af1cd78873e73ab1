"""Why a method gave a text its labels."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any, Self

import numpy as np

from ..core.deciding import decided_labels, likeliest
from ..core.progress import span
from ..core.rows import Row
from .capabilities import HasNeighbours, HasParts, Neighbour, Part
from .word_effects import Answer, Span, effects_of, spans_to_measure

_TRIALS_AT_ONCE = 4


@dataclass(frozen=True, eq=False)
class Mark:
    span: Span
    effects: np.ndarray  # (classes,) how far each one's log odds fall without it


@dataclass(frozen=True, eq=False)
class Passage:
    """One of the windows that a long text is read in."""

    span: Span
    probabilities: np.ndarray  # (classes,) if the text were this passage alone


@dataclass(frozen=True, eq=False)
class Explanation:
    row: Row
    classes: Sequence[str]
    probabilities: np.ndarray
    threshold: float | None
    parts: tuple[Part, ...]
    neighbours: tuple[Neighbour, ...]
    passages: tuple[Passage, ...]
    unmeasured: tuple[Span, ...]
    marks: tuple[Mark, ...] = ()

    @classmethod
    def of(cls, method: Any, answer: Answer, classes: Sequence[str], row: Row) -> Self:
        """With every mark."""
        begun = cls.begun(method, answer, classes, row)
        *_, whole = begun, *begun.measuring(answer)
        return whole

    @classmethod
    def begun(cls, method: Any, answer: Answer, classes: Sequence[str], row: Row) -> Self:
        """All but the marks, which cost an answer each."""
        (probabilities,) = answer([row])
        return cls(
            row,
            classes,
            probabilities,
            method.threshold_,
            method.parts(row) if isinstance(method, HasParts) else (),
            method.neighbourhood(row).after if isinstance(method, HasNeighbours) else (),
            _passages(answer, row, [Span(*place) for place in method.plan_.passages(row)]),
            tuple(spans_to_measure(row)),
        )

    def measuring(self, answer: Answer) -> Iterator[Self]:
        """Itself with more marks, batch by batch, until it has them all."""
        found, total = self, len(self.marks) + len(self.unmeasured)
        while batch := found.unmeasured[:_TRIALS_AT_ONCE]:
            with span(len(found.marks) / total, (len(found.marks) + len(batch)) / total, "Measuring"):
                marks = map(Mark, batch, effects_of(answer, self.row, self.probabilities, batch))
            found = replace(found, marks=(*found.marks, *marks), unmeasured=found.unmeasured[len(batch) :])
            yield found

    @property
    def label(self) -> str:
        """The likeliest class. With several labels a text, even that one may not apply."""
        return self.classes[int(likeliest(self.probabilities))]

    @property
    def labels(self) -> list[str]:
        """Those that the text gets, likeliest first."""
        (decided,) = decided_labels([self.probabilities], self.classes, self.threshold)
        return sorted(decided, key=lambda label: -self.probabilities[self.classes.index(label)])

    def deciding_passage(self, label: str) -> Passage | None:
        column = self.classes.index(label)
        return max(self.passages, key=lambda passage: passage.probabilities[column], default=None)

    def as_json(self) -> dict[str, Any]:
        def by_class(values: np.ndarray) -> dict[str, float]:
            return dict(zip(self.classes, values.tolist(), strict=True))

        def marks_in(field: str) -> list[dict[str, Any]]:
            return [self._mark_as_json(mark) for mark in self.marks if mark.span.field == field]

        deciding = self.deciding_passage(self.label)
        return {
            "label": self.label,
            "labels": self.labels,
            "probabilities": by_class(self.probabilities),
            "words": marks_in("text"),
            "words_b": marks_in("text_b"),
            "passages": [
                {**asdict(p.span), "probabilities": by_class(p.probabilities), "decided": p is deciding}
                for p in self.passages
            ],
            "examples": [
                {"text": n.example.row.display, "label": n.example.label, "weight": n.weight}
                for n in self.neighbours
            ],
            "parts": [
                {"name": part.name, "weight": part.weight, "probabilities": by_class(part.probabilities)}
                for part in self.parts
            ],
        }

    def _mark_as_json(self, mark: Mark) -> dict[str, Any]:
        effects = dict(zip(self.classes, mark.effects.tolist(), strict=True))
        found = {"start": mark.span.start, "end": mark.span.end, "effect": effects[self.label]}
        if self.threshold is None:
            return found
        return {**found, "effects": {label: effects[label] for label in self.labels}}


def _passages(answer: Answer, row: Row, spans: Sequence[Span]) -> tuple[Passage, ...]:
    """Of the fields that are read in more than one window."""
    fields = [each.field for each in spans]
    if not (parts := [each for each in spans if fields.count(each.field) > 1]):
        return ()
    alone = [Row.of({**row.as_dict(), part.field: part.text_in(row)}) for part in parts]
    return tuple(map(Passage, parts, answer(alone)))
