"""Finds the scored rows on which methods go wrong or disagree. Each is given by its position among them."""

from collections.abc import Iterable

from ..core.rows import Example
from .experiment import Experiment
from .metrics import Score, confusions


def scored_rows(experiment: Experiment) -> tuple[Example, ...]:
    """Return the rows that scores are of: the test rows, or else the cross-validated examples."""
    return experiment.scored or experiment.train


def confused(score: Score, truth: str, guess: str) -> list[int]:
    """Return the positions of the rows behind one count of `score.confusion`."""
    answers = enumerate(zip(score.true_labels, score.predicted_labels, strict=True))
    return [position for position, (true, said) in answers if (truth, guess) in confusions(true, said)]


def disputed(scores: Iterable[Score]) -> list[int]:
    """Return the positions of the rows that the methods do not all give the same answer."""
    answers = zip(*(score.predicted_labels for score in scores), strict=True)
    return [position for position, labels in enumerate(answers) if len(set(labels)) > 1]
