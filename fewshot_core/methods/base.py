"""The interface that every method has: scikit-learn's, plus saving."""

from collections.abc import Iterable, Mapping, Sequence
from os import PathLike
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.exceptions import NotFittedError

from ..core.progress import span
from ..core.rows import Example, Row
from .inputs import Inputs, as_examples, as_rows
from .settings import SEED, Setting

Tensors = Mapping[str, np.ndarray]

# Rows per pass, which keeps memory flat however many are predicted.
_CHUNK = 64


class Method(ClassifierMixin, BaseEstimator):
    """A few-shot classifier.

    A subclass names itself, declares its settings and writes `_probabilities`. If it learns anything it
    writes `_learn`, whose tensors are all that is saved. `_adopt` takes them up after a fit and after a
    load alike. The checked value of a setting `x`, with "auto" resolved, is kept as `x_`.

    Attributes
    ----------
    classes_ : the sorted labels, which order the columns of `predict_proba`.
    notes_ : sentences about anything that the fit cut, added or fell back to.
    """

    _name: ClassVar[str]
    _title: ClassVar[str]
    _summary: ClassVar[str]
    _settings: ClassVar[tuple[Setting, ...]] = ()
    _tunes_model: ClassVar[bool] = False

    seed: int
    seed_: int

    def fit(self, X: Inputs, y: Iterable[Any]) -> Self:
        """Learn from texts `X` (strings, or mappings of fields) and their labels `y`."""
        return self._fit(X, y)

    def _fit(self, X: Inputs, y: Iterable[Any], development: Sequence[Example] = ()) -> Self:
        """The papers' protocol has `development` examples, for choices that otherwise use held-out folds."""
        self._forget()
        try:
            self._prepare(*as_examples(X, y))
            self.development_ = development
            self._finish(self._learn())
        except BaseException:
            self._forget()
            raise
        return self

    def predict_proba(self, X: Inputs) -> np.ndarray:
        """(texts, classes), in the order of `classes_`."""
        self._require_fit()
        rows = as_rows(X)
        probabilities = np.empty((len(rows), len(self.classes_)))
        for start in range(0, len(rows), _CHUNK):
            end = min(start + _CHUNK, len(rows))
            with span(start / len(rows), end / len(rows)):
                probabilities[start:end] = self._probabilities(rows[start:end])
        return probabilities / probabilities.sum(axis=1, keepdims=True)

    def predict(self, X: Inputs) -> np.ndarray:
        """(texts,) the likeliest class of each."""
        best = self.predict_proba(X).argmax(axis=1)
        return self.classes_[best]

    def save(self, folder: str | PathLike[str]) -> None:
        """Write a folder of JSON and safetensors, which `fewshot_core.load` reads."""
        from .saving import save  # that module needs the registry, and so this one

        self._require_fit()
        save(self, folder)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "tensors_")

    def _prepare(self, examples: tuple[Example, ...], classes: np.ndarray) -> None:
        """Check and resolve the settings. Subclasses extend this, and learn nothing in it."""
        self.examples_, self.classes_ = examples, classes
        self.class_names_: list[str] = [str(label) for label in classes.tolist()]
        place = {name: index for index, name in enumerate(self.class_names_)}
        self.targets_ = np.array([place[example.label] for example in examples])
        self.notes_: list[str] = []
        for setting in (SEED, *self._settings):
            setattr(self, f"{setting.name}_", setting.check(getattr(self, setting.name)))

    def _learn(self) -> Tensors:
        return {}

    def _adopt(self, tensors: Tensors) -> None:
        pass

    def _probabilities(self, rows: Sequence[Row]) -> np.ndarray:
        raise NotImplementedError

    def _fields(self) -> tuple[str, ...]:
        """The fields of a row that this method reads."""
        return ("text", "text_b")

    def _notes_for(self, rows: Sequence[Row], subject: str) -> tuple[str, ...]:
        """What had to be cut to predict `rows`."""
        return ()

    def _estimate_seconds(self) -> tuple[float, float]:
        """Once prepared: about how long the fit takes, and each prediction."""
        return 0.0, 0.0

    def _passes(self) -> int:
        """How many prompts one prediction takes."""
        return 0

    def _caption(self) -> str:
        """The settings that should stand beside every result."""
        return ""

    def _shares(self) -> dict[str, float]:
        """For a method that combines sources, each one's share of the answer."""
        return {}

    def _loss_curves(self) -> dict[str, tuple[float, ...]]:
        return {}

    def _finish(self, tensors: Tensors) -> None:
        self._adopt(tensors)
        self.tensors_ = tensors

    def _resolved_settings(self) -> dict[str, Any]:
        return {name: getattr(self, f"{name}_") for name in self.get_params()}

    def _require_fit(self) -> None:
        if not self.__sklearn_is_fitted__():
            raise NotFittedError(f"This {type(self).__name__} has not been fitted. Call fit first.")

    def _forget(self) -> None:
        for name in [name for name in vars(self) if name.endswith("_")]:
            delattr(self, name)


def under(tensors: Tensors, prefix: str) -> dict[str, np.ndarray]:
    """The tensors named "prefix.name", by name."""
    start = f"{prefix}."
    return {name.removeprefix(start): value for name, value in tensors.items() if name.startswith(start)}
