"""What a fitted method shows of itself, and that its answer can be recomputed from that."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.exceptions import NotFittedError

from fewshot_core.core.errors import InputError, Unsuited
from fewshot_core.core.rows import Row
from fewshot_core.methods.blend import pool

from ..support.engine import LABELS, QUERIES, TEXTS, build, oracle, softmax

TEXT = QUERIES[0]
SEVERAL = [[label] for label in LABELS[:-2]] + [["negative", "positive"], []]
LONG = " ".join(TEXTS)
MEANINGS = {"negative": "Complaints", "neutral": "Neither", "positive": "Praise"}


def test_the_prompts_are_the_strings_that_the_model_reads(tiny_model):
    method = build("icl", tiny_model).fit(TEXTS, LABELS)
    prompts = method.prompts_for(TEXT)
    assert len(prompts) == method.demonstration_sets_ == 2
    tokenizer = oracle(tiny_model).tokenizer
    read = [tuple(tokenizer(prompt, add_special_tokens=False)["input_ids"]) for prompt in prompts]
    assert read == [prompt.tokens for prompt in method.plan_.cloze.prompts([Row.of(TEXT)])]


def test_the_top_words_are_those_of_transformers(tiny_model):
    expected = oracle(tiny_model)
    shares = np.array(softmax(expected.at_mask(expected.tokens(f"{TEXT} It was <mask>."))[1].tolist()))
    best = np.argsort(-shares)[:3]
    method = build("pv-zero", tiny_model).fit(TEXTS, LABELS)
    words, probabilities = zip(*method.top_words(TEXT, 3), strict=True)
    assert list(words) == [expected.tokenizer.decode([token]).strip() for token in best]
    assert_allclose(probabilities, shares[best], rtol=1e-3)

    tuned = build("prompt-ft", tiny_model, learning_rate=0.01).fit(TEXTS, LABELS)
    assert dict(tuned.top_words(TEXT, tuned=False)) == pytest.approx(dict(method.top_words(TEXT)), rel=1e-3)
    assert dict(tuned.top_words(TEXT)) != pytest.approx(dict(method.top_words(TEXT)), rel=1e-3)


def test_a_method_says_why_it_has_no_top_words(tiny_model):
    with pytest.raises(NotFittedError):
        build("icl", tiny_model).top_words(TEXT)
    with pytest.raises(Unsuited, match="no cloze prompt"):
        build("majority", tiny_model).fit(TEXTS, LABELS).prompts_for(TEXT)
    with pytest.raises(Unsuited, match="no blank"):
        build("fine-tune", tiny_model, steps=1).fit(TEXTS, LABELS).top_words(TEXT)
    with pytest.raises(InputError, match="whole number"):
        build("pv-zero", tiny_model).fit(TEXTS, LABELS).top_words(TEXT, 0)


def test_the_datastore_has_each_example_before_and_after_fr(tiny_model):
    method = build("knn-c", tiny_model).fit(TEXTS, LABELS)
    store = method.datastore_
    assert (store.texts, store.labels.tolist()) == (TEXTS, LABELS)
    assert_allclose(store.after, method.transform(TEXTS), atol=1e-4)
    vectors = method.plan_.cloze.read(method.plan_.rows).vectors.mean(axis=(1, 2))
    assert_allclose(store.before, vectors - vectors.mean(axis=0), atol=1e-4)

    weights = method.neighbour_weights(QUERIES)
    assert method.neighbour_counts_ == (0, 4, 8, 12, 16)
    assert_allclose(weights.sum(axis=1), 1, atol=1e-6)
    assert_allclose(weights[0], list(method.neighbourhood(Row.of(TEXT)).choices.values()), atol=1e-5)


@pytest.mark.parametrize(
    ("settings", "count", "labels", "text"),
    [
        ({}, 18, LABELS, TEXT),
        ({"use_ans": False, "lam": 0.3}, 18, LABELS, TEXT),
        ({}, 14, LABELS, TEXT),
        ({}, 18, SEVERAL, TEXT),
        ({}, 18, SEVERAL, LONG),
    ],
    ids=["ANS", "lambda", "a scarce class", "several labels", "passages"],
)
def test_knn_cs_terms_add_up_to_its_answer(tiny_model, settings, count, labels, text):
    method = build("knn-c", tiny_model, **settings).fit(TEXTS[:count], labels[:count])
    found = method.neighbourhood(Row.of(text))
    total = sum(weight * found.votes[k] for k, weight in found.choices.items())
    assert_allclose(total, method.predict_proba([text])[0], atol=1e-5)
    if "lam" in settings:
        icl = build("icl", tiny_model).fit(TEXTS, LABELS).predict_proba([text])[0]
        assert_allclose(found.language_model, icl, atol=1e-6)
        assert_allclose(0.3 * icl + 0.7 * found.vote_after, total, atol=1e-5)
        plain = build("knn-c", tiny_model, use_ans=False, use_fr=False, lam=0).fit(TEXTS, LABELS)
        assert_allclose(found.vote_before, plain.predict_proba([text])[0], atol=1e-5)


@pytest.mark.parametrize(
    ("settings", "count", "labels"),
    [
        ({"tuning_steps": 2}, 18, LABELS),
        ({"descriptions": MEANINGS}, 12, LABELS),
        ({"descriptions": MEANINGS}, 0, LABELS),
        ({"descriptions": MEANINGS}, 13, SEVERAL),
    ],
    ids=["tuned", "a class without examples", "no examples", "several labels"],
)
def test_blends_contributions_add_up_to_its_answer(tiny_model, monkeypatch, settings, count, labels):
    monkeypatch.setattr(pool, "_reliability", lambda logits: 1.0)
    method = build("blend", tiny_model, **{"tuning_steps": 0, "demo_sets": 0, **settings})
    method.fit(TEXTS[:count], labels[:count], pool=[f"Order {n} came." for n in range(30)])
    baselines = []
    for text in (TEXT, LONG):
        terms = method.contributions(Row.of(text))
        answer = method.label_mode_.probabilities(sum(terms.values()))
        assert_allclose(answer, method.predict_proba([text])[0], atol=1e-6)
        assert set(terms) >= set(method.trust_)
        baselines.append(terms["baseline"])
    # Only where some classes have no examples does a text move what is left over, and then for whole groups.
    if count == 12:
        assert_allclose(*(own[0] - own[2] for own in baselines), atol=1e-6)
    elif not method.tuned_:
        assert_allclose(*baselines, atol=1e-6)
    else:
        assert all(
            np.abs(own).max() <= np.abs(method.tensors_["profiles.biases"]).max() * 2 for own in baselines
        )
