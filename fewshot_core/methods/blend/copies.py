"""Keeps one example of each text, so that a copy never gives away the one that is left out."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from typing import Self

import numpy as np

from ...core.deciding import as_marks
from ...core.rows import Row, text_key
from ..contract import Plan


@dataclass(frozen=True)
class Distinct:
    """A plan's examples without repeated texts, in their fixed order."""

    kept: list[int]  # the examples' numbers
    rows: list[Row]
    marks: np.ndarray  # (rows, classes)
    unchecked: np.ndarray  # (rows, classes) that were added after the row was labelled
    places: np.ndarray  # (examples,) the row that stands for each

    @classmethod
    def of(cls, plan: Plan) -> Self:
        """Keep each text's commonest labelling, or all that tie. No class loses its last example."""
        labels = [example.labels for example in plan.task.examples]
        copies: dict[tuple[object, ...], list[int]] = defaultdict(list)
        for index in plan.fixed_order:
            copies[_as_read(plan.rows[index])].append(index)

        votes = {key: Counter(labels[index] for index in members) for key, members in copies.items()}
        winners = {
            key: [own for own in count if count[own] == max(count.values())] for key, count in votes.items()
        }
        shown = {name for won in winners.values() for own in won for name in own or ()}

        kept: list[int] = []
        places = np.zeros(len(labels), int)
        for key, members in copies.items():
            place_of = {}
            for index in members:
                own = labels[index]
                if own not in place_of and (own in winners[key] or not shown.issuperset(own or ())):
                    place_of[own] = len(kept)
                    kept.append(index)
            places[members] = [place_of.get(labels[index], place_of[winners[key][0]]) for index in members]
        unchecked = as_marks([plan.task.examples[index].unchecked for index in kept], plan.task.classes)
        return cls(kept, [plan.rows[index] for index in kept], plan.task.marks[kept], unchecked, places)


def _as_read(row: Row) -> tuple[object, ...]:
    """Return what copies have in common: the text, and every other column that the template reads."""
    return row.key, *(text_key(value) for name, value in row.fields if name not in ("text", "text_b"))
