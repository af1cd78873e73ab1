"""The queue in front of a saved classifier, without a socket."""

import asyncio
import threading
from concurrent.futures import ThreadPoolExecutor

import httpx2
import pytest

from fewshot_core import HandOver
from fewshot_core.core.rows import Row
from fewshot_core.deploy.http import admission
from fewshot_core.deploy.http.batching import Batcher
from fewshot_core.deploy.http.routes import build_app
from fewshot_core.methods.baselines import Embedding

from ..student.made import EXAMPLES, FRESH


class Held(HandOver):
    """Notes its batches, answers only once it is let go, and fails on one text."""

    def __init__(self, model):
        super().__init__(model)
        self.batches, self.let_go = [], threading.Event()

    def decide(self, X):
        self.batches.append([row.text for row in X])
        assert self.let_go.wait(60)
        if "poison" in self.batches[-1]:
            raise RuntimeError("cannot read poison")
        return super().decide(X)


def run(work):
    """In a thread, since a browser test may have left an event loop in this one."""
    with ThreadPoolExecutor(1) as thread:
        return thread.submit(asyncio.run, work).result()


def client_of(classifier):
    return httpx2.AsyncClient(
        transport=httpx2.ASGITransport(build_app(classifier, "it")), base_url="http://localhost"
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
