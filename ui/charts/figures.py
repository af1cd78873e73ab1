"""Plotly figures, as pure functions. Their backgrounds are clear and their ink grey, to suit any theme."""

import html
import textwrap
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from itertools import cycle

import plotly.graph_objects as go

from fewshot_core.app.analyses.advice import Series
from fewshot_core.core.cells import labels_cell
from fewshot_core.core.rows import Example, Row
from fewshot_core.explain.maps import Projection as Panel
from fewshot_core.methods.capabilities import Neighbour
from fewshot_core.methods.registry import title_of

from ..framework.markup import PALETTE, UNKNOWN_COLOUR, class_colours, clip, colour_of

MAX_LINES = 8
_INK = "#7C8798"
_ACCENT = "#6366F1"
_DASHES = ("dot", "dash", "solid", "dashdot")
_SYMBOLS = ("circle", "square", "diamond", "triangle-up", "cross")


def literal(text: str) -> str:
    """Plotly reads tags such as <b>, but shows &quot; as it stands."""
    return html.escape(text, quote=False).replace("$", "&#36;")


def classes_in_play(sizes: Mapping[str, int], neighbours: Sequence[Neighbour]) -> list[str]:
    """All the classes, or, where there are more than colours, the neighbours' few, or else the largest."""
    if len(sizes) <= len(PALETTE):
        return list(sizes)
    weights: dict[str, float] = defaultdict(float, {} if neighbours else sizes)
    for neighbour in neighbours:
        for label in neighbour.example.labels or ():
            weights[label] += neighbour.weight
    return sorted(weights, key=lambda label: -weights[label])[:5]


def drawn_as(example: Example, in_play: Sequence[str]) -> str | None:
    """The label whose colour a point has: of several, the first that is in play."""
    return next((label for label in in_play if label in (example.labels or ())), None)


def map_figure(
    panel: Panel,
    train: Sequence[Example],
    held_out: Sequence[Example],
    classes: Sequence[str],
    in_play: Sequence[str],
    query: Row | None,
    neighbours: Sequence[Neighbour],
) -> go.Figure:
    """Examples as dots, held-out ones hollow, and the query as a star with lines to its neighbours."""
    points = [*train, *held_out][: len(panel.positions)]
    positions, colours = panel.positions, class_colours(classes)
    figure = go.Figure(layout=_layout(400))
    star = None
    if query and neighbours:
        twin = next((i for i, point in enumerate(points) if point.row.key == query.key), None)
        star = panel.place(neighbours) if twin is None else positions[twin]
        for neighbour in neighbours[:MAX_LINES]:
            x, y = zip(star, positions[neighbour.index], strict=True)
            colour = colour_of(drawn_as(neighbour.example, in_play) or "", colours)
            line = {"color": colour, "width": 1 + 7 * neighbour.weight}
            figure.add_scatter(
                x=x, y=y, mode="lines", line=line, opacity=0.6, hoverinfo="skip", showlegend=False
            )

    groups: dict[tuple[str | None, bool], list[int]] = {(label, False): [] for label in (None, *in_play)}
    for index, point in enumerate(points):
        groups.setdefault((drawn_as(point, in_play), index >= len(train)), []).append(index)
    for (label, is_held_out), members in groups.items():
        if not members:
            continue
        symbol = _SYMBOLS[classes.index(label) // len(PALETTE) % len(_SYMBOLS) if label else 0]
        colour = colours[label] if label else UNKNOWN_COLOUR
        figure.add_scatter(
            x=[positions[i][0] for i in members],
            y=[positions[i][1] for i in members],
            mode="markers",
            name=literal(clip(label, 28)) if label else "other classes",
            legendgroup=str(label and classes.index(label)),
            showlegend=not is_held_out,
            marker={
                "color": colour,
                "symbol": f"{symbol}-open" if is_held_out else symbol,
                "size": 10 if label else 5,
                "opacity": 0.9 if label else 0.3,
                "line": {"width": 2 if is_held_out and label else 0},
            },
            customdata=members,
            hovertext=[_hover(points[i], is_held_out) for i in members],
            hoverinfo="text",
        )
    if query and star is not None:
        marker = {"symbol": "star", "size": 22, "color": "#111827", "line": {"color": "white", "width": 1.5}}
        # No hover of its own, so that the points beneath it can still be read and clicked.
        figure.add_scatter(
            x=[star[0]], y=[star[1]], mode="markers", name="your text", marker=marker, hoverinfo="skip"
        )
    return figure.update_xaxes(visible=False).update_yaxes(visible=False)


def choices_figure(choices: Mapping[int, float]) -> go.Figure:
    names = [f"k = {k}" if k else "model" for k in choices]
    weights = list(choices.values())
    bars = go.Bar(
        x=names, y=weights, text=[f"{w:.0%}" for w in weights], textposition="outside", marker_color=_ACCENT
    )
    figure = go.Figure(bars.update(hoverinfo="skip", cliponaxis=False), _layout(220))
    figure.update_layout(margin={"t": 24, "b": 28}, dragmode=False)
    return figure.update_yaxes(visible=False, range=[0, 1.1 * max(weights, default=1)])


def _hover(example: Example, is_held_out: bool) -> str:
    title = labels_cell(example.labels) + (", held out" if is_held_out else "")
    lines = textwrap.wrap(clip(example.row.display, 300), 50, break_on_hyphens=False)
    return "<br>".join([f"<b>{literal(title)}</b>", *map(literal, lines)])


def _layout(height: int) -> go.Layout:
    return go.Layout(
        template="none",
        height=height,
        autosize=True,
        margin={"l": 8, "r": 8, "t": 8, "b": 8},
        paper_bgcolor="rgba(0,0,0,0)",
        plot_bgcolor="rgba(0,0,0,0)",
        font={"color": _INK, "size": 13},
        legend={"orientation": "h", "x": 0.5, "xanchor": "center", "y": 0, "yanchor": "top"},
        hovermode="closest",
        hoverlabel={"bgcolor": "#1E293B", "font": {"color": "white"}, "align": "left"},
        modebar={"bgcolor": "rgba(0,0,0,0)", "color": _INK, "remove": ["select2d", "lasso2d", "toImage"]},
    )


def templates_figure(series: Series) -> go.Figure:
    """Accuracy by template: the flatter a method's line, the less the template matters to it."""
    figure = _series_figure(series, lambda template: "<br>".join(map(literal, textwrap.wrap(template, 18))))
    return figure.update_xaxes(tickangle=0)


def curve_figure(series: Series) -> go.Figure:
    return _series_figure(series, str).update_xaxes(title="examples per class")


def sweep_figure(series: Series) -> go.Figure:
    return _series_figure(series, literal).update_xaxes(title="value")


def _series_figure(series: Series, name_point: Callable[[str], str]) -> go.Figure:
    """Methods differ by colour, dash and mark."""
    figure = go.Figure(layout=_layout(340))
    styles = zip(cycle(PALETTE), cycle(_DASHES), cycle(_SYMBOLS))
    for (name, values), (colour, dash, symbol) in zip(series.values.items(), styles, strict=False):
        figure.add_scatter(
            x=[name_point(point) for point in values],
            y=list(values.values()),
            name=literal(title_of(name)),
            mode="lines+markers",
            line={"color": colour, "dash": dash, "width": 1.5},
            marker={"symbol": symbol, "size": 10},
        )
    figure.update_layout(legend={"y": 1, "yanchor": "bottom"}, margin={"t": 40})
    figure.update_yaxes(
        title={"text": series.measure, "standoff": 12},
        tickformat=".0%",
        gridcolor="rgba(128,128,128,0.2)",
        automargin=True,
    )
    return figure.update_xaxes(type="category", showgrid=False, automargin=True)
