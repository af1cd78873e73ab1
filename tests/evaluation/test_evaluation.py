"""Metrics, the verdict, splits and cross-validation."""

from collections import Counter

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import binomtest
from sklearn import metrics

from fewshot_core.core.errors import InputError
from fewshot_core.core.rows import Row
from fewshot_core.core.splits import assign_folds, draw_shots, sample_rows
from fewshot_core.evaluation.metrics import Score
from fewshot_core.evaluation.scoring import cross_validate, fit_on, score_on
from fewshot_core.evaluation.verdict import mcnemar
from fewshot_core.methods.baselines import Majority
from fewshot_core.methods.contract import Task

from ..support.engine import LABELS, TEXTS, examples

quick = settings(derandomize=True, deadline=None, max_examples=30, database=None)


def score(truths, probabilities, classes="ab", folds=0):
    return Score(list(classes), list(truths), probabilities, 0.0, 0.0, folds, "", [])


def marked(marks, folds=0):
    """A score that is right at every "+" and wrong at every "-"."""
    return score("a" * len(marks), [[1, 0] if mark == "+" else [0, 1] for mark in marks], folds=folds)


@quick
@given(st.lists(st.tuples(st.sampled_from("abcx"), st.sampled_from("abcd")), min_size=1, max_size=30))
def test_metrics_match_scikit_learn(rows):
    truths, guesses = map(list, zip(*rows, strict=True))
    found = score(truths, [[0.7 if label == guess else 0.1 for label in "abcd"] for guess in guesses], "abcd")
    assert found.predictions == guesses
    assert found.accuracy == pytest.approx(metrics.accuracy_score(truths, guesses))
    assert found.macro_f1 == pytest.approx(metrics.f1_score(truths, guesses, average="macro"))
    expected = metrics.precision_recall_fscore_support(truths, guesses, zero_division=0)
    ours = [(each.precision, each.recall, each.f1, each.support) for each in found.per_class.values()]
    np.testing.assert_allclose(ours, np.transpose(expected))


@pytest.mark.parametrize(("right", "rows"), [(0, 1), (1, 1), (7, 10), (20, 20), (170, 200)])
def test_the_interval_is_wilsons(right, rows):
    expected = binomtest(right, rows).proportion_ci(method="wilson")
    assert marked("+" * right + "-" * (rows - right)).accuracy_interval == pytest.approx(tuple(expected))


def test_calibration_error_by_hand():
    found = score("abab", [[1.0, 0.0], [0.92, 0.08], [0.65, 0.35], [0.39, 0.61]])
    # The top bin has confidence 0.96 and accuracy 0.5; the other has 0.63 and 1.
    assert found.calibration_error == pytest.approx((0.46 + 0.37) / 2)


@pytest.mark.parametrize(("wins", "losses"), [(0, 0), (1, 0), (3, 3), (6, 0), (2, 11)])
def test_mcnemar_counts_only_the_rows_on_which_two_methods_differ(wins, losses):
    first, second = marked("+" * wins + "-" * losses + "++-"), marked("-" * wins + "+" * losses + "++-")
    expected = binomtest(wins, wins + losses).pvalue if wins + losses else 1
    assert mcnemar(first, second) == pytest.approx(expected)


def test_shots_are_drawn_per_class_and_the_rest_is_kept():
    pool = examples(TEXTS[:14], LABELS[:14])
    drawn, rest = draw_shots(pool, 3, seed=0)
    assert Counter(example.label for example in drawn) == {"positive": 3, "negative": 3, "neutral": 2}
    assert sorted(drawn + rest) == sorted(pool)
    assert draw_shots(pool, 3, seed=0)[0] == drawn != draw_shots(pool, 3, seed=1)[0]


def test_a_limit_samples_the_whole_file_in_order():
    sample = sample_rows(range(1000), 50, seed=0)
    assert list(sample) == sorted(set(sample))
    assert len(sample) == 50
    assert sample[0] < 250 < 750 < sample[-1]
    assert sample_rows(range(1000), 50, seed=0) == sample != sample_rows(range(1000), 50, seed=1)
    assert sample_rows("abc", None, 0) == sample_rows("abc", 9, 0) == ("a", "b", "c")


@quick
@given(st.lists(st.integers(1, 12), min_size=2, max_size=5), st.integers(0, 99))
def test_folds_are_even_within_every_class_and_keep_copies_together(sizes, seed):
    rows = [(f"{label}.{n}", str(label)) for label, size in enumerate(sizes) for n in range(size)]
    pool = examples(*zip(*rows, strict=True))
    folds = assign_folds(pool + pool[::-1], 4, seed)
    assert folds == folds[::-1]
    for label in range(len(sizes)):
        own = [fold for fold, example in zip(folds, pool, strict=False) if example.label == str(label)]
        assert np.ptp(np.bincount(own, minlength=4)) <= 1


def test_cross_validation_never_fits_on_a_held_out_row():
    asked = []

    class Spy(Majority):
        """Reads a text's label off the text, so that a misplaced row or column would show."""

        def answer(self, rows):
            assert not {row.text for row in rows} & {example.row.text for example in self.examples_}
            asked.extend(row.text for row in rows)
            return np.array([[0.01 + (name == row.text[0]) for name in self.class_names_] for row in rows])

    texts = ["c1", "b1", "a1", "b2", "c2", "b3", "c3", "b4", "c1", "b1"]
    found = cross_validate(Spy(), examples(texts, [text[0] for text in texts]), seed=0)
    assert sorted(asked) == sorted(texts)
    assert (found.folds, found.classes) == (4, ["a", "b", "c"])
    # The only "a" is unknown to the fit that it is held out of.
    assert found.correct.tolist() == [text != "a1" for text in texts]
    np.testing.assert_allclose(np.sum(found.probabilities, axis=1), 1)


@pytest.mark.parametrize(("texts", "labels"), [("xy", "ab"), ("xxyy", "aabb"), ("wxyz", "aaab")])
def test_too_few_examples_to_hold_out_are_refused(texts, labels):
    with pytest.raises(InputError, match="too few examples to hold any out"):
        cross_validate(Majority(), examples(texts, labels), seed=0)


def test_a_test_label_that_training_lacks_counts_as_wrong():
    found = score_on(fit_on(Majority(), examples("xyz", "abb")), examples("uvu", "bcb"))
    assert found.correct.tolist() == [True, False, True]
    np.testing.assert_allclose(found.probabilities, [[1 / 3, 2 / 3]] * 3)


def test_other_spellings_of_a_held_out_text_stay_out_of_its_fit_and_of_the_pool():
    class Spy(Majority):
        def plan(self, task):
            seen.append({row.key for row in (*task.pool, *(example.row for example in task.examples))})
            return super().plan(task)

        def answer(self, rows):
            assert not {row.key for row in rows} & seen[-1]
            assert ("only in the pool", "") in seen[-1]
            return super().answer(rows)

    seen = []
    texts = [spelling for n in range(8) for spelling in (f"text {n}", f"TEXT {n}", f"Text  {n} ")]
    train = examples(texts, "aaabbb" * 4)
    found = cross_validate(Spy(), Task.of(train, pool=[Row.of("only in the pool"), train[0].row]), seed=0)
    assert (len(seen), len(found.repeats)) == (4, 16)
