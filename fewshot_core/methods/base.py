"""The contract that every method meets, inside scikit-learn's."""

import warnings
from collections.abc import Iterable, Mapping, Sequence, Set
from dataclasses import dataclass, field, replace
from os import PathLike
from pathlib import Path
from typing import Any, ClassVar, Self, TypeVar, dataclass_transform

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from ..core.deciding import likeliest
from ..core.errors import StoreError, Unsuited
from ..core.inputs import Inputs, as_rows
from ..core.predictions import as_predictions
from ..core.progress import span
from ..core.rows import Example, Row, count_labels
from ..prompts.label_words import as_meant
from ..runtime import bars_gradients
from ..runtime.apart import where_gradients_work
from ..runtime.owner import OWNER
from .capabilities import LearnsFromDescriptions, LearnsFromPool, SeveralLabels, Tuned
from .contract import Cost, Description, Learned, Plan, Task, Tensors
from .explanation import Explanation
from .inputs import (
    are_codes,
    as_task,
    check_examples,
    is_indicator_matrix,
    with_descriptions,
)
from .saving import Saved
from .settings import SEED
from .traces import Traces, usual_model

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
    threshold_ : with several labels a text, the probability from which a label applies; else None.
    notes_ : sentences about anything that the fit cut, added or fell back to.
    plan_, tensors_ : what `resolve` and `learn` gave. A setting `x`, as resolved, is also `x_`.
    evidence_ : what was measured of this fit afterwards, as JSON. It is saved with it.
    """

    description: ClassVar[Description]
    # Whether answering reads the examples' texts. If not, a saved classifier holds none of them.
    needs_texts: ClassVar[bool] = True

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

    def fit(self, X: Inputs = (), y: Iterable[Any] | None = (), pool: Inputs = ()) -> Self:
        """Learn from texts `X` (strings, or mappings of fields) and their labels `y`.

        For several labels a text, `y` has a list for each, or is a matrix of 0 and 1. `pool` holds
        unlabelled texts, for a method that learns from those.
        """
        self._forget()
        words = getattr(self, "label_words", None)
        task, given_classes = as_task(X, y, words if isinstance(words, Mapping) else ())
        plan = self.plan(replace(task, pool=tuple(as_rows(pool))))
        classes = given_classes if plan.task.classes == task.classes else np.array(plan.task.classes)
        if are_codes(classes) and plan.settings.get("label_words", ...) is None:
            warnings.warn(
                "The classes are numbers, so there are no label words. cross_val_predict and "
                "VotingClassifier number the classes: give them label_words, by the classes' own names.",
                stacklevel=2,
            )
        elif are_codes(classes) and plan.task.classes[0] != "0":
            plan = plan.noting(f"The classes 0, 1, … were taken as {', '.join(task.classes)}, in that order.")
        self.carry_out(plan, classes)
        self.answers_as_matrix_ = is_indicator_matrix(y)
        return self

    def predict_proba(self, X: Inputs) -> np.ndarray:
        """(texts, classes), in the order of `classes_`. With one label a text, each row sums to 1."""
        check_is_fitted(self)
        rows = as_rows(X)
        probabilities = np.empty((len(rows), len(self.classes_)))
        with OWNER.section():
            for start in range(0, len(rows), _CHUNK):
                end = min(start + _CHUNK, len(rows))
                with span(start / len(rows), end / len(rows)):
                    probabilities[start:end] = self.answer(rows[start:end])
        if self.threshold_ is not None:
            return probabilities
        return probabilities / probabilities.sum(axis=1, keepdims=True)

    def predict(self, X: Inputs) -> Any:
        """Each text's likeliest class, or its several labels in the form that `fit` was given.

        A blank text gets no label: "" where the classes are strings, and else None.
        """
        check_is_fitted(self)
        rows = as_rows(X)
        probabilities = self.predict_proba(rows)
        return as_predictions(rows, probabilities, self.classes_, self.threshold_, self.answers_as_matrix_)

    def score(self, X: Inputs, y: Any, sample_weight: Any = None) -> float:
        """The share of texts whose whole answer is right."""
        answers = self.predict(X)
        if isinstance(answers, list):
            correct = np.array([set(own) == set(truth) for own, truth in zip(answers, y, strict=True)])
            return float(np.average(correct, weights=sample_weight))
        from sklearn.metrics import accuracy_score  # it is slow to import

        return float(accuracy_score(y, answers, sample_weight=sample_weight))

    def explain(self, text: str | Mapping[str, Any] | Row) -> dict[str, Any]:
        """The label, each word's effect on it, and where the method has them, its examples and parts."""
        found = self.explanation(as_rows([text])[0])
        return {**found.as_json(), "label": self.classes_.tolist()[int(likeliest(found.probabilities))]}

    def explanation(self, row: Row) -> Explanation:
        check_is_fitted(self)
        with OWNER.section():
            return Explanation.of(self, self.predict_proba, self.class_names_, row)

    def save(self, folder: str | PathLike[str]) -> None:
        """Write a folder of JSON and safetensors, which `fewshot_core.load` reads."""
        self.shareable().write(Path(folder))

    def plan(self, task: Task) -> Plan:
        """What a fit would do. The method itself is left as it is."""
        task = self._suited(task)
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
        """The whole fit, for the program's own stores."""
        check_is_fitted(self)
        plan = self.plan_
        # Columns that are not read stay out, since they may be private.
        examples = tuple(Example(row, e.labels) for row, e in zip(plan.rows, self.examples_, strict=True))
        return Saved(
            method=self.description.name,
            settings=plan.settings,
            task=replace(plan.task, examples=examples, development=(), pool=()),
            classes=self.classes_.tolist(),
            notes=self.notes_,
            tensors=self.tensors_,
            origin=self.origin_,
            evidence=self.evidence_,
            traces=self.stored_traces_,
            answers_as_matrix=self.answers_as_matrix_,
        )

    def shareable(self) -> Saved:
        """The fit as users take it away: with only the texts that answering needs."""
        saved = self.saved()
        examples, needed = saved.task.examples, self.texts_needed()
        kept = tuple(example for example in examples if example.row in needed)
        if saved.traces or kept == examples:
            return saved
        # Without any text, blank rows still give the fields and the size of each class.
        kept = kept or tuple(Example(Row.of(dict.fromkeys(e.row.as_dict(), "")), e.labels) for e in examples)
        return replace(saved, task=replace(saved.task, examples=kept), traces=self.traces())

    def texts_needed(self) -> Set[Row]:
        """Those of `plan_.rows` that `resolve`, `adopt`, `answer` or `explain` reads after a load."""
        return set(self.plan_.rows) if self.needs_texts else set()

    def traces(self, model: str | None = None, revision: str | None = None) -> Traces:
        """Of all the examples, whether or not their texts were saved. Saved ones keep their model."""
        if self.stored_traces_:
            return self.stored_traces_
        if model is None:
            own = self.plan_.sentence_model  # whose vectors of the examples are at hand
            model, revision = (
                (own.name, own.revision) if own else usual_model([e.row.whole_text for e in self.examples_])
            )
        return Traces.of([example.row for example in self.examples_], model, revision)

    def restore(self, saved: Saved) -> Self:
        if saved.origin.get("version", 0) > self.description.version:
            raise StoreError(
                f"This classifier was made by a newer {self.description.title}, and would answer wrongly "
                "here. Upgrade to open it."
            )
        plan = replace(self._resolved(saved.task, saved.settings, saved.origin), notes=tuple(saved.notes))
        self._become(plan, saved.tensors, np.array(saved.classes))
        self.origin_ = saved.origin
        self.evidence_ = saved.evidence
        self.stored_traces_ = saved.traces
        self.answers_as_matrix_ = saved.answers_as_matrix
        return self

    def origin(self, plan: Plan) -> Mapping[str, Any]:
        """What changes a fit, besides its examples and settings."""
        return {"version": self.description.version, **plan.origin}

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "tensors_")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags = replace(
            tags.input_tags, one_d_array=True, two_d_array=False, string=True, dict=True
        )
        tags.classifier_tags.multi_label = isinstance(self, SeveralLabels)
        return tags

    def __getstate__(self) -> dict[str, Any]:
        """A copy or a pickle holds what `save` does, and finds the shared model again."""
        state = {name: value for name, value in vars(self).items() if not name.endswith("_")}
        return {**state, "saved_": self.saved() if self.__sklearn_is_fitted__() else None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(state)
        if saved := self.__dict__.pop("saved_", None):
            self.restore(saved)

    def _suited(self, task: Task) -> Task:
        """`task`, with this method's own descriptions, and without what it cannot learn from."""
        title, learns_descriptions = self.description.title, isinstance(self, LearnsFromDescriptions)
        if learns_descriptions and not task.descriptions:
            task = with_descriptions(task, getattr(self, "descriptions", None))
        check_examples(task.examples, task.descriptions)
        if task.is_multi_label and not isinstance(self, SeveralLabels):
            raise Unsuited(f"{title} gives each text one label, and these texts have several. Use Blend.")
        if task.descriptions and not learns_descriptions:
            shown = count_labels(task.examples)
            if len(shown) < 2:
                raise Unsuited(f"{title} needs examples of two classes. Label some texts, or use Blend.")
            task = replace(
                task, classes=tuple(name for name in task.classes if name in shown), descriptions={}
            )
        return task if isinstance(self, LearnsFromPool) else replace(task, pool=())

    def _resolved(
        self, task: Task, given: Mapping[str, Any], made_in: Mapping[str, Any] | None = None
    ) -> Plan:
        settings = {**self.get_params(deep=False), **given}
        checked = {s.name: s.check(settings[s.name]) for s in (SEED, *self.description.settings)}
        return self.resolve(Plan(task, settings | checked, is_tuned=isinstance(self, Tuned), made_in=made_in))

    def _become(self, plan: Plan, tensors: Tensors, classes: np.ndarray) -> Self:
        self.__dict__.update({f"{name}_": value for name, value in plan.settings.items()})
        task = plan.task
        self.plan_ = plan
        self.tensors_ = tensors
        self.origin_ = self.origin(plan)
        self.classes_ = classes
        self.class_names_ = list(task.classes)
        self.notes_ = list(plan.notes)
        self.examples_ = task.examples
        self.targets_ = task.marks if task.is_multi_label else task.targets
        self.threshold_ = np.ravel(tensors.get("threshold", 0.5))[0].item() if task.is_multi_label else None
        self.evidence_ = {}
        self.stored_traces_ = None
        self.answers_as_matrix_ = False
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
