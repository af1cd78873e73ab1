"""The statistics of shares, on made-up files whose truth is known."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.stats import binomtest

from fewshot_core.evaluation.shares.checked import CheckedSample, looks_random
from fewshot_core.evaluation.shares.corrected import CorrectedCounts
from fewshot_core.evaluation.shares.differences import borne_out, differing
from fewshot_core.evaluation.shares.estimate import wilson

ROWS = 2000
EVERY_ROW = np.arange(ROWS)


def made_up(rng, share, accuracy, rows=ROWS):
    """Return truths, and the probabilities of a classifier that is right so often."""
    truths = rng.random(rows) < share
    said = np.where(rng.random(rows) < accuracy, truths, ~truths)
    return np.column_stack([~truths, truths]), np.column_stack([~said, said]) * 0.9 + 0.05


def checked(rng, truths, probabilities, weights=None):
    sample = rng.choice(len(truths), 100, replace=False)
    known = np.full(truths.shape, np.nan)
    known[sample] = truths[sample]
    return CheckedSample(probabilities, np.ones(len(truths)) if weights is None else weights, known, sample)


def is_called(sample, groups):
    return (differing(sample.best_guesses, sample.weights, groups) & borne_out(sample, groups)).any()


def test_wilsons_interval_is_scipys():
    found = wilson(np.array([0, 0.03, 0.5, 1]), 100)
    expected = [binomtest(k, 100).proportion_ci(method="wilson") for k in (0, 3, 50, 100)]
    assert_allclose(np.column_stack([found.low, found.high]), expected, atol=1e-12)


@pytest.mark.parametrize(("share", "accuracy"), [(0.03, 0.9), (0.3, 0.99), (0.3, 0.5), (0.3, 0.1)])
def test_checked_intervals_hold_however_poor_the_classifier(share, accuracy):
    rng = np.random.default_rng(0)
    held = []
    for _ in range(200):
        truths, probabilities = made_up(rng, share, accuracy)
        weights = rng.lognormal(0, 0.5, ROWS) * (1 + truths[:, 1])
        (found,) = checked(rng, truths, probabilities, weights).estimates([EVERY_ROW])
        held.append(found.low[1] <= np.average(truths[:, 1], weights=weights) <= found.high[1])
    assert np.mean(held) >= 0.92


def test_a_good_classifier_narrows_the_interval_and_a_poor_one_never_widens_it():
    rng = np.random.default_rng(0)
    (good,) = checked(rng, *made_up(rng, 0.4, 0.97)).estimates([EVERY_ROW])
    (poor,) = checked(rng, *made_up(rng, 0.4, 0.5)).estimates([EVERY_ROW])
    alone = wilson(poor.share, 100)
    assert good.high[1] - good.low[1] < 0.6 * (alone.high[1] - alone.low[1])
    assert poor.high[1] - poor.low[1] <= alone.high[1] - alone.low[1] + 1e-9


def test_many_small_shuffled_groups_seldom_differ_even_with_weights_and_a_rare_class():
    rng = np.random.default_rng(0)
    groups = np.split(np.arange(200), 20)
    called = []
    for _ in range(100):
        marks = (rng.random((200, 3)) < [0.03, 0.2, 0.5]).astype(float)
        weights = rng.lognormal(0, 0.5, 200) * (1 + np.arange(200) // 50)
        called.append(differing(marks, weights, groups).any())
    assert np.mean(called) <= 0.08


def test_a_difference_is_called_only_where_the_truth_has_one():
    rng = np.random.default_rng(0)
    halves = np.split(np.arange(400), 2)
    false = []
    true = []
    for _ in range(60):
        truths, probabilities = made_up(rng, 0.3, 0.9, 400)
        probabilities[np.flatnonzero(rng.random(200) < 0.4)] = [0.05, 0.95]  # it errs in one group alone
        false.append(is_called(checked(rng, truths, probabilities), halves))
        true.append(is_called(checked(rng, *made_up(rng, np.repeat([0.2, 0.6], 200), 0.95, 400)), halves))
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
    counts = CorrectedCounts(decided, np.ones(ROWS), by_label if has_several else confusion)
    (found,) = counts.estimates([EVERY_ROW])
    assert_allclose(found.share, [0.9, 0.1], atol=0.003)
    (rough,) = CorrectedCounts(decided, np.ones(ROWS), confusion / 600).estimates([EVERY_ROW])
    assert rough.high[1] - rough.low[1] > 3 * (found.high[1] - found.low[1])
