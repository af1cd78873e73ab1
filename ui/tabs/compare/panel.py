"""Compare: the cards, the scoreboard and what stands behind it."""

from functools import partial
from typing import Any

import gradio as gr

from fewshot_core.app.analyses.on_request import ranking
from fewshot_core.app.session.view import View

from ...framework import markup
from ...framework.visits import THRESHOLD, Visit
from ...framework.wiring import Lazy, Updates, Wiring, display
from ..advice import apply
from ..prompt import offered_templates
from .cards import draw_cards, draw_teaching
from .errors import draw_disagreements, draw_errors
from .scoreboard import draw_measures, draw_routing, draw_scoreboard
from .settings import draw_methods

# Notes of a fit that matter too much to stay folded in its card.
_CAUTIONS = ("too few examples", "do not look English")


class ComparePanel:
    def __init__(self) -> None:
        self._cards, self._scoreboard, self._teach = display("cards"), display("scoreboard"), display("teach")
        with gr.Accordion("Methods and variants", open=False, elem_classes="editing"):
            self._methods = display("methods")
        with gr.Accordion("Where the methods go wrong", open=False):
            self._errors, self._disagreements = display("errors"), display("disagreements")
        with gr.Accordion("More measures, and a confidence threshold", open=False):
            self._measures = display("measures")
            self._threshold = gr.Slider(
                0, 0.99, value=THRESHOLD, step=0.01, label="Threshold", elem_id="threshold"
            )
            self._routing = display("routing")
        self.fields, self.displays = [self._threshold], list[Any]()

    def fill(self, visit: Visit) -> Updates:
        return {self._threshold: visit.threshold}

    def draw(self, visit: Visit, view: View) -> Updates:
        scored = view.experiment.run_key, [(card.name, card.fit_key) for card in view.cards if card.score]
        row, earlier = visit.answered_before or (None, None)
        is_that_text = row and view.query and row.display == view.query.display
        notes = dict.fromkeys(note for card in view.cards for note in card.notes)
        cautions = (markup.message(note, "warning") for note in notes if any(c in note for c in _CAUTIONS))
        steps = [card.scoring for card in view.cards]
        return {
            self._cards: draw_cards(view, earlier if is_that_text else None) + "".join(cautions),
            self._scoreboard: Lazy((scored, steps, view.experiment), lambda: draw_scoreboard(view)),
            self._teach: draw_teaching(view),
            self._methods: Lazy(view.experiment, lambda: draw_methods(view.experiment)),
            self._disagreements: Lazy(scored, lambda: draw_disagreements(view)),
            self._errors: Lazy((scored, visit.cell), lambda: draw_errors(view, visit.cell)),
            self._measures: Lazy((scored, view.model), lambda: draw_measures(view)),
            self._routing: Lazy((scored, visit.threshold), lambda: draw_routing(view, visit.threshold)),
        }

    def connect(self, wiring: Wiring) -> None:
        wiring.on([self._threshold.change], _set_threshold, [self._threshold], outputs=[], preprocess=False)
        wiring.on("act", _act, where="query", outputs=[], mode="multiple")
        wiring.on("apply", partial(apply, wiring), where="query")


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
