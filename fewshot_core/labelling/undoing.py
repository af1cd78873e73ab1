"""The way back from an edit. It holds only the rows that changed, so it is cheap to store."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from ..core.rows import Line
from ..evaluation.experiment import Experiment
from . import row_table


@dataclass(frozen=True)
class Step:
    number: int
    what: str  # the edit, in words
    earlier: Experiment  # as it was, with only those of its rows that the edit changed or deleted
    returned: tuple[int, ...]  # rows that it added under ids of old, as restoring a version can


def step_back(before: Experiment, after: Experiment, what: str, number: int) -> Step:
    untouched = set(map(id, before.unfinished)).intersection(map(id, after.unfinished))  # most of a pool

    def other_lines(experiment: Experiment) -> list[Line]:
        touched = tuple(line for line in experiment.unfinished if id(line) not in untouched)
        return row_table.lines(replace(experiment, unfinished=touched))

    now = {line.example.id: line for line in other_lines(after)}
    changed = [line for line in other_lines(before) if now.pop(line.example.id, None) != line]
    returned = tuple(row_id for row_id in now if row_id <= before.last_id)
    return Step(number, what, _with_rows(before, changed), returned)


def undone(now: Experiment, step: Step) -> Experiment:
    earlier = step.earlier
    table = {line.example.id: line for line in (*row_table.lines(now), *row_table.lines(earlier))}
    kept = [table[row_id] for row_id in sorted(table.keys() - step.returned) if row_id <= earlier.last_id]
    # An id is never given out twice, or a late edit could land on the wrong row.
    return replace(_with_rows(earlier, kept), last_id=now.last_id)


def _with_rows(experiment: Experiment, table: Sequence[Line]) -> Experiment:
    train, test, unfinished = row_table.parted(experiment, table)
    return replace(experiment, train=train, test=test, unfinished=unfinished)
