"""Shares with their intervals. It is HTML where it has words, so that none shrinks or collides on a phone."""

import math
from collections.abc import Iterable, Sequence
from itertools import groupby

from fewshot_core.deploy.shares.table import Group, Share, Shares

from ..framework.markup import Colours, breakable, colour_of, escape


def share_bars(found: Shares, colours: Colours) -> str:
    """A bar for each class of the whole pile, the largest first."""
    whole = found.groups[0].shares
    top = _top(whole.values())
    bars = (_bar(name, whole[name], colour_of(name, colours), top) for name in _largest_first(found))
    return f'<div class="share-bars">{"".join(bars)}</div>'


def share_panels(found: Shares, colours: Colours) -> str:
    """A small chart for each class, all on one scale: lines over months, or else a bar for each group."""
    groups = [group for group in found.groups[1:] if group.shares]
    top = _top(own for group in groups for own in group.shares.values())
    panels = []
    for name in _largest_first(found):
        colour = colour_of(name, colours)
        if found.by_month:
            chart = _line(name, [group for group in groups if _month(group) is not None], colour, top)
        else:
            bars = (_bar(group.group or "", group.shares[name], colour, top) for group in groups)
            chart = f'<div class="share-bars">{"".join(bars)}</div>'
        mark = " <b>differs</b>" if name in found.differences else ""
        panels.append(f"<figure><figcaption>{escape(name)}{mark}</figcaption>{chart}</figure>")
    return f'<div class="share-panels">{"".join(panels)}</div>'


def _largest_first(found: Shares) -> list[str]:
    whole = found.groups[0].shares
    return sorted(whole, key=lambda name: -whole[name].share)


def _top(shares: Iterable[Share]) -> float:
    """The end of the scale, in tenths."""
    return max(1, math.ceil(10 * max(own.high or own.share for own in shares))) / 10


def _bar(name: str, own: Share, colour: str, top: float) -> str:
    marks = f'<i style="width:{own.share / top:.1%};background:{colour}"></i>'
    figures = f"<b>{own.share:.0%}</b>"
    if own.low is not None and own.high is not None:
        marks += f'<u style="left:{own.low / top:.1%};width:{(own.high - own.low) / top:.1%}"></u>'
        figures += f" {100 * own.low:.0f}–{100 * own.high:.0f}"
    return f'<span>{breakable(name)}</span><div aria-hidden="true">{marks}</div><span>{figures}</span>'


def _month(group: Group) -> int | None:
    """Counted from the year 0. Rows without a date have none."""
    year, _, month = (group.group or "").partition("-")
    return 12 * int(year) + int(month) if year.isdigit() and month.isdigit() else None


def _line(name: str, months: Sequence[Group], colour: str, top: float) -> str:
    if not months:
        return ""
    numbers = [_month(group) or 0 for group in months]
    places = [3 + 94 * (number - numbers[0]) / max(1, numbers[-1] - numbers[0]) for number in numbers]
    points = list(zip(places, (group.shares[name] for group in months), strict=True))

    def at(place: float, share: float | None) -> str:
        return f"{place:.1f} {100 - 100 * (share or 0) / top:.1f}"

    drawn = []
    for has_interval, run in groupby(points, key=lambda point: point[1].low is not None):
        stretch = list(run)
        if has_interval:
            edge = [at(x, own.high) for x, own in stretch] + [at(x, own.low) for x, own in reversed(stretch)]
            drawn.append(f'<path class="band" d="M{"L".join(edge)}Z" fill="{colour}"/>')
    drawn.append(f'<path d="M{"L".join(at(x, own.share) for x, own in points)}" fill="none"/>')
    drawn.append(f'<path class="dots" d="{"".join(f"M{at(x, own.share)}h0" for x, own in points)}"/>')
    about = escape(f"The share of {name} by month. The table has the same figures.")
    frame = f'viewBox="0 0 100 100" preserveAspectRatio="none" role="img" aria-label="{about}"'
    return (
        f'<div class="share-line"><span>{top:.0%}</span><svg {frame} stroke="{colour}">{"".join(drawn)}</svg>'
        f"<span>0</span><span>{escape(months[0].group)}</span><span>{escape(months[-1].group)}</span></div>"
    )
