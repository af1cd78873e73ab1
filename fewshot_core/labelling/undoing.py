"""The way back from an edit. A step holds only the rows that changed, so it is cheap to store."""

from dataclasses import dataclass, replace

from ..evaluation.experiment import Experiment, Source


@dataclass(frozen=True)
class UndoStep:
    number: int
    what: str  # the edit, in words
    earlier: Experiment  # as it was, with only those of its rows that the edit changed or deleted
    returned: tuple[int, ...]  # rows that the edit added under old ids, as restoring a version can


def step_back(before: Experiment, after: Experiment, what: str, number: int) -> UndoStep:
    now = {line.example.id: line for line in after.table}
    changed = []
    for line in before.table:
        later = now.pop(line.example.id, None)
        if later is not line and later != line:
            changed.append(line)
    returned = tuple(row_id for row_id in now if row_id <= before.last_ids.row)
    return UndoStep(number, what, replace(before, table=tuple(changed)), returned)


def undone(now: Experiment, step: UndoStep) -> Experiment:
    """Return the experiment as it was before the step's edit. Ids that were given out stay taken."""
    earlier = step.earlier
    by_id = {line.example.id: line for line in (*now.table, *earlier.table)}
    kept = (row_id for row_id in sorted(by_id.keys() - step.returned) if row_id <= earlier.last_ids.row)
    table = tuple(by_id[row_id] for row_id in kept)
    return replace(earlier, table=table, sources=_with_contents(earlier, now), last_ids=now.last_ids)


def _with_contents(earlier: Experiment, now: Experiment) -> tuple[Source, ...]:
    """Return the earlier sources with their files, which a stored step does not copy."""
    contents = {source.id: source.content for source in now.sources}
    return tuple(replace(s, content=s.content or contents.get(s.id, b"")) for s in earlier.sources)
