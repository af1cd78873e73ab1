"""Time the answers of ten hosted visitors who type, each on a task of their own, while another trains.

python -m benchmarks.load

Latency runs from a visitor's last key until PV-Zero, ICL and KNN-C have all given their final answers. The
server runs on loopback, and the benchmark needs Linux.
"""

import argparse
import asyncio
import random
import re
import tempfile
import time
from pathlib import Path

import numpy as np

from fewshot_core.app.starters import starters
from fewshot_core.core.splits import draw_shots
from fewshot_core.evaluation.experiment import Experiment
from fewshot_core.store.database import Database
from fewshot_core.store.records import Session
from fewshot_core.store.sessions import Sessions
from tests.browser.driver import Server
from ui.framework import html
from ui.framework.visits import owner_of, resume_codes

from .support.visitor import Visitor

SHOTS = 4  # an answer's cost depends on the demonstration sets, not on the shots
WORD_SECONDS = 0.25
THINKING_SECONDS = (10, 30)
UNTUNED = ("pv-zero", "icl", "knn-c")


class Typist(Visitor):
    """A visitor whose classes carry its number, so that an answer meant for another is known at once."""

    def __init__(self, server: Server, number: int, trains: bool = False) -> None:
        singles = [starters()[name].experiment for name in ("reviews", "tickets", "questions")]
        task = singles[number % len(singles)]
        names = {label: f"{label}-{number}" for label in task.classes}
        drawn = draw_shots(task.train, SHOTS, number)[0]
        train = tuple(example.labelled(names[example.label]) for example in drawn)
        words = {names[label]: word for label, word in task.label_words.items()}
        experiment = Experiment.of(
            train, train[:1], label_words=words, templates=task.templates, methods=UNTUNED, seed=number
        )
        if trains:
            experiment = experiment.with_setup(
                methods=("consprompt",), settings={"consprompt": {"steps": 10_000}}
            )
        (code,) = resume_codes("")
        sessions = Sessions(Database(server.database), owner_of(code))
        super().__init__(server.url, code, sessions.create(Session(f"Visitor {number}", experiment)))
        self._classes = set(names.values())
        self._texts = [example.row.text for example in task.test]
        self._rng = random.Random(number)

    async def keep_typing(self, seconds: float, thinking: tuple[float, float]) -> list[float]:
        """Type texts word by word for `seconds`, and return how long each took to be answered."""
        latencies = []
        end = time.monotonic() + seconds
        await asyncio.sleep(self._rng.uniform(0, thinking[1]))
        while time.monotonic() < end:
            words = f"{self._rng.choice(self._texts)} {self._rng.randrange(10**4)}".split()
            for count in range(1, len(words) + 1):
                await asyncio.sleep(WORD_SECONDS)
                started = time.monotonic()
                await self.type(text := " ".join(words[:count]))
            await self.refresh_until("cards", html.fill('aria-busy="false" data-query="{}"', text[:200]))
            latencies.append(time.monotonic() - started)
            self.check_answers()
            await asyncio.sleep(min(self._rng.uniform(*thinking), max(0.0, end - time.monotonic())))
        return latencies

    def check_answers(self) -> None:
        cards = self.shown["cards"]
        labels = set(re.findall(r'<div class="bar"[^>]*><span title="([^"]*)"', cards))
        if not labels <= self._classes or cards.count('class="verdict"') != len(UNTUNED):
            raise RuntimeError(f"Expected {len(UNTUNED)} answers among {self._classes}, but got: {cards}")


async def watch_memory(server: Server, seconds: float) -> list[str]:
    """Return the server's resident gigabytes at the start, and after each fifth of the time."""
    found = []
    for pause in (0, *[seconds / 5] * 5):
        await asyncio.sleep(pause)
        kilobytes = Path(f"/proc/{server.process.pid}/status").read_text().split("VmRSS:")[1].split()[0]
        found.append(f"{int(kilobytes) * 1024 / 1e9:.2f}")
    return found


def show(title: str, latencies: list[float]) -> None:
    median, worst = np.percentile(latencies, [50, 95])
    print(f"| {title} | {len(latencies)} | {median:.1f} s | {worst:.1f} s |", flush=True)


async def measure(server: Server, visitors: int, seconds: float) -> None:
    typists = [Typist(server, number) for number in range(visitors)]
    trainer = Typist(server, visitors, trains=True)
    for typist in typists:
        await typist.arrive()
        await typist.go("neighbours")
        await typist.refresh_until("map-status", ">UMAP<", pause=1)  # the last of a visit's first jobs
        await typist.go("compare")
    print("| Load | Texts | Median | 95th percentile |\n|---|---|---|---|")
    alone = [latency for typist in typists[:3] for latency in await typist.keep_typing(seconds / 12, (0, 0))]
    show("One visitor at a time", alone)

    await trainer.arrive()
    await trainer.refresh_until("cards", "Train (", pause=1)
    await trainer.press(action="start", method="consprompt", step="fit")
    await trainer.refresh_until("training", "is training", pause=1)
    before = trainer.shown["training"]
    typing = asyncio.gather(*(typist.keep_typing(seconds, THINKING_SECONDS) for typist in typists))
    memory, crowded = await asyncio.gather(watch_memory(server, seconds), typing)
    show(f"{visitors} visitors, and one training", [latency for own in crowded for latency in own])
    await trainer.refresh_until("cards", ">Stop<")
    if trainer.shown["training"] == before:
        raise RuntimeError("The training took no step while the others typed.")
    print(f"\nNo error, and no answer crossed. Memory over the run: {', '.join(memory)} GB.")
    for visitor in (*typists, trainer):
        await visitor.leave()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="FacebookAI/roberta-base")
    parser.add_argument("--visitors", type=int, default=10)
    parser.add_argument("--seconds", type=float, default=300)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        server = Server(Path(folder, "sessions.db"), options.model, FEWSHOT_HOSTED="1").start()
        try:
            asyncio.run(measure(server, options.visitors, options.seconds))
        finally:
            server.stop()


if __name__ == "__main__":
    main()
