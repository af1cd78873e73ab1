"""KNN-C's equations 4 to 8 on cases worked by hand, and the whole method against plain loops."""

import math

import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose
from torch import tensor

from fewshot_core.core.rows import Row
from fewshot_core.methods.knnc import datastore, equations
from fewshot_core.methods.knnc.datastore import Datastore
from fewshot_core.methods.knnc.training import choice_weights

from ...support.engine import LABELS, TEXTS, WORDS, build, oracle, softmax


@pytest.fixture(params=[True, False], ids=["faiss", "torch"])
def either_search(request, monkeypatch):
    if request.param and not datastore.USE_FAISS:
        pytest.skip("FAISS is not used on this platform")
    monkeypatch.setattr(datastore, "USE_FAISS", request.param)


def test_equation_4(either_search):
    store = Datastore(tensor([[3.0, 4], [1, 0], [1, 2], [0, 2]]), tensor([1, 0, 0, 1]), classes=2)
    found = store.search(tensor([[0.0, 0]]), 4)
    assert found.rows.tolist() == [[1, 3, 2, 0]]
    assert found.squared_distances.tolist() == [[1, 4, 5, 25]]
    # With k = 3 and tau = 5: e^-0.2 + e^-1 = 1.186610 against e^-0.8 = 0.449329.
    assert_allclose(store.distribution(found, 3, 5.0), [[0.725339, 0.274661]], atol=1e-6)
    assert store.distribution(found, 1, 5.0).tolist() == [[1, 0]]


def test_equation_4_survives_distances_that_underflow(either_search):
    store = Datastore(tensor([[100.0], [101.0]]), tensor([0, 1]), classes=2)
    assert_allclose(store.distribution(store.search(tensor([[0.0]]), 2), 2, 5.0), [[1, 0]], atol=1e-6)


def test_votes_do_not_follow_the_larger_class(either_search):
    keys = tensor([[1.0]] * 60 + [[-1.0]] * 3)
    store = Datastore(keys, tensor([0] * 60 + [1] * 3), classes=2)
    assert_allclose(store.distribution(store.search(tensor([[0.0]]), 63), 63, 5.0), [[0.5, 0.5]], atol=1e-6)
    # Three of the small class and five of the large are among the nearest eight.
    assert store.distribution(store.search(tensor([[-0.1]]), 8), 8, 5.0)[0, 1] > 0.9


def test_equation_5():
    assert_allclose(equations.interpolate(tensor([[1.0, 0]]), tensor([[0.2, 0.8]]), 0.25), [[0.8, 0.2]])


def test_equation_6_takes_distances_and_running_counts_of_labels():
    inputs = equations.selection_inputs(tensor([[1.0, 4, 9, 16, 25]]), tensor([[2, 2, 0, 2, 1]]))
    assert inputs.tolist() == [[1, 2, 3, 4, 5, 1, 1, 2, 2, 3]]


def test_equation_6_is_a_softmax_over_two_layers():
    ans = {
        "weight1": tensor([[1.0, 1], [1, -1]]),
        "bias1": tensor([-1.0, 0]),
        "weight2": tensor([[1.0, 9], [0, 9], [0.5, 9], [0, 9], [0, 9]]),
        "bias2": tensor([0.0, 0, 0, 0, -1]),
    }
    # The hidden layer is ReLU(1 + 2 - 1, 1 - 2) = (2, 0).
    assert_allclose(choice_weights(tensor([[1.0, 2]]), ans, True)[0], softmax([2, 0, 1, 0, -1]), atol=1e-6)
    assert_allclose(
        choice_weights(tensor([[1.0, 2]]), ans, False)[0], [0, *softmax([0, 1, 0, -1])], atol=1e-6
    )


def test_equation_7():
    mixed = equations.aggregate(tensor([[0.5, 0.3, 0.2]]), tensor([[[0.2, 0.8], [1, 0], [0.5, 0.5]]]))
    assert_allclose(mixed, [[0.5, 0.5]], atol=1e-6)


def test_equation_8():
    fr = {"weight": tensor([[1.0, 2, 0], [0, -1, 1]]), "bias": tensor([0.5, -2])}
    assert equations.regularise(tensor([[1.0, 2, 3]]), fr).tolist() == [[5.5, 0]]


@pytest.mark.parametrize("k", [1, 16, 500])
def test_search_is_exact_and_stops_at_the_size_of_the_datastore(either_search, k):
    rng = np.random.default_rng(0)
    keys, queries = (rng.normal(10, 1, (count, 8)).astype("f4") for count in (60, 520))
    found = Datastore(tensor(keys), torch.arange(60) % 3, classes=3).search(tensor(queries), k)
    squared = np.array([[math.dist(query, key) ** 2 for key in keys.tolist()] for query in queries.tolist()])
    assert_allclose(found.squared_distances, np.sort(squared)[:, :k], rtol=1e-5)
    assert_allclose(found.squared_distances, np.take_along_axis(squared, found.rows.numpy(), 1), rtol=1e-5)
    assert torch.equal(found.labels, found.rows % 3)


def plain_knn(neighbours, tau):
    """`neighbours` are (distance, label) pairs."""
    weights = softmax([-(distance**2) / tau for distance, _ in neighbours])
    pairs = list(zip(weights, neighbours, strict=True))
    return np.array([sum(weight for weight, (_, label) in pairs if label == name) for name in WORDS])


def plain_read(method, model, text):
    """Per set, the mask vector and the language model's answer, from transformers."""
    vectors, answers = [], []
    for number in range(2):
        demos = method.plan_.cloze.demonstrations.for_row(number, Row.of(text))
        prompt = "".join(f"{demo.row.text} It was {WORDS[demo.label]}.</s>" for demo in demos)
        vector, logits = model.at_mask(model.tokens(f"{prompt}{text} It was <mask>."))
        vectors.append(vector)
        answers.append(softmax([logits[model.word(word)[0]] for word in WORDS.values()]))
    return np.array(vectors), np.array(answers)


@pytest.mark.parametrize(
    ("fr", "ans", "center"),
    [(False, False, False), (True, False, True), (True, True, False), (True, True, True)],
)
def test_the_whole_method_matches_plain_loops(tiny_model, fr, ans, center):
    method = build("knn-c", tiny_model, use_fr=fr, use_ans=ans, center=center, k=5, tau=3.0, lam=0.3)
    method.fit(TEXTS, LABELS)
    learned = {name.removeprefix("template0."): value for name, value in method.tensors_.items()}
    keys = np.array([plain_read(method, oracle(tiny_model), text)[0] for text in TEXTS])
    queries, language_model = plain_read(method, oracle(tiny_model), "A small gem.")
    if center:
        keys, queries = keys - keys.mean(axis=0), queries - keys.mean(axis=0)
    if fr:
        assert learned["fr.weight"].shape[0] == 32
        keys, queries = (
            np.maximum(0, x @ learned["fr.weight"].T + learned["fr.bias"]) for x in (keys, queries)
        )

    expected = []
    for query, answer in zip(queries, language_model, strict=True):
        near = sorted((math.dist(query, key), LABELS[i]) for i in range(len(TEXTS)) for key in keys[i])
        if not ans:
            expected.append(0.7 * plain_knn(near[:5], 3.0) + 0.3 * answer)
            continue
        counts = [len({label for _, label in near[:count]}) for count in range(1, 17)]
        inputs = [distance for distance, _ in near[:16]] + counts
        hidden = np.maximum(0, learned["ans.weight1"] @ inputs + learned["ans.bias1"])
        shares = softmax(learned["ans.weight2"] @ hidden + learned["ans.bias2"])
        expected.append(np.dot(shares, [answer, *(plain_knn(near[:k], 3.0) for k in (4, 8, 12, 16))]))
    assert_allclose(method.predict_proba(["A small gem."])[0], np.mean(expected, axis=0), atol=1e-4)
