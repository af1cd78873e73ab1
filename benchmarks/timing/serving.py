"""Measures `fewshot serve DIR` under load, on loopback. Run it on an idle machine.

python -m benchmarks.timing.serving STUDENT --texts FILE --check speed|wait|soak|start [--seconds 30]

speed: beside `predict` on the file, and a plain FastAPI route around transformers' pipeline.
wait: how long short requests take while one of three 96,000-character texts is being answered.
soak: with bad and oversized requests mixed in, every answer checked, and the server's memory watched.
start: from launching to the first answer, beside the page's in Chromium.

The clients share the machine's cores with the server.
"""

import argparse
import asyncio
import json
import socket
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import chain, count, cycle
from pathlib import Path
from statistics import median
from typing import Any

import psutil

from fewshot_core.deploy.classifier import open_classifier
from fewshot_core.deploy.file_labelling import Labelling
from fewshot_core.deploy.http.limits import MAX_BODY_BYTES
from fewshot_core.readers import Columns
from fewshot_core.readers.streaming import stream_texts

CLIENTS = 32
GOOD_FOR_EACH_BAD = 20
_OURS = "from fewshot_core.cli import main; main()"
_PLAIN = """
import sys, fastapi, pydantic, transformers, uvicorn
classify, app = transformers.pipeline("text-classification", sys.argv[2], top_k=None), fastapi.FastAPI()
class Asked(pydantic.BaseModel):
    inputs: str
@app.post("/predict")
def predict(asked: Asked):
    return classify(asked.inputs)[0]
uvicorn.run(app, host="127.0.0.1", port=int(sys.argv[4]), log_level="error")
"""
_HEAD = (
    b"POST /predict HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\n"
    b"Content-Length: %d\r\n\r\n"
)
_BAD = (
    (b"{", 400),
    (b'{"inputs": ""}', 400),
    (b'{"inputs": 7}', 422),
    (json.dumps({"inputs": [["a"]] * 33}).encode(), 422),
    (json.dumps({"inputs": "a" * 100_001}).encode(), 422),
    (b" " * (MAX_BODY_BYTES + 1), 413),
)
Case = tuple[bytes, int, dict[str, Any]]  # a request, its status, and what its first entry should have


@contextmanager
def serving(script: str, folder: Path, python: str = sys.executable) -> Iterator[tuple[int, psutil.Process]]:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    with psutil.Popen([python, "-c", script, "serve", str(folder), "--port", str(port)]) as process:
        try:
            while not _is_listening(port):
                if process.poll() is not None:
                    sys.exit("The server did not start.")
                time.sleep(0.01)
            yield port, process
        finally:
            process.terminate()


def _is_listening(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


async def client(port: int, cases: Iterator[Case], until: float, outcomes: Counter[str]) -> None:
    """Send requests until the time is up, at least one. A bare socket leaves the cores to the server."""
    reader, writer = await asyncio.open_connection("127.0.0.1", port)
    for body, status, wanted in cases:
        writer.write(_HEAD % len(body) + body)
        try:
            head = (await reader.readuntil(b"\r\n\r\n")).decode().lower()
            reply = json.loads(await reader.readexactly(int(head.split("content-length:")[1].split()[0])))
        except (OSError, asyncio.IncompleteReadError):
            outcomes["lost"] += 1
            break
        is_right = int(head.split()[1]) == status and all(
            abs(reply[0][key] - value) < 1e-4 if key == "score" else reply[0][key] == value
            for key, value in wanted.items()
        )
        outcomes["wrong" if not is_right else "answered" if status == 200 else "refused"] += 1
        if time.monotonic() > until:
            break
    writer.close()


def under_load(
    port: int, cases: Iterator[Case], seconds: float, clients: int = CLIENTS
) -> tuple[float, Counter[str]]:
    """Return texts per second, and how many requests ended in each way."""

    async def together() -> None:
        await asyncio.gather(*(client(port, cases, started + seconds, outcomes) for _ in range(clients)))

    outcomes = Counter[str]()
    started = time.monotonic()
    asyncio.run(together())
    return outcomes["answered"] / (time.monotonic() - started), outcomes


def as_predict_does(folder: Path, file: Path) -> tuple[float, list[Case]]:
    """Return `predict`'s texts per second, without its start, and its answers."""
    classifier = open_classifier(folder)
    classifier.decide(["A first text."])
    started = time.monotonic()
    pieces = list(Labelling(classifier, stream_texts(file, Columns(), classifier.classes)).pieces())
    seconds = time.monotonic() - started
    cases: list[Case] = []
    for piece in pieces:
        decided = piece.predicted.decisions
        for place, entry in enumerate(piece.entries):
            wanted = {"label": decided.predictions[place], "score": decided.confidences[place]}
            wanted["off_topic"] = decided.off_topic[place]
            cases.append((json.dumps({"inputs": entry.row.text}).encode(), 200, wanted))
    return len(cases) / seconds, cases


def speed(options: argparse.Namespace) -> None:
    on_file, cases = as_predict_does(options.folder, options.texts)
    print(f"predict on the file: {on_file:,.0f} texts per second")
    unchecked: list[Case] = [(body, status, {}) for body, status, _ in cases]  # it is not rounded to 8 bits
    servers = [("serve", _OURS, cases), ("FastAPI around pipeline", _PLAIN, unchecked)]
    for name, script, own in servers[:1] if options.no_plain else servers:
        with serving(script, options.folder) as (port, _):
            under_load(port, cycle(own), 0)
            rate, outcomes = under_load(port, cycle(own), options.seconds)
        print(f"{name}: {rate:,.0f} texts per second, {rate / on_file:.0%} of predict's. {dict(outcomes)}")


def wait(options: argparse.Namespace) -> None:
    long_texts = [[f"Number {number} of the parcels came late, and damaged. " * 2000] for number in range(3)]
    long: Case = (json.dumps({"inputs": long_texts}).encode(), 200, {})

    async def waits(port: int) -> list[float]:
        seconds: list[float] = []
        answering = asyncio.create_task(client(port, iter([long]), 0, outcomes))
        while not answering.done():
            await asyncio.sleep(0.2)
            short = json.dumps({"inputs": f"Short text number {len(seconds)}."}).encode()
            started = time.monotonic()
            await client(port, iter([(short, 200, {})]), 0, outcomes)
            seconds.append(time.monotonic() - started)
        return seconds

    outcomes = Counter[str]()
    with serving(_OURS, options.folder) as (port, _):
        started = time.monotonic()
        seconds = asyncio.run(waits(port))
        print(f"The long request took {time.monotonic() - started:.1f} s. Outcomes: {dict(outcomes)}")
    print(f"{len(seconds)} short ones: median {median(seconds):.3f} s, longest {max(seconds):.3f} s")


def with_bad_ones(cases: Sequence[Case]) -> Iterator[Case]:
    """Mix in bad requests, and new texts that no cache has seen."""
    good, bad = cycle(cases), cycle(_BAD)
    for number in count():
        new = json.dumps({"inputs": f"Ticket {number} has not been seen before."}).encode()
        yield from chain((next(good) for _ in range(GOOD_FOR_EACH_BAD)), [(*next(bad), {}), (new, 200, {})])


def soak(options: argparse.Namespace) -> None:
    cases = with_bad_ones(as_predict_does(options.folder, options.texts)[1])
    total = Counter[str]()
    with serving(_OURS, options.folder) as (port, process):
        for tenth in range(1, 11):
            total += under_load(port, cases, options.seconds / 10)[1]
            print(f"{10 * tenth}%: {process.memory_info().rss / 1e6:.0f} MB, {dict(total)}", flush=True)
    sys.exit(bool(total["wrong"] or total["lost"]))


def start(options: argparse.Namespace) -> None:
    from playwright.sync_api import sync_playwright

    from tests.browser.driver import App, Server, launch_chromium

    for _ in range(2):  # the second launch counts, when the files are in the system's cache
        started = time.monotonic()
        with serving(_OURS, options.folder, options.python) as (port, _):
            under_load(port, iter([(b'{"inputs": "A text."}', 200, {})]), 0, clients=1)
            ours = time.monotonic() - started
    print(f"serve DIR: {ours:.2f} s to the first answer")
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        browser = launch_chromium(playwright)
        for _ in range(2):
            app, started = App(browser.new_page()), time.monotonic()
            server = Server(Path(folder, "sessions.db"), options.model, FEWSHOT_CACHE=folder).start()
            try:
                app.visit(server.url).page.locator(".card .label").first.wait_for()
                page = time.monotonic() - started
            finally:
                app.page.close()
                server.stop()
    print(f"The page: {page:.2f} s, or {page / ours:.1f} times as long")


if __name__ == "__main__":
    checks = {check.__name__: check for check in (speed, wait, soak, start)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="A student with one label a text.")
    parser.add_argument("--texts", type=Path, default=Path("examples/data/pool.csv"))
    parser.add_argument("--check", choices=checks, required=True)
    parser.add_argument("--seconds", type=float, default=30, help="Of load.")
    parser.add_argument("--no-plain", action="store_true", help="For speed: leave out the plain route.")
    parser.add_argument("--python", default=sys.executable, help="For start: that of a small install.")
    parser.add_argument("--model", default="FacebookAI/roberta-base", help="For start: the page's.")
    arguments = parser.parse_args()
    checks[arguments.check](arguments)
