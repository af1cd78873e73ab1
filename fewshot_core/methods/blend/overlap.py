"""Measures what a pair's two texts have in common, which a few examples cannot learn from wide vectors."""

import re
from collections.abc import Sequence
from itertools import pairwise

import numpy as np
from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

from ...core.rows import Row
from .spelling import spelling_features

# Saved classifiers depend on every one of these measures, and on their order.
_WORD = re.compile(r"\w+")
_DENIAL = re.compile(r"\b(?:no|not|never|none|nobody|nothing|neither|nor|cannot)\b|n['’]t\b", re.IGNORECASE)
_STEM = 5


def overlap_features(rows: Sequence[Row], most_characters: int | None = None) -> np.ndarray:
    """Return (rows, 8) measures: shared n-grams, stems and word pairs, length, numbers and negation."""
    firsts = [row.text for row in rows]
    seconds = [row.text_b or "" for row in rows]
    runs = spelling_features(firsts, most_characters) * spelling_features(seconds, most_characters)
    return np.column_stack([runs.sum(axis=1), list(map(_measures, firsts, seconds))])


def _measures(first: str, second: str) -> list[float]:
    """Return seven measures of how two texts overlap or differ."""
    a, b = (_WORD.findall(text.lower()) for text in (first, second))
    stems = [{word[:_STEM] for word in words if word not in ENGLISH_STOP_WORDS} for words in (a, b)]
    phrases = [set(pairwise(words)) for words in (a, b)]
    numbers = [{word for word in words if word.isdecimal()} for words in (a, b)]
    return [
        _share(*stems),
        _share(*stems[::-1]),
        _share(*phrases),
        _share(*phrases[::-1]),
        abs(np.log((len(a) + 1) / (len(b) + 1))),
        numbers[0] != numbers[1],
        bool(_DENIAL.search(first)) != bool(_DENIAL.search(second)),
    ]


def _share(these: set, others: set) -> float:
    return len(these & others) / max(len(these), 1)
