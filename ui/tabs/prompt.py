"""The Prompt tab: templates, label words and the exact prompt."""

from dataclasses import dataclass
from typing import Any

import gradio as gr

from fewshot_core.app import prompting
from fewshot_core.app.session.view import Preview, View
from fewshot_core.evaluation.experiment import Experiment
from fewshot_core.prompts.library import likeliest_kind, task_kinds
from fewshot_core.readers.language import ENGLISH

from ..framework import html
from ..framework.html import Markup
from ..framework.visits import Visit
from ..framework.wiring import Frame, Panel, Updates, Wiring, display
from .advice import word_advice
from .template_study import TemplateStudyPanel

_ABOUT = (
    "A template puts your text in a sentence with a blank, {mask}. The model fills the blank, and each class "
    "has a word for it. The defaults usually do."
)


@dataclass
class _Browsing:
    library: str = ""


def build(frame: Frame) -> list[Panel]:
    return [TemplateStudyPanel(), PromptPanel(), word_advice()]


class PromptPanel(Panel):
    def __init__(self) -> None:
        with gr.Row():
            with gr.Column(min_width=300):
                self._templates = display("templates")
                self._own = display("own-template")
                self._template_message = display("template-message")
            with gr.Column(min_width=300):
                self._words = display("label-words")
                self._word_message = display("word-message")
        self._preview = display("preview")

    def draw(self, visit: Visit, view: View) -> Updates:
        if visit.part != "prompt":
            return {}
        preview = view.preview or Preview()
        return {
            self._templates: _templates(visit, view.experiment),
            self._own: html.entry("Write your own", "{text} It was {mask}.", "Add", op="own template"),
            self._template_message: visit.messages.get("templates", "")
            + html.message(view.problems.get("templates"), "error")
            + _forgetting(view.experiment),
            self._word_message: visit.messages.get("words", "")
            + html.message(view.problems.get("label_words"), "error"),
            self._words: _words(preview, view.experiment),
            self._preview: _prompts(preview),
        }

    def connect(self, wiring: Wiring) -> None:
        changing = "changing the templates"
        wiring.edit("template", prompting.with_template, ["template", "value"], changing, "templates")
        wiring.edit("own template", prompting.with_own_template, ["value"], changing, "templates")
        wiring.edit("forget templates", prompting.without_unused_templates, [], changing, "templates")
        wiring.edit(
            "words", prompting.with_label_words, ["class_id", "value"], "changing a label word", "words"
        )
        wiring.on("look", _browse)


def _offered_templates(visit: Visit) -> list[str]:
    """Return the templates in use, the chosen library's and the user's own."""
    experiment = visit.workspace.experiment
    starter = visit.workspace.starter
    kind_id = _library(visit)
    library = next((kind.templates for kind in task_kinds() if kind.id == kind_id), ())
    starters_own = starter.templates if starter and starter.kind == kind_id else ()
    default = likeliest_kind(experiment.classes, experiment.is_pair, experiment.prompt_language)
    translated = default.templates if experiment.prompt_language != ENGLISH else ()
    listed = dict.fromkeys([*translated, *(starters_own or library), *experiment.setup.own_templates])
    return [*(template for template in experiment.templates if template not in listed), *listed]


def _library(visit: Visit) -> str:
    experiment = visit.workspace.experiment
    return visit.kept(_Browsing).library or likeliest_kind(experiment.classes, experiment.is_pair).id


def _browse(visit: Visit, payload: dict[str, Any]) -> None:
    if "library" in payload:
        visit.kept(_Browsing).library = str(payload.get("value"))


def _templates(visit: Visit, experiment: Experiment) -> Markup:
    kinds = {kind.id: kind.title for kind in task_kinds()}
    library = html.choice("Template library", kinds, _library(visit), "look", library=True)
    ticks = html.join(
        html.fill(
            '<div data-id="{}">{}</div>',
            template,
            html.tick(template, template in experiment.templates, op="template", template=template),
        )
        for template in _offered_templates(visit)
    )
    return (
        html.heading("Templates")
        + html.hint(_ABOUT)
        + html.fill('<p class="actions">{}</p>', library)
        + html.fill("<div>{}</div>", ticks)
        + html.hint("Tick several to average their answers. Each one adds to the time.")
    )


def _forgetting(experiment: Experiment) -> Markup:
    if set(experiment.setup.own_templates) <= set(experiment.templates):
        return Markup()
    return html.fill("<p>{}</p>", html.button("Remove my unticked templates", "edit", op="forget templates"))


def _words(preview: Preview, experiment: Experiment) -> Markup:
    colours = html.class_colours(experiment)

    def spell(word: tuple[str, ...]) -> Markup:
        return html.join(html.fill("<code>{}</code>", token.strip()) for token in word)

    classes = [own for own in experiment.class_list if own.name in experiment.classes]
    rows = [
        [
            html.label_tag(own.name, colours),
            html.cell(
                ", ".join(own.label_words or ()),
                f"Label word of {own.name}",
                is_long=True,
                op="words",
                class_id=own.id,
            ),
            html.join(map(spell, preview.word_tokens.get(own.name, ())), " or "),
        ]
        for own in classes
    ]
    is_long = any(len(word) > 1 for words in preview.word_tokens.values() for word in words)
    advice = html.hint("A word of several tokens works, but a single token usually works better.")
    about = html.heading("Label words") + html.hint("Put commas between several for one class.")
    return (
        about
        + html.table(["Class", "Word", "As the model reads it"], rows, "sheet", [own.id for own in classes])
        + (advice if is_long else "")
    )


def _prompts(preview: Preview) -> Markup:
    if not preview.prompts:
        return Markup()
    about = "There are no demonstrations, so every method reads this."
    if preview.sets:
        about = (
            f"The first of ICL's {html.count(preview.sets, 'demonstration set')}, in grey, then your text. "
            "PV-Zero and ConsPrompt read your text alone."
        )
    prompts = html.join(
        html.fill(
            "<pre><span>{demonstrations}</span>{before_mask}<mark>{mask}</mark>{after_mask}</pre>",
            demonstrations=prompt.demonstrations,
            before_mask=prompt.before_mask,
            mask=prompt.mask,
            after_mask=prompt.after_mask,
        )
        for prompt in preview.prompts
    )
    notes = html.join(html.message(note, "warning") for note in preview.notes)
    return html.heading("The exact prompt") + html.hint(about) + prompts + notes
