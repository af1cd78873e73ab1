"""When a fitted method should ask a person: the text is off topic, or the answer too unsure."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np
from sklearn.utils.validation import check_is_fitted

from ..core.errors import InputError, ModelError, StoreError
from ..core.lazy import cached_property
from ..core.progress import span
from ..core.rows import Example, Row
from ..evaluation.scoring import Fit, check_foldable, cross_validate, score_on
from ..methods.base import Method
from ..methods.inputs import Inputs, as_rows
from ..runtime import load_sentence_model
from ..runtime.text_vectors import NO_MODEL, SMALL_SENTENCE_MODEL, default_sentence_model
from .off_topic import MOST_LOST, TopicCheck
from .promise import HeldOut, Promise, check_rate, fewest_answers, promise

# The keys of `Method.evidence_`.
HELD_OUT, RULE = "held_out", "rule"


@dataclass(frozen=True)
class Decisions:
    probabilities: np.ndarray  # (texts, classes)
    off_topic: np.ndarray
    handed_over: np.ndarray  # off topic, or too unsure


class HandOver:
    """The rule by which a fitted classifier leaves texts to a person.

    Parameters
    ----------
    classifier : any fitted method. What is not given here is taken from the rule that it carries.
    max_error : the share of wrong answers that is acceptable among the texts that are not handed over.
        Without one, only texts that are off topic are handed over.
    off_topic : texts that belong to no class. None are needed.
    held_out : answers to rest the promise on. Default: those that the classifier carries, or else its
        examples, cross-validated.
    evidence : stands in for the classifier's `evidence_`.
    """

    def __init__(
        self,
        classifier: Method,
        max_error: float | None = None,
        off_topic: Inputs | None = None,
        *,
        held_out: HeldOut | None = None,
        evidence: Mapping[str, Any] | None = None,
    ) -> None:
        check_is_fitted(classifier)
        self._carried = classifier.evidence_ if evidence is None else evidence
        saved = _saved_rule(self._carried)
        self.classifier, self._held_out = classifier, held_out
        max_error = saved.get("max_error") if max_error is None else max_error
        self.max_error = None if max_error is None else check_rate(max_error)
        rows = as_rows(saved.get("off_topic", ()) if off_topic is None else off_topic)
        self.off_topic = tuple(row.whole_text for row in rows)
        self.is_asked_for = bool(saved or self.max_error or self.off_topic)
        self._saved_model = saved.get("sentence_model"), saved.get("sentence_revision")

    def measure(self, X: Inputs, y: Iterable[Any]) -> "HandOver":
        """Rest the promise on labelled texts that the classifier has not seen, drawn at random."""
        method = self.classifier
        if not (test := as_examples(method, X, y)):
            raise InputError("There are no texts to measure on. Give some labelled ones.", "test")
        self._held_out = HeldOut.of(score_on(Fit(method, 0.0), test), test, method.examples_)
        vars(self).pop("promise", None)
        return self

    @cached_property
    def promise(self) -> Promise | None:
        return None if self.max_error is None else promise(self._evidence(), self.max_error, MOST_LOST)

    def decide(self, X: Inputs) -> Decisions:
        rows = as_rows(X)
        with span(0.0, 0.9):
            probabilities = self.classifier.predict_proba(rows)
        with span(0.9, 1.0):
            return self.judge(rows, probabilities)

    def judge(self, rows: Sequence[Row], probabilities: np.ndarray) -> Decisions:
        """As `decide`, for answers that are at hand."""
        off_topic = self._topic.is_off_topic([row.whole_text for row in rows])
        is_sure = self.promise.is_sure(probabilities.max(axis=1)) if self.promise else np.True_
        return Decisions(probabilities, off_topic, off_topic | ~is_sure)

    def keep(self) -> Method:
        """Make this the classifier's own rule, which `save` then writes with it."""
        self.classifier.evidence_ = self.as_evidence()
        return self.classifier

    def as_evidence(self) -> dict[str, Any]:
        name, revision = self._model
        rule: dict[str, Any] = {"max_error": self.max_error, "off_topic": list(self.off_topic)}
        rule |= {"sentence_model": name, "sentence_revision": revision} if name else {}
        measured = self._evidence() if self.max_error else self._held_out
        return {**self._carried, RULE: rule} | ({HELD_OUT: measured.as_json()} if measured else {})

    @property
    def names_a_model(self) -> bool:
        """Whether the saved rule would load a model that neither the method nor this machine chose."""
        own = self.classifier.plan_.sentence_model
        return self._saved_model[0] not in (None, NO_MODEL, default_sentence_model(), own and own.name)

    @property
    def notice(self) -> str:
        """What the user should be told of a check that is weaker than they expect."""
        if self._model[0]:
            return ""
        return (
            f"{SMALL_SENTENCE_MODEL} could not be loaded, so only spelling and length tell what is off "
            "topic. Go online once, or name a folder in FEWSHOT_SENTENCE_MODEL."
        )

    def _evidence(self) -> HeldOut:
        if self._held_out is None:
            assert self.max_error
            stored = self._carried.get(HELD_OUT)
            found = HeldOut.from_json(stored) if stored else HeldOut("examples")
            fewest = fewest_answers(self.max_error * (1 - MOST_LOST))
            examples = {example.row.display for example in self.classifier.examples_}
            is_short = not stored or len(found) < fewest <= len(examples)
            self._held_out = _cross_validated(self.classifier) if is_short else found
        return self._held_out

    @cached_property
    def _model(self) -> tuple[str | None, str | None]:
        """The sentence model's name and revision. A method that has one has paid for its vectors already."""
        if self._saved_model[0]:
            return self._saved_model
        model = self.classifier.plan_.sentence_model
        if model is None:
            if (name := default_sentence_model()) == NO_MODEL:
                return NO_MODEL, None
            try:
                model = load_sentence_model(name)
            except ModelError:
                if name != SMALL_SENTENCE_MODEL:
                    raise
                return None, None  # a classifier that worked offline goes on doing so
        return model.name, model.revision

    @cached_property
    def _topic(self) -> TopicCheck:
        examples = tuple(example.row.whole_text for example in self.classifier.examples_)
        return _topic_check(examples, self.off_topic, *self._model)


def as_examples(method: Method, X: Inputs, y: Iterable[Any]) -> list[Example]:
    """With the labels spelled as the method's class names are."""
    rows, labels = as_rows(X), list(y)
    if len(rows) != len(labels):
        raise InputError(f"There are {len(rows)} texts and {len(labels)} labels. Give one label per text.")
    names = dict(zip(method.classes_.tolist(), method.class_names_, strict=True))
    return [Example(row, names.get(label, str(label))) for row, label in zip(rows, labels, strict=True)]


@lru_cache(maxsize=4)  # the endpoint makes a rule for every call
def _topic_check(
    examples: tuple[str, ...], off_topic: tuple[str, ...], model: str | None, revision: str | None
) -> TopicCheck:
    encode = None if model is None or model == NO_MODEL else load_sentence_model(model, revision).encode
    return TopicCheck(examples, encode, off_topic)


def _cross_validated(method: Method) -> HeldOut:
    examples = method.examples_
    try:
        check_foldable(examples)
    except InputError:
        return HeldOut("held-out examples")
    return HeldOut.of(cross_validate(method, examples, method.plan_.settings["seed"]), examples, examples)


def _saved_rule(evidence: object) -> Mapping[str, Any]:
    rule = evidence.get(RULE, {}) if isinstance(evidence, Mapping) else None
    if not isinstance(rule, Mapping):
        raise StoreError("The classifier's rule for handing over is damaged. Save it again.")
    return rule
