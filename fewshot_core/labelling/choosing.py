"""Picks the texts most worth labelling: typical ones, spread over all texts or over the doubtful ones."""

import re
import warnings
from collections.abc import Sequence
from itertools import compress

import numpy as np

from ..core.deciding import MultiLabel, SingleLabel, as_marks
from ..core.progress import checkpoint

# Clusters in all the dimensions follow single words, which is what loses on tasks such as question types.
_DIMENSIONS = 48
_DOUBTFUL_SHARE = 1 / 3
_RIDGE = 0.3
_OPENINGS_LEAD = 0.05  # in accuracy on the labelled texts, each left out
_MOST_OPENINGS = 128
_OPENING_WORDS = 3
_ALSO_GUESSED = 0.4

Labels = Sequence[str | Sequence[str]]  # of each text: one, or any number


def choose(texts: Sequence[str], vectors: np.ndarray, labels: Labels, count: int, seed: int = 0) -> list[int]:
    """Return positions among the unlabelled texts, best first. Those follow the labelled ones in `texts`."""
    known = len(labels)
    waiting = len(texts) - known
    if count >= waiting:
        return list(range(waiting))
    points = main_directions(vectors, seed)
    classes, marks = _marked(labels)
    if len(classes) < 2 or known < 1.5 * len(classes):  # too few to say what is doubtful
        return [index - known for index in _typical(points, count, seed, known)]
    scores, accuracy = _ridge(points, marks)
    # "Who", "how many": some classes show in how a text begins, and not in what it is about.
    with_openings = np.hstack([points, _openings(texts)])
    if (other := _ridge(with_openings, marks))[1] > accuracy + _OPENINGS_LEAD:
        points = with_openings
        scores = other[0]
    margins = np.diff(np.sort(scores[known:])[:, -2:])[:, 0]
    doubtful = np.argsort(margins, kind="stable")[: max(2 * count, int(_DOUBTFUL_SHARE * waiting))]
    return doubtful[_typical(points[known:][doubtful], count, seed)].tolist()


def guess(
    known: np.ndarray, labels: Labels, vectors: np.ndarray, is_multi_label: bool = False
) -> list[tuple[str, ...]]:
    """Guess labels for `vectors` from the `known` ones. With under two classes there are no guesses."""
    classes, marks = _marked(labels)
    if len(classes) < 2:
        return [()] * len(vectors)
    scores = _ridge(np.vstack([known, vectors]), marks)[0][len(known) :]
    guessed = SingleLabel().decide(scores)
    if is_multi_label:  # few labels give low scores, so the likeliest is always among them
        guessed |= MultiLabel(_ALSO_GUESSED).decide(scores)
    return [tuple(compress(classes, own)) for own in guessed]


def _marked(labels: Labels) -> tuple[list[str], np.ndarray]:
    """Return the classes, and a (texts, classes) matrix of ones and zeros."""
    listed = [(own,) if isinstance(own, str) else own for own in labels]
    classes = sorted({label for own in listed for label in own})
    return classes, as_marks(listed, classes).astype(float)


def main_directions(vectors: np.ndarray, seed: int) -> np.ndarray:
    """Project the vectors on their principal components, and scale them to about unit length."""
    from sklearn.utils.extmath import randomized_svd

    centred = vectors - vectors.mean(axis=0)
    directions = randomized_svd(centred, min(_DIMENSIONS, *centred.shape), random_state=seed % 2**32)[2]
    lengths = np.linalg.norm(points := centred @ directions.T, axis=1, keepdims=True)
    # Short ones are not stretched in full: a group that makes up most of the texts would burst apart.
    return points / np.maximum(lengths, max(np.sqrt(np.mean(lengths**2)), 1e-6))


def clusters(points: np.ndarray, count: int, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """Return each point's cluster, and the points in order: largest cluster first, from its centre out."""
    from sklearn.cluster import KMeans
    from sklearn.exceptions import ConvergenceWarning

    checkpoint()
    means = KMeans(count, n_init=4 if count <= 50 else 1, max_iter=30, random_state=seed % 2**32)
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):  # of points that coincide
        homes = means.fit_predict(points)
    distances = np.linalg.norm(points - means.cluster_centers_[homes], axis=1)
    return homes, np.lexsort((distances, homes, -np.bincount(homes)[homes]))


def _typical(points: np.ndarray, count: int, seed: int, known: int = 0) -> list[int]:
    """Return the central point of each of the largest clusters that has none of the first `known` points."""
    homes, order = clusters(points, count + known, seed)
    is_first = np.diff(homes[order], prepend=-1) != 0
    is_wanted = is_first & ~np.isin(homes[order], homes[:known])
    ranked = np.concatenate([order[is_wanted], order[~is_wanted]])
    return ranked[ranked >= known][:count].tolist()


def _ridge(points: np.ndarray, marks: np.ndarray) -> tuple[np.ndarray, float]:
    """Fit ridge regression on the first `len(marks)` points. Return all scores and leave-one-out accuracy."""
    centred = points - points[: len(marks)].mean(axis=0)
    prior = marks.mean(axis=0)
    seen = centred[: len(marks)]
    solver = np.linalg.solve(seen.T @ seen + _RIDGE * np.eye(seen.shape[1]), seen.T)
    scores = centred @ (solver @ (marks - prior)) + prior
    leverage = 1 / len(marks) + np.einsum("nk,kn->n", seen, solver)
    left_out = scores[: len(marks)] - leverage[:, None] * marks
    return scores, float(np.mean(np.sum(SingleLabel().decide(left_out) * marks, axis=1)))


def _openings(texts: Sequence[str]) -> np.ndarray:
    """Return a (texts, openings) matrix of which common runs of first words each text has."""
    from sklearn.feature_extraction.text import TfidfVectorizer

    def runs(text: str) -> list[str]:
        words = re.findall(r"\w+", text[:100].lower())
        return [" ".join(words[:length]) for length in range(1, _OPENING_WORDS + 1)]

    return TfidfVectorizer(analyzer=runs, max_features=_MOST_OPENINGS).fit_transform(texts).toarray()
