"""Computes an answer and a preview of the prompt for one text."""

from itertools import pairwise
from typing import Any

from ...core.deciding import decided_labels
from ...core.errors import InputError
from ...core.progress import stopwatch
from ...core.rows import Row
from ...evaluation.experiment import Experiment
from ...evaluation.scoring import Fit
from ...methods.contract import Plan, Task
from ...methods.planning import DemonstrationParameters, with_demonstrations, with_prompt
from ...prompts.label_words import as_meant
from ...runtime import load_backbone
from .view import Answer, Preview, PromptText


def answer(fit: Fit, fit_key: str, row: Row) -> Answer:
    """Return a fitted method's final answer. A text that it cannot read gets a note and no labels."""
    method = fit.method
    try:
        with stopwatch() as watch:
            probabilities = method.predict_proba([row])[0].tolist()
    except InputError as error:
        return Answer(row, fit_key, {}, 0.0, (str(error),))
    by_class = dict(zip(method.class_names_, probabilities, strict=True))
    (labels,) = decided_labels([probabilities], method.class_names_, method.threshold_)
    return Answer(row, fit_key, by_class, watch.seconds, method.notes_for([row], "this text"), labels)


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
    for prompt in (item.prompt for item in plan.cloze.write([row])[:: max(1, plan.cloze.sets)]):
        if prompt.later:
            notes.append(f"This text is read in {len(prompt.windows)} passages. The first is shown.")
        cuts = (0, prompt.context, prompt.mask, prompt.mask + 1, len(prompt.tokens))
        prompts.append(PromptText(*(tokenizer.decode(prompt.tokens[a:b]) for a, b in pairwise(cuts))))
    return Preview(tuple(prompts), word_tokens, plan.cloze.sets, tuple(dict.fromkeys(notes)))
