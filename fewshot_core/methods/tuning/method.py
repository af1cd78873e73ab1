"""A method that tunes a model of its own, and leaves the shared one as it is."""

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, ClassVar

import numpy as np

from ...core.progress import span
from ...core.rows import Example, Row
from ...core.splits import assign_folds
from ...prompts.tokenizer import Prompt
from ..base import Tensors
from ..cloze import ClozeMethod, label_word_probabilities
from ..settings import Setting

if TYPE_CHECKING:
    from ...runtime.tuned import TunedModel
    from .loop import Head, Objective

TUNING_SETTINGS = (
    Setting("preset", "Preset", "choice", words=("quick", "paper")),
    Setting("steps", "Steps", "whole", 1, 10_000, ("auto",)),
    Setting("batch_size", "Batch size", "whole", 4, 64),
    Setting("learning_rate", "Learning rate", "number", 1e-7, 0.1, ("auto",)),
    Setting("layers", "Layers with adapters (quick)", "whole", 1, 64, ("auto",)),
    Setting("rank", "Adapter rank (quick)", "whole", 1, 64),
)
_QUICK_MIN_STEPS, _QUICK_MAX_STEPS, _QUICK_PASSES = 40, 400, 7
_PAPER_STEPS, _PAPER_RATE = 1000, 1e-5
_DEVELOPMENT_FOLDS = 4


class TunedMethod(ClozeMethod):
    """The preset "quick" tunes low-rank adapters on the upper layers. "paper" tunes a copy of all the
    weights, and keeps the checkpoint that does best on development examples.
    """

    _tunes_model = True
    _settings: ClassVar[tuple[Setting, ...]] = TUNING_SETTINGS
    _loss_names: ClassVar[tuple[str, ...]] = ("cross-entropy",)
    _quick_rate: ClassVar[float] = 5e-4
    _head_reads: ClassVar[int] = 1
    _always_tunes_head: ClassVar[bool] = False
    _views: ClassVar[int] = 1  # prompts per example in a step

    steps: int | str
    learning_rate: float | str
    layers: int | str
    preset_: str
    steps_: int
    batch_size_: int
    learning_rate_: float
    layers_: int
    rank_: int

    def _prepare(self, examples: tuple[Example, ...], classes: np.ndarray) -> None:
        super()._prepare(examples, classes)
        is_quick = self.preset_ == "quick"
        if self.steps == "auto":
            passes = math.ceil(_QUICK_PASSES * len(examples) / self.batch_size_)
            self.steps_ = min(max(passes, _QUICK_MIN_STEPS), _QUICK_MAX_STEPS) if is_quick else _PAPER_STEPS
        if self.learning_rate == "auto":
            self.learning_rate_ = self._quick_rate if is_quick else _PAPER_RATE
        if self.layers == "auto":
            self.layers_ = min(math.ceil(self.cloze_.backbone.depth / 2), 8)

    def _prompts(self, rows: Sequence[Row]) -> list[Prompt]:
        """By row, then by template."""
        return [item.prompt for item in self.cloze_.write(rows)]

    def _untrained_head(self) -> tuple[np.ndarray, np.ndarray]:
        return self.cloze_.head

    def _objective(self, model: "TunedModel", head: "Head", trained: list[int]) -> "Objective":
        """`trained` numbers the examples to learn from."""
        from .loop import Objective

        prompts, count = self._prompts([self.rows_[i] for i in trained]), len(self.templates_)
        return Objective(model, head, [prompts[t::count] for t in range(count)], self.targets_[trained])

    def _learn(self) -> Tensors:
        from .loop import Head, Schedule, tune

        trained, development = self._set_aside_development()
        model, device = self._untrained_model(), self.cloze_.backbone.hardware.device
        tunes_head = self._always_tunes_head or self.preset_ == "paper"
        head = Head.of(*self._untrained_head(), self._head_reads, device, tunes_head)

        def check() -> float:
            answers = self._answer(model, head.state(), [example.row for example in development])
            guesses = [self.class_names_[best] for best in answers.argmax(axis=1)]
            return sum(guess == example.label for guess, example in zip(guesses, development, strict=True))

        with span(0.0, 0.03, "Preparing"):
            objective = self._objective(model, head, trained)
        schedule = Schedule(self.steps_, self.batch_size_, self.learning_rate_, self.seed_)
        with span(0.03, 1.0, "Training"):
            losses = tune(objective, schedule, check if development else None)
        self.notes_ += self._notes_for(self.rows_, "an example")
        return {"losses": losses, **head.state(), **model.state(), **objective.record()}

    def _set_aside_development(self) -> tuple[list[int], Sequence[Example]]:
        order = self._fixed_order()
        if self.preset_ == "quick" or self.development_:
            return order, () if self.preset_ == "quick" else self.development_
        if np.bincount(self.targets_).min() < _DEVELOPMENT_FOLDS:
            self.notes_.append("There are too few examples to choose a checkpoint, so the last is kept.")
            return order, ()
        folds = assign_folds(self.examples_, _DEVELOPMENT_FOLDS, self.seed_)
        trained = [i for i in order if folds[i]]
        if len(set(self.targets_[trained])) < len(self.classes_):  # a class of nothing but copies
            return order, ()
        self.notes_.append("A quarter of the examples were held out of training, to choose the checkpoint.")
        return trained, [self.examples_[i] for i in order if not folds[i]]

    def _adopt(self, tensors: Tensors) -> None:
        self.tuned_ = self._untrained_model()
        self.tuned_.restore(tensors)

    def _probabilities(self, rows: Sequence[Row]) -> np.ndarray:
        return self._answer(self.tuned_, self.tensors_, rows)

    def _answer(self, model: "TunedModel", head: Tensors, rows: Sequence[Row]) -> np.ndarray:
        vectors = model.mask_states(self._prompts(rows))[:, self._head_reads]
        by_template = vectors.reshape(len(rows), len(self.templates_), -1)
        return label_word_probabilities(by_template, head["head.weights"], head["head.biases"]).mean(axis=1)

    def _estimate_seconds(self) -> tuple[float, float]:
        per_row = super()._estimate_seconds()[1]
        # In forward passes: there and back through the tuned layers, and for "paper" the weights' gradients.
        passes = 2.6 * min(1.0, self.layers_ / self.cloze_.backbone.depth) if self.preset_ == "quick" else 5
        per_example = per_row / len(self.templates_) * self._views * passes
        return self.steps_ * self.batch_size_ * per_example + per_row * len(self.rows_) + 3, per_row

    def _caption(self) -> str:
        return f"{self.preset_} preset, {self.steps_:,} steps"

    def _loss_curves(self) -> dict[str, tuple[float, ...]]:
        return dict(zip(self._loss_names, map(tuple, self.tensors_["losses"].T.tolist()), strict=True))

    def _untrained_model(self) -> "TunedModel":
        from ...runtime.tuned import AdaptedModel, CopiedModel

        if self.preset_ == "paper":
            return CopiedModel(self.cloze_.backbone)
        return AdaptedModel(self.cloze_.backbone, self.layers_, self.rank_, self.seed_)
