"""Tells texts that are off topic, or nonsense, from texts like the examples, whatever their class.

Four signs are each scaled by their spread among the examples, then summed. The examples, each judged by
the others, set the bar, so that a known share of good texts falls below it.
"""

from collections.abc import Sequence
from math import sqrt

import numpy as np

from ..core.rows import Row, fresh_positions
from ..core.splits import sample_rows
from ..readers.language import ENGLISH, language_of
from .answerer import Answerer

MOST_LOST = 0.05  # of good texts
_AIMED_LOSS = 0.04
# The 96th percentile of Student's t, for 1 to 22 degrees of freedom. A student's install has no scipy.
_T96 = (
    *(7.916, 3.320, 2.605, 2.333, 2.191, 2.104, 2.046, 2.004, 1.973, 1.948, 1.928),
    *(1.912, 1.899, 1.887, 1.878, 1.869, 1.862, 1.855, 1.850, 1.844, 1.840, 1.835),
)
_MOST_OFF_TOPIC_EXAMPLES = 2000
_NEAREST = 3
# The least spread of each sign, so that a few examples that are all alike do not make every text strange.
_LEAST_SPREADS = np.array([0.02, 0.04, 0.04])
_LEAST_LENGTH_SPREAD, _MOST_LENGTH_PENALTY = 0.2, 4.0
# This many off-topic examples have half of the full weight.
_HALF_WEIGHT = 5
_AT_ONCE = 256


class TopicCheck:
    def __init__(self, model: Answerer, off_topic: Sequence[Row] = ()) -> None:
        """`off_topic` are examples of texts that belong to no class."""
        self._model = model
        self._examples = examples = model.traces()
        others = sorted((row for row in off_topic if row not in examples), key=lambda row: row.whole_text)
        self._known_off = {row.key for row in others}
        self._others: np.ndarray | None = None
        self._is_set = len(examples.lengths) > 1
        self.examples_closeness = np.zeros(0)
        if not self._is_set:
            return
        if fresh := sample_rows([others[i] for i in fresh_positions(others)], _MOST_OFF_TOPIC_EXAMPLES, 0):
            self._others = model.meanings(fresh)
            self._usual = _likeness_to(self._others, examples.meanings).mean(axis=0)
        lengths = _logarithms(examples.lengths)
        self._length = lengths.mean()
        self._length_spread = max(lengths.std(), _LEAST_LENGTH_SPREAD)
        signs = self._signs(examples.meanings, examples.spellings, are_examples=True)
        self._spreads = np.maximum(signs.std(axis=1), _LEAST_SPREADS)
        totals = self._totals(signs, examples.lengths)
        self._bars = np.array([_bar(own) for own in totals])
        self.examples_closeness = totals[0] - self._bars[0]

    def judge(self, rows: Sequence[Row]) -> tuple[np.ndarray, np.ndarray]:
        """(texts,) each one's closeness to the examples, and whether it is off topic.

        Closeness is below 0 for a text that is off topic by the examples alone.
        """
        margins = np.zeros((2, len(rows)))
        for start in range(0, len(rows) if self._is_set else 0, _AT_ONCE):
            part = rows[start : start + _AT_ONCE]
            signs = self._signs(self._model.meanings(part), self._model.spellings(part))
            totals = self._totals(signs, np.array([len(row.whole_text) for row in part]))
            margins[:, start : start + _AT_ONCE] = totals - self._bars[:, None]
        is_known = np.array([row.key in self._known_off for row in rows], bool)
        is_unreadable = np.array([self.unread_language(row) is not None for row in rows], bool)
        margins[:, is_unreadable] = np.minimum(margins[:, is_unreadable], -1)
        return margins[0], is_known | (margins[1] < 0)

    def unread_language(self, row: Row) -> str | None:
        """The code of the text's language, where that is one which the classifier cannot read."""
        if self._examples.language != ENGLISH or self._model.is_multilingual or row in self._examples:
            return None
        language = language_of(row.whole_text)
        return None if language == ENGLISH else language

    def _signs(self, meanings: np.ndarray, spellings: np.ndarray, are_examples: bool = False) -> np.ndarray:
        """(2, texts, 3): likeness in meaning to all the examples and to the nearest, and in spelling.

        The first of the two ignores the off-topic examples.
        """
        meaning = meanings @ self._examples.meanings.T
        spelling = spellings @ self._examples.spellings.T
        if are_examples:
            others = ~np.eye(len(meaning), dtype=bool)
            meaning, spelling = (x[others].reshape(len(others), -1) for x in (meaning, spelling))
        to_nearest = np.sort(meaning)[:, -_NEAREST:].mean(axis=1)
        plain = np.stack([meaning.mean(axis=1), to_nearest, spelling.max(axis=1)], axis=1)
        taught = plain.copy()
        if self._others is not None:
            # Only likeness beyond the usual counts, so that a text unlike both kinds gains nothing.
            excess = np.maximum(_likeness_to(self._others, meanings) - self._usual, 0)
            taught[:, :2] -= excess * 2 * len(self._others) / (len(self._others) + _HALF_WEIGHT)
        return np.stack([plain, taught])

    def _totals(self, signs: np.ndarray, lengths: np.ndarray) -> np.ndarray:
        oddness = np.abs(_logarithms(lengths) - self._length) / self._length_spread
        return (signs / self._spreads[:, None]).sum(axis=2) - np.minimum(oddness, _MOST_LENGTH_PENALTY)


def _likeness_to(others: np.ndarray, meanings: np.ndarray) -> np.ndarray:
    """(texts, 2): to all of `others`, and to the nearest."""
    likeness = meanings @ others.T
    return np.stack([likeness.mean(axis=1), likeness.max(axis=1)], axis=1)


def _logarithms(lengths: np.ndarray) -> np.ndarray:
    return np.log(lengths + 10)


def _bar(totals: np.ndarray) -> float:
    """A good text ranks anywhere among n examples, so k in n + 1 fall below the kth lowest."""
    count = len(totals)
    if rank := int(_AIMED_LOSS * (count + 1)):
        return float(np.sort(totals)[rank - 1])
    # Too few for a rank: assume a normal distribution.
    reach = _T96[count - 2] * max(totals.std(ddof=1), 1.0) * sqrt(1 + 1 / count)
    return float(min(totals.min(), totals.mean() - reach))
