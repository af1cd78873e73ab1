"""The statistics of shares, on made-up piles whose truth is known."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.stats import binomtest

from fewshot_core.evaluation.shares.checked import CheckedPile, looks_random
from fewshot_core.evaluation.shares.corrected import CountedPile
from fewshot_core.evaluation.shares.estimate import differing, wilson

ROWS = 2000
EVERY_ROW = np.arange(ROWS)


def pile(rng, share, accuracy):
    """Truths, and the probabilities of a classifier that is right so often."""
    truths = rng.random(ROWS) < share
    said = np.where(rng.random(ROWS) < accuracy, truths, ~truths)
    return np.column_stack([~truths, truths]), np.column_stack([~said, said]) * 0.9 + 0.05


def estimates(rng, truths, probabilities, groups=(EVERY_ROW,), weights=None):
    checked = rng.choice(ROWS, 100, replace=False)
    weights = np.ones(ROWS) if weights is None else weights
    return CheckedPile(probabilities, weights, np.zeros(ROWS, bool), checked, truths[checked]).estimates(
        groups
    )


def test_wilsons_interval_is_scipys():
    found = wilson(np.array([0, 0.03, 0.5, 1]), 100)
    expected = [binomtest(k, 100).proportion_ci(method="wilson") for k in (0, 3, 50, 100)]
    assert_allclose(np.column_stack([found.low, found.high]), expected, atol=1e-12)


@pytest.mark.parametrize(("share", "accuracy"), [(0.03, 0.9), (0.3, 0.99), (0.3, 0.5), (0.3, 0.1)])
def test_checked_intervals_hold_however_poor_the_classifier(share, accuracy):
    rng, held = np.random.default_rng(0), []
    for _ in range(200):
        truths, probabilities = pile(rng, share, accuracy)
        weights = rng.lognormal(0, 0.5, ROWS) * (1 + truths[:, 1])
        (found,) = estimates(rng, truths, probabilities, weights=weights)
        held.append(found.low[1] <= np.average(truths[:, 1], weights=weights) <= found.high[1])
    assert np.mean(held) >= 0.92


def test_a_good_classifier_narrows_the_interval_and_a_poor_one_never_widens_it():
    rng = np.random.default_rng(0)
    (good,), (poor,) = (estimates(rng, *pile(rng, 0.4, accuracy)) for accuracy in (0.97, 0.5))
    alone = wilson(poor.share, 100)
    assert good.high[1] - good.low[1] < 0.6 * (alone.high[1] - alone.low[1])
    assert poor.high[1] - poor.low[1] <= alone.high[1] - alone.low[1] + 1e-9


def test_a_difference_is_called_only_where_the_truth_has_one():
    rng, halves = np.random.default_rng(0), [EVERY_ROW[:1000], EVERY_ROW[1000:]]
    false, true = [], []
    for _ in range(100):
        truths, probabilities = pile(rng, 0.3, 0.9)
        probabilities[np.flatnonzero(rng.random(1000) < 0.4)] = [0.05, 0.95]  # it errs in one group alone
        false.append(differing(estimates(rng, truths, probabilities, halves), 2).any())
        uneven = pile(rng, np.where(EVERY_ROW < 1000, 0.2, 0.6), 0.95)
        true.append(differing(estimates(rng, *uneven, halves), 2).all())
    assert np.mean(false) <= 0.05
    assert np.mean(true) >= 0.9


def test_a_sample_of_the_least_sure_rows_does_not_look_random():
    rng = np.random.default_rng(0)
    probabilities = rng.dirichlet([0.3, 0.3, 0.01], ROWS)
    assert all(looks_random(probabilities, rng.choice(ROWS, 100, replace=False)) for _ in range(100))
    assert not looks_random(probabilities, np.argsort(probabilities.max(axis=1))[:100])


@pytest.mark.parametrize("has_several", [False, True])
def test_counts_are_corrected_by_the_confusion(has_several):
    said = EVERY_ROW < 0.17 * ROWS  # a true 10%, of which 80% are found, and 10% of the rest
    confusion = np.array([[9000, 1000], [2000, 8000]])
    by_label = np.stack([confusion[::-1, ::-1], confusion])
    decided = np.column_stack([~said, said])
    (found,) = CountedPile(decided, np.ones(ROWS), by_label if has_several else confusion).estimates(
        [EVERY_ROW]
    )
    assert_allclose(found.share, [0.9, 0.1], atol=0.003)
    (rough,) = CountedPile(decided, np.ones(ROWS), confusion / 600).estimates([EVERY_ROW])
    assert rough.high[1] - rough.low[1] > 3 * (found.high[1] - found.low[1])
