"""KNN-C as a classifier."""

from collections.abc import Sequence
from dataclasses import KW_ONLY
from typing import TYPE_CHECKING, ClassVar

import numpy as np
from sklearn.utils.validation import check_is_fitted

from ...core.inputs import Inputs, as_rows
from ...core.progress import span
from ...core.rows import Example, Row
from ...core.splits import assign_folds
from ...runtime.apart import where_gradients_work
from ...runtime.owner import OWNER
from ..base import Method, parameters
from ..capabilities import HasNeighbours, HasParts, Neighbourhood, Part, SeveralLabels, Space
from ..cloze import Cloze, Readout
from ..contract import Cost, Description, Learned, Plan, under
from ..planning import DEMO_SETTINGS, DemonstrationParameters, demonstrating, with_demonstrations, with_prompt
from ..scarcity import leaning, own_share, with_leaning
from ..settings import Setting
from .neighbours import find_neighbours, nearest_examples, parts_of, places, survey
from .regulariser import Regulariser

if TYPE_CHECKING:
    from .calibrator import Recipe

# FR and ANS need two classes with two examples in each half.
MIN_EXAMPLES_TO_TRAIN = 4
_EVEN_MIX = 0.5
# In layers. On distilroberta-base, which has six, demonstrations only bias the answers.
_TOO_SHALLOW = 6
# With several labels a text, the share of the votes from which one applies. FR has fitted the examples,
# so their own left-out votes are too sure to set it by.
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
class KNNC(DemonstrationParameters, HasNeighbours, HasParts, SeveralLabels, Method):
    """ICL, calibrated by the nearest training examples in the space of mask vectors.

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
        if too_few and plan.made_in is None and (plan.settings["use_fr"] or plan.settings["use_ans"]):
            plan = plan.resolving(use_fr=False, use_ans=False).noting(
                f"FR and ANS need two classes with {MIN_EXAMPLES_TO_TRAIN} examples each, so plain "
                "neighbours are used instead. Add examples to train them."
            )
        return plan

    def learn(self, plan: Plan) -> Learned:
        from . import calibrator, training

        order, seed, chooses = plan.fixed_order, plan.settings["seed"], _chooses_lambda(plan)
        task, rows = plan.task, [plan.rows[i] for i in order]
        targets = (task.marks if task.is_multi_label else task.targets)[order]
        with span(0.0, 0.35 if chooses else 0.95, "Building the datastore"):
            readout = plan.cloze.read(rows)
        chosen = {}
        if chooses:
            with span(0.35, 0.95, "Choosing lambda"):
                chosen["lam"] = _choose_lambda(plan, readout, self._recipe(plan))
        strata = _rarest_labels(targets) if task.is_multi_label else targets
        halves = training.split_halves([row.key for row in rows], strata.tolist(), seed)
        recipe = self._recipe(plan.resolving(**chosen))
        if task.is_multi_label:
            tensors = {"threshold": np.array([_THRESHOLD])}
        else:
            tensors = {"icl_answers": readout.probabilities.mean(axis=(1, 2))[np.argsort(order)]}
        count = len(plan.cloze.templates)
        for number in range(count):
            with span(
                0.95 + 0.05 * number / count, 0.95 + 0.05 * (number + 1) / count, "Training FR and ANS"
            ):
                vectors, answers = readout.vectors[:, number], readout.probabilities[:, number]
                learned = where_gradients_work(
                    calibrator.train, vectors, answers, targets, halves, recipe, seed
                )
            learned["vectors"] = vectors[np.argsort(order)]
            tensors |= {f"template{number}.{name}": value for name, value in learned.items()}
        found = Learned(tensors, plan.cuts(rows, "an example"), chosen)
        with span(1.0, 1.0):  # a lambda that the user gave stands
            return (
                with_leaning(plan, found)
                if plan.settings["use_lm"] and plan.settings["lam"] == "auto"
                else found
            )

    def adopt(self) -> None:
        from .calibrator import Calibrator

        self.calibrators_ = [
            Calibrator(under(self.tensors_, f"template{number}"), self.targets_, self._recipe(self.plan_))
            for number in range(len(self.plan_.cloze.templates))
        ]

    def answer(self, rows: Sequence[Row]) -> np.ndarray:
        readout = self.plan_.cloze.read(rows)
        answers = [
            calibrator.probabilities(readout.vectors[:, number], readout.probabilities[:, number])
            for number, calibrator in enumerate(self.calibrators_)
        ]
        return leaning(self.plan_, self.tensors_, rows, np.mean(answers, axis=0))

    def cost(self, plan: Plan) -> Cost:
        per_row = super().cost(plan).row
        # Each fold has demonstrations of its own, though it shares some sets with the others.
        readings = 3 if _chooses_lambda(plan) and plan.cloze.sets else 1
        return Cost(readings * per_row * len(plan.rows) + 1, per_row)

    @property
    def is_regularised(self) -> bool:
        return bool(self.plan_.settings["use_fr"])

    def neighbourhood(self, row: Row) -> Neighbourhood:
        return find_neighbours(self.plan_, self.calibrators_, row, own_share(self.tensors_))

    def parts(self, row: Row) -> tuple[Part, ...]:
        return parts_of(self.plan_, self.neighbourhood(row), self.predict_proba([row])[0])

    def transform(self, X: Inputs) -> np.ndarray:
        """(texts, width): each text's place after FR, as the mean over the sets, templates side by side."""
        check_is_fitted(self)
        with OWNER.section():
            return places(self.plan_, self.calibrators_, as_rows(X))

    def kneighbors(
        self, X: Inputs | None = None, n_neighbors: int | None = None, return_distance: bool = True
    ) -> np.ndarray | tuple[np.ndarray, np.ndarray]:
        """The nearest training examples in the space of `transform`, as scikit-learn gives them."""
        queries = None if X is None else self.transform(X)
        check_is_fitted(self)
        return nearest_examples(
            self.calibrators_, queries, n_neighbors or self.plan_.settings["k"], return_distance
        )

    def spaces(self, held_out: Sequence[Example]) -> tuple[Space, Space]:
        return survey(self.plan_, self.calibrators_, held_out)

    def uncorrected_answers(self) -> np.ndarray | None:
        return self.tensors_.get("icl_answers") if self.plan_.cloze.words else None

    def _recipe(self, plan: Plan) -> "Recipe":
        from .calibrator import Recipe

        settings = plan.settings
        as_given = ("k", "tau", "use_fr", "use_ans", "use_lm", "center", "k_max")
        return Recipe(
            classes=len(plan.task.classes),
            lam=0.0 if settings["lam"] == "auto" or not settings["use_lm"] else settings["lam"],
            regulariser=self.regulariser,
            **{name: settings[name] for name in as_given},
        )


def _different_texts(plan: Plan) -> np.ndarray:
    """(classes,) how many each has. A text that stands under two classes counts for one of them."""
    by_text = {plan.rows[i].key: plan.task.marks[i] for i in plan.fixed_order}
    return np.sum(list(by_text.values()), axis=0)


def _rarest_labels(marks: np.ndarray) -> np.ndarray:
    """(examples,) the column of each one's rarest label, or -1 where it has none."""
    sizes = np.where(marks, marks.sum(axis=0), np.inf)
    return np.where(marks.any(axis=1), sizes.argmin(axis=1), -1)


def _chooses_lambda(plan: Plan) -> bool:
    return plan.settings["lam"] == "auto" and plan.settings["use_lm"] and not plan.settings["use_ans"]


def _choose_lambda(plan: Plan, readout: Readout, recipe: "Recipe") -> float:
    """`readout` is of the examples in their fixed order."""
    from .interpolation import choose_lambda, in_folds, on_development

    task, order, seed = plan.task, plan.fixed_order, plan.settings["seed"]
    rows, targets = [plan.rows[i] for i in order], task.targets[order]
    if development := [example for example in task.development if example.label in task.classes]:
        with span(0.0, 0.9):
            held_out = plan.cloze.read([example.row for example in development])
        truths = np.array([task.classes.index(example.label) for example in development])
        with span(0.9, 0.9):
            return choose_lambda(*on_development(readout, rows, targets, held_out, recipe, seed), truths)
    if _different_texts(plan).min() < MIN_EXAMPLES_TO_TRAIN:
        return _EVEN_MIX

    def cloze_of(kept: list[int]) -> Cloze:
        return demonstrating(plan, [order[i] for i in kept], plan.cloze.sets)

    folds = np.array(assign_folds([task.examples[i] for i in order], MIN_EXAMPLES_TO_TRAIN, seed))
    return choose_lambda(*in_folds(cloze_of, rows, targets, folds, recipe, seed), targets)
