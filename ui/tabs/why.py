"""Why: the words, passages, sources and examples behind each method's answer."""

from collections.abc import Sequence
from typing import Any

from fewshot_core.app.session.reasons import Reasons
from fewshot_core.app.session.view import Card, View
from fewshot_core.core.deciding import likeliest
from fewshot_core.core.rows import Example
from fewshot_core.explain.tuning import Contrast, Movement
from fewshot_core.methods.explanation import Explanation

from ..charts.drawings import scatter
from ..charts.labels import bars, tags
from ..framework import markup
from ..framework.markup import Colours, escape
from ..framework.visits import Visit
from ..framework.wiring import Frame, Panel, Updates, Wiring, display
from .compare.cards import why_unfitted

_HELD_OUT = (
    "This example was scored by a fit that had not seen it, and these are that fit's reasons. The cards "
    "under Compare have learned from it."
)
_SHOWN_EXAMPLES, _SHOWN_PARTS, _SHOWN_LABELS = 4, 8, 4
_FAINTEST = 0.1


def build(frame: Frame) -> list[Panel]:
    return [WhyPanel()]


class WhyPanel:
    def __init__(self) -> None:
        self._why, self.fields, self.displays = display("why"), list[Any](), list[Any]()
        display("why-next", markup.next_step("See where your text lies among the examples.", "neighbours"))

    def fill(self, visit: Visit) -> Updates:
        return {}

    def draw(self, visit: Visit, view: View) -> Updates:
        return {self._why: draw_reasons(view)} if visit.part == "why" else {}

    def connect(self, wiring: Wiring) -> None:
        """It only shows."""


def draw_reasons(view: View) -> str:
    if view.query is None:
        return markup.hint("Type a text above, to see why it gets its label.")
    colours = markup.class_colours(view.experiment.classes)
    cards = [card for card in view.cards if card.fit_key]
    others = (card for card in view.cards if not card.fit_key)
    missing = " ".join(f"{card.title}: {why_unfitted(card)}." for card in others)
    sections = "".join(_section(card, view.reasons.get(card.name), colours) for card in cards)
    is_held_out = any(reasons.is_held_out for reasons in view.reasons.values())
    note = markup.message(_HELD_OUT, "info") if is_held_out else ""
    return f'{note}{_guide(view, colours)}<div class="reasons">{sections}</div>{markup.hint(missing)}'


def _guide(view: View, colours: Colours) -> str:
    """Its sample mark has the colour of those in the first card."""
    labels = (reasons.explanation.label for reasons in view.reasons.values() if reasons.explanation)
    return (
        f'<p class="hint guide" style="--label:{markup.colour_of(next(labels, ""), colours)}">Each word was '
        'left out in turn, or each sentence of a long text. It speaks <mark class="for">for the label</mark>'
        ', in its colour, if the label then became less likely, and <mark class="against">against it</mark> '
        "if more.</p>"
    )


def _section(card: Card, reasons: Reasons | None, colours: Colours) -> str:
    heading = escape(card.title)
    if reasons and (found := reasons.explanation):
        heading += f": {tags(found.labels, colours)}"
        if found.threshold is None:
            heading += f" <b>{escape(markup.percent(found.probabilities.max()))}</b>"
        body = _reasons(reasons, found, colours)
    elif reasons and reasons.problem:
        body = markup.hint(reasons.problem)
    else:
        body = markup.hint(
            "Fitting without this text…" if reasons and reasons.is_held_out else "Working it out…"
        )
    stale = "<em>out of date</em>" if card.is_out_of_date else ""
    is_busy = not (reasons and reasons.is_settled)
    state = f'data-method="{escape(card.name)}" aria-busy="{str(is_busy).lower()}"'
    return f"<section {state}><h2>{heading} {stale}</h2>{body}</section>"


def _reasons(reasons: Reasons, found: Explanation, colours: Colours) -> str:
    blocks = [_for_label(found, label, colours) for label in found.labels[:_SHOWN_LABELS] or [found.label]]
    if found.unmeasured:
        blocks.append(
            markup.hint(f"Measured {len(found.marks)} of {len(found.marks) + len(found.unmeasured)}…")
        )
    if found.parts:
        blocks.append(_sources(found, colours))
    else:
        blocks.append(bars(dict(zip(found.classes, found.probabilities.tolist(), strict=True)), colours))
    if found.neighbours:
        votes = [
            [*_example(n.example, colours), f"{n.weight:.0%}"] for n in found.neighbours[:_SHOWN_EXAMPLES]
        ]
        blocks.append(markup.table(["Most similar examples", "Label", "Vote"], votes, "texts"))
    elif reasons.contrast:
        blocks.append(_contrast(reasons.contrast, reasons.examples, colours))
    elif reasons.similar:
        rows = (_example(example, colours) for example in reasons.similar)
        blocks.append(markup.table(["Examples that it finds similar", "Label"], rows, "texts"))
    if reasons.movement:
        blocks.append(_movement(reasons.movement, reasons.examples, colours))
    return "".join(blocks)


def _for_label(found: Explanation, label: str, colours: Colours) -> str:
    column, title = found.classes.index(label), ""
    if found.threshold is not None:
        tag = markup.label_tag(label, colours, markup.percent(found.probabilities[column]))
        title = f"<h3>{'' if found.labels else 'The nearest is '}{tag}</h3>"
    texts = (_marked(found, field, column, colours) for field in ("text", "text_b") if found.row.get(field))
    return title + _passages(found, label, colours) + "".join(texts)


def _marked(found: Explanation, field: str, column: int, colours: Colours) -> str:
    text, pieces, done = found.row.get(field) or "", [], 0
    strongest = max([_FAINTEST, *(abs(mark.effects[column]) for mark in found.marks)])
    for mark in (mark for mark in found.marks if mark.span.field == field):
        effect = mark.effects[column]
        if (strength := abs(effect) / strongest) >= _FAINTEST:
            side = "for" if effect > 0 else "against"
            attributes = f'class="{side}" style="--share:{strength:.0%}" title="{side}, {effect:+.2f}"'
            pieces.append(escape(text[done : mark.span.start]))
            pieces.append(f"<mark {attributes}>{escape(mark.span.text_in(found.row))}</mark>")
            done = mark.span.end
    tone = markup.colour_of(found.classes[column], colours)
    return f'<p class="marked" tabindex="0" style="--label:{tone}">{"".join(pieces)}{escape(text[done:])}</p>'


def _passages(found: Explanation, label: str, colours: Colours) -> str:
    """A bar for each window of a long text: how likely the label is from that passage alone."""
    if (deciding := found.deciding_passage(label)) is None:
        return ""
    column, number = found.classes.index(label), found.passages.index(deciding) + 1
    columns = ""
    for passage in found.passages:
        style, share = "decided" if passage is deciding else "", f"{passage.probabilities[column]:.0%}"
        opening = escape(markup.clip(passage.span.text_in(found.row), 80))
        columns += f'<i class="{style}" style="--share:{share}" title="{share}: {opening}"></i>'
    about = (
        f"Passage {number} of {len(found.passages)} speaks most for {label}, with "
        f"{markup.percent(deciding.probabilities[column])} by itself: "
        f"“{markup.clip(deciding.span.text_in(found.row).strip(), 140)}”"
    )
    tone = markup.colour_of(label, colours)
    return f'<div class="passages"><div style="--tone:{tone}">{columns}</div>{markup.hint(about)}</div>'


def _sources(found: Explanation, colours: Colours) -> str:
    rows = []
    for part in found.parts[:_SHOWN_PARTS]:
        best = int(likeliest(part.probabilities))
        says = markup.label_tag(found.classes[best], colours, markup.percent(part.probabilities[best]))
        share = f'<span class="meter" style="--share:{part.weight:.0%}">{part.weight:.0%}</span>'
        rows.append([escape(part.name), share, says])
    return markup.table(["What it listens to", "Share", "Says"], rows, "texts")


def _example(example: Example, colours: Colours) -> list[str]:
    return [escape(markup.clip(example.row.display, 160)), tags(example.labels, colours)]


def _contrast(contrast: Contrast, examples: Sequence[Example], colours: Colours) -> str:
    roles = [(contrast.anchor, "most like your text"), (contrast.pulled_towards, "pulled towards")]
    roles += [(number, "pushed from") for number in contrast.pushed_from[:2]]
    rows = [[*_example(examples[number], colours), role] for number, role in roles if number is not None]
    return markup.table(["In its last training step", "Label", "Role"], rows, "texts")


def _movement(moved: Movement, examples: Sequence[Example], colours: Colours) -> str:
    tones = [markup.colour_of(next(iter(examples[n].labels or ()), ""), colours) for n in moved.numbers]
    figures = (
        f"<figure>{scatter(points, tones, about)}<figcaption>{markup.hint(about)}</figcaption></figure>"
        for points, about in (
            (moved.before, "Your examples before tuning (PCA)"),
            (moved.after, "After tuning on them"),
        )
    )
    return f'<div class="pair">{"".join(figures)}</div>'
