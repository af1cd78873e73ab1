"""Vectors of texts where no method is at hand: from a small sentence model, or from spelling."""

import os
from collections.abc import Iterable, Sequence

import numpy as np

from ..core.rows import encodable
from ..prompts.windows import direction, read_pooled, split_text
from ..readers.language import main_language
from . import load_sentence_model
from .languages import MULTILINGUAL_SENTENCE_MODEL, calls_for_multilingual

SMALL_SENTENCE_MODEL = "sentence-transformers/all-MiniLM-L6-v2"
NO_MODEL = "none"
_WINDOW_CHARACTERS = 2000


def default_sentence_model(texts: Iterable[str] = ()) -> str:
    """Return the sentence model that the environment names, or else a small one that reads `texts`."""
    if named := os.environ.get("FEWSHOT_SENTENCE_MODEL", "").strip():
        return named
    return (
        MULTILINGUAL_SENTENCE_MODEL if calls_for_multilingual(main_language(texts)) else SMALL_SENTENCE_MODEL
    )


def vectors_of(texts: Sequence[str]) -> np.ndarray:
    name = default_sentence_model(texts)
    return spelling_vectors(texts) if name == NO_MODEL else load_sentence_model(name).encode(texts)


def spelling_vectors(texts: Sequence[str], whole: bool = True) -> np.ndarray:
    """Return unit vectors (texts, 4096) of each text's character n-grams, from two to four long.

    A long text's is the direction of its windows' mean, since it has nearly every run somewhere.
    Classifiers of formats 1 and 2 read only the start of a text, not the `whole`.
    """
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

    def windows_of(text: str) -> list[str]:
        spans = (
            split_text(text, range(1, len(text) + 1), _WINDOW_CHARACTERS)
            if whole
            else [(0, _WINDOW_CHARACTERS)]
        )
        return [encodable(text[start:end]) for start, end in spans]

    return read_pooled(texts, windows_of, lambda windows: runs.transform(windows).toarray(), direction)
