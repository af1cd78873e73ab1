"""Asks the teacher about a distillation's texts, and turns its answers and refusals into a lesson."""

from dataclasses import dataclass
from itertools import compress
from typing import Self

import numpy as np

from ...core.deciding import LabelMode, as_marks
from ...core.progress import span
from ..classifier import Classifier
from ..decisions import Decisions
from .lesson import OFF_TOPIC, ON_TOPIC, Lesson, sharpened
from .material import Material

# A few good texts are just below the teacher's threshold by design. Those with less closeness are off topic.
_FAR_OFF_TOPIC = -2.0
_OFF_TOPIC_EMPHASIS = 3  # the user's own off-topic examples count for more than texts on other subjects


@dataclass(frozen=True)
class TeacherAnswers:
    """What the teacher made of each part of the `Material`."""

    learned: Decisions
    held_out: Decisions
    tests: Decisions
    topics: np.ndarray  # of the learned texts, as `Lesson.topics`
    held_out_are_typical: np.ndarray  # not far off topic
    refuses_others: np.ndarray
    refusals: float  # the share of the held-out texts on other subjects that it refuses

    @classmethod
    def ask(cls, teacher: Classifier, texts: Material) -> Self:
        with span(0.0, 0.97):
            decided = teacher.decide([*texts.learned, *texts.held_out, *texts.test_rows])
        with span(0.97, 1.0):  # its off-topic check is far cheaper than its answers
            others = [*texts.others, *texts.held_out_others]
            _, is_refused = teacher.topic.judge(others, teacher.held_out.allowance)
        first_held_out = len(texts.learned)
        first_test = first_held_out + len(texts.held_out)
        allowance = teacher.topic.allowance_for(decided.closeness[first_test:][texts.has_class])
        topics = np.where(decided.off_topic, np.nan, ON_TOPIC)[:first_test]
        topics[decided.closeness[:first_test] + allowance < _FAR_OFF_TOPIC] = OFF_TOPIC
        if (topics == ON_TOPIC).mean() < 0.5 or (topics[first_held_out:] != OFF_TOPIC).sum() < 2:
            topics[:] = ON_TOPIC  # the teacher's examples are unlike the user's texts, which then decide
        return cls(
            learned=decided[:first_held_out],
            held_out=decided[first_held_out:first_test],
            tests=decided[first_test:],
            topics=topics[:first_held_out],
            held_out_are_typical=topics[first_held_out:] != OFF_TOPIC,
            refuses_others=is_refused[: len(texts.others)],
            refusals=float(is_refused[len(texts.others) :].mean()),
        )

    def lesson(self, texts: Material, epochs: int, seed: int) -> Lesson:
        """Return a lesson of these answers, the labelled examples and the texts that were refused."""
        mode = self.learned.label_mode
        marks = as_marks([example.labels or () for example in texts.examples], self.learned.classes)
        refused = [*compress(texts.others, self.refuses_others), *texts.off_topic]
        rows = [*texts.learned, *(example.row for example in texts.examples), *refused]
        emphasis = np.ones(len(rows))
        emphasis[len(rows) - len(texts.off_topic) :] = _OFF_TOPIC_EMPHASIS
        return Lesson(
            rows=rows,
            targets=np.vstack([sharpened(self.learned.probabilities, mode), marks]),
            topics=np.concatenate([self.topics, [ON_TOPIC] * len(marks), [OFF_TOPIC] * len(refused)]),
            emphasis=emphasis,
            label_mode=LabelMode.of(mode.is_multi_label),
            epochs=epochs,
            seed=seed,
        )
