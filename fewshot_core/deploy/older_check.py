"""The off-topic check of formats 1 to 3, by which classifiers saved in those formats keep their flags."""

from collections.abc import Sequence

import numpy as np

from ..core.rows import Row
from ..methods.traces import OlderTraces
from .off_topic import AIMED_LOSS, Meanings, OffTopicExamples, TopicCheck, length_oddness, low_quantile

_NEAREST = 3
_LEAST_SPREADS = np.array([0.02, 0.04, 0.04])
_MOST_LENGTH_PENALTY = 4.0


class OlderCheck(TopicCheck):
    """Sums a text's likeness to the examples in meaning and spelling, less the oddness of its length."""

    def __init__(
        self,
        examples: OlderTraces,
        is_multilingual: bool,
        off_topic: Sequence[Row],
        meanings: Meanings,
        spellings: Meanings,
    ) -> None:
        super().__init__(examples, is_multilingual, off_topic)
        self._examples = examples
        self._meanings = meanings
        self._spellings = spellings
        self._is_set = len(examples.lengths) > 1
        if not self._is_set:
            return
        self._others = None
        if self.off_topic:
            self._others = OffTopicExamples(meanings(self.off_topic), examples.meanings)
        signs = self._signs(examples.meanings, examples.spellings, are_examples=True)
        self._spreads = np.maximum(signs.std(axis=1), _LEAST_SPREADS)
        totals = self._totals(signs, examples.lengths)
        self._thresholds = np.array([[_threshold(own)] for own in totals])
        self.examples_closeness = totals[0] - self._thresholds[0]

    def margins(self, rows: Sequence[Row]) -> np.ndarray:
        if not self._is_set:
            return np.zeros((2, len(rows)))
        signs = self._signs(self._meanings(rows), self._spellings(rows))
        lengths = np.array([len(row.whole_text) for row in rows])
        return np.asarray(self._totals(signs, lengths) - self._thresholds)

    def _signs(self, meanings: np.ndarray, spellings: np.ndarray, are_examples: bool = False) -> np.ndarray:
        """Return (2, texts, 3) likenesses: in meaning to all examples and to the nearest, and in spelling.

        The first of the two ignores the off-topic examples.
        """
        meaning = meanings @ self._examples.meanings.T
        spelling = spellings @ self._examples.spellings.T
        if are_examples:
            is_other = ~np.eye(len(meaning), dtype=bool)
            meaning = meaning[is_other].reshape(len(is_other), -1)
            spelling = spelling[is_other].reshape(len(is_other), -1)
        to_nearest = np.sort(meaning)[:, -_NEAREST:].mean(axis=1)
        plain = np.stack([meaning.mean(axis=1), to_nearest, spelling.max(axis=1)], axis=1)
        taught = plain.copy()
        if self._others:
            taught[:, :2] -= self._others.excess(meanings)
        return np.stack([plain, taught])

    def _totals(self, signs: np.ndarray, lengths: np.ndarray) -> np.ndarray:
        penalty = np.minimum(length_oddness(lengths, self._examples.lengths), _MOST_LENGTH_PENALTY)
        return np.asarray((signs / self._spreads[:, None]).sum(axis=2) - penalty)


def _threshold(totals: np.ndarray) -> float:
    """Return the total of a whole rank, where the present check interpolates between two."""
    rank = int(AIMED_LOSS * (len(totals) + 1))
    return float(np.sort(totals)[rank - 1]) if rank else low_quantile(totals, AIMED_LOSS)
