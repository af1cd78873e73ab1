"""Lays out Compare, and handles its buttons."""

from dataclasses import dataclass
from functools import partial
from typing import Any

from fewshot_core.app.analyses import variants
from fewshot_core.app.analyses.on_request import TEMPLATES
from fewshot_core.app.session.view import View
from fewshot_core.evaluation.experiment import Experiment
from fewshot_core.evaluation.mistakes import scored_rows
from fewshot_core.methods.registry import methods
from fewshot_core.report.document import HtmlReport

from ...charts.images import with_download
from ...charts.labels import stacked
from ...framework import html
from ...framework.downloads import give
from ...framework.html import Markup
from ...framework.visits import Visit
from ...framework.wiring import Lazy, Panel, Updates, Wiring, display
from . import adding
from .cards import draw_cards
from .errors import draw_disagreements, draw_errors
from .scoreboard import draw_scoreboard, draw_training

_NAMED_IN_MIX = 6
_NEXT = "Happy with a method? Save it, label a file or count the themes."


@dataclass
class _MistakesShown:
    method: str = ""
    cell: tuple[str, ...] = ()  # a true label and a predicted one


class ComparePanel(Panel):
    def __init__(self) -> None:
        self._cards = display("cards")
        self._training = display("training")
        self._scoreboard = display("scoreboard")
        self._teach = display("teach")
        self._mix = display("mix")
        self._errors = display("errors")
        self._disagreements = display("disagreements")
        self._methods = display("methods")
        self._report = display("report")
        display("compare-next", html.next_step(_NEXT, "use"))

    def draw(self, visit: Visit, view: View) -> Updates:
        if visit.part != "compare":
            return {}
        shown = visit.kept(_MistakesShown)
        scores = view.experiment, view.scoreboard.scores
        steps = [(card.fit, card.scoring, card.first_score) for card in view.cards]
        cautions = html.join(html.message(note, "warning") for note in view.cautions)
        return {
            self._cards: draw_cards(view, adding.said_before(visit, view)) + cautions,
            self._training: Lazy(steps, lambda: draw_training(view)),
            self._scoreboard: Lazy((scores, steps), lambda: draw_scoreboard(view)),
            self._teach: adding.draw_adding(visit, view),
            self._mix: draw_mixes(view),
            self._errors: Lazy(
                (scores, shown.method, shown.cell),
                lambda: html.fold("Where the methods go wrong", draw_errors(view, shown.method, shown.cell)),
            ),
            self._disagreements: Lazy(
                scores, lambda: html.fold("Where they disagree", draw_disagreements(view))
            ),
            self._methods: Lazy(view.experiment.methods, lambda: _draw_methods(view.experiment)),
            self._report: html.actions(
                html.button("How much does the template matter? →", "look", go="prompt"),
                html.button("Download a report", "manage", "editing", report=True),
            )
            + visit.messages.get("report", ""),
        }

    def connect(self, wiring: Wiring) -> None:
        wiring.on("act", _act, where="query", outputs=[], mode="multiple")
        wiring.on("look", partial(_look, wiring))
        wiring.on("manage", _give_report, where="report")
        wiring.command("method", _choose_method)
        wiring.command("teach", adding.teach, where="teach")
        wiring.command("adopt", adding.adopt, where="teach")


def draw_mixes(view: View) -> Markup:
    """Draw the classes' shares among the examples, and in the unlabelled texts as a method estimates them."""
    card = next((card for card in view.cards if card.mix and not card.is_out_of_date), None)
    if not (card and (mix := card.mix)):
        return Markup()
    colours = html.class_colours(view.experiment)
    largest = sorted(mix.pile, key=lambda label: -mix.pile[label])[:_NAMED_IN_MIX]
    legend = (html.label_tag(label, colours, html.percent(mix.pile[label])) for label in largest)
    about = f"{card.title} finds no clear difference, and leaves its confidences as they are:"
    if mix.is_adjusted:
        about = f"{card.title} adjusts its confidences to the mix of your unlabelled texts:"
    picture = html.fill(
        '<div>{examples}{unlabelled}<p class="hint">{about} {legend}</p></div>',
        examples=stacked("Examples", mix.examples, colours) if view.experiment.train else "",
        unlabelled=stacked("Unlabelled, estimated", mix.pile, colours),
        about=about,
        legend=html.join(legend, " "),
    )
    return with_download(picture, "class-mix")


def report_of(visit: Visit, view: View) -> HtmlReport:
    """Gather the report from what the page already shows, so that the download waits for nothing."""
    scored = [card for card in view.cards if card.score]
    return HtmlReport(
        view.name,
        view.experiment,
        view.scoreboard,
        settings={card.name: card.settings for card in scored},
        losses={card.name: card.losses for card in scored},
        maps={view.mapped: view.map} if view.map else {},
        study=view.findings[TEMPLATES].result,
        saved_texts=visit.sessions.queries(view.session_id) if view.session_id else (),
        hardware=view.model.hardware if view.model else "",
    )


def _draw_methods(experiment: Experiment) -> Markup:
    ticks = (
        html.fill(
            "<div>{}<small>{}</small></div>",
            html.tick(kind.description.title, name in experiment.methods, op="method", method=name),
            kind.description.summary,
        )
        for name, kind in methods().items()
    )
    more = html.button("Variants and settings are under Research", "look", "link", go="research")
    content = html.fill('<div class="ticks">{}</div>{}', html.join(ticks), more)
    return html.fill('<div class="editing">{}</div>', html.fold("Choose methods", content))


def _look(wiring: Wiring, visit: Visit, payload: dict[str, Any]) -> Updates | None:
    shown = visit.kept(_MistakesShown)
    match payload:
        case {"mistakes": True, "value": str(method)}:
            shown.method = method
        case {"cell": [str(truth), str(guess)]}:
            shown.cell = () if shown.cell == (truth, guess) else (truth, guess)
        case {"scored": int(row_id)}:
            for example in scored_rows(visit.workspace.experiment):
                if example.id == row_id:
                    visit.workspace.ask_about(example)
                    return wiring.fill(visit)
    return None


def _give_report(visit: Visit, payload: dict[str, Any]) -> None:
    if payload.get("report"):
        view = visit.workspace.view()
        give(visit, view.name, ".html", report_of(visit, view).html().encode())


def _choose_method(visit: Visit, payload: dict[str, Any]) -> None:
    method = str(payload.get("method"))
    is_chosen = payload.get("value") is True
    visit.workspace.edit(lambda now: variants.choose(now, method, is_chosen), "choosing methods")


def _act(visit: Visit, payload: dict[str, Any]) -> None:
    """Start or stop a study, a fit or a score."""
    workspace = visit.workspace
    study = str(payload.get("study"))
    match action := payload.get("action"):
        case "study":
            workspace.study(study)
        case "confirm":
            workspace.confirm_study(study)
        case "cancel":
            workspace.cancel_study(study)
        case "start" | "stop":
            control = workspace.stop if action == "stop" else workspace.start
            control(str(payload.get("method")), "score" if payload.get("step") == "score" else "fit")
