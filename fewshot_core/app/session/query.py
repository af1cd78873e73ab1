"""Computes an answer and a preview of the prompt for one text."""

from itertools import pairwise
from typing import Any

from ...core.rows import Row
from ...evaluation.experiment import Experiment
from ...evaluation.scoring import Fit
from ...methods.base import Method
from ...methods.contract import Plan, Task
from ...methods.planning import DemonstrationParameters, with_demonstrations, with_prompt
from ...methods.together import JointAnswer, answer_together
from ...prompts.label_words import as_meant
from ...runtime import load_backbone
from .view import Answer, Preview, PromptText


def answer(fit: Fit, fit_key: str, row: Row) -> Answer:
    """Return one fitted method's final answer."""
    *_, final = answer_together([fit.method], row)
    return answer_from(final, fit.method, fit_key, row)


def answer_from(reply: JointAnswer, method: Method, fit_key: str, row: Row) -> Answer:
    """Turn a method's reply into labels and notes. A text that it cannot read gets only a note."""
    if reply.probabilities is None:
        return Answer(row, fit_key, {}, 0.0, (str(reply.error),))
    probabilities = reply.probabilities.tolist()
    (labels,) = method.label_mode_.labels([probabilities], method.class_names_)
    return Answer(
        row=row,
        fit_key=fit_key,
        probabilities=dict(zip(method.class_names_, probabilities, strict=True)),
        seconds=reply.seconds,
        notes=method.notes_for([row], "this text"),
        labels=labels,
        is_provisional=not reply.is_final,
    )


def prompt_plan(experiment: Experiment, **changes: Any) -> Plan:
    """Plan the prompt alone, with the demonstration settings of the first ticked method that has any."""
    settings = vars(DemonstrationParameters(experiment.templates, as_meant(experiment.label_words)))
    for name in reversed(experiment.methods):
        settings |= {k: v for k, v in experiment.settings.get(name, {}).items() if k.startswith("demo_")}
    settings |= {"model": experiment.model, "revision": experiment.revision, "seed": experiment.seed}
    task = Task.of(
        experiment.train, is_multi_label=experiment.is_multi_label, descriptions=experiment.descriptions
    )
    return with_demonstrations(with_prompt(Plan(task, settings | changes)))


def preview(experiment: Experiment, plan: Plan | None, row: Row | None) -> Preview:
    """Show how the label words tokenise and, given a `prompt_plan`, the tokens that the model is sent."""
    tokenizer = load_backbone(experiment.model, experiment.revision).tokenizer
    words = as_meant({label: experiment.label_words.get(label, ()) for label in experiment.classes})
    word_tokens = {label: tuple(map(tokenizer.pieces, own)) for label, own in words.items()}
    if plan is None:
        return Preview(word_tokens=word_tokens)
    row = row or Row.of({name: f"[your {name}]" for name in experiment.fields})
    prompts = []
    notes = [*plan.notes, *plan.cuts([row], "this text")]
    for prompt in plan.cloze.prompts([row])[:: max(1, plan.cloze.sets)]:
        if prompt.later:
            notes.append(f"This text is read in {len(prompt.windows)} passages. The first is shown.")
        cuts = (0, prompt.context, prompt.mask, prompt.mask + 1, len(prompt.tokens))
        prompts.append(PromptText(*(tokenizer.decode(prompt.tokens[a:b]) for a, b in pairwise(cuts))))
    return Preview(tuple(prompts), word_tokens, plan.cloze.sets, tuple(dict.fromkeys(notes)))
