"""Chooses the classifier that the tab uses. The choice is saved with the session."""

from fewshot_core.app.session.view import View
from fewshot_core.app.use.in_use import InUse, default_card, is_unsettled, why_not_ready, with_choice
from fewshot_core.methods.registry import title_of

from ...framework import html
from ...framework.visits import Visit
from ...framework.wiring import Updates, Wiring, display
from .shared import UsePanel, in_use

_RESTORED = "(restored)"  # no method has this name


class ChoicePanel(UsePanel):
    def __init__(self) -> None:
        self._choice = display("use-choice")

    def connect(self, wiring: Wiring) -> None:
        wiring.edit("classifier", with_choice, ["value"], "choosing the classifier", where="classifier")
        wiring.before_drawing(_prepare)

    def draw_open(self, visit: Visit, view: View) -> Updates:
        use = in_use(visit)
        is_coming = any(map(is_unsettled, view.cards)) and "examples" not in view.problems
        if not (use.card(view) or is_coming):
            needs = "A classifier needs examples, and a method that is fitted."
            return {self._choice: html.next_step(needs, "compare")}
        titles = {"": _default_title(view)}
        titles |= {card.name: card.title for card in view.cards if card.fit.state != "skipped"}
        chosen = view.experiment.setup.chosen_method
        if version := use.restored(view):
            chosen = _RESTORED
            titles[_RESTORED] = f"Version {version.number}: {title_of(version.method)}"
        choice = html.choice(
            "Classifier", titles, chosen if chosen in titles else "", "edit", op="classifier"
        )
        return {self._choice: html.actions(choice, html.fill("<span>{}</span>", _about(use, view)))}


def _prepare(visit: Visit, view: View) -> None:
    if visit.part == "use":
        in_use(visit).prepare(view)


def _default_title(view: View) -> str:
    if view.best:
        return f"Recommended: {view.best.title}"
    if card := default_card(view):
        return f"Automatic: {card.title}"
    return "The best, once all are scored"


def _about(use: InUse, view: View) -> str:
    if use.restored(view):
        return "It answers as it did when it was saved, until you change the examples, settings or tests."
    card = use.card(view)
    if card is None:
        return f"{view.scoreboard.advice} Wait, or choose one yourself.".strip()
    if card.fit.state != "done":
        return why_not_ready(card)
    if card.score is None:
        return "It is not scored yet."
    if card is default_card(view):
        return view.scoreboard.advice
    measure = view.scoreboard.measure
    return f"{measure.value(card.score):.1%} {measure.name}."
