"""What all figures share. Backgrounds are clear and the ink is grey, to suit a light or a dark page."""

import html
import textwrap
from typing import Any

# A Plotly figure as plain data, {"data": [...], "layout": {...}}, which is far quicker to build than objects.
Figure = dict[str, Any]

INK = "#737E8F"
ACCENT = "#6366F1"
GRID = "rgba(128,128,128,0.2)"
DASHES = ("solid", "dash", "dot", "dashdot")
SYMBOLS = ("circle", "square", "diamond", "triangle-up", "cross", "x", "triangle-down", "pentagon")
_CLEAR = "rgba(0,0,0,0)"


def figure(traces: list[dict[str, Any]], height: int, **layout: Any) -> Figure:
    """Make a figure of `traces` in the shared style. `layout` adds to Plotly's layout, or replaces parts."""
    shared = {
        "height": height,
        "margin": {"l": 8, "r": 8, "t": 8, "b": 8},
        "paper_bgcolor": _CLEAR,
        "plot_bgcolor": _CLEAR,
        "font": {"color": INK, "size": 13, "family": "IBM Plex Sans, system-ui, sans-serif"},
        "legend": {"orientation": "h", "x": 0, "y": 1, "yanchor": "bottom"},
        "hovermode": "closest",
        "hoverlabel": {"bgcolor": "#1E293B", "font": {"color": "white"}, "align": "left"},
    }
    return {"data": traces, "layout": shared | layout}


def axis(title: str = "", **options: Any) -> dict[str, Any]:
    """Make an axis that leaves room for its labels and does not zoom."""
    shared = {"automargin": True, "fixedrange": True, "zeroline": False, "gridcolor": GRID}
    return (
        shared | ({"title": {"text": title, "standoff": 6, "font": {"size": 12}}} if title else {}) | options
    )


def literal(text: str, longest: int = 300) -> str:
    """Escape users' text for Plotly, which reads tags and $ but shows &quot; as it stands."""
    if len(text) > longest:
        text = text[: longest - 1] + "…"
    return html.escape(text, quote=False).replace("$", "&#36;")


def wrapped(text: str, width: int) -> str:
    """Escape users' text for Plotly, in at most six lines of `width` characters."""
    lines = textwrap.wrap(text, width, break_on_hyphens=False, max_lines=6, placeholder="…")
    return "<br>".join(map(literal, lines))
