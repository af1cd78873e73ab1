"""The queues, the health check and the metrics of a server in this process."""

import asyncio
import threading
from concurrent.futures import ThreadPoolExecutor

import httpx2
import pytest
import uvicorn
from prometheus_client.parser import text_string_to_metric_families

from fewshot_core import HandOver
from fewshot_core.core.progress import checkpoint
from fewshot_core.core.rows import Row
from fewshot_core.deploy.classifier import as_classifier
from fewshot_core.deploy.http import admission, limits, routes, server
from fewshot_core.deploy.http.batching import Batcher
from fewshot_core.deploy.http.routes import build_app
from fewshot_core.methods.baselines import Embedding
from fewshot_core.runtime.owner import OWNER

from ..student.made import EXAMPLES, FRESH
from ..support.messages import messages


class Held:
    """A classifier that notes its batches, answers only once it is let go, and fails on one text."""

    def __init__(self, model):
        self._classifier = as_classifier(model)
        self.batches = []
        self.let_go = threading.Event()

    def __getattr__(self, name):
        return getattr(self._classifier, name)

    def decide(self, X):
        self.batches.append([row.text for row in X])
        assert self.let_go.wait(60)
        if "poison" in self.batches[-1]:
            raise RuntimeError("cannot read poison")
        return self._classifier.decide(X)


def run(work):
    """In a thread, since a browser test may have left an event loop in this one."""
    with ThreadPoolExecutor(1) as thread:
        return thread.submit(asyncio.run, work).result()


def client_of(classifier):
    app = build_app(classifier, "it", commit="5d41")
    return httpx2.AsyncClient(transport=httpx2.ASGITransport(app), base_url="http://localhost")


@pytest.fixture(autouse=True)
def with_held_classifiers(monkeypatch):
    monkeypatch.setattr(
        routes, "as_classifier", lambda model: model if isinstance(model, Held) else as_classifier(model)
    )


async def until(condition):
    async with asyncio.timeout(60):
        while not condition():
            await asyncio.sleep(0.001)


def test_waiting_requests_share_a_pass_and_only_the_one_at_fault_fails(classifier, caplog):
    held = Held(classifier)

    async def work():
        batcher = Batcher(held, lambda _: None)
        first = batcher.submit([Row.of(FRESH[0])])
        await until(lambda: held.batches)
        requests = [FRESH[1:4], ["withdrawn"], [FRESH[4]], ["poison"]]
        waiting = [batcher.submit(list(map(Row.of, texts))) for texts in requests]
        waiting.pop(1).cancel()
        held.let_go.set()
        return await asyncio.gather(first, *waiting, return_exceptions=True)

    *answered, failed = run(work())
    assert held.batches[:2] == [[FRESH[0]], [FRESH[1], FRESH[4], "poison", FRESH[2], FRESH[3]]]
    assert [answer.labels for own in answered for answer in own] == HandOver(classifier).decide(
        FRESH[:5]
    ).labels
    assert failed.status == 424
    assert "RuntimeError" in caplog.text
    assert "poison" not in caplog.text


@pytest.mark.parametrize(("limit", "value"), [("MAX_REQUESTS", 1), ("MAX_WAITING_BYTES", 30)])
def test_a_full_queue_refuses_at_once_and_then_recovers(limit, value, classifier, monkeypatch):
    monkeypatch.setattr(admission, limit, value)
    held = Held(classifier)

    async def work():
        async with client_of(held) as client:
            first = asyncio.create_task(client.post("/predict", json={"inputs": "my box"}))
            await until(lambda: held.batches)
            refused = await client.post("/predict", json={"inputs": "my box"})
            held.let_go.set()
            return refused, await first, await client.post("/predict", json={"inputs": "my box"})

    replies = run(work())
    assert [reply.status_code for reply in replies] == [429, 200, 200]
    assert replies[0].json()["error_type"] == "Overloaded"


def test_pairs_with_several_labels_come_in_either_clients_form(tiny_model):
    pairs = [
        {"text": text, "text_b": ("now", "later")[n // 2 % 2]} for n, (text, _) in enumerate(EXAMPLES[:40])
    ]
    labels = [[label, pair["text_b"]] for pair, (_, label) in zip(pairs, EXAMPLES, strict=False)]
    model = Embedding(sentence_model=tiny_model).fit(pairs, labels)

    async def work():
        async with client_of(HandOver(model)) as client:
            return (
                await client.post("/predict", json={"inputs": [FRESH[0], "now"]}),
                await client.post("/", json={"inputs": {"text": FRESH[0], "text_pair": "now"}}),
                await client.post("/predict", json={"inputs": FRESH[0]}),
            )

    tei, hub, half = (reply.json() for reply in run(work()))
    assert hub == [tei]
    (wanted,) = model.predict([{"text": FRESH[0], "text_b": "now"}])
    assert sorted(entry["label"] for entry in tei if entry["applies"]) == wanted
    assert len(wanted) == 2
    assert "reads pairs" in half["error"]


def test_a_short_request_is_answered_in_the_middle_of_a_long_one(classifier):
    class Slow(Held):
        def decide(self, X):
            with OWNER.section():
                self.batches.append(X)
                while len(X[0].text) > 1000 and not self.let_go.wait(0.001):
                    checkpoint()
                return self._classifier.decide(X)

    slow = Slow(classifier)

    async def work():
        batcher = Batcher(slow, lambda _: None)
        long = batcher.submit([Row.of("my late parcel " * 100)])
        await until(lambda: slow.batches)
        try:
            await asyncio.wait_for(batcher.submit([Row.of(FRESH[0])]), 60)
            assert not long.done()
        finally:
            slow.let_go.set()
        assert len(await long) == 1

    run(work())


def test_a_classifier_that_breaks_fails_its_health_check_until_it_works_again(classifier):
    class Breaking(Held):
        def decide(self, X):
            decided = self._classifier.decide(X)
            decided.probabilities[:] *= 1 if self.let_go.is_set() else float("nan")
            return decided

    breaking = Breaking(classifier)

    async def work():
        async with client_of(breaking) as client:
            assert (await client.get("/health")).json()["error_type"] == "Unhealthy"
            breaking.let_go.set()
            assert (await client.get("/health")).status_code == 200
            breaking.let_go.clear()
            assert (await client.post("/predict", json={"inputs": "my box"})).status_code == 424
            assert (await client.get("/health")).status_code == 503

    run(work())


def test_metrics_show_drift_and_the_guarantee_is_withdrawn(student_folder):
    async def metrics_after(client, texts):
        for start in range(0, len(texts), 32):
            assert (await client.post("/", json={"inputs": texts[start : start + 32]})).status_code == 200
        families = text_string_to_metric_families((await client.get("/metrics")).text)
        return {(s.name, *s.labels.values()): s.value for family in families for s in family.samples}

    async def work():
        async with client_of(as_classifier(student_folder)) as client:
            assert (await metrics_after(client, []))["fewshot_drift",] == 0
            found = await metrics_after(client, [text for text, _ in messages(320, seed=9)[:96]])
            assert (found["fewshot_texts_total",], found["fewshot_requests_total", "200"]) == (96, 3)
            assert found["fewshot_drift",] == 0
            info = (await client.get("/info")).json()
            assert (info["promise"]["max_error"], info["model_sha"]) == (0.1, "5d41")
            found = await metrics_after(client, [f"Which river flows through town {n}?" for n in range(96)])
            assert found["fewshot_drift_moved", "distance"] == 1
            assert (await client.get("/info")).json()["promise"] is None

    run(work())


@pytest.mark.parametrize("sent", [b"", b"GET /docs HTTP/1.1\r\nHost: localhost\r\n\r\n"])
def test_unfinished_headers_end_the_connection(sent, classifier, monkeypatch):
    monkeypatch.setattr(limits, "HEADER_SECONDS", 0.3)
    config = uvicorn.Config(
        build_app(classifier, "it"),
        "127.0.0.1",
        0,
        http=server._Connection,
        log_config=None,
        timeout_keep_alive=600,
    )
    running = uvicorn.Server(config)

    async def work():
        serving = asyncio.create_task(running.serve())
        await until(lambda: running.started)
        reader, writer = await asyncio.open_connection(*running.servers[0].sockets[0].getsockname())
        writer.write(sent + b"POST /predict HTTP/1.1\r\nHost: loc")
        try:
            return await asyncio.wait_for(reader.read(), 60)
        finally:
            writer.close()
            running.should_exit = True
            await serving

    assert run(work()).count(b"HTTP/1.1 200") == bool(sent)
