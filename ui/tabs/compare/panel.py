"""Compare: the cards, the scoreboard and what stands behind it."""

from dataclasses import dataclass, field
from functools import partial
from typing import Any

from fewshot_core.app.analyses import teaching, variants
from fewshot_core.app.analyses.mistakes import scored_rows
from fewshot_core.app.analyses.on_request import ranking
from fewshot_core.app.session.view import View
from fewshot_core.core.inputs import as_rows
from fewshot_core.core.rows import Row
from fewshot_core.evaluation.experiment import Experiment
from fewshot_core.methods.registry import methods

from ...charts.labels import stacked
from ...framework import markup
from ...framework.downloads import give
from ...framework.markup import escape
from ...framework.visits import Visit
from ...framework.wiring import Lazy, Updates, Wiring, display
from ..prompt import offered_templates
from .cards import draw_cards, draw_teaching
from .errors import draw_disagreements, draw_errors
from .report import report
from .scoreboard import draw_scoreboard

_NAMED_IN_MIX = 6
_REPORT_SECONDS = 20  # to wait for the reasons of the query
_NEXT = "Happy with a method? Save it, label a file or count the themes."


@dataclass
class _Looking:
    method: str = ""  # whose mistakes are shown
    cell: tuple[str, ...] = ()  # a true label and a predicted one
    adopted: Row | None = None  # a test text that became an example
    said_before: dict[str, str] = field(default_factory=dict)  # of that text, by method


class ComparePanel:
    def __init__(self) -> None:
        self._cards, self._scoreboard, self._teach = display("cards"), display("scoreboard"), display("teach")
        self._mix, self._errors = display("mix"), display("errors")
        self._disagreements, self._methods = display("disagreements"), display("methods")
        self._report = display("report")
        display("compare-next", markup.next_step(_NEXT, "use"))
        self.fields, self.displays = list[Any](), list[Any]()

    def fill(self, visit: Visit) -> Updates:
        return {}

    def draw(self, visit: Visit, view: View) -> Updates:
        looking = visit.kept(_Looking)
        scored = view.experiment.run_key, [(card.name, card.fit_key) for card in view.cards if card.score]
        is_adopted = looking.adopted and view.query and looking.adopted.key == view.query.key
        cautions = "".join(markup.message(note, "warning") for note in view.cautions)
        steps = [(card.fit, card.scoring) for card in view.cards]
        return {
            self._cards: draw_cards(view, looking.said_before if is_adopted else None) + cautions,
            self._scoreboard: Lazy((scored, steps, view.experiment), lambda: draw_scoreboard(view)),
            self._teach: draw_teaching(view),
            self._report: markup.button("Download a report", "manage", "editing", report=True)
            + visit.messages.get("report", ""),
            self._mix: draw_mixes(view),
            self._errors: Lazy(
                (scored, looking.method, looking.cell),
                lambda: markup.fold(
                    "Where the methods go wrong", draw_errors(view, looking.method, looking.cell)
                ),
            ),
            self._disagreements: Lazy(
                scored, lambda: markup.fold("Where they disagree", draw_disagreements(view))
            ),
            self._methods: Lazy(view.experiment.methods, lambda: _draw_methods(view.experiment)),
        }

    def connect(self, wiring: Wiring) -> None:
        wiring.on("act", _act, where="query", outputs=[], mode="multiple")
        wiring.on("look", partial(_look, wiring))
        wiring.on("manage", _give_report, where="report")
        wiring.command("method", _choose_method)
        wiring.command("teach", _teach)
        wiring.command("adopt", _adopt)


def draw_mixes(view: View) -> str:
    """The classes' shares among the examples, and in the unlabelled texts as a method estimates them."""
    mixes = {card.title: card.mix for card in view.cards if card.mix and not card.is_out_of_date}
    if not mixes:
        return ""
    (title, mix), colours = next(iter(mixes.items())), markup.class_colours(view.experiment.classes)
    largest = sorted(mix.pile, key=lambda label: -mix.pile[label])[:_NAMED_IN_MIX]
    legend = " ".join(markup.label_tag(label, colours, markup.percent(mix.pile[label])) for label in largest)
    about = (
        f"{title} adjusts its confidences to the mix of your unlabelled texts:"
        if mix.is_adjusted
        else f"{title} finds no clear difference, and leaves its confidences as they are:"
    )
    examples = stacked("Examples", mix.examples, colours) if view.experiment.train else ""
    pile = stacked("Unlabelled, estimated", mix.pile, colours)
    return f'{examples}{pile}<p class="hint">{escape(about)} {legend}</p>'


def _draw_methods(experiment: Experiment) -> str:
    ticks = "".join(
        f"<div>{markup.tick(kind.description.title, name in experiment.methods, op='method', method=name)}"
        f"<small>{escape(kind.description.summary)}</small></div>"
        for name, kind in methods().items()
    )
    more = markup.button("Variants and settings are under Research", "look", "link", go="research")
    fold = markup.fold("Choose methods", f'<div class="ticks">{ticks}</div>{more}')
    return f'<div class="editing">{fold}</div>'


def _look(wiring: Wiring, visit: Visit, payload: dict[str, Any]) -> Updates | None:
    looking = visit.kept(_Looking)
    match payload:
        case {"mistakes": True, "value": str(method)}:
            looking.method = method
        case {"cell": [str(truth), str(guess)]}:
            looking.cell = () if looking.cell == (truth, guess) else (truth, guess)
        case {"scored": int(row_id)}:
            for example in scored_rows(visit.workspace.experiment):
                if example.id == row_id:
                    visit.workspace.ask_about(example)
                    return wiring.fill(visit)
    return None


def _give_report(visit: Visit, payload: dict[str, Any]) -> None:
    if payload.get("report"):
        view = visit.workspace.view_with_reasons(_REPORT_SECONDS)
        give(visit, view.name, ".html", report(view).encode())


def _choose_method(visit: Visit, payload: dict[str, Any]) -> None:
    method, is_chosen = str(payload.get("method")), payload.get("value") is True
    visit.workspace.edit(lambda e: variants.choose(e, method, is_chosen), "choosing methods")


def _teach(visit: Visit, payload: dict[str, Any]) -> None:
    (row,) = as_rows([payload.get("fields", {})])
    visit.workspace.edit(lambda e: teaching.taught(e, row, str(payload.get("value"))), "adding an example")
    labels = "; ".join(teaching.labels_of(visit.workspace.experiment, row))
    visit.messages["query"] = markup.hint(f'"{markup.clip(row.display, 60)}" is now an example of {labels}.')


def _adopt(visit: Visit, payload: dict[str, Any]) -> None:
    """A test example becomes a training one and the query, and the cards show what was said of it before."""
    view, looking = visit.workspace.view(), visit.kept(_Looking)
    example = teaching.test_numbered(view.experiment, payload.get("id"))
    looking.adopted, looking.said_before = example.row, teaching.said_of(view, example)
    visit.workspace.edit(lambda e: teaching.moved_into_training(e, example), "adding an example")
    visit.workspace.ask(example.row.as_dict())


def _act(visit: Visit, payload: dict[str, Any]) -> None:
    workspace, action, study = visit.workspace, payload.get("action"), str(payload.get("study"))
    if action == "study":
        workspace.study(study, ranking(offered_templates(visit)) if study == "templates" else None)
    elif action in ("confirm", "cancel"):
        (workspace.confirm_study if action == "confirm" else workspace.cancel_study)(study)
    elif action in ("start", "stop"):
        control = workspace.stop if action == "stop" else workspace.start
        control(str(payload.get("method")), "score" if payload.get("step") == "score" else "fit")
