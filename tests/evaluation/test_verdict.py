"""Which method is called best, and which is recommended."""

import numpy as np
import pytest

from fewshot_core.app.recommendation import recommend
from fewshot_core.evaluation.metrics import Score
from fewshot_core.evaluation.verdict import Ranking, holm, paired_test, verdict


def marked(marks, **about):
    """A score that is right at every "+" and wrong at every "-", on rows of two classes in turn."""
    truths = ["ab"[row % 2] for row in range(len(marks))]
    says_a = [(mark == "+") == (truth == "a") for mark, truth in zip(marks, truths, strict=True)]
    return Score(["a", "b"], truths, [[1, 0] if a else [0, 1] for a in says_a], **about)


def test_the_verdict_names_a_winner_only_when_it_beats_every_other_method():
    best, close, poor = marked("+" * 10), marked("+" * 5 + "-" * 5), marked("+" * 3 + "-" * 7)
    assert verdict({"Poor": poor, "Best": best}).startswith("Best is the most accurate on 10 test examples")
    assert verdict({"Close": close, "Poor": poor, "Best": best}) == (
        "Best is the most accurate on 10 test examples, clearly ahead of Poor, but too close to call against "
        "Close."
    )
    assert verdict({"Close": close, "Best": best}).startswith("Too close to call between Best and Close")
    assert "2 cross-validated examples" in verdict({name: marked("+-", folds=2) for name in "AB"})
    assert verdict({"Best": best}) == ""
    ranking = Ranking({"A": poor, "B": best, "C": close})
    assert ranking.gain("A", "B") == "A is 70.0 points below B, more than chance would explain."
    assert ranking.gain("B", "C") == "B is 50.0 points above C, which could be chance."


def test_a_gap_that_is_clear_between_two_is_not_when_they_were_picked_from_many():
    best, poor = marked("+" * 12), marked("+" * 6 + "-" * 6)
    assert verdict({"Best": best, "Poor": poor}).startswith("Best is the most accurate")
    others = {f"Other {n}": marked("+" * 9 + "-" * 3) for n in range(4)}
    assert verdict({"Best": best, "Poor": poor, **others}).startswith("Too close to call")


def test_holm_by_hand():
    assert holm([0.04, 0.01, 0.03, 0.5]) == pytest.approx([0.09, 0.04, 0.09, 0.5])
    assert holm([]) == []


def test_cross_validated_copies_are_no_further_evidence():
    about = {"folds": 4, "repeats": list(range(4, 12))}
    best, poor = marked("++++" * 3, **about), marked("+---" * 3, **about)
    assert paired_test(best, poor) == pytest.approx(0.25)
    assert best.accuracy_interval == marked("++++").accuracy_interval


def test_the_test_of_micro_f1_agrees_with_swapping_answers():
    rng = np.random.default_rng(0)
    true = rng.random((150, 5)) < 0.3
    said = [true ^ (rng.random(true.shape) < noise) for noise in (0.12, 0.17)]
    truths = [[str(c) for c in np.flatnonzero(row)] for row in true]
    first, second = (
        Score(list("01234"), truths, s.astype(float).tolist(), thresholds=[0.5] * 150) for s in said
    )

    def f1(marks):
        return 2 * (marks & true).sum((-1, -2)) / (marks.sum((-1, -2)) + true.sum())

    swaps = rng.random((4000, 150, 1)) < 0.5
    gaps = f1(np.where(swaps, *said)) - f1(np.where(swaps, *said[::-1]))
    expected = np.mean(np.abs(gaps) >= abs(first.micro_f1 - second.micro_f1))
    assert 0 < expected < 0.5
    assert paired_test(first, second) == pytest.approx(expected, abs=0.02)
    assert paired_test(first, first) == 1


@pytest.mark.parametrize(
    ("wrong", "seconds", "expected"),
    [(21, 0.4, "pv-zero"), (21, 0.6, "blend"), (30, 0.01, "blend"), (10, 5.0, "pv-zero")],
)
def test_speed_decides_only_between_methods_that_are_as_good(wrong, seconds, expected):
    scores = {
        "blend": marked("-" * 20 + "+" * 180, predict_seconds=1.0),
        "pv-zero": marked("-" * wrong + "+" * (200 - wrong), predict_seconds=seconds),
    }
    assert recommend(scores).name == expected


def test_the_reason_agrees_with_the_verdict():
    best = marked("+" * 10)
    assert "could be chance" in recommend({"icl": marked("+" * 9 + "-"), "blend": best}).reason
    assert "more than chance" in recommend({"icl": marked("-" * 10), "blend": best}).reason
    assert "no better than always" in recommend({"majority": marked("+-" * 5)}).reason
    assert recommend({}) is None
