"""Classifiers that read no text twice, so that a benchmark can draw thousands of samples from one task."""

import os
import random
from collections.abc import Sequence
from functools import cache
from pathlib import Path

import numpy as np

from fewshot_core.core import rows as row_values
from fewshot_core.core.rows import Example, Origin, Row
from fewshot_core.core.splits import draw_shots
from fewshot_core.deploy import answers, off_topic
from fewshot_core.deploy.classifier import Classifier
from fewshot_core.deploy.decisions import Decisions
from fewshot_core.evaluation.metrics import Score
from fewshot_core.evaluation.scoring import fit_on
from fewshot_core.methods import traces
from fewshot_core.methods.baselines import Embedding
from fewshot_core.methods.contract import Task
from fewshot_core.readers import read_file

from .cells import SMALL_MODEL, remember_vectors

SHOTS = 16
_MULTI_LABEL_EXAMPLES = 400


def remember_texts(folder: Path) -> None:
    """Cache everything that depends on one text alone, which changes no figure."""
    os.environ["FEWSHOT_PRECISION"] = "float32"
    remember_vectors(folder, SMALL_MODEL)
    row_values.text_key = cache(row_values.text_key)
    answers.trace_key = traces.trace_key = cache(traces.trace_key)
    off_topic.language_of = cache(off_topic.language_of)
    off_topic.character_runs = traces.character_runs = cache(traces.character_runs)


@cache
def examples_in(data: Path, task: str, part: str) -> tuple[Example, ...]:
    return read_file(data / task / f"{part}.jsonl").examples


class Trial:
    """The method `embedding`, fitted on a few examples. `rest` are the task's other rows."""

    def __init__(self, train: Sequence[Example], rest: Sequence[Example]) -> None:
        self.train = list(train)
        self.rest = [example.labelled(example.labels, Origin.TEST) for example in rest]
        task = Task.of(train, is_multi_label=any(len(e.labels or ()) != 1 for e in train))
        self.classifier = Classifier.of(fit_on(Embedding(sentence_model=SMALL_MODEL), task).method)
        self._known: dict[Row, tuple[np.ndarray, float]] = {}
        self._predict = self.classifier.answerer.predict_proba
        self._judge = self.classifier.topic.judge
        self.classifier.answerer.predict_proba = lambda rows: self._recall(rows, 0)  # type: ignore[method-assign]
        self.classifier.topic.judge = self._judged  # type: ignore[method-assign]

    @classmethod
    def of(cls, examples: Sequence[Example], seed: int) -> "Trial":
        if all(len(example.labels or ()) == 1 for example in examples):
            return cls(*draw_shots(examples, SHOTS, seed))
        shuffled = random.Random(seed).sample(list(examples), len(examples))
        return cls(shuffled[:_MULTI_LABEL_EXAMPLES], shuffled[_MULTI_LABEL_EXAMPLES:])

    def score(self, examples: Sequence[Example]) -> Score:
        classifier = self.classifier
        probabilities = self._recall([example.row for example in examples], 0)
        return Score.of(classifier.classes, examples, probabilities, classifier.label_mode.threshold)

    def resting_on(self, tests: Sequence[Example], rivals: int = 1) -> Classifier:
        return self.classifier.resting_on(tests, self.score(tests), rivals)

    def _judged(self, rows: Sequence[Row], allowance: float = 0.0) -> tuple[np.ndarray, np.ndarray]:
        closeness = self._recall(rows, 1) + allowance
        return closeness, closeness < 0

    def _recall(self, rows: Sequence[Row], part: int) -> np.ndarray:
        """Return the rows' probabilities (part 0) or closeness (part 1)."""
        if new := list(dict.fromkeys(row for row in rows if row not in self._known)):
            found = zip(self._predict(new), self._judge(new)[0], strict=True)
            self._known.update(zip(new, found, strict=True))
        return np.array([self._known[row][part] for row in rows])


def decisions(classifier: Classifier, examples: Sequence[Example]) -> Decisions:
    return classifier.decide([example.row for example in examples])
