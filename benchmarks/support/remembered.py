"""Caches the outputs of Blend's models on disk, so that a benchmark computes none twice."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from operator import attrgetter
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy

from fewshot_core.core.keys import digest
from fewshot_core.core.rows import Row
from fewshot_core.methods.blend import combination, tuned
from fewshot_core.methods.contract import Plan, Task, Tensors
from fewshot_core.prompts.tokenizer import Prompt
from fewshot_core.prompts.windows import average, read_pooled
from fewshot_core.runtime import load_backbone, load_sentence_model, present_precision
from fewshot_core.runtime.encoders.runner import Part

from .cells import remembering

BACKBONE = "FacebookAI/roberta-base"
SENTENCE_MODEL = "sentence-transformers/all-mpnet-base-v2"


def remember_models(cache: Path, model: str = BACKBONE) -> None:
    """Make the process's backbone, sentence model and Blend's tuning keep their outputs in `cache`."""
    precision = present_precision()
    sentences: Any = load_sentence_model(SENTENCE_MODEL).at(precision)
    sentences.encode = remembering(cache / f"{Path(SENTENCE_MODEL).name}-{precision}.db", sentences.encode)

    backbone: Any = load_backbone(model).at(precision)
    run = backbone.mask_states_in_parts
    asked: dict[str, Prompt] = {}

    def compute(keys: Sequence[str]) -> np.ndarray:
        part = range(len(keys)), [asked[key] for key in keys]
        skips_contexts = not all(key.endswith(":0") for key in keys)
        return run([part], len(keys), skips_contexts).reshape(len(keys), -1)

    recall = remembering(cache / f"{Path(model).name}-{precision}.db", compute)

    def read(skips_contexts: bool, windows: Sequence[Prompt]) -> np.ndarray:
        keys = [f"{digest(window.tokens)}:{window.context * skips_contexts}" for window in windows]
        asked.clear()
        asked.update(zip(keys, windows, strict=True))
        return recall(keys).reshape(len(keys), 2, -1)

    def mask_states_in_parts(
        parts: Iterable[Part], count: int, skips_contexts: bool, pool: Callable[..., np.ndarray] = average
    ) -> np.ndarray:
        by_place = dict(pair for part in parts for pair in zip(*part, strict=True))
        prompts = [by_place[place] for place in range(count)]
        return read_pooled(prompts, attrgetter("windows"), partial(read, skips_contexts), pool)

    backbone.mask_states_in_parts = mask_states_in_parts
    _remember_tuning(cache / f"tuned-{precision}")


def _remember_tuning(folder: Path) -> None:
    module: Any = tuned
    train = tuned.train_sources

    def remembered_training(task: Task, settings: Mapping[str, Any]) -> Tensors:
        path = folder / f"{digest(settings, [(e.row.fields, e.label) for e in task.examples])}.safetensors"
        if not path.exists():
            (trained,) = train([task], [settings])
            tensors = {name: np.ascontiguousarray(value) for name, value in trained.items()}
            folder.mkdir(parents=True, exist_ok=True)
            safetensors.numpy.save_file(tensors, path)
        return safetensors.numpy.load_file(path)

    class RememberedSource(tuned.TunedSource):
        def __init__(self, plan: Plan, tensors: Tensors) -> None:
            super().__init__(plan, tensors)
            name = digest(tensors["vectors.centre"].tolist(), float(tensors["spread"][0]))
            self._path = folder / f"{name}.db"

        def logits(self, rows: Sequence[Row]) -> np.ndarray:
            compute = super().logits
            by_key = {digest(row.fields): row for row in rows}
            recall = remembering(self._path, lambda keys: compute([by_key[key] for key in keys]))
            return recall([digest(row.fields) for row in rows])

    module.train_sources = lambda tasks, settings: list(map(remembered_training, tasks, settings))
    user: Any = combination
    user.TunedSource = RememberedSource
