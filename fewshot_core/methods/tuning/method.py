"""A method that tunes a model of its own, and leaves the shared one as it is."""

import math
from collections.abc import Sequence
from dataclasses import KW_ONLY, replace
from typing import TYPE_CHECKING, ClassVar

import numpy as np

from ...core.progress import span
from ...core.rows import Example, Row
from ...core.splits import assign_folds
from ...prompts.tokenizer import Prompt
from ..base import Method, parameters
from ..capabilities import HasLossCurves, MovesVectors, Tuned
from ..cloze import label_word_probabilities
from ..contract import Cost, Learned, Plan, Tensors
from ..planning import with_prompt
from ..scarcity import leaning, with_leaning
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


@parameters
class TunedMethod(Tuned, HasLossCurves, MovesVectors, Method):
    """The preset "quick" tunes low-rank adapters on the upper layers. "paper" tunes a copy of all the
    weights, and keeps the checkpoint that does best on development examples.
    """

    loss_names: ClassVar[tuple[str, ...]] = ("cross-entropy",)
    quick_rate: ClassVar[float] = 5e-4
    has_new_head: ClassVar[bool] = False  # on the last layer's vector, in place of the label words
    views: ClassVar[int] = 1  # prompts per example in a step

    _: KW_ONLY
    preset: str = "quick"
    steps: int | str = "auto"
    batch_size: int = 8
    learning_rate: float | str = "auto"
    layers: int | str = "auto"
    rank: int = 8

    def resolve(self, plan: Plan) -> Plan:
        plan = self.prompted(plan)
        is_quick = plan.settings["preset"] == "quick"
        passes = math.ceil(_QUICK_PASSES * len(plan.rows) / plan.settings["batch_size"])
        automatic = {
            "steps": min(max(passes, _QUICK_MIN_STEPS), _QUICK_MAX_STEPS) if is_quick else _PAPER_STEPS,
            "learning_rate": self.quick_rate if is_quick else _PAPER_RATE,
            "layers": min(math.ceil(plan.cloze.backbone.depth / 2), 8),
        }
        plan = plan.resolving(
            **{name: value for name, value in automatic.items() if plan.settings[name] == "auto"}
        )
        return replace(plan, caption="{preset} preset, {steps:,} steps".format_map(plan.settings))

    def learn(self, plan: Plan) -> Learned:
        from .loop import Head, Schedule, tune

        settings, (trained, development, notes) = plan.settings, _set_aside_development(plan)
        model, (weights, biases) = _untrained_model(plan), plan.cloze.head
        if self.has_new_head:
            weights = (
                np.random.default_rng(settings["seed"]).normal(0, 0.02, weights.shape).astype(np.float32)
            )
        tunes_head, device = (
            self.has_new_head or settings["preset"] == "paper",
            plan.cloze.backbone.hardware.device,
        )
        head = Head.of(weights, biases, int(not self.has_new_head), device, tunes_head)

        def check() -> float:
            answers = self._answer(plan, model, head.state(), [example.row for example in development])
            guesses = [plan.task.classes[best] for best in answers.argmax(axis=1)]
            return sum(guess == example.label for guess, example in zip(guesses, development, strict=True))

        with span(0.0, 0.03, "Preparing"):
            objective = self.objective(plan, model, head, trained)
        schedule = Schedule(*(settings[name] for name in ("steps", "batch_size", "learning_rate", "seed")))
        with span(0.03, 1.0, "Training"):
            losses = tune(objective, schedule, check if development else None)
        tensors = {"losses": losses, **head.state(), **model.state(), **objective.record()}
        with span(1.0, 1.0):
            return with_leaning(plan, Learned(tensors, (*notes, *plan.cuts(plan.rows, "an example"))))

    def adopt(self) -> None:
        self.tuned_ = _untrained_model(self.plan_)
        self.tuned_.restore(self.tensors_)

    def answer(self, rows: Sequence[Row]) -> np.ndarray:
        own = self._answer(self.plan_, self.tuned_, self.tensors_, rows)
        return leaning(self.plan_, self.tensors_, rows, own)

    def cost(self, plan: Plan) -> Cost:
        settings, per_row = plan.settings, super().cost(plan).row
        # In forward passes: there and back through the tuned layers, and for "paper" the weights' gradients.
        tuned_share = min(1.0, settings["layers"] / plan.cloze.backbone.depth)
        passes = 2.6 * tuned_share if settings["preset"] == "quick" else 5
        per_step = settings["batch_size"] * per_row / len(plan.cloze.templates) * self.views * passes
        return Cost(settings["steps"] * per_step + per_row * len(plan.rows) + 3, per_row)

    def vectors(self, rows: Sequence[Row], tuned: bool) -> np.ndarray:
        prompts = self.prompts(self.plan_, rows)[:: len(self.plan_.cloze.templates)]
        return (self.tuned_ if tuned else self.plan_.cloze.backbone).mask_states(prompts)[:, 0]

    def loss_curves(self) -> dict[str, tuple[float, ...]]:
        return dict(zip(self.loss_names, map(tuple, self.tensors_["losses"].T.tolist()), strict=True))

    def prompted(self, plan: Plan) -> Plan:
        return with_prompt(plan)

    def prompts(self, plan: Plan, rows: Sequence[Row]) -> list[Prompt]:
        """By row, then by template."""
        return [item.prompt for item in plan.cloze.write(rows)]

    def objective(self, plan: Plan, model: "TunedModel", head: "Head", trained: list[int]) -> "Objective":
        """`trained` numbers the examples to learn from."""
        from .loop import Objective

        prompts, count = self.prompts(plan, [plan.rows[i] for i in trained]), len(plan.cloze.templates)
        return Objective(model, head, [prompts[t::count] for t in range(count)], plan.task.targets[trained])

    def _answer(self, plan: Plan, model: "TunedModel", head: Tensors, rows: Sequence[Row]) -> np.ndarray:
        vectors = model.mask_states(self.prompts(plan, rows))[:, int(not self.has_new_head)]
        by_template = vectors.reshape(len(rows), len(plan.cloze.templates), -1)
        return label_word_probabilities(by_template, head["head.weights"], head["head.biases"]).mean(axis=1)


def _set_aside_development(plan: Plan) -> tuple[list[int], Sequence[Example], list[str]]:
    """The examples to train on, those that choose the checkpoint, and notes."""
    task, order = plan.task, plan.fixed_order
    if plan.settings["preset"] == "quick":
        return order, (), []
    if task.development:
        return order, task.development, []
    folds = assign_folds(task.examples, _DEVELOPMENT_FOLDS, plan.settings["seed"])
    trained = [i for i in order if folds[i]]
    # A class of nothing but copies lies in one fold.
    if np.bincount(task.targets).min() < _DEVELOPMENT_FOLDS or len(set(task.targets[trained])) < len(
        task.classes
    ):
        return order, (), ["There are too few examples to choose a checkpoint, so the last is kept."]
    note = "A quarter of the examples were held out of training, to choose the checkpoint."
    return trained, [task.examples[i] for i in order if not folds[i]], [note]


def _untrained_model(plan: Plan) -> "TunedModel":
    from ...runtime import deltas, tuned

    if plan.settings["preset"] == "paper":
        return tuned.TunedModel(plan.cloze.backbone, deltas.WholeWeights)
    shape = (plan.settings[name] for name in ("layers", "rank", "seed"))
    return tuned.TunedModel(plan.cloze.backbone, lambda backbone: deltas.LowRank(backbone, *shape))
