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
from fewshot_core.deploy import answerer, answers, off_topic
from fewshot_core.deploy.answers import Answers
from fewshot_core.deploy.classifier import Classifier, Decisions, Readout
from fewshot_core.evaluation.metrics import Score
from fewshot_core.evaluation.scoring import fit_on
from fewshot_core.methods import traces
from fewshot_core.methods.baselines import Embedding
from fewshot_core.methods.contract import Task
from fewshot_core.readers import read_file
from fewshot_core.runtime.text_vectors import spelling_vectors

from .cells import SMALL_MODEL, remember_vectors, remembering

SHOTS = 16
_MULTI_LABEL_EXAMPLES = 400


def remember_texts(folder: Path) -> None:
    """All that depends on one text alone is worked out once, which changes no figure."""
    os.environ["FEWSHOT_PRECISION"] = "float32"
    remember_vectors(folder, SMALL_MODEL)
    row_values.text_key = cache(row_values.text_key)
    answers.trace_key = traces.trace_key = cache(traces.trace_key)
    off_topic.language_of = cache(off_topic.language_of)
    spelled = remembering(folder / "spellings.db", spelling_vectors)
    answerer.spelling_vectors = traces.spelling_vectors = lambda texts, whole=True: spelled(texts)


@cache
def examples_in(data: Path, task: str, part: str) -> tuple[Example, ...]:
    return read_file(data / task / f"{part}.jsonl").examples


class Trial:
    """`embedding` on a few examples, and what it makes of the task's other rows, which are the `rest`."""

    def __init__(self, train: Sequence[Example], rest: Sequence[Example]) -> None:
        self.train = list(train)
        self.rest = [example.labelled(example.labels, Origin.TEST) for example in rest]
        task = Task.of(train, is_multi_label=any(len(e.labels or ()) != 1 for e in train))
        self.classifier = Classifier(fit_on(Embedding(sentence_model=SMALL_MODEL), task).method)
        self._read: dict[Row, tuple[np.ndarray, float, bool]] = {}
        self._judge = self.classifier.topic.judge
        self.classifier.topic.judge = self._judged  # type: ignore[method-assign]

    @classmethod
    def of(cls, examples: Sequence[Example], seed: int) -> "Trial":
        if all(len(example.labels or ()) == 1 for example in examples):
            return cls(*draw_shots(examples, SHOTS, seed))
        shuffled = random.Random(seed).sample(list(examples), len(examples))
        return cls(shuffled[:_MULTI_LABEL_EXAMPLES], shuffled[_MULTI_LABEL_EXAMPLES:])

    def readout(self, examples: Sequence[Example]) -> Readout:
        return self._readout([example.row for example in examples])

    def score(self, examples: Sequence[Example]) -> Score:
        model = self.classifier.answerer
        return Score.of(model.class_names_, examples, self.readout(examples).probabilities, model.threshold_)

    def resting_on(self, tests: Sequence[Example], rivals: int = 1) -> Classifier:
        return self.classifier.resting_on(tests, self.score(tests), rivals)

    def decide(self, classifier: Classifier, examples: Sequence[Example]) -> Decisions:
        return classifier.conclude([example.row for example in examples], self.readout(examples))

    def answers(self, classifier: Classifier, examples: Sequence[Example]) -> Answers:
        return self.decide(classifier, examples).answers

    def _readout(self, rows: Sequence[Row]) -> Readout:
        if new := list(dict.fromkeys(row for row in rows if row not in self._read)):
            found = zip(self.classifier.answerer.predict_proba(new), *self._judge(new), strict=True)
            self._read.update(zip(new, found, strict=True))
        return Readout(*(np.array([self._read[row][part] for row in rows]) for part in range(3)))

    def _judged(self, rows: Sequence[Row]) -> tuple[np.ndarray, np.ndarray]:
        readout = self._readout(rows)
        return readout.closeness, readout.is_off_topic
