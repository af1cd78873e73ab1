"""Xu and others, "Making Pre-trained Language Models End-to-end Few-shot Learners with Contrastive Prompt
Tuning".
"""

from dataclasses import KW_ONLY
from typing import TYPE_CHECKING

import numpy as np
from scipy.special import softmax

from ..base import parameters
from ..contract import Description, Plan, Tensors
from ..planning import ModelParameters, with_cloze
from .method import TUNING_SETTINGS, TunedMethod
from .null_prompt import null_template
from .prototypes import class_means, sharpness
from .soft_words import PROMPT_LENGTH, after_soft_words

if TYPE_CHECKING:
    from ...runtime.model import Backbone
    from ...runtime.protocols import Delta
    from ...runtime.tuned import TunedModel
    from .objective import MaskHead, Objective


@parameters
class CPTuning(ModelParameters, TunedMethod):
    """A trained prompt and no label words. The model is tuned on pairs of mask vectors, and a text takes the
    class whose examples are most similar on average.
    """

    description = Description(
        "cp-tuning",
        "CP-Tuning",
        "Tunes the model so that texts of one class look alike, with no template or label words.",
        (*TUNING_SETTINGS, PROMPT_LENGTH),
    )
    loss_names = ("pairwise",)
    has_new_head = True

    _: KW_ONLY
    prompt_length: int = 4

    def prompted(self, plan: Plan) -> Plan:
        templates = after_soft_words([null_template(plan.task.is_pair)], plan.settings["prompt_length"])
        return with_cloze(plan, templates, None)

    def reach(self, plan: Plan) -> int:
        return plan.cloze.backbone.depth

    def delta(self, plan: Plan, backbone: "Backbone") -> "Delta":
        from ...runtime.deltas import SoftPrompt, Together

        prompt = SoftPrompt(backbone, plan.settings["prompt_length"], plan.settings["seed"])
        return Together(prompt, super().delta(plan, backbone))

    def objective(self, plan: Plan, head: "MaskHead", trained: list[int]) -> "Objective":
        from .baseline_losses import Circle

        return Circle(head, self.prompts_by_template(plan, trained), plan.task.targets[trained])

    def readout(self, plan: Plan, model: "TunedModel", head: "MaskHead", trained: list[int]) -> Tensors:
        vectors = self.read(plan, model, [plan.rows[i] for i in trained])
        return {"means": class_means(_unit(vectors), plan.task.targets[trained])}

    def probabilities(self, vectors: np.ndarray, readout: Tensors) -> np.ndarray:
        means = readout["means"].astype(np.float64)
        return softmax(2 * sharpness(means) * _unit(vectors[:, 0]) @ means[:, 0].T, axis=1)


def _unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-12)
