"""The bound behind --max-error, on answers whose true error rate is known."""

import numpy as np
import pytest

from fewshot_core.core.errors import InputError, StoreError
from fewshot_core.core.rows import Example, Row
from fewshot_core.deploy.promise import RISK, HeldOut, promise
from fewshot_core.evaluation.metrics import Score


def answers(confidences, correct):
    return HeldOut("test examples", tuple(confidences), tuple(correct))


def calibrated(rng, count):
    """Right as often as it says, so the error above a threshold t is (1 - t) / 2."""
    confidences = rng.uniform(0.5, 1, count)
    return answers(confidences, rng.random(count) < confidences)


@pytest.mark.parametrize(("count", "least_share"), [(60, 0.0), (300, 0.05), (3000, 0.25)])
def test_the_true_error_is_seldom_above_the_promise_and_more_answers_handle_more(count, least_share):
    rng = np.random.default_rng(0)
    made = [promise(calibrated(rng, count), 0.1) for _ in range(100)]
    broken = [p.threshold is not None and (1 - max(p.threshold, 0.5)) / 2 > 0.1 for p in made]
    assert np.mean(broken) <= RISK
    assert np.mean([p.share for p in made]) >= least_share


def test_an_error_rate_just_too_high_is_seldom_passed_at_any_threshold():
    rng = np.random.default_rng(0)
    made = [promise(answers(rng.random(400), rng.random(400) > 0.105), 0.1) for _ in range(300)]
    assert np.mean([p.threshold is not None for p in made]) <= RISK


def test_too_few_answers_say_how_many_would_do_and_that_many_do():
    def flawless(count):
        return promise(answers(np.linspace(0.6, 0.99, count), [True] * count), 0.05)

    few = flawless(11)
    assert (few.threshold, few.needed) == (None, 45)  # 0.95^45 < 0.1 < 0.95^44
    assert "11 test examples are too few" in few.summary
    assert not few.is_sure(np.array([1.0])).any()
    assert flawless(44).threshold is None
    assert all(flawless(count).share == 1 for count in range(45, 400, 7))
    assert flawless(45).share_interval[0] == pytest.approx(0.025 ** (1 / 45))


def test_a_classifier_that_is_often_wrong_is_not_told_that_more_answers_would_do():
    hopeless = promise(answers(np.linspace(0.6, 0.99, 200), [True, False] * 100), 0.05)
    assert (hopeless.threshold, hopeless.needed) == (None, None)
    assert "wrong too often" in hopeless.summary


def test_tied_confidences_stand_or_fall_together():
    for correct in ([True] * 150 + [False] * 50, [False] * 50 + [True] * 150):
        assert promise(answers([0.7] * 200, correct), 0.1).threshold is None


def test_room_is_left_for_texts_that_a_later_check_takes():
    flawless = answers(np.linspace(0.6, 0.99, 45), [True] * 45)
    assert promise(flawless, 0.05, lost=0.05).needed == 48


def test_repeats_and_trained_rows_are_no_evidence():
    scored = [Example(Row.of(text), "a") for text in ("trained", "new", "new", "other")]
    score = Score(["a", "b"], ["a"] * 4, [[1, 0], [0.8, 0.2], [0.8, 0.2], [0.4, 0.6]], 0, 0, 0, "", [])
    found = HeldOut.of(score, scored, scored[:1])
    assert found == answers([0.8, 0.6], [True, False]) == HeldOut.from_json(found.as_json())
    with pytest.raises(StoreError, match="damaged"):
        HeldOut.from_json({**found.as_json(), "correct": [True]})


@pytest.mark.parametrize("rate", [0, 1, 5, -0.1, float("nan"), "0.05"])
def test_a_rate_is_a_fraction(rate):
    with pytest.raises(InputError, match="between 0 and 1"):
        promise(answers([], []), rate)
