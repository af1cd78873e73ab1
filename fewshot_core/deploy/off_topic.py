"""The off-topic check: it tells nonsense and texts on other subjects from texts like the examples.

Several signs of likeness to the examples are summed. The examples, each judged by the others, set the
threshold, so that a known share of good texts falls below it.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from math import sqrt

import numpy as np

from ..core.rows import Row, fresh_positions
from ..core.splits import sample_rows
from ..methods.traces import ExampleTraces, Traces, character_runs
from ..readers.language import ENGLISH, language_of

Meanings = Callable[[Sequence[Row]], np.ndarray]

MOST_LOST = 0.05  # of good texts
AIMED_LOSS = 0.04
# The 96th percentile of Student's t, for 1 to 22 degrees of freedom. A student's install has no scipy.
_T96 = (
    *(7.916, 3.320, 2.605, 2.333, 2.191, 2.104, 2.046, 2.004, 1.973, 1.948, 1.928),
    *(1.912, 1.899, 1.887, 1.878, 1.869, 1.862, 1.855, 1.850, 1.844, 1.840, 1.835),
)
_USUAL_DEVIATIONS = 1.95  # how many standard deviations below the examples' mean the threshold usually lies
_EXAMPLES_WORTH = 60  # that estimate weighs as much as the quantile of this many examples
_MOST_OFF_TOPIC_EXAMPLES = 2000
_HALF_WEIGHT = 5  # this many off-topic examples have half of the full weight
_AT_ONCE = 256

# Likeness in meaning to all the examples and to the nearest class, familiarity of spelling, and likeness to
# texts on other subjects. Each is divided by its spread among the examples, which has a minimum in case
# those are all alike.
_WEIGHTS = np.array([0.75, 1.25, 0.7, -1.0])
_LEAST_SPREADS = np.array([0.02, 0.04, 0.03, 0.03])
# A text is compared with its second to fourth nearest on other subjects. The nearest may be on topic.
_BACKGROUND_RANKS = slice(-4, -1)
# The logarithm of the confidence that the nearest class is the right one, by a softmax over the classes.
_CONFIDENCE_WEIGHT = 2.0
_SHARPNESS = 20.0
# How many standard deviations beyond the first a text's length is from the examples'.
_LENGTH_WEIGHT = 1.5
_LEAST_LENGTH_SPREAD = 0.2
_MOST_LENGTH_PENALTY = 4.0


class TopicCheck(ABC):
    """What every check does besides its own test: it refuses known off-topic texts and unread languages.

    Attributes
    ----------
    off_topic : the different off-topic examples, or a sample of them.
    examples_closeness : each example's closeness, judged by the others. It may be empty.
    """

    def __init__(self, learned: Traces, is_multilingual: bool, off_topic: Sequence[Row]) -> None:
        self._learned = learned
        self._is_multilingual = is_multilingual
        others = sorted((row for row in off_topic if row not in learned), key=lambda row: row.whole_text)
        self._known_off_topic = {row.key for row in others}
        distinct = [others[position] for position in fresh_positions(others)]
        self.off_topic = sample_rows(distinct, _MOST_OFF_TOPIC_EXAMPLES, 0)
        self.examples_closeness = np.zeros(0)

    @abstractmethod
    def margins(self, rows: Sequence[Row]) -> np.ndarray:
        """Return (2, texts) margins, negative if off topic: without the off-topic examples, and with them."""

    def allowance_for(self, good: np.ndarray) -> float:
        """Return what to add to every closeness, given that of test rows which are known to be on topic."""
        return 0.0

    def judge(self, rows: Sequence[Row], allowance: float = 0.0) -> tuple[np.ndarray, np.ndarray]:
        """Return each text's closeness to the examples, plus `allowance`, and whether it is off topic.

        Closeness is below 0 for a text that is off topic even without the off-topic examples.
        """
        margins = np.zeros((2, len(rows)))
        for start in range(0, len(rows), _AT_ONCE):
            margins[:, start : start + _AT_ONCE] = self.margins(rows[start : start + _AT_ONCE]) + allowance
        known = self._known_off_topic
        is_known = np.array([bool(known) and row.key in known for row in rows], bool)
        is_unreadable = np.array([self.unread_language(row) is not None for row in rows], bool)
        margins[:, is_unreadable] = np.minimum(margins[:, is_unreadable], -1)
        return margins[0], is_known | (margins[1] < 0)

    def unread_language(self, row: Row) -> str | None:
        """Return the code of the text's language, if that is one which the classifier cannot read."""
        if self._learned.language != ENGLISH or self._is_multilingual:
            return None
        language = language_of(row.whole_text)
        return None if language == ENGLISH or row in self._learned else language


class ExamplesCheck(TopicCheck):
    """The check of a fitted method, which compares a text with the features of its examples."""

    def __init__(
        self, examples: ExampleTraces, is_multilingual: bool, off_topic: Sequence[Row], meanings: Meanings
    ) -> None:
        super().__init__(examples, is_multilingual, off_topic)
        self._examples = examples
        self._meanings = meanings
        self._is_set = len(examples.lengths) > 1
        if not self._is_set:
            return
        self._has_meanings = examples.meanings.shape[1] > 0
        self._class_sums = examples.marks.T.astype(np.float32) @ examples.meanings
        self._others = None
        if self.off_topic and self._has_meanings:
            self._others = OffTopicExamples(meanings(self.off_topic), examples.meanings)
        signs, confidences = self._signs(examples.meanings, examples.familiarities, are_examples=True)
        self._weights = _WEIGHTS / np.maximum(signs.std(axis=0), _LEAST_SPREADS)
        totals = self._totals(examples.meanings, signs, confidences, examples.lengths)
        self._thresholds = np.array([[_threshold(own)] for own in totals])
        self.examples_closeness = totals[0] - self._thresholds[0]

    def allowance_for(self, good: np.ndarray) -> float:
        """Lower the threshold if the test rows show it to be too high, as a few tidy examples can make it."""
        if len(good) * AIMED_LOSS < 1:
            return 0.0
        # The last digits of a closeness vary with the batch.
        return max(0.0, round(0.001 - low_quantile(good, AIMED_LOSS), 3))

    def margins(self, rows: Sequence[Row]) -> np.ndarray:
        if not self._is_set:
            return np.zeros((2, len(rows)))
        texts = [row.whole_text for row in rows]
        meanings = self._meanings(rows) if self._has_meanings else np.zeros((len(rows), 0))
        common = self._examples.common_runs
        familiarities = np.array(
            [np.isin(character_runs(text), common, kind="table").mean() for text in texts]
        )
        signs, confidences = self._signs(meanings, familiarities)
        lengths = np.array([len(text) for text in texts])
        return np.asarray(self._totals(meanings, signs, confidences, lengths) - self._thresholds)

    def _signs(
        self, meanings: np.ndarray, familiarities: np.ndarray, are_examples: bool = False
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return the (texts, 4) signs of `_WEIGHTS`, and each text's log confidence in the nearest class."""
        examples = self._examples
        to_all = meanings @ examples.meanings.sum(axis=0)
        count = len(examples.lengths)
        products = meanings @ self._class_sums.T
        squared_norms = np.square(self._class_sums).sum(axis=1)
        if are_examples:  # each is taken out of the sums that it is compared with
            own = np.square(meanings).sum(axis=1)
            to_all = to_all - own
            count -= 1
            squared_norms = squared_norms - examples.marks * (2 * products - own[:, None])
            products = products - examples.marks * own[:, None]
        to_classes = products / np.sqrt(np.maximum(squared_norms, 1e-3))
        to_nearest = to_classes.max(axis=1)
        confidences = -np.log(np.exp(_SHARPNESS * (to_classes - to_nearest[:, None])).sum(axis=1))
        to_background = np.sort(meanings @ examples.background.T, axis=1)[:, _BACKGROUND_RANKS].mean(axis=1)
        return np.stack([to_all / count, to_nearest, familiarities, to_background], axis=1), confidences

    def _totals(
        self, meanings: np.ndarray, signs: np.ndarray, confidences: np.ndarray, lengths: np.ndarray
    ) -> np.ndarray:
        """Return (2, texts) sums of the signs: without the off-topic examples, and with them."""
        oddness = length_oddness(lengths, self._examples.lengths)
        penalty = _LENGTH_WEIGHT * np.clip(oddness - 1, 0, _MOST_LENGTH_PENALTY)
        plain = signs @ self._weights + _CONFIDENCE_WEIGHT * confidences - penalty
        taught = plain - self._others.excess(meanings) @ self._weights[:2] if self._others else plain
        return np.stack([plain, taught])


class OffTopicExamples:
    """The vectors of texts that are known to be off topic, which lower the closeness of texts like them."""

    def __init__(self, vectors: np.ndarray, on_topic: np.ndarray) -> None:
        self._vectors = vectors
        self._usual = self._likeness(on_topic).mean(axis=0)

    def excess(self, meanings: np.ndarray) -> np.ndarray:
        """Return (texts, 2) penalties, for likeness to all of them and to the nearest.

        Only likeness beyond that of on-topic texts counts, so that a text unlike both kinds gains nothing.
        """
        count = len(self._vectors)
        return np.asarray(
            np.maximum(self._likeness(meanings) - self._usual, 0) * 2 * count / (count + _HALF_WEIGHT)
        )

    def _likeness(self, meanings: np.ndarray) -> np.ndarray:
        likeness = meanings @ self._vectors.T
        return np.stack([likeness.mean(axis=1), likeness.max(axis=1)], axis=1)


def length_oddness(lengths: np.ndarray, usual: np.ndarray) -> np.ndarray:
    """Return how many standard deviations each length is from the `usual` ones, on a logarithmic scale."""
    known = np.log(usual + 10)
    return np.asarray(np.abs(np.log(lengths + 10) - known.mean()) / max(known.std(), _LEAST_LENGTH_SPREAD))


def _threshold(totals: np.ndarray) -> float:
    """Return the total below which about `AIMED_LOSS` of good texts fall, given those of the examples.

    Among a few dozen, the quantile is the oddest example. So it is drawn towards a multiple of their spread.
    """
    quantile = low_quantile(totals, AIMED_LOSS)
    if len(totals) * AIMED_LOSS < 1:
        return quantile
    by_spread = totals.mean() - _USUAL_DEVIATIONS * totals.std()
    return float(np.average([quantile, by_spread], weights=[len(totals), _EXAMPLES_WORTH]))


def low_quantile(values: np.ndarray, share: float) -> float:
    """Return the value below which about `share` (at most 4%) of further values like these will fall.

    A new value ranks anywhere among n known ones, so k in n + 1 fall below the kth lowest.
    """
    count = len(values)
    if count - 2 >= len(_T96):
        return float(np.quantile(values, share, method="weibull"))
    # These are too few for a rank, so a normal distribution is assumed.
    reach = _T96[count - 2] * max(values.std(ddof=1), 1.0) * sqrt(1 + 1 / count)
    return float(min(values.min(), values.mean() - reach))
