"""The panel that sets the accepted error rate, and says how many texts then need a person."""

from fewshot_core.app.session.view import Card, View
from fewshot_core.app.use.in_use import CLASSIFIER, is_unsettled, with_rate
from fewshot_core.deploy.classifier import Classifier
from fewshot_core.deploy.promise import Promise
from fewshot_core.deploy.trade_off import measured_curve, promises_on_offer

from ...framework import html
from ...framework.visits import Visit
from ...framework.wiring import Lazy, Updates, Wiring, display
from .curve import curve
from .shared import UsePanel, in_use

_USUAL_RATE = 0.1  # the rate that random rows are asked for while the user has named none


class RulePanel(UsePanel):
    def __init__(self) -> None:
        self._rule = display("use-rule")

    def connect(self, wiring: Wiring) -> None:
        wiring.edit("rate", with_rate, ["value"], "setting the error rate", where="rate")

    def draw_open(self, visit: Visit, view: View) -> Updates:
        use = in_use(visit)
        classifier = use.classifier(view)
        refusal = visit.messages.get("rate", "")
        if classifier is None:
            return {self._rule: _frame(_waiting(view, use.card(view)), _rate_box(view), refusal)}
        signature = view.findings[CLASSIFIER].number, classifier.max_error, refusal
        return {self._rule: Lazy(signature, lambda: _rule(classifier, view, refusal))}


def _frame(picture: str, *words: str) -> html.Markup:
    sides = [picture, html.join(words)] if picture else [html.join(words)]
    return html.fill(
        '{}<div class="sides">{}</div>',
        html.heading("When to ask a person"),
        html.join(html.fill("<div>{}</div>", side) for side in sides),
    )


def _waiting(view: View, card: Card | None) -> html.Markup:
    """Draw the progress of whatever the classifier is waiting for, or why it failed."""
    finding = view.findings.get(CLASSIFIER)
    if card and is_unsettled(card):
        return html.progress(card.scoring if card.fit.state == "done" else card.fit)
    if not (card and card.fit.state == "done" and finding):
        return html.Markup()
    if finding.status.state == "failed":
        return html.message(finding.status.message, "error")
    return html.progress(finding.status)


def _rate_box(view: View) -> html.Markup:
    rate = view.experiment.max_error
    return html.fill(
        '<div class="actions rate"><label>Accept at most {} % errors</label>{}</div>',
        html.cell(f"{100 * rate:g}" if rate else "", "Errors that you accept, in %", op="rate"),
        html.button("No limit", "edit", op="rate", value="") if rate else "",
    )


def _rule(classifier: Classifier, view: View, refusal: str) -> html.Markup:
    measured = measured_curve(classifier)
    offered = promises_on_offer(classifier)
    picture = curve(measured, offered, classifier.max_error) if measured else ""
    if refusal:  # the last guarantee must not stand beside a rate that was refused
        return _frame(picture, _rate_box(view), refusal)
    promise = classifier.promise or classifier.promise_at(_USUAL_RATE)
    words = _with_rate(promise) if classifier.promise else _without_rate(promise, bool(offered))
    words.append(_random_rows(view, _still_needed(promise, classifier)))
    if classifier.is_multi_label:
        words.append(html.hint("An answer is an error if any of its labels is missing or extra."))
    words += [html.message(n, "warning") for n in classifier.notices if n.kind == "no-sentence-model"]
    return _frame(picture, _rate_box(view), *words)


def _with_rate(promise: Promise) -> list[html.Markup]:
    is_none = promise.threshold is None
    finding = "Every text is sent for review." if is_none else f"About {promise.share:.0%} need no review."
    return [_finding(finding), html.hint(promise.summary)]


def _without_rate(usual: Promise, has_offers: bool) -> list[html.Markup]:
    """Say what happens without an error rate, and what the guarantee `usual` would take."""
    hints = ["Pick a point, or type a rate, to send the unsure ones too."] if has_offers else []
    rate = f"at most {usual.max_error:.0%} errors"
    if usual.needed:
        hints.append(f"A guarantee of {rate} takes about {usual.needed:,} random texts with their labels.")
    elif usual.threshold is None:
        hints.append(f"It errs too often for a guarantee of {rate}. More examples may help.")
    return [_finding("Only off-topic texts are sent for review."), html.hint(" ".join(hints))]


def _finding(text: str) -> html.Markup:
    return html.fill('<p class="finding">{}</p>', text)


def _still_needed(promise: Promise, classifier: Classifier) -> int:
    """Return how many more random rows the guarantee needs, beyond those that already count."""
    held_out = classifier.held_out
    counted = 0 if held_out.flaw or held_out.absent or held_out.shift.weights else len(held_out)
    return max(0, (promise.needed or 0) - counted)


def _random_rows(view: View, count: int) -> html.Markup:
    """Draw the button that leads to labelling `count` random texts."""
    if not count:
        return html.Markup()
    if waiting := len(view.experiment.waiting):
        count = min(count, waiting)
        verb = f"Label {html.count(count, 'random text')}"
        return html.actions(html.button(verb, "edit", "primary", op="random", count=count, go="label"))
    return html.actions(html.button("Add unlabelled texts to draw from", "look", go="texts"))
