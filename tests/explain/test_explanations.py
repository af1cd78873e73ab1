"""Why a text got its label."""

from itertools import pairwise

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import expit, logit

from fewshot_core.core.rows import Row
from fewshot_core.explain.similar import example_vectors, most_similar, shows_similar_examples
from fewshot_core.methods.base import Method
from fewshot_core.methods.contract import Description
from fewshot_core.methods.explaining.explanation import Explanation
from fewshot_core.methods.explaining.word_effects import MOST_SENTENCES, spans_to_measure, without

from ..support.engine import LABELS, QUERIES, TEXTS, build


class Formula(Method):
    """Its words act on each other, so that no effect can be had by subtraction."""

    description = Description("formula", "Formula", "Counts a few words.")

    def answer(self, rows):
        shares = expit([log_odds(row.whole_text) for row in rows])
        return np.stack([1 - shares, shares], axis=1)


def log_odds(text):
    return 3 * ("superb" in text) * (1 if "not" in text.split() else 2) - ("pricey" in text)


def marks_of(text, text_b=None):
    found = Formula().fit(["x", "y"], ["bad", "good"]).explain({"text": text, "text_b": text_b})
    return [
        {own[mark["start"] : mark["end"]]: mark["effect"] for mark in found[key]}
        for key, own in (("words", text), ("words_b", text_b))
    ]


def test_each_word_gets_the_effect_of_leaving_it_out():
    expected = {"Isn't": 0, "it": 0, "superb": 6, "if": 0, "pricey": -1}
    assert marks_of("  Isn't it superb, if pricey.")[0] == pytest.approx(expected, abs=1e-3)
    assert marks_of(" ... ")[0] == marks_of("superb")[0] == {}


def test_every_word_of_sixty_is_measured():
    words = [{5: "not", 30: "superb", 31: "pricey"}.get(n, f"w{n}") for n in range(60)]
    expected = dict.fromkeys(words, 0) | {"not": -3, "superb": 3, "pricey": -1}
    assert marks_of(" ".join(words))[0] == pytest.approx(expected, abs=1e-3)


def test_both_texts_of_a_pair_are_explained():
    first, second = marks_of("It is pricey", "but superb")
    assert first | second == pytest.approx({"It": 0, "is": 0, "pricey": -1, "but": 0, "superb": 6}, abs=1e-3)
    assert list(second) == ["but", "superb"]


def test_a_long_text_is_marked_by_sentence():
    filler = [f"Sentence {n} costs 2.5 euros, no more." for n in range(12)]
    marks = marks_of(" ".join(filler) + ' "It is superb!"\nA last line, so pricey')[0]
    expected = dict.fromkeys(filler, 0) | {'"It is superb!"': 6, "A last line, so pricey": -1}
    assert marks == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize(
    "text", ["word " * 20_000, "So. " * 25_000, "很好。" * 33_000, "a" + " " * 90_000 + "b " * 70], ids=len
)
def test_the_longest_texts_need_few_trials_and_are_covered(text):
    spans = spans_to_measure(Row.of(text))
    assert 2 <= len(spans) <= MOST_SENTENCES
    assert all(first.end <= second.start for first, second in pairwise(spans))
    assert without(Row.of(text), spans).text == ""


def test_marks_come_in_batches_and_none_changes_later(tiny_model):
    method, row = build("knn-c", tiny_model).fit(TEXTS, LABELS), Row.of(QUERIES[1])
    begun = Explanation.begun(method, method.predict_proba, method.class_names_, row)
    steps = [step.as_json()["words"] for step in (begun, *begun.measuring(method.predict_proba))]
    assert [len(words) for words in steps] == [0, 4, 8, 11]
    assert steps[1] == steps[-1][:4]


def test_with_several_labels_each_has_its_own_marks(tiny_model):
    labels = [
        [label, "long"] if len(text) > 20 else [label] for text, label in zip(TEXTS, LABELS, strict=True)
    ]
    method = build("knn-c", tiny_model, label_words=None).fit(TEXTS, labels)
    method.threshold_ = np.sort(method.predict_proba([QUERIES[0]])[0])[-2] - 1e-6
    found = method.explain(QUERIES[0])
    assert sorted(found["labels"]) == method.predict([QUERIES[0]])[0]
    falls = logit(method.predict_proba([QUERIES[0]])[0]) - logit(method.predict_proba(["A gem."])[0])
    expected = {label: falls[method.class_names_.index(label)] for label in found["labels"]}
    assert len(expected) >= 2
    assert found["words"][1]["effects"] == pytest.approx(expected, abs=1e-3)


def test_the_passage_that_decided_is_the_one_most_for_the_label(tiny_model):
    method = build("pv-zero", tiny_model).fit(TEXTS, LABELS)
    text = " ".join(TEXTS * 4)
    found = Explanation.begun(method, method.predict_proba, method.class_names_, Row.of(text)).as_json()
    passages = [text[passage["start"] : passage["end"]] for passage in found["passages"]]
    alone = method.predict_proba(passages)[:, method.class_names_.index(found["label"])]
    assert len(passages) > 1
    assert [passage["decided"] for passage in found["passages"]] == [p == alone.max() for p in alone]
    assert method.explain(QUERIES[0])["passages"] == []


@pytest.mark.parametrize("name", ["embedding", "fine-tune"])
def test_an_example_is_most_similar_to_itself(tiny_model, name):
    method = build(name, tiny_model).fit(TEXTS, LABELS)
    assert shows_similar_examples(method)
    assert most_similar(method, example_vectors(method), Row.of(TEXTS[7]))[0].row.text == TEXTS[7]


@pytest.mark.parametrize("name", ["icl", "icl-cc", "knn-c"])
def test_the_parts_add_up_to_the_answer(tiny_model, name):
    method = build(name, tiny_model).fit(TEXTS, LABELS)
    found = method.explain(QUERIES[0])
    mixed = sum(part["weight"] * np.array(list(part["probabilities"].values())) for part in found["parts"])
    assert len(found["parts"]) == 2
    assert_allclose(mixed, list(found["probabilities"].values()), atol=1e-4)
    assert bool(found["examples"]) == (name == "knn-c")
    assert not shows_similar_examples(method)


def test_knnc_hands_out_its_vectors_and_neighbours(tiny_model):
    method = build("knn-c", tiny_model).fit(TEXTS, LABELS)
    stored, queries = method.transform(TEXTS), method.transform(QUERIES)
    distances, indices = method.kneighbors(QUERIES, n_neighbors=3)
    expected = np.linalg.norm(queries[:, None] - stored, axis=2)
    assert (stored.shape, method.transform([]).shape) == ((18, 32), (0, 32))
    assert indices.tolist() == expected.argsort(axis=1)[:, :3].tolist()
    assert_allclose(distances, np.sort(expected)[:, :3], atol=1e-3)
    assert (method.kneighbors(return_distance=False) != np.arange(18)[:, None]).all()


def test_k_max_sets_what_ans_weighs(tiny_model):
    method = build("knn-c", tiny_model, k_max=10).fit(TEXTS, LABELS)
    assert list(method.neighbourhood(Row.of(QUERIES[0])).choices) == [0, 4, 8, 10]
