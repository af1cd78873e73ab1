"""Sentence vectors, from sentence-transformers."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import numpy as np

from ..progress import checkpoint, report, uncharged
from .device import detect_hardware
from .download import find_model
from .loading import loading_quietly

_BATCH = 16
_MAX_TOKENS = 512


def encode_sentences(texts: Sequence[str], model: str) -> np.ndarray:
    with uncharged():
        encoder = _load(model)
    vectors = []
    for start in range(0, len(texts), _BATCH):
        checkpoint()
        report(start / len(texts))
        batch = [text.encode("utf-8", "replace").decode() for text in texts[start : start + _BATCH]]
        vectors.append(encoder.encode(batch, normalize_embeddings=True, show_progress_bar=False))
    return np.concatenate(vectors)


@lru_cache(maxsize=2)
def _load(model: str) -> Any:
    from sentence_transformers import SentenceTransformer  # takes seconds, and most methods never need it

    folder = find_model(model).folder
    with loading_quietly(model):
        encoder = SentenceTransformer(str(folder), device=detect_hardware().device, trust_remote_code=False)
    # Where a tokenizer states no limit, RoBERTa's 514 positions are taken for one, which is two too many.
    if (encoder.max_seq_length or 0) > _MAX_TOKENS:
        encoder.max_seq_length = _MAX_TOKENS
    return encoder
