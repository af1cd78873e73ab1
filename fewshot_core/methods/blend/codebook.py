"""Answers from the classes' descriptions, until examples take over. N counts examples, C classes."""

import re
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import logsumexp, softmax
from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

from ...core.splits import by_turns
from ...prompts.label_words import LabelWords
from ...prompts.library import default_label_words
from ..contract import Plan
from ..planning import language_of_prompts
from .features import NamedFeatures, unaided_logits
from .heads import MAX_KEYS, level
from .ridge import unit

# A description weighs as much as this many examples, beside what it adds as one of their inputs.
DESCRIPTION_WORTH = 0.5
# A correction moves logits by up to this much, and falls by e as the cosine falls by its reach.
_STRENGTH = 6.0
_REACH = 0.18
_RIDGE = 0.2
_WORD = re.compile(r"[^\W\d_]{3,30}")


@dataclass(frozen=True)
class NearbyCorrections:
    """Moves the descriptions' answer near the examples that it got wrong, and nowhere else.

    A head cannot tell the classes with examples from those without: every example is of the former.
    """

    keys: np.ndarray  # (N, width) the examples' sentence vectors
    weights: np.ndarray  # (N, C)

    @classmethod
    def fit(cls, vectors: np.ndarray, marks: np.ndarray, logits: np.ndarray) -> Self:
        some = by_turns(marks.argmax(axis=1))[:MAX_KEYS]
        keys = unit(vectors[some])
        errors = marks[some] - softmax(logits[some], axis=1)
        weights = np.linalg.solve(_nearness(keys, keys) + _RIDGE * np.eye(len(keys)), _STRENGTH * errors)
        return cls(keys.astype(np.float32), weights)

    def logits(self, vectors: np.ndarray) -> np.ndarray:
        return _nearness(unit(vectors), self.keys) @ self.weights


def described_logits(inputs: NamedFeatures, classes: int) -> np.ndarray:
    """Return the (rows, C) logits that the names and descriptions give without any example."""
    rows = len(next(iter(inputs.values())).by_set)
    return level(sum(unaided_logits(inputs).values(), np.zeros((rows, classes))))


def examples_weight(counts: np.ndarray) -> np.ndarray:
    """Return how far each class's examples have taken over from its description, from 0 towards 1."""
    return counts / (counts + DESCRIPTION_WORTH)


def taken_over(described: np.ndarray, learned: np.ndarray, weight: np.ndarray) -> np.ndarray:
    """Move the (rows, C) `described` logits towards the `learned` ones, by each class's `examples_weight`.

    `learned` has a column for each class with examples, and only shares out those classes' probability.
    """
    shown = weight > 0
    theirs = described[:, shown]
    learned = learned + logsumexp(theirs, axis=1, keepdims=True) - logsumexp(learned, axis=1, keepdims=True)
    logits = described.copy()
    logits[:, shown] += weight[shown] * (learned - theirs)
    return level(logits)


def with_described_words(plan: Plan) -> Plan:
    """Give each class whose name is a mere code a label word from its description."""
    if plan.settings["label_words"] is not None or plan.is_restored or not plan.task.descriptions:
        return plan
    task = plan.task
    by_name = default_label_words(task.classes, task.is_pair, language_of_prompts(plan))
    words = described_words(by_name, task.descriptions)
    return plan.resolving(label_words=words) if all(words.values()) else plan


def described_words(words: LabelWords, descriptions: Mapping[str, str]) -> LabelWords:
    """Return `words`, giving a class without any the first word that only its description has."""
    used = {label: _WORD.findall(descriptions.get(label, "").lower()) for label in words}
    spread = Counter(word for label in words for word in {*used[label], *map(str.lower, words[label])})
    own = {
        label: [w for w in used[label] if spread[w] == 1 and w not in ENGLISH_STOP_WORDS] for label in words
    }
    return {label: words[label] or tuple(own[label][:1]) for label in words}


def _nearness(units: np.ndarray, keys: np.ndarray) -> np.ndarray:
    return np.exp((units @ keys.T - 1) / _REACH)
