"""A student's off-topic check: its graph's own refusal, sharpened by any off-topic examples in its rule."""

from collections.abc import Callable, Sequence

import numpy as np

from ...core.rows import Row
from ...methods.traces import Traces
from ..off_topic import TopicCheck

# The manifest has the cosine that a good text and an unrelated one exceed with each of these chances.
LIKENESS_CHANCES = (1e-5, 1e-4, 1e-3, 1e-2, 1e-1)
_CHANCE_OF_LIKENESS = 0.01  # that a good text is too like any of the off-topic examples
_SAFELY_CLOSE = 1.5  # a text with more closeness is on topic, whatever it resembles


class StudentCheck(TopicCheck):
    """`read` gives the closeness and the vectors that the graph computes for some rows."""

    def __init__(
        self,
        learned: Traces,
        is_multilingual: bool,
        off_topic: Sequence[Row],
        read: Callable[[Sequence[Row]], tuple[np.ndarray, np.ndarray]],
        usual_likeness: Sequence[float],
    ) -> None:
        super().__init__(learned, is_multilingual, off_topic)
        self._read = read
        if self.off_topic:
            _, self._others = read(self.off_topic)
            chance = _CHANCE_OF_LIKENESS / len(self.off_topic)
            self._most_likeness = np.interp(np.log(chance), np.log(LIKENESS_CHANCES), usual_likeness)

    def margins(self, rows: Sequence[Row]) -> np.ndarray:
        closeness, vectors = self._read(rows)
        taught = closeness
        if self.off_topic:
            is_like_one = (vectors @ self._others.T).max(axis=1) > self._most_likeness
            taught = closeness - _SAFELY_CLOSE * is_like_one
        return np.stack([closeness, taught])


class NoCheck(TopicCheck):
    """The check of a student of format 1, which refuses only copies of its off-topic examples."""

    def margins(self, rows: Sequence[Row]) -> np.ndarray:
        return np.zeros((2, len(rows)))
