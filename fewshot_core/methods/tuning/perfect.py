"""Karimi Mahabadi and others, "PERFECT: Prompt-free and Efficient Few-shot Learning with Language Models"."""

from collections.abc import Sequence
from dataclasses import KW_ONLY
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
from scipy.special import softmax

from ...core.rows import Row
from ...prompts.tokenizer import Prompt
from ..base import parameters
from ..contract import Description, Plan, Tensors
from ..planning import ModelParameters, with_cloze
from ..settings import Setting
from .method import LAYERS, SCHEDULE_SETTINGS, DeltaMethod, Presets
from .null_prompt import null_template
from .prototypes import class_means, sharpness

if TYPE_CHECKING:
    from ...runtime.model import Backbone
    from ...runtime.protocols import Delta
    from ...runtime.tuned import TunedModel
    from .objective import MaskHead, Objective

_SETTINGS = (*SCHEDULE_SETTINGS, LAYERS, Setting("masks", "Masks", "whole", 1, 8, ("auto",)))
_REDUCTION = 16
_LABEL_DEVIATION = 1e-4
# At the authors' rate the label embeddings meet the margin alone, before a short training moves the model.
_LABEL_RATES = {"quick": 1e-3, "paper": 1e-1}


def _at_mask(masks: int, number: int, prompt: Prompt) -> Prompt:
    """Return the prompt with `masks` masks in a row, of which mask `number` is read."""
    tokens = prompt.tokens
    first = prompt.mask
    return Prompt(
        tokens[:first] + tokens[first : first + 1] * masks + tokens[first + masks :], first + number
    )


@parameters
class Perfect(ModelParameters, DeltaMethod):
    """No template and no label words: adapters and layer norms are tuned against new label embeddings, and
    a text takes the class whose mean mask vector is nearest.
    """

    description = Description(
        "perfect",
        "PERFECT",
        "Tunes small adapters and picks the nearest class, with no template or label words.",
        _SETTINGS,
        version=2,
    )
    presets = Presets(
        quick_rate=5e-3, paper_rate=1e-4, paper_steps=6000, paper_batch=32, head_rates=_LABEL_RATES
    )
    loss_names = ("hinge",)
    has_new_head = True

    _: KW_ONLY
    layers: int | str = "auto"
    masks: int | str = "auto"

    def delta(self, plan: Plan, backbone: "Backbone") -> "Delta":
        from ...runtime.deltas import Bottlenecks, Norms, Together

        adapters = Bottlenecks(backbone, self.reach(plan), _REDUCTION, plan.settings["seed"])
        return Together(adapters, Norms(backbone, self.reach(plan)))

    def prompted(self, plan: Plan) -> Plan:
        """Return the plan with one mask in its template, and a one-token word in place of each other."""
        if plan.settings["masks"] == "auto":
            plan = plan.resolving(masks=1 if plan.settings["preset"] == "quick" else 2)
        return with_cloze(plan, null_template(plan.task.is_pair, " a" * (plan.settings["masks"] - 1)), None)

    def prompts(self, plan: Plan, rows: Sequence[Row]) -> list[Prompt]:
        """Return the prompts by row, and then by mask."""
        masks = plan.settings["masks"]
        single = super().prompts(plan, rows)
        return [prompt.changed(partial(_at_mask, masks, n)) for prompt in single for n in range(masks)]

    def first_head(self, plan: Plan) -> tuple[np.ndarray, np.ndarray]:
        """Return the untrained label embeddings, (masks, hidden, classes), and unused biases."""
        shape = plan.settings["masks"], plan.cloze.backbone.width, len(plan.task.classes)
        weights = np.random.default_rng(plan.settings["seed"]).normal(0, _LABEL_DEVIATION, shape)
        return weights.astype(np.float32), plan.cloze.head[1]

    def objective(self, plan: Plan, head: "MaskHead", trained: list[int]) -> "Objective":
        from .baseline_losses import Hinge

        return Hinge(head, self.prompts_by_template(plan, trained), plan.task.targets[trained])

    def readout(self, plan: Plan, model: "TunedModel", head: "MaskHead", trained: list[int]) -> Tensors:
        vectors = self.read(plan, model, [plan.rows[i] for i in trained])
        return {"means": class_means(vectors, plan.task.targets[trained])}

    def probabilities(self, vectors: np.ndarray, readout: Tensors) -> np.ndarray:
        """Return the softmax of the distances to the classes, each measured at its nearest mask."""
        means = readout["means"].astype(np.float64)
        squares = (vectors.astype(np.float64) ** 2).sum(axis=-1)[:, None] + (means**2).sum(axis=-1)
        distances = squares - 2 * np.einsum("rmh,cmh->rcm", vectors, means)
        return softmax(-sharpness(means) * distances.min(axis=-1), axis=1)


@parameters
class BitFitMTE(Perfect):
    """PERFECT with the biases in place of the adapters."""

    description = Description(
        "bitfit-mte",
        "BitFit+mte",
        "Tunes only the model's biases and picks the nearest class, with no template or label words.",
        _SETTINGS,
        version=2,
    )

    def delta(self, plan: Plan, backbone: "Backbone") -> "Delta":
        from ...runtime.deltas import Biases, Norms, Together

        return Together(Biases(backbone, self.reach(plan)), Norms(backbone, self.reach(plan)))
