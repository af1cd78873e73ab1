"""Liu and others, "GPT Understands, Too"."""

from dataclasses import KW_ONLY
from typing import TYPE_CHECKING

from ..base import parameters
from ..capabilities import NeedsLabelWords, SeveralLabels
from ..contract import Description, Plan
from ..planning import PromptParameters, chosen_templates, chosen_words, with_cloze
from .method import SCHEDULE_SETTINGS, DeltaMethod, Presets
from .soft_words import PROMPT_LENGTH, after_soft_words

if TYPE_CHECKING:
    from ...runtime.model import Backbone
    from ...runtime.protocols import Delta


@parameters
class PTuning(PromptParameters, NeedsLabelWords, SeveralLabels, DeltaMethod):
    """Trained embeddings before the template, made by a small encoder. The label words give the answer."""

    description = Description(
        "p-tuning",
        "P-tuning",
        "Trains a few made-up words that stand before your template. The model stays frozen.",
        (*SCHEDULE_SETTINGS, PROMPT_LENGTH),
    )
    presets = Presets(quick_rate=1e-2, paper_rate=1e-3, paper_batch=16)

    _: KW_ONLY
    prompt_length: int = 7

    def prompted(self, plan: Plan) -> Plan:
        templates = chosen_templates(plan)
        words = chosen_words(plan)
        plan = with_cloze(plan, after_soft_words(templates, plan.settings["prompt_length"]), words)
        return plan.resolving(templates=templates, label_words=words)

    def delta(self, plan: Plan, backbone: "Backbone") -> "Delta":
        from ...runtime.deltas import SoftPrompt

        return SoftPrompt(backbone, plan.settings["prompt_length"], plan.settings["seed"])
