"""The picture of errors against the share handled. Its points set the rate."""

from collections.abc import Sequence

from fewshot_core.deploy.promise import Promise

from ...framework import markup

_WIDTH, _HEIGHT = 460, 250
_LEFT, _RIGHT, _TOP, _BOTTOM = 40, 440, 22, 210
_TOPS = (0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.75, 1.0)
_LEAST_GAP = 24  # between points, so that each can be hit with a finger


def curve(measured: Sequence[tuple[float, float]], offered: Sequence[Promise], rate: float | None) -> str:
    highest = max([*(error for _, error in measured), *(promise.max_error for promise in offered), 0.01])
    top = next(top for top in _TOPS if top >= highest - 1e-9)

    def x(share: float) -> float:
        return round(_LEFT + share * (_RIGHT - _LEFT), 1)

    def y(error: float) -> float:
        return round(_BOTTOM - error / top * (_BOTTOM - _TOP), 1)

    parts = ['<text x="4" y="11">Errors among the texts that it handles</text>']
    for step in range(6):
        error, share = top * step / 5, step / 5
        parts += [
            f'<line class="grid" x1="{_LEFT}" x2="{_RIGHT}" y1="{y(error)}" y2="{y(error)}"/>',
            f'<text x="{_LEFT - 6}" y="{y(error) + 4}" text-anchor="end">{error:.0%}</text>',
            f'<text x="{x(share)}" y="{_BOTTOM + 17}" text-anchor="middle">{share:.0%}</text>',
        ]
    parts.append(f'<text x="{x(0.5)}" y="{_HEIGHT - 4}" text-anchor="middle">Handled without a person</text>')
    parts.append(_line("measured", [(x(share), y(error)) for share, error in measured]))
    parts.append(_line("promised", [(x(promise.share), y(promise.max_error)) for promise in offered]))
    drawn: list[tuple[float, float]] = []
    for promise in sorted(offered, key=lambda promise: promise.max_error != rate):
        at = x(promise.share), y(promise.max_error)
        if all(abs(complex(*at) - complex(*other)) >= _LEAST_GAP for other in drawn):
            drawn.append(at)
    for promise in offered:
        if (at := (x(promise.share), y(promise.max_error))) in drawn:
            parts.append(_point(promise, *at, is_chosen=promise.max_error == rate))
    keys = '<span class="key measured">As measured</span>'
    if offered:
        keys += '<span class="key promised">Can be promised: pick a point</span>'
    picture = (
        f'<svg viewBox="0 0 {_WIDTH} {_HEIGHT}" role="group" aria-label="Errors against the share handled">'
    )
    return (
        f'<figure class="trade-off">{picture}{"".join(parts)}</svg><figcaption>{keys}</figcaption></figure>'
    )


def _line(style: str, points: Sequence[tuple[float, float]]) -> str:
    return f'<polyline class="{style}" points="{" ".join(f"{x},{y}" for x, y in points)}"/>'


def _point(promise: Promise, x: float, y: float, is_chosen: bool) -> str:
    percent = f"{100 * promise.max_error:g}"
    name = f"At most {percent}% errors, {promise.share:.0%} handled"
    state = "true" if is_chosen else "false"
    return (
        f'<g class="point" role="button" tabindex="0" aria-label="{name}" aria-pressed="{state}" '
        f"{markup.sends('edit', op='rate', value=percent)}><title>{name}</title>"
        f'<circle class="reach" cx="{x}" cy="{y}" r="12"/>'
        f'<circle cx="{x}" cy="{y}" r="{7 if is_chosen else 5}"/></g>'
    )
