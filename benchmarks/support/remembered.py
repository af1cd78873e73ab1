"""Caches the outputs of Blend's models on disk, so that a benchmark computes none twice."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy

from fewshot_core.core.keys import digest
from fewshot_core.core.rows import Row
from fewshot_core.methods.blend import combination, tuned
from fewshot_core.methods.contract import Plan, Task, Tensors
from fewshot_core.prompts.tokenizer import Prompt
from fewshot_core.runtime import load_backbone, load_sentence_model, present_precision

from .cells import remembering

BACKBONE = "FacebookAI/roberta-base"
SENTENCE_MODEL = "sentence-transformers/all-mpnet-base-v2"


def remember_models(cache: Path, model: str = BACKBONE) -> None:
    """Make the process's backbone, sentence model and Blend's tuning keep their outputs in `cache`."""
    precision = present_precision()
    sentences: Any = load_sentence_model(SENTENCE_MODEL).at(precision)
    sentences.encode = remembering(cache / f"{Path(SENTENCE_MODEL).name}-{precision}.db", sentences.encode)

    backbone: Any = load_backbone(model).at(precision)
    compute = backbone.mask_states
    asked: dict[str, tuple[Prompt, bool]] = {}
    recall = remembering(
        cache / f"{Path(model).name}-{precision}.db",
        lambda keys: compute([asked[key][0] for key in keys], asked[keys[0]][1]).reshape(len(keys), -1),
    )

    def mask_states(prompts: Sequence[Prompt], cached: bool = False) -> np.ndarray:
        keys = [f"{'+'.join(digest(w.tokens) for w in p.windows)}:{p.context * cached}" for p in prompts]
        asked.clear()
        asked.update((key, (prompt, cached)) for key, prompt in zip(keys, prompts, strict=True))
        return recall(keys).reshape(len(keys), 2, -1)

    backbone.mask_states = mask_states
    _remember_tuning(cache / f"tuned-{precision}")


def _remember_tuning(folder: Path) -> None:
    module: Any = tuned
    train = tuned.train_source

    def remembered_training(task: Task, settings: Mapping[str, Any]) -> Tensors:
        path = folder / f"{digest(settings, [(e.row.fields, e.label) for e in task.examples])}.safetensors"
        if not path.exists():
            tensors = {name: np.ascontiguousarray(value) for name, value in train(task, settings).items()}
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

    module.train_source = remembered_training
    user: Any = combination
    user.TunedSource = RememberedSource
