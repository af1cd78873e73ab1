"""The `Blend` estimator: its settings, its models and its inputs."""

from collections.abc import Mapping, Sequence, Set
from dataclasses import KW_ONLY, replace
from typing import Any

from ...core.progress import span, stopwatch
from ...core.rows import Row
from ..base import parameters
from ..capabilities import Drafts, LearnsFromPool, SeveralLabels, TrainsSideBySide
from ..cloze import Cloze
from ..contract import Cost, Description, Plan
from ..planning import (
    DEMO_SETTINGS,
    DemonstrationParameters,
    with_demonstrations,
    with_prompt,
    with_sentence_model,
)
from ..settings import SENTENCE_MODEL, Setting
from .codebook import with_described_words
from .combination import Combination
from .entailed import DEFAULT_MODEL, ENTAILMENT_MODEL, entailment_features, with_entailment
from .features import Features, cloze_features, pair_features, text_features
from .mix import ClassMix, HasClassMix
from .pool import sample_pool
from .tuned import TUNING_STEPS, tuning_cost, with_tuning

_USE_ENTAILMENT = Setting("use_entailment", "Ask an entailment model too", "switch")


@parameters
class Blend(
    DemonstrationParameters, SeveralLabels, LearnsFromPool, HasClassMix, Drafts, Combination, TrainsSideBySide
):
    """Combines label words, mask vectors and sentence vectors, weighed by how well each fits your examples.

    A quickly tuned model joins them on unsure texts. It needs no development set.
    docs/reference/blend.md explains it.

    Parameters
    ----------
    descriptions : what each class means, by its name. A class that is described needs no example.
    tuning_steps : how long the tuned model trains. With 0 there is none, and a fit takes seconds.
    sentence_model, sentence_revision : the sentence-transformers model. "auto" follows the texts' language.
    use_entailment, entailment_model, entailment_revision : adds the inputs of `Entailment`.

    The others are as for `ICL`, whose forward passes it shares. Here `demo_sets="auto"` is none.

    Attributes
    ----------
    trust_ : each input's share of the answer to an unsure text.
    """

    description = Description(
        "blend",
        "Blend",
        "Combines several models, weighing each by how well it fits your examples.",
        (TUNING_STEPS, *DEMO_SETTINGS, SENTENCE_MODEL, _USE_ENTAILMENT, ENTAILMENT_MODEL),
        version=5,
        ablations={"with-entailment": {"use_entailment": True}},
    )

    _: KW_ONLY
    descriptions: Mapping[Any, str] | None = None
    tuning_steps: int | str = "auto"
    sentence_model: str = "auto"
    sentence_revision: str | None = None
    use_entailment: bool = False
    entailment_model: str = DEFAULT_MODEL
    entailment_revision: str | None = None

    def resolve(self, plan: Plan) -> Plan:
        plan = with_prompt(with_described_words(plan), needs_words=False)
        # Demonstrations would speak against the classes that they lack.
        if plan.settings["demo_sets"] == "auto" or not plan.task.marks.any(axis=0).all():
            plan = plan.resolving(demo_sets=0)
        plan = with_tuning(with_sentence_model(with_demonstrations(plan)))
        if steps := plan.settings["tuning_steps"]:
            plan = replace(plan, caption=f"{plan.caption}, tuned for {steps:,} steps")
        if plan.settings["use_entailment"]:
            cloze = plan.cloze
            plan = with_entailment(plan, cloze.templates[0].source, cloze.words, "text_b" in cloze.fields)
        return plan

    def features(self, plan: Plan, rows: Sequence[Row]) -> dict[str, Features]:
        own_share = 0.5 if plan.entailing else 1.0
        with span(0, own_share):
            inputs = cloze_features(plan, rows)
        with span(own_share, own_share):
            inputs |= (pair_features if "text_b" in plan.cloze.fields else text_features)(plan, rows)
        with span(own_share, 1):
            return inputs | (entailment_features(plan.entailing, rows) if plan.entailing else {})

    def draft_settings(self, settings: Mapping[str, Any]) -> dict[str, Any]:
        return {"tuning_steps": 0} if settings["tuning_steps"] else {}

    def suits_side_by_side(self, plan: Plan) -> bool:
        return bool(plan.settings["tuning_steps"])

    def texts_needed(self) -> Set[Row]:
        return self.plan_.cloze.shown_rows()

    def frozen_reads(self) -> list[Cloze]:
        cloze = self.plan_.cloze
        return [cloze.plain, cloze] if cloze.sets else [cloze]

    def class_mix(self) -> ClassMix | None:
        if "mix.pile" not in self.tensors_:
            return None
        examples, unlabelled = (
            dict(zip(self.class_names_, self.tensors_[f"mix.{part}"].tolist(), strict=True))
            for part in ("examples", "pile")
        )
        return ClassMix(examples, unlabelled, bool(self.tensors_["mix.shift"].any()))

    def cost(self, plan: Plan) -> Cost:
        pool = sample_pool(plan)
        rows = plan.rows or pool
        # The sentence model costs about as much as one prompt without demonstrations.
        per_row = 2 * plan.cloze.plain.seconds_per_row(rows)
        if plan.entailing:
            with stopwatch() as watch:
                entailment_features(plan.entailing, rows[:1] or [plan.cloze.content_free_row])
            per_row += watch.seconds
        whole = per_row + (super().cost(plan).row if plan.cloze.sets else 0)
        tuning = tuning_cost(plan)
        return Cost(whole * len(plan.rows) + per_row * len(pool) + tuning.fit + 1, whole + tuning.row)
