"""Gathers why a method gave a text its labels: word importances, passages, neighbours and inputs."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any, Self

import numpy as np

from ...core.deciding import LabelMode, likeliest
from ...core.progress import span
from ...core.rows import Row
from ..capabilities import HasNeighbours, HasParts, HasSources, Neighbour, Part
from .word_effects import Answer, Span, effects_of, spans_to_measure

_TRIALS_AT_ONCE = 4


@dataclass(frozen=True, eq=False)
class Mark:
    """The importance of one word or sentence."""

    span: Span
    effects: np.ndarray  # (classes,) how far each one's log odds fall without it


@dataclass(frozen=True, eq=False)
class Passage:
    """One of the windows that a long text is read in."""

    span: Span
    probabilities: np.ndarray  # (classes,) if the text were this passage alone


@dataclass(frozen=True, eq=False)
class Explanation:
    """One answer and its reasons. `unmeasured` are the words whose importance is still to be measured."""

    row: Row
    classes: Sequence[str]
    probabilities: np.ndarray
    label_mode: LabelMode
    parts: tuple[Part, ...]
    contributions: dict[str, np.ndarray]  # logits by input, which add up to the answer's
    neighbours: tuple[Neighbour, ...]
    passages: tuple[Passage, ...]
    unmeasured: tuple[Span, ...]
    marks: tuple[Mark, ...] = ()

    @classmethod
    def of(cls, method: Any, answer: Answer, classes: Sequence[str], row: Row) -> Self:
        """Explain `method`'s answer to `row`, measuring every word. `answer` gives its probabilities."""
        begun = cls.begun(method, answer, classes, row)
        return [begun, *begun.measuring(answer)][-1]

    @classmethod
    def begun(cls, method: Any, answer: Answer, classes: Sequence[str], row: Row) -> Self:
        """Explain all but the word importances, which cost an answer each."""
        (probabilities,) = answer([row])
        return cls(
            row,
            classes,
            probabilities,
            method.label_mode_,
            method.parts(row) if isinstance(method, HasParts) else (),
            method.contributions(row) if isinstance(method, HasSources) else {},
            method.neighbourhood(row).after if isinstance(method, HasNeighbours) else (),
            _passages(method.passage_probabilities, row, [Span(*place) for place in method.passages(row)]),
            tuple(spans_to_measure(row)),
        )

    def measuring(self, answer: Answer) -> Iterator[Self]:
        """Yield this explanation with more words measured, batch by batch, until it has them all."""
        found = self
        total = len(self.marks) + len(self.unmeasured)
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
        """The labels that the text gets, likeliest first."""
        (decided,) = self.label_mode.labels([self.probabilities], self.classes)
        return sorted(decided, key=lambda label: -self.probabilities[self.classes.index(label)])

    def deciding_passage(self, label: str) -> Passage | None:
        """Return the passage that makes `label` likeliest, or None if the text is read whole."""
        column = self.classes.index(label)
        return max(self.passages, key=lambda passage: passage.probabilities[column], default=None)

    def as_json(self) -> dict[str, Any]:
        """Return what `fewshot explain --json` prints."""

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
            "contributions": {name: by_class(logits) for name, logits in self.contributions.items()},
        }

    def _mark_as_json(self, mark: Mark) -> dict[str, Any]:
        effects = dict(zip(self.classes, mark.effects.tolist(), strict=True))
        found = {"start": mark.span.start, "end": mark.span.end, "effect": effects[self.label]}
        if not self.label_mode.is_multi_label:
            return found
        return {**found, "effects": {label: effects[label] for label in self.labels}}


def _passages(answer: Answer, row: Row, spans: Sequence[Span]) -> tuple[Passage, ...]:
    """Answer each passage alone, for the fields that are read in more than one."""
    fields = [each.field for each in spans]
    if not (parts := [each for each in spans if fields.count(each.field) > 1]):
        return ()
    alone = [Row.of({**row.as_dict(), part.field: part.text_in(row)}) for part in parts]
    return tuple(map(Passage, parts, answer(alone)))
