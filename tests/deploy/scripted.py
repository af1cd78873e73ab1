"""A model whose answers are written in its texts, so that a test knows the true error rate."""

import zlib

import numpy as np

from fewshot_core.core.deciding import SingleLabel
from fewshot_core.core.rows import Example, Origin, Row
from fewshot_core.deploy.classifier import Classifier
from fewshot_core.deploy.measuring import score_of
from fewshot_core.deploy.off_topic import ExamplesCheck
from fewshot_core.deploy.rule import Rule
from fewshot_core.methods.traces import ExampleTraces, trace_key

CLASSES = ["a", "b", "c", "d"]


class Scripted:
    """The text "b 0.9 c 17" gets "b" with 0.9, and "c" with the rest. One with "far" in it is off topic."""

    title, class_names_, classes_ = "Scripted", CLASSES, np.array(CLASSES)
    threshold_, fields, is_multilingual = None, ("text",), True
    label_mode_, is_pair = SingleLabel(), False

    def __init__(self, examples=()):
        rows = [*(example.row for example in examples), *(Row.of(f"a 0.9000 b x{n:06}") for n in range(60))]
        self._traces = ExampleTraces(
            frozenset(map(trace_key, rows)),
            lengths=np.array([len(row.text) for row in rows]),
            meanings=self.meanings(rows),
            marks=np.ones((len(rows), 1), bool),
            common_runs=np.zeros(0, np.uint16),
            familiarities=np.zeros(len(rows)),
            background=np.zeros((4, self.meanings(rows).shape[1])),
        )

    def predict_proba(self, rows):
        probabilities = np.zeros((len(rows), len(CLASSES)))
        for own, row in zip(probabilities, rows, strict=True):
            said, confidence, second = row.text.split()[:3]
            own[[CLASSES.index(said), CLASSES.index(second)]] = float(confidence), 1 - float(confidence)
        return probabilities

    def meanings(self, rows):
        angles = np.array([zlib.crc32(row.text.encode()) / 2**32 + 3 * ("far" in row.text) for row in rows])
        return np.stack([np.cos(angles), np.sin(angles)], axis=1)

    def topic_check(self, off_topic):
        return ExamplesCheck(self._traces, self.is_multilingual, off_topic, self.meanings)

    def traces(self):
        return self._traces

    def notes_for(self, rows, subject):
        return ()


def answered(truth, said, confidence, second, number, origin=Origin.TEST):
    return Example(Row.of(f"{said} {confidence:.4f} {second} {number:07}"), truth, origin=origin)


def drawn(count, seed, mix=(1, 1, 1, 1), origin=Origin.TEST, errors=(0.02, 0.02, 0.02, 0.3)):
    """Each class is mistaken for the next as often as `errors` says. Mistakes are a little less sure."""
    rng, examples = np.random.default_rng(seed), []
    for column in rng.choice(len(CLASSES), count, p=np.array(mix) / sum(mix)):
        truth, other = CLASSES[column], CLASSES[(column + 1) % len(CLASSES)]
        if rng.random() < errors[column]:
            answer = other, rng.uniform(0.5, 0.9), truth
        else:
            answer = truth, rng.uniform(0.6, 1.0), other
        examples.append(answered(truth, *answer, rng.integers(10**7), origin))
    return examples


def resting_on(tests, max_error=0.1, examples=(), rivals=1):
    model = Scripted(examples)
    return Classifier(model, Rule(max_error)).resting_on(tests, score_of(model, tests), rivals)


def decided(classifier, examples):
    return classifier.decide([example.row for example in examples])


def outcome(classifier, examples):
    """The share that is handled, and the errors among those."""
    found = decided(classifier, examples)
    is_wrong = np.array([own != e.labels for own, e in zip(found.labels, examples, strict=True)])
    handled = ~found.handed_over
    return handled.mean(), is_wrong[handled].sum() / max(1, handled.sum())
