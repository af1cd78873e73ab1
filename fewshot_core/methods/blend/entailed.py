"""An entailment model's verdicts, as sources. N counts rows, C classes."""

import re
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from ...core.errors import InputError
from ...core.rows import Row
from ...prompts.label_words import LabelWords
from ...prompts.template import Template
from ...runtime import load_entailment_model
from ..contract import Entailing, Plan
from ..planning import noting_language
from ..settings import Setting
from .heads import linear_head, ridge_head
from .sources import Source

DEFAULT_MODEL = "cross-encoder/nli-deberta-v3-base"
ENTAILMENT_MODEL = Setting("entailment_model", "Entailment model", "model")
# The labelled pairs that a model has seen, and those among the benchmark's tasks.
TRAINED_ON = {DEFAULT_MODEL: ("snli", "mnli"), "FacebookAI/roberta-large-mnli": ("mnli",)}
_VERDICT_OF_WORD = {"yes": 0, "true": 0, "maybe": 1, "no": 2, "false": 2}


def with_entailment(plan: Plan, template: str, words: LabelWords | None, is_pair: bool) -> Plan:
    model = load_entailment_model(plan.settings["entailment_model"], plan.settings["entailment_revision"])
    if not plan.reads_whole_texts:
        model = model.for_older_fit()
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
    plan = replace(
        plan, entailing=entailing, caption=", ".join(filter(None, [plan.caption, f"trained on {seen}"]))
    )
    return noting_language(plan).resolving(entailment_model=model.name, entailment_revision=model.revision)


def hypothesis(template: str, word: str, description: str = "") -> str:
    """The description, or the template less its text: "{text} It was {mask}." gives "It was great."."""
    if description := " ".join(description.split()):
        is_sentence = description.endswith((".", "!", "。"))
        return description if is_sentence else f"This is about {description}."
    parts = Template.parse(template).parts
    if not any(re.search(r"\w", part.value) for part in parts if part.kind == "literal"):
        return f"This is about {word}."
    filled = {"mask": word, "field": " ", "sep": " "}
    return " ".join("".join(filled.get(part.kind, part.value) for part in parts).split())


def entailment_sources(entailing: Entailing, rows: Sequence[Row]) -> dict[str, Source]:
    verdicts, vectors = _judged(entailing, rows)
    flat = verdicts.reshape(len(rows), 1, -1)
    if entailing.hypotheses:
        return {
            "entailment": Source.of_scores(class_scores(entailing, rows), 2.0, sharpness=1.0),
            "all verdicts": Source(flat, ridge_head, 2.0),
        }
    sources = {
        "all verdicts": Source(flat, linear_head, 4.0),
        "entailment vectors": Source(vectors.reshape(len(rows), 1, -1), ridge_head, 4.0),
    }
    if entailing.verdicts:
        sources["entailment"] = Source.of_scores(class_scores(entailing, rows), 4.0, sharpness=1.0)
    return sources


def class_scores(entailing: Entailing, rows: Sequence[Row]) -> np.ndarray:
    """(N, C) logits that need no examples."""
    verdicts = _judged(entailing, rows)[0]
    if entailing.hypotheses:
        # Against contradiction alone: a text's own subject is often only "neutral".
        return verdicts[..., 0] - verdicts[..., 2]
    forwards = verdicts[:, 0].copy()
    if 1 not in entailing.verdicts:  # with no "maybe", all that does not follow is a "no"
        forwards[:, 2] = np.logaddexp(forwards[:, 1], forwards[:, 2])
    return forwards[:, entailing.verdicts]


def _judged(entailing: Entailing, rows: Sequence[Row]) -> tuple[np.ndarray, np.ndarray]:
    """(N, pairs, 3) and (N, pairs, hidden)."""
    verdicts, vectors = entailing.model.judge([pair for row in rows for pair in entailing.pairs(row)])
    return verdicts.reshape(len(rows), -1, 3), vectors.reshape(len(rows), -1, vectors.shape[-1])
