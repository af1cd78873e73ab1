"""Figures of what was measured: scores, training losses, and scores by template or by setting."""

from collections.abc import Mapping, Sequence
from itertools import cycle
from typing import Any

import numpy as np

from ..evaluation.scoreboard import Scoreboard
from ..evaluation.template_scores import TemplateScores
from ..methods.registry import title_of
from .colours import PALETTE
from .style import ACCENT, DASHES, GRID, INK, SYMBOLS, Figure, axis, figure, literal

# Scores by method's name, then by number of examples or value of a setting.
ScoresByPoint = Mapping[str, Mapping[str, float]]

_SMOOTHED_STEPS = 5
_MOST_STEPS_DRAWN = 200
_ROW_HEIGHT = 26


def scores_figure(board: Scoreboard) -> Figure:
    """Draw each method's score with its 95% interval, beside that of always giving the commonest answer."""
    measure = board.measure
    names = list(board.scores)
    traces = []
    for name, score in board.scores.items():
        value = measure.value(score)
        low, high = measure.interval(score)
        colour = ACCENT if name == board.recommended else INK
        interval = {"array": [high - value], "arrayminus": [value - low], "color": colour, "width": 3}
        traces.append(
            {
                "type": "scatter",
                "mode": "markers",
                "name": literal(title_of(name)),
                "x": [value],
                "y": [literal(title_of(name))],
                "error_x": interval,
                "marker": {"color": colour, "size": 11},
                "hovertext": f"{literal(title_of(name))}: {value:.1%} ({low:.0%} to {high:.0%})",
                "hoverinfo": "text",
            }
        )
    baseline = board.baseline
    line = {"color": INK, "width": 1, "dash": "dot"}
    caption = {"text": "commonest answer", "showarrow": False, "font": {"size": 11}, "yanchor": "bottom"}
    return figure(
        traces,
        62 + _ROW_HEIGHT * len(names),
        showlegend=False,
        margin={"l": 8, "r": 20, "t": 18, "b": 8},
        xaxis=axis(f"{measure.name}, with its 95% interval", tickformat=".0%", range=[0, 1.02]),
        yaxis=_rows_axis([literal(title_of(name)) for name in names]),
        shapes=[
            {"type": "line", "x0": baseline, "x1": baseline, "yref": "paper", "y0": 0, "y1": 1, "line": line}
        ],
        annotations=[{**caption, "x": baseline, "yref": "paper", "y": 1}],
    )


def losses_figure(losses: Mapping[str, Sequence[float]], height: int = 240) -> Figure:
    """Draw each training loss by step, as the mean of the last five steps."""
    traces = []
    for (name, values), colour, dash in zip(losses.items(), cycle(PALETTE), cycle(DASHES)):
        steps = range(0, len(values), max(1, len(values) // _MOST_STEPS_DRAWN))
        recent = (values[max(0, step + 1 - _SMOOTHED_STEPS) : step + 1] for step in steps)
        traces.append(
            {
                "type": "scatter",
                "mode": "lines",
                "name": literal(name),
                "x": [step + 1 for step in steps],
                "y": [round(float(np.mean(window)), 4) for window in recent],
                "line": {"color": colour, "dash": dash, "width": 2},
            }
        )
    return figure(
        traces,
        height,
        showlegend=True,
        xaxis=axis("training step", showgrid=False),
        yaxis=axis("loss", rangemode="tozero"),
    )


def templates_figure(study: TemplateScores) -> Figure:
    """Draw a row for each method, with a point for each template: a short row depends little on it.

    A point's `customdata` is its template.
    """
    rows = list(study.values.values())
    spreads: list[dict[str, Any]] = [
        {
            "type": "scatter",
            "mode": "lines",
            "x": [min(own.values()), max(own.values())],
            "y": [row, row],
            "line": {"color": GRID, "width": 34},
            "hoverinfo": "skip",
            "showlegend": False,
        }
        for row, own in enumerate(rows)
    ]
    # Each template lies at its own height within a row, so that equal scores do not hide each other.
    offsets = np.linspace(-0.2, 0.2, len(study.templates)).round(3).tolist()
    points = []
    for template, offset, colour, symbol in zip(study.templates, offsets, cycle(PALETTE), cycle(SYMBOLS)):
        scored = {row: own[template] for row, own in enumerate(rows) if template in own}
        points.append(
            {
                "type": "scatter",
                "mode": "markers",
                "name": literal(template, 40),
                "x": list(scored.values()),
                "y": [row + offset for row in scored],
                "customdata": [template] * len(scored),
                "marker": {"color": colour, "symbol": symbol, "size": 11},
                "hovertext": [f"{value:.1%} under {literal(template, 60)}" for value in scored.values()],
                "hoverinfo": "text",
            }
        )
    titles = [literal(title_of(name)) + " " for name in study.scores]
    return figure(
        spreads + points,
        70 + 50 * len(rows) + 16 * len(study.templates),
        showlegend=True,
        margin={"l": 8, "r": 20, "t": 8, "b": 8},
        xaxis=axis(study.measure.name, tickformat=".0%", range=[0, 1.02]),
        yaxis=axis(
            tickvals=list(range(len(rows))), ticktext=titles, range=[len(rows) - 0.5, -0.5], showgrid=False
        ),
    )


def series_figure(values: ScoresByPoint, measure: str, varied: str) -> Figure:
    """Draw a line of scores for each method, against the thing that was `varied`."""
    styles = zip(cycle(PALETTE), cycle(DASHES), cycle(SYMBOLS))
    traces = [
        {
            "type": "scatter",
            "mode": "lines+markers",
            "name": literal(title_of(name)),
            "x": [literal(point) for point in own],
            "y": list(own.values()),
            "line": {"color": colour, "dash": dash, "width": 1.5},
            "marker": {"symbol": symbol, "size": 10},
        }
        for (name, own), (colour, dash, symbol) in zip(values.items(), styles, strict=False)
    ]
    return figure(
        traces,
        320,
        showlegend=True,
        xaxis=axis(literal(varied), type="category", showgrid=False),
        yaxis=axis(measure, tickformat=".0%"),
    )


def _rows_axis(titles: list[str]) -> dict[str, Any]:
    """Make an axis with a row for each title, the first at the top."""
    return axis(
        type="category", categoryarray=titles, range=[len(titles) - 0.5, -0.5], showgrid=False, ticksuffix=" "
    )
