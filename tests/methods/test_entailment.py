"""Entailment as a method and as Blend's source, and Blend's other sources for pairs."""

import numpy as np
import pytest
import torch
import transformers
from numpy.testing import assert_allclose

from fewshot_core import Entailment, load
from fewshot_core.core.errors import InputError, ModelError
from fewshot_core.core.rows import Row
from fewshot_core.methods.blend import heads
from fewshot_core.methods.blend.entailed import DEFAULT_MODEL, hypothesis
from fewshot_core.methods.blend.overlap import overlap_features
from fewshot_core.runtime import load_entailment_model

from ..conftest import require_model
from ..support.engine import LABELS, QUERIES, TEXTS, build


def test_verdicts_are_transformers_own_in_our_order(tiny_model):
    pairs, folder = [(text, "It was great.") for text in TEXTS[:3]], f"{tiny_model}-nli"
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
    model = transformers.AutoModelForSequenceClassification.from_pretrained(folder).eval()
    with torch.no_grad():
        logits = torch.cat([model(**tokenizer(*pair, return_tensors="pt")).logits for pair in pairs])
    assert_allclose(
        load_entailment_model(folder).judge(pairs)[0], logits.log_softmax(1)[:, [1, 2, 0]], atol=1e-4
    )


@pytest.mark.parametrize(
    ("template", "expected"),
    [
        ("{text} It was {mask}.", "It was great."),
        ("Just {mask}! {text}", "Just great!"),
        ("{mask}: {text}", "This is about great."),
    ],
)
def test_a_hypothesis_is_the_template_without_the_text(template, expected):
    assert hypothesis(template, "great") == expected


def test_a_description_is_its_class_s_hypothesis(tiny_model):
    descriptions = {"negative": "The writer is cross.", "neutral": "plain  facts"}
    method = build("entailment", tiny_model, descriptions=descriptions).fit(TEXTS, LABELS)
    expected = ("The writer is cross.", "This is about plain facts.", "It was great.")
    assert method.plan_.entailment.hypotheses == expected


def test_names_are_no_examples_and_a_later_fit_uses_its_own(tiny_model):
    method = build("entailment", tiny_model).fit_names(["positive", "negative", "neutral"])
    unaided = build("entailment", tiny_model, use_examples=False).fit(TEXTS, LABELS)
    assert method.examples_ == ()
    assert_allclose(method.predict_proba(QUERIES), unaided.predict_proba(QUERIES))
    expected = build("entailment", tiny_model).fit(TEXTS, LABELS).predict_proba(QUERIES)
    assert_allclose(method.fit(TEXTS, LABELS).predict_proba(QUERIES), expected)


def test_what_cannot_work_is_refused(tiny_model):
    with pytest.raises(ModelError, match="does not answer entailment"):
        Entailment(entailment_model=tiny_model).fit(TEXTS, LABELS)
    pairs = [{"text": text, "text_b": "It is so."} for text in TEXTS]
    with pytest.raises(InputError, match="Yes, No or Maybe"):
        build("entailment", tiny_model, use_examples=False).fit(pairs, LABELS)


def test_blend_takes_it_as_a_source_and_keeps_it_when_saved(tiny_model, tmp_path):
    method = build("blend", tiny_model, use_entailment=True).fit(TEXTS, LABELS)
    assert {"entailment", "spelling"} <= set(method.trust_)
    assert "entailment" not in build("blend", tiny_model).fit(TEXTS, LABELS).trust_
    method.save(tmp_path)
    assert_allclose(load(tmp_path).predict_proba(QUERIES), method.predict_proba(QUERIES), atol=1e-4)


def test_blend_learns_that_a_pair_repeats_itself(tiny_model):
    def pairs(texts):
        same = [{"text": text, "text_b": text.lower()} for text in texts]
        other = [{"text": a, "text_b": b} for a, b in zip(texts, [*texts[1:], texts[0]], strict=True)]
        return same + other, ["same"] * len(texts) + ["different"] * len(texts)

    method = build("blend", tiny_model, templates=None, label_words=None, tuning_steps="auto")
    assert method.fit(*pairs(TEXTS[:12])).tuning_steps_ == 0
    assert method.score(*pairs(TEXTS[12:])) == 1


def test_overlap_by_hand():
    row = Row.of({"text": "Two dogs bark at 9.", "text_b": "Dogs don't bark."})
    # Without stop words: {dogs, bark, 9} and {dogs, don, t, bark}.
    assert_allclose(overlap_features([row])[0, 1:], [2 / 3, 2 / 4, 0, 0, np.log(6 / 5), 1, 1])


def test_a_linear_heads_scores_are_those_of_a_fit_without_the_example():
    features, targets = np.random.default_rng(0).normal(size=(12, 3)), np.arange(12) % 2
    head, left_out = heads.linear_head(features, targets)
    places, labels = (features - features.mean(axis=0)) / features.std(axis=0), np.eye(2)[targets] - 0.5
    slopes = np.linalg.solve(
        places[1:].T @ places[1:] + heads.LINEAR_RIDGE * np.eye(3), places[1:].T @ labels[1:]
    )
    assert_allclose(left_out[0], places[0] @ slopes * head.scale)


@pytest.mark.model
def test_the_default_model_answers_from_names_alone(tmp_path):
    require_model(DEFAULT_MODEL)
    Entailment().fit_names(["sports", "cooking", "politics"]).save(tmp_path)
    texts = ["Simmer the onions in butter.", "The senate passed the bill.", "She scored twice in the final."]
    assert load(tmp_path).predict(texts).tolist() == ["cooking", "politics", "sports"]
