"""The chart of errors against the share of texts that need no review. Its points set the error rate."""

from collections.abc import Sequence
from math import dist

from fewshot_core.deploy.promise import Promise

from ...charts.images import with_download
from ...framework import html

Point = tuple[float, float]

_WIDTH = 460
_HEIGHT = 250
_LEFT = 40
_RIGHT = 440
_TOP = 22
_BOTTOM = 210
_HIGHEST_ERRORS = (0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.75, 1.0)  # the axis ends at one of these
_LEAST_GAP = 24  # between points, so that each can be hit with a finger


def curve(measured: Sequence[Point], offered: Sequence[Promise], rate: float | None) -> html.Markup:
    """Draw the `measured` (share, errors) points, and the guarantees on offer with that of `rate` chosen."""
    highest = max([*(error for _, error in measured), *(promise.max_error for promise in offered), 0.01])
    top = next(top for top in _HIGHEST_ERRORS if top >= highest - 1e-9)
    places = [_place(promise.share, promise.max_error, top) for promise in offered]
    # Where points crowd, the chosen one stays, and then the earlier ones.
    drawn: list[int] = []
    for number in sorted(range(len(offered)), key=lambda number: offered[number].max_error != rate):
        if all(dist(places[number], places[other]) >= _LEAST_GAP for other in drawn):
            drawn.append(number)
    parts = [
        _axes(top),
        _line("measured", [_place(share, error, top) for share, error in measured]),
        _line("promised", places),
        *(_point(offered[n], places[n], is_chosen=offered[n].max_error == rate) for n in sorted(drawn)),
    ]
    keys = html.Markup('<span class="key measured">As measured</span>')
    if offered:
        keys += html.Markup('<span class="key promised">Can be guaranteed: pick a point</span>')
    figure = html.fill(
        '<figure class="trade-off"><svg viewBox="0 0 {} {}" role="group" '
        'aria-label="Errors against the share answered automatically">{}</svg>'
        "<figcaption>{}</figcaption></figure>",
        _WIDTH,
        _HEIGHT,
        html.join(parts),
        keys,
    )
    return with_download(figure, "errors")


def _place(share: float, error: float, top: float) -> Point:
    """Return the chart's coordinates for a share and an error rate, where the axis ends at `top`."""
    return round(_LEFT + share * (_RIGHT - _LEFT), 1), round(_BOTTOM - error / top * (_BOTTOM - _TOP), 1)


def _axes(top: float) -> html.Markup:
    parts = [html.Markup('<text x="4" y="11">Errors among its automatic answers</text>')]
    for step in range(6):
        share = step / 5
        x, y = _place(share, top * share, top)
        parts += [
            html.fill('<line class="grid" x1="{0}" x2="{1}" y1="{2}" y2="{2}"/>', _LEFT, _RIGHT, y),
            html.fill('<text x="{}" y="{}" text-anchor="end">{:.0%}</text>', _LEFT - 6, y + 4, top * share),
            html.fill('<text x="{}" y="{}" text-anchor="middle">{:.0%}</text>', x, _BOTTOM + 17, share),
        ]
    title = '<text x="{}" y="{}" text-anchor="middle">Answered automatically</text>'
    return html.join([*parts, html.fill(title, (_LEFT + _RIGHT) / 2, _HEIGHT - 4)])


def _line(style: str, points: Sequence[Point]) -> html.Markup:
    return html.fill('<polyline class="{}" points="{}"/>', style, " ".join(f"{x},{y}" for x, y in points))


def _point(promise: Promise, place: Point, is_chosen: bool) -> html.Markup:
    percent = f"{100 * promise.max_error:g}"
    return html.fill(
        '<g class="point" role="button" tabindex="0" aria-label="{name}" aria-pressed="{pressed}" {sends}>'
        '<title>{name}</title><circle class="reach" cx="{x}" cy="{y}" r="12"/>'
        '<circle cx="{x}" cy="{y}" r="{radius}"/></g>',
        name=f"At most {percent}% errors, {promise.share:.0%} answered automatically",
        pressed="true" if is_chosen else "false",
        sends=html.sends("edit", op="rate", value=percent),
        x=place[0],
        y=place[1],
        radius=7 if is_chosen else 5,
    )
