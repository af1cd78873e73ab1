"""No work is done twice, and what is shared is charged to everyone who uses it."""

from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest
from numpy.testing import assert_allclose

from fewshot_core.core import progress
from fewshot_core.core.cache import ByteCache
from fewshot_core.core.progress import Monitor, checkpoint, monitoring, report, span, stopwatch
from fewshot_core.methods.contract import Task

from ..support.engine import LABELS, QUERIES, TEXTS, Recorder, build, examples


@pytest.fixture
def clock(monkeypatch):
    """A clock that moves only when a test moves it."""
    fake = SimpleNamespace(now=0.0)
    monkeypatch.setattr(progress, "time", SimpleNamespace(perf_counter=lambda: fake.now))
    return fake


@pytest.fixture
def encoded(backbone, clock, monkeypatch):
    """Every prompt that reaches the model, as text. Each takes one second on the test's clock."""
    prompts, encode = [], backbone.encoder.encode

    def spy(batch, *contexts):
        prompts.extend(backbone.tokenizer.decode(prompt.tokens) for prompt in batch)
        clock.now += len(batch)
        return encode(batch, *contexts)

    monkeypatch.setattr(backbone.encoder, "encode", spy)
    return prompts


@pytest.mark.parametrize("change", [{"k": 2}, {"tau": 50.0}, {"lam": 0.9}, {"use_ans": True}])
def test_changing_a_neighbour_setting_needs_no_forward_pass(tiny_model, backbone, change):
    start = backbone.tokens_encoded
    method = build("knn-c", tiny_model, use_ans=False, lam=0.5).fit(TEXTS, LABELS)
    before, tokens = method.predict_proba(QUERIES), backbone.tokens_encoded
    after = method.set_params(**change).fit(TEXTS, LABELS).predict_proba(QUERIES)
    assert start < tokens == backbone.tokens_encoded
    assert abs(after - before).max() > 1e-4


def test_icl_calibrated_icl_and_knnc_share_forward_passes_and_each_pays(tiny_model, encoded):
    methods = [build(name, tiny_model).fit(TEXTS, LABELS) for name in ("icl", "icl-cc", "knn-c")]
    encoded.clear()
    for method in methods:
        with stopwatch() as watch:
            method.predict(QUERIES)
        assert len(encoded) == len(QUERIES) * 2
        assert watch.seconds == pytest.approx(len(encoded))


def test_editing_an_example_recomputes_only_what_depends_on_it(tiny_model, backbone, encoded):
    method = build("knn-c", tiny_model).fit(TEXTS, LABELS)
    before = set(encoded)
    costs = []
    for number in range(6):
        encoded.clear()
        method.fit([*TEXTS[:number], f"Edit {number}.", *TEXTS[number + 1 :]], LABELS)
        assert not before & set(encoded)
        shown = [demo.row.text for demos in method.plan_.cloze.demonstrations.sets for demo in demos]
        was_shown = sum(TEXTS[number] in prompt for prompt in before) > 3
        if not was_shown and f"Edit {number}." not in shown:
            costs.append(len(encoded))
    # Its own two prompts, and at most two more in which it stands in for a demonstration.
    assert costs
    assert all(2 <= cost <= 4 for cost in costs)


def test_cached_demonstrations_are_encoded_once(tiny_model, backbone, monkeypatch):
    contexts, encode = [], backbone.encoder.encode_context
    monkeypatch.setattr(backbone.encoder, "encode_context", lambda t: contexts.append(t) or encode(t))
    method = build("icl", tiny_model, demo_encoding="cached").fit(TEXTS, LABELS)
    for query in QUERIES:
        method.predict([query])
    assert len(contexts) == 2


@pytest.mark.parametrize("kind", ["roberta", "modernbert"])
def test_threads_can_share_a_backbone(tiny_models, kind):
    method = build("icl", tiny_models[kind]).fit(TEXTS, LABELS)
    expected = method.predict_proba(TEXTS)
    method.plan_.cloze.backbone.clear_caches()
    with ThreadPoolExecutor(4) as pool:
        assert_allclose(
            list(pool.map(lambda text: method.predict_proba([text])[0], TEXTS)), expected, atol=1e-4
        )


def test_the_cache_drops_the_least_recently_used_to_stay_in_bounds():
    cache = ByteCache(35_000)
    for key in "abc":
        cache.put(key, key.upper(), 10_000)
    cache.get("a")
    cache.put("c", "again", 10_000)
    cache.put("d", "D", 10_000)
    assert [cache.get(key) for key in "abcd"] == ["A", None, "again", "D"]
    cache.clear()
    assert cache.get("a") is None


def test_empty_entries_cannot_fill_the_cache_without_end():
    cache = ByteCache(10_000)
    for key in range(10_000):
        cache.put(key, True, 0)
    assert 0 < sum(bool(cache.get(key)) for key in range(10_000)) < 100


def test_waiting_at_a_checkpoint_is_not_charged(clock):
    class Waiting(Monitor):
        def checkpoint(self):
            clock.now += 100

    with monitoring(Waiting()), stopwatch() as outer:
        clock.now += 1
        with stopwatch() as inner:
            clock.now += 2
            checkpoint()
    assert (outer.seconds, inner.seconds) == (3, 2)


def test_nested_spans_share_out_the_progress():
    recorder = Recorder()
    with monitoring(recorder), span(0.5, 1.0, "Outer"), span(0.0, 0.5):
        report(0.5)
    assert recorder.reports == [("Outer", fraction) for fraction in (0.5, 0.5, 0.625, 0.75, 1.0)]


@pytest.mark.parametrize(("classes", "sets"), [(2, 4), (7, 4), (8, 3), (10, 2), (15, 1)])
def test_auto_takes_fewer_demonstration_sets_as_each_gets_longer(
    tiny_model, backbone, monkeypatch, classes, sets
):
    labels = [f"topic {chr(97 + i % classes)}" for i in range(4 * classes)]
    task = Task.of(examples([str(i) for i in range(len(labels))], labels))
    auto = {"demo_sets": "auto", "label_words": {label: label[-1] for label in labels}}

    def taken():
        return [build(name, tiny_model, **auto).plan(task).settings["demo_sets"] for name in ("icl", "knn-c")]

    monkeypatch.setattr(type(backbone.hardware), "is_gpu", False)  # a GPU takes every set
    assert taken() == [sets, 0], "they harm KNN-C on a shallow model"
    monkeypatch.setattr(backbone, "depth", 12)
    assert taken() == [sets, sets]
    monkeypatch.setattr(type(backbone.hardware), "is_gpu", True)
    assert taken() == [4, 4], "all that four examples a class give"
