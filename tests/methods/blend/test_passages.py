"""With several labels, a long text is cut into passages, and the strongest decides."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.special import expit, logit

from fewshot_core import load
from fewshot_core.core.rows import Row
from fewshot_core.methods.blend.relevance import Relevance
from fewshot_core.methods.passages import PassageRule

from .test_blend_several_labels import OPENINGS, blend, messages

FILLER = " ".join(f"{opening} ." for opening in OPENINGS * 6).replace(" .", " then.")


@settings(derandomize=True, max_examples=150, deadline=None)
@given(st.lists(st.sampled_from(["a", "word ", ". ", "?! ", "\n", " ", "。", "好" * 9]), max_size=120))
def test_the_passages_are_the_whole_text_and_none_is_long(pieces):
    text = "".join(pieces)
    spans = PassageRule(20, 80).spans(text)
    assert "".join(text[start:end] for start, end in spans) == text
    assert max(end - start for start, end in spans) <= 80


@pytest.mark.parametrize(
    ("usual", "expected"),
    [
        (0, ["Dr. Lee was kind.", "Too loud!", "¿Y el wifi?", "太吵了。", "no full stop", "Bye"]),
        (30, ["Dr. Lee was kind. Too loud!", "¿Y el wifi? 太吵了。no full stop", "Bye"]),
    ],
)
def test_sentences_are_joined_up_to_the_usual_length_of_an_example(usual, expected):
    row = Row.of("Dr. Lee was kind. Too loud! ¿Y el wifi? 太吵了。no full stop\nBye")
    assert [passage.text for passage in PassageRule(usual, 40).split(row)] == expected
    assert PassageRule(usual, 80).split(row) == [row]


def test_one_sentence_gives_its_label_wherever_it_stands(tiny_model, tmp_path):
    method = blend(tiny_model).fit(*messages(OPENINGS))
    sentence = "Listen, the invoice was wrong and the invoice was wrong."
    texts = [
        f"{sentence} {FILLER}",
        f"{FILLER} {sentence} {FILLER}",
        sentence,
        f"{FILLER} {sentence}",
        FILLER,
    ]
    assert ["billing" in labels for labels in method.predict(texts)] == [True] * 4 + [False]
    by_passage = method.passage_probabilities(method.passage_rows(Row.of(texts[0])))
    discounted = logit(by_passage.max(axis=0)) - 0.4 * np.log(len(by_passage))
    assert_allclose(method.predict_proba(texts)[0], expit(discounted), atol=1e-5)
    assert_allclose(sum(method.contributions(Row.of(texts[0])).values()), discounted, atol=1e-3)
    assert "may get extra labels" in method.notes_for([Row.of(FILLER)], "this text")[0]
    method.save(tmp_path)
    assert_allclose(load(tmp_path).predict_proba(texts), method.predict_proba(texts), atol=1e-5)


def test_a_weak_passage_gives_a_label_among_few_and_not_among_many():
    marks = np.array([[True, False]] * 3)
    rule = PassageRule.for_examples(["An example."] * 3, marks)
    assert rule.discounts == (0.4, 0.15)
    weak, strong = ([[probability] * 2] for probability in (0.8, 0.99))
    others = [[0.0, 0.0]] * 99
    joined = rule.joined(
        np.array(weak + weak + others[:2] + weak + others + strong + others), [1, 3, 100, 100]
    )
    assert joined[0].tolist() == pytest.approx([0.8, 0.8])
    assert (joined[:, 0] > 0.5).tolist() == [True, True, False, True]


def test_a_passage_is_held_back_by_a_labels_examples_or_with_few_by_every_labels_subject():
    rng = np.random.default_rng(0)
    marks = np.eye(3, dtype=bool)[[0] * 9 + [1] * 9 + [2]]
    vectors = marks @ np.eye(3, 8) + rng.normal(0, 0.1, (19, 8))
    relevance = Relevance.fit(vectors / np.linalg.norm(vectors, axis=1, keepdims=True), marks, np.eye(3, 8))
    like_the_first, like_none = relevance.logits(np.eye(8)[[0, 7]])
    assert (like_the_first < 0).tolist() == [False, True, False]
    assert (like_none < -3).all()
