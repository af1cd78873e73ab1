"""Part 2, Prompt: templates, label words and the exact prompt."""

from dataclasses import replace
from typing import Any

import gradio as gr

from fewshot_core.core.errors import InputError
from fewshot_core.evaluation.experiment import Experiment
from fewshot_core.prompts.label_words import split_words
from fewshot_core.prompts.library import likeliest_kind, task_kinds
from fewshot_core.prompts.template import parse_templates
from fewshot_core.workbench.view import Preview, View

from . import markup
from .markup import escape
from .query_bar import QueryBar
from .visits import Visit
from .wiring import Updates, Wiring, display


class PromptPanel:
    def __init__(self, query_bar: QueryBar) -> None:
        self._query_bar = query_bar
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
                self._words = gr.Dataframe(
                    headers=["class", "label word"],
                    type="array",
                    datatype="str",
                    label="Label words. Put commas between several for one class.",
                    static_columns=[0],
                    interactive=True,
                    buttons=[],
                    max_height=340,
                    elem_id="label-words",
                )
                self._word_message = display("word-message")
                self._tokens = display("word-tokens")
        self._preview = display("preview")
        self.fields = [self._kind, self._templates, self._own, self._words]
        self.displays = [self._template_message, self._word_message, self._tokens, self._preview]

    def fill(self, visit: Visit) -> Updates:
        experiment = visit.workspace.experiment
        kind = likeliest_kind(experiment.classes, experiment.is_pair).id
        rows = [[label, ", ".join(experiment.label_words.get(label, ()))] for label in experiment.classes]
        return {self._kind: kind, self._words: rows, **self._offer(visit, kind)}

    def draw(self, visit: Visit, view: View) -> Updates:
        preview, problems = view.preview or Preview(), view.problems
        return {
            self._template_message: visit.messages.get("templates", "")
            + markup.message(problems.get("templates"), "error"),
            self._word_message: markup.message(problems.get("label_words"), "error"),
            self._tokens: _tokens(preview, view.experiment),
            self._preview: _prompts(preview),
        }

    def connect(self, wiring: Wiring) -> None:
        outputs = [self._templates, self._own, *self._query_bar.boxes]
        wiring.on([self._kind.input], self._offer, [self._kind], outputs=[self._templates])
        wiring.on([self._templates.input], self._tick, [self._templates], "templates", self._query_bar.boxes)
        wiring.on([self._own.submit], self._add, [self._own, self._kind], "templates", outputs)
        wiring.on([self._words.input], _set_words, [self._words], outputs=[])

    def _offer(self, visit: Visit, kind_id: str) -> Updates:
        experiment, starter = visit.workspace.experiment, visit.workspace.starter
        library = next((kind.templates for kind in task_kinds() if kind.id == kind_id), ())
        own = starter.templates if starter and starter.kind == kind_id else ()
        offered = list(dict.fromkeys([*experiment.templates, *(own or library)]))
        return {self._templates: gr.update(choices=offered, value=list(experiment.templates))}

    def _tick(self, visit: Visit, ticked: list[str]) -> Updates | None:
        fields = visit.workspace.experiment.fields
        visit.workspace.edit(lambda experiment: replace(experiment, templates=tuple(ticked)))
        return None if fields == visit.workspace.experiment.fields else self._query_bar.fill(visit)

    def _add(self, visit: Visit, typed: str, kind_id: str) -> Updates:
        experiment = visit.workspace.experiment
        templates = [template.source for template in parse_templates([*experiment.templates, typed])]
        if problem := replace(experiment, templates=(typed,)).problems.get("templates"):
            raise InputError(problem, "templates")
        return {**(self._tick(visit, templates) or {}), **self._offer(visit, kind_id), self._own: ""}


def _set_words(visit: Visit, rows: list[list[Any]]) -> None:
    classes = visit.workspace.experiment.classes
    typed = {str(row[0]): split_words(str(row[1] or "")) for row in rows if len(row) > 1}
    words = {label: typed.get(label, ()) for label in classes}
    visit.workspace.edit(
        lambda experiment: replace(experiment, label_words={**experiment.label_words, **words})
    )


def _tokens(preview: Preview, experiment: Experiment) -> str:
    if not preview.word_tokens:
        return ""
    colours = markup.class_colours(experiment.classes)

    def spell(word: tuple[str, ...]) -> str:
        return "".join(f"<code>{escape(token.strip())}</code>" for token in word)

    rows = [
        [markup.label_tag(label, colours), " or ".join(map(spell, words))]
        for label, words in preview.word_tokens.items()
    ]
    is_long = any(len(word) > 1 for words in preview.word_tokens.values() for word in words)
    advice = markup.hint("A word of several tokens works, but a single token usually works better.")
    return markup.table(["Class", "As the model reads it"], rows) + advice * is_long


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
