"""Blend's heads against scikit-learn, and the choice of KNN-C's lambda."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import Ridge

from fewshot_core import load
from fewshot_core.evaluation.scoring import fit_on
from fewshot_core.methods.blend import heads
from fewshot_core.methods.blend.copies import Distinct
from fewshot_core.methods.blend.heads import RIDGE, balance, centring_head, ridge_head
from fewshot_core.methods.blend.spelling import spelling_features
from fewshot_core.methods.blend.weighing import PROFILE_PRIOR, fit_profiles, fit_trust
from fewshot_core.methods.contract import Task
from fewshot_core.methods.knnc.interpolation import choose_lambda

from ...support.engine import LABELS, QUERIES, TEXTS, build, examples


def level(scores):
    return scores - scores.mean(axis=-1, keepdims=True)


def unit(vectors):
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


def clusters(sizes, width, seed):
    """Each class is noise about its own axis."""
    targets = np.repeat(np.arange(len(sizes)), sizes)
    return 3 * np.eye(width)[targets] + np.random.default_rng(seed).normal(
        size=(len(targets), width)
    ), targets


@pytest.mark.parametrize("width", [3, 40], ids=["more rows", "more features"])
def test_leave_one_out_scores_equal_really_leaving_each_out(width):
    features, targets = clusters([7, 3, 2], width, seed=0)
    head, left_out = ridge_head(features, targets)
    units, weights = unit(features - head.centre), balance(targets)
    kernel = np.exp(units @ units.T - 1) + 1e6  # a large constant stands for the intercept

    def predict(rows):
        ridge = KernelRidge(RIDGE, kernel="precomputed")
        ridge.fit(kernel[np.ix_(rows, rows)], np.eye(3)[targets[rows]], weights[rows])
        return ridge.predict(kernel[:, rows])

    expected = np.array([predict(np.delete(np.arange(12), i))[i] for i in range(12)])
    favour = np.average(expected, axis=0, weights=weights)
    assert_allclose(left_out, level(expected - favour) * head.scale, atol=1e-4)
    assert_allclose(head.scores(features), level(predict(np.arange(12)) - favour) * head.scale, atol=1e-4)


def test_a_small_class_gets_its_share_of_new_texts():
    head, _ = ridge_head(*clusters([40, 5], 60, seed=0))
    features, _ = clusters([200, 200], 60, seed=1)
    assert 0.35 < head.scores(features).argmax(axis=1).mean() < 0.65


def test_with_too_many_examples_every_class_still_has_keys(monkeypatch):
    monkeypatch.setattr(heads, "MAX_KEYS", 9)
    head, _ = ridge_head(*clusters([60, 60, 10], 3, seed=0))
    features, targets = clusters([50, 50, 50], 3, seed=1)
    assert head.keys.argmax(axis=1).tolist() == [0, 1, 2] * 3
    assert (head.scores(features).argmax(axis=1) == targets).mean() > 0.9


def test_copies_of_one_text_give_finite_even_scores():
    head, left_out = ridge_head(np.ones((6, 4)), np.arange(6) % 2)
    assert np.isfinite(left_out).all()
    assert_allclose(head.scores(np.ones((1, 4))), 0, atol=1e-6)


def test_centring_removes_a_bias_however_unequal_the_classes():
    targets = np.array([0, 0, 0, 1])
    scores = np.array([[6.0, 0], [6, 0], [6, 0], [4, 0]])  # class 0 always leads
    assert centring_head(scores, targets)[1].argmax(axis=1).tolist() == [0, 0, 0, 1]


def test_trust_goes_to_the_source_that_predicts_and_none_to_one_that_misleads():
    rng, targets = np.random.default_rng(0), np.arange(90) % 3
    signal, noise = 2 * level(np.eye(3)[targets]), rng.normal(size=(3, 90, 3))
    left_out = np.stack([signal + noise[0], noise[1], noise[2] - signal])
    good, useless, misleading = fit_trust(left_out, targets, np.ones(3))
    assert good > 2 * useless
    assert misleading == 0


@pytest.mark.parametrize(("shots", "ratio"), [(1, 1), (4, 2), (16, 4), (40, 4)])
def test_a_sources_usual_lead_grows_with_the_examples(shots, ratio):
    targets = np.arange(2 * shots) % 2
    alike = np.stack([level(np.eye(2)[targets])] * 2)
    first, second = fit_trust(alike, targets, np.array([4.0, 1.0]))
    assert first / second == pytest.approx(ratio, rel=0.15)


def test_when_every_source_misleads_the_classes_do_not_tie():
    targets = np.arange(8) % 2
    trust = fit_trust(-np.stack([level(np.eye(2)[targets])] * 2), targets, np.ones(2))
    assert 0 < trust.min() <= trust.max() < 0.01


def ordered_scores():
    """Three classes along one line. The middle one's own score is seldom the highest."""
    targets = np.arange(90) % 3
    place = targets - 1 + np.random.default_rng(0).normal(0, 0.2, 90)
    return level(3 * np.stack([-place, 0 * place, place], axis=1)), targets


def test_profiles_find_a_class_that_lies_between_others():
    scores, targets = ordered_scores()
    profiles, _ = fit_profiles(scores, targets)
    assert not (scores.argmax(axis=1) == 1).any()
    assert (profiles.logits(scores).argmax(axis=1) == targets).mean() > 0.9


def test_no_example_is_part_of_the_profiles_that_judge_it():
    scores, targets = ordered_scores()
    lead = 1.5 * scores[np.arange(90), targets].mean()

    def nearness(i):
        labels = np.delete(np.eye(3)[targets], i, axis=0)
        sums = labels.T @ np.delete(scores, i, axis=0) + PROFILE_PRIOR * lead * level(np.eye(3))
        means = sums / (labels.sum(axis=0) + PROFILE_PRIOR)[:, None]
        return -((scores[i] - (means + means.T) / 2) ** 2).sum(axis=1)

    expected, logits = (
        level(np.array([nearness(i) for i in range(90)])),
        level(fit_profiles(scores, targets)[1]),
    )
    assert_allclose(logits / logits.std(), expected / expected.std(), atol=1e-8)


def test_spelling_is_hashed_as_saved_classifiers_expect():
    (features,) = spelling_features(["Hi"])
    assert {int(i): int(np.sign(features[i])) for i in np.flatnonzero(features)} == {
        1800: 1,
        486: -1,
        1962: -1,
    }


def test_spelling_reads_any_text_and_knows_a_word_by_its_stem():
    thanks, thankful, other, empty, broken = spelling_features(
        ["THANKS", "thankful", "refund", "", "a\ud800"]
    )
    assert thanks @ thankful > 0.4 > 0.1 > abs(thanks @ other)
    assert not empty.any()
    assert broken.any()


def test_the_frozen_sources_need_no_forward_pass_beyond_icls_and_pv_zeros(tiny_model, backbone):
    for name in ("icl", "pv-zero"):
        build(name, tiny_model).fit(TEXTS, LABELS).predict(TEXTS + QUERIES)
    before = backbone.tokens_encoded
    blend = build("blend", tiny_model, tuning_steps=0).fit(TEXTS, LABELS)
    blend.predict(QUERIES)
    assert backbone.tokens_encoded == before
    assert len(blend.trust_) == 7
    assert sum(blend.trust_.values()) == pytest.approx(1)


def test_copies_in_other_spellings_teach_nothing_more_and_do_not_vouch_for_each_other(tiny_model):
    labels = np.random.default_rng(0).permutation(LABELS).tolist()
    copies = TEXTS + [text + "  " for text in TEXTS] + [text.lower() for text in TEXTS]
    once = build("blend", tiny_model, demo_sets=0).fit(TEXTS, labels)
    thrice = build("blend", tiny_model, demo_sets=0).fit(copies, 3 * labels)
    assert_allclose(thrice.left_out_answers(), np.tile(once.left_out_answers(), (3, 1)), atol=1e-6)


def test_a_repeated_text_keeps_its_commonest_label_but_no_class_is_lost(tiny_model):
    texts, labels = ["a", "A", "a ", "b", "B", "b ", "c"], ["x", "x", "y", "x", "x", "z", "y"]
    distinct = Distinct.of(build("majority", tiny_model).plan(Task.of(examples(texts, labels))))
    kept = [
        (row.key[0], "xyz"[marks.argmax()]) for row, marks in zip(distinct.rows, distinct.marks, strict=True)
    ]
    assert [kept[place] for place in distinct.places] == list(zip("aaabbbc", "xxxxxzy", strict=True))
    assert len(kept) == 4


@pytest.mark.parametrize("name", ["blend", "embedding", "entailment"])
def test_without_demonstrations_no_text_is_saved(tiny_model, tmp_path, name):
    method = build(name, tiny_model, **{"demo_sets": 0} if name == "blend" else {}).fit(TEXTS, LABELS)
    method.save(tmp_path)
    assert not any(text in (tmp_path / "classifier.json").read_text() for text in TEXTS)
    assert_allclose(load(tmp_path).predict_proba(QUERIES), method.predict_proba(QUERIES), atol=1e-5)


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
        fit_on(method, Task.of(examples(), examples(texts, said))).method.lam_
        for said in (by_neighbours, by_model)
    ]
    assert chosen[0] < 0.5 < chosen[1]


def test_the_spelling_head_leaves_each_example_out_and_gives_a_rare_class_no_weights():
    features, targets = clusters([5, 1, 4], 30, seed=0)
    head, left_out = heads.spelling_head(features, targets)
    assert head.keys is None
    assert not head.weights[:, 1].any()
    used = np.flatnonzero(targets != 1)
    places, weights = unit(features - head.centre), balance(targets[used])

    def without(i):
        rows = used != i
        ridge = Ridge(heads.SPELLING_RIDGE).fit(
            places[used[rows]], np.eye(3)[targets[used[rows]]], weights[rows]
        )
        return ridge.predict(places[[i]])[0]

    expected = np.array([without(i) for i in range(10)])
    favour = np.average(expected[used], axis=0, weights=weights)
    assert_allclose(left_out, level(expected - favour) * head.scale, atol=1e-4)
