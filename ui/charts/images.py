"""Puts a chart into the page, with buttons that save it as an image. charts.js does the rest."""

import json
from typing import Any

from fewshot_core.plots.style import Figure

from ..framework import html


def with_download(picture: html.Markup, name: str) -> html.Markup:
    """Add buttons that save `picture`, which is one element of HTML or SVG, as `name`.png or `name`.svg."""
    buttons = (
        html.fill(
            '<button type="button" data-image="{0}" aria-label="Save the chart as {1}">{1}</button>',
            suffix,
            suffix.upper(),
        )
        for suffix in ("png", "svg")
    )
    return html.fill(
        '<div data-chart="{}">{}<div class="formats editing">{}</div></div>',
        name,
        picture,
        html.join(buttons),
    )


def plot(
    figure: Figure, about: str, name: str, pick: dict[str, Any] | None = None, revision: str = ""
) -> html.Markup:
    """Draw a Plotly figure. `about` describes it to screen readers, and `name` is that of its image file.

    `pick` comes from `picking`. The user's zoom stays for as long as `revision` is the same.
    """
    attributes = {
        "role": "img",
        "aria-label": about,
        "style": f"min-height:{figure['layout']['height']}px",
        "data-revision": revision or name,
        "data-pick": json.dumps(pick) if pick else None,
        "data-figure": json.dumps(figure, separators=(",", ":")),
    }
    return with_download(html.fill("<fewshot-plot {}></fewshot-plot>", html.attributes(attributes)), name)


def picking(event: html.Event, field: str, **payload: object) -> dict[str, Any]:
    """Say that a click on a point sends `payload`, with the point's `customdata` as `field`."""
    return {"event": event, "field": field, "payload": payload}
