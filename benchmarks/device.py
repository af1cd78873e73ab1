"""Checks and times this machine's device, on random weights of roberta-large's shape.

    python -m benchmarks.device [--data DIR]

Nothing is downloaded. Its output is what we ask for in a bug report, and it exits with 1 if a check fails.
It needs about 7 GB of memory and 2 GB of temporary disk; `--layers` and `--width` make the model smaller.
It times two starter tasks or, with `--data`, sst2 and trec.
"""

import argparse
import os
import platform
import sys
import tempfile
import time
import traceback
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from statistics import median
from typing import Any
from unittest.mock import patch

import numpy as np
import torch
import transformers

from fewshot_core import ICL, KNNC, ConsPrompt, PVZero, __version__, load
from fewshot_core.core.progress import Monitor, monitoring
from fewshot_core.core.rows import Example, Row
from fewshot_core.evaluation import scoring
from fewshot_core.methods.base import Method
from fewshot_core.methods.registry import methods
from fewshot_core.prompts.tokenizer import Prompt
from fewshot_core.runtime import load_backbone
from fewshot_core.runtime.device import Hardware, detect_hardware
from fewshot_core.runtime.encoders.attention import AttentionOptions, PaddedAttention, without_cudnn_attention

from .support.device_models import DeviceTask, public_task, save_random_models, starter_task
from .support.device_rival import Transformers

# The error that a precision may have, as a share of how far the texts' vectors lie from their mean.
TOLERANCES = {"float32": 0.01, "float16": 0.03, "bfloat16": 0.2, "int8": 0.25}
_LOW_SCORE = -120.0
_BATCH = 8
_QUERIES = 30
_STEPS_COMPARED = 10  # a longer training magnifies differences in rounding


class StepClock(Monitor):
    """Notes when each training step's losses arrive."""

    def __init__(self) -> None:
        self.ends: list[float] = []

    def losses(self, values: Mapping[str, float]) -> None:
        self.ends.append(time.perf_counter())


class Checkup:
    """The checks and timings. Each prints one row of a Markdown table."""

    def __init__(self, folder: Path, tasks: list[DeviceTask], layers: int, width: int) -> None:
        self.reviews, self.questions = tasks
        self.folder = folder
        self.failures = 0
        self.models = save_random_models(folder, tasks, layers, width)
        self.backbone = load_backbone(self.models["model"])
        self.rival = Transformers(self.models["model"], self.backbone.hardware)
        self.repeats = 5 if self.backbone.hardware.is_gpu else 1

    @contextmanager
    def check(self, name: str) -> Iterator[list[str]]:
        """Print a row with what the block found. A failure does not stop the checks that follow."""
        found: list[str] = []
        try:
            yield found
            verdict = "ok"
        except Exception as error:
            traceback.print_exc()
            self.failures += 1
            verdict = f"FAILED: {error!r:.200}"
        print(f"| {name} | {', '.join(found)} | {verdict} |", flush=True)

    def build(self, kind: type[Method], task: DeviceTask, **changes: Any) -> Method:
        settings = {**self.models, "templates": task.template, "label_words": task.label_words, **changes}
        return kind(**{name: value for name, value in settings.items() if name in kind.defaults()})

    def fit(self, kind: type[Method], task: DeviceTask, **changes: Any) -> Method:
        return self.build(kind, task, **changes).fit(task.texts, task.labels)

    def precisions(self) -> None:
        """Compare each precision with transformers in float32 on the CPU, over prompts of unlike lengths."""
        hardware = self.backbone.hardware
        texts = [*self.reviews.queries[:8], " ".join(self.reviews.texts[:8])]
        prompts = [self.backbone.tokenizer.masked(f"{text} It was", ".") for text in texts]
        expected = Transformers(self.models["model"], Hardware("cpu", "float32")).mask_vectors(prompts)

        def error_of(vectors: np.ndarray) -> float:
            return float(
                np.linalg.norm(vectors - expected) / np.linalg.norm(expected - expected.mean(axis=0))
            )

        used = {"float32", hardware.precision, hardware.training_precision, "int8"}
        for precision in filter(used.__contains__, TOLERANCES):
            with self.check(f"{precision} against float32 on the CPU") as found:
                error = error_of(self.backbone.at(precision).mask_states(prompts)[:, 0])
                found.append(f"error {error:.2g}, limit {TOLERANCES[precision]}")
                if precision == self.rival.precision:
                    found.append(f"transformers {error_of(self.rival.mask_vectors(prompts)):.2g}")
                _require(error < TOLERANCES[precision], "the vectors differ")

    def low_attention_scores(self) -> None:
        """Check the gradient where cuDNN's is NaN. Trained weights give such scores; random ones never do."""
        hardware = self.backbone.for_training().hardware
        for length in (64, 192):
            with self.check(f"Gradient at attention scores of {_LOW_SCORE:.0f}, length {length}") as found:
                with without_cudnn_attention():
                    is_finite = _has_finite_gradient(hardware, length)
                by_default = "finite" if _has_finite_gradient(hardware, length) else "NaN"
                found.append(f"torch's default kernel: {by_default}")
                _require(is_finite, "the gradient is not finite")

    def every_method(self) -> None:
        task = self.reviews.with_shots(4)
        queries = task.queries[:2]
        for name, kind in methods().items():
            with self.check(f"{name}: fit, save, load") as found:
                started = time.perf_counter()
                method = self.fit(kind, task, steps=3, tuning_steps=3, batch_size=4, demo_sets=1)
                answers = method.predict_proba(queries)
                method.save(self.folder / name)
                self.forget()
                gap = np.abs(load(self.folder / name).predict_proba(queries) - answers).max()
                found += [f"{time.perf_counter() - started:.1f} s", f"gap {gap:.1g}"]
                _require(gap < 0.02, "the loaded classifier answers otherwise")

    def answers(self) -> None:
        """Time single texts and a whole file, from strings. transformers is given the prompts ready."""
        task = self.reviews
        steps = "auto" if self.backbone.hardware.is_gpu else 1
        fitted = [self.fit(kind, task, steps=steps) for kind in (PVZero, ICL, KNNC, ConsPrompt)]
        for method in fitted[:2]:
            self.one_query(method)
        with self.check("Four answers") as found:
            seconds = self.query_seconds(lambda text: [method.predict_proba([text]) for method in fitted])
            found.append(f"{1000 * seconds:.1f} ms")
        for method in fitted:
            with self.check(f"{method.description.title} on {len(task.queries)} texts") as found:
                ours = self.seconds(partial(method.predict_proba, task.queries))
                theirs = self.seconds(partial(self.rival.mask_vectors, _prompts(method, task.queries)))
                found += [f"{len(task.queries) / ours:,.0f} texts a second", _beside(ours, theirs)]

    def one_query(self, method: Method) -> None:
        with self.check(f"One {method.description.title} query") as found:
            ready = {text: _prompts(method, [text]) for text in self.reviews.queries[:_QUERIES]}
            ours = self.query_seconds(lambda text: method.predict_proba([text]))
            theirs = self.query_seconds(lambda text: self.rival.mask_vectors(ready[text]))
            found.append(_beside(ours, theirs))

    def step(self) -> None:
        """Time a training step. The plain one tunes the same layers whole, without a contrastive loss."""
        # A GPU reports losses twenty steps at a time, and records its graphs in the first steps.
        skipped, steps = (40, 120) if self.backbone.hardware.is_gpu else (1, 4)
        with self.check(f"A ConsPrompt step on {_BATCH} examples") as found:
            with monitoring(clock := StepClock()):
                method = self.fit(ConsPrompt, self.reviews, steps=steps, batch_size=_BATCH)
            ours = (clock.ends[-1] - clock.ends[skipped - 1]) / (steps - skipped)
            prompts = _prompts(method, self.reviews.texts[:_BATCH] * 2)
            found.append(_beside(ours, self.rival.step_seconds(prompts, method.layers_, steps // 4 + 2)))

    def fits(self) -> None:
        timed: list[tuple[type[Method], DeviceTask]] = [(KNNC, self.reviews), (KNNC, self.questions)]
        if self.backbone.hardware.is_gpu:
            timed.append((ConsPrompt, self.reviews))
        for kind, task in timed:
            with self.check(f"{kind.description.title}'s fit on {task.name}") as found:
                found.append(f"{self.seconds(partial(self.fit, kind, task)):.2f} s")

    def folds(self) -> None:
        """Cross-validate ConsPrompt with its folds side by side, and with one after another."""
        if not self.backbone.hardware.trains_side_by_side:
            return
        task = self.reviews
        examples = [Example(Row.of(text), label) for text, label in zip(task.texts, task.labels, strict=True)]

        def answers(**settings: Any) -> np.ndarray:
            method = self.build(ConsPrompt, task, **settings)
            return np.array(scoring.cross_validate(method, examples, seed=0).probabilities)

        with self.check("ConsPrompt's four folds side by side") as found:
            together = answers(steps=_STEPS_COMPARED)
            seconds = self.seconds(answers)
            with patch.object(scoring, "trains_side_by_side", return_value=False):
                alone = answers(steps=_STEPS_COMPARED)
                untrained = answers(steps=1, learning_rate=1e-7)
                in_turn = self.seconds(answers)
            gap = np.linalg.norm(together - alone) / np.linalg.norm(alone - untrained)
            found.append(f"{seconds:.2f} s; one after another {in_turn:.2f} s")
            found.append(f"gap {gap:.0%} of what training changed")
            _require(gap < 0.5, "the folds learn something else")

    def query_seconds(self, answer: Callable[[str], object]) -> float:
        """Return the median time for a text that is not in the cache, once its shape has been seen."""
        texts = self.reviews.queries[:_QUERIES]
        seconds = [self.seconds(partial(answer, text), min(3, self.repeats)) for text in texts]
        return median(seconds)

    def seconds(self, work: Callable[[], object], repeats: int | None = None) -> float:
        """Return the median time of `work`, starting each run from empty caches."""
        times = []
        for _ in range(repeats or self.repeats):
            self.forget()
            started = time.perf_counter()
            work()
            times.append(time.perf_counter() - started)
        return median(times)

    def forget(self) -> None:
        self.backbone.clear_caches()
        self.backbone.for_training().clear_caches()


def _has_finite_gradient(hardware: Hardware, length: int) -> bool:
    heads = 16
    width = 64
    generator = torch.Generator().manual_seed(0)
    queries, keys, values = 0.05 * torch.randn(3, 2 * length, heads * width, generator=generator)
    offset = (-_LOW_SCORE / width**0.5) ** 0.5
    inputs = [
        tensor.to(hardware.device, hardware.dtype).requires_grad_()
        for tensor in (queries + offset, keys - offset, values)
    ]
    is_real = (torch.arange(length) < torch.tensor([[length], [length - 9]])).to(hardware.device)
    attended = PaddedAttention(is_real, AttentionOptions(heads, hardware.dtype))(0, *inputs)
    return all(gradient.isfinite().all() for gradient in torch.autograd.grad(attended.sum(), inputs))


def _prompts(method: Method, texts: Sequence[str]) -> list[Prompt]:
    return method.plan_.cloze.prompts([Row.of(text) for text in texts])


def _beside(ours: float, theirs: float) -> str:
    return f"{1000 * ours:,.1f} ms; transformers {1000 * theirs:,.1f} ms ({theirs / ours:.2f}x)"


def _require(holds: object, problem: str) -> None:
    if not holds:
        raise AssertionError(problem)


def describe_machine() -> str:
    hardware = detect_hardware()
    instructions = torch.backends.cpu.get_cpu_capability()
    lines = [
        f"Fewshot Lab {__version__}, Python {platform.python_version()}, {platform.platform()}",
        f"torch {torch.__version__} (CUDA {torch.version.cuda}), transformers {transformers.__version__}",
        f"CPU: {platform.machine()}, {instructions}, {torch.get_num_threads()} threads",
        f"In use: {hardware}. {hardware.notice}",
    ]
    if hardware.device == "cuda":
        card = torch.cuda.get_device_properties(0)
        memory = f"{card.total_memory / 2**30:.0f} GB"
        lines.append(f"GPU: {card.name}, {memory}, capability {card.major}.{card.minor}")
    return "\n".join(lines)


def chosen_tasks(data: Path | None) -> list[DeviceTask]:
    """Return a task of reviews and one of questions. A CPU gets far less of each."""
    is_gpu = detect_hardware().is_gpu
    queries = 500 if is_gpu else 4
    if data:
        tasks = [
            public_task(data / "sst2", "{text} It was {mask}.", queries),
            public_task(data / "trec", "{text} Answer: {mask}.", queries),
        ]
    else:
        tasks = [starter_task("reviews", queries), starter_task("questions", queries)]
    return tasks if is_gpu else [task.with_shots(4) for task in tasks]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--layers", type=int, default=24)
    parser.add_argument("--width", type=int, default=1024)
    parser.add_argument("--data", type=Path, help="holds sst2/ and trec/")
    options = parser.parse_args()
    started = time.perf_counter()
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    print(f"{describe_machine()}\nRandom weights: {options.layers} layers, {options.width} wide\n")
    print("| Check | Found | Verdict |\n|---|---|---|", flush=True)
    # Windows cannot delete weights that are still mapped.
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        os.environ.update(FEWSHOT_CACHE=str(Path(folder, "cache")), FEWSHOT_SENTENCE_MODEL="none")
        checkup = Checkup(Path(folder), chosen_tasks(options.data), options.layers, options.width)
        checkup.precisions()
        checkup.low_attention_scores()
        checkup.every_method()
        checkup.answers()
        checkup.step()
        checkup.fits()
        checkup.folds()
    print(f"\n{checkup.failures} failed, in {time.perf_counter() - started:.0f} s")
    sys.exit(1 if checkup.failures else 0)


if __name__ == "__main__":
    main()
