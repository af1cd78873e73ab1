"""Tuning without contrastive losses: the baselines that ConsPrompt is measured against."""

from collections.abc import Sequence

from ...core.rows import Row
from ...prompts.tokenizer import Prompt
from ..base import parameters
from ..capabilities import NeedsLabelWords, SeveralLabels
from ..contract import Description, Plan
from ..planning import ModelParameters, PromptParameters, with_cloze
from .method import TUNING_SETTINGS, Presets, TunedMethod


@parameters
class PromptFT(PromptParameters, NeedsLabelWords, SeveralLabels, TunedMethod):
    """Prompt-based fine-tuning, as in PET and LM-BFF. Its settings are `ConsPrompt`'s of the same names."""

    description = Description(
        "prompt-ft", "Prompt-FT", "Tunes the model to fill in the mask on your examples.", TUNING_SETTINGS
    )


@parameters
class FineTune(ModelParameters, SeveralLabels, TunedMethod):
    """Ordinary fine-tuning: a new linear head on the first token, with no prompt and no label words."""

    description = Description(
        "fine-tune",
        "Fine-tune",
        "Tunes the model with a new head, the usual way, with no prompt.",
        TUNING_SETTINGS,
    )
    # A new head has far to go, but at 2e-3 a long training collapses to one class.
    presets = Presets(quick_rate=7e-4)
    has_new_head = True

    def prompted(self, plan: Plan) -> Plan:
        """Return the plan with a template that only sets the token budget. `prompts` removes its mask."""
        return with_cloze(plan, "{text}{sep}{text_b}{mask}" if plan.task.is_pair else "{text}{mask}", None)

    def prompts(self, plan: Plan, rows: Sequence[Row]) -> list[Prompt]:
        return [prompt.changed(_unmasked) for prompt in super().prompts(plan, rows)]


def _unmasked(prompt: Prompt) -> Prompt:
    return Prompt(prompt.tokens[: prompt.mask] + prompt.tokens[prompt.mask + 1 :], mask=0)
