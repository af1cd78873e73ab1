"""Draws a text's labels and their probabilities."""

from collections.abc import Mapping, Sequence

from fewshot_core.core.cells import NONE_OF_THESE

from ..framework import html
from ..framework.html import Colours, Markup

_FEWEST_BARS = 3
_MOST_BARS = 6


def tags(labels: Sequence[str] | None, colours: Colours) -> Markup:
    """Draw each label beside a dot of its colour, or "(none of these)" if there is none."""
    each = [html.label_tag(label, colours) for label in labels or [NONE_OF_THESE]]
    return html.fill('<span class="several">{}</span>', html.join(each, " ")) if len(each) > 1 else each[0]


def bar(name: str, share: float, colour: str) -> Markup:
    """Draw one bar, with its name and percentage on it."""
    return html.fill(
        '<div class="bar" style="--share:{share:.1%};--tone:{colour}">'
        '<span title="{name}">{name}</span><b>{percent}</b></div>',
        share=share,
        colour=colour,
        name=name,
        percent=html.percent(share),
    )


def bars(probabilities: Mapping[str, float], colours: Colours, decided: int = 1) -> Markup:
    """Draw a bar for each class. Of many classes, draw the likeliest, up to one past the `decided` ones."""
    shown = list(probabilities)
    count = min(max(_FEWEST_BARS, decided + 1), _MOST_BARS)
    if len(shown) > count:
        shown = sorted(shown, key=lambda label: -probabilities[label])[:count]
    return html.join(bar(label, probabilities[label], html.colour_of(label, colours)) for label in shown)


def stacked(title: str, shares: Mapping[str, float], colours: Colours) -> Markup:
    """Draw one bar, divided among the classes."""
    described = {label: f"{label} {html.percent(share)}" for label, share in shares.items()}
    pieces = (
        html.fill(
            '<i style="flex:{:.4f};background:{}" title="{}"></i>',
            share,
            html.colour_of(label, colours),
            described[label],
        )
        for label, share in shares.items()
    )
    return html.fill(
        '<div class="stacked"><span>{title}</span>'
        '<div role="img" aria-label="{title}: {all}">{bar}</div></div>',
        title=title,
        all=", ".join(described.values()),
        bar=html.join(pieces),
    )
