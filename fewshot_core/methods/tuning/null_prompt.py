"""Logan and others, "Cutting Down on Prompts and Parameters", as PERFECT's authors ran it."""

from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY
from typing import TYPE_CHECKING, Any

from ..base import parameters
from ..capabilities import NeedsLabelWords, SeveralLabels
from ..contract import Description, Plan
from ..planning import ModelParameters, chosen_words, with_cloze
from .method import LAYERS, SCHEDULE_SETTINGS, DeltaMethod, Presets

if TYPE_CHECKING:
    from ...runtime.model import Backbone
    from ...runtime.protocols import Delta


def null_template(is_pair: bool, after_mask: str = "") -> str:
    """Return a template without words: the mask follows a text, or stands between a pair's two."""
    return "{text} {mask}" + after_mask + " {text_b}" * is_pair


@parameters
class NullPrompt(ModelParameters, NeedsLabelWords, SeveralLabels, DeltaMethod):
    """Label words without a template. Only the biases and the layer norms are tuned."""

    description = Description(
        "null-prompt",
        "Null prompt",
        "Tunes a few numbers so that the label word follows your text, with no template.",
        (*SCHEDULE_SETTINGS, LAYERS),
    )
    presets = Presets(
        quick_rate=2e-3, paper_rate=1e-4, paper_steps=6000, paper_batch=32, quick_tunes_all_layers=True
    )

    label_words: Mapping[Any, str | Sequence[str]] | None = None
    _: KW_ONLY
    layers: int | str = "auto"

    def prompted(self, plan: Plan) -> Plan:
        words = chosen_words(plan)
        return with_cloze(plan, null_template(plan.task.is_pair), words).resolving(label_words=words)

    def delta(self, plan: Plan, backbone: "Backbone") -> "Delta":
        from ...runtime.deltas import Biases, Norms, Together

        return Together(Biases(backbone, self.reach(plan)), Norms(backbone, self.reach(plan)))
