"""Blend's heads against scikit-learn, and the choice of KNN-C's lambda."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.linear_model import Ridge

from fewshot_core.evaluation.scoring import fit_on
from fewshot_core.methods.blend.heads import RIDGE, balance, centring_head, fit_trust, ridge_head
from fewshot_core.methods.knnc.interpolation import choose_lambda

from .support import LABELS, QUERIES, TEXTS, build, examples


def level(scores):
    return scores - scores.mean(axis=-1, keepdims=True)


@pytest.mark.parametrize("width", [3, 40], ids=["more rows", "more features"])
def test_leave_one_out_scores_equal_really_leaving_each_out(width):
    targets = np.array([0] * 7 + [1] * 3 + [2] * 2)
    features, weights = np.random.default_rng(0).normal(size=(12, width)), balance(targets)
    head, left_out = ridge_head(features, targets)
    units = features - head.centre
    units /= np.linalg.norm(units, axis=1, keepdims=True)

    def ridge(rows):
        return Ridge(RIDGE).fit(units[rows], np.eye(3)[targets[rows]], weights[rows])

    expected = [ridge(np.arange(12) != i).predict(units[[i]])[0] for i in range(12)]
    assert_allclose(left_out, level(np.array(expected)) * head.scale, atol=1e-8)
    assert_allclose(head.scores(features), level(ridge(np.arange(12)).predict(units)) * head.scale, atol=1e-8)


def test_centring_removes_a_bias_however_unequal_the_classes():
    targets = np.array([0, 0, 0, 1])
    scores = np.array([[6.0, 0], [6, 0], [6, 0], [4, 0]])  # class 0 always leads
    assert centring_head(scores, targets)[1].argmax(axis=1).tolist() == [0, 0, 0, 1]


def test_trust_goes_to_the_source_that_predicts_and_none_to_one_that_misleads():
    rng, targets = np.random.default_rng(0), np.arange(90) % 3
    signal, noise = 2 * level(np.eye(3)[targets]), rng.normal(size=(3, 90, 3))
    good, useless, misleading = fit_trust(np.stack([signal + noise[0], noise[1], noise[2] - signal]), targets)
    assert good > 3 * useless
    assert misleading == 0


def test_blend_needs_no_forward_pass_beyond_icls_and_pv_zeros(tiny_model, backbone):
    for name in ("icl", "pv-zero"):
        build(name, tiny_model).fit(TEXTS, LABELS).predict(TEXTS + QUERIES)
    before = backbone.tokens_encoded
    blend = build("blend", tiny_model).fit(TEXTS, LABELS)
    blend.predict(QUERIES)
    assert backbone.tokens_encoded == before
    assert len(blend.trust_) == 6
    assert sum(blend.trust_.values()) == pytest.approx(1)


def test_lambda_is_the_most_accurate_and_then_the_likeliest():
    truths = np.array([0, 1])
    knn, language_model = np.array([[0.9, 0.1], [0.9, 0.1]]), np.array([[0.35, 0.65], [0.2, 0.8]])
    # Both rows are right for 4/7 < lambda < 8/11. Likelihoods: 0.515 * 0.59 at 0.7, 0.57 * 0.52 at 0.6.
    assert choose_lambda(knn, language_model, truths) == 0.7


def test_lambda_follows_the_development_data(tiny_model):
    method = build("knn-c", tiny_model, use_ans=False, use_fr=False)
    texts = [f"{text} Really." for text in TEXTS]
    by_model = build("icl", tiny_model).fit(TEXTS, LABELS).predict(texts)
    by_neighbours = (
        build("knn-c", tiny_model, use_ans=False, use_fr=False, lam=0).fit(TEXTS, LABELS).predict(texts)
    )
    chosen = [
        fit_on(method, examples(), examples(texts, said)).method.lam_ for said in (by_neighbours, by_model)
    ]
    assert chosen[0] < 0.5 < chosen[1]
