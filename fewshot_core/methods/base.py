"""The base class of every method: scikit-learn's estimator contract, and ours inside it."""

import warnings
from collections.abc import Iterable, Mapping, Sequence, Set
from dataclasses import dataclass, field, replace
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any, ClassVar, Self, TypeVar, dataclass_transform

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from ..core.deciding import DEFAULT_THRESHOLD, LabelMode, likeliest
from ..core.errors import StoreError
from ..core.given_labels import is_indicator_matrix, read_labels
from ..core.inputs import Inputs, as_rows
from ..core.predictions import as_predictions
from ..core.progress import span
from ..core.rows import Example, Row
from ..core.soundness import check_answers
from ..prompts.label_words import as_meant
from ..runtime import bars_gradients
from ..runtime.owner import OWNER
from ..runtime.processes.apart import where_gradients_work
from .capabilities import SeveralLabels, Tuned
from .checks.fit_checks import check_fit, check_learned, check_training
from .cloze import Cloze
from .contract import Cost, Description, Learned, Plan, Task, Tensors
from .explaining.explanation import Explanation
from .explaining.prompt_views import PromptViews
from .inputs import are_codes, as_task, suited_to
from .passages import Answer, PassageRule
from .saving import Saved
from .settings import SEED
from .traces import Traces, usual_model

T = TypeVar("T")

# Rows are answered in chunks that are large enough to keep a GPU busy, and small enough to bound memory.
_MOST_PROMPTS = 8192
_MOST_ROWS = 2048


@dataclass_transform(eq_default=False, field_specifiers=(field,))
def parameters(kind: type[T]) -> type[T]:
    """Give a class a constructor that only stores its annotated attributes, as scikit-learn expects."""
    return dataclass(kind, repr=False, eq=False)


@parameters
class Method(PromptViews, ClassifierMixin, BaseEstimator):
    """A few-shot text classifier.

    A subclass has a `description` and writes `answer`. It may also write `resolve`, `learn`, `adopt`,
    `cost` and `notes_for`.

    Attributes
    ----------
    classes_ : the sorted labels, which order the columns of `predict_proba`.
    threshold_ : with several labels a text, the probability from which a label applies; else None.
    notes_ : sentences about anything that the fit cut, added or fell back to.
    plan_, tensors_ : what `resolve` and `learn` returned. A setting `x`, as resolved, is also `x_`.
    evidence_ : what was measured of this fit afterwards, as JSON. It is saved with it.
    """

    description: ClassVar[Description]
    # Whether answering reads the examples' texts. If not, a saved classifier holds none of them.
    needs_texts: ClassVar[bool] = True

    seed: int = field(default=0, kw_only=True)

    @classmethod
    def defaults(cls) -> dict[str, Any]:
        return dict(cls().get_params(deep=False))

    @property
    def label_mode_(self) -> LabelMode:
        """Whether a text gets one label or several, and how probabilities become labels at `threshold_`."""
        return LabelMode.from_threshold(self.threshold_)

    def resolve(self, plan: Plan) -> Plan:
        """Settle every "auto", from `plan` alone. A saved plan passes through again, and must not change."""
        return plan

    def learn(self, plan: Plan) -> Learned:
        """Train on the plan's examples, and return the arrays to save."""
        return Learned()

    def adopt(self) -> None:
        """Build what `answer` needs from `plan_` and `tensors_`. It runs after a fit and after a load."""

    def answer(self, rows: Sequence[Row]) -> np.ndarray:
        """Return (rows, classes) probabilities. With one label a text, any positive multiple will do."""
        raise NotImplementedError

    def passage_answer(self, rows: Sequence[Row]) -> np.ndarray:
        """Return what `answer` does, for rows that are passages of longer texts with several labels."""
        return self.answer(rows)

    def cost(self, plan: Plan) -> Cost:
        """Estimate the seconds that a fit, and then each answer, will take."""
        return Cost(0.0, plan.cloze.seconds_per_row(plan.rows) if plan.prompting else 0.0)

    def notes_for(self, rows: Sequence[Row], subject: str) -> tuple[str, ...]:
        """Return warnings about how `rows` are read. `subject` names them, as in "this text"."""
        of_passages = self.passage_rule_.notes_for(rows, subject) if self.passage_rule_ else ()
        return (*self.plan_.cuts(rows, subject), *of_passages)

    def frozen_reads(self) -> list[Cloze]:
        """Return the prompts that `answer` puts to the frozen model, so that methods can share one pass."""
        return [self.plan_.cloze] if self.plan_.prompting and not self.plan_.is_tuned else []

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
        """Return (texts, classes) probabilities, in the order of `classes_`.

        With one label a text, each row sums to 1. With several, a long text's strongest passage decides
        each label.
        """
        check_is_fitted(self)
        rows = as_rows(X)
        answer = partial(self._in_chunks, self.answer)
        if self.passage_rule_:
            return self.passage_rule_.strongest(rows, answer, partial(self._in_chunks, self.passage_answer))
        return answer(rows)

    def predict(self, X: Inputs) -> Any:
        """Return each text's likeliest class, or its several labels in the form that `fit` was given.

        A blank text gets no label: "" where the classes are strings, and else None.
        """
        check_is_fitted(self)
        rows = as_rows(X)
        probabilities = self.predict_proba(rows)
        return as_predictions(rows, probabilities, self.classes_, self.threshold_, self.answers_as_matrix_)

    def score(self, X: Inputs, y: Any, sample_weight: Any = None) -> float:
        """Return the share of texts whose whole answer is right. `y` is as for `fit`."""
        rows = as_rows(X)
        predicted = self.label_mode_.labels(self.predict_proba(rows), self.class_names_)
        names = dict(zip(self.classes_.tolist(), self.class_names_, strict=True))
        true = read_labels(y, names, len(rows))
        correct = [
            set(() if row.is_blank else own) == set(truth)
            for row, own, truth in zip(rows, predicted, true, strict=True)
        ]
        return float(np.average(correct, weights=sample_weight))

    def explain(self, text: str | Mapping[str, Any] | Row) -> dict[str, Any]:
        """Return the label, each word's effect on it and, where the method has them, neighbours and parts."""
        found = self.explanation(as_rows([text])[0])
        return {**found.as_json(), "label": self.classes_.tolist()[int(likeliest(found.probabilities))]}

    def explanation(self, row: Row) -> Explanation:
        check_is_fitted(self)
        with OWNER.section():
            return Explanation.of(self, self.predict_proba, self.class_names_, row)

    def passage_rows(self, row: Row) -> list[Row]:
        """Return the rows that are answered for `row`: itself, or with several labels its passages."""
        return self.passage_rule_.split(row) if self.passage_rule_ else [row]

    def passages(self, row: Row) -> list[tuple[str, int, int]]:
        """Return the parts in which `row` is read, each as a field's name and a range of characters."""
        if self.passage_rule_ and len(spans := self.passage_rule_.spans(row.text)) > 1:
            return [("text", start, end) for start, end in spans]
        return self.plan_.passages(row)

    def passage_probabilities(self, passages: Sequence[Row]) -> np.ndarray:
        """Return the (passages, classes) probabilities that parts of one long text have within it."""
        return self._in_chunks(self.passage_answer, passages)

    def checked(self, answer: Answer, rows: Sequence[Row]) -> np.ndarray:
        """Return what `answer` gives for `rows` as probabilities, or raise `BrokenFit` if it is no number."""
        with OWNER.section():
            scores = np.asarray(answer(rows), float)
        with np.errstate(invalid="ignore"):
            probabilities = self.label_mode_.normalised(scores)
        check_answers(probabilities, self.description.title)
        return probabilities

    def save(self, folder: str | PathLike[str]) -> None:
        """Write a folder of JSON and safetensors, which `fewshot_core.load` reads."""
        self.shareable().write(Path(folder))

    def plan(self, task: Task) -> Plan:
        """Return what a fit on `task` would do. The method itself is left as it is."""
        task = suited_to(self, task)
        given = self.get_params(deep=False)
        if given.get("label_words") is not None:
            given["label_words"] = as_meant(given["label_words"])
        return self.resolve(self._unresolved_plan(task, given))

    def carry_out(self, plan: Plan, classes: np.ndarray | None = None) -> Self:
        """Fit as `plan` says, or raise `BrokenFit`. `classes` are the labels in the caller's own type."""
        self._forget()
        if plan.is_tuned and bars_gradients():
            learned = where_gradients_work(_learn_anew, type(self)(**plan.settings), plan.task)
        else:
            with OWNER.section():
                learned = self.learn(plan)
        return self.take_up(plan, learned, classes)

    def take_up(self, plan: Plan, learned: Learned, classes: np.ndarray | None = None) -> Self:
        """Set the fitted attributes from what `learn` returned for `plan`, or raise `BrokenFit`."""
        plan = plan.resolving(**learned.chosen).noting(*learned.notes)
        tensors = dict(learned.tensors)
        if plan.task.is_multi_label and not plan.task.is_pair:
            texts = [example.row.text for example in plan.task.examples]
            tensors |= PassageRule.for_examples(texts, plan.task.marks).as_tensors()
        self._become(plan, tensors, np.array(plan.task.classes) if classes is None else classes)
        try:
            check_training(self)
        except BaseException:
            self._forget()
            raise
        return self

    def saved(self) -> Saved:
        """Return the whole fit, with all its example texts, for the program's own stores."""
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
        """Return the fit as users take it away, with only the texts that answering needs.

        A fit that cannot answer raises `BrokenFit`, so that it is never written.
        """
        saved = self.saved()
        check_fit(self)
        examples = saved.task.examples
        needed = self.texts_needed()
        kept = tuple(example for example in examples if example.row in needed)
        if saved.traces or kept == examples:
            return saved
        # Without any text, blank rows still give the fields and the size of each class.
        kept = kept or tuple(Example(Row.of(dict.fromkeys(e.row.as_dict(), "")), e.labels) for e in examples)
        return replace(saved, task=replace(saved.task, examples=kept), traces=self.traces())

    def texts_needed(self) -> Set[Row]:
        """Return those of `plan_.rows` that `resolve`, `adopt`, `answer` or `explain` reads after a load."""
        return set(self.plan_.rows) if self.needs_texts else set()

    def traces(self, model: str | None = None, revision: str | None = None) -> Traces:
        """Return the off-topic check's features of all the examples. Saved features keep their own model."""
        if self.stored_traces_:
            return self.stored_traces_
        if model is None and (own := self.plan_.sentence_model):  # its vectors of the examples are cached
            model = own.name
            revision = own.revision
        elif model is None:
            model, revision = usual_model([example.row.whole_text for example in self.examples_])
        return Traces.of_examples(self.examples_, model, revision)

    def restore(self, saved: Saved) -> Self:
        """Become the saved fit, reading texts in the way and the precision that it was made with."""
        if (saved.origin.get("version") or 0) > self.description.version:
            raise StoreError(
                f"This classifier was made by a newer {self.description.title}, and would answer wrongly "
                "here. Upgrade to open it."
            )
        plan = replace(
            self._unresolved_plan(saved.task, saved.settings),
            is_restored=True,
            saved_precision=saved.origin.get("precision"),
            truncates=not saved.origin.get("whole_texts"),
        )
        plan = replace(self.resolve(plan), notes=tuple(saved.notes))
        self._become(plan, saved.tensors, np.array(saved.classes))
        self.origin_ = saved.origin
        self.evidence_ = saved.evidence
        self.stored_traces_ = saved.traces
        self.answers_as_matrix_ = saved.answers_as_matrix
        return self

    def origin(self, plan: Plan) -> Mapping[str, Any]:
        """Return what changes a fit besides its examples and settings. Stored results are keyed by it."""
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
        """Leave the shared model out of a copy or a pickle, which finds it again by its name."""
        state = {name: value for name, value in vars(self).items() if not name.endswith("_")}
        return {**state, "saved_": self.saved() if self.__sklearn_is_fitted__() else None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(state)
        if saved := self.__dict__.pop("saved_", None):
            self.restore(saved)

    def _in_chunks(self, answer: Answer, rows: Sequence[Row]) -> np.ndarray:
        size = min(_MOST_ROWS, max(1, _MOST_PROMPTS // max(1, self.plan_.passes)))
        probabilities = np.empty((len(rows), len(self.classes_)))
        for start in range(0, len(rows), size):
            end = min(start + size, len(rows))
            with span(start / len(rows), end / len(rows)):
                probabilities[start:end] = self.checked(answer, rows[start:end])
        return probabilities

    def _unresolved_plan(self, task: Task, given: Mapping[str, Any]) -> Plan:
        settings = {**self.get_params(deep=False), **given}
        checked = {s.name: s.check(settings[s.name]) for s in (SEED, *self.description.settings)}
        return Plan(task, settings | checked, is_tuned=isinstance(self, Tuned))

    def _become(self, plan: Plan, tensors: Tensors, classes: np.ndarray) -> None:
        """Set the fitted attributes, after a fit or a load. If that fails, the method is left unfitted."""
        check_learned(tensors, self.description.title)
        self.__dict__.update({f"{name}_": value for name, value in plan.settings.items()})
        task = plan.task
        threshold = np.ravel(tensors.get("threshold", DEFAULT_THRESHOLD))[0].item()
        self.plan_ = plan
        self.tensors_ = tensors
        self.origin_ = self.origin(plan)
        self.classes_ = classes
        self.class_names_ = list(task.classes)
        self.notes_ = list(plan.notes)
        self.examples_ = task.examples
        self.targets_ = task.label_mode.targets(task.marks)
        self.threshold_ = LabelMode.of(task.is_multi_label, threshold).threshold
        self.passage_rule_ = PassageRule.from_stored(tensors)
        self.evidence_ = {}
        self.stored_traces_ = None
        self.answers_as_matrix_ = False
        try:
            self.adopt()
        except BaseException:
            self._forget()
            raise

    def _forget(self) -> None:
        for name in [name for name in vars(self) if name.endswith("_")]:
            delattr(self, name)


def _learn_anew(method: Method, task: Task) -> Learned:
    with OWNER.section():
        return method.learn(method.plan(task))
