"""Fewshot Lab against the plain transformers loop, peer runtimes and the bare matrix-product rate.

    pip install ".[speed]"
    python -m benchmarks.speed --data DIR

Run it on an idle machine. Times are the best of `--repeats` runs, each from empty caches.
"""

import argparse
import os
import platform
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import torch

from fewshot_core import ICL, KNNC, ConsPrompt, PVZero
from fewshot_core.core.rows import Row
from fewshot_core.evaluation.scoring import fit_on
from fewshot_core.methods.base import Method
from fewshot_core.prompts.tokenizer import Prompt
from fewshot_core.runtime import load_backbone
from fewshot_core.runtime.device import detect_hardware
from fewshot_core.runtime.encoders.eight_bit import EightBitLinear, quantise
from fewshot_core.runtime.encoders.linear import Kernel

from .support.rivals import Peer, PlainLoop, load_peers
from .support.tasks import Task, load_task

SEED = 13
PARTS = ("throughput", "live", "fitting", "scaling", "classes", "memory")


def show(measure: str, figure: str) -> None:
    print(f"| {measure} | {figure} |", flush=True)


class Benchmark:
    def __init__(self, data: Path, model: str, texts: int, repeats: int) -> None:
        self.data, self.texts, self.repeats = data, texts, repeats
        self.backbone = load_backbone(model)
        self.plain = PlainLoop(model, self.backbone.hardware.device)
        self.sst2 = load_task(data, "sst2", model, SEED, test=True)
        self.words = self.backbone.tokenizer.encode(" great terrible")
        self.sst2.fit(KNNC).predict(self.sst2.rows[:2])  # imports, first calls, and work enough to load numba

    def best(self, *runs: Callable[[], object], repeats: int | None = None) -> list[float]:
        """The runs take turns, so that a slow spell of the machine falls on all of them."""
        times = np.zeros((repeats or self.repeats, len(runs)))
        for repeat, number in np.ndindex(times.shape):
            self.backbone.clear_caches()
            self.backbone.for_training().clear_caches()
            started = time.perf_counter()
            runs[number]()
            times[repeat, number] = time.perf_counter() - started
        return times.min(axis=0).tolist()

    def throughput(self) -> None:
        bare = self.bare_rate()
        show("Bare matrix product", f"{bare / 1e9:.0f} GFLOP/s")
        peers = load_peers(self.backbone.name)
        for task in (self.sst2, load_task(self.data, "trec", self.backbone.name, SEED, test=True)):
            rows = task.rows[: self.texts]
            joint, cached = (task.fit(ICL, demo_sets=16, demo_encoding=way) for way in ("joint", "cached"))
            prompts = prompts_of(joint, rows)
            plain, ours, *others = self.best(
                partial(self.plain.logits, prompts, self.words),
                partial(joint.predict_proba, rows),
                *(partial(peer.logits, prompts, self.words, batch) for peer in peers for batch in (1, 8)),
            )
            theirs = np.reshape(others, (len(peers), -1)).min(axis=1)
            name, count = f"{task.name}, 16 sets", len(rows)
            products = 24 * self.backbone.width**2 * (self.backbone.depth - 5 / 6)  # the last layer: K and V
            share = products * sum(len(prompt.tokens) for prompt in prompts) / ours / bare
            show(f"{name}: plain loop", f"{count / plain:.2f} texts/s")
            for peer, seconds in zip(peers, theirs, strict=True):
                show(f"{name}: {peer.name}", f"{count / seconds:.2f} texts/s")
            against = f"{plain / ours:.1f}x plain, {theirs.min() / ours:.2f}x the faster peer"
            show(f"{name}: joint", f"{count / ours:.2f} texts/s: {against}, {share:.0%} of the bare rate")
            steady = self.steady_seconds(cached, task.rows[: 2 * count], task.rows[-1:]) / 2
            show(f"{name}: cached", f"{count / steady:.2f} texts/s: {plain / steady:.1f}x plain")
        self.agreement(prompts[:16], peers)

    def steady_seconds(self, method: ICL, rows: Sequence[Row], other: Sequence[Row]) -> float:
        """With the demonstrations already encoded, as they are from the second text on."""
        times = []
        for _ in range(self.repeats):
            self.backbone.clear_caches()
            method.predict_proba(other)
            started = time.perf_counter()
            method.predict_proba(rows)
            times.append(time.perf_counter() - started)
        return min(times)

    def agreement(self, prompts: list[Prompt], peers: list[Peer]) -> None:
        weights, biases = self.backbone.decoder(self.words)
        expected = self.plain.logits(prompts, self.words)
        ours = self.backbone.mask_states(prompts)[:, 1] @ weights.T + biases
        found = {"joint": ours, **{peer.name: peer.logits(prompts, self.words, 8) for peer in peers}}
        gaps = (f"{name} {np.abs(logits - expected).mean():.2g}" for name, logits in found.items())
        show("Mean logit gap from the plain loop", ", ".join(gaps))

    def bare_rate(self) -> float:
        hardware, width = self.backbone.hardware, self.backbone.width
        x, weight = (
            torch.randn(n, width, device=hardware.device, dtype=hardware.dtype) for n in (2048, 4 * width)
        )
        kernel: Callable[[torch.Tensor], torch.Tensor] = Kernel(weight, None, hardware.dtype)
        if hardware.precision == "int8":
            kernel = EightBitLinear(quantise(weight, weight[:, 0], x.mean(dim=0), x.std(dim=0)), x.device)
        seconds = self.best(lambda: kernel(x)[0].cpu(), lambda: (x @ weight.T)[0].cpu(), repeats=20)
        return 2 * 2048 * 4 * width**2 / min(seconds)

    def live(self) -> None:
        task = self.sst2
        task.fit(ConsPrompt, steps=1)  # loads the sentence model
        self.backbone.clear_caches()
        tuned = fit_on(ConsPrompt(**task.settings), task.train)
        accuracy = task.accuracy(tuned.method)
        show("ConsPrompt fit, sst2", f"{tuned.seconds:.0f} s, accuracy {accuracy:.3f} on 200 test rows")
        icl, knnc, rows = task.fit(ICL), task.fit(KNNC), task.rows[:8]
        methods: list[Method] = [task.fit(PVZero), icl, knnc, tuned.method]
        ours, plain, alone_icl, alone_knnc = self.best(
            lambda: [method.predict_proba([row]) for row in rows for method in methods],
            lambda: [self.plain.logits(prompts_of(m, [row]), self.words) for row in rows for m in methods],
            lambda: [icl.predict_proba([row]) for row in rows],
            lambda: [knnc.predict_proba([row]) for row in rows],
        )
        show("One query through four methods", f"{ours / len(rows):.2f} s: {plain / ours:.1f}x plain")
        show("KNN-C's prediction time against ICL's", f"{alone_knnc / alone_icl:.2f}x")

    def fitting(self) -> None:
        task = self.sst2
        prompts = prompts_of(task.fit(ICL), [example.row for example in task.train])
        plain, ours = self.best(partial(self.plain.logits, prompts, self.words), partial(task.fit, KNNC))
        show("KNN-C fit, sst2", f"{ours:.1f} s: {plain / ours:.1f}x plain")
        before, started = self.backbone.tokens_encoded, time.perf_counter()
        task.fit(KNNC, k=4, tau=10.0, lam=0.3)
        seconds, tokens = time.perf_counter() - started, self.backbone.tokens_encoded - before
        show("Refit after changing k, tau and lambda", f"{seconds:.2f} s, {tokens} tokens through the model")

    def scaling(self) -> None:
        """The larger run repeats the smaller one's texts with a number added, so that lengths are alike."""
        task = self.sst2

        def numbered(row: Row, number: int) -> Row:
            return Row.of(f"{number} {row.text}")

        def grown(times: int) -> Task:
            few = load_task(self.data, "sst2", self.backbone.name, SEED, shots=4).train
            return replace(
                task, train=tuple(replace(e, row=numbered(e.row, n)) for n in range(times) for e in few)
            )

        small, large = self.best(partial(grown(1).fit, KNNC), partial(grown(10).fit, KNNC), repeats=1)
        show("KNN-C fit, 80 examples against 8", f"{large / small:.1f}x the time")
        knnc = grown(1).fit(KNNC)
        rows = [numbered(row, n) for n in range(10) for row in task.rows[:8]]
        small, large = self.best(partial(knnc.predict, rows[:8]), partial(knnc.predict, rows), repeats=1)
        show("KNN-C prediction, 80 rows against 8", f"{large / small:.1f}x the time")

    def classes(self) -> None:
        """The same kind of texts, with 16 examples a class."""
        task = load_task(self.data, "banking77", self.backbone.name, SEED)

        def among(count: int) -> Task:
            words = dict(list(task.settings["label_words"].items())[:count])
            train = tuple(example for example in task.train if example.label in words)
            return replace(task, train=train, settings={**task.settings, "label_words": words})

        few, many = self.best(partial(among(2).fit, KNNC), partial(among(20).fit, KNNC), repeats=1)
        show("KNN-C fit, 20 classes against 2", f"{many:.0f} s against {few:.1f}: {many / few:.1f}x the time")

    def memory(self) -> None:
        four = ["--shots", "4", "--limit", "4", "--set", "consprompt.steps=5"]
        for model in (self.backbone.name, "FacebookAI/roberta-large"):
            show(f"Peak memory, four methods, {model}", f"{self.peak_gigabytes(model, four):.2f} GB")
        knnc = ["--shots", "16", "--methods", "knn-c", "--set", "knn-c.demo_sets=0", "--limit"]
        peaks = [self.peak_gigabytes(self.backbone.name, [*knnc, rows]) for rows in ("87", "870")]
        show("Peak memory, KNN-C on 87 and 870 test rows", "{:.2f} and {:.2f} GB".format(*peaks))

    def peak_gigabytes(self, model: str, options: list[str]) -> float:
        """Of `fewshot compare` in a process of its own. Linux only."""
        files = [str(self.data / "sst2" / "train.jsonl"), "--test", str(self.data / "sst2" / "test.jsonl")]
        with tempfile.TemporaryDirectory() as folder:
            command = [sys.executable, "-m", "fewshot_core.ui.console", "compare", *files, "--model", model]
            command += ["--db", str(Path(folder, "sessions.db")), *options]
            process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
            peak = 0
            # Not getrusage, which counts this process's memory as the child's.
            while process.poll() is None:
                with suppress(OSError, IndexError):
                    peak = int(Path(f"/proc/{process.pid}/status").read_text().split("VmHWM:")[1].split()[0])
                time.sleep(0.05)
        if process.returncode:
            raise subprocess.CalledProcessError(process.returncode, command)
        return peak * 1024 / 1e9


def prompts_of(method: Method, rows: Sequence[Row]) -> list[Prompt]:
    return [item.prompt for item in method.plan_.cloze.write(rows)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="holds sst2/, trec/ and banking77/")
    parser.add_argument("--model", default="FacebookAI/roberta-base")
    parser.add_argument("--texts", type=int, default=3, help="texts per throughput run, 16 prompts each")
    parser.add_argument("--repeats", type=int, default=2)
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=PARTS)
    options = parser.parse_args()
    benchmark = Benchmark(options.data, options.model, options.texts, options.repeats)
    cpu = f"{platform.machine()}, {os.cpu_count()} cores, {torch.backends.cpu.get_cpu_capability()}"
    print(f"{options.model} on {detect_hardware()} ({cpu}), torch {torch.__version__}\n")
    print("| Measure | Result |\n|---|---|")
    for part in options.parts:
        getattr(benchmark, part)()


if __name__ == "__main__":
    main()
