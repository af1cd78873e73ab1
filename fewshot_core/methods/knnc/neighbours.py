"""Why KNN-C answered as it did: a text's true nearest examples, found in the full space."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from ...core.deciding import as_marks
from ...core.rows import Example, Row
from ..capabilities import Neighbour, Neighbourhood, Part, Space
from ..cloze import Readout
from ..contract import Plan, Task, Tensors
from ..scarcity import label_word_answers, own_share

if TYPE_CHECKING:
    from .calibrator import Calibrator, Retrieval

ROWS_AT_ONCE = 512


@dataclass(frozen=True, eq=False)
class StoredExamples:
    """KNN-C's datastore, with one row for each training example, in the order that `fit` was given.

    An example has a key under every demonstration set. Its vector here is their mean, with the templates
    side by side: the space of `transform` and `kneighbors`.
    """

    texts: list[str]
    labels: np.ndarray | list[list]  # as `predict` gives them
    before: np.ndarray  # (examples, templates x hidden) mask vectors, centred if `center` is on
    after: np.ndarray  # (examples, templates x width) the same after feature regularisation


def example_points(calibrators: Sequence["Calibrator"], regularised: bool) -> np.ndarray:
    """Return the examples' vectors before or after FR, with the templates side by side."""
    return np.hstack([calibrator.points(None, regularised) for calibrator in calibrators])


def choice_terms(calibrators: Sequence["Calibrator"], readout: Readout) -> tuple[np.ndarray, np.ndarray]:
    """Return the mean of `Calibrator.terms` over the templates."""
    by_template = [
        calibrator.terms(readout.vectors[:, number], readout.probabilities[:, number])
        for number, calibrator in enumerate(calibrators)
    ]
    weights, weighted = zip(*by_template, strict=True)
    return np.mean(weights, axis=0, dtype=float), np.mean(weighted, axis=0, dtype=float)


def find_neighbours(
    plan: Plan, tensors: Tensors, calibrators: Sequence["Calibrator"], row: Row
) -> Neighbourhood:
    """Return the nearest examples of `row` before and after FR, and the terms of its answer."""
    readout = plan.cloze.read([row])
    by_template = list(zip(calibrators, readout.vectors.swapaxes(0, 1), strict=True))
    share = own_share(tensors)
    weights, weighted = (share * own[0] for own in choice_terms(calibrators, readout))
    if share < 1:  # where examples are scarce, the rest of the answer is the language model's too
        weights[0] += 1 - share
        weighted[0] += (1 - share) * label_word_answers(plan, tensors, [row])[0]
    votes = weighted / np.where(weights > 0, weights, 1)[:, None]

    def plain_vote(regularised: bool) -> np.ndarray:
        return np.mean([each.plain_vote(vectors, regularised)[0] for each, vectors in by_template], axis=0)

    before = [each.plain_retrieval(vectors, regularised=False) for each, vectors in by_template]
    after = [each.retrieval(vectors) for each, vectors in by_template]
    has_own_answer = plan.cloze.words and not plan.task.is_multi_label
    return Neighbourhood(
        row=row,
        before=_per_example(plan, before),
        after=_per_example(plan, after, share),
        choices=dict(zip(calibrators[0].choices, weights.tolist(), strict=True)),
        votes=dict(zip(calibrators[0].choices, votes, strict=True)),
        language_model=readout.probabilities[0].mean(axis=(0, 1)) if has_own_answer else None,
        vote_before=plain_vote(regularised=False),
        vote_after=plain_vote(regularised=True),
    )


def survey(
    plan: Plan, calibrators: Sequence["Calibrator"], held_out: Sequence[Example]
) -> tuple[Space, Space]:
    """Return the examples and the `held_out` texts as points, before and after FR."""
    vectors = plan.cloze.read([example.row for example in held_out]).vectors if held_out else None
    truths = as_marks([example.labels or () for example in held_out], plan.task.classes)

    def space(regularised: bool) -> Space:
        points = []
        purities = []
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
    """Return the share of `neighbours` (texts, k) that share a label with their text, or also have none."""
    theirs = task.marks[neighbours]
    own = truths[:, None]
    agree = (theirs & own).any(axis=-1)
    if task.is_multi_label:
        agree |= ~(theirs | own).any(axis=-1)
    return float(agree.mean())


def parts_of(found: Neighbourhood) -> tuple[Part, ...]:
    """Return the two parts of an answer: the language model's, and that of all the neighbours together."""
    parts = []
    for name, choices in (("The language model", [0]), ("The nearest examples", list(found.choices)[1:])):
        weight = sum(found.choices[k] for k in choices)
        if weight > 1e-4:
            weighted = np.sum([found.choices[k] * found.votes[k] for k in choices], axis=0)
            parts.append(Part(name, weight, weighted / weight))
    return tuple(parts)


def places(plan: Plan, calibrators: Sequence["Calibrator"], rows: Sequence[Row]) -> np.ndarray:
    """Return the rows' vectors after FR, in the space of `example_points`."""
    found = [example_points(calibrators, regularised=True)[:0]]
    for start in range(0, len(rows), ROWS_AT_ONCE):
        vectors = plan.cloze.read(rows[start : start + ROWS_AT_ONCE]).vectors
        found.append(np.hstack([each.points(vectors[:, t], True) for t, each in enumerate(calibrators)]))
    return np.concatenate(found)


def nearest_examples(
    calibrators: Sequence["Calibrator"], queries: np.ndarray | None, count: int, return_distance: bool
) -> np.ndarray | tuple[np.ndarray, np.ndarray]:
    """Return each query's nearest examples or, with no `queries`, each example's nearest others."""
    from sklearn.neighbors import NearestNeighbors

    examples = example_points(calibrators, regularised=True)
    count = min(count, len(examples) - (queries is None))
    return NearestNeighbors().fit(examples).kneighbors(queries, count, return_distance)


def _per_example(plan: Plan, retrievals: Sequence["Retrieval"], share: float = 1) -> tuple[Neighbour, ...]:
    """Merge the retrieved keys by example, and return the examples from the weightiest down."""
    weights = np.zeros(len(plan.task.examples))
    distances = np.full(len(plan.task.examples), np.inf)
    for found in retrievals:
        np.add.at(weights, found.examples, share * found.weights / (len(found.examples) * len(retrievals)))
        np.minimum.at(distances, found.examples, found.distances)
    order = sorted(np.flatnonzero(np.isfinite(distances)), key=lambda i: (-weights[i], distances[i]))
    return tuple(
        Neighbour(int(i), plan.task.examples[i], float(distances[i]), float(weights[i])) for i in order
    )
