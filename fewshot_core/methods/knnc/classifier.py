"""The `KNNC` estimator, which ties the steps of this package together."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, replace
from typing import TYPE_CHECKING, ClassVar

import numpy as np
from sklearn.utils.validation import check_is_fitted

from ...core.inputs import Inputs, as_rows
from ...core.progress import span
from ...core.rows import Example, Row
from ...core.splits import assign_folds
from ...runtime.owner import OWNER
from ...runtime.processes.apart import where_gradients_work
from ..base import Method, parameters
from ..capabilities import AnswersEarly, HasNeighbours, HasParts, Neighbourhood, Part, SeveralLabels, Space
from ..cloze import Cloze, Readout
from ..contract import Cost, Description, Learned, Plan, under
from ..planning import DEMO_SETTINGS, DemonstrationParameters, demonstrating, with_demonstrations, with_prompt
from ..scarcity import leaning, own_share, with_leaning
from ..settings import Setting
from .neighbours import (
    ROWS_AT_ONCE,
    StoredExamples,
    choice_terms,
    example_points,
    find_neighbours,
    nearest_examples,
    parts_of,
    places,
    survey,
)
from .regulariser import Regulariser

if TYPE_CHECKING:
    from .calibrator import CalibratorSettings

# FR and ANS need two classes with two examples in each half.
MIN_EXAMPLES_TO_TRAIN = 4
_EVEN_MIX = 0.5
# In layers. On distilroberta-base, which has six, demonstrations only bias the answers.
_TOO_SHALLOW = 6
# With several labels a text, the share of the votes from which one applies. FR has fitted the examples,
# so their own leave-one-out votes are too sure to set it by.
_THRESHOLD = 0.25
_SETTINGS = (
    *DEMO_SETTINGS,
    Setting("use_fr", "Feature regularisation (FR)", "switch"),
    Setting("use_ans", "Adaptive neighbour selection (ANS)", "switch"),
    Setting("use_lm", "Use the language model's answer", "switch"),
    Setting("center", "Centre the mask vectors", "switch"),
    Setting("tau", "Temperature tau", "number", 1e-3, 1e4),
    Setting("k_max", "Most neighbours k_max, with ANS", "whole", 4, 64),
    Setting("k", "Neighbours k, without ANS", "whole", 1, 256),
    Setting("lam", "Lambda, without ANS", "number", 0, 1, ("auto",), alias="lambda"),
)


@parameters
class KNNC(DemonstrationParameters, HasNeighbours, HasParts, AnswersEarly, SeveralLabels, Method):
    """Calibrates ICL's answer with the nearest training examples in the space of mask vectors.

    Nie, Chen, Zhang and Cheng, "Improving Few-Shot Performance of Language Models via Nearest Neighbor
    Calibration". docs/reference/methods.md lists where this departs from the paper.

    Parameters
    ----------
    k, lam : without ANS, the number of neighbours and the language model's weight (equation 5).
        "auto" chooses that weight on held-out examples.
    k_max : with ANS, the most neighbours that it weighs (equation 6).
    tau : the temperature of the neighbours' weights (equation 4).
    use_fr, use_ans, use_lm : feature regularisation, adaptive neighbour selection, the language model.
    center : subtract the examples' mean vector under each demonstration set. Not in the paper.

    The others are as for `ICL`. On a model of up to six layers, `demo_sets="auto"` is none.

    Attributes
    ----------
    datastore_ : the examples' `texts` and `labels`, and their vectors `before` and `after` FR.
    neighbour_counts_ : the choices of k that `neighbour_weights` has columns for. 0 is the language model.

    Examples
    --------
    >>> KNNC(["{text} It was {mask}."], {"good": "great", "bad": "terrible"}).fit(texts, labels)
    """

    description = Description(
        "knn-c",
        "KNN-C",
        "Corrects ICL with the votes of the most similar examples.",
        _SETTINGS,
        version=2,
        improves="icl",
        ablations={"FR-off": {"use_fr": False}, "ANS-off": {"use_ans": False}},
    )

    regulariser: ClassVar[Regulariser] = Regulariser()

    _: KW_ONLY
    k: int = 8
    tau: float = 5.0
    lam: float | str = "auto"
    use_fr: bool = True
    use_ans: bool = True
    use_lm: bool = True
    center: bool = True
    k_max: int = 16

    def resolve(self, plan: Plan) -> Plan:
        plan = with_prompt(plan, needs_words=False)
        if plan.settings["demo_sets"] == "auto" and plan.cloze.backbone.depth <= _TOO_SHALLOW:
            plan = plan.resolving(demo_sets=0)
        plan = with_demonstrations(plan)
        if plan.task.is_multi_label:
            plan = plan.resolving(use_lm=False, use_ans=False).noting(
                "A mask holds one word, so with several labels the neighbours answer alone, label by label."
            )
        elif not plan.cloze.words:
            plan = plan.resolving(use_lm=False).noting(
                "There are no label words, so the neighbours answer alone."
            )
        too_few = (_different_texts(plan) >= MIN_EXAMPLES_TO_TRAIN).sum() < 2
        if too_few and not plan.is_restored and (plan.settings["use_fr"] or plan.settings["use_ans"]):
            plan = plan.resolving(use_fr=False, use_ans=False).noting(
                f"FR and ANS need two classes with {MIN_EXAMPLES_TO_TRAIN} examples each, so plain "
                "neighbours are used instead. Add examples to train them."
            )
        return plan

    def learn(self, plan: Plan) -> Learned:
        from . import calibrator, training

        task = plan.task
        order = plan.fixed_order
        seed = plan.settings["seed"]
        chooses = _chooses_lambda(plan)
        rows = [plan.rows[i] for i in order]
        targets = task.label_mode.targets(task.marks)[order]
        with span(0.0, 0.35 if chooses else 0.95, "Building the datastore"):
            readout = plan.cloze.read(rows)
        chosen = {}
        if chooses:
            with span(0.35, 0.95, "Choosing lambda"):
                chosen["lam"] = _choose_lambda(plan, readout, self._calibrator_settings(plan))
        strata = _rarest_labels(targets) if task.is_multi_label else targets
        halves = training.split_halves([row.key for row in rows], strata.tolist(), seed)
        settings = self._calibrator_settings(plan.resolving(**chosen))
        if task.is_multi_label:
            tensors = {"threshold": np.array([_THRESHOLD])}
        else:
            tensors = {"icl_answers": readout.probabilities.mean(axis=(1, 2))[np.argsort(order)]}
        count = len(plan.cloze.templates)
        for number in range(count):
            with span(
                0.95 + 0.05 * number / count, 0.95 + 0.05 * (number + 1) / count, "Training FR and ANS"
            ):
                vectors = readout.vectors[:, number]
                answers = readout.probabilities[:, number]
                learned = where_gradients_work(
                    calibrator.train, vectors, answers, targets, halves, settings, seed
                )
            learned["vectors"] = vectors[np.argsort(order)]
            tensors |= {f"template{number}.{name}": value for name, value in learned.items()}
        found = Learned(tensors, plan.cuts(rows, "an example"), chosen)
        if not plan.settings["use_lm"] or plan.settings["lam"] != "auto":  # the user's own lambda stands
            return found
        with span(1.0, 1.0):
            return with_leaning(plan, found)

    def adopt(self) -> None:
        from .calibrator import Calibrator

        settings = self._calibrator_settings(self.plan_)
        self.calibrators_ = [
            Calibrator(under(self.tensors_, f"template{number}"), self.targets_, settings)
            for number in range(len(self.plan_.cloze.templates))
        ]
        self.neighbour_counts_ = self.calibrators_[0].choices

    def answer(self, rows: Sequence[Row]) -> np.ndarray:
        return self._calibrated(self.plan_.cloze, rows)

    def first_set_answer(self, rows: Sequence[Row]) -> np.ndarray:
        return self._calibrated(self.plan_.cloze.first_set, rows)

    def frozen_reads(self) -> list[Cloze]:
        cloze = self.plan_.cloze
        return [cloze, cloze.plain] if own_share(self.tensors_) < 1 else [cloze]

    def cost(self, plan: Plan) -> Cost:
        per_row = super().cost(plan).row
        # Each fold has demonstrations of its own, though it shares some sets with the others.
        readings = 3 if _chooses_lambda(plan) and plan.cloze.sets else 1
        return Cost(readings * per_row * len(plan.rows) + 1, per_row)

    @property
    def is_regularised(self) -> bool:
        return bool(self.plan_.settings["use_fr"])

    def neighbourhood(self, row: Row) -> Neighbourhood:
        found = find_neighbours(self.plan_, self.tensors_, self.calibrators_, row)
        if len(self.passage_rows(row)) > 1:
            # With several labels the neighbours' vote is the answer, here that of the strongest passages.
            votes = {**found.votes, self.neighbour_counts_[-1]: self.predict_proba([row])[0]}
            return replace(found, votes=votes)
        return found

    def parts(self, row: Row) -> tuple[Part, ...]:
        return parts_of(self.neighbourhood(row))

    @property
    def datastore_(self) -> StoredExamples:
        """The training examples' texts and labels, and their vectors before and after FR."""
        check_is_fitted(self)
        if self.label_mode_.is_multi_label:
            labels = [self.classes_[marks].tolist() for marks in self.targets_]
        else:
            labels = self.classes_[self.targets_]
        return StoredExamples(
            texts=[example.row.display for example in self.examples_],
            labels=labels,
            before=example_points(self.calibrators_, regularised=False),
            after=example_points(self.calibrators_, regularised=True),
        )

    def neighbour_weights(self, X: Inputs) -> np.ndarray:
        """Return ANS's weights (equation 6) as (texts, choices of k), with the language model first.

        They are averaged over the templates and demonstration sets, and each row sums to 1. The columns
        follow `neighbour_counts_`. Without ANS there are two: lambda and 1 - lambda.
        """
        check_is_fitted(self)
        rows = as_rows(X)
        weights = np.empty((len(rows), len(self.neighbour_counts_)))
        with OWNER.section():
            for start in range(0, len(rows), ROWS_AT_ONCE):
                chunk = slice(start, start + ROWS_AT_ONCE)
                weights[chunk], _ = choice_terms(self.calibrators_, self.plan_.cloze.read(rows[chunk]))
        return weights

    def transform(self, X: Inputs) -> np.ndarray:
        """Return each text's vector after FR: the mean over the sets, with the templates side by side."""
        check_is_fitted(self)
        with OWNER.section():
            return places(self.plan_, self.calibrators_, as_rows(X))

    def kneighbors(
        self, X: Inputs | None = None, n_neighbors: int | None = None, return_distance: bool = True
    ) -> np.ndarray | tuple[np.ndarray, np.ndarray]:
        """Return the nearest training examples in the space of `transform`, as scikit-learn gives them."""
        queries = None if X is None else self.transform(X)
        check_is_fitted(self)
        return nearest_examples(
            self.calibrators_, queries, n_neighbors or self.plan_.settings["k"], return_distance
        )

    def spaces(self, held_out: Sequence[Example]) -> tuple[Space, Space]:
        return survey(self.plan_, self.calibrators_, held_out)

    def uncorrected_answers(self) -> np.ndarray | None:
        return self.tensors_.get("icl_answers") if self.plan_.cloze.words else None

    def _calibrated(self, cloze: Cloze, rows: Sequence[Row]) -> np.ndarray:
        readout = cloze.read(rows)
        answers = [
            calibrator.probabilities(readout.vectors[:, number], readout.probabilities[:, number])
            for number, calibrator in enumerate(self.calibrators_)
        ]
        return leaning(self.plan_, self.tensors_, rows, np.mean(answers, axis=0))

    def _calibrator_settings(self, plan: Plan) -> "CalibratorSettings":
        from .calibrator import CalibratorSettings

        settings = plan.settings
        as_given = ("k", "tau", "use_fr", "use_ans", "use_lm", "center", "k_max")
        return CalibratorSettings(
            classes=len(plan.task.classes),
            lam=0.0 if settings["lam"] == "auto" or not settings["use_lm"] else settings["lam"],
            regulariser=self.regulariser,
            **{name: settings[name] for name in as_given},
        )


def _different_texts(plan: Plan) -> np.ndarray:
    """Return each class's number of different texts. One that stands under two classes counts once."""
    by_text = {plan.rows[i].key: plan.task.marks[i] for i in plan.fixed_order}
    return np.sum(list(by_text.values()), axis=0)


def _rarest_labels(marks: np.ndarray) -> np.ndarray:
    """Return the column of each example's rarest label, or -1 where it has none."""
    sizes = np.where(marks, marks.sum(axis=0), np.inf)
    return np.where(marks.any(axis=1), sizes.argmin(axis=1), -1)


def _chooses_lambda(plan: Plan) -> bool:
    return plan.settings["lam"] == "auto" and plan.settings["use_lm"] and not plan.settings["use_ans"]


def _choose_lambda(plan: Plan, readout: Readout, settings: "CalibratorSettings") -> float:
    """Choose equation 5's lambda on held-out examples. `readout` has the examples in their fixed order."""
    from .interpolation import choose_lambda, in_folds, on_development

    task = plan.task
    order = plan.fixed_order
    seed = plan.settings["seed"]
    rows = [plan.rows[i] for i in order]
    targets = task.targets[order]
    if development := [example for example in task.development if example.label in task.classes]:
        with span(0.0, 0.9):
            held_out = plan.cloze.read([example.row for example in development])
        truths = np.array([task.classes.index(example.label) for example in development])
        with span(0.9, 0.9):
            return choose_lambda(*on_development(readout, rows, targets, held_out, settings, seed), truths)
    if _different_texts(plan).min() < MIN_EXAMPLES_TO_TRAIN:
        return _EVEN_MIX

    def cloze_of(kept: list[int]) -> Cloze:
        return demonstrating(plan, [order[i] for i in kept], plan.cloze.sets)

    folds = np.array(assign_folds([task.examples[i] for i in order], MIN_EXAMPLES_TO_TRAIN, seed))
    return choose_lambda(*in_folds(cloze_of, rows, targets, folds, settings, seed), targets)
