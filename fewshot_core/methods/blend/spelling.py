"""Hashed character n-grams and words, which catch the keywords that a model's vectors blur."""

import re
from collections.abc import Sequence
from itertools import pairwise

import numpy as np
from scipy.sparse import csr_matrix
from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS, HashingVectorizer

from ...core.rows import encodable

# Saved classifiers depend on every one of the settings in this file.
TRUNCATED_CHARACTERS = 2000  # read of each text, by a fit that truncates
PHRASES = 2**16
_WORD = re.compile(r"\w+")


def _stems(text: str) -> list[str]:
    return [word[:5] for word in _WORD.findall(text.lower())]


def _phrases(text: str) -> list[str]:
    stems = _stems(text)
    return stems + [" ".join(pair) for pair in pairwise(stems)]


def _roots(text: str) -> set[str]:
    return {stem[:4] for stem in _stems(text)}


_RUNS = HashingVectorizer(analyzer="char_wb", ngram_range=(3, 5), n_features=2048)
_STEMS = HashingVectorizer(analyzer=_stems, binary=True, n_features=2048, dtype=np.float32)
_PHRASES = HashingVectorizer(analyzer=_phrases, binary=True, norm=None, n_features=PHRASES)


def spelling_features(texts: Sequence[str], most_characters: int | None = None) -> np.ndarray:
    """Return (texts, 2048) hashed counts of the character 3- to 5-grams within words."""
    return _RUNS.transform([encodable(text[:most_characters]) for text in texts]).toarray()


def word_features(texts: Sequence[str]) -> np.ndarray:
    """Return (texts, 2048): which words a text has, hashed by their first five letters."""
    return _STEMS.transform(texts).toarray()


def phrases_in(texts: Sequence[str]) -> csr_matrix:
    """Return (texts, PHRASES): 1 for each word, and each pair of words in a row, that a text has."""
    return _PHRASES.transform(texts)


def names_in(texts: Sequence[str], names: Sequence[str]) -> np.ndarray:
    """Return (texts, names): whether a text has a word that starts like one of the name's."""
    wanted = [_roots(name) - ENGLISH_STOP_WORDS or _roots(name) for name in names]
    return np.array([[not own.isdisjoint(roots) for roots in wanted] for own in map(_roots, texts)], float)
