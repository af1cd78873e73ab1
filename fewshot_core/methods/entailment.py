"""Asks a model that was trained on entailment whether each class follows from the text."""

from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY
from typing import Any, Self

import numpy as np

from ..core.errors import InputError
from ..core.progress import stopwatch
from ..core.rows import Row
from .base import parameters
from .blend.codebook import with_described_words
from .blend.combination import Combination
from .blend.entailed import DEFAULT_MODEL, ENTAILMENT_MODEL, entailment_features, with_entailment
from .blend.features import Features
from .contract import Cost, Description, Learned, Plan, Task
from .planning import chosen_templates, chosen_words
from .settings import Setting


@parameters
class Entailment(Combination):
    """Scores "the text, then a hypothesis" for each class, or a pair directly. The examples calibrate it.

    Its model has seen hundreds of thousands of labelled pairs, so it is no few-shot method in the
    papers' sense.

    Parameters
    ----------
    templates, label_words : a class's hypothesis is the first template with its word and no text.
    descriptions : what a class means, which is then its hypothesis. Such a class needs no example.
    entailment_model, entailment_revision : an encoder that answers entailment, neutral or contradiction.
    use_examples : when false, the hypotheses alone give the answer.
    """

    description = Description(
        "entailment",
        "Entailment",
        "Asks a model trained on labelled sentence pairs which class follows from your text.",
        (ENTAILMENT_MODEL, Setting("use_examples", "Learn from the examples", "switch")),
        version=2,
    )
    needs_texts = False

    templates: str | Sequence[str] | None = None
    label_words: Mapping[Any, str | Sequence[str]] | None = None
    _: KW_ONLY
    descriptions: Mapping[Any, str] | None = None
    entailment_model: str = DEFAULT_MODEL
    entailment_revision: str | None = None
    use_examples: bool = True

    def fit_names(self, classes: Sequence[Any]) -> Self:
        """Answer single texts from the classes' names, and any descriptions, with no examples."""
        own = {str(name): text for name, text in (self.descriptions or {}).items()}
        labels = np.unique(list(classes))
        names = tuple(map(str, labels.tolist()))
        task = Task((), names, descriptions={name: own.get(name, "") for name in names})
        return self.carry_out(self.plan(task), labels)

    def resolve(self, plan: Plan) -> Plan:
        plan = with_described_words(plan)
        templates = chosen_templates(plan)
        words = chosen_words(plan, needs_words=not plan.task.is_pair)
        plan = with_entailment(plan, templates[0], words, plan.task.is_pair)
        has_examples = plan.settings["use_examples"] and plan.rows
        if not (has_examples or plan.entailment.hypotheses or plan.entailment.verdicts):
            raise InputError(
                "Without examples, a pair's classes need the label words Yes, No or Maybe. Give them those.",
                "label_words",
            )
        return plan.resolving(templates=templates, label_words=words)

    def features(self, plan: Plan, rows: Sequence[Row]) -> dict[str, Features]:
        return entailment_features(plan.entailment, rows)

    def learn(self, plan: Plan) -> Learned:
        return super().learn(plan) if plan.settings["use_examples"] else Learned()

    def left_out_answers(self) -> np.ndarray:
        return super().left_out_answers() if self.tensors_ else self.predict_proba(self.plan_.rows)

    def cost(self, plan: Plan) -> Cost:
        with stopwatch() as watch:
            self.features(plan, [plan.task.typical_row])
        return Cost(plan.settings["use_examples"] * watch.seconds * len(plan.rows) + 1, watch.seconds)
