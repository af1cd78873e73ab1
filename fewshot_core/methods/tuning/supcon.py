"""Jian, Gao and Vosoughi, "Contrastive Learning for Prompt-Based Few-Shot Language Learners"."""

from dataclasses import KW_ONLY, replace
from typing import TYPE_CHECKING

from ...prompts.demonstrations import MAX_DEMO_SETS
from ...prompts.template import Template, second_template
from ...prompts.tokenizer import Prompt
from ..base import parameters
from ..capabilities import NeedsLabelWords
from ..contract import Description, Plan
from ..planning import PromptParameters, demonstrating
from ..settings import Setting
from .method import TUNING_SETTINGS, TunedMethod

if TYPE_CHECKING:
    from .objective import MaskHead, Objective

_DEMO_SETS = Setting(
    "view_demos", "Demonstration sets of the second view", "whole", 0, MAX_DEMO_SETS, ("auto",)
)


@parameters
class SupCon(PromptParameters, NeedsLabelWords, TunedMethod):
    """Prompt-based tuning, and a supervised contrastive loss between two views of each example.

    The second view has another template and, under "paper", demonstrations.
    """

    description = Description(
        "supcon",
        "SupCon",
        "Tunes the model so that two wordings of one class's examples look alike.",
        (*TUNING_SETTINGS, _DEMO_SETS),
        improves="prompt-ft",
    )
    loss_names = ("cross-entropy", "contrastive")
    views = 3

    _: KW_ONLY
    view_demos: int | str = "auto"

    def resolve(self, plan: Plan) -> Plan:
        plan = super().resolve(plan)
        if plan.settings["view_demos"] == "auto":
            plan = plan.resolving(view_demos=0 if plan.settings["preset"] == "quick" else MAX_DEMO_SETS)
        return plan

    def objective(self, plan: Plan, head: "MaskHead", trained: list[int]) -> "Objective":
        from .baseline_losses import TwoViews

        cloze = demonstrating(plan, trained, plan.settings["view_demos"])
        first, *others = plan.cloze.templates
        templates = (first, *(others or [Template.parse(second_template(first.source))]))
        readers = [replace(cloze, templates=(template,)) for template in templates]

        def other_views(example: int, template: int) -> list[Prompt]:
            row = plan.rows[trained[example]]
            return [
                prompt
                for n, reader in enumerate(readers)
                if n != template
                for prompt in reader.prompts([row])
            ]

        prompts = self.prompts_by_template(plan, trained)
        targets = plan.task.targets[trained]
        return TwoViews(head, prompts, targets, other_views, plan.settings["seed"])
