"""FR and ANS, the halves that they train on, and the neighbours that explain an answer."""

from collections import Counter

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from fewshot_core import plugins
from fewshot_core.core.progress import Stopped, monitoring
from fewshot_core.core.rows import Row
from fewshot_core.methods.knnc import calibrator, training
from fewshot_core.methods.knnc.datastore import Datastore
from fewshot_core.methods.knnc.training import Halves, split_halves

from ...support.engine import LABELS, QUERIES, TEMPLATE, TEXTS, Recorder, build, examples


def clusters(seed, gap, count=256):
    """Two classes that differ along the first axis alone, under noise on 23 others."""
    points = torch.randn(count, 24, generator=torch.Generator().manual_seed(seed))
    labels = torch.arange(count) % 2
    points[:, 0] = points[:, 0] / 4 + gap * labels
    return points, labels


def test_fr_lowers_the_loss_of_unseen_queries(monkeypatch):
    (keys, key_labels), (unseen, truths) = clusters(0, gap=2), clusters(2, gap=2)

    def train():
        return training.train_fr(keys, key_labels, *clusters(1, gap=2), 5.0, torch.Generator().manual_seed(0))

    def loss(fr):
        near, far = ((x @ fr["weight"].T + fr["bias"]).relu() for x in (unseen, keys))
        weights = torch.softmax(-(torch.cdist(near, far) ** 2) / 5, dim=1)
        return -(weights * (truths[:, None] == key_labels)).sum(dim=1).log().mean()

    trained = train()
    monkeypatch.setattr(training, "EPOCHS", 0)
    untrained = train()
    assert loss(trained) < 0.75 * loss(untrained)
    assert not any(torch.equal(trained[name], untrained[name]) for name in trained)


@pytest.mark.parametrize("reliable", ["neighbours", "language model"])
def test_ans_learns_whom_to_trust(reliable):
    gap, right = (20, 0.2) if reliable == "neighbours" else (0, 0.99)
    store, (queries, labels) = Datastore(*clusters(0, gap), classes=2), clusters(1, gap)
    answers = torch.tensor([[right, 1 - right], [1 - right, right]])[labels]
    ans = training.train_ans(store, queries, answers, labels, 5.0, True, torch.Generator().manual_seed(0))
    unseen = training.padded_inputs(store.search(clusters(2, gap)[0], 16))
    share = training.choice_weights(unseen, ans, True)[:, 0].mean()
    assert share < 0.02 if reliable == "neighbours" else share > 0.9


@settings(derandomize=True, deadline=None, max_examples=60, database=None)
@given(st.lists(st.tuples(st.integers(0, 3), st.integers(0, 7)), min_size=1, max_size=40), st.integers(0, 9))
def test_halves_are_by_example_and_by_class(texts, seed):
    targets = [label for label, _ in texts]
    halves = split_halves(texts, targets, seed)
    assert sorted(halves.first + halves.second + halves.alone) == list(range(len(texts)))
    first, second, alone = ({texts[i] for i in part} for part in (halves.first, halves.second, halves.alone))
    assert not first & second
    for label, size in Counter(label for label, _ in set(texts)).items():
        counts = [sum(text[0] == label for text in part) for part in (first, second, alone)]
        assert counts == ([0, 0, 1] if size == 1 else [size - size // 2, size // 2, 0])


def test_fr_and_ans_train_on_exchanged_halves(monkeypatch):
    seen = {}

    def fake_fr(keys, key_labels, queries, labels, *_):
        seen["fr"] = keys[:, 0].tolist(), queries[:, 0].tolist()
        return {"weight": torch.tensor([[10.0]]), "bias": torch.zeros(1)}

    def fake_ans(store, queries, *_):
        stored = store.search(torch.zeros(1, 1), 99).squared_distances[0].sqrt()
        seen["ans"] = stored.tolist(), queries[:, 0].tolist()
        return {}

    monkeypatch.setattr(training, "train_fr", fake_fr)
    monkeypatch.setattr(calibrator, "train_ans", fake_ans)
    vectors = np.arange(5, dtype="f4").repeat(2).reshape(5, 2, 1)  # an example's vectors are its number
    recipe = calibrator.CalibratorSettings(
        3, 8, 5.0, 0.5, use_fr=True, use_ans=True, use_lm=True, center=False
    )
    halves = Halves([0, 2], [1, 3], [4])
    calibrator.train(vectors, np.full((5, 2, 3), 1 / 3), np.array([0, 0, 1, 1, 2]), halves, recipe, 0)
    assert seen["fr"] == ([0, 0, 2, 2, 4, 4], [1, 1, 3, 3])
    assert seen["ans"] == ([10, 10, 30, 30, 40, 40], [0, 0, 20, 20])


def test_no_example_is_its_own_demonstration(tiny_model, backbone):
    rows = [{"text": text, "id": str(number)} for number, text in enumerate(TEXTS * 2)]
    method = build("knn-c", tiny_model, demo_sets="all").fit(rows, LABELS * 2)
    for text, row in zip(TEXTS, rows, strict=False):
        prompts = [backbone.tokenizer.decode(p.tokens) for p in method.plan_.cloze.prompts([Row.of(row)])]
        assert [(prompt.count(text), prompt.count("It was")) for prompt in prompts] == [(1, 4)] * 6


def test_too_few_examples_fall_back_and_say_so(tiny_model):
    method = build("knn-c", tiny_model).fit(TEXTS[::2], LABELS[::2])
    assert list(method.tensors_) == ["icl_answers", "template0.vectors", "leaning.share", "leaning.bias"]
    assert any("plain neighbours are used instead" in note for note in method.notes_)


def test_a_class_of_three_is_not_outvoted_by_sixty(tiny_model):
    texts = [f"Order {n} was fine." for n in range(60)] + [f"Where on earth is parcel {n}?" for n in range(3)]
    method = build("knn-c", tiny_model, use_lm=False, demo_sets=0, k=16, tau=1000.0)
    method.fit(texts, ["positive"] * 60 + ["negative"] * 3)
    assert method.predict(["Where on earth is parcel 7?"])[0] == "negative"


@pytest.mark.parametrize("stage", ["Building the datastore", "Training FR and ANS"])
def test_stop_stops_the_fit(tiny_model, backbone, stage):
    method = build("knn-c", tiny_model)
    recorder = Recorder(stop_when=lambda seen: seen.reports and seen.reports[-1][0] == stage)
    with monitoring(recorder), pytest.raises(Stopped):
        method.fit(TEXTS, LABELS)
    assert len({fraction for name, fraction in recorder.reports if name == stage}) == 1
    assert not hasattr(method, "classes_")


@pytest.mark.parametrize(
    "options", [{}, {"use_ans": False, "lam": 0.3}, {"use_lm": False}, {"k": 200, "use_ans": False}]
)
def test_neighbours_and_the_language_model_add_up_to_the_answer(tiny_model, options):
    """With one prompt the shares multiply exactly."""
    method = build("knn-c", tiny_model, demo_sets=1, **options).fit(TEXTS[:-2], LABELS[:-2])
    icl = build("icl", tiny_model, demo_sets=1).fit(TEXTS[:-2], LABELS[:-2])
    found = method.neighbourhood(Row.of(QUERIES[0]))
    votes = [sum(n.weight for n in found.after if LABELS[n.index] == label) for label in method.classes_]
    expected = votes + found.choices[0] * icl.predict_proba(QUERIES[:1])[0]
    assert_allclose(method.predict_proba(QUERIES[:1])[0], expected, atol=1e-5)


def test_neighbour_weights_are_summed_per_example_over_templates_and_sets(tiny_model):
    method = build("knn-c", tiny_model, templates=[TEMPLATE, "Just {mask}! {text}"], use_lm=False)
    found = method.fit(TEXTS, LABELS).neighbourhood(Row.of(QUERIES[0]))
    votes = [sum(n.weight for n in found.after if n.example.label == label) for label in method.classes_]
    assert_allclose(method.predict_proba(QUERIES[:1])[0], votes, atol=1e-5)
    for side in (found.before, found.after):
        assert len({n.index for n in side}) == len(side)
        assert [n.weight for n in side] == sorted((n.weight for n in side), reverse=True)
        assert sum(n.weight for n in side) == pytest.approx(1, abs=1e-5)


def test_an_example_is_at_no_distance_from_itself_as_a_query(tiny_model):
    method = build("knn-c", tiny_model).fit(TEXTS, LABELS)
    nearest = min(method.neighbourhood(Row.of(TEXTS[7])).before, key=lambda n: n.distance)
    assert (nearest.index, nearest.example.row.text) == (7, TEXTS[7])
    assert nearest.distance < 1e-3


def test_purity_is_measured_on_held_out_examples_alone(tiny_model):
    method = build("knn-c", tiny_model, demo_sets=0, k=1).fit(TEXTS, LABELS)
    assert [space.purity for space in method.spaces([])] == [None, None]
    # Each text's one neighbour is its twin among the examples, and one of the four has another label.
    for space in method.spaces(examples(TEXTS[:4], ["positive"] * 3 + ["negative"])):
        assert space.purity == 0.75
        assert_allclose(space.points[18:], space.points[:4], atol=1e-4)


@pytest.mark.parametrize("copies", [1, 4])
def test_one_text_under_two_labels_and_nothing_else_is_a_tie(tiny_model, copies):
    texts, labels = ["Fine.", "fine."] * copies, ["negative", "positive"] * copies
    method = build("knn-c", tiny_model, demo_sets=0, lam=0.0).fit(["Fine."] * len(texts), labels)
    assert method.predict_proba(["Fine."])[0] == pytest.approx([0.5, 0.5])
    assert not build("knn-c", tiny_model).fit(texts, labels).is_regularised


class FirstFour(plugins.Regulariser):
    def learn(self, keys, key_labels, queries, labels, tau, generator):
        return {"spread": keys[:, :4].std(dim=0)}

    def apply(self, vectors, weights):
        return vectors[..., :4] / weights["spread"]


def test_a_plug_in_replaces_fr_and_keeps_ans_and_the_language_model(tiny_model):
    class Narrow(plugins.KNNC):
        regulariser = FirstFour()

    method = Narrow(TEMPLATE, model=tiny_model, demo_sets=1).fit(TEXTS, LABELS)
    assert method.transform(QUERIES).shape == (len(QUERIES), 4)
    choices = method.neighbourhood(method.plan_.rows[0]).choices
    assert list(choices) == [0, 4, 8, 12, 16]
    assert choices[0] > 0
    restored = Narrow().restore(method.shareable())
    assert restored.predict_proba(QUERIES) == pytest.approx(method.predict_proba(QUERIES))
