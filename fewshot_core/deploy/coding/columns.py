"""The columns that we add to a user's table: their names, their meanings and their cells."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from itertools import count
from typing import Literal

import numpy as np

from ...core.cells import Cell, labels_cell
from ..file_labelling import Piece
from .checked import CheckedRows

BY_PERSON = "person"
BY_MODEL = "model"

_OF_THE_MODEL = {
    "prediction": "The model's own answer. It is empty for a blank text or a non-answer.",
    "confidence": "The model's probability that its whole answer is right.",
    "off_topic": "TRUE where the text is unlike every example.",
    "handed_over": "TRUE where a person should review the row. It is FALSE once one has labelled it.",
}
_OF_PEOPLE = {
    "label": "The label to use: a person's where there is one, and else the prediction.",
    "labelled_by": f"Who gave that label: {BY_PERSON} or {BY_MODEL}.",
}

Outcome = Literal["labelled by a person", "answered automatically", "unsure", "off topic", "no answer"]


@dataclass(frozen=True)
class CodedRow:
    """What the model and a person say of one row. The model says nothing of a blank text or a non-answer."""

    prediction: tuple[str, ...] | None
    probabilities: np.ndarray
    confidence: float
    is_off_topic: bool
    is_unsure_or_off_topic: bool
    person: tuple[str, ...] | None
    unchecked: tuple[str, ...]  # the classes that did not exist when the person labelled it

    @property
    def labels(self) -> tuple[str, ...] | None:
        return self.prediction if self.person is None else self.person

    @property
    def labelled_by(self) -> str | None:
        if self.person is not None:
            return BY_PERSON
        return None if self.prediction is None else BY_MODEL

    @property
    def is_handed_over(self) -> bool:
        return self.is_unsure_or_off_topic and self.person is None

    @property
    def outcome(self) -> Outcome:
        if self.prediction is None:
            return "no answer"
        if self.person is not None:
            return "labelled by a person"
        if self.is_off_topic:
            return "off topic"
        return "unsure" if self.is_handed_over else "answered automatically"


BLANK_ROW = CodedRow(None, np.empty(0), np.nan, True, True, None, ())


def coded_rows(piece: Piece, checked: CheckedRows) -> Iterator[CodedRow]:
    decisions = piece.predicted.decisions
    confidences = decisions.confidences.round(4).tolist()
    for place, prediction in enumerate(decisions.labels):
        example = checked.get(piece.start + place)
        yield CodedRow(
            prediction,
            decisions.probabilities[place],
            confidences[place],
            is_off_topic=bool(decisions.off_topic[place]),
            is_unsure_or_off_topic=bool(decisions.handed_over[place]),
            person=example.labels if example else None,
            unchecked=example.unchecked if example else (),
        )


class OurColumns:
    """The columns for one question, named so that none is among `taken`.

    Where one of the usual names is taken, all of ours end in the same number: `_2`, or the next that is free.

    Parameters
    ----------
    has_people : add `label` and `labelled_by`.
    marked : the classes that each get a column of 0 and 1.
    predicted : those of them that the model knows. For any other, only a person can say 0.
    """

    def __init__(
        self, taken: Collection[str], has_people: bool, marked: Sequence[str], predicted: Collection[str]
    ) -> None:
        self._has_people = has_people
        self._marked = marked
        self._unknown_to_model = set(marked) - set(predicted)
        usual = _OF_THE_MODEL | (_OF_PEOPLE if has_people else {})
        suffix = _free_suffix(usual, taken)
        self.meanings = {name + suffix: meaning for name, meaning in usual.items()}
        for name in marked:
            column = name + suffix + _free_suffix([name + suffix], [*taken, *self.meanings])
            self.meanings[column] = (
                f'1 where the row has the label "{name}", and else 0. It is empty for no answer, and where '
                "the person or the model that labelled the row did not know this class."
            )

    @property
    def names(self) -> list[str]:
        return list(self.meanings)

    def cells(self, row: CodedRow) -> list[Cell]:
        has_answer = row.prediction is not None
        cells: list[Cell] = [None] * len(_OF_THE_MODEL)
        if has_answer:
            cells = [labels_cell(row.prediction), row.confidence, row.is_off_topic, row.is_handed_over]
        if self._has_people:
            cells += [labels_cell(row.labels) or None, row.labelled_by]
        unknown = self._unknown_to_model if row.person is None else row.unchecked
        for name in self._marked:
            is_known = has_answer and name not in unknown
            cells.append(int(name in (row.labels or ())) if is_known else None)
        return cells


def _free_suffix(names: Collection[str], taken: Collection[str]) -> str:
    in_use = {name.casefold() for name in taken}
    suffixes = ("" if number == 1 else f"_{number}" for number in count(1))
    return next(end for end in suffixes if in_use.isdisjoint((name + end).casefold() for name in names))
