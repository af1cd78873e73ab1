"""Classes that are described, and examples that take over from the descriptions."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import softmax

from fewshot_core import load
from fewshot_core.core.rows import Row
from fewshot_core.methods.blend.codebook import NearbyCorrections, examples_weight, taken_over

from ...support.engine import LABELS, QUERIES, TEXTS, build

CODEBOOK = {"negative": "A complaint.", "neutral": "Plain facts and no feeling.", "positive": "Warm praise."}


def test_descriptions_alone_answer_and_are_no_examples(tiny_model, tmp_path):
    method = build("blend", tiny_model, descriptions=CODEBOOK).fit()
    assert method.predict(list(CODEBOOK.values())).tolist() == list(CODEBOOK)
    assert (method.examples_, method.left_out_answers().shape) == ((), (0, 3))
    assert sum(part.weight for part in method.parts(Row.of("Fine."))) == pytest.approx(1)
    method.save(tmp_path)
    assert_allclose(load(tmp_path).predict_proba(QUERIES), method.predict_proba(QUERIES), atol=1e-5)


@pytest.mark.parametrize("count", [1, 6, 7, 12, 18])
def test_any_of_the_classes_may_have_examples(tiny_model, tmp_path, count):
    method = build("blend", tiny_model, descriptions=CODEBOOK).fit(TEXTS[:count], LABELS[:count])
    before = build("blend", tiny_model, descriptions=CODEBOOK).fit().predict_proba(TEXTS[:count])
    after, own = method.predict_proba(TEXTS[:count]), (range(count), method.targets_)
    assert after[own].mean() > before[own].mean()
    assert method.left_out_answers().shape == (count, 3)
    assert bool(method.demo_sets_) == (count == 18)
    assert all(part.probabilities.shape == (3,) for part in method.parts(Row.of("Fine.")))
    method.save(tmp_path)
    assert_allclose(load(tmp_path).predict_proba(QUERIES), method.predict_proba(QUERIES), atol=1e-5)


def test_examples_share_out_only_what_their_own_classes_had():
    described, learned = np.log([[0.2, 0.5, 0.3]]), np.log([[0.9, 0.1]])
    answers = [
        softmax(taken_over(described, learned, examples_weight(np.array([n, 0, n]))))[0] for n in (1, 4, 1e9)
    ]
    assert 0.2 < answers[0][0] < answers[1][0] < answers[2][0]
    assert_allclose(answers[2], [0.45, 0.5, 0.05], atol=1e-6)


def test_a_correction_reaches_only_texts_like_an_example_that_was_missed():
    axes, marks = np.eye(3), np.array([[True, False], [True, False]])
    corrections = NearbyCorrections.fit(axes[:2], marks, np.array([[-2.0, 2.0], [4.0, -4.0]]))
    missed, known, far = corrections.logits(axes) @ [1, -1]
    assert missed > 4
    assert max(abs(known), abs(far)) < 0.1


def test_a_class_named_by_a_code_takes_a_word_that_only_its_description_has(tiny_model):
    codebook = {
        1: "Questions about the invoice",
        2: "Questions about a late parcel",
        "login": "Late questions",
    }
    method = build("blend", tiny_model, label_words=None, descriptions=codebook).fit()
    assert method.label_words_ == {"1": ("invoice",), "2": ("parcel",), "login": ("login",)}
