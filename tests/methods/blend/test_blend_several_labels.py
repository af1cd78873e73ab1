"""Several labels a text, as Blend and Embedding learn them."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import logit
from sklearn import linear_model
from sklearn.metrics import f1_score

from fewshot_core import load
from fewshot_core.core.rows import Example, Row
from fewshot_core.methods.blend.phrases import Phrases
from fewshot_core.methods.blend.ridge import Ridge, side_by_side
from fewshot_core.methods.blend.several_labels import best_threshold
from fewshot_core.methods.blend.spelling import names_in
from fewshot_core.methods.contract import Task

from ...support.engine import build

THEMES = {"billing": "the invoice was wrong", "parcel": "my box came late", "login": "the password fails"}
OPENINGS = ["Hello,", "Sorry but", "Again", "Today", "Oh no,", "Listen,", "Well,"]


def messages(openings):
    """Every choice of themes, none included, after each opening."""
    choices = [[name for bit, name in enumerate(sorted(THEMES)) if code >> bit & 1] for code in range(8)]
    texts = [f"{opening} {' and '.join(map(THEMES.get, own))}" for opening in openings for own in choices]
    return texts, choices * len(openings)


def blend(model, name="blend", **settings):
    words = {"label_words": None} if name == "blend" else {}
    return build(name, model, **words, **settings)


@pytest.mark.parametrize("width", [2, 20], ids=["more rows", "more features"])
def test_the_joint_heads_left_out_scores_equal_really_leaving_each_out(width):
    rng = np.random.default_rng(0)
    blocks, targets, weights = rng.normal(size=(2, 9, width)), rng.normal(size=(9, 3)), rng.uniform(1, 3, 9)
    head, left_out = Ridge(list(blocks), 0.3, weights).fit(targets)
    places = side_by_side(list(blocks), head.centre)

    def fitted(rows):
        return linear_model.Ridge(0.3).fit(places[rows], targets[rows], weights[rows]).predict(places)

    assert_allclose(left_out, [fitted(np.arange(9) != i)[i] for i in range(9)], atol=1e-8)
    assert_allclose(places @ head.slopes + head.biases, fitted(np.arange(9)), atol=1e-5)


def test_a_phrase_never_counts_the_example_that_it_judges_nor_is_kept_for_one_example():
    texts = ["red fox", "red hen", "red", "hen", ""]
    marks = np.array([[1, 0], [1, 1], [0, 0], [0, 1], [0, 0]], bool)
    phrases = Phrases.from_tensors(Phrases.fit(texts, marks).as_tensors(), 2)
    assert_allclose(phrases.scores(texts, own=marks), np.array([[1, 1], [1, 0], [2, 1], [0, 0], [0, 0]]) / 7)
    assert_allclose(phrases.scores(["RED!", "hen", "fox"]), [[2 / 8, 1 / 8], [1 / 7, 2 / 7], [0, 0]])


def test_a_name_is_found_by_the_start_of_any_of_its_telling_words():
    found = names_in(["Cancelled it", "the end of it", ""], ["cancel or close", "out of stock"])
    assert found.tolist() == [[1, 0], [0, 0], [0, 0]]


def test_the_threshold_follows_the_left_out_scores():
    marks = np.arange(2000).reshape(-1, 2) % 4 == 0
    assert 0.05 < best_threshold(logit(np.where(marks, 0.2, 0.05)), marks) < 0.2
    assert 0.55 < best_threshold(logit(np.where(marks, 0.9, 0.55)), marks) < 0.9


# The tiny model's vectors carry no meaning, so only Blend, which also reads the words, can know new texts.
@pytest.mark.parametrize(("name", "asked"), [("blend", OPENINGS[5:]), ("embedding", OPENINGS[:2])])
def test_several_labels_and_none_are_learned_and_saved(tiny_model, tmp_path, name, asked):
    method = blend(tiny_model, name).fit(*messages(OPENINGS[:5]))
    texts, labels = messages(asked)
    truths, given = (
        [[name in own for name in sorted(THEMES)] for own in answers]
        for answers in (labels, method.predict(texts))
    )
    assert f1_score(truths, given, average="micro") > 0.9
    method.save(tmp_path)
    assert load(tmp_path).threshold_ == method.threshold_
    assert_allclose(load(tmp_path).predict_proba(texts), method.predict_proba(texts), atol=1e-5)
    assert_allclose(method.predict_proba(texts[:1]), method.predict_proba(texts)[:1], atol=1e-5)


def test_meaningless_labels_are_at_chance_when_left_out_though_every_text_has_copies(tiny_model):
    texts, _ = messages(OPENINGS)
    marks = np.random.default_rng(0).random((len(texts), 4)) < 0.4
    labels = [np.array(list("wxyz"))[own].tolist() for own in marks]
    method = blend(tiny_model).fit(texts + [text.upper() for text in texts], 2 * labels)
    assert abs(np.corrcoef(method.left_out_answers()[: len(texts)].ravel(), marks.ravel())[0, 1]) < 0.25


@pytest.mark.parametrize("count", [0, 1, 16])
def test_described_labels_need_no_examples_and_every_part_has_an_answer(tiny_model, count):
    given = [Example(Row.of(text), own) for text, own in zip(*messages(OPENINGS), strict=True)]
    method = blend(tiny_model)
    method.carry_out(method.plan(Task.of(given[:count], is_multi_label=True, descriptions=THEMES)))
    (answer,) = method.predict_proba(["A parcel: my box came late"])
    assert method.classes_[answer.argmax()] == "parcel"
    parts = method.parts(Row.of("Hello"))
    assert sum(part.weight for part in parts) == pytest.approx(1)
    assert all(part.probabilities.shape == (3,) for part in parts)


@pytest.mark.parametrize("name", ["blend", "embedding"])
def test_rows_from_before_a_label_existed_do_not_outvote_its_first_examples(name, tiny_model):
    def found_with(unchecked):
        examples = [
            Example(Row.of(text), set(own) - {"login"}, unchecked=unchecked)
            if number % 7
            else Example(Row.of(text), own)
            for number, (text, own) in enumerate(zip(*messages(OPENINGS), strict=True))
        ]
        method = blend(tiny_model, name)
        method.carry_out(method.plan(Task.of(examples, is_multi_label=True)))
        texts, labels = messages(["Look", "Look here,", "So"])
        found = ["login" in own for own in method.predict(texts)]
        return f1_score(["login" in own for own in labels], found)

    assert found_with(()) < 0.3
    assert found_with(("login",)) > 0.6
