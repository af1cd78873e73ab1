"""The features over HTTP, from one client of a `fewshot serve DIR` that is running already."""

from contextlib import closing
from functools import cache
from pathlib import Path

import httpx

from fewshot_core.deploy.http.limits import MAX_TEXTS

from ..timing.serving import serving
from .trial import Trial

_SERVER = "from fewshot_core.cli import main; main()"


@cache
def _client(trial: Trial, folder: Path) -> httpx.Client:
    port, _ = trial.running.enter_context(serving(_SERVER, folder))
    client = httpx.Client(base_url=f"http://127.0.0.1:{port}", timeout=600, trust_env=False)
    client.post("/", json={"inputs": trial.texts(2)}).raise_for_status()
    return trial.running.enter_context(closing(client))


def _ask(trial: Trial, folder: Path, size: int) -> None:
    client = _client(trial, folder)
    texts = trial.texts(size)
    with trial.clock():
        for start in range(0, size, MAX_TEXTS):
            client.post("/", json={"inputs": texts[start : start + MAX_TEXTS]}).raise_for_status()


def predict(trial: Trial, texts: int) -> None:
    _ask(trial, trial.blend, texts)


def predict_distilled(trial: Trial, texts: int) -> None:
    _ask(trial, trial.distilled, texts)
