"""The features over HTTP, from one client of a `fewshot serve DIR` that is running already."""

from contextlib import closing
from functools import cache
from pathlib import Path

import httpx2

from fewshot_core.deploy.http.limits import MAX_TEXTS

from ..timing.serving import serving
from .workbench import Workbench

_SERVER = "from fewshot_core.cli import main; main()"


@cache
def _client(bench: Workbench, folder: Path) -> httpx2.Client:
    port, _ = bench.running.enter_context(serving(_SERVER, folder))
    client = httpx2.Client(base_url=f"http://127.0.0.1:{port}", timeout=600, trust_env=False)
    client.post("/", json={"inputs": bench.texts(2)}).raise_for_status()
    return bench.running.enter_context(closing(client))


def _ask(bench: Workbench, folder: Path, size: int) -> None:
    client = _client(bench, folder)
    texts = bench.texts(size)
    with bench.clock():
        for start in range(0, size, MAX_TEXTS):
            client.post("/", json={"inputs": texts[start : start + MAX_TEXTS]}).raise_for_status()


def predict(bench: Workbench, texts: int) -> None:
    _ask(bench, bench.blend, texts)


def predict_distilled(bench: Workbench, texts: int) -> None:
    _ask(bench, bench.distilled, texts)
