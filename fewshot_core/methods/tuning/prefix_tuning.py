"""Li and Liang, "Prefix-Tuning", in the form that P-tuning v2 gives it for encoders."""

from dataclasses import KW_ONLY
from typing import TYPE_CHECKING

from ..base import parameters
from ..capabilities import NeedsLabelWords, SeveralLabels
from ..contract import Description, Plan
from ..planning import PromptParameters
from .method import LAYERS, SCHEDULE_SETTINGS, DeltaMethod, Presets
from .soft_words import PROMPT_LENGTH, soft_words

if TYPE_CHECKING:
    from ...runtime.model import Backbone
    from ...runtime.protocols import Delta


@parameters
class PrefixTuning(PromptParameters, NeedsLabelWords, SeveralLabels, DeltaMethod):
    """Trained keys and values before each layer's attention. The label words give the answer."""

    description = Description(
        "prefix-tuning",
        "Prefix-tuning",
        "Trains a hidden prefix that steers the model, which itself stays frozen.",
        (*SCHEDULE_SETTINGS, LAYERS, PROMPT_LENGTH),
    )
    presets = Presets(quick_rate=0.2, paper_rate=1e-2, paper_batch=16)

    _: KW_ONLY
    layers: int | str = "auto"
    prompt_length: int = 16

    def delta(self, plan: Plan, backbone: "Backbone") -> "Delta":
        from ...runtime.deltas import Prefix

        length = plan.settings["prompt_length"]
        return Prefix(backbone, self.reach(plan), soft_words(length), length)
