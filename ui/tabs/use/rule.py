"""Which classifier is in use, and when it asks a person."""

from typing import Any

from fewshot_core.app.in_use import CLASSIFIER, is_unsettled, why_not_ready, with_rate
from fewshot_core.app.session.view import Card, View
from fewshot_core.deploy.classifier import Classifier
from fewshot_core.deploy.promise import Promise, random_rows_for
from fewshot_core.deploy.trade_off import measured_curve, promises_on_offer

from ...framework import markup
from ...framework.visits import Visit
from ...framework.wiring import Lazy, Updates, Wiring, display
from .curve import curve
from .shared import UsePanel, in_use

_USUAL_RATE = 0.1


class ChoicePanel(UsePanel):
    def __init__(self) -> None:
        self._choice = display("use-choice")

    def connect(self, wiring: Wiring) -> None:
        wiring.on("look", _choose)

    def draw_open(self, visit: Visit, view: View) -> Updates:
        use = in_use(visit)
        if (card := use.card(view)) is None:
            is_coming = any(map(is_unsettled, view.cards)) and "examples" not in view.problems
            nothing = markup.next_step("A classifier needs examples, and a method that is fitted.", "compare")
            return {
                self._choice: markup.hint("The first methods are being fitted.") if is_coming else nothing
            }
        best = view.best
        options = {"": f"Recommended: {best.title}" if best else card.title} if best or not use.chosen else {}
        options |= {other.name: other.title for other in view.cards if other.fit.state != "skipped"}
        choice = markup.choice("Classifier", options, use.chosen, "look", use="method")
        about = markup.escape(_about(card, view))
        return {self._choice: f'<div class="actions">{choice}<span>{about}</span></div>'}


def _choose(visit: Visit, payload: dict[str, Any]) -> None:
    if payload.get("use") == "method":
        in_use(visit).chosen = str(payload.get("value", ""))


def _about(card: Card, view: View) -> str:
    if card.fit.state != "done":
        return why_not_ready(card)
    if card.score is None:
        return "It is not scored yet."
    score, best = card.score, view.recommendation
    reason = f" {best.reason}" if best and best.name == card.name else ""
    return f"{score.value:.1%} {score.measure}.{reason}"


class RulePanel(UsePanel):
    def __init__(self) -> None:
        self._rule = display("use-rule")

    def connect(self, wiring: Wiring) -> None:
        wiring.edit("rate", with_rate, ["value"], "setting the error rate", where="rate")

    def draw_open(self, visit: Visit, view: View) -> Updates:
        use = in_use(visit)
        classifier, refusal = use.classifier(view), visit.messages.get("rate", "")
        if classifier is None:
            return {self._rule: _frame(_waiting(view, use.card(view)), _rate_box(view) + refusal)}
        signature = view.findings[CLASSIFIER].number, classifier.max_error, refusal
        return {self._rule: Lazy(signature, lambda: _rule(classifier, view, refusal))}


def _frame(picture: str, words: str) -> str:
    sides = f"<div>{picture}</div><div>{words}</div>" if picture else f"<div>{words}</div>"
    return f'{markup.heading("When to ask a person")}<div class="sides">{sides}</div>'


def _waiting(view: View, card: Card | None) -> str:
    finding = view.findings.get(CLASSIFIER)
    if card and is_unsettled(card):
        return markup.progress(card.scoring if card.fit.state == "done" else card.fit)
    if not (card and card.fit.state == "done" and finding):
        return ""
    if finding.status.state == "failed":
        return markup.message(finding.status.message, "error")
    return markup.progress(finding.status)


def _rate_box(view: View) -> str:
    rate = view.experiment.max_error
    box = markup.cell(f"{100 * rate:g}" if rate else "", "Errors that you accept, in %", op="rate")
    clear = markup.button("No limit", "edit", op="rate", value="") if rate else ""
    return f'<div class="actions rate"><label>Accept at most {box} % errors</label>{clear}</div>'


def _rule(classifier: Classifier, view: View, refusal: str) -> str:
    measured, offered = measured_curve(classifier), promises_on_offer(classifier)
    picture = curve(measured, offered, classifier.max_error) if measured else ""
    if refusal:  # the last promise must not stand beside a rate that was refused
        return _frame(picture, _rate_box(view) + refusal)
    promise = classifier.promise
    if promise is None:
        words = '<p class="finding">Only off-topic texts are handed over.</p>'
        needed = random_rows_for(_USUAL_RATE, classifier.held_out.rivals)
        if offered:
            words += markup.hint("Pick a point, or type a rate, to hand over the unsure ones too.")
        elif len(held_out := classifier.held_out) >= needed and not (held_out.flaw or held_out.absent):
            words += markup.hint("It errs too often for any rate to be promised. More examples may help.")
        else:
            words += markup.hint(
                "No error rate can be promised yet. That takes random rows with their labels."
            )
            words += _random_rows(view, needed)
    else:
        words = _promised(promise) + _random_rows(view, _still_needed(promise, classifier))
    if classifier.is_multi_label:
        words += markup.hint("An answer is an error if any of its labels is missing or extra.")
    weaker = [notice for notice in classifier.notices if notice.kind == "no-sentence-model"]
    return _frame(picture, _rate_box(view) + words + "".join(markup.message(n, "warning") for n in weaker))


def _promised(promise: Promise) -> str:
    if promise.threshold is None:
        return '<p class="finding">Every text is handed over.</p>' + markup.hint(promise.summary)
    return f'<p class="finding">About {promise.share:.0%} need no person.</p>' + markup.hint(promise.summary)


def _still_needed(promise: Promise, classifier: Classifier) -> int:
    held_out = classifier.held_out
    counted = len(held_out) if not (held_out.flaw or held_out.absent or held_out.pile.weights) else 0
    return max(0, (promise.needed or 0) - counted)


def _random_rows(view: View, count: int) -> str:
    if not count:
        return ""
    if waiting := len(view.experiment.waiting):
        count = min(count, waiting)
        verb = f"Label {markup.count(count, 'random text')}"
        button = markup.button(verb, "edit", "primary", op="random", count=count, go="label")
    else:
        button = markup.button("Add unlabelled texts to draw from", "look", go="texts")
    return f'<div class="actions">{button}</div>'
