"""The figure of a datastore before and after feature regularisation (FR)."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from ..core.cells import labels_cell
from ..core.rows import Example, count_labels
from ..explain.maps import Map, Projection
from ..methods.capabilities import Neighbour, Neighbourhood
from .colours import PALETTE, UNKNOWN_COLOUR, Colours
from .style import GRID, SYMBOLS, Figure, figure, literal, wrapped

MAX_LINES = 8
_CLASSES_OF_MANY = 5
# Where each map lies across the figure, and Plotly's suffix for its axes.
_SIDES = {"before": ((0.0, 0.49), ""), "after": ((0.51, 1.0), "2")}


@dataclass(frozen=True)
class _Points:
    """The examples on a map, training ones first, and the classes that have a colour there."""

    examples: Sequence[Example]
    training: int
    colours: Colours

    def label_of(self, example: Example) -> str | None:
        """Return the label whose colour a point has: of several, the first that has one."""
        return next((label for label in self.colours if label in (example.labels or ())), None)


def neighbours_figure(
    drawn: Map,
    train: Sequence[Example],
    held_out: Sequence[Example],
    colours: Colours,
    found: Neighbourhood | None = None,
) -> Figure:
    """Draw both maps side by side: examples as dots, test texts hollow, and the text of `found` as a star.

    A point's `customdata` is its position among `train`, then `held_out`.
    """
    neighbours = {"before": found.before, "after": found.after} if found else {}
    shown = _coloured_classes(count_labels(train), [n for own in neighbours.values() for n in own])
    examples = [*train, *held_out][: len(drawn.before.positions)]
    points = _Points(examples, len(train), {label: colours.get(label, UNKNOWN_COLOUR) for label in shown})
    traces = []
    axes = {}
    titles = []
    for side, (domain, suffix) in _SIDES.items():
        projection = getattr(drawn, side)
        own = _class_traces(projection, points)
        if found and neighbours[side]:
            *lines, star = _query_traces(projection, points, found.row.key, neighbours[side])
            own = [*lines, *own, star]
        for trace in own:
            in_legend = trace.get("showlegend", True) and not suffix
            traces.append({**trace, "xaxis": f"x{suffix}", "yaxis": f"y{suffix}", "showlegend": in_legend})
        axes[f"xaxis{suffix}"] = _frame(anchor=f"y{suffix}", domain=list(domain))
        axes[f"yaxis{suffix}"] = _frame(anchor=f"x{suffix}")
        titles.append(_title(side, projection, suffix))
    return figure(
        traces,
        470,
        annotations=titles,
        margin={"l": 2, "r": 2, "t": 46, "b": 8},
        legend={"orientation": "h", "x": 0.5, "xanchor": "center", "y": -0.01, "yanchor": "top"},
        **axes,
    )


def _coloured_classes(sizes: Mapping[str, int], neighbours: Sequence[Neighbour]) -> list[str]:
    """Return all the classes or, where there are more than colours, the neighbours' few or the largest."""
    if len(sizes) <= len(PALETTE):
        return sorted(sizes)
    weights: dict[str, float] = defaultdict(float, {} if neighbours else sizes)
    for neighbour in neighbours:
        for label in neighbour.example.labels or ():
            weights[label] += neighbour.weight
    return sorted(weights, key=lambda label: -weights[label])[:_CLASSES_OF_MANY]


def _class_traces(projection: Projection, points: _Points) -> list[dict[str, Any]]:
    groups: dict[tuple[str | None, bool], list[int]] = {
        (label, False): [] for label in (None, *points.colours)
    }
    for index, example in enumerate(points.examples):
        groups.setdefault((points.label_of(example), index >= points.training), []).append(index)
    traces = []
    for (label, is_held_out), members in groups.items():
        if not members:
            continue
        colour = points.colours[label] if label else UNKNOWN_COLOUR
        # Colours past the palette are harder to tell apart, so those classes differ in shape too.
        symbol = "circle"
        if label and colour not in PALETTE:
            symbol = SYMBOLS[1 + list(points.colours).index(label) % 4]
        marker = {
            "color": colour,
            "symbol": f"{symbol}-open" if is_held_out else symbol,
            "size": 9 if label else 5,
            "opacity": 0.9 if label else 0.3,
            "line": {"width": 1.5 if is_held_out and label else 0},
        }
        traces.append(
            {
                "type": "scatter",
                "mode": "markers",
                "name": literal(label, 28) if label else "other classes",
                "legendgroup": literal(label or " "),
                "showlegend": not is_held_out,
                **_coordinates([projection.positions[index] for index in members]),
                "marker": marker,
                "customdata": members,
                "hovertext": [_hover(points.examples[index], is_held_out) for index in members],
                "hoverinfo": "text",
            }
        )
    return traces


def _query_traces(
    projection: Projection, points: _Points, key: object, neighbours: Sequence[Neighbour]
) -> list[dict[str, Any]]:
    """Return a line to each of a text's nearest neighbours, and last the text's star."""
    twin = next((index for index, example in enumerate(points.examples) if example.row.key == key), None)
    star = projection.place(neighbours) if twin is None else projection.positions[twin]
    # No hover of their own, so that the points beneath can still be read and clicked.
    inert = {"type": "scatter", "hoverinfo": "skip"}
    traces: list[dict[str, Any]] = []
    for neighbour in neighbours[:MAX_LINES]:
        colour = points.colours.get(points.label_of(neighbour.example) or "", UNKNOWN_COLOUR)
        ends = _coordinates([star, projection.positions[neighbour.index]])
        line = {"color": colour, "width": round(1 + 7 * neighbour.weight, 1)}
        traces.append({**inert, **ends, "mode": "lines", "line": line, "opacity": 0.6, "showlegend": False})
    marker = {"symbol": "star", "size": 22, "color": "#111827", "line": {"color": "white", "width": 1.5}}
    return [
        *traces,
        {**inert, **_coordinates([star]), "mode": "markers", "name": "your text", "marker": marker},
    ]


def _coordinates(positions: Sequence[Sequence[float]]) -> dict[str, list[float]]:
    return {"x": [round(x, 4) for x, _ in positions], "y": [round(y, 4) for _, y in positions]}


def _hover(example: Example, is_held_out: bool) -> str:
    title = labels_cell(example.labels) + (", a test text" if is_held_out else "")
    return f"<b>{literal(title)}</b><br>{wrapped(example.row.display[:400], 50)}"


def _frame(**placing: Any) -> dict[str, Any]:
    """Make an axis that draws only a border, since a projection's units mean nothing."""
    hidden = {"showticklabels": False, "showgrid": False, "zeroline": False}
    return {**hidden, "showline": True, "mirror": True, "linecolor": GRID, **placing}


def _title(side: str, projection: Projection, suffix: str) -> dict[str, Any]:
    text = f"<b>{side.capitalize()} feature regularisation</b>"
    if projection.purity is not None:
        text += f"<br>{projection.purity:.0%} of test texts' neighbours have their label"
    place = {"xref": f"x{suffix} domain", "x": 0, "xanchor": "left", "yref": f"y{suffix} domain", "y": 1}
    return {**place, "yanchor": "bottom", "text": text, "align": "left", "showarrow": False}
