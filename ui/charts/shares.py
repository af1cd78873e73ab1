"""Draws shares with their intervals. Words are HTML, so that none shrinks or collides on a phone."""

import math
from collections.abc import Iterable, Sequence
from itertools import groupby

from fewshot_core.core.cells import NONE_OF_THESE
from fewshot_core.deploy.shares.table import GroupComparison, Share, ShareGroup, Shares

from ..framework import html


def whole_chart(found: Shares, colours: html.Colours, subject: str, caption: str) -> html.Markup:
    """Draw a bar for each class of the whole file, the largest first."""
    whole = found.groups[0]
    top = _end_of_scale(whole.shown.values())
    bars = (_bar(label or NONE_OF_THESE, label, whole, colours, top) for label in _largest_first(whole))
    return _figure(subject, caption, html.fill('<div class="share-bars">{}</div>', html.join(bars)))


def group_charts(
    found: Shares, grouping: GroupComparison, colours: html.Colours, caption: str
) -> html.Markup:
    """Draw a small chart for each class, all on one scale, with a bar for each group. Months get a line."""
    groups = [group for group in found.groups_by(grouping.by) if group.shares]
    labels = _largest_first(found.groups[0])
    top = _end_of_scale(group.share_of(label) for group in groups for label in labels)
    panels = []
    for label in labels:
        months = [group for group in groups if grouping.by_month and _month_number(group) is not None]
        bars = (_bar(f"{group.group} (n={group.base:,})", label, group, colours, top) for group in groups)
        panels.append(
            html.fill(
                '<div><p>{name}{mark}</p>{line}<div class="share-bars">{bars}</div></div>',
                name=label or NONE_OF_THESE,
                mark=html.Markup(" <b>differs</b>") if label in grouping.differences else "",
                line=_line(label, months, html.colour_of(label or "", colours), top) if months else "",
                bars=html.join(bars),
            )
        )
    return _figure(
        f"By {grouping.by}", caption, html.fill('<div class="share-panels">{}</div>', html.join(panels))
    )


def _figure(title: str, caption: str, content: html.Markup) -> html.Markup:
    return html.fill(
        '<figure class="shares"><figcaption><b>{}</b> {}</figcaption>{}</figure>', title, caption, content
    )


def _largest_first(whole: ShareGroup) -> list[str | None]:
    """Return the classes by falling share, and last None if some answers have no class."""
    return sorted(whole.shown, key=lambda label: (label is None, -whole.share_of(label).share))


def _end_of_scale(shares: Iterable[Share]) -> float:
    """Return the highest value to draw, rounded up to a tenth."""
    return max(1, math.ceil(10 * max(own.high or own.share for own in shares))) / 10


def _bar(name: str, label: str | None, group: ShareGroup, colours: html.Colours, top: float) -> html.Markup:
    """Draw one bar with its figures. A click on it asks for its answers."""
    own = group.share_of(label)
    marks = html.fill(
        '<i style="width:{:.1%};background:{}"></i>', own.share / top, html.colour_of(label or "", colours)
    )
    figures = html.fill("<b>{:.0%}</b>", own.share)
    if own.low is not None and own.high is not None:
        marks += html.fill(
            '<u style="left:{:.1%};width:{:.1%}"></u>', own.low / top, (own.high - own.low) / top
        )
        figures += f" {100 * own.low:.0f}–{100 * own.high:.0f}"
    return html.fill(
        '<div role="button" tabindex="0" title="{title}" {sends}>'
        '<span>{name}</span><div aria-hidden="true">{marks}</div><span>{figures}</span></div>',
        title=f"Read the {html.count(own.count, 'answer')} with this label",
        sends=html.sends("look", bar=[label, group.by, group.group]),
        name=html.breakable(name),
        marks=marks,
        figures=figures,
    )


def _month_number(group: ShareGroup) -> int | None:
    """Return a group's month, counted from the year 0, or None for the rows without a date."""
    year, _, month = (group.group or "").partition("-")
    return 12 * int(year) + int(month) if year.isdigit() and month.isdigit() else None


def _line(label: str | None, months: Sequence[ShareGroup], colour: str, top: float) -> html.Markup:
    numbers = [_month_number(group) or 0 for group in months]
    places = [3 + 94 * (number - numbers[0]) / max(1, numbers[-1] - numbers[0]) for number in numbers]
    points = list(zip(places, (group.share_of(label) for group in months), strict=True))

    def at(place: float, share: float | None) -> str:
        return f"{place:.1f} {100 - 100 * (share or 0) / top:.1f}"

    drawn = []
    for has_interval, run in groupby(points, key=lambda point: point[1].low is not None):
        stretch = list(run)
        if has_interval:
            edge = [at(x, own.high) for x, own in stretch] + [at(x, own.low) for x, own in reversed(stretch)]
            drawn.append(html.fill('<path class="band" d="M{}Z" fill="{}"/>', "L".join(edge), colour))
    drawn.append(html.fill('<path d="M{}" fill="none"/>', "L".join(at(x, own.share) for x, own in points)))
    drawn.append(
        html.fill('<path class="dots" d="{}"/>', "".join(f"M{at(x, own.share)}h0" for x, own in points))
    )
    return html.fill(
        '<div class="share-line" aria-hidden="true"><span>{top:.0%}</span>'
        '<svg viewBox="0 0 100 100" preserveAspectRatio="none" stroke="{colour}">{paths}</svg>'
        "<span>0</span><span>{first}</span><span>{last}</span></div>",
        top=top,
        colour=colour,
        paths=html.join(drawn),
        first=months[0].group,
        last=months[-1].group,
    )
