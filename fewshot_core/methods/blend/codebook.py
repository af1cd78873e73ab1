"""Classes that are known by a description, until examples take over. N counts examples, C classes."""

import re
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import logsumexp, softmax
from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

from ...prompts.label_words import LabelWords
from ...prompts.library import default_label_words
from ...readers.language import ENGLISH
from ...runtime.languages import prompt_language
from ..contract import Plan
from .heads import MAX_KEYS, by_turns, level, unit
from .sources import Sources, unaided_logits

# A description weighs as much as this many examples, beside what it adds as one of their sources.
DESCRIPTION_WORTH = 0.5
# A correction moves logits by up to this much, and falls by e as the cosine falls by its reach.
_STRENGTH, _REACH = 6.0, 0.18
_RIDGE = 0.2
_WORD = re.compile(r"[^\W\d_]{3,30}")


@dataclass(frozen=True)
class Corrections:
    """Moves the descriptions' answer near the examples that it got wrong, and nowhere else.

    A head cannot tell the classes with examples from those without: every example is of the former.
    """

    keys: np.ndarray  # (N, width) the examples' sentence vectors
    weights: np.ndarray  # (N, C)

    @classmethod
    def fit(cls, vectors: np.ndarray, marks: np.ndarray, logits: np.ndarray) -> Self:
        some = by_turns(marks.argmax(axis=1))[:MAX_KEYS]
        keys, errors = unit(vectors[some]), marks[some] - softmax(logits[some], axis=1)
        weights = np.linalg.solve(_nearness(keys, keys) + _RIDGE * np.eye(len(keys)), _STRENGTH * errors)
        return cls(keys.astype(np.float32), weights)

    def logits(self, vectors: np.ndarray) -> np.ndarray:
        return _nearness(unit(vectors), self.keys) @ self.weights


def described_logits(sources: Sources, classes: int) -> np.ndarray:
    """(rows, C) with no examples at all."""
    rows = len(next(iter(sources.values())).by_set)
    return level(sum(unaided_logits(sources).values(), np.zeros((rows, classes))))


def examples_say(counts: np.ndarray) -> np.ndarray:
    """(C,) how far each class's examples have taken over from its description, from 0 towards 1."""
    return counts / (counts + DESCRIPTION_WORTH)


def taken_over(described: np.ndarray, learned: np.ndarray, say: np.ndarray) -> np.ndarray:
    """(rows, C). `learned` has a column for each class with examples, and divides only their part."""
    shown, logits = say > 0, described.copy()
    theirs = described[:, shown]
    learned = learned + logsumexp(theirs, axis=1, keepdims=True) - logsumexp(learned, axis=1, keepdims=True)
    logits[:, shown] += say[shown] * (learned - theirs)
    return level(logits)


def with_described_words(plan: Plan) -> Plan:
    """A class whose name is a mere code gets a label word from its description."""
    if plan.settings["label_words"] is not None or plan.made_in is not None or not plan.task.descriptions:
        return plan
    task = plan.task
    language = prompt_language(task.language, plan.settings["model"]) if "model" in plan.settings else ENGLISH
    words = described_words(default_label_words(task.classes, task.is_pair, language), task.descriptions)
    return plan.resolving(label_words=words) if all(words.values()) else plan


def described_words(words: LabelWords, descriptions: Mapping[str, str]) -> LabelWords:
    """`words`, and for a class without any the first word that only its description has."""
    used = {label: _WORD.findall(descriptions.get(label, "").lower()) for label in words}
    spread = Counter(word for label in words for word in {*used[label], *map(str.lower, words[label])})
    own = {
        label: [w for w in used[label] if spread[w] == 1 and w not in ENGLISH_STOP_WORDS] for label in words
    }
    return {label: words[label] or tuple(own[label][:1]) for label in words}


def _nearness(units: np.ndarray, keys: np.ndarray) -> np.ndarray:
    return np.exp((units @ keys.T - 1) / _REACH)
