"""Tells texts that are off topic, or nonsense, from texts like the examples. It needs no classifier.

Four signs are each scaled by their spread among the examples, then summed. The examples, each judged by
the others, set the bar, so that a known share of good texts falls below it.
"""

from collections.abc import Callable, Sequence
from math import sqrt

import numpy as np

from ..core.splits import sample_rows
from ..runtime.text_vectors import spelling_vectors

Encode = Callable[[Sequence[str]], np.ndarray]

MOST_LOST = 0.05  # of good texts
_AIMED_LOSS = 0.04
_MOST_EXAMPLES = 2000
_NEAREST = 3
# The least spread of each sign, so that a few examples that are all alike do not make every text strange.
_LEAST_SPREADS = np.array([0.02, 0.04, 0.04])
_LEAST_LENGTH_SPREAD, _MOST_LENGTH_PENALTY = 0.2, 4.0
# This many off-topic examples have half of the full weight.
_HALF_WEIGHT = 5
_AT_ONCE = 256


class TopicCheck:
    def __init__(self, examples: Sequence[str], encode: Encode | None, off_topic: Sequence[str] = ()) -> None:
        """`encode` gives unit vectors. Without it, spelling stands in for meaning."""
        texts = sample_rows(sorted(set(examples)), _MOST_EXAMPLES, 0)
        self._known_off = set(off_topic) - set(examples)
        others = sample_rows(sorted(self._known_off), _MOST_EXAMPLES, 0)
        self._encode = encode or spelling_vectors
        self._meanings, self._spellings = self._encode(texts), spelling_vectors(texts)
        self._others = self._encode(others) if others else None
        if self._others is not None:
            self._usual = _likeness_to(self._others, self._meanings).mean(axis=0)
        lengths = _log_lengths(texts)
        self._length, self._length_spread = lengths.mean(), max(lengths.std(), _LEAST_LENGTH_SPREAD)
        self._bar = -np.inf
        if len(texts) > 1:
            signs = self._signs(self._meanings, self._spellings, are_examples=True)
            self._spreads = np.maximum(signs.std(axis=0), _LEAST_SPREADS)
            self._bar = _bar(self._total(signs, texts))

    def is_off_topic(self, texts: Sequence[str]) -> np.ndarray:
        """(texts,)"""
        found = np.array([not text.strip() or text in self._known_off for text in texts], bool)
        for start in range(0, len(texts) if self._bar > -np.inf else 0, _AT_ONCE):
            part = texts[start : start + _AT_ONCE]
            signs = self._signs(self._encode(part), spelling_vectors(part))
            found[start : start + _AT_ONCE] |= self._total(signs, part) < self._bar
        return found

    def _signs(self, meanings: np.ndarray, spellings: np.ndarray, are_examples: bool = False) -> np.ndarray:
        """(texts, 3): likeness in meaning to all the examples and to the nearest, and in spelling."""
        meaning, spelling = meanings @ self._meanings.T, spellings @ self._spellings.T
        if are_examples:
            others = ~np.eye(len(meaning), dtype=bool)
            meaning, spelling = (x[others].reshape(len(others), -1) for x in (meaning, spelling))
        to_all, to_nearest = meaning.mean(axis=1), np.sort(meaning)[:, -_NEAREST:].mean(axis=1)
        if self._others is not None:
            # Only likeness beyond the usual counts, so that a text unlike both kinds gains nothing.
            excess = np.maximum(_likeness_to(self._others, meanings) - self._usual, 0)
            excess *= 2 * len(self._others) / (len(self._others) + _HALF_WEIGHT)
            to_all, to_nearest = to_all - excess[:, 0], to_nearest - excess[:, 1]
        return np.stack([to_all, to_nearest, spelling.max(axis=1)], axis=1)

    def _total(self, signs: np.ndarray, texts: Sequence[str]) -> np.ndarray:
        oddness = np.abs(_log_lengths(texts) - self._length) / self._length_spread
        return (signs / self._spreads).sum(axis=1) - np.minimum(oddness, _MOST_LENGTH_PENALTY)


def _likeness_to(others: np.ndarray, meanings: np.ndarray) -> np.ndarray:
    """(texts, 2): to all of `others`, and to the nearest."""
    likeness = meanings @ others.T
    return np.stack([likeness.mean(axis=1), likeness.max(axis=1)], axis=1)


def _log_lengths(texts: Sequence[str]) -> np.ndarray:
    return np.log([len(text) + 10 for text in texts])


def _bar(totals: np.ndarray) -> float:
    """A good text ranks anywhere among n examples, so k in n + 1 fall below the kth lowest."""
    from scipy.stats import t

    count = len(totals)
    if rank := int(_AIMED_LOSS * (count + 1)):
        return float(np.sort(totals)[rank - 1])
    # Too few for a rank: assume a normal distribution.
    reach = t.ppf(1 - _AIMED_LOSS, count - 1) * max(totals.std(ddof=1), 1.0) * sqrt(1 + 1 / count)
    return float(min(totals.min(), totals.mean() - reach))
