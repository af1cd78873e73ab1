"""Why KNN-C answered as it did: a text's true nearest examples, found in the full space."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from ..core.rows import Example, Row
from ..methods.knnc.classifier import KNNC

if TYPE_CHECKING:
    from ..methods.knnc.calibrator import Retrieval


@dataclass(frozen=True)
class Neighbour:
    index: int  # among the training examples
    example: Example
    distance: float  # to the nearest of its datastore rows
    weight: float  # summed over its rows, averaged over templates and sets


@dataclass(frozen=True)
class Neighbourhood:
    row: Row
    before: tuple[Neighbour, ...]  # equation 4 without FR
    after: tuple[Neighbour, ...]  # the ones behind the answer
    choices: dict[int, float]  # the weight of each k, where 0 is the language model


@dataclass(frozen=True)
class Space:
    """The datastore before or after FR, with one point per example: training first, then held-out."""

    points: np.ndarray
    purity: float | None  # the share of held-out examples' neighbours that have their label


def find_neighbours(method: KNNC, row: Row) -> Neighbourhood:
    vectors = method.cloze_.read([row]).vectors
    calibrators = list(enumerate(method.calibrators_))
    before = [calibrator.plain_retrieval(vectors[:, t], regularised=False) for t, calibrator in calibrators]
    after = [calibrator.retrieval(vectors[:, t]) for t, calibrator in calibrators]
    choices = {k: float(np.mean([found.choices[k] for found in after])) for k in after[0].choices}
    return Neighbourhood(row, _per_example(method, before), _per_example(method, after), choices)


def survey(method: KNNC, held_out: Sequence[Example]) -> tuple[Space, Space]:
    """The spaces before and after FR. FR was trained on the examples, so only held-out ones can judge it."""
    vectors = method.cloze_.read([example.row for example in held_out]).vectors if held_out else None
    labels = np.array([example.label for example in method.examples_])
    truths = np.array([example.label for example in held_out])

    def space(regularised: bool) -> Space:
        points, purities = [], []
        for template, calibrator in enumerate(method.calibrators_):
            parts = [calibrator.points(None, regularised)]
            if vectors is not None:
                parts.append(calibrator.points(vectors[:, template], regularised))
                found = calibrator.plain_retrieval(vectors[:, template], regularised)
                purities.append((labels[found.examples.reshape(len(truths), -1)] == truths[:, None]).mean())
            points.append(np.concatenate(parts))
        return Space(np.hstack(points), float(np.mean(purities)) if purities else None)

    return space(regularised=False), space(regularised=True)


def _per_example(method: KNNC, retrievals: Sequence["Retrieval"]) -> tuple[Neighbour, ...]:
    weights, distances = np.zeros(len(method.examples_)), np.full(len(method.examples_), np.inf)
    for found in retrievals:
        np.add.at(weights, found.examples, found.weights / (len(found.examples) * len(retrievals)))
        np.minimum.at(distances, found.examples, found.distances)
    order = sorted(np.flatnonzero(np.isfinite(distances)), key=lambda i: (-weights[i], distances[i]))
    return tuple(
        Neighbour(int(i), method.examples_[i], float(distances[i]), float(weights[i])) for i in order
    )
