"""Small scatter plots as inline SVG, which CSS can animate."""

from collections.abc import Sequence

import numpy as np

from ..framework import html

_SIDE = 240


def scatter(
    points: np.ndarray,
    colours: Sequence[str],
    about: str,
    filled: int | None = None,
    to: np.ndarray | None = None,
) -> html.Markup:
    """Draw (points, 2) as dots, hollow past the first `filled`. With `to`, each moves there and back."""
    starts = _fitted(points)
    moves = np.zeros_like(starts) if to is None else _fitted(_turned_towards(to, points)) - starts
    dots = (
        html.fill(
            '<circle cx="{0[0]:.0f}" cy="{0[1]:.0f}" r="3" style="--x:{1[0]:.0f}px;--y:{1[1]:.0f}px" '
            'stroke="{colour}" fill="{fill}"/>',
            start,
            move,
            colour=colour,
            fill=colour if filled is None or number < filled else "none",
        )
        for number, (start, move, colour) in enumerate(zip(starts, moves, colours, strict=True))
    )
    return html.fill(
        '<svg class="dots" viewBox="0 0 {0} {0}" role="img" aria-label="{1}">{2}</svg>',
        _SIDE,
        about,
        html.join(dots),
    )


def _fitted(points: np.ndarray) -> np.ndarray:
    """Centre and scale points to fill the drawing."""
    middle = (points.max(axis=0) + points.min(axis=0)) / 2
    return _SIDE / 2 + (points - middle) * (_SIDE - 16) / max(np.ptp(points, axis=0).max(), 1e-9)


def _turned_towards(points: np.ndarray, other: np.ndarray) -> np.ndarray:
    """Rotate a map, whose rotation means nothing, to lie as near to `other` as it can (Procrustes)."""
    left, _, right = np.linalg.svd((points - points.mean(axis=0)).T @ (other - other.mean(axis=0)))
    return points @ left @ right
