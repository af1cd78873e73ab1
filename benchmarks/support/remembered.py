"""Keeps on disk what Blend's two models make of each text, so that a benchmark reads no text twice."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from fewshot_core.prompts.tokenizer import Prompt
from fewshot_core.runtime import load_backbone, load_sentence_model, present_precision

from .cells import remembering

BACKBONE = "FacebookAI/roberta-base"
SENTENCE_MODEL = "sentence-transformers/all-mpnet-base-v2"


def remember_models(cache: Path, model: str = BACKBONE) -> None:
    precision = present_precision()
    sentences: Any = load_sentence_model(SENTENCE_MODEL).at(precision)
    sentences.encode = remembering(cache / f"{Path(SENTENCE_MODEL).name}-{precision}.db", sentences.encode)

    backbone: Any = load_backbone(model).at(precision)
    compute, asked = backbone.mask_states, dict[str, tuple[Prompt, bool]]()
    recall = remembering(
        cache / f"{Path(model).name}-{precision}.db",
        lambda keys: compute([asked[key][0] for key in keys], asked[keys[0]][1]).reshape(len(keys), -1),
    )

    def mask_states(prompts: Sequence[Prompt], cached: bool = False) -> np.ndarray:
        keys = [f"{'+'.join(w.digest().hex() for w in p.windows)}:{p.context * cached}" for p in prompts]
        asked.clear()
        asked.update((key, (prompt, cached)) for key, prompt in zip(keys, prompts, strict=True))
        return recall(keys).reshape(len(keys), 2, -1)

    backbone.mask_states = mask_states
