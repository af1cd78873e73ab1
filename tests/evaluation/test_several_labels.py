"""Scores and folds where a text may have several labels, or none."""

import subprocess
import sys
from collections import Counter

import numpy as np
import pytest
from sklearn import metrics

from fewshot_core.core.rows import Example, Row
from fewshot_core.core.splits import assign_folds, draw_shots
from fewshot_core.evaluation.metrics import Score

CLASSES = np.array(list("abcde"))


def drawn(rng, rows, noise=0.1):
    """True marks, said marks and their score."""
    true = rng.random((rows, 5)) < [0.4, 0.3, 0.2, 0.1, 0.05]
    said = true ^ (rng.random(true.shape) < noise)
    return true, said, Score.of(CLASSES.tolist(), examples_of(true), 0.1 + 0.5 * said, 0.3)


def examples_of(marks):
    return [Example(Row.of(f"text {n}"), CLASSES[own].tolist()) for n, own in enumerate(marks)]


def test_a_row_does_not_count_for_a_label_that_it_was_not_checked_for():
    rows = [Example(Row.of("old"), ["a"], unchecked=("b",)), Example(Row.of("new"), ["a"])]
    score = Score.of(["a", "b"], rows, [[0.9, 0.9]] * 2, 0.5)
    assert score.correct.tolist() == [True, False]
    assert Score(**score.as_json()).micro_f1 == pytest.approx(4 / 5)
    assert score.on([0]).value == 1


def test_the_measures_match_scikit_learn():
    true, said, score = drawn(np.random.default_rng(0), 80)
    assert score.value == score.micro_f1 == pytest.approx(metrics.f1_score(true, said, average="micro"))
    assert score.macro_f1 == pytest.approx(metrics.f1_score(true, said, average="macro"))
    assert score.accuracy == pytest.approx(metrics.accuracy_score(true, said))
    ours = [(each.precision, each.recall, each.f1, each.support) for each in score.per_class.values()]
    np.testing.assert_allclose(ours, np.transpose(metrics.precision_recall_fscore_support(true, said)))
    assert score.predictions == [CLASSES[own].tolist() for own in said]
    assert Score(**score.as_json()) == score


def test_the_intervals_hold_the_true_f1():
    rng = np.random.default_rng(1)
    truth = drawn(rng, 20_000)[2]
    scores = [drawn(rng, 60)[2] for _ in range(100)]
    assert sum(s.micro_f1_interval[0] <= truth.micro_f1 <= s.micro_f1_interval[1] for s in scores) >= 92
    assert sum(s.macro_f1_interval[0] <= truth.macro_f1 <= s.macro_f1_interval[1] for s in scores) >= 92
    assert drawn(rng, 10, noise=0)[2].micro_f1_interval[0] < 0.8


def test_a_missed_label_is_confused_with_the_extra_one_or_with_none():
    examples = [Example(Row.of("x"), labels) for labels in (["a", "b"], ["a"], [], ["z"])]
    score = Score.of("abc", examples, [[1, 0, 1], [0, 0, 0], [0, 1, 0], [0, 0, 0]], 0.5)
    assert score.confusion == {("a", "a"): 1, ("b", "c"): 1, ("a", ""): 1, ("", "b"): 1, ("z", ""): 1}
    assert score.per_class["z"].recall == 0
    assert score.largest_class_accuracy == 0.25


@pytest.mark.parametrize("seed", range(5))
def test_every_fold_has_every_rare_label(seed):
    marks = np.random.default_rng(seed).random((80, 5)) < [0.5, 0.4, 0.3, 0, 0]
    marks[:4, 3] = marks[2:7, 4] = True
    folds = np.array(assign_folds(examples_of(marks), 4, seed))
    assert all(marks[folds == fold].any(axis=0).all() for fold in range(4))
    assert np.ptp(np.bincount(folds)) <= 3


def test_shots_are_drawn_until_each_label_has_them():
    examples = examples_of(drawn(np.random.default_rng(2), 400)[0])
    few, rest = draw_shots(examples, 8, seed=0)
    assert min(Counter(label for e in few for label in e.labels or [""]).values()) == 8
    assert len(few) <= 6 * 8
    assert sorted(few + rest) == sorted(examples)


def test_a_score_needs_only_numpy():
    program = (
        "import sys, fewshot_core.evaluation.metrics\n"
        "assert not {'torch', 'scipy', 'sklearn', 'fewshot_core.methods'} & sys.modules.keys()"
    )
    subprocess.run([sys.executable, "-c", program], check=True)
