"""Time ICL on a CPU beside plain transformers, ONNX Runtime, OpenVINO and the bare 8-bit product.

    pip install ".[speed]"
    python -m benchmarks.speed --data DIR

Run it on an idle machine. Each time is the median of `--repeats` runs from empty caches.
"""

import argparse
import os
import platform
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import torch

from fewshot_core import ICL
from fewshot_core.core.rows import Row
from fewshot_core.prompts.tokenizer import Prompt
from fewshot_core.runtime import load_backbone
from fewshot_core.runtime.device import detect_hardware
from fewshot_core.runtime.encoders.eight_bit import FUSED_LOOPS, integer_product

from .support.rivals import PlainLoop, load_peers
from .support.tasks import load_task

SEED = 13
PEER_BATCHES = (1, 8)


def show(measure: str, figure: str) -> None:
    print(f"| {measure} | {figure} |", flush=True)


class SpeedComparison:
    """Gives every runtime the same prompts, in turns, so that a slow spell falls on all of them."""

    def __init__(self, data: Path, model: str, texts: int, repeats: int) -> None:
        self.data = data
        self.texts = texts
        self.repeats = repeats
        self.backbone = load_backbone(model)
        self.plain = PlainLoop(model, "cpu")
        self.peers = load_peers(model)
        self.words = self.backbone.tokenizer.encode(" great terrible")
        FUSED_LOOPS.wait()

    def median_seconds(self, *runs: Callable[[], object], repeats: int | None = None) -> np.ndarray:
        times = np.zeros((repeats or self.repeats, len(runs)))
        for repeat, number in np.ndindex(times.shape):
            self.backbone.clear_caches()
            started = time.perf_counter()
            runs[number]()
            times[repeat, number] = time.perf_counter() - started
        return np.median(times, axis=0)

    def bare_rate(self) -> float:
        """Return the operations a second of one large 8-bit product, with nothing around it."""
        width = self.backbone.width
        product = integer_product(torch.randint(-60, 60, (4 * width, width), dtype=torch.int8))
        levels = torch.randint(0, 255, (1024, width), dtype=torch.uint8)
        (seconds,) = self.median_seconds(partial(product, levels), repeats=30)
        return 2 * len(levels) * 4 * width**2 / seconds

    def compare(self, name: str, bare_rate: float) -> None:
        task = load_task(self.data, name, self.backbone.name, SEED, test=True)
        rows = task.rows[: self.texts]
        joint = task.fit(ICL, demo_sets=16)
        prompts = joint.plan_.cloze.prompts(rows)
        ours, *others = self.median_seconds(
            partial(joint.predict_proba, rows),
            *(
                partial(peer.logits, prompts, self.words, size)
                for peer in self.peers
                for size in PEER_BATCHES
            ),
        )
        theirs = np.reshape(others, (len(self.peers), -1)).min(axis=1)
        started = time.perf_counter()
        expected = self.plain.logits(prompts, self.words)
        show(f"{name}: plain loop", f"{len(rows) / (time.perf_counter() - started):.2f} texts/s")
        for peer, seconds in zip(self.peers, theirs, strict=True):
            gap = np.abs(peer.logits(prompts[:16], self.words, 8) - expected[:16]).mean()
            show(f"{name}: {peer.name}", f"{len(rows) / seconds:.2f} texts/s, logit gap {gap:.2g}")
        gap = np.abs(self.own_logits(prompts[:16]) - expected[:16]).mean()
        share = self.operations(prompts) / ours / bare_rate
        against = f"{theirs.min() / ours:.2f}x the faster peer, {share:.0%} of the bare rate"
        show(f"{name}: joint", f"{len(rows) / ours:.2f} texts/s, logit gap {gap:.2g}: {against}")
        self.cached(name, task.fit(ICL, demo_sets=16, demo_encoding="cached"), task.rows)

    def cached(self, name: str, method: ICL, rows: list[Row]) -> None:
        """Time `cached` with the demonstrations already encoded, as they are from the second text on."""
        method.predict_proba(rows[-1:])
        started = time.perf_counter()
        method.predict_proba(rows[: 2 * self.texts])
        show(f"{name}: cached", f"{2 * self.texts / (time.perf_counter() - started):.2f} texts/s")

    def own_logits(self, prompts: list[Prompt]) -> np.ndarray:
        weights, biases = self.backbone.decoder(self.words)
        return self.backbone.mask_states(prompts)[:, 1] @ weights.T + biases

    def operations(self, prompts: list[Prompt]) -> float:
        """Count the linear layers' operations. In the last layer only a quarter run on every token."""
        per_token = 24 * self.backbone.width**2 * (self.backbone.depth - 3 / 4)
        return per_token * sum(len(prompt.tokens) for prompt in prompts)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="holds sst2/ and trec/")
    parser.add_argument("--model", default="FacebookAI/roberta-base")
    parser.add_argument("--texts", type=int, default=1, help="texts in a run, of 16 prompts each")
    parser.add_argument("--repeats", type=int, default=5)
    options = parser.parse_args()
    os.environ["FEWSHOT_DEVICE"] = "cpu"  # benchmarks.device times a GPU
    comparison = SpeedComparison(options.data, options.model, options.texts, options.repeats)
    cpu = f"{platform.machine()}, {os.cpu_count()} cores, {torch.backends.cpu.get_cpu_capability()}"
    print(f"{options.model} on {detect_hardware()} ({cpu}), torch {torch.__version__}\n")
    print("| Measure | Result |\n|---|---|")
    bare_rate = comparison.bare_rate()
    show("Bare 8-bit product", f"{bare_rate / 1e9:.0f} billion operations a second")
    for name in ("sst2", "trec"):
        comparison.compare(name, bare_rate)


if __name__ == "__main__":
    main()
