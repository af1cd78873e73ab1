"""Prompt: templates, label words and the exact prompt."""

from dataclasses import replace

import gradio as gr

from fewshot_core.app.session.view import Preview, View
from fewshot_core.core.errors import InputError
from fewshot_core.evaluation.experiment import Experiment
from fewshot_core.prompts.library import likeliest_kind, task_kinds
from fewshot_core.prompts.template import parse_templates

from ..framework import markup
from ..framework.markup import escape
from ..framework.visits import Visit
from ..framework.wiring import Frame, Panel, Updates, Wiring, display
from .advice import template_advice, word_advice


def build(frame: Frame) -> list[Panel]:
    return [PromptPanel(), word_advice(), template_advice()]


class PromptPanel:
    def __init__(self) -> None:
        with gr.Row():
            with gr.Column(min_width=300):
                self._kind = gr.Dropdown(
                    [(kind.title, kind.id) for kind in task_kinds()], label="Template library", elem_id="kind"
                )
                self._templates = gr.CheckboxGroup(
                    label="Templates",
                    info="Tick several to average their answers. Each one adds to the time.",
                    elem_id="templates",
                )
                self._own = gr.Textbox(
                    label="Write your own",
                    placeholder="{text} It was {mask}.",
                    max_lines=1,
                    submit_btn="Add",
                    elem_id="own-template",
                )
                self._template_message = display("template-message")
            with gr.Column(min_width=300):
                self._words = display("label-words")
                self._word_message = display("word-message")
        self._preview = display("preview")
        self.fields = [self._kind, self._templates, self._own]
        self.displays = [self._template_message, self._word_message, self._words, self._preview]

    def fill(self, visit: Visit) -> Updates:
        return {self._kind: _library(visit), **self._offer(visit)}

    def draw(self, visit: Visit, view: View) -> Updates:
        preview, problems = view.preview or Preview(), view.problems
        return {
            self._template_message: visit.messages.get("templates", "")
            + markup.message(problems.get("templates"), "error")
            + _forgetting(view.experiment),
            self._word_message: visit.messages.get("words", "")
            + markup.message(problems.get("label_words"), "error"),
            self._words: _words(preview, view.experiment),
            self._preview: _prompts(preview),
        }

    def connect(self, wiring: Wiring) -> None:
        self._wiring = wiring
        wiring.on([self._kind.input], self._choose_library, [self._kind], outputs=[self._templates])
        wiring.on([self._templates.input], self._tick, [self._templates], "templates")
        wiring.on([self._own.submit], self._add, [self._own], "templates")

    def _choose_library(self, visit: Visit, kind_id: str) -> Updates:
        visit.library = kind_id
        return self._offer(visit)

    def _offer(self, visit: Visit) -> Updates:
        in_use = list(visit.workspace.experiment.templates)
        return {self._templates: gr.update(choices=offered_templates(visit), value=in_use)}

    def _tick(self, visit: Visit, ticked: list[str]) -> Updates | None:
        fields = visit.workspace.experiment.fields
        visit.workspace.edit(
            lambda experiment: replace(experiment, templates=tuple(ticked)), "changing the templates"
        )
        return None if fields == visit.workspace.experiment.fields else self._wiring.fill(visit)

    def _add(self, visit: Visit, typed: str) -> Updates:
        experiment = visit.workspace.experiment
        templates = [template.source for template in parse_templates([*experiment.templates, typed])]
        if problem := replace(experiment, templates=(typed,)).problems.get("templates"):
            raise InputError(problem, "templates")
        return {**(self._tick(visit, templates) or {}), **self._offer(visit), self._own: ""}


def offered_templates(visit: Visit) -> list[str]:
    """Those in use, the user's own, and the chosen library's."""
    experiment, starter, kind_id = visit.workspace.experiment, visit.workspace.starter, _library(visit)
    library = next((kind.templates for kind in task_kinds() if kind.id == kind_id), ())
    starters_own = starter.templates if starter and starter.kind == kind_id else ()
    return list(dict.fromkeys([*experiment.templates, *experiment.own_templates, *(starters_own or library)]))


def _library(visit: Visit) -> str:
    experiment = visit.workspace.experiment
    return visit.library or likeliest_kind(experiment.classes, experiment.is_pair).id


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
    return about + markup.table(["Class", "Word", "As the model reads it"], rows, "sheet") + advice * is_long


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
