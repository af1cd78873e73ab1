"""The contract that every method meets, inside scikit-learn's."""

import warnings
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from os import PathLike
from pathlib import Path
from typing import Any, ClassVar, Self, TypeVar, dataclass_transform

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from ..core.progress import span
from ..core.rows import Example, Row
from ..prompts.label_words import as_meant
from ..runtime import bars_gradients
from ..runtime.apart import where_gradients_work
from ..runtime.owner import OWNER
from .capabilities import Tuned
from .contract import Cost, Description, Learned, Plan, Task, Tensors
from .explanation import Explanation
from .inputs import Inputs, are_codes, as_rows, as_task, check_examples
from .saving import Saved
from .settings import SEED

T = TypeVar("T")

# Rows per pass, which keeps memory flat however many are predicted.
_CHUNK = 64


@dataclass_transform(eq_default=False, field_specifiers=(field,))
def parameters(kind: type[T]) -> type[T]:
    """Makes the annotated attributes the parameters of a constructor that only stores them."""
    return dataclass(kind, repr=False, eq=False)


@parameters
class Method(ClassifierMixin, BaseEstimator):
    """A few-shot classifier.

    A subclass has a `description` and writes `answer`. It may also write `resolve`, `learn`, `adopt`,
    `cost` and `notes_for`.

    Attributes
    ----------
    classes_ : the sorted labels, which order the columns of `predict_proba`.
    notes_ : sentences about anything that the fit cut, added or fell back to.
    plan_, tensors_ : what `resolve` and `learn` gave. A setting `x`, as resolved, is also `x_`.
    evidence_ : what was measured of this fit afterwards, as JSON. It is saved with it.
    """

    description: ClassVar[Description]

    seed: int = field(default=0, kw_only=True)

    @classmethod
    def defaults(cls) -> dict[str, Any]:
        return dict(cls().get_params(deep=False))

    def resolve(self, plan: Plan) -> Plan:
        """Settle every "auto", from `plan` alone. A saved plan passes through again, and must not change."""
        return plan

    def learn(self, plan: Plan) -> Learned:
        return Learned()

    def adopt(self) -> None:
        """After a fit and after a load alike: build what `answer` needs from `plan_` and `tensors_`."""

    def answer(self, rows: Sequence[Row]) -> np.ndarray:
        """(rows, classes) probabilities, or any non-negative multiple of them."""
        raise NotImplementedError

    def cost(self, plan: Plan) -> Cost:
        return Cost(0.0, plan.cloze.seconds_per_row(plan.rows) if plan.prompting else 0.0)

    def notes_for(self, rows: Sequence[Row], subject: str) -> tuple[str, ...]:
        """What a reader of these rows' answers should know. `subject` names them, as in "this text"."""
        return self.plan_.cuts(rows, subject)

    def fit(self, X: Inputs, y: Iterable[Any]) -> Self:
        """Learn from texts `X` (strings, or mappings of fields) and their labels `y`."""
        self._forget()
        words = getattr(self, "label_words", None)
        task, classes = as_task(X, y, words if isinstance(words, Mapping) else ())
        plan = self.plan(task)
        if are_codes(classes) and plan.settings.get("label_words", ...) is None:
            warnings.warn(
                "The classes are numbers, so there are no label words. cross_val_predict and "
                "VotingClassifier number the classes: give them label_words, by the classes' own names.",
                stacklevel=2,
            )
        elif are_codes(classes) and task.classes[0] != "0":
            plan = plan.noting(f"The classes 0, 1, … were taken as {', '.join(task.classes)}, in that order.")
        return self.carry_out(plan, classes)

    def predict_proba(self, X: Inputs) -> np.ndarray:
        """(texts, classes), in the order of `classes_`."""
        check_is_fitted(self)
        rows = as_rows(X)
        probabilities = np.empty((len(rows), len(self.classes_)))
        with OWNER.section():
            for start in range(0, len(rows), _CHUNK):
                end = min(start + _CHUNK, len(rows))
                with span(start / len(rows), end / len(rows)):
                    probabilities[start:end] = self.answer(rows[start:end])
        return probabilities / probabilities.sum(axis=1, keepdims=True)

    def predict(self, X: Inputs) -> np.ndarray:
        """(texts,) the likeliest class of each."""
        best = self.predict_proba(X).argmax(axis=1)
        return self.classes_[best]

    def explain(self, text: str | Mapping[str, Any] | Row) -> dict[str, Any]:
        """The label, each word's effect on it, and where the method has them, its examples and parts."""
        found = self.explanation(as_rows([text])[0])
        return {**found.as_json(), "label": self.classes_.tolist()[found.probabilities.argmax()]}

    def explanation(self, row: Row) -> Explanation:
        check_is_fitted(self)
        with OWNER.section():
            return Explanation.of(self, self.predict_proba, self.class_names_, row)

    def save(self, folder: str | PathLike[str]) -> None:
        """Write a folder of JSON and safetensors, which `fewshot_core.load` reads."""
        self.saved().write(Path(folder))

    def plan(self, task: Task) -> Plan:
        """What a fit would do. The method itself is left as it is."""
        check_examples(task.examples)
        given = self.get_params(deep=False)
        if given.get("label_words") is not None:
            given["label_words"] = as_meant(given["label_words"])
        return self._resolved(task, given)

    def carry_out(self, plan: Plan, classes: np.ndarray | None = None) -> Self:
        self._forget()
        if plan.is_tuned and bars_gradients():
            learned = where_gradients_work(_learn_anew, type(self)(**plan.settings), plan.task)
        else:
            with OWNER.section():
                learned = self.learn(plan)
        plan = plan.resolving(**learned.chosen).noting(*learned.notes)
        return self._become(
            plan, learned.tensors, np.array(plan.task.classes) if classes is None else classes
        )

    def saved(self) -> Saved:
        check_is_fitted(self)
        plan = self.plan_
        # Columns that are not read stay out: they may be private, and the folder is made to be shared.
        examples = tuple(Example(row, e.label) for row, e in zip(plan.rows, self.examples_, strict=True))
        task, classes = Task(examples, plan.task.classes), self.classes_.tolist()
        learned = self.notes_, self.tensors_, self.origin_, self.evidence_
        return Saved(self.description.name, plan.settings, task, classes, *learned)

    def restore(self, saved: Saved) -> Self:
        plan = replace(self._resolved(saved.task, saved.settings, saved.origin), notes=tuple(saved.notes))
        self._become(plan, saved.tensors, np.array(saved.classes))
        self.origin_, self.evidence_ = saved.origin, saved.evidence
        return self

    def origin(self, plan: Plan) -> Mapping[str, Any]:
        """What changes a fit, besides its examples and settings."""
        return {"version": self.description.version, "precision": plan.precision}

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "tensors_")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags = replace(
            tags.input_tags, one_d_array=True, two_d_array=False, string=True, dict=True
        )
        return tags

    def __getstate__(self) -> dict[str, Any]:
        """A copy or a pickle holds what `save` does, and finds the shared model again."""
        state = {name: value for name, value in vars(self).items() if not name.endswith("_")}
        return {**state, "saved_": self.saved() if self.__sklearn_is_fitted__() else None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(state)
        if saved := self.__dict__.pop("saved_", None):
            self.restore(saved)

    def _resolved(
        self, task: Task, given: Mapping[str, Any], made_in: Mapping[str, Any] | None = None
    ) -> Plan:
        settings = {**self.get_params(deep=False), **given}
        checked = {s.name: s.check(settings[s.name]) for s in (SEED, *self.description.settings)}
        return self.resolve(Plan(task, settings | checked, is_tuned=isinstance(self, Tuned), made_in=made_in))

    def _become(self, plan: Plan, tensors: Tensors, classes: np.ndarray) -> Self:
        self.__dict__.update({f"{name}_": value for name, value in plan.settings.items()})
        self.plan_, self.tensors_, self.origin_ = plan, tensors, self.origin(plan)
        self.classes_, self.class_names_, self.notes_ = classes, list(plan.task.classes), list(plan.notes)
        self.examples_, self.targets_, self.evidence_ = plan.task.examples, plan.task.targets, {}
        try:
            self.adopt()
        except BaseException:
            self._forget()
            raise
        return self

    def _forget(self) -> None:
        for name in [name for name in vars(self) if name.endswith("_")]:
            delattr(self, name)


def _learn_anew(method: Method, task: Task) -> Learned:
    with OWNER.section():
        return method.learn(method.plan(task))
