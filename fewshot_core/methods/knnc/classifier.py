"""KNN-C as a classifier."""

from collections import Counter
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from ...core.progress import span
from ...core.rows import Example, Row
from ...core.splits import assign_folds
from ..base import Tensors, under
from ..cloze import GivenWords, Readout, Templates
from ..icl import DEMO_ENCODING, DEMO_SETS, DemonstrationMethod
from ..settings import Setting

if TYPE_CHECKING:
    from .calibrator import Recipe

# FR and ANS need two classes with two examples in each half.
MIN_EXAMPLES_TO_TRAIN = 4
_EVEN_MIX = 0.5


class KNNC(DemonstrationMethod):
    """ICL, calibrated by the nearest training examples in the space of mask vectors.

    Nie, Chen, Zhang and Cheng, "Improving Few-Shot Performance of Language Models via Nearest Neighbor
    Calibration". docs/methods.md lists where this departs from the paper.

    Parameters
    ----------
    k, lam : without ANS, the number of neighbours and the language model's weight (equation 5).
        "auto" chooses that weight on held-out examples.
    tau : the temperature of the neighbours' weights (equation 4).
    use_fr, use_ans, use_lm : feature regularisation, adaptive neighbour selection, the language model.
    center : subtract the examples' mean vector under each demonstration set. Not in the paper.

    The others are as for `ICL`.

    Examples
    --------
    >>> KNNC(["{text} It was {mask}."], {"good": "great", "bad": "terrible"}).fit(texts, labels)
    """

    _name = "knn-c"
    _title = "KNN-C"
    _summary = "Corrects ICL with the votes of the examples nearest to your text."
    _needs_label_words = False
    _settings = (
        DEMO_SETS,
        DEMO_ENCODING,
        Setting("use_fr", "Feature regularisation (FR)", "switch"),
        Setting("use_ans", "Adaptive neighbour selection (ANS)", "switch"),
        Setting("use_lm", "Use the language model's answer", "switch"),
        Setting("center", "Centre the mask vectors", "switch"),
        Setting("tau", "Temperature tau", "number", 1e-3, 1e4),
        Setting("k", "Neighbours k, without ANS", "whole", 1, 256),
        Setting("lam", "Lambda, without ANS", "number", 0, 1, ("auto",), alias="lambda"),
    )

    k_: int
    tau_: float
    lam_: float | str
    use_fr_: bool
    use_ans_: bool
    use_lm_: bool
    center_: bool

    def __init__(
        self,
        templates: Templates = None,
        label_words: GivenWords = None,
        *,
        model: str | None = None,
        revision: str | None = None,
        seed: int = 0,
        demo_sets: int | str = "auto",
        demo_encoding: str = "joint",
        k: int = 8,
        tau: float = 5.0,
        lam: float | str = "auto",
        use_fr: bool = True,
        use_ans: bool = True,
        use_lm: bool = True,
        center: bool = True,
    ) -> None:
        self.templates, self.label_words = templates, label_words
        self.model, self.revision, self.seed = model, revision, seed
        self.demo_sets, self.demo_encoding = demo_sets, demo_encoding
        self.k, self.tau, self.lam = k, tau, lam
        self.use_fr, self.use_ans, self.use_lm, self.center = use_fr, use_ans, use_lm, center

    def _prepare(self, examples: tuple[Example, ...], classes: np.ndarray) -> None:
        super()._prepare(examples, classes)
        if not self.label_words_:
            self.use_lm_ = False
            self.notes_.append("There are no label words, so the neighbours answer alone.")
        sizes = Counter(dict(zip(self.rows_, self.targets_.tolist(), strict=True)).values())
        too_few = sum(size >= MIN_EXAMPLES_TO_TRAIN for size in sizes.values()) < 2
        if too_few and (self.use_fr_ or self.use_ans_):
            self.use_fr_ = self.use_ans_ = False
            self.notes_.append(
                f"FR and ANS need two classes with {MIN_EXAMPLES_TO_TRAIN} examples each, so plain "
                "neighbours are used instead. Add examples to train them."
            )

    def _learn(self) -> Tensors:
        from .calibrator import train
        from .training import split_halves

        order = self._fixed_order()
        rows, targets = [self.rows_[i] for i in order], self.targets_[order]
        with span(0.0, 0.95, "Building the datastore"):
            readout = self.cloze_.read(rows)
        halves = split_halves(rows, targets.tolist(), self.seed_)
        if self.lam_ == "auto" and self.use_lm_ and not self.use_ans_:
            self.lam_ = self._choose_lambda(readout, order)
        tensors = {"icl_answers": readout.probabilities.mean(axis=(1, 2))[np.argsort(order)]}
        count = len(self.templates_)
        for number in range(count):
            with span(
                0.95 + 0.05 * number / count, 0.95 + 0.05 * (number + 1) / count, "Training FR and ANS"
            ):
                vectors, answers = readout.vectors[:, number], readout.probabilities[:, number]
                learned = train(vectors, answers, targets, halves, self._recipe(), self.seed_)
            learned["vectors"] = vectors[np.argsort(order)]
            tensors |= {f"template{number}.{name}": value for name, value in learned.items()}
        self.notes_ += self._notes_for(rows, "an example")
        return tensors

    def _choose_lambda(self, readout: Readout, order: list[int]) -> float:
        from .interpolation import choose_lambda, in_folds, on_development

        examples, targets = [self.examples_[i] for i in order], self.targets_[order]
        rows, recipe = [self.rows_[i] for i in order], self._recipe()
        with span(0.95, 0.95, "Choosing lambda"):
            if development := [e for e in self.development_ if e.label in self.class_names_]:
                held_out = self.cloze_.read([example.row for example in development])
                truths = np.array([self.class_names_.index(example.label) for example in development])
                return choose_lambda(
                    *on_development(readout, rows, targets, held_out, recipe, self.seed_), truths
                )
            if np.bincount(targets).min() < MIN_EXAMPLES_TO_TRAIN:
                return _EVEN_MIX
            folds = np.array(assign_folds(examples, MIN_EXAMPLES_TO_TRAIN, self.seed_))
            return choose_lambda(*in_folds(readout, rows, targets, folds, recipe, self.seed_), targets)

    def _adopt(self, tensors: Tensors) -> None:
        from .calibrator import Calibrator

        self.calibrators_ = [
            Calibrator(under(tensors, f"template{number}"), self.targets_, self._recipe())
            for number in range(len(self.templates_))
        ]

    def _probabilities(self, rows: Sequence[Row]) -> np.ndarray:
        readout = self.cloze_.read(rows)
        answers = [
            calibrator.probabilities(readout.vectors[:, number], readout.probabilities[:, number])
            for number, calibrator in enumerate(self.calibrators_)
        ]
        return np.mean(answers, axis=0)

    def _estimate_seconds(self) -> tuple[float, float]:
        per_row = super()._estimate_seconds()[1]
        return per_row * len(self.rows_) + 1, per_row

    def _recipe(self) -> "Recipe":
        from .calibrator import Recipe

        lam = 0.0 if isinstance(self.lam_, str) or not self.use_lm_ else self.lam_
        switches = self.use_fr_, self.use_ans_, self.use_lm_, self.center_
        return Recipe(len(self.classes_), self.k_, self.tau_, lam, *switches)
