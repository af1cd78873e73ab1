"""A text's labels and their probabilities, as HTML."""

from collections.abc import Mapping, Sequence

from fewshot_core.core.cells import NONE_OF_THESE

from ..framework import markup
from ..framework.markup import Colours, escape

_FEWEST_BARS, _MOST_BARS = 3, 6


def tags(labels: Sequence[str] | None, colours: Colours) -> str:
    each = [markup.label_tag(label, colours) for label in labels or [NONE_OF_THESE]]
    return f'<span class="several">{" ".join(each)}</span>' if len(each) > 1 else each[0]


def bars(probabilities: Mapping[str, float], colours: Colours, decided: int = 1) -> str:
    """Few classes keep their order. Of many, the likeliest are shown, with one past the `decided` ones."""
    shown, count = list(probabilities), min(max(_FEWEST_BARS, decided + 1), _MOST_BARS)
    if len(shown) > count:
        shown = sorted(shown, key=lambda label: -probabilities[label])[:count]
    return "".join(
        f'<div class="bar" style="--share:{probabilities[label]:.1%};'
        f'--tone:{markup.colour_of(label, colours)}">'
        f'<span title="{escape(label)}">{escape(label)}</span>'
        f"<b>{escape(markup.percent(probabilities[label]))}</b></div>"
        for label in shown
    )


def stacked(title: str, shares: Mapping[str, float], colours: Colours) -> str:
    """One bar, divided among the classes."""
    described = {label: f"{label} {markup.percent(share)}" for label, share in shares.items()}
    pieces = "".join(
        f'<i style="flex:{share:.4f};background:{markup.colour_of(label, colours)}" '
        f'title="{escape(described[label])}"></i>'
        for label, share in shares.items()
    )
    name = escape(f"{title}: {', '.join(described.values())}")
    bar = f'<div role="img" aria-label="{name}">{pieces}</div>'
    return f'<div class="stacked"><span>{escape(title)}</span>{bar}</div>'
