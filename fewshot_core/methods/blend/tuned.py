"""Blend's tuned input: adapters on the backbone's upper layers, trained to fill in the mask.

It has seen every example, so they cannot measure its weight, which is fixed instead. C counts classes.
"""

import math
from collections.abc import Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy.special import softmax

from ...core.progress import map_in_spans, span
from ...core.rows import Row
from ...runtime.owner import OWNER
from ...runtime.processes.apart import where_gradients_work
from ..capabilities import Part
from ..cloze import Cloze
from ..contract import Cost, Plan, Task, Tensors, under
from ..planning import with_prompt
from ..settings import Setting
from ..tuning.method import QUICK_BATCH, QUICK_MIN_STEPS, Presets, quick_layers, quick_steps
from .copies import Distinct
from .heads import Head, centring_head, level, ridge_head

if TYPE_CHECKING:
    from ...runtime.model import Backbone
    from ...runtime.tuned import TunedModel
    from ..tuning.loop import Training

TUNED = "tuned model"
TUNING_STEPS = Setting("tuning_steps", "Tuning steps", "whole", 0, 10_000, ("auto",))
SHARE = 0.45
# It has that weight while the frozen inputs' lead, in log odds, is under UNSURE, and none from SURE up.
UNSURE = 3.0
SURE = 4.0
MIN_SHOTS = 4
MOST_CLASSES = 20
_RANK = 8
_CPU_TOKENS = 40_000  # in a whole training, which is about a minute on two cores
# What training on a prompt and reading one cost, in frozen passes.
_PASSES_TO_TRAIN = 2.7
_PASSES_TO_READ = 1.7
_SHARED_SETTINGS = ("model", "revision", "templates", "label_words", "seed", "tuning_steps")


def with_tuning(plan: Plan) -> Plan:
    """Settle the number of tuning steps, which is 0 where the task does not suit tuning."""
    wanted = plan.settings["tuning_steps"]
    task = plan.task
    if plan.is_restored:  # its examples' texts may be gone
        return plan
    can_tune = plan.cloze.words and not task.is_multi_label and task.marks.any(axis=0).all()
    if wanted == "auto":
        return plan.resolving(tuning_steps=_automatic_steps(plan) if can_tune else 0)
    if wanted and not can_tune:
        return plan.resolving(tuning_steps=0).noting(
            "Tuning needs label words, one label a text and an example of every class, so it is left out."
        )
    return plan


def tuning_cost(plan: Plan) -> Cost:
    if not (steps := plan.settings["tuning_steps"]):
        return Cost()
    per_row = plan.cloze.plain.seconds_per_row(plan.rows)
    training = steps * QUICK_BATCH * _PASSES_TO_TRAIN * per_row / len(plan.cloze.templates)
    return Cost(training + _PASSES_TO_READ * per_row * len(plan.rows), _PASSES_TO_READ * per_row)


def learn_tuned(plans: Sequence[Plan]) -> list[Tensors]:
    """Train each plan's tuned input, on one copy of each example."""
    tasks = []
    for plan in plans:
        kept = tuple(plan.task.examples[index] for index in Distinct.of(plan).kept)
        tasks.append(Task(kept, plan.task.classes))
    settings = [{name: plan.settings[name] for name in _SHARED_SETTINGS} for plan in plans]
    return where_gradients_work(train_sources, tasks, settings)


def with_spread(tensors: Tensors, left_out: np.ndarray) -> Tensors:
    """Give a tuned input's logits the spread of the frozen ones, `left_out` (examples, C)."""
    return {**tensors, "spread": np.array([level(left_out).std()])}


class TunedSource:
    """The trained adapters with their two heads: one on the mask vector, and one on the label words."""

    def __init__(self, plan: Plan, tensors: Tensors) -> None:
        self._cloze = plan.cloze.plain
        self._model = _answering_model(plan, under(tensors, "adapters"))
        self._heads = [Head(**under(tensors, name)) for name in ("vectors", "words")]
        self._spread = float(tensors["spread"][0])

    def added_to(self, frozen: np.ndarray, rows: Sequence[Row]) -> np.ndarray:
        """Return the `frozen` logits (rows, C) mixed with its own. It reads only the unsure rows."""
        shares = _shares(frozen)
        logits = frozen.copy()
        if len(unsure := np.flatnonzero(shares)):
            own = self.logits([rows[index] for index in unsure.tolist()])
            logits[unsure] += shares[unsure, None] * (own - level(frozen[unsure]))
        return logits

    def part(self, frozen: np.ndarray, row: Row) -> Part:
        return Part(TUNED, float(_shares(frozen)[0]), softmax(self.logits([row])[0]))

    def logits(self, rows: Sequence[Row]) -> np.ndarray:
        features = _read(self._cloze, self._model, rows)
        scores = [head.scores(own) for head, own in zip(self._heads, features, strict=True)]
        return self._spread * np.mean(scores, axis=0)


def _shares(frozen: np.ndarray) -> np.ndarray:
    second, first = np.sort(frozen, axis=1)[:, -2:].T
    return np.interp(first - second, [UNSURE, SURE], [SHARE, 0])


def _automatic_steps(plan: Plan) -> int:
    task = plan.task
    backbone = plan.cloze.backbone
    is_suited = backbone.has_own_pass and not task.is_pair and len(task.classes) <= MOST_CLASSES
    if not is_suited or Distinct.of(plan).marks.sum(axis=0).min() < MIN_SHOTS:
        return 0
    steps = quick_steps(len(plan.rows), QUICK_BATCH)
    if not backbone.hardware.is_gpu:
        rows = [plan.rows[index] for index in plan.fixed_order]
        tokens = plan.cloze.plain.tokens_per_row(rows) / len(plan.cloze.templates)
        steps = min(steps, math.floor(_CPU_TOKENS / (QUICK_BATCH * tokens)))
    return steps if steps >= QUICK_MIN_STEPS else 0


def train_sources(tasks: Sequence[Task], settings: Sequence[Mapping[str, Any]]) -> list[Tensors]:
    """Train adapters on each task with its settings, fit their heads, and return the tensors to save."""
    from ..tuning.loop import tune

    with OWNER.section():
        plans = [with_prompt(Plan(task, own)) for task, own in zip(tasks, settings, strict=True)]
        trainings = [_training(plan) for plan in plans]
        with span(0.0, 0.9):
            tune(trainings)
        adapters = [training.model.state() for training in trainings]
        with span(0.9, 1.0):
            return map_in_spans(_with_heads, plans, adapters)


def _training(plan: Plan) -> "Training":
    from ..tuning.loop import Schedule, Training
    from ..tuning.objective import MaskHead, Objective

    cloze = plan.cloze
    prompts = cloze.prompts(plan.rows)
    templates = len(cloze.templates)
    head = MaskHead.of(*cloze.head, reads=1, device=cloze.backbone.hardware.device, trainable=False)
    objective = Objective(
        head, [prompts[number::templates] for number in range(templates)], plan.task.targets
    )
    schedule = Schedule(plan.settings["tuning_steps"], QUICK_BATCH, Presets.quick_rate, plan.settings["seed"])
    return Training(_model_to_train(plan), objective, schedule, "Blend")


def _with_heads(plan: Plan, adapters: Tensors) -> Tensors:
    """Return trained adapters, and the two heads that are fitted on what they make of the examples."""
    vectors, scores = _read(plan.cloze, _answering_model(plan, adapters), plan.rows)
    targets = plan.task.targets
    tensors = {f"adapters.{name}": value for name, value in adapters.items()}
    heads = {"vectors": ridge_head(vectors, targets), "words": centring_head(scores, targets)}
    for name, (fitted, _) in heads.items():
        tensors |= fitted.as_tensors(name)
    return tensors


def _read(cloze: Cloze, model: "TunedModel", rows: Sequence[Row]) -> tuple[np.ndarray, np.ndarray]:
    """Return the templates' mask vectors side by side, and the label words' mean scores (rows, C)."""
    states = model.mask_states(cloze.prompts(rows)).astype(np.float64)
    states = states.reshape(len(rows), len(cloze.templates), *states.shape[1:])
    weights, biases = cloze.head
    return states[:, :, 0].reshape(len(rows), -1), (states[:, :, 1] @ weights + biases).mean(axis=1)


def _answering_model(plan: Plan, adapters: Tensors) -> "TunedModel":
    """Return the tuned model. Above 8 bits it takes float32, as bfloat16's answers vary with the batch."""
    backbone = plan.cloze.backbone
    is_above_eight_bits = plan.precision == "int8" and not backbone.hardware.is_gpu
    model = _untrained_model(plan, backbone.at("float32") if is_above_eight_bits else backbone, backbone)
    model.restore(adapters)
    return model


def _model_to_train(plan: Plan) -> "TunedModel":
    backbone = plan.cloze.backbone
    # In float16 the lower layers could overflow, and only answers are checked for that.
    lower = backbone if plan.precision == "int8" else backbone.for_training()
    return _untrained_model(plan, backbone.for_training(), lower)


def _untrained_model(plan: Plan, upper: "Backbone", lower: "Backbone") -> "TunedModel":
    from ...runtime.deltas import LowRank
    from ...runtime.tuned import TunedModel

    adapters = partial(LowRank, layers=quick_layers(upper.depth), rank=_RANK, seed=plan.settings["seed"])
    return TunedModel(upper, adapters, lower)
