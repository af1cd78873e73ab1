"""Why a text got its label."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import expit

from fewshot_core.core.rows import Row
from fewshot_core.methods.word_effects import TRIALS, word_effects

from ..support.engine import LABELS, QUERIES, TEXTS, build

WEIGHTS = {"superb": 3.0, "pricey": -1.0}


def explained(text):
    asked = []

    def answer(rows):
        asked.extend(rows)
        shares = expit([sum(WEIGHTS.get(word.strip(",."), 0) for word in row.text.split()) for row in rows])
        return np.stack([1 - shares, shares], axis=1)

    words = word_effects(answer, Row.of(text), answer([Row.of(text)])[0])
    return {text[word.start : word.end]: word.effect for word in words}, len(asked)


def test_each_word_of_a_short_text_gets_its_own_effect():
    expected = {"Isn't": 0, "it": 0, "superb": 3, "if": 0, "pricey": -1}
    assert explained("  Isn't it superb, if pricey.")[0] == pytest.approx(expected, abs=1e-3)
    assert explained(" ... ")[0] == {}


@pytest.mark.parametrize("place", [0, 17, 39])
def test_the_word_that_matters_is_found_in_a_long_text_within_the_budget(place):
    effects, asked = explained(" ".join("superb" if n == place else f"w{n}" for n in range(40)))
    assert effects.pop("superb") == pytest.approx(3, abs=1e-3)
    assert list(effects.values()) == pytest.approx([0] * 39, abs=1e-3)
    assert asked == TRIALS + 1


@pytest.mark.parametrize("name", ["icl", "icl-cc", "knn-c"])
def test_the_parts_add_up_to_the_answer(tiny_model, name):
    found = build(name, tiny_model).fit(TEXTS, LABELS).explain(QUERIES[0])
    mixed = sum(part["weight"] * np.array(list(part["probabilities"].values())) for part in found["parts"])
    assert len(found["parts"]) == 2
    assert_allclose(mixed, list(found["probabilities"].values()), atol=1e-4)
    assert bool(found["examples"]) == (name == "knn-c")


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
