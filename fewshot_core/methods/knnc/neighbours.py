"""Why KNN-C answered as it did: a text's true nearest examples, found in the full space."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from ...core.deciding import as_marks
from ...core.rows import Example, Row
from ..capabilities import Neighbour, Neighbourhood, Part, Space
from ..contract import Plan, Task

if TYPE_CHECKING:
    from .calibrator import Calibrator, Retrieval

_ROWS_AT_ONCE = 64


def find_neighbours(plan: Plan, calibrators: Sequence["Calibrator"], row: Row, share: float) -> Neighbourhood:
    """`share` is the calibrators' part in the answer. The rest is the language model's."""
    vectors = plan.cloze.read([row]).vectors
    before = [each.plain_retrieval(vectors[:, t], regularised=False) for t, each in enumerate(calibrators)]
    after = [each.retrieval(vectors[:, t]) for t, each in enumerate(calibrators)]
    choices = {k: share * float(np.mean([found.choices[k] for found in after])) for k in after[0].choices}
    choices[0] += 1 - share
    return Neighbourhood(row, _per_example(plan, before), _per_example(plan, after, share), choices)


def survey(
    plan: Plan, calibrators: Sequence["Calibrator"], held_out: Sequence[Example]
) -> tuple[Space, Space]:
    vectors = plan.cloze.read([example.row for example in held_out]).vectors if held_out else None
    truths = as_marks([example.labels or () for example in held_out], plan.task.classes)

    def space(regularised: bool) -> Space:
        points, purities = [], []
        for template, calibrator in enumerate(calibrators):
            parts = [calibrator.points(None, regularised)]
            if vectors is not None:
                parts.append(calibrator.points(vectors[:, template], regularised))
                found = calibrator.plain_retrieval(vectors[:, template], regularised)
                purities.append(_purity(plan.task, found.examples.reshape(len(truths), -1), truths))
            points.append(np.concatenate(parts))
        return Space(np.hstack(points), float(np.mean(purities)) if purities else None)

    return space(regularised=False), space(regularised=True)


def _purity(task: Task, neighbours: np.ndarray, truths: np.ndarray) -> float:
    """The share of `neighbours` (texts, k) that have a label of their text's, or like it have none."""
    theirs, own = task.marks[neighbours], truths[:, None]
    agree = (theirs & own).any(axis=-1)
    if task.is_multi_label:
        agree |= ~(theirs | own).any(axis=-1)
    return float(agree.mean())


def parts_of(plan: Plan, found: Neighbourhood, answer: np.ndarray) -> tuple[Part, ...]:
    """The neighbours' votes, and the rest of `answer`, which is the language model's."""
    if plan.task.is_multi_label:
        return (Part("The nearest examples", 1.0, answer),)
    votes = np.zeros(len(answer))
    for neighbour in found.after:
        votes[plan.task.targets[neighbour.index]] += neighbour.weight
    shares = {"The language model": np.maximum(answer - votes, 0), "The nearest examples": votes}
    return tuple(Part(name, float(s.sum()), s / s.sum()) for name, s in shares.items() if s.sum() > 1e-4)


def places(plan: Plan, calibrators: Sequence["Calibrator"], rows: Sequence[Row]) -> np.ndarray:
    found = [np.hstack([calibrator.points(None, True)[:0] for calibrator in calibrators])]
    for start in range(0, len(rows), _ROWS_AT_ONCE):
        vectors = plan.cloze.read(rows[start : start + _ROWS_AT_ONCE]).vectors
        found.append(np.hstack([each.points(vectors[:, t], True) for t, each in enumerate(calibrators)]))
    return np.concatenate(found)


def nearest_examples(
    calibrators: Sequence["Calibrator"], queries: np.ndarray | None, count: int, return_distance: bool
) -> np.ndarray | tuple[np.ndarray, np.ndarray]:
    """With no `queries`, each example's nearest among the others."""
    from sklearn.neighbors import NearestNeighbors

    examples = np.hstack([calibrator.points(None, True) for calibrator in calibrators])
    count = min(count, len(examples) - (queries is None))
    return NearestNeighbors().fit(examples).kneighbors(queries, count, return_distance)


def _per_example(plan: Plan, retrievals: Sequence["Retrieval"], share: float = 1) -> tuple[Neighbour, ...]:
    weights, distances = np.zeros(len(plan.task.examples)), np.full(len(plan.task.examples), np.inf)
    for found in retrievals:
        np.add.at(weights, found.examples, share * found.weights / (len(found.examples) * len(retrievals)))
        np.minimum.at(distances, found.examples, found.distances)
    order = sorted(np.flatnonzero(np.isfinite(distances)), key=lambda i: (-weights[i], distances[i]))
    return tuple(
        Neighbour(int(i), plan.task.examples[i], float(distances[i]), float(weights[i])) for i in order
    )
