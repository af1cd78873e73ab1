"""Answers by nearness to each class's examples, for the methods that have no label words."""

import numpy as np

# The authors give a label and no probabilities. Ours lead by about this many logits at a class's own mean.
_LEAD = 5.0


def class_means(vectors: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """Average each class's vectors. (examples, views, hidden), (examples,) -> (classes, views, hidden)"""
    return np.stack([vectors[targets == column].mean(axis=0) for column in range(targets.max() + 1)])


def sharpness(means: np.ndarray) -> float:
    """Return how many logits one unit of squared distance is worth."""
    between_two_classes = 2 * means.var(axis=0, ddof=1).sum(axis=-1).mean()
    return _LEAD / max(float(between_two_classes), 1e-9)
