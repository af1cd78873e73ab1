"""Small pictures as inline SVG, which need no plotting library in the browser."""

import math
from collections.abc import Mapping, Sequence

import numpy as np

from fewshot_core.evaluation.metrics import Score

from ..framework.markup import escape

_WIDTH, _HEIGHT, _LEFT, _TOP, _BOTTOM = 460, 190, 40, 8, 156
_CURVE_STYLES = ("", "5 3", "1 3")
_SIDE = 240


def milliseconds(score: Score) -> float:
    return 1000 * score.predict_seconds / len(score.truths)


def accuracy_against_time(scores: Mapping[str, Score], best: str) -> str:
    """Each method's accuracy with its interval, by its time per text on a scale of ratios."""
    if not scores:
        return ""
    times = {title: math.log10(max(1.0, milliseconds(score))) for title, score in scores.items()}
    first, last = min(times.values()) - 0.15, max(times.values()) + 0.4
    lowest = min(0.8, math.floor(10 * min(score.accuracy_interval[0] for score in scores.values())) / 10)

    def x(time: float) -> float:
        return round(_LEFT + (_WIDTH - _LEFT) * (time - first) / (last - first), 1)

    def y(accuracy: float) -> float:
        return round(_BOTTOM - (_BOTTOM - _TOP) * (accuracy - lowest) / (1 - lowest), 1)

    parts = [
        f'<path class="grid" d="M{_LEFT} {y(n / 100)}H{_WIDTH}"/>'
        f'<text x="{_LEFT - 5}" y="{y(n / 100) + 4}" text-anchor="end">{n}%</text>'
        for n in range(100, round(100 * lowest) - 1, -20 if lowest < 0.5 else -10)
    ]
    ticks = (step * 10**power for power in range(6) for step in ((1, 2, 5) if last - first < 2.2 else (1,)))
    parts += [
        f'<text x="{x(math.log10(tick))}" y="{_BOTTOM + 15}" text-anchor="middle">{tick:,}</text>'
        for tick in ticks
        if first <= math.log10(tick) <= last - 0.05
    ]
    parts.append(
        f'<text x="{_WIDTH / 2}" y="{_HEIGHT - 3}" text-anchor="middle">milliseconds per text</text>'
    )
    named: list[tuple[float, float]] = []
    for title, score in sorted(scores.items(), key=lambda item: -item[1].accuracy):
        left, (low, high), line = x(times[title]), score.accuracy_interval, y(score.accuracy) + 4
        while any(abs(left - a) < 75 and abs(line - b) < 13 for a, b in named):
            line += 4
        named.append((left, line))
        parts.append(
            f'<g class="{"best" * (title == best)}"><path d="M{left} {y(low)}V{y(high)}"/>'
            f'<circle cx="{left}" cy="{y(score.accuracy)}" r="4.5"/>'
            f'<text x="{left + 8}" y="{line}">{escape(title)}</text></g>'
        )
    about = "Accuracy, with its 95% interval, against time per text. The table has the same figures."
    return _svg("chart", _WIDTH, _HEIGHT, about, "".join(parts))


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
