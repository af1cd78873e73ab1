"""Baselines that need no prompt."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
from scipy.special import softmax

from ..core.errors import InputError
from ..core.progress import stopwatch
from ..core.rows import Example, Row
from ..runtime import load_sentence_model
from .base import Method, Tensors
from .settings import SENTENCE_MODEL, Setting

if TYPE_CHECKING:
    from ..runtime.sentences import SentenceModel


class Majority(Method):
    """Gives every text the class shares of the examples."""

    _name = "majority"
    _title = "Majority"
    _summary = "Always answers with your largest class: the score to beat."

    def __init__(self, *, seed: int = 0) -> None:
        self.seed = seed

    def _probabilities(self, rows: Sequence[Row]) -> np.ndarray:
        return np.tile(np.bincount(self.targets_) / len(self.targets_), (len(rows), 1))


class Embedding(Method):
    """Logistic regression on sentence vectors, with classes weighted equally."""

    _name = "embedding"
    _title = "Embedding"
    _summary = "Fits a linear head on sentence vectors, with no prompt."
    _settings = (SENTENCE_MODEL, Setting("c", "Inverse regularisation", "number", 1e-6, 1e6))

    sentence_model_: str
    c_: float

    def __init__(
        self,
        *,
        sentence_model: str = "sentence-transformers/all-mpnet-base-v2",
        sentence_revision: str | None = None,
        c: float = 30.0,
        seed: int = 0,
    ) -> None:
        self.sentence_model, self.sentence_revision = sentence_model, sentence_revision
        self.c, self.seed = c, seed

    def _prepare(self, examples: tuple[Example, ...], classes: np.ndarray) -> None:
        super()._prepare(examples, classes)
        self.encoder_ = load_sentence_model(self.sentence_model_, self.sentence_revision)
        self.sentence_model_, self.sentence_revision_ = self.encoder_.name, self.encoder_.revision

    def _learn(self) -> Tensors:
        from sklearn.linear_model import LogisticRegression

        rows = [example.row for example in self.examples_]
        self.notes_ += self._notes_for(rows, "an example")
        features = self._features(rows)
        head = LogisticRegression(C=self.c_, class_weight="balanced", max_iter=1000).fit(
            features, self.targets_
        )
        weights, biases = head.coef_, head.intercept_
        if len(self.classes_) == 2:  # scikit-learn gives the log odds of the second class alone
            weights, biases = np.vstack([0 * weights, weights]), np.hstack([0.0, biases])
        return {"weights": weights, "biases": biases}

    def _probabilities(self, rows: Sequence[Row]) -> np.ndarray:
        return softmax(self._features(rows) @ self.tensors_["weights"].T + self.tensors_["biases"], axis=1)

    def _notes_for(self, rows: Sequence[Row], subject: str) -> tuple[str, ...]:
        return sentence_notes(self.encoder_, rows, subject)

    def _estimate_seconds(self) -> tuple[float, float]:
        sample = [example.row for example in self.examples_[:: max(1, len(self.examples_) // 8)]]
        with stopwatch() as watch:
            self._features(sample)
        per_row = watch.seconds / len(sample)
        return per_row * len(self.examples_) + 1, per_row

    def _features(self, rows: Sequence[Row]) -> np.ndarray:
        return sentence_features(self.encoder_, rows, self.examples_[0].row.text_b is not None)


def sentence_features(encoder: "SentenceModel", rows: Sequence[Row], is_pair: bool) -> np.ndarray:
    """(rows, width). A pair (u, v) is [u, v, |u - v|], as in Sentence-BERT."""
    first = encoder.encode([row.text for row in rows]).astype(np.float64)
    if not is_pair:
        return first
    if any(row.text_b is None for row in rows):
        raise InputError('The examples are pairs, so give every text a "text_b".', "query")
    second = encoder.encode([row.text_b or "" for row in rows])
    return np.hstack([first, second, np.abs(first - second)])


def sentence_notes(encoder: "SentenceModel", rows: Sequence[Row], subject: str) -> tuple[str, ...]:
    if not any(encoder.cuts(text) for row in rows for text in (row.text, row.text_b or "")):
        return ()
    return (f"Too long for the sentence model: {subject} was cut to its first {encoder.max_tokens} tokens.",)
