"""The scored rows on which methods go wrong, or disagree. Each is given by its position among those rows."""

from collections.abc import Iterable

from ...core.rows import Example
from ...evaluation.experiment import Experiment
from ...evaluation.metrics import Score, confusions


def scored_rows(experiment: Experiment) -> tuple[Example, ...]:
    return experiment.scored or experiment.train


def confused(score: Score, truth: str, guess: str) -> list[int]:
    """The rows behind one count of `score.confusion`."""
    answers = enumerate(zip(score.true_labels, score.predicted_labels, strict=True))
    return [position for position, (true, said) in answers if (truth, guess) in confusions(true, said)]


def disputed(scores: Iterable[Score]) -> list[int]:
    answers = zip(*(score.predicted_labels for score in scores), strict=True)
    return [position for position, labels in enumerate(answers) if len(set(labels)) > 1]
