"""What a classifier needs of the model inside it. A student has all of this, and a method is adapted."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Protocol

import numpy as np

from ..core.deciding import LabelMode
from ..core.lazy import cached_property
from ..core.rows import Row
from ..methods.traces import ExampleTraces, OlderTraces, Traces, encoder_of, usual_model
from ..runtime.text_vectors import spelling_vectors
from .contents import Contents
from .off_topic import ExamplesCheck, TopicCheck
from .older_check import OlderCheck
from .rule import Rule

if TYPE_CHECKING:
    from ..methods.base import Method

_BLEND_WITHOUT_SPELLINGS = 5  # the first version of Blend whose weights keep no single example's spelling


class Answerer(Protocol):
    """A fitted model of either kind."""

    title: str
    class_names_: list[str]
    label_mode_: LabelMode
    threshold_: float | None  # with several labels a text, the probability from which a label applies
    fields: tuple[str, ...]  # those of a row that it reads
    is_pair: bool
    is_multilingual: bool  # whether its models can read other languages than English
    conditions: Mapping[str, Any]  # what changes its answers on this machine, besides its files

    @property
    def seconds_per_text(self) -> float:
        """A rough time for one answer, for showing the time that is left."""

    def predict_proba(self, rows: Sequence[Row], /) -> np.ndarray: ...

    def notes_for(self, rows: Sequence[Row], subject: str) -> tuple[str, ...]:
        """Return warnings about how `rows` are read. `subject` names them, as in "this text"."""

    def traces(self) -> Traces:
        """Return what it keeps of the texts that it learned from."""

    def topic_check(self, off_topic: Sequence[Row]) -> TopicCheck:
        """Build its off-topic check, given examples of texts that belong to no class."""

    def check(self) -> None:
        """Raise `BrokenFit` unless it can answer."""

    def as_files(self, rule: Rule) -> Mapping[str, bytes]:
        """Return the files of its folder, with `rule` in place of the one that it carries."""

    def contents(self) -> Contents:
        """Return what its folder holds of the texts that it learned from."""


class MethodAnswerer:
    """A fitted method as an `Answerer`.

    Attributes
    ----------
    sentence_model : the name and revision of the model that its off-topic check uses.
    is_older : whether it has the off-topic check of formats 1 to 3.
    """

    def __init__(self, method: "Method", rule: Rule) -> None:
        from sklearn.utils.validation import check_is_fitted

        check_is_fitted(method)
        self.method = method
        self.title = method.description.title
        self.class_names_ = method.class_names_
        self.label_mode_ = method.label_mode_
        self.threshold_ = method.label_mode_.threshold
        self.fields = method.plan_.fields
        self.is_multilingual = method.plan_.is_multilingual
        self.is_pair = method.plan_.task.is_pair
        self.conditions = method.origin(method.plan_)
        self.sentence_model = _sentence_model(method, rule)
        stored = method.stored_traces_
        self.is_older = isinstance(stored, OlderTraces) if stored else rule.is_older

    @property
    def seconds_per_text(self) -> float:
        return self.method.cost(self.method.plan_).row

    def predict_proba(self, rows: Sequence[Row], /) -> np.ndarray:
        return self.method.predict_proba(rows)

    def notes_for(self, rows: Sequence[Row], subject: str) -> tuple[str, ...]:
        return self.method.notes_for(rows, subject)

    def traces(self) -> Traces:
        return self._traces

    def topic_check(self, off_topic: Sequence[Row]) -> TopicCheck:
        traces = self._traces
        if isinstance(traces, ExampleTraces):
            return ExamplesCheck(traces, self.is_multilingual, off_topic, self._meanings)
        assert isinstance(traces, OlderTraces)
        return OlderCheck(
            traces,
            self.is_multilingual,
            off_topic,
            self._meanings,
            lambda rows: spelling_vectors([row.whole_text for row in rows], traces.whole),
        )

    def check(self) -> None:
        from ..methods.checks.fit_checks import check_fit

        check_fit(self.method)

    def as_files(self, rule: Rule) -> Mapping[str, bytes]:
        saved = self.method.shareable()
        traces = saved.traces and (self.method.stored_traces_ or self._present_traces)
        return replace(saved, evidence=rule.as_json(), traces=traces).as_files()

    def contents(self) -> Contents:
        saved = self.method.shareable()
        rows = [example.row for example in saved.task.examples if not example.row.is_blank]
        texts = {
            "example texts": [" | ".join(row.as_dict().values()) for row in rows],
            "class descriptions": list(saved.task.descriptions.values()),
        }
        is_older_blend = (
            saved.method == "blend" and (saved.origin.get("version") or 0) < _BLEND_WITHOUT_SPELLINGS
        )
        return Contents(texts, saved.traces, has_spellings=is_older_blend)

    def _meanings(self, rows: Sequence[Row]) -> np.ndarray:
        texts = [row.whole_text for row in rows]
        whole = not isinstance(self._traces, OlderTraces) or self._traces.whole
        own = self.method.plan_.sentence_model
        if own and whole and (own.name, own.revision) == self.sentence_model:
            return own.encode(texts)  # it has just read them, so they are cached
        return encoder_of(*self.sentence_model, whole)(texts)

    @cached_property
    def _traces(self) -> Traces:
        method = self.method
        if self.is_older and not method.stored_traces_:
            return OlderTraces.of(method.examples_, *self.sentence_model, not method.plan_.truncates)
        return method.stored_traces_ or self._present_traces

    @cached_property
    def _present_traces(self) -> Traces:
        return Traces.of_examples(self.method.examples_, *self.sentence_model)


def _sentence_model(method: "Method", rule: Rule) -> tuple[str | None, str | None]:
    """Return the model that saved features or the rule name, or else the method's own or the usual one."""
    if stored := method.stored_traces_:
        return stored.model, stored.revision
    if rule.sentence_model:
        return rule.sentence_model, rule.sentence_revision
    if own := method.plan_.sentence_model:
        return own.name, own.revision
    # Formats 1 and 2 took the English model whatever the examples' language.
    examples = () if method.plan_.truncates else method.examples_
    return usual_model([example.row.whole_text for example in examples])
