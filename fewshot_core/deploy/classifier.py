"""A classifier in use: a fitted method or a student, with its rule for sending texts to a person.

The page, a labelled file, Python, the endpoints, a version and a saved folder all decide through this value.
It needs only numpy.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import compress
from os import PathLike
from typing import Any, Self

import numpy as np

from ..core.cells import NONE_OF_THESE
from ..core.deciding import LabelMode
from ..core.given_labels import read_labels
from ..core.inputs import Inputs, as_rows
from ..core.manifest import holds_student, write_folder
from ..core.notices import Notice
from ..core.progress import span
from ..core.rows import Example, Origin, Row
from ..core.writing.outputs import Output
from ..evaluation.metrics import Score
from ..readers.checks import align_test
from ..readers.language import language_name
from .answerer import Answerer, MethodAnswerer
from .answers import KEY_LENGTH, Answers, short_key
from .contents import Contents
from .decisions import Decisions
from .drift import FEWEST_TEXTS, Drift, find_drift, study_file
from .held_out import FileShift, HeldOut
from .hub import resolve
from .measuring import held_out_of
from .off_topic import TopicCheck
from .promise import Promise, check_rate
from .rule import Rule, check_confidence, off_topic_rows
from .student.answering import Student

FILE_SAMPLE = 500  # the rows of a file that its rule is set on
_ROWS_AT_ONCE = 1024  # so that the off-topic check finds their vectors still cached


@dataclass(frozen=True, eq=False)
class Classifier:
    """A fitted model and its review rule. Build one with `of`, and change it with the `with_` methods."""

    answerer: Answerer
    rule: Rule
    # Copies share their off-topic check while their off-topic examples stay the same.
    _checks: list[TopicCheck] = field(default_factory=list, repr=False)

    @classmethod
    def of(cls, model: Any, rule: Rule | None = None) -> Self:
        """Join a fitted method or a student with `rule`, or else with the rule that it carries."""
        rule = rule or Rule.from_json(getattr(model, "evidence_", {}))
        if isinstance(model, Student):  # which is an `Answerer` as it is
            return cls(model, rule)
        answerer = MethodAnswerer(model, rule)
        name, revision = answerer.sentence_model
        # An older classifier gets the present check when it is first saved without its texts.
        held_out = rule.held_out if rule.is_older == answerer.is_older else rule.held_out.without_closeness()
        rule = replace(
            rule,
            sentence_model=name,
            sentence_revision=revision,
            is_older=answerer.is_older,
            held_out=held_out,
        )
        return cls(answerer, rule)

    @property
    def model(self) -> Any:
        """The fitted method or the student."""
        return self.answerer.method if isinstance(self.answerer, MethodAnswerer) else self.answerer

    @property
    def is_student(self) -> bool:
        return isinstance(self.answerer, Student)

    @property
    def classes(self) -> list[str]:
        return self.answerer.class_names_

    @property
    def label_mode(self) -> LabelMode:
        return self.answerer.label_mode_

    @property
    def is_multi_label(self) -> bool:
        return self.label_mode.is_multi_label

    @property
    def max_error(self) -> float | None:
        return self.rule.max_error

    @property
    def off_topic(self) -> tuple[Row, ...]:
        return self.rule.off_topic

    @property
    def held_out(self) -> HeldOut:
        return self.rule.held_out

    @property
    def columns(self) -> Mapping[str, str]:
        """The name of the column that each field was fitted on, where that is known."""
        return self.rule.columns

    @property
    def promise(self) -> Promise | None:
        """The error-rate guarantee, or None without a rate."""
        return self.rule.promise

    def promise_at(self, max_error: float) -> Promise:
        return self.rule.promise_at(max_error)

    @property
    def topic(self) -> TopicCheck:
        """The off-topic check, which is built on first use."""
        if not self._checks:
            self._checks.append(self.answerer.topic_check(self.off_topic))
        return self._checks[0]

    def decide(self, X: Inputs) -> Decisions:
        """Return each text's labels, and whether a person should see it. Neither depends on other texts."""
        rows = self.as_read(X)
        parts = []
        for start in range(0, max(1, len(rows)), _ROWS_AT_ONCE):
            end = min(start + _ROWS_AT_ONCE, len(rows))
            with span(start / max(1, len(rows)), end / max(1, len(rows))):
                parts.append(self._read(rows[start:end]))
        return self.reapply(Decisions.joined(parts))

    def reapply(self, decisions: Decisions) -> Decisions:
        """Apply this classifier's error rate to decisions that were made under another, running no model."""
        decisions = replace(decisions, absent=self.held_out.absent)
        handed_over = decisions.off_topic.copy()
        handed_over[~decisions.is_blank] |= ~self.rule.accepts(decisions.answers)
        return replace(decisions, handed_over=handed_over)

    def decisions_from_json(self, content: Mapping[str, Any]) -> Decisions:
        """Read back what `Decisions.as_json` gave."""
        return self._record(**content)

    def notes_for(self, row: Row, subject: str) -> tuple[str, ...]:
        """Return warnings about how `row` is read. `subject` names it, as in "this text"."""
        notes = self.answerer.notes_for([row], subject)
        if language := self.topic.unread_language(row):
            foreign = (
                f"This classifier reads only English, and {subject} seems to be in "
                f"{language_name(language)}, so it is sent for review."
            )
            return (*notes, Notice("other-language", foreign))
        return notes

    def drift(self, answers: Answers) -> Drift:
        """Test whether the answers for some new texts have drifted from those for the test rows."""
        new = answers[~self._are_examples(answers)]
        return find_drift(self.held_out, self.topic.examples_closeness, new, self.classes)

    def with_rule(
        self,
        max_error: float | None = None,
        off_topic: Inputs | None = None,
        min_confidence: float | None = None,
    ) -> Self:
        """Return a copy in which the values that are given replace those that it had."""
        rule = self.rule
        if max_error is not None:
            rule = replace(rule, max_error=check_rate(max_error))
        if min_confidence is not None:
            rule = replace(rule, min_confidence=check_confidence(min_confidence))
        if off_topic is not None:
            return type(self)(self.answerer, replace(rule, off_topic=off_topic_rows(off_topic)))
        return replace(self, rule=rule)

    def at_rate(self, max_error: float | None) -> Self:
        """Return a copy with this error rate, or with none."""
        if max_error == self.max_error:
            return self
        return replace(self, rule=replace(self.rule, max_error=None)).with_rule(max_error)

    def with_columns(self, columns: Mapping[str, str | None]) -> Self:
        """Return a copy that remembers the names of the columns for those fields that it reads."""
        read = {name: column for name, column in columns.items() if column and name in self.answerer.fields}
        return replace(self, rule=replace(self.rule, columns=read))

    def with_held_out(self, held_out: HeldOut) -> Self:
        return replace(self, rule=replace(self.rule, held_out=held_out, stated=None))

    def resting_on(self, scored: Sequence[Example], score: Score, rivals: int = 1) -> Self:
        """Return a copy whose guarantee rests on `score`, by which it was chosen among `rivals` models."""
        return self.with_held_out(held_out_of(self.answerer, self.topic, scored, score, rivals))

    def for_pile(self, answers: Answers) -> Self:
        """Return a copy whose rule is set for the texts that `answers` are a random sample of."""
        if len(answers) < FEWEST_TEXTS or not len(self.held_out):
            return self
        plain = self.held_out.for_file(FileShift())
        shift = study_file(plain, answers, self._are_examples(answers), len(self.classes))
        return self.with_held_out(plain.for_file(shift))

    def for_file(self, answers: Answers, always: bool = False) -> tuple[Self, Notice | None]:
        """Return the classifier for a file, given the `answers` for a random sample of its rows.

        If the file has drifted from the test rows, or with `always`, the rule is set for that file. The
        notice then says so, if it made a difference.
        """
        if self.promise is None or not (always or self.drift(answers).found):
            return self, None
        adapted = self.for_pile(answers)
        if adapted.held_out.shift.as_json() == self.held_out.shift.as_json():
            return self, None
        sentence = "This file differs from the test rows, so the review rule was set for this file."
        return adapted, Notice("rule-for-file", sentence)

    def check(self) -> None:
        """Raise `BrokenFit` if the model's weights or answers are not numbers."""
        self.answerer.check()

    def as_files(self) -> Mapping[str, bytes]:
        """Return the files of the folder that `open_classifier` reads. A broken model is refused."""
        return self.answerer.as_files(self.rule)

    def write_to(self, output: Output) -> None:
        write_folder(output, self.as_files())

    @property
    def plain_texts(self) -> dict[str, list[str]]:
        """The user's texts that anyone who has its folder can read, by kind."""
        return {kind: list(texts) for kind, texts in self._contents().texts.items() if texts}

    @property
    def contents(self) -> str:
        """Sentences on what its folder holds of the user's texts, for whoever is about to share it."""
        return self._contents().summary

    @property
    def notices(self) -> list[Notice]:
        """Warnings about a rule that does less than the user may expect."""
        notices = []
        if self.answerer.traces().model is None:
            weaker = (
                "The sentence model could not be loaded, so only spelling and length tell what is off "
                "topic. Go online once, or name a folder in FEWSHOT_SENTENCE_MODEL."
            )
            notices.append(Notice("no-sentence-model", weaker))
        if self.promise and self.promise.threshold is None:
            notices.append(Notice("no-promise", self.promise.summary))
        elif self.promise and self.promise.gap:
            notices.append(Notice("absent-classes", self.promise.gap))
        return notices

    def as_read(self, X: Inputs) -> list[Row]:
        """Return the texts as rows with only the fields that the model reads."""
        return [row.only(self.answerer.fields) for row in as_rows(X)]

    def as_examples(self, X: Inputs, y: Iterable[Any]) -> list[Example]:
        """Return texts and their labels, given as for `fit`, as tests with this model's class names."""
        rows = self.as_read(X)
        names = dict(zip(self.model.classes_.tolist(), self.classes, strict=True))
        labels = read_labels(y, names, len(rows))
        labels = [() if own == (NONE_OF_THESE,) else own for own in labels]
        return [Example(row, own, origin=Origin.TEST) for row, own in zip(rows, labels, strict=True)]

    def as_spelled(self, rows: Iterable[Example]) -> list[Example]:
        """Return those of a file's rows that are labelled, with "Billing" taken for the class "billing"."""
        return list(align_test((), [row for row in rows if row.labels is not None], self.classes)[0])

    def _contents(self) -> Contents:
        own = self.answerer.contents()
        return replace(own, texts={**own.texts, "off-topic texts": [row.display for row in self.off_topic]})

    def _read(self, rows: Sequence[Row]) -> Decisions:
        """Run the model and the off-topic check. Only off-topic texts are marked for review so far."""
        keys = np.array([short_key(row) for row in rows], str)
        is_filled = keys != ""
        probabilities = np.full((len(rows), len(self.classes)), np.nan)
        closeness = np.zeros(len(rows))
        is_off_topic = ~is_filled
        if filled := list(compress(rows, is_filled)):
            with span(0.0, 0.9):
                probabilities[is_filled] = self.answerer.predict_proba(filled)
            with span(0.9, 1.0):
                closeness[is_filled], is_off_topic[is_filled] = self.topic.judge(
                    filled, self.held_out.allowance
                )
        is_off_topic |= self.label_mode.confidence(probabilities) < self.rule.least_usual_confidence
        return self._record(probabilities, closeness, keys, is_off_topic, is_off_topic)

    def _are_examples(self, answers: Answers) -> np.ndarray:
        return np.isin(answers.keys, [key[:KEY_LENGTH] for key in self.answerer.traces().keys])

    def _record(
        self, probabilities: Any, closeness: Any, keys: Any, off_topic: Any, handed_over: Any
    ) -> Decisions:
        return Decisions(
            probabilities=np.array(probabilities, float).reshape(len(keys), len(self.classes)),
            closeness=np.array(closeness, float),
            keys=np.array(keys, str),
            off_topic=np.array(off_topic, bool),
            handed_over=np.array(handed_over, bool),
            classes=self.classes,
            label_mode=self.label_mode,
            absent=self.held_out.absent,
        )


def as_classifier(given: Any) -> Classifier:
    """Return the classifier of a folder, a Hub id, a fitted method, a student or a `HandOver`."""
    if isinstance(given, str | PathLike):
        return open_classifier(given)
    held = getattr(given, "classifier", given)
    return held if isinstance(held, Classifier) else Classifier.of(given)


def open_classifier(source: str | PathLike[str]) -> Classifier:
    """Open the classifier in a folder or under a Hub id, with its saved rule. A broken one is refused."""
    classifier = Classifier.of(load(source))
    classifier.check()
    return classifier


def load(source: str | PathLike[str]) -> Any:
    """Return the fitted method or the student in a folder or under a Hub id, downloading what it needs."""
    folder = resolve(source)
    if holds_student(folder):
        return Student.read(folder)
    from ..methods.registry import load as load_method  # which a student's install cannot import

    return load_method(folder)
