"""Errors against the share of texts that need no review: as measured, and as it can be guaranteed."""

import numpy as np

from .classifier import Classifier
from .promise import Promise

_RATES = (0.01, 0.02, 0.03, 0.05, 0.08, 0.1, 0.15, 0.2, 0.25, 0.3, 0.4, 0.5)
_POINTS = 50
_FEWEST_ROWS = 10


def measured_curve(classifier: Classifier) -> list[tuple[float, float]]:
    """Return points (share accepted, errors among those) on the held-out rows, as the threshold falls."""
    held_out = classifier.held_out
    counted = held_out.could_be_handled
    if counted.sum() < _FEWEST_ROWS:
        return []
    order = np.argsort(-held_out.answers.confidences[counted], kind="stable")
    weights = held_out.weights[counted][order]
    handled = np.cumsum(weights)
    errors = np.cumsum(weights * ~held_out.correct[counted][order]) / handled
    places = np.unique(np.linspace(_FEWEST_ROWS // 2, len(order) - 1, _POINTS).round().astype(int))
    return list(
        zip((handled[places] / held_out.weights.sum()).tolist(), errors[places].tolist(), strict=True)
    )


def promises_on_offer(classifier: Classifier) -> list[Promise]:
    """Return guarantees at the classifier's own rate, and at round ones that each accept more texts."""
    offered: list[Promise] = []
    for rate in sorted({*_RATES, classifier.max_error or _RATES[0]}):
        promise = classifier.promise_at(rate)
        is_better = promise.share > (offered[-1].share if offered else 0)
        if is_better or (promise.share and rate == classifier.max_error):
            offered.append(promise)
    return offered
