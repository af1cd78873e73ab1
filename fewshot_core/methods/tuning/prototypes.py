"""Answers by nearness to each class's examples, for the methods that have no label words."""

import numpy as np

# The authors give a label and no probabilities. Ours lead by about this many logits at a class's own mean.
_LEAD = 5.0


def class_means(vectors: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """(examples, views, hidden), (examples,) -> (classes, views, hidden)"""
    return np.stack([vectors[targets == column].mean(axis=0) for column in range(targets.max() + 1)])


def sharpness(means: np.ndarray) -> float:
    """Logits per unit of squared distance."""
    between_two_classes = 2 * means.var(axis=0, ddof=1).sum(axis=-1).mean()
    return _LEAD / max(float(between_two_classes), 1e-9)
