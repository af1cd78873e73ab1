"""Lays out Why: a section for each method, with its answer, its steps and its word importances."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from fewshot_core.app.session.reasons import Reasons
from fewshot_core.app.session.view import Card, View
from fewshot_core.methods.registry import base_of

from ...charts.labels import tags
from ...framework import html
from ...framework.html import Colours, Markup
from ...framework.visits import Visit
from ...framework.wiring import Lazy, Panel, Updates, Wiring, display
from ..compare.cards import FULL_NAMES, summary_of, why_unfitted
from .highlights import draw_highlights
from .steps import draw_steps

_HELD_OUT = (
    "This example was scored by a model that had not seen it, and these are that model's steps. The cards "
    "under Compare have learned from it."
)


@dataclass
class _Shown:
    """What this tab last showed, which stays while the next text is worked out, so that nothing jumps."""

    reasons: dict[str, Reasons] = field(default_factory=dict)  # by the key of the fitted model
    asked_about: str = ""  # the method whose "Why?" was pressed
    presses: int = 0


class WhyPanel(Panel):
    def __init__(self) -> None:
        self._why = display("why")
        display("why-next", html.next_step("See where your text lies among the examples.", "neighbours"))

    def draw(self, visit: Visit, view: View) -> Updates:
        if visit.part != "why":
            return {}
        shown = visit.kept(_Shown)
        states = [(card.fit_key, card.fit, card.is_out_of_date) for card in view.cards]
        signature = view.query, view.experiment, dict(view.reasons), states, shown.presses
        return {
            self._why: Lazy(
                signature, lambda: draw_reasons(view, shown.reasons, shown.asked_about, shown.presses)
            )
        }

    def connect(self, wiring: Wiring) -> None:
        wiring.on("look", _look)
        wiring.before_drawing(_remember)


def draw_reasons(
    view: View, earlier: Mapping[str, Reasons] | None = None, asked_about: str = "", presses: int = 0
) -> Markup:
    """Draw every method's section. The page scrolls to `asked_about` once for each of `presses`."""
    if view.query is None:
        return html.hint("Type a text above, to follow it through each method.")
    colours = html.class_colours(view.experiment)
    sections = []
    for card in (card for card in view.cards if card.fit_key):
        reasons = view.reasons.get(card.name) or Reasons()
        is_busy = not reasons.is_settled
        if is_behind := not (reasons.walkthrough or reasons.problem or reasons.is_held_out):
            reasons = (earlier or {}).get(card.fit_key, reasons)
        state = {
            "data-method": card.name,
            "data-id": card.name,
            "aria-busy": str(is_busy).lower(),
            "class": "behind" if is_behind else None,
            "data-reveal": f"why {presses}" if card.name == asked_about and reasons.walkthrough else None,
        }
        sections.append(
            html.fill("<section {}>{}</section>", html.attributes(state), _section(card, reasons, colours))
        )
    is_held_out = any(reasons.is_held_out for reasons in view.reasons.values())
    return html.fill(
        '{note}<div class="reasons">{sections}</div>{missing}',
        note=html.message(_HELD_OUT if is_held_out else "", "info"),
        sections=html.join(sections),
        missing=html.hint(" ".join(f"{c.title}: {why_unfitted(c)}." for c in view.cards if not c.fit_key)),
    )


def _section(card: Card, reasons: Reasons, colours: Colours) -> Markup:
    answer: str = ""
    if walk := reasons.walkthrough:
        answer = tags(walk.labels, colours)
        if not walk.is_multi_label:
            answer += html.fill(" <b>{}</b>", html.percent(walk.answer.max()))
        body = draw_steps(card, reasons, walk, colours) + draw_highlights(reasons.explanation, colours)
    else:
        waiting = "Fitting without this text…" if reasons.is_held_out else "Working it out…"
        body = html.hint(reasons.problem or waiting)
    full_name = FULL_NAMES.get(base_of(card.name))
    return html.fill(
        "<header><h2>{title} <span>{full_name}</span> <em>{stale}</em></h2>"
        '<p class="label">{answer}</p></header>'
        "{summary}{body}",
        title=card.title,
        full_name=full_name or "",
        stale="out of date" if card.is_out_of_date else "",
        answer=answer,
        summary=html.hint(summary_of(card)),
        body=body,
    )


def _remember(visit: Visit, view: View) -> bool:
    shown = visit.kept(_Shown)
    latest = {card.fit_key: view.reasons.get(card.name) for card in view.cards}
    kept = {key: reasons for key, reasons in shown.reasons.items() if key in latest}
    shown.reasons = kept | {key: own for key, own in latest.items() if own and own.walkthrough}
    return False


def _look(visit: Visit, payload: dict[str, Any]) -> None:
    if "explained" in payload:
        shown = visit.kept(_Shown)
        shown.asked_about = str(payload["explained"])
        shown.presses += 1
