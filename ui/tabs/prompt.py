"""Prompt: templates, label words and the exact prompt."""

from dataclasses import dataclass
from typing import Any

import gradio as gr

from fewshot_core.app import prompting
from fewshot_core.app.session.view import Preview, View
from fewshot_core.evaluation.experiment import Experiment
from fewshot_core.prompts.library import likeliest_kind, task_kinds
from fewshot_core.readers.language import ENGLISH

from ..framework import markup
from ..framework.markup import escape
from ..framework.visits import Visit
from ..framework.wiring import Frame, Panel, Updates, Wiring, display
from .advice import template_advice, word_advice

_ABOUT = (
    "A template puts your text in a sentence with a blank, {mask}. The model fills the blank, and each class "
    "has a word for it. The defaults usually do."
)


@dataclass
class _Browsing:
    library: str = ""


def build(frame: Frame) -> list[Panel]:
    return [PromptPanel(), word_advice(), template_advice()]


class PromptPanel:
    def __init__(self) -> None:
        with gr.Row():
            with gr.Column(min_width=300):
                self._templates, self._own = display("templates"), display("own-template")
                self._template_message = display("template-message")
            with gr.Column(min_width=300):
                self._words, self._word_message = display("label-words"), display("word-message")
        self._preview = display("preview")
        self.fields, self.displays = list[Any](), list[Any]()

    def fill(self, visit: Visit) -> Updates:
        return {}

    def draw(self, visit: Visit, view: View) -> Updates:
        if visit.part != "prompt":
            return {}
        preview, problems = view.preview or Preview(), view.problems
        return {
            self._templates: _templates(visit, view.experiment),
            self._own: markup.entry("Write your own", "{text} It was {mask}.", "Add", op="own template"),
            self._template_message: visit.messages.get("templates", "")
            + markup.message(problems.get("templates"), "error")
            + _forgetting(view.experiment),
            self._word_message: visit.messages.get("words", "")
            + markup.message(problems.get("label_words"), "error"),
            self._words: _words(preview, view.experiment),
            self._preview: _prompts(preview),
        }

    def connect(self, wiring: Wiring) -> None:
        changing = "changing the templates"
        wiring.edit("template", prompting.with_template, ["template", "value"], changing, "templates")
        wiring.edit("own template", prompting.with_own_template, ["value"], changing, "templates")
        wiring.edit("forget templates", prompting.without_unused_templates, [], changing, "templates")
        wiring.edit("words", prompting.with_label_words, ["label", "value"], "changing a label word", "words")
        wiring.on("look", _browse)


def offered_templates(visit: Visit) -> list[str]:
    """Those in use, the user's own, and the chosen library's."""
    experiment, starter, kind_id = visit.workspace.experiment, visit.workspace.starter, _library(visit)
    library = next((kind.templates for kind in task_kinds() if kind.id == kind_id), ())
    starters_own = starter.templates if starter and starter.kind == kind_id else ()
    default = likeliest_kind(experiment.classes, experiment.is_pair, experiment.prompt_language)
    translated = default.templates if experiment.prompt_language != ENGLISH else ()
    listed = dict.fromkeys([*translated, *(starters_own or library), *experiment.own_templates])
    return [*(template for template in experiment.templates if template not in listed), *listed]


def _library(visit: Visit) -> str:
    experiment = visit.workspace.experiment
    return visit.kept(_Browsing).library or likeliest_kind(experiment.classes, experiment.is_pair).id


def _browse(visit: Visit, payload: dict[str, Any]) -> None:
    if "library" in payload:
        visit.kept(_Browsing).library = str(payload.get("value"))


def _templates(visit: Visit, experiment: Experiment) -> str:
    kinds = {kind.id: kind.title for kind in task_kinds()}
    library = markup.choice("Template library", kinds, _library(visit), "look", library=True)
    ticks = "".join(
        markup.tick(template, template in experiment.templates, op="template", template=template)
        for template in offered_templates(visit)
    )
    return (
        markup.heading("Templates")
        + markup.hint(_ABOUT)
        + f'<p class="actions">{library}</p>'
        + f"<div>{ticks}</div>"
        + markup.hint("Tick several to average their answers. Each one adds to the time.")
    )


def _forgetting(experiment: Experiment) -> str:
    if set(experiment.own_templates) <= set(experiment.templates):
        return ""
    return f"<p>{markup.button('Remove my unticked templates', 'edit', op='forget templates')}</p>"


def _words(preview: Preview, experiment: Experiment) -> str:
    colours = markup.class_colours(experiment.classes)

    def spell(word: tuple[str, ...]) -> str:
        return "".join(f"<code>{escape(token.strip())}</code>" for token in word)

    rows = [
        [
            markup.label_tag(label, colours),
            markup.cell(
                ", ".join(experiment.label_words.get(label, ())),
                f"Label word of {label}",
                is_long=True,
                op="words",
                label=label,
            ),
            " or ".join(map(spell, preview.word_tokens.get(label, ()))),
        ]
        for label in experiment.classes
    ]
    is_long = any(len(word) > 1 for words in preview.word_tokens.values() for word in words)
    advice = markup.hint("A word of several tokens works, but a single token usually works better.")
    about = markup.heading("Label words") + markup.hint("Put commas between several for one class.")
    return (
        about
        + markup.table(["Class", "Word", "As the model reads it"], rows, "sheet")
        + (advice if is_long else "")
    )


def _prompts(preview: Preview) -> str:
    if not preview.prompts:
        return ""
    about = "There are no demonstrations, so every method reads this."
    if preview.sets:
        about = (
            f"The first of ICL's {markup.count(preview.sets, 'demonstration set')}, in grey, then your text. "
            "PV-Zero and ConsPrompt read your text alone."
        )
    prompts = "".join(
        f"<pre><span>{escape(prompt.demonstrations)}</span>{escape(prompt.before_mask)}"
        f"<mark>{escape(prompt.mask)}</mark>{escape(prompt.after_mask)}</pre>"
        for prompt in preview.prompts
    )
    notes = "".join(markup.message(note, "warning") for note in preview.notes)
    return markup.heading("The exact prompt") + markup.hint(about) + prompts + notes
