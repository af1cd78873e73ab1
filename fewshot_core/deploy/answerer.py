"""What a classifier needs of the model inside it. A student has all of this, and a method is adapted."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Protocol

import numpy as np

from ..core.lazy import cached_property
from ..core.rows import Row
from ..methods.traces import Traces, encoder_of, usual_model
from ..runtime.text_vectors import spelling_vectors

if TYPE_CHECKING:
    from ..methods.base import Method


class Answerer(Protocol):
    @property
    def title(self) -> str: ...

    @property
    def class_names_(self) -> list[str]: ...

    @property
    def threshold_(self) -> float | None:
        """With several labels a text, the probability from which a label applies."""

    @property
    def fields(self) -> tuple[str, ...]:
        """Those of a row that it reads."""

    @property
    def seconds_per_text(self) -> float:
        """A rough figure, for showing the time that is left."""

    @property
    def is_pair(self) -> bool: ...

    @property
    def is_multilingual(self) -> bool:
        """Whether its models can read other languages than English."""

    @property
    def conditions(self) -> Mapping[str, Any]:
        """What changes its answers on this machine, besides its files."""

    def predict_proba(self, rows: Sequence[Row], /) -> np.ndarray: ...

    def notes_for(self, rows: Sequence[Row], subject: str) -> tuple[str, ...]:
        """What a reader of these rows' answers should know. `subject` names them, as in "this text"."""

    def traces(self) -> Traces:
        """Of its examples."""

    def meanings(self, rows: Sequence[Row]) -> np.ndarray:
        """Unit vectors that can be compared with those of `traces`, like the next."""

    def spellings(self, rows: Sequence[Row]) -> np.ndarray: ...

    def as_files(self, evidence: Mapping[str, Any]) -> Mapping[str, bytes]:
        """Its folder, with this in place of its `evidence_`."""

    @property
    def own_names(self) -> Collection[str]:
        """Those of its files that no person would have written, and that are replaced without a copy."""


class MethodAnswerer:
    """A fitted method. `rule` may name the sentence model that its off-topic check was set with."""

    def __init__(self, method: "Method", rule: Mapping[str, Any]) -> None:
        from sklearn.utils.validation import check_is_fitted

        from ..methods.saving import MANIFEST, TENSORS

        check_is_fitted(method)
        self.own_names = MANIFEST, TENSORS
        self._method = method
        self._sentence_model = rule.get("sentence_model"), rule.get("sentence_revision")
        self.title = method.description.title
        self.class_names_ = method.class_names_
        self.threshold_ = method.threshold_
        self.fields = method.plan_.fields
        self.is_multilingual = method.plan_.is_multilingual
        self.is_pair = method.plan_.task.is_pair
        self.conditions = method.origin(method.plan_)

    @property
    def seconds_per_text(self) -> float:
        return self._method.cost(self._method.plan_).row

    def predict_proba(self, rows: Sequence[Row], /) -> np.ndarray:
        return self._method.predict_proba(rows)

    def notes_for(self, rows: Sequence[Row], subject: str) -> tuple[str, ...]:
        return self._method.notes_for(rows, subject)

    def traces(self) -> Traces:
        return self._traces

    def meanings(self, rows: Sequence[Row]) -> np.ndarray:
        traces, own = self._traces, self._method.plan_.sentence_model
        texts = [row.whole_text for row in rows]
        if own and traces.whole and (own.name, own.revision) == (traces.model, traces.revision):
            return own.encode(texts)  # which has just read them
        return encoder_of(traces.model, traces.revision, traces.whole)(texts)

    def spellings(self, rows: Sequence[Row]) -> np.ndarray:
        return spelling_vectors([row.whole_text for row in rows], self._traces.whole)

    def as_files(self, evidence: Mapping[str, Any]) -> Mapping[str, bytes]:
        saved = self._method.shareable()
        return replace(saved, evidence=evidence, traces=saved.traces and self._traces).as_files()

    @cached_property
    def _traces(self) -> Traces:
        method = self._method
        if method.stored_traces_ or method.plan_.reads_whole_texts:
            return method.traces(*self._sentence_model)
        name, revision = self._sentence_model
        if name is None:
            own = method.plan_.sentence_model
            name, revision = (own.name, own.revision) if own else usual_model()
        return Traces.of([example.row for example in method.examples_], name, revision, whole=False)
