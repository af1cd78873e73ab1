"""ConsPrompt as a classifier."""

from dataclasses import KW_ONLY, replace
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from ...core.rows import Row
from ...prompts.template import Template, second_template
from ...runtime import load_sentence_model
from ...runtime.text_vectors import SMALL_SENTENCE_MODEL
from ..base import parameters
from ..capabilities import HasContrasts, NeedsLabelWords, SeveralLabels
from ..contract import Description, Plan
from ..planning import PromptParameters, chosen_sentence_model
from ..settings import SENTENCE_MODEL, Setting
from ..tuning.method import TUNING_SETTINGS, TunedMethod, targets_of

if TYPE_CHECKING:
    from ..tuning.objective import MaskHead, Objective


_SETTINGS = (
    *TUNING_SETTINGS,
    Setting("sampling", "Sampling", "choice", words=("auto", "label", "sim")),
    Setting("filter_ratio", "Filter ratio", "number", 0, 1),
    Setting("t", "Batch-level weight t", "number", 0, 1000),
    Setting("a", "Prompt-level weight a", "number", 0, 1000),
    Setting("tau", "Temperature tau", "number", 1e-3, 100),
    SENTENCE_MODEL,
)


class ContrastivePair(NamedTuple):
    """An example, the one that training pulled it towards, and those that it was pushed away from."""

    text: str
    positive: str | None
    negatives: list[str]


@parameters
class ConsPrompt(PromptParameters, NeedsLabelWords, HasContrasts, SeveralLabels, TunedMethod):
    """Prompt-based tuning with a batch-level and a prompt-level contrastive loss.

    "ConsPrompt: Exploiting Contrastive Samples for Few-shot Prompt Learning". The shared model stays as
    it is.

    Parameters
    ----------
    preset : "quick" tunes adapters on the upper layers, and "paper" a copy of all the weights. It also
        settles the schedule's "auto" values, which docs/reference/methods.md lists.
    sampling, filter_ratio : "label", which "auto" means, or "sim", and the share of other-label candidates
        that "sim" keeps.
    t, a, tau : the weights of the batch-level and prompt-level losses, and their temperature.
    steps, batch_size, learning_rate : for AdamW.
    dropout : the rate while training. "auto" is the model's own under "paper", and none under "quick".
    layers, rank : for "quick", how many upper layers get adapters, and their rank.
    sentence_model : the sentence-transformers model that ranks the candidates.

    The others are as for `PVZero`.

    Attributes
    ----------
    losses_ : each loss by name, as an array with one value per step.
    pairs_ : each example that was trained on, with its positive and negatives in its last batch. A saved
        classifier holds no example's text, so after loading one these texts are empty.
    """

    description = Description(
        "consprompt",
        "ConsPrompt",
        "Trains the model to pull like examples together.",
        _SETTINGS,
        improves="prompt-ft",
        caveat="Under the quick preset, the contrastive losses did not help in our benchmark. Against "
        "Prompt-FT: -0.4 points over 33 runs (95% interval -1.3 to +0.6).",
        ablations={
            "sim-sampling": {"sampling": "sim"},
            "no-batch-loss": {"t": 0.0},
            "no-prompt-loss": {"a": 0.0},
        },
    )
    loss_names = ("cross-entropy", "batch-level", "prompt-level")
    views = 2

    _: KW_ONLY
    sampling: str = "auto"
    filter_ratio: float = 0.5
    t: float = 0.5
    a: float = 0.5
    tau: float = 0.07
    sentence_model: str = "auto"

    def resolve(self, plan: Plan) -> Plan:
        plan = super().resolve(plan)
        plan = plan.resolving(sentence_model=chosen_sentence_model(plan, SMALL_SENTENCE_MODEL))
        if plan.settings["sampling"] == "auto":
            # In a small batch, "sim" often takes an example of another class as the positive.
            plan = plan.resolving(sampling="label")
        if len(plan.rows) == len(plan.task.classes):
            plan = plan.noting("With one example per class, the batch-level loss has no positives to use.")
        for added in _added_templates(plan):
            plan = plan.noting(
                f'The prompt-level loss needs a second template, so "{added.source}" was added.'
            )
        return replace(plan, caption=f"{plan.caption}, {plan.settings['sampling']} sampling")

    def adopt(self) -> None:
        super().adopt()
        texts = [example.row.display for example in self.examples_]
        self.pairs_ = [
            ContrastivePair(
                text=texts[anchor],
                positive=texts[positive] if positive >= 0 else None,
                negatives=[texts[negative] for negative in negatives if negative >= 0],
            )
            for anchor, positive, *negatives in sorted(self.tensors_["samples"].tolist())
        ]

    def contrasts(self, row: Row) -> tuple[int | None, tuple[int, ...]] | None:
        for anchor, positive, *negatives in self.tensors_["samples"].tolist():
            if self.examples_[anchor].row.key == row.key:
                return positive if positive >= 0 else None, tuple(n for n in negatives if n >= 0)
        return None

    def objective(self, plan: Plan, head: "MaskHead", trained: list[int]) -> "Objective":
        from .objective import Contrast, ContrastiveObjective

        rows = [plan.rows[i] for i in trained]
        texts = [" ".join(value for _, value in row.fields) for row in rows]
        sentences = load_sentence_model(plan.settings["sentence_model"]).encode(texts)
        views = replace(plan.cloze, templates=plan.cloze.templates + _added_templates(plan))
        prompts = [[writer.write(row).prompt for row in rows] for writer in views.writers]
        settings = (plan.settings[name] for name in ("sampling", "filter_ratio", "t", "a", "tau", "seed"))
        contrast = Contrast(sentences, np.array(trained), *settings)
        return ContrastiveObjective(head, prompts, targets_of(plan)[trained], contrast)


def _added_templates(plan: Plan) -> tuple[Template, ...]:
    first, *others = plan.cloze.templates
    return () if others else (Template.parse(second_template(first.source)),)
