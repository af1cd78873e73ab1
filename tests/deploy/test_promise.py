"""The bound behind --max-error, on answers whose true error rate is known."""

from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest
from scipy.stats import binom

from fewshot_core.core.errors import InputError, StoreError
from fewshot_core.deploy.bound import RISK, at_most
from fewshot_core.deploy.held_out import Flaw, HeldOut
from fewshot_core.deploy.promise import promise


def answers(confidences, correct, source="test examples"):
    """As format 2 stored them."""
    stored = {"source": source, "confidences": list(confidences), "correct": list(map(bool, correct))}
    return HeldOut.from_json(stored)


def calibrated(rng, count):
    """Right as often as it says, so the error above a threshold t is (1 - t) / 2."""
    confidences = rng.uniform(0.5, 1, count)
    return answers(confidences, rng.random(count) < confidences)


def flawless(count):
    return answers(np.linspace(0.6, 0.99, count), [True] * count)


@pytest.mark.parametrize(
    ("errors", "count", "rate"), [(0, 45, 0.05), (7, 300, 0.05), (900, 10_000, 0.1), (3, 3, 0.5)]
)
def test_the_binomial_tail_is_scipys(errors, count, rate):
    assert at_most(errors, count, rate) == pytest.approx(binom.cdf(errors, count, rate))


@pytest.mark.parametrize(("count", "least_share"), [(60, 0.0), (300, 0.05), (3000, 0.25)])
def test_the_true_error_is_seldom_above_the_promise_and_more_answers_handle_more(count, least_share):
    rng = np.random.default_rng(0)
    made = [promise(calibrated(rng, count), 0.1) for _ in range(60)]
    broken = [p.threshold is not None and (1 - max(p.threshold, 0.5)) / 2 > 0.1 for p in made]
    assert np.mean(broken) <= RISK
    assert np.mean([p.share for p in made]) >= least_share


def test_an_error_rate_just_too_high_is_seldom_passed_even_by_the_luckiest_of_several():
    rng = np.random.default_rng(0)

    def is_passed(rivals):
        luckiest = max((rng.random(200) > 0.105 for _ in range(rivals)), key=sum)
        return promise(replace(answers(rng.random(200), luckiest), rivals=rivals), 0.1).threshold is not None

    assert np.mean([is_passed(1) for _ in range(100)]) <= RISK
    assert np.mean([is_passed(18) for _ in range(100)]) <= RISK


@pytest.mark.parametrize("count", [30, 70, 300])
def test_accepting_more_errors_never_handles_fewer_texts(count):
    for seed in range(6):
        rng = np.random.default_rng(seed)
        confidences = rng.uniform(0.5, 1, count).round(1 + seed % 3)  # with ties
        held_out = answers(confidences, rng.random(count) < confidences**0.5)
        shares = [promise(held_out, percent / 100).share for percent in range(2, 60, 2)]
        assert all(earlier <= later for earlier, later in pairwise(shares))
        assert shares[-1] == 1


def test_too_few_answers_say_how_many_would_do_and_that_many_do():
    few = promise(flawless(11), 0.05)
    assert (few.threshold, few.needed) == (None, 280)  # enough even if some answers are wrong
    assert "11 test examples are too few" in few.summary
    assert not few.is_sure(np.array([1.0])).any()
    assert promise(flawless(44), 0.05).threshold is None  # 0.95^45 < 0.1 < 0.95^44
    assert all(promise(flawless(count), 0.05).share == 1 for count in range(45, 400, 7))


def test_a_classifier_that_is_often_wrong_is_not_told_that_more_answers_would_do():
    hopeless = promise(answers(np.linspace(0.6, 0.99, 200), [True, False] * 100), 0.05)
    assert (hopeless.threshold, hopeless.needed) == (None, None)
    assert "wrong too often" in hopeless.summary


def test_tied_confidences_stand_or_fall_together():
    for correct in ([True] * 150 + [False] * 50, [False] * 50 + [True] * 150):
        assert promise(answers([0.7] * 200, correct), 0.1).threshold is None


def test_room_is_left_for_texts_that_a_later_check_takes():
    assert promise(flawless(45), 0.05, lost=0.05).threshold is None
    assert promise(flawless(48), 0.05, lost=0.05).share == 1


def test_stored_cross_validated_answers_promise_nothing():
    made = promise(answers([0.9] * 200, [True] * 200, "cross-validated examples"), 0.1)
    assert (made.threshold, made.flaw, made.needed) == (None, Flaw.EXAMPLES, 140)


@pytest.mark.parametrize(
    "damage", [{"correct": [True]}, {"rivals": 0}, {"keys": 3}, {"flaw": "?"}, {"pile": []}]
)
def test_damaged_answers_are_refused(damage):
    with pytest.raises(StoreError, match="damaged"):
        HeldOut.from_json(flawless(5).as_json() | damage)


@pytest.mark.parametrize("rate", [0, 1, 5, -0.1, float("nan"), "0.05"])
def test_a_rate_is_a_fraction(rate):
    with pytest.raises(InputError, match="between 0 and 1"):
        promise(flawless(0), rate)
