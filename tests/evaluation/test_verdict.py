"""Which method is called best, and which is recommended."""

from dataclasses import replace

import numpy as np
import pytest

from fewshot_core.evaluation.metrics import Score
from fewshot_core.evaluation.scoreboard import Scoreboard
from fewshot_core.evaluation.verdict import MACRO_F1, Ranking, holm, paired_test, verdict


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


def answering(truths, said):
    classes = sorted({*truths, *said})
    return Score(classes, list(truths), [[float(label == own) for own in classes] for label in said])


def test_the_test_of_macro_f1_agrees_with_swapping_answers():
    rng = np.random.default_rng(1)
    truths = rng.choice(list("abc"), 200, p=[0.6, 0.3, 0.1])
    said = [np.where(rng.random(200) < noise, rng.choice(list("abc"), 200), truths) for noise in (0.3, 0.4)]

    def macro_f1(answers):
        f1s = [
            2 * ((answers == c) & (truths == c)).sum(-1) / ((answers == c).sum(-1) + (truths == c).sum())
            for c in "abc"
        ]
        return np.mean(f1s, axis=0)

    swaps = rng.random((4000, 200)) < 0.5
    gaps = macro_f1(np.where(swaps, *said)) - macro_f1(np.where(swaps, *said[::-1]))
    expected = np.mean(np.abs(gaps) >= abs(macro_f1(said[0]) - macro_f1(said[1])))
    assert 0 < expected < 0.6
    assert MACRO_F1.test(*(answering(truths, own) for own in said)) == pytest.approx(expected, abs=0.03)


@pytest.mark.parametrize(
    ("wrong", "passes", "expected"),
    [(21, 1, "pv-zero"), (21, 2, "knn-c"), (30, 1, "knn-c"), (10, 9, "pv-zero")],
)
def test_cost_decides_only_between_methods_that_are_as_good_and_timings_never_do(wrong, passes, expected):
    for seconds in (0.001, 100):
        scores = {
            "knn-c": marked("-" * 20 + "+" * 180, predict_seconds=1.0, passes=4),
            "pv-zero": marked("-" * wrong + "+" * (200 - wrong), predict_seconds=seconds, passes=passes),
        }
        assert Scoreboard(scores).recommended == expected


def test_the_advice_names_one_method_and_agrees_with_the_verdict():
    best = marked("+" * 10)
    assert Scoreboard({"icl": marked("+" * 9 + "-"), "blend": best}).advice == (
        "Recommended: Blend, which has the best accuracy (100.0%), though its lead could be chance."
    )
    assert "more than chance" in Scoreboard({"icl": marked("-" * 10), "blend": best}).advice


def test_uneven_classes_are_ranked_by_macro_f1():
    truths = "a" * 90 + "b" * 10
    timid, keen = answering(truths, "a" * 98 + "bb"), answering(truths, "a" * 78 + "b" * 22)
    board = Scoreboard({"icl": timid, "knn-c": keen})
    assert keen.accuracy < keen.largest_class_accuracy < timid.accuracy
    assert (board.recommended, board.leader) == ("knn-c", "knn-c")
    assert "macro-F1" in board.advice


def test_nothing_is_recommended_that_is_useless_broken_or_unfinished():
    best = marked("+" * 10)
    assert "No method is recommended" in Scoreboard({"majority": marked("+-" * 5)}).advice
    truths = "a" * 40 + "bcdef" * 12
    guessing = answering(truths, "abcdef" * 16 + "abcd")
    assert guessing.macro_f1 > Scoreboard({"icl": guessing}).baseline
    broken = replace(best, probabilities=[[np.nan, np.nan], *best.probabilities[1:]])
    for board in (Scoreboard({"icl": guessing}), Scoreboard({"icl": broken}), Scoreboard({})):
        assert board.recommended is None
    waiting = Scoreboard({"icl": best}, unfinished=["blend"])
    assert (waiting.recommended, waiting.leader, "still scoring Blend" in waiting.advice) == (
        None,
        "icl",
        True,
    )
