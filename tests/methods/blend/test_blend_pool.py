"""Learning from unlabelled texts, and from their mix of classes."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from fewshot_core import load
from fewshot_core.core.notices import kind_of
from fewshot_core.core.rows import Row
from fewshot_core.methods.blend import pool as pooling
from fewshot_core.methods.blend.features import Features
from fewshot_core.methods.blend.heads import ridge_head
from fewshot_core.methods.blend.mix import estimate_mix, shift_for
from fewshot_core.methods.blend.one_label import OneLabelModel, learn_one_label
from fewshot_core.methods.contract import Task

from ...support.engine import LABELS, QUERIES, TEXTS, build, examples

POOL = [f"{text} Parcel number {number}." for number in range(2) for text in TEXTS]


@pytest.fixture
def always_taught(monkeypatch):
    """The tiny model is never sure enough by itself."""
    monkeypatch.setattr(pooling, "_reliability", lambda logits: 1.0)


def drawn(sizes, seed, width=100):
    """Each class is noise about its own axis."""
    targets = np.repeat(np.arange(len(sizes)), sizes)
    vectors = 3 * np.eye(width)[targets] + np.random.default_rng(seed).normal(size=(len(targets), width))
    return {"sentence vectors": Features(vectors[:, None], ridge_head)}, targets


def calibrated(sizes, seed):
    """The logits of a classifier that is right about even classes."""
    targets = np.repeat(np.arange(len(sizes)), sizes)
    return 2 * (
        2 * np.eye(len(sizes))[targets] + np.random.default_rng(seed).normal(size=(len(targets), len(sizes)))
    )


@pytest.mark.parametrize("sizes", [(200, 200, 200), (540, 40, 20)], ids=["even", "uneven"])
def test_a_pool_that_has_clusters_raises_the_accuracy(sizes):
    (given, labels), (pool, _), (new, truths) = drawn([8, 8, 8], 0), drawn(sizes, 1), drawn(sizes, 2)
    marks = np.eye(3, dtype=bool)[labels]
    model = OneLabelModel(learn_one_label(given, marks, np.zeros((24, 0), bool), False)[0], 3)
    tensors = pooling.learn_pool(pool, model.logits(pool), given, marks)
    before = model.logits(new)
    after = pooling.with_mix(tensors, pooling.with_pool(tensors, new, before))
    assert (after.argmax(axis=1) == truths).mean() > (before.argmax(axis=1) == truths).mean() + 0.03
    assert tensors["mix.shift"].any() == (sizes[0] > sizes[1])


def test_the_mix_is_found_where_counting_answers_is_wrong():
    logits = calibrated([3600, 280, 120], 0)
    assert_allclose(estimate_mix(logits), [0.9, 0.07, 0.03], atol=0.02)
    assert (logits.argmax(axis=1) == 0).mean() < 0.82


def test_a_leaning_that_few_examples_explain_is_not_taken_for_the_piles_mix():
    logits = calibrated([700, 700, 700], 0) + np.array([1.0, 0, 0])
    assert not shift_for(estimate_mix(logits), logits, np.full(3, 4)).any()
    assert shift_for(estimate_mix(logits), logits, np.full(3, 400)).argmax() == 0


def test_answers_near_chance_teach_nothing():
    pool, logits = drawn([50, 50, 50], 0)[0], 0.1 * calibrated([50, 50, 50], 0)
    tensors = pooling.learn_pool(pool, logits, {}, np.zeros((0, 3), bool))
    assert_allclose(pooling.with_pool(tensors, pool, logits), logits)


@pytest.mark.usefixtures("always_taught")
def test_what_a_pool_taught_is_saved_without_its_texts_and_holds_for_any_batch(tiny_model, tmp_path):
    pool = [f"{text} Parcel number {number}." for number in range(8) for text in TEXTS]
    method = build("blend", tiny_model).fit(TEXTS, LABELS, pool=pool)
    alone = build("blend", tiny_model).fit(TEXTS, LABELS)
    answers = method.predict_proba(QUERIES)
    assert np.abs(answers - alone.predict_proba(QUERIES)).max() > 0.01
    assert alone.class_mix() is None
    weights = {part.name.lower(): part.weight for part in method.parts(Row.of(QUERIES[0]))}
    assert weights == pytest.approx(method.trust_)
    share = 0.5 * 144 / (144 + 2 * 18)  # which is less where there are many examples to each text
    assert (weights["unlabelled texts"], weights["tuned model"]) == pytest.approx((0.55 * share, 0.45))
    assert sum(weights.values()) == pytest.approx(1)
    assert method.class_mix().examples == pytest.approx(dict.fromkeys(LABELS, 1 / 3))
    assert sum(method.class_mix().pile.values()) == pytest.approx(1)
    method.save(tmp_path)
    assert b"Parcel" not in b"".join(path.read_bytes() for path in tmp_path.iterdir() if path.is_file())
    loaded = load(tmp_path)
    assert loaded.class_mix() == method.class_mix()
    assert_allclose(np.vstack([loaded.predict_proba([text]) for text in QUERIES]), answers, atol=1e-5)


def test_the_sample_has_only_new_texts_whatever_their_order(tiny_model, monkeypatch):
    def sample(texts):
        task = Task.of(examples(), pool=[Row.of(text) for text in texts])
        return [row.key for row in pooling.sample_pool(build("blend", tiny_model).plan(task))]

    assert sample(["", *TEXTS, *POOL, *map(str.upper, POOL)]) == sample(POOL[::-1])
    monkeypatch.setattr(pooling, "MAX_POOL", 32)
    assert len(sample(POOL)) == 32
    assert len(set(sample(POOL)) - set(sample(POOL[1:]))) <= 1


@pytest.mark.usefixtures("always_taught")
def test_descriptions_and_a_pool_need_no_examples(tiny_model):
    method = build("blend", tiny_model, descriptions={label: f"It is {label}." for label in LABELS})
    assert method.fit(pool=POOL).trust_ == {"descriptions": 0.5, "unlabelled texts": 0.5}
    assert set(method.class_mix().examples.values()) == {0}
    assert np.isfinite(method.predict_proba(QUERIES)).all()


def test_a_pool_too_small_to_learn_from_is_named(tiny_model):
    method = build("blend", tiny_model).fit(TEXTS, LABELS, pool=POOL[:5])
    assert "pool-unused" in map(kind_of, method.notes_)
    assert method.class_mix() is None
