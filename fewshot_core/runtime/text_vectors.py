"""Vectors of texts where no method is at hand: from a small sentence model, or from spelling."""

import os
from collections.abc import Sequence

import numpy as np

from . import load_sentence_model

SMALL_SENTENCE_MODEL = "sentence-transformers/all-MiniLM-L6-v2"
NO_MODEL = "none"
_MOST_CHARACTERS = 2000


def default_sentence_model() -> str:
    return os.environ.get("FEWSHOT_SENTENCE_MODEL", "").strip() or SMALL_SENTENCE_MODEL


def vectors_of(texts: Sequence[str]) -> np.ndarray:
    name = default_sentence_model()
    return spelling_vectors(texts) if name == NO_MODEL else load_sentence_model(name).encode(texts)


def spelling_vectors(texts: Sequence[str]) -> np.ndarray:
    """(texts, 4096) unit vectors of the runs of two to four characters that a text has."""
    from sklearn.feature_extraction.text import HashingVectorizer

    runs = HashingVectorizer(
        analyzer="char_wb",
        ngram_range=(2, 4),
        n_features=4096,
        alternate_sign=False,
        binary=True,
        lowercase=False,
        dtype=np.float32,
    )
    return runs.transform([t[:_MOST_CHARACTERS].encode("utf-8", "replace").decode() for t in texts]).toarray()
