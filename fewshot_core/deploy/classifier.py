"""A classifier in use: a fitted method or a student, with its rule for leaving texts to a person.

The page, a labelled file, Python, the endpoints, a version and a saved folder all decide through this value.
It needs only numpy.
"""

from collections.abc import Iterable, Mapping, Sequence
from copy import copy
from dataclasses import asdict, dataclass
from itertools import compress
from os import PathLike
from typing import Any, Self

import numpy as np

from ..core import deciding
from ..core.errors import InputError, StoreError
from ..core.inputs import Inputs, as_rows
from ..core.lazy import cached_property
from ..core.notices import Notice
from ..core.outputs import Output
from ..core.progress import span
from ..core.rows import Example, Row
from ..core.splits import sample_rows
from ..evaluation.metrics import Score
from ..readers.checks import align_test
from ..readers.language import language_name
from .answerer import Answerer, MethodAnswerer
from .answers import KEY_LENGTH, Answers
from .drift import FEWEST_TEXTS, Drift, find_drift, study_pile
from .held_out import HeldOut, Pile
from .hub import resolve
from .measuring import as_tests, held_out_of, score_of
from .off_topic import MOST_LOST, TopicCheck
from .promise import Promise, check_rate, promise
from .student.folder import holds_student

# The keys of a model's `evidence_`.
HELD_OUT, RULE = "held_out", "rule"
PILE_SAMPLE = 500


@dataclass(frozen=True)
class Readout:
    """What the models make of some texts, before the rule is applied."""

    probabilities: np.ndarray
    closeness: np.ndarray
    is_off_topic: np.ndarray


@dataclass(frozen=True)
class Decisions:
    """A blank text has NaN for probabilities and None for labels, and both of its flags are set."""

    probabilities: np.ndarray  # (texts, classes)
    labels: list[tuple[str, ...] | None]
    off_topic: np.ndarray
    handed_over: np.ndarray  # off topic, too unsure, or not covered by the held-out rows
    answers: Answers  # of the texts that are not blank
    is_multi_label: bool

    @property
    def predictions(self) -> list[str | list[str] | None]:
        """As JSON has them: a name, or with several labels a list."""
        as_given = list if self.is_multi_label else "".join
        return [None if own is None else as_given(own) for own in self.labels]

    @property
    def is_blank(self) -> np.ndarray:
        return np.array([own is None for own in self.labels], bool)

    @property
    def confidences(self) -> np.ndarray:
        confidences = np.full(len(self.labels), np.nan)
        confidences[~self.is_blank] = self.answers.confidences
        return confidences


class Classifier:
    """A fitted model, and the rule by which it leaves texts to a person. `HandOver` is its public name.

    Parameters
    ----------
    classifier : a fitted method or a student. What is not given here is taken from the rule that it carries.
    max_error : the share of wrong answers that is acceptable among the texts that are not handed over.
        Without one, only texts that are off topic are handed over.
    off_topic : texts that belong to no class. None are needed.
    evidence : stands in for the model's `evidence_`.
    """

    def __init__(
        self,
        classifier: Any,
        max_error: float | None = None,
        off_topic: Inputs | None = None,
        *,
        evidence: Mapping[str, Any] | None = None,
    ) -> None:
        evidence = getattr(classifier, "evidence_", {}) if evidence is None else evidence
        rule = rule_in(evidence)
        self.model = classifier
        is_student = hasattr(classifier, "meanings")
        self.answerer: Answerer = classifier if is_student else MethodAnswerer(classifier, rule)
        self.held_out = HeldOut.from_json(evidence[HELD_OUT]) if HELD_OUT in evidence else HeldOut.none()
        self._stated = Promise.from_json(rule["promise"]) if rule.get("promise") else None
        self.max_error: float | None = None
        self.off_topic: tuple[Row, ...] = ()
        self._set_rule(rule.get("max_error"), rule.get("off_topic"))
        self._set_rule(max_error, off_topic)

    @property
    def classes(self) -> list[str]:
        return self.answerer.class_names_

    @property
    def is_multi_label(self) -> bool:
        return self.answerer.threshold_ is not None

    @cached_property
    def promise(self) -> Promise | None:
        return None if self.max_error is None else self.promise_at(self.max_error)

    def promise_at(self, max_error: float) -> Promise:
        if self._stated and self._stated.max_error == max_error and not len(self.held_out):
            return self._stated  # the first release's students kept it, and not the answers behind it
        # Which held-out rows the examples alone call off topic is known, but not what else a check takes.
        is_known = not self.off_topic and not np.isnan(self.held_out.answers.closeness).any()
        return promise(self.held_out, max_error, 0.0 if is_known else MOST_LOST)

    def decide(self, X: Inputs) -> Decisions:
        """Each text's labels, and whether a person should see it. Neither depends on the other texts."""
        rows = self.as_read(X)
        return self.conclude(rows, self.read(rows))

    def read(self, rows: Sequence[Row]) -> Readout:
        """The costly half of `decide`, which does not depend on the rate."""
        is_filled = np.array([not row.is_blank for row in rows], bool)
        probabilities = np.full((len(rows), len(self.classes)), np.nan)
        closeness, is_off_topic = np.zeros(len(rows)), ~is_filled
        if filled := [row for row in rows if not row.is_blank]:
            with span(0.0, 0.9):
                probabilities[is_filled] = self.answerer.predict_proba(filled)
            with span(0.9, 1.0):
                closeness[is_filled], is_off_topic[is_filled] = self.topic.judge(filled)
        return Readout(probabilities, closeness, is_off_topic)

    def conclude(self, rows: Sequence[Row], readout: Readout) -> Decisions:
        """The other half."""
        model, probabilities = self.answerer, readout.probabilities
        is_filled = np.array([not row.is_blank for row in rows], bool)
        seen = probabilities[is_filled], readout.closeness[is_filled]
        answers = Answers.of(list(compress(rows, is_filled)), *seen, model, self.held_out.absent)
        handed_over = readout.is_off_topic.copy()
        if self.promise:
            is_covered = self.held_out.covers(answers, self.promise.max_error)
            handed_over[is_filled] |= ~(is_covered & self.promise.is_sure(answers.confidences))
        decided = deciding.decided_labels(probabilities, self.classes, model.threshold_)
        labels = [own if has_text else None for own, has_text in zip(decided, is_filled, strict=True)]
        return Decisions(
            probabilities, labels, readout.is_off_topic, handed_over, answers, self.is_multi_label
        )

    def notes_for(self, row: Row, subject: str) -> tuple[str, ...]:
        """What a reader of this row's answer should know. `subject` names it, as in "this text"."""
        notes = self.answerer.notes_for([row], subject)
        if language := self.topic.unread_language(row):
            foreign = (
                f"This classifier reads only English, and {subject} seems to be in "
                f"{language_name(language)}, so it is handed over."
            )
            return (*notes, Notice("other-language", foreign))
        return notes

    def drift(self, answers: Answers) -> Drift:
        """`answers` are those of some `Decisions`, or of several joined."""
        new = answers[~self._are_examples(answers)]
        return find_drift(self.held_out, self.topic.examples_closeness, new, self.classes)

    def measure(self, X: Inputs, y: Iterable[Any], pile: Inputs | None = None) -> Self:
        """Rest the promise on labelled texts that the classifier has not seen, drawn at random.

        Given the `pile` of texts that are to be labelled, the rule allows for how they differ from those.
        """
        tests = [example for example in self.as_examples(X, y) if not example.row.is_blank]
        if not tests:
            raise InputError("There are no texts to measure on. Give some labelled ones.", "test")
        measured = self.resting_on(tests, score_of(self.answerer, tests))
        if pile is not None:
            measured = measured.for_pile(measured.decide(sample_rows(as_rows(pile), PILE_SAMPLE, 0)).answers)
        self._rest_on(measured.held_out)
        return self

    def keep(self) -> Any:
        """Make this the model's own rule, which its `save` then writes with it."""
        self.model.evidence_ = self.evidence
        return self.model

    def with_rule(self, max_error: float | None = None, off_topic: Inputs | None = None) -> Self:
        """A copy, in which what is given replaces what it had."""
        other = copy(self)
        other._set_rule(max_error, off_topic)
        return other

    def at_rate(self, max_error: float | None) -> Self:
        """A copy with this rate, or with none."""
        other = copy(self)
        other.max_error = None
        other._set_rule(max_error, None)
        return other

    def resting_on(self, scored: Sequence[Example], score: Score, rivals: int = 1) -> Self:
        """A copy whose promise rests on a score. `rivals` is how many classifiers it was chosen among."""
        return self.with_held_out(held_out_of(self.answerer, self.topic, scored, score, rivals))

    def for_pile(self, answers: Answers) -> Self:
        """A copy whose rule is set for the pile that `answers` are a random sample of."""
        if len(answers) < FEWEST_TEXTS:
            return self
        plain = self.held_out.for_pile(Pile())
        found = study_pile(plain, answers, self._are_examples(answers), len(self.classes))
        return self.with_held_out(plain.for_pile(found))

    def with_held_out(self, held_out: HeldOut) -> Self:
        other = copy(self)
        other._rest_on(held_out)
        return other

    @property
    def evidence(self) -> dict[str, Any]:
        """The rule, and what it rests on, as JSON."""
        traces = self.answerer.traces()
        off_topic = [row.text if row.text_b is None else row.as_dict() for row in self.off_topic]
        rule: dict[str, Any] = {"max_error": self.max_error, "off_topic": off_topic}
        if self._stated and not len(self.held_out):
            rule["promise"] = asdict(self._stated)
        if traces.model:
            rule |= {"sentence_model": traces.model, "sentence_revision": traces.revision}
        return {RULE: rule, HELD_OUT: self.held_out.as_json()}

    def as_files(self) -> Mapping[str, bytes]:
        """The folder that `open_classifier` reads."""
        return self.answerer.as_files(self.evidence)

    def write_to(self, output: Output) -> None:
        output.write_files(self.as_files(), only_ours=self.answerer.own_names)

    @property
    def notices(self) -> list[Notice]:
        """What the user should be told of a rule that does less than they expect."""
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
        return [row.only(self.answerer.fields) for row in as_rows(X)]

    def as_examples(self, X: Inputs, y: Iterable[Any]) -> list[Example]:
        """As tests, with the labels spelled as the class names are. `y` is as for `fit`."""
        names = dict(zip(self.model.classes_.tolist(), self.classes, strict=True))
        return as_tests(self.as_read(X), y, names, self.is_multi_label)

    def as_spelled(self, rows: Iterable[Example]) -> list[Example]:
        """Those of a file's rows that are labelled, with "Billing" taken for the class "billing"."""
        return list(align_test((), [row for row in rows if row.labels is not None], self.classes)[0])

    @cached_property
    def topic(self) -> TopicCheck:
        return TopicCheck(self.answerer, self.off_topic)

    def _are_examples(self, answers: Answers) -> np.ndarray:
        return np.isin(answers.keys, [key[:KEY_LENGTH] for key in self.answerer.traces().keys])

    def _set_rule(self, max_error: float | None, off_topic: Inputs | None) -> None:
        if max_error is not None:
            self.max_error = check_rate(max_error)
        if off_topic is not None:
            rows = (row.only(("text", "text_b")) for row in as_rows(off_topic))
            self.off_topic = tuple(dict.fromkeys(row for row in rows if not row.is_blank))
            vars(self).pop("topic", None)
        vars(self).pop("promise", None)

    def _rest_on(self, held_out: HeldOut) -> None:
        self.held_out = held_out
        vars(self).pop("promise", None)


HandOver = Classifier


def open_classifier(source: str | PathLike[str]) -> Classifier:
    """From a saved classifier's folder, a student's, or a Hub id. Its `model` is what `load` gives."""
    folder = resolve(source)
    if holds_student(folder):
        from .student.answering import Student

        return Classifier(Student.read(folder))
    from ..methods.registry import load as load_method  # which a student's install cannot import

    return Classifier(load_method(folder))


def load(source: str | PathLike[str]) -> Any:
    """The fitted method or the student in a folder or under a Hub id. Models are downloaded if need be."""
    return open_classifier(source).model


def rule_in(evidence: object) -> Mapping[str, Any]:
    rule = evidence.get(RULE, {}) if isinstance(evidence, Mapping) else None
    if not isinstance(rule, Mapping):
        raise StoreError("The classifier's rule for handing over is damaged. Save it again.")
    return rule
