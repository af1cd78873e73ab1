"""Panels for the studies that run on request, such as suggested label words and suspected label errors."""

from collections.abc import Callable
from typing import Any

from fewshot_core.app.analyses import teaching
from fewshot_core.app.session.view import Finding, View
from fewshot_core.core.cells import labels_cell
from fewshot_core.core.progress import describe_duration
from fewshot_core.explain.doubtful_labels import Doubt

from ..charts.labels import tags
from ..framework import html
from ..framework.html import Markup
from ..framework.visits import Visit
from ..framework.wiring import Lazy, Panel, Updates, Wiring, display

_MAX_LISTED = 30


def study_button(name: str, text: str, action: str = "study", style: str = "primary") -> Markup:
    return html.button(text, "act", style, action=action, study=name)


def study_controls(name: str, finding: Finding | None, verb: str) -> Markup:
    """Draw what a study's state calls for: the button `verb`, its progress, its estimate or its error."""
    if finding is None:
        return study_button(name, verb) if verb else Markup()
    status = finding.status
    if status.state in ("running", "pending"):
        stop = study_button(name, "Stop", "cancel", "")
        return html.fill('<div class="working">{}{}</div>', html.progress(status), stop)
    if status.state == "waiting":
        ask = html.message(f"This takes about {describe_duration(status.seconds)}.", "warning")
        go_ahead = study_button(name, "Go ahead", "confirm")
        return ask + html.actions(go_ahead, study_button(name, "Cancel", "cancel", ""))
    if status.state != "done":
        return html.message(status.message or "Stopped.", "error") + study_button(name, "Try again")
    stale = "Out of date: from before your latest edit." if finding.is_out_of_date else ""
    return html.message(stale, "warning") + (study_button(name, verb, style="") if verb else "")


class AdvicePanel(Panel):
    """One study on the tab `part`: what it is for, its button, and its result. A `title` folds it away."""

    def __init__(
        self,
        name: str,
        part: str,
        about: str,
        verb: str,
        result: Callable[[Any, View], Markup],
        title: str = "",
    ) -> None:
        self._name = name
        self._part = part
        self._about = about
        self._verb = verb
        self._result = result
        self._title = title
        self._region = display(f"{name}-study")

    def draw(self, visit: Visit, view: View) -> Updates:
        if visit.part != self._part:
            return {}
        finding = view.findings.get(self._name)
        return {self._region: Lazy((finding, view.experiment), lambda: self._draw(finding, view))}

    def connect(self, wiring: Wiring) -> None:
        wiring.edit("use word", teaching.with_word, ["class_id", "word", "value"], "using a word", "words")

    def _draw(self, finding: Finding | None, view: View) -> Markup:
        content = html.fill(
            '{about}<div id="{name}-controls">{controls}</div><div id="{name}-result">{result}</div>',
            about=html.hint(self._about),
            name=self._name,
            controls=study_controls(self._name, finding, self._verb),
            result=self._result(finding.result, view) if finding and finding.result is not None else "",
        )
        return html.fold(self._title, content) if self._title else content


def word_advice() -> AdvicePanel:
    about = "The words that the model finds most typical of each class, under your first template."
    return AdvicePanel("words", "prompt", about, "Suggest words", _words, "Suggest label words")


def label_advice() -> AdvicePanel:
    about = "Lists the examples that Blend, fitted on all the others, would label differently."
    return AdvicePanel("doubts", "texts", about, "Check the labels", _doubts, "Labels that look wrong")


def _words(suggested: dict[str, tuple[str, ...]], view: View) -> Markup:
    colours = html.class_colours(view.experiment)
    classes = [own for own in view.experiment.class_list if own.name in suggested]
    rows = []
    for own in classes:
        in_use = own.label_words or ()
        buttons = [
            html.button(
                word,
                "edit",
                "chosen" if word in in_use else "",
                op="use word",
                class_id=own.id,
                word=word,
                value=word not in in_use,
            )
            for word in suggested[own.name]
        ]
        rows.append(
            [html.label_tag(own.name, colours), html.actions(*buttons) if buttons else "No word stands out."]
        )
    header = ["Class", "Click a word to add it to the class's words, or to take it out"]
    return html.table(header, rows, ids=[own.id for own in classes])


def _doubts(doubts: tuple[Doubt, ...], view: View) -> Markup:
    colours = html.class_colours(view.experiment)
    train = {example.id: example for example in view.experiment.train}
    standing = [doubt for doubt in doubts if train.get(doubt.example.id) == doubt.example]
    if not standing:
        return Markup() if view.findings["doubts"].is_out_of_date else html.hint("No label looks wrong.")
    listed = standing[:_MAX_LISTED]
    rows = []
    for doubt in listed:
        said = labels_cell(doubt.said)
        change = f"Change to {html.clip(said, 32)}"
        rows.append(
            [
                html.clip(doubt.example.row.display),
                html.fill("{} <b>{:.0%}</b>", tags(doubt.example.labels, colours), doubt.own_probability),
                html.button(change, "edit", op="cell", id=doubt.example.id, name="label", value=said),
            ]
        )
    caution = "A hard example looks like a wrong one, so read each before you change it."
    if len(standing) > _MAX_LISTED:
        caution += f" The first {_MAX_LISTED} of {len(standing):,} are listed."
    header = ["Text", "Its label, and how likely", "Suggestion"]
    return html.table(header, rows, "texts", [doubt.example.id for doubt in listed]) + html.hint(caution)
