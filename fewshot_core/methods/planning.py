"""Steps that methods compose their plans from: a prompt, demonstrations and a sentence model."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import KW_ONLY, replace
from typing import Any

from ..core.errors import InputError
from ..core.notices import Notice, kind_of
from ..core.rows import Example, Row
from ..prompts.demonstrations import MAX_DEMO_SETS, Demonstrations
from ..prompts.label_words import LabelWords, check_label_words, name_some
from ..prompts.library import default_label_words, likeliest_kind
from ..prompts.template import parse_templates
from ..prompts.verbalizer import Verbalizer
from ..readers.language import ENGLISH, language_name
from ..runtime import load_backbone, load_sentence_model
from ..runtime.languages import (
    MULTILINGUAL_MODEL,
    MULTILINGUAL_SENTENCE_MODEL,
    calls_for_multilingual,
    prompt_language,
)
from .base import parameters
from .cloze import Cloze
from .contract import Plan
from .settings import Setting

ENGLISH_SENTENCE_MODEL = "sentence-transformers/all-mpnet-base-v2"
CPU_DEMO_SETS = 4
# On a CPU, "auto" takes fewer sets as the classes make each longer: at most this many demonstrations in all.
_CPU_DEMONSTRATIONS = 28
DEMO_SETTINGS = (
    Setting("demo_sets", "Demonstration sets", "whole", 0, MAX_DEMO_SETS, ("auto", "all")),
    Setting("demo_encoding", "Demonstration encoding", "choice", words=("joint", "cached")),
)


@parameters
class PromptParameters:
    """The constructor arguments of a method that has templates and label words."""

    templates: str | Sequence[str] | None = None
    label_words: Mapping[Any, str | Sequence[str]] | None = None
    _: KW_ONLY
    model: str | None = None
    revision: str | None = None


@parameters
class ModelParameters:
    """The constructor arguments of a method that has a backbone and no template."""

    _: KW_ONLY
    model: str | None = None
    revision: str | None = None


@parameters
class DemonstrationParameters(PromptParameters):
    """The constructor arguments of a method that can show demonstrations before a text."""

    _: KW_ONLY
    demo_sets: int | str = "auto"
    demo_encoding: str = "joint"


def with_prompt(plan: Plan, needs_words: bool = True) -> Plan:
    """Give the plan its backbone, with the templates and label words as set or else from the library."""
    templates = chosen_templates(plan)  # a bad template is named before bad words
    words = chosen_words(plan, needs_words)
    return with_cloze(plan, templates, words).resolving(templates=templates, label_words=words)


def chosen_templates(plan: Plan) -> list[str]:
    """Return the templates as set, or else the library's first for this kind of task."""
    task = plan.task
    templates = plan.settings["templates"]
    if templates is None:
        templates = likeliest_kind(task.classes, task.is_pair, language_of_prompts(plan)).templates[0]
    return [template.source for template in parse_templates(templates)]


def chosen_words(plan: Plan, needs_words: bool = True) -> LabelWords | None:
    """Return the label words as set, or else from the class names. None means that those say nothing."""
    task = plan.task
    words = plan.settings["label_words"]
    if words is None:
        words = default_label_words(task.classes, task.is_pair, language_of_prompts(plan))
        if (nameless := [label for label, found in words.items() if not found]) and needs_words:
            raise InputError(
                f"A class named {name_some(nameless, 3)} tells the model nothing. Give every class a label "
                'word that says what it means, such as "great" or "billing".',
                "label_words",
            )
        words = None if nameless else words
    return None if words is None else check_label_words(words, task.classes)


def with_cloze(plan: Plan, sources: str | Sequence[str], words: LabelWords | None) -> Plan:
    """Load the backbone, and give the plan a cloze with the templates `sources` and these label words."""
    task = plan.task
    templates = parse_templates(sources)
    for template in templates:
        for example in task.examples:
            template.check_fields(example.row)
    name = plan.settings["model"]
    revision = plan.settings["revision"]
    if name is None and revision is None and calls_for_multilingual(task.language):
        name = MULTILINGUAL_MODEL
    backbone = load_backbone(name, revision).at(plan.wanted_precision)
    if words:
        Verbalizer.build(backbone.tokenizer, words)  # refuses words that this model cannot tell apart
    cloze = Cloze(backbone, templates, len(task.classes), words, in_windows=not plan.truncates)
    plan = replace(plan, prompting=cloze)
    if task.is_pair and "text_b" not in plan.cloze.fields:
        plan = plan.noting("The examples are pairs, but no template has {text_b}, so it is not read.")
    return noting_language(plan).resolving(model=backbone.name, revision=backbone.revision)


def with_demonstrations(plan: Plan) -> Plan:
    """Draw the plan's demonstration sets (KNN-C equation 3), where the task and the model allow any."""
    cloze = plan.cloze
    wanted = plan.settings["demo_sets"]
    encoding = plan.settings["demo_encoding"]
    if isinstance(wanted, str):
        cpu_sets = max(1, min(CPU_DEMO_SETS, _CPU_DEMONSTRATIONS // len(plan.task.classes)))
        wanted = MAX_DEMO_SETS if wanted == "all" or cloze.backbone.hardware.is_gpu else cpu_sets
    can_demonstrate = cloze.words and plan.rows and not plan.task.is_multi_label  # one word fills a mask
    if wanted and can_demonstrate:
        cloze = demonstrating(plan, range(len(plan.rows)), wanted)
        if not plan.is_restored and not _demonstrations_fit(cloze, plan.rows):
            cloze = plan.cloze
            plan = plan.noting(
                f"One demonstration for each of {cloze.classes} classes does not fit the model's "
                f"{cloze.backbone.tokenizer.max_length} tokens, so none are used."
            )
    if encoding == "cached" and not cloze.backbone.has_own_pass:
        encoding = "joint"
        plan = plan.noting("Only BERT and RoBERTa models can cache demonstrations, so they are joint.")
    caption = (
        f"{cloze.sets} demo set{'s' * (cloze.sets > 1)}, {encoding}" if cloze.sets else "no demonstrations"
    )
    plan = replace(plan, prompting=replace(cloze, cached=encoding == "cached"), caption=caption)
    return plan.resolving(demo_sets=cloze.sets, demo_encoding=encoding)


def demonstrating(plan: Plan, among: Iterable[int], sets: int) -> Cloze:
    """Return the plan's cloze with demonstrations drawn from the examples numbered `among`."""
    cloze = plan.cloze
    examples = plan.task.examples
    shown = [Example(examples[i].row.only(cloze.fields), examples[i].label) for i in among]
    return replace(cloze, demonstrations=Demonstrations(shown, sets, plan.settings["seed"]) if sets else None)


def chosen_sentence_model(plan: Plan, for_english: str = ENGLISH_SENTENCE_MODEL) -> str:
    """Return the sentence model's name. "auto" follows the texts' language, or an English backbone's."""
    if (name := plan.settings["sentence_model"]) != "auto":
        return str(name)
    is_foreign = plan.is_multilingual and calls_for_multilingual(plan.task.language)
    return MULTILINGUAL_SENTENCE_MODEL if is_foreign else for_english


def with_sentence_model(plan: Plan) -> Plan:
    """Load the plan's sentence model, in the precision of its backbone if it has one."""
    model = load_sentence_model(chosen_sentence_model(plan), plan.settings["sentence_revision"])
    precision = plan.precision if plan.prompting else plan.wanted_precision
    model = (model.truncating() if plan.truncates else model).at(precision)
    plan = noting_language(replace(plan, sentence_model=model))
    return plan.resolving(sentence_model=model.name, sentence_revision=model.revision)


def noting_language(plan: Plan) -> Plan:
    """Add one note on how the plan's models so far suit texts that are not in English."""
    if plan.is_restored or plan.task.language == ENGLISH:
        return plan
    opening = f"These texts are in {language_name(plan.task.language)}"
    plan = replace(plan, notes=tuple(note for note in plan.notes if kind_of(note) != "language"))
    if unsuited := [model.name for model in plan.models if model.is_english_only]:
        is_backbone = plan.prompting is not None and plan.cloze.backbone.is_english_only
        cure = (
            f"Choose a multilingual one, such as {MULTILINGUAL_MODEL}"
            if is_backbone
            else "Choose a multilingual one"
        )
        if not calls_for_multilingual(plan.task.language):
            cure = "No multilingual model is offered here"
        sentence = f"{opening}, and {unsuited[0]} knows only English, so its answers will be poor. {cure}."
    elif any(model.name in (MULTILINGUAL_MODEL, MULTILINGUAL_SENTENCE_MODEL) for model in plan.models):
        sentence = f"{opening}, so multilingual models read them."  # alike for all methods, to be said once
    else:
        return plan
    return plan.noting(Notice("language", sentence))


def language_of_prompts(plan: Plan) -> str:
    """Return the language of the default templates and label words. Without a backbone, it is English."""
    return (
        prompt_language(plan.task.language, plan.settings["model"]) if "model" in plan.settings else ENGLISH
    )


def _demonstrations_fit(cloze: Cloze, rows: Sequence[Row]) -> bool:
    """Whether the demonstrations fit before a long example, shortened to a quarter of the model's room."""
    by_length = sorted(rows, key=lambda row: len(row.display))
    tokenizer = cloze.backbone.tokenizer
    share = tokenizer.max_length // (4 * len(cloze.fields))
    fields = by_length[len(by_length) * 9 // 10].fields
    probe = Row.of({name: tokenizer.shorten(value, share) for name, value in fields})
    return not any(item.demos_dropped for item in cloze.cuts([probe]))
