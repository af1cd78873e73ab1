"""Why KNN-C answered as it did: a text's true nearest examples, found in the full space."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from ...core.rows import Example, Row
from ..capabilities import Neighbour, Neighbourhood, Space
from ..contract import Plan

if TYPE_CHECKING:
    from .calibrator import Calibrator, Retrieval


def find_neighbours(plan: Plan, calibrators: Sequence["Calibrator"], row: Row) -> Neighbourhood:
    vectors = plan.cloze.read([row]).vectors
    before = [each.plain_retrieval(vectors[:, t], regularised=False) for t, each in enumerate(calibrators)]
    after = [each.retrieval(vectors[:, t]) for t, each in enumerate(calibrators)]
    choices = {k: float(np.mean([found.choices[k] for found in after])) for k in after[0].choices}
    return Neighbourhood(row, _per_example(plan, before), _per_example(plan, after), choices)


def survey(
    plan: Plan, calibrators: Sequence["Calibrator"], held_out: Sequence[Example]
) -> tuple[Space, Space]:
    vectors = plan.cloze.read([example.row for example in held_out]).vectors if held_out else None
    labels = np.array([example.label for example in plan.task.examples])
    truths = np.array([example.label for example in held_out])

    def space(regularised: bool) -> Space:
        points, purities = [], []
        for template, calibrator in enumerate(calibrators):
            parts = [calibrator.points(None, regularised)]
            if vectors is not None:
                parts.append(calibrator.points(vectors[:, template], regularised))
                found = calibrator.plain_retrieval(vectors[:, template], regularised)
                purities.append((labels[found.examples.reshape(len(truths), -1)] == truths[:, None]).mean())
            points.append(np.concatenate(parts))
        return Space(np.hstack(points), float(np.mean(purities)) if purities else None)

    return space(regularised=False), space(regularised=True)


def _per_example(plan: Plan, retrievals: Sequence["Retrieval"]) -> tuple[Neighbour, ...]:
    weights, distances = np.zeros(len(plan.task.examples)), np.full(len(plan.task.examples), np.inf)
    for found in retrievals:
        np.add.at(weights, found.examples, found.weights / (len(found.examples) * len(retrievals)))
        np.minimum.at(distances, found.examples, found.distances)
    order = sorted(np.flatnonzero(np.isfinite(distances)), key=lambda i: (-weights[i], distances[i]))
    return tuple(
        Neighbour(int(i), plan.task.examples[i], float(distances[i]), float(weights[i])) for i in order
    )
