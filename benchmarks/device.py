"""Checks and times this machine, on random weights of roberta-large's shape. Nothing is downloaded.

    python -m benchmarks.device

Its output is what we ask for in a bug report. It exits with 1 if a check fails. It needs about 7 GB of
memory and 2 GB of temporary disk; `--layers` and `--width` make the model smaller.
"""

import argparse
import json
import os
import platform
import sys
import tempfile
import time
import traceback
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
import tokenizers
import torch
import transformers
from torch.nn import functional

from fewshot_core import ICL, ConsPrompt, __version__, load
from fewshot_core.core.progress import Monitor, monitoring
from fewshot_core.core.resources import bundled
from fewshot_core.core.rows import Row
from fewshot_core.methods.base import Method
from fewshot_core.methods.registry import methods
from fewshot_core.prompts.tokenizer import Prompt
from fewshot_core.runtime import load_backbone
from fewshot_core.runtime.device import detect_hardware

from .support.rivals import PlainLoop, padded_batches

TEMPLATE = "{text} It was {mask}."
# The error that a precision may have, as a share of how far the texts' vectors lie from their mean.
TOLERANCES = {"float32": 0.01, "float16": 0.03, "bfloat16": 0.2, "int8": 0.25}
_SPECIAL = {"bos": "<s>", "pad": "<pad>", "eos": "</s>", "unk": "<unk>", "mask": "<mask>"}
_STEPS, _BATCH, _PADDING = 4, 8, 1


def save_random_models(folder: Path, corpus: list[str], layers: int, width: int) -> dict[str, str]:
    """The folders, by the setting that names each. Only the backbone is large."""
    backend = tokenizers.ByteLevelBPETokenizer()
    backend.train_from_iterator(corpus, 2000, 1, show_progress=False, special_tokens=list(_SPECIAL.values()))
    backend.post_processor = tokenizers.processors.RobertaProcessing(("</s>", 2), ("<s>", 0))
    tokenizer = transformers.PreTrainedTokenizerFast(
        tokenizer_object=tokenizers.Tokenizer.from_str(backend.to_str()),
        **{f"{role}_token": token for role, token in _SPECIAL.items()},
    )

    def save(name: str, kind: Any, depth: int, size: int, **options: Any) -> str:
        config = transformers.RobertaConfig(
            num_hidden_layers=depth,
            hidden_size=size,
            intermediate_size=4 * size,
            num_attention_heads=max(1, size // 64),
            max_position_embeddings=514,
            **options,
        )
        kind(config).save_pretrained(folder / name)
        tokenizer.save_pretrained(folder / name)
        return str(folder / name)

    torch.manual_seed(0)
    verdicts = dict(enumerate(["entailment", "neutral", "contradiction"]))
    judge = transformers.RobertaForSequenceClassification
    return {
        "model": save("backbone", transformers.RobertaForMaskedLM, layers, width),
        "sentence_model": save("sentences", transformers.RobertaModel, 2, 128),
        "entailment_model": save("entailment", judge, 2, 128, id2label=verdicts),
    }


class StepClock(Monitor):
    def __init__(self) -> None:
        self.ends: list[float] = []

    def losses(self, values: Mapping[str, float]) -> None:
        self.ends.append(time.perf_counter())


class Checkup:
    def __init__(self, folder: Path, layers: int, width: int) -> None:
        task = json.loads((bundled("tasks") / "reviews.json").read_text(encoding="utf-8"))
        shortest = sorted(task["train"], key=lambda example: len(example["text"]))
        self.words = task["label_words"]
        chosen = [e for label in self.words for e in [e for e in shortest if e["label"] == label][:4]]
        self.texts, self.labels = [e["text"] for e in chosen], [e["label"] for e in chosen]
        self.queries = [example["text"] for example in task["test"][:4]]
        corpus = [*self.texts, *self.queries, f" It was {' '.join(self.words.values())}."]
        self.folder, self.failures = folder, 0
        self.models = save_random_models(folder, corpus, layers, width)
        self.backbone = load_backbone(self.models["model"])

    @contextmanager
    def check(self, name: str) -> Iterator[list[str]]:
        """Prints a row with what the block found. A failure does not stop the checks that follow."""
        found: list[str] = []
        try:
            yield found
            verdict = "ok"
        except Exception as error:
            traceback.print_exc()
            self.failures += 1
            verdict = f"FAILED: {error!r:.200}"
        print(f"| {name} | {', '.join(found)} | {verdict} |", flush=True)

    def build(self, kind: type[Method], **changes: Any) -> Method:
        settings = {**self.models, "templates": TEMPLATE, "label_words": self.words, **changes}
        return kind(**{name: value for name, value in settings.items() if name in kind.defaults()})

    def precisions(self) -> None:
        """Against transformers' own pass in float32 on the CPU, over prompts of unlike lengths."""
        hardware = self.backbone.hardware
        texts = [*self.queries, " ".join(self.texts)]
        prompts = [self.backbone.tokenizer.masked(f"{text} It was", ".") for text in texts]
        model = PlainLoop(self.models["model"], "cpu").model.base_model
        with torch.inference_mode():
            expected = np.stack([model(torch.tensor([p.tokens]))[0][0, p.mask].numpy() for p in prompts])
        spread = np.linalg.norm(expected - expected.mean(axis=0))
        used = {"float32", hardware.precision, hardware.training_precision, "int8"}
        if hardware.is_gpu:
            used.add("float16")
        for precision in filter(used.__contains__, TOLERANCES):
            with self.check(f"{precision} against float32 on the CPU") as found:
                vectors = self.backbone.at(precision).mask_states(prompts)[:, 0]
                error = np.linalg.norm(vectors - expected) / spread
                found.append(f"error {error:.2g}, limit {TOLERANCES[precision]}")
                _require(error < TOLERANCES[precision], "the vectors differ")

    def every_method(self) -> None:
        for name, kind in methods().items():
            with self.check(f"{name}: fit, save, load") as found:
                started = time.perf_counter()
                method = self.build(kind, steps=1, batch_size=4, demo_sets=1).fit(self.texts, self.labels)
                answers = method.predict_proba(self.queries[:2])
                method.save(self.folder / name)
                self.forget()
                gap = np.abs(load(self.folder / name).predict_proba(self.queries[:2]) - answers).max()
                found += [f"{time.perf_counter() - started:.1f} s", f"gap {gap:.1g}"]
                _require(gap < 0.02, "the loaded classifier answers otherwise")

    def query(self, plain: PlainLoop) -> None:
        with self.check("A query with 4 demonstration sets") as found:
            method = self.build(ICL, demo_sets=4).fit(self.texts, self.labels)
            words = self.backbone.tokenizer.encode(f" {' '.join(self.words.values())}")
            ours = self.fastest(lambda text: method.predict_proba([text]))
            theirs = self.fastest(lambda text: plain.logits(_prompts(method, [text]), words))
            found.append(_beside(ours, theirs))

    def step(self, plain: PlainLoop) -> None:
        """The plain step tunes the same layers on as many prompts, but whole, and has no contrastive loss."""
        with self.check(f"A ConsPrompt step on {_BATCH} examples") as found:
            with monitoring(clock := StepClock()):
                method = self.build(ConsPrompt, steps=_STEPS, batch_size=_BATCH).fit(self.texts, self.labels)
            model, plain_clock = plain.model.requires_grad_(False), StepClock()
            tuned = model.base_model.encoder.layer[-method.plan_.settings["layers"] :].requires_grad_()
            optimiser = torch.optim.AdamW(tuned.parameters(), 1e-5)
            batch = next(padded_batches(_prompts(method, self.texts[:_BATCH] * 2), 2 * _BATCH, _PADDING))
            tokens, real, masks = (tensor.to(model.device) for tensor in batch)
            for _ in range(_STEPS):
                logits = model(input_ids=tokens, attention_mask=real).logits[range(len(masks)), masks]
                loss = functional.cross_entropy(logits, tokens[:, 1])
                loss.backward()
                optimiser.step()
                optimiser.zero_grad()
                plain_clock.losses({"loss": loss.item()})
            ours, theirs = (min(b - a for a, b in pairwise(own.ends)) for own in (clock, plain_clock))
            found.append(_beside(ours, theirs))

    def fastest(self, answer: Callable[[str], object]) -> float:
        """The first answer also pays for kernels being chosen."""
        seconds = []
        for _ in range(3):
            self.forget()
            started = time.perf_counter()
            answer(self.queries[0])
            seconds.append(time.perf_counter() - started)
        return min(seconds)

    def forget(self) -> None:
        self.backbone.clear_caches()
        self.backbone.for_training().clear_caches()


def _prompts(method: Method, texts: list[str]) -> list[Prompt]:
    return [item.prompt for item in method.plan_.cloze.write([Row.of(text) for text in texts])]


def _beside(ours: float, theirs: float) -> str:
    return f"{1000 * ours:.0f} ms; plain loop {1000 * theirs:.0f} ms ({theirs / ours:.1f}x)"


def _require(holds: object, problem: str) -> None:
    if not holds:
        raise AssertionError(problem)


def describe_machine() -> str:
    hardware, instructions = detect_hardware(), torch.backends.cpu.get_cpu_capability()
    lines = [
        f"Fewshot Lab {__version__}, Python {platform.python_version()}, {platform.platform()}",
        f"torch {torch.__version__} (CUDA {torch.version.cuda}), transformers {transformers.__version__}",
        f"CPU: {platform.machine()}, {instructions}, {torch.get_num_threads()} threads",
        f"In use: {hardware}. {hardware.notice}",
    ]
    if hardware.device == "cuda":
        card = torch.cuda.get_device_properties(0)
        lines.append(
            f"GPU: {card.name}, {card.total_memory / 2**30:.0f} GB, capability {card.major}.{card.minor}"
        )
    return "\n".join(lines)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--layers", type=int, default=24)
    parser.add_argument("--width", type=int, default=1024)
    options, started = parser.parse_args(), time.perf_counter()
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    print(f"{describe_machine()}\nRandom weights: {options.layers} layers, {options.width} wide\n")
    print("| Check | Found | Verdict |\n|---|---|---|", flush=True)
    # Windows cannot delete weights that are still mapped.
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        os.environ.update(FEWSHOT_CACHE=str(Path(folder, "cache")), FEWSHOT_SENTENCE_MODEL="none")
        checkup = Checkup(Path(folder), options.layers, options.width)
        checkup.precisions()
        checkup.every_method()
        plain = PlainLoop(checkup.models["model"], checkup.backbone.hardware.device)
        checkup.query(plain)
        checkup.step(plain)
    print(f"\n{checkup.failures} failed, in {time.perf_counter() - started:.0f} s")
    sys.exit(1 if checkup.failures else 0)


if __name__ == "__main__":
    main()
