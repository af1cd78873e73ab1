"""Small pictures as inline SVG, which need no plotting library in the browser."""

import math
from collections.abc import Mapping, Sequence
from itertools import accumulate

import numpy as np

from fewshot_core.evaluation.metrics import Score

from ..framework.markup import clip, escape

_WIDTH, _LEFT, _TOP, _BOTTOM = 460, 40, 10, 146
_LINE, _LETTER, _LONGEST_NAME = 17, 8, 24
_CURVE_STYLES = ("", "5 3", "1 3")
_SIDE = 240


def milliseconds(score: Score) -> str:
    """Per text."""
    time = 1000 * score.seconds_per_text
    return f"{time:,.0f} ms" if time >= 0.5 else "under 1 ms"


def score_against_time(scores: Mapping[str, Score], best: str) -> str:
    """Each method's score with its interval, by its time per text on a scale of ratios.

    The names stand in a column of their own, in the order of the scores, so that none can meet another.
    """
    if not scores:
        return ""
    ranked = sorted(scores, key=lambda title: -scores[title].value)
    names = [clip(title, _LONGEST_NAME) for title in ranked]
    right = _WIDTH - 22 - _LETTER * max(map(len, names))
    bottom = max(_BOTTOM, _TOP + _LINE * len(scores))
    times = {title: math.log10(max(1.0, 1000 * score.seconds_per_text)) for title, score in scores.items()}
    first, last = min(times.values()) - 0.2, max(times.values()) + 0.2
    lowest = min(0.8, math.floor(10 * min(score.interval[0] for score in scores.values())) / 10)

    def x(time: float) -> float:
        return round(_LEFT + (right - _LEFT) * (time - first) / (last - first), 1)

    def y(value: float) -> float:
        return round(bottom - (bottom - _TOP) * (value - lowest) / (1 - lowest), 1)

    parts = [
        f'<path class="grid" d="M{_LEFT} {y(n / 100)}H{right}"/>'
        f'<text x="{_LEFT - 5}" y="{y(n / 100) + 4}" text-anchor="end">{n}%</text>'
        for n in range(100, round(100 * lowest) - 1, -20 if lowest < 0.5 else -10)
    ]
    ticks = (step * 10**power for power in range(6) for step in ((1, 2, 5) if last - first < 2 else (1,)))
    parts += [
        f'<text x="{x(math.log10(tick))}" y="{bottom + 16}" text-anchor="middle">{tick:,}</text>'
        for tick in ticks
        if first <= math.log10(tick) <= last
    ]
    middle = (_LEFT + right) / 2
    parts.append(f'<text x="{middle}" y="{bottom + 31}" text-anchor="middle">milliseconds per text</text>')
    lines = spread_out([y(scores[title].value) for title in ranked], _LINE, bottom)
    for title, name, line in zip(ranked, names, lines, strict=True):
        left, level, (low, high) = x(times[title]), y(scores[title].value), scores[title].interval
        parts.append(
            f'<g class="{"best" if title == best else ""}"><path d="M{left} {y(low)}V{y(high)}"/>'
            f'<path class="leader" d="M{left} {level}H{right}L{right + 14} {line}"/>'
            f'<circle cx="{left}" cy="{level}" r="4.5"/>'
            f'<text x="{right + 18}" y="{line + 4}">{escape(name)}</text></g>'
        )
    about = "Each score, with its 95% interval, against time per text. The table has the same figures."
    return _svg("chart", _WIDTH, bottom + 34, about, "".join(parts))


def spread_out(wanted: Sequence[float], gap: float, most: float) -> list[float]:
    """Rising places, moved just enough to be `gap` apart and to end by `most`."""
    places = list(accumulate(wanted, lambda before, place: max(place, before + gap)))
    return [min(place, most - gap * (len(places) - 1 - number)) for number, place in enumerate(places)]


def scatter(
    points: np.ndarray,
    colours: Sequence[str],
    about: str,
    filled: int | None = None,
    to: np.ndarray | None = None,
) -> str:
    """Points past the first `filled` are hollow. With `to`, each moves there and back."""
    starts = _fitted(points)
    moves = np.zeros_like(starts) if to is None else _fitted(_turned_towards(to, points)) - starts
    dots = "".join(
        f'<circle cx="{x:.0f}" cy="{y:.0f}" r="3" style="--x:{dx:.0f}px;--y:{dy:.0f}px" '
        + (f'fill="{colour}"/>' if filled is None or n < filled else f'fill="none" stroke="{colour}"/>')
        for n, ((x, y), (dx, dy), colour) in enumerate(zip(starts, moves, colours, strict=True))
    )
    return _svg("dots", _SIDE, _SIDE, about, dots)


def _svg(style: str, width: int, height: int, about: str, content: str) -> str:
    described = f'role="img" aria-label="{escape(about)}"'
    return f'<svg class="{style}" viewBox="0 0 {width} {height}" {described}>{content}</svg>'


def _fitted(points: np.ndarray) -> np.ndarray:
    middle = (points.max(axis=0) + points.min(axis=0)) / 2
    return _SIDE / 2 + (points - middle) * (_SIDE - 16) / max(np.ptp(points, axis=0).max(), 1e-9)


def _turned_towards(points: np.ndarray, other: np.ndarray) -> np.ndarray:
    """A map's rotation means nothing, so it is chosen to make the moves short (Procrustes)."""
    left, _, right = np.linalg.svd((points - points.mean(axis=0)).T @ (other - other.mean(axis=0)))
    return points @ left @ right


def loss_curves(losses: Mapping[str, Sequence[float]]) -> str:
    """Each loss by step, smoothed over five steps, on one scale."""
    smooth = {
        name: [sum(window := values[max(0, i - 4) : i + 1]) / len(window) for i in range(len(values))]
        for name, values in losses.items()
        if len(values) > 1
    }
    if not smooth:
        return ""
    top = max(1e-6, *(max(values) for values in smooth.values()))
    lines, legend = [], []
    for (name, values), dashes in zip(smooth.items(), _CURVE_STYLES, strict=False):
        steps = range(0, len(values), max(1, len(values) // 200))
        points = " ".join(f"{200 * i / (len(values) - 1):.1f},{42 - 40 * values[i] / top:.1f}" for i in steps)
        lines.append(f'<polyline points="{points}" stroke-dasharray="{dashes}"/>')
        key = f'<svg viewBox="0 0 16 4"><polyline points="0,2 16,2" stroke-dasharray="{dashes}"/></svg>'
        legend.append(f"<span>{key}{escape(name)} <b>{values[-1]:.2f}</b></span>")
    return (
        '<figure class="losses"><svg viewBox="0 0 200 44" preserveAspectRatio="none" role="img" '
        f'aria-label="Training losses by step">{"".join(lines)}</svg>'
        f"<figcaption>{''.join(legend)}</figcaption></figure>"
    )
