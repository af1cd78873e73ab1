"""Turns an entailment model's verdicts into inputs for Blend and Entailment. N counts rows, C classes."""

import re
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from ...core.errors import InputError
from ...core.rows import Row
from ...core.soundness import check_answers
from ...prompts.label_words import LabelWords
from ...prompts.template import Template
from ...runtime import load_entailment_model
from ..contract import Entailing, Plan
from ..planning import noting_language
from ..settings import Setting
from .features import Features
from .heads import linear_head, ridge_head

DEFAULT_MODEL = "cross-encoder/nli-deberta-v3-base"
ENTAILMENT_MODEL = Setting("entailment_model", "Entailment model", "model")
# The labelled pairs that a model has seen, and those among the benchmark's tasks.
TRAINED_ON = {DEFAULT_MODEL: ("snli", "mnli"), "FacebookAI/roberta-large-mnli": ("mnli",)}
_VERDICT_OF_WORD = {"yes": 0, "true": 0, "maybe": 1, "no": 2, "false": 2}


def with_entailment(plan: Plan, template: str, words: LabelWords | None, is_pair: bool) -> Plan:
    """Load the plan's entailment model, and write a hypothesis for each class."""
    model = load_entailment_model(plan.settings["entailment_model"], plan.settings["entailment_revision"])
    if plan.truncates:
        model = model.truncating()
    if words is None and not is_pair:
        raise InputError(
            "An entailment model needs to know what each class means. Give every class a label word, such "
            'as "great" or "billing".',
            "label_words",
        )
    named = [words[label][0] for label in plan.task.classes] if words else []
    described = [plan.task.descriptions.get(label, "") for label in plan.task.classes]
    hypotheses = () if is_pair else tuple(map(partial(hypothesis, template), named, described))
    verdicts = tuple(_VERDICT_OF_WORD.get(word.lower(), -1) for word in named) if is_pair else ()
    entailing = Entailing(model, hypotheses, () if -1 in verdicts else verdicts)
    seen = " and ".join(TRAINED_ON.get(model.name, ())).upper() or "labelled pairs"
    caption = ", ".join(filter(None, [plan.caption, f"trained on {seen}"]))
    plan = replace(plan, entailing=entailing, caption=caption)
    return noting_language(plan).resolving(entailment_model=model.name, entailment_revision=model.revision)


def hypothesis(template: str, word: str, description: str = "") -> str:
    """Return a class's hypothesis: its description, or the template with its word and no text.

    "{text} It was {mask}." and "great" give "It was great.".
    """
    if description := " ".join(description.split()):
        is_sentence = description.endswith((".", "!", "。"))
        return description if is_sentence else f"This is about {description}."
    parts = Template.parse(template).parts
    if not any(re.search(r"\w", part.value) for part in parts if part.kind == "literal"):
        return f"This is about {word}."
    filled = {"mask": word, "field": " ", "sep": " "}
    return " ".join("".join(filled.get(part.kind, part.value) for part in parts).split())


def entailment_features(entailing: Entailing, rows: Sequence[Row]) -> dict[str, Features]:
    """Return the entailment model's inputs: its class scores, its verdicts and, for pairs, its vectors."""
    verdicts, vectors = _judged(entailing, rows)
    flat = verdicts.reshape(len(rows), 1, -1)
    if entailing.hypotheses:
        return {
            "entailment": Features.of_scores(class_scores(entailing, rows), 2.0, sharpness=1.0),
            "all verdicts": Features(flat, ridge_head, 2.0),
        }
    inputs = {
        "all verdicts": Features(flat, linear_head, 4.0),
        "entailment vectors": Features(vectors.reshape(len(rows), 1, -1), ridge_head, 4.0),
    }
    if entailing.verdicts:
        inputs["entailment"] = Features.of_scores(class_scores(entailing, rows), 4.0, sharpness=1.0)
    return inputs


def class_scores(entailing: Entailing, rows: Sequence[Row]) -> np.ndarray:
    """Return the (N, C) logits that the verdicts give without any example."""
    verdicts = _judged(entailing, rows)[0]
    if entailing.hypotheses:
        # Against contradiction alone: a text's own subject is often only "neutral".
        return verdicts[..., 0] - verdicts[..., 2]
    forwards = verdicts[:, 0].copy()
    if 1 not in entailing.verdicts:  # with no "maybe", all that does not follow is a "no"
        forwards[:, 2] = np.logaddexp(forwards[:, 1], forwards[:, 2])
    return forwards[:, entailing.verdicts]


def _judged(entailing: Entailing, rows: Sequence[Row]) -> tuple[np.ndarray, np.ndarray]:
    """Return the model's (N, pairs, 3) log probabilities of the verdicts, and (N, pairs, hidden) vectors."""
    verdicts, vectors = entailing.model.judge([pair for row in rows for pair in entailing.pairs(row)])
    check_answers(verdicts, f'The entailment model "{entailing.model.name}"')
    return verdicts.reshape(len(rows), -1, 3), vectors.reshape(len(rows), -1, vectors.shape[-1])
