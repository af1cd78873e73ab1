"""Help with the prompt and the data, each folded into the part where it is needed."""

from collections.abc import Callable
from contextlib import nullcontext
from typing import Any

import gradio as gr

from fewshot_core.app.analyses import teaching
from fewshot_core.app.analyses.advice import Series
from fewshot_core.app.session.view import Finding, View
from fewshot_core.core.cells import labels_cell
from fewshot_core.core.progress import describe_duration
from fewshot_core.explain.doubtful_labels import Doubt
from fewshot_core.methods.registry import title_of

from ..charts.figures import templates_figure
from ..charts.labels import tags
from ..framework import markup
from ..framework.markup import escape
from ..framework.visits import Visit
from ..framework.wiring import Lazy, Updates, Wiring, display

_MAX_LISTED = 30


def study_controls(name: str, finding: Finding | None, verb: str) -> str:
    def button(text: str, action: str = "study", style: str = "primary") -> str:
        return markup.button(text, "act", style, action=action, study=name)

    if finding is None:
        return button(verb) if verb else ""
    status = finding.status
    if status.state in ("running", "pending"):
        return f'<div class="working">{markup.progress(status)}{button("Stop", "cancel", "")}</div>'
    if status.state == "waiting":
        ask = markup.message(f"This takes about {describe_duration(status.seconds)}.", "warning")
        return f"{ask}{button('Go ahead', 'confirm')} {button('Cancel', 'cancel', '')}"
    if status.state != "done":
        return markup.message(status.message or "Stopped.", "error") + button("Try again")
    stale = "Out of date: from before your latest edit." if finding.is_out_of_date else ""
    return markup.message(stale, "warning") + (button(verb, style="") if verb else "")


class AdvicePanel:
    """One study: what it is for, its button, and its result as a table and perhaps a figure."""

    def __init__(
        self,
        name: str,
        title: str,
        about: str,
        verb: str,
        table: Callable[[Any, View], str] | None,
        figure: Callable[[Any], Any] | None = None,
    ) -> None:
        self._name, self._about, self._verb, self._table, self._figure = name, about, verb, table, figure
        with gr.Accordion(title, open=False) if title else nullcontext():
            self._controls = display(f"{name}-controls")
            self._plot = gr.Plot(show_label=False, visible=False, elem_id=f"{name}-plot")
            self._result = display(f"{name}-result")
        self.fields: list[Any] = []
        self.displays = [self._controls, self._plot, self._result]

    def fill(self, visit: Visit) -> Updates:
        return {}

    def draw(self, visit: Visit, view: View) -> Updates:
        finding = view.findings.get(self._name)
        result = finding.result if finding else None
        shown = finding and finding.number, result is None

        def plot() -> Any:
            return (
                gr.update(value=self._figure(result), visible=True)
                if self._figure and result
                else gr.update(visible=False)
            )

        return {
            self._controls: markup.hint(self._about) + study_controls(self._name, finding, self._verb),
            self._plot: Lazy(shown, plot),
            self._result: self._table(result, view) if self._table and result is not None else "",
        }

    def connect(self, wiring: Wiring) -> None:
        wiring.command("use template", _use_template)
        wiring.command("use word", _use_word)


def word_advice() -> AdvicePanel:
    about = "The words that the model finds most typical of each class, under your first template."
    return AdvicePanel("words", "Suggest label words", about, "Suggest words", _words)


def template_advice() -> AdvicePanel:
    about = (
        "Cross-validates each template that is listed above on your examples, with the ticked methods that "
        "need no training. Test examples play no part."
    )
    return AdvicePanel(
        "templates", "Rank the templates", about, "Rank templates", _templates, templates_figure
    )


def label_advice() -> AdvicePanel:
    about = "Lists the examples that Blend, fitted on all the others, would label differently."
    return AdvicePanel("doubts", "Labels that look wrong", about, "Check the labels", _doubts)


def _words(suggested: dict[str, tuple[str, ...]], view: View) -> str:
    colours = markup.class_colours(view.experiment.classes)
    rows = [
        [
            markup.label_tag(label, colours),
            " ".join(markup.button(word, "edit", op="use word", label=label, value=word) for word in words)
            or "No word stands out.",
        ]
        for label, words in suggested.items()
    ]
    return markup.table(["Class", "Click a word to use it"], rows)


def _templates(series: Series, view: View) -> str:
    by_method = series.values.values()
    templates = sorted(next(iter(by_method)), key=lambda template: -sum(own[template] for own in by_method))
    rows = [
        [
            f"<code>{escape(template)}</code>",
            *(f"{own[template]:.0%}" for own in by_method),
            "in use"
            if view.experiment.templates == (template,)
            else markup.button("Use", "edit", op="use template", value=template),
        ]
        for template in templates
    ]
    caution = (
        f"On {series.rows} examples. The winner's score is optimistic, since it was chosen for that score."
    )
    header = ["Template, best first", *(title_of(name) for name in series.values), ""]
    return markup.table(header, rows) + markup.hint(caution)


def _doubts(doubts: tuple[Doubt, ...], view: View) -> str:
    colours, train = markup.class_colours(view.experiment.classes), {e.id: e for e in view.experiment.train}
    standing = [doubt for doubt in doubts if train.get(doubt.example.id) == doubt.example]
    rows = [
        [
            escape(markup.clip(doubt.example.row.display)),
            f"{tags(doubt.example.labels, colours)} <b>{doubt.own_probability:.0%}</b>",
            markup.button(
                f"Change to {markup.clip(labels_cell(doubt.said), 32)}",
                "edit",
                op="cell",
                id=doubt.example.id,
                name="label",
                value=labels_cell(doubt.said),
            ),
        ]
        for doubt in standing[:_MAX_LISTED]
    ]
    if not rows:
        return "" if view.findings["doubts"].is_out_of_date else markup.hint("No label looks wrong.")
    caution = "A hard example looks like a wrong one, so read each before you change it."
    if len(standing) > _MAX_LISTED:
        caution += f" The first {_MAX_LISTED} of {len(standing):,} are listed."
    return markup.table(["Text", "Its label, and how likely", ""], rows, "texts") + markup.hint(caution)


def _use_template(visit: Visit, payload: dict[str, Any]) -> None:
    visit.workspace.edit(lambda e: teaching.with_template(e, str(payload.get("value"))), "using a template")


def _use_word(visit: Visit, payload: dict[str, Any]) -> None:
    label, word = str(payload.get("label")), str(payload.get("value"))
    visit.workspace.edit(lambda e: teaching.with_word(e, label, word), "using a word")
