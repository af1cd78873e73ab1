"""Part 3, Compare: the cards and the scoreboard."""

from dataclasses import replace
from functools import partial
from typing import Any

import gradio as gr

from fewshot_core.methods.registry import DEFAULT_METHODS, methods
from fewshot_core.workbench.studies import ranking
from fewshot_core.workbench.view import View

from .advice import apply
from .cards import draw_cards
from .prompt import offered_templates
from .scoreboard import draw_disagreements, draw_errors, draw_routing, draw_scoreboard
from .visits import THRESHOLD, Visit
from .wiring import Lazy, Updates, Wiring, display


class ComparePanel:
    def __init__(self) -> None:
        self._cards = display("cards")
        self._methods = gr.CheckboxGroup(
            [(kind.description.title, name) for name, kind in methods().items()],
            value=list(DEFAULT_METHODS),
            label="Methods",
            container=False,
            elem_id="methods",
        )
        self._scoreboard = display("scoreboard")
        with gr.Accordion("Where the methods disagree", open=False):
            self._disagreements = display("disagreements")
        with gr.Accordion("Errors by class", open=False):
            self._errors = display("errors")
        with gr.Accordion("Confidence threshold", open=False):
            self._threshold = gr.Slider(
                0, 0.99, value=THRESHOLD, step=0.01, label="Threshold", elem_id="threshold"
            )
            self._routing = display("routing")
        self.fields = [self._methods, self._threshold]
        self.displays = [self._cards, self._scoreboard, self._disagreements, self._errors, self._routing]

    def fill(self, visit: Visit) -> Updates:
        ticked = [name for name in visit.workspace.experiment.methods if name in methods()]
        return {self._methods: ticked, self._threshold: visit.threshold}

    def draw(self, visit: Visit, view: View) -> Updates:
        scored = view.experiment.run_key, [(card.name, card.fit_key) for card in view.cards if card.score]
        return {
            self._cards: draw_cards(view),
            self._scoreboard: draw_scoreboard(view),
            self._disagreements: Lazy(scored, lambda: draw_disagreements(view)),
            self._errors: Lazy(scored, lambda: draw_errors(view)),
            self._routing: Lazy((scored, visit.threshold), lambda: draw_routing(view, visit.threshold)),
        }

    def connect(self, wiring: Wiring) -> None:
        wiring.on([self._methods.input], _tick, [self._methods], outputs=[])
        wiring.on([self._threshold.change], _set_threshold, [self._threshold], outputs=[], preprocess=False)
        wiring.on("act", _act, where="query", outputs=[], mode="multiple")
        wiring.on("apply", partial(apply, wiring), where="query", mode="multiple")


def _tick(visit: Visit, names: list[str]) -> None:
    absent = [name for name in visit.workspace.experiment.methods if name not in methods()]  # a plug-in's
    ticked = (*(name for name in methods() if name in names), *absent)
    visit.workspace.edit(lambda experiment: replace(experiment, methods=ticked), "choosing methods")


def _set_threshold(visit: Visit, threshold: object) -> None:
    """While a number is being typed, the box may be empty or out of range."""
    if isinstance(threshold, int | float) and 0 <= threshold <= 1:
        visit.threshold = threshold


def _act(visit: Visit, payload: dict[str, Any]) -> None:
    workspace, action, study = visit.workspace, payload.get("action"), str(payload.get("study"))
    if action == "study":
        workspace.study(study, ranking(offered_templates(visit)) if study == "templates" else None)
    elif action in ("confirm", "cancel"):
        (workspace.confirm_study if action == "confirm" else workspace.cancel_study)(study)
    else:
        control = workspace.stop if action == "stop" else workspace.start
        control(str(payload.get("method")), "score" if payload.get("step") == "score" else "fit")
