"""Builds the page's HTML. A plain string is always escaped, and only a `Markup` passes as HTML.

Write HTML with `fill` and `join`. An f-string or `"".join` turns `Markup` back into a plain string, which
the page then shows as text.
"""

import json
from collections.abc import Iterable, Mapping, Sequence
from typing import Literal, LiteralString, TypeVar

from markupsafe import Markup as Markup

from fewshot_core.app.session.view import Status
from fewshot_core.core.progress import describe_duration
from fewshot_core.plots.colours import UNKNOWN_COLOUR
from fewshot_core.plots.colours import Colours as Colours
from fewshot_core.plots.colours import class_colours as class_colours

_TABLE_FORMATS = {"csv": "CSV", "md": "Markdown", "tex": "LaTeX"}

# The page's tabs, in the order of the job.
TABS = {
    "texts": "Texts",
    "label": "Label",
    "compare": "Compare",
    "why": "Why",
    "neighbours": "Neighbours",
    "use": "Use",
    "prompt": "Prompt",
    "research": "Research",
    "sessions": "Sessions",
}

Event = Literal["act", "edit", "look", "manage", "pick"]
T = TypeVar("T")


def fill(template: LiteralString, /, *values: object, **named: object) -> Markup:
    """Fill an HTML template as `str.format` does, escaping every value that is not `Markup`."""
    return Markup(template).format(*values, **named)


def join(parts: Iterable[str], separator: str = "") -> Markup:
    """Join `parts`, escaping each one that is not `Markup`."""
    return Markup.escape(separator).join(parts)


def attributes(values: Mapping[str, object]) -> Markup:
    """Write an element's attributes. True gives the bare name, and None or False leaves it out."""
    written = (
        fill("{}", name) if value is True else fill('{}="{}"', name, str(value))
        for name, value in values.items()
        if value is not None and value is not False
    )
    return join(written, " ")


def clip(text: str, width: int = 240) -> str:
    """Shorten `text` to `width` characters, ending it with an ellipsis."""
    return text if len(text) <= width else text[: width - 1] + "…"


def percent(probability: float) -> str:
    """Write a probability as a whole percentage, never rounded to 0% or 100%."""
    rounded = f"{probability:.0%}"
    return {"100%": ">99%", "0%": "<1%"}.get(rounded, rounded)


def count(number: int, noun: str, plural: str = "") -> str:
    """Write a number with its noun, such as "1 row" or "1,200 rows"."""
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def colour_of(label: str, colours: Colours) -> str:
    return colours.get(label, UNKNOWN_COLOUR)


def breakable(label: str) -> Markup:
    """Let a long name break across lines after each underscore."""
    return join(label.split("_"), Markup("_<wbr>"))


def label_tag(label: str, colours: Colours, detail: str = "") -> Markup:
    """Draw a class's name beside a dot of its colour, followed by `detail` in bold."""
    return fill(
        '<span class="tag"><i style="background:{colour}"></i>{name}{detail}</span>',
        colour=colour_of(label, colours),
        name=breakable(label),
        detail=fill(" <b>{}</b>", detail) if detail else "",
    )


def message(text: str | None, kind: Literal["error", "warning", "info"]) -> Markup:
    """Draw `text` in a coloured box, or nothing if there is no text."""
    role = "alert" if kind == "error" else "status"
    return fill('<p class="message {}" role="{}">{}</p>', kind, role, text) if text else Markup()


def hint(text: str) -> Markup:
    return fill('<p class="hint">{}</p>', text)


def heading(text: str) -> Markup:
    return fill("<h2>{}</h2>", text)


def actions(*controls: str) -> Markup:
    """Lay out buttons, choices and short texts in a row that wraps."""
    return fill('<div class="actions">{}</div>', join(controls))


def sends(event: Event, /, **payload: object) -> Markup:
    """Write the attributes that make a button, or an element with that role, send `payload`."""
    return attributes({"data-event": event, "data-payload": json.dumps(payload)})


def button(
    text: str, event: Event, style: str = "", confirm: str = "", title: str = "", **payload: object
) -> Markup:
    """Draw a button that sends `payload` to the handlers of `event`.

    `confirm` is a question to ask first. `title` names a button whose text is only a symbol.
    """
    optional = {"data-confirm": confirm or None, "aria-label": title or None, "title": title or None}
    return fill(
        '<button type="button" class="action {style}" {sends} {optional}>{text}</button>',
        style=style,
        sends=sends(event, **payload),
        optional=attributes(optional),
        text=text,
    )


def next_step(text: str, part: str, verb: str = "") -> Markup:
    """Draw the line that ends a step: what comes next, and a button to the tab `part`."""
    link = button(f"{verb or TABS[part]} →", "look", "primary", go=part)
    return fill('<p class="next editing"><span>{}</span>{}</p>', text, link)


def fold(title: str, content: str, is_open: bool = False) -> Markup:
    """Draw a section that opens on a click, and stays as the user left it when it is redrawn."""
    state = attributes({"open": is_open})
    return fill('<details class="fold" {}><summary>{}</summary>{}</details>', state, title, content)


def options(titles: Mapping[str, str], chosen: str) -> Markup:
    """Draw the options of a `<select>`, given their titles by value."""
    return join(
        fill(
            "<option {}>{}</option>",
            attributes({"value": value, "selected": value == chosen}),
            clip(title, 60),
        )
        for value, title in titles.items()
    )


def choice(
    title: str,
    titles: Mapping[str, str],
    chosen: str,
    event: Event,
    is_titled: bool = True,
    **payload: object,
) -> Markup:
    """Draw a drop-down list of `titles`, by value. It sends `payload` with the chosen "value"."""
    return fill(
        '<label class="choice">{caption} <select {own} {sends}>{options}</select></label>',
        caption=title if is_titled else "",
        own=attributes({"aria-label": title, "value": chosen}),
        sends=sends(event, **payload),
        options=options(titles, chosen),
    )


def cell(value: str, title: str, is_long: bool = False, **edit: object) -> Markup:
    """Draw a text box that sends the command `edit`, with its text as "value", once it is typed."""
    own = attributes({"value": value, "aria-label": title, "data-edit": json.dumps(edit)})
    if is_long:
        return fill('<textarea rows="1" {}>{}</textarea>', own, value)
    return fill("<input {}>", own)


def tick(title: str, is_on: bool, event: Event = "edit", **payload: object) -> Markup:
    """Draw a checkbox that sends `payload`, with whether it is ticked as "value"."""
    return fill(
        '<label class="tick"><input type="checkbox" {state} {sends}><span>{title}</span></label>',
        state=attributes({"checked": is_on}),
        sends=sends(event, **payload),
        title=title,
    )


def entry(title: str, placeholder: str, verb: str, event: Event = "edit", **payload: object) -> Markup:
    """Draw a text box and a button, which sends `payload` with the text as "value"."""
    return fill(
        '<form class="entry" {sends}><label><span>{title}</span>'
        '<input name="value" placeholder="{placeholder}" autocomplete="off"></label>'
        '<button class="action">{verb}</button></form>',
        sends=sends(event, **payload),
        title=title,
        placeholder=placeholder,
        verb=verb,
    )


def search(title: str, typed: str, **payload: object) -> Markup:
    """Draw a search box that sends a "look" event at every key, with its text as "value"."""
    own = attributes({"aria-label": title, "placeholder": title, "value": typed})
    return fill('<input type="search" {} {}>', own, sends("look", **payload))


def news(content: str, number: int) -> Markup:
    """Wrap `content` so that the page scrolls to it, once for each `number`."""
    return fill('<div data-reveal="{}">{}</div>', number, content) if content else Markup()


def paged(items: Sequence[T], page: int, name: str, size: int) -> tuple[Sequence[T], Markup]:
    """Return one page of `items`, where -1 is the last, and the buttons that lead to the others."""
    last = max(0, len(items) - 1) // size
    page = last if page < 0 else min(page, last)
    start = page * size
    end = min(len(items), start + size)

    def go(text: str, title: str, to: int) -> Markup:
        return button(text, "look", title=f"{title} page", table=name, page=min(max(to, 0), last))

    controls = [
        go("«", "First", 0),
        go("‹", "Previous", page - 1),
        fill("<span>{:,}–{:,} of {:,}</span>", start + 1, end, len(items)),
        go("›", "Next", page + 1),
        go("»", "Last", last),
    ]
    return items[start:end], fill('<div class="pager">{}</div>', join(controls) if last else "")


def progress(status: Status, idle_text: str = "Waiting its turn") -> Markup:
    """Draw a job's stage, the time left and a progress bar."""
    left = fill(", <span>about {} left</span>", describe_duration(status.seconds))
    return fill(
        '<div class="progress"><span>{stage}{left}</span>{bar}</div>',
        stage=status.message or idle_text,
        left=left if status.seconds >= 1 else "",
        bar=track(status.fraction),
    )


def track(fraction: float) -> Markup:
    """Draw a bare progress bar."""
    return fill('<div class="track"><div style="width:{:.0%}"></div></div>', fraction)


def table(
    header: Sequence[str],
    rows: Iterable[Sequence[str]],
    style: str = "",
    ids: Iterable[object] | None = None,
) -> Markup:
    """Draw a table, with buttons that download it.

    With the style "stacks", a phone wraps each row and names its cells. Give the `ids` of rows that hold
    controls: a redraw then moves each row whole, with the focus in it.
    """
    rows = list(rows)
    titles = [attributes({"data-title": name if "stacks" in style else None}) for name in header]

    def draw_row(row: Sequence[str], row_id: object) -> Markup:
        cells = (fill("<td {}>{}</td>", title, cell) for title, cell in zip(titles, row, strict=True))
        return fill("<tr {}>{}</tr>", attributes({"data-id": row_id}), join(cells))

    return fill(
        '<div class="scroll" tabindex="0"><table class="{style}">'
        "<thead><tr>{head}</tr></thead><tbody>{body}</tbody></table></div>{downloads}",
        style=style,
        head=join(fill('<th scope="col">{}</th>', breakable(name)) for name in header),
        body=join(map(draw_row, rows, [None] * len(rows) if ids is None else ids)),
        downloads="" if "sheet" in style or "sessions" in style else _table_downloads(),
    )


def _table_downloads() -> Markup:
    buttons = (
        fill('<button type="button" data-format="{0}" aria-label="Download as {1}">{1}</button>', *each)
        for each in _TABLE_FORMATS.items()
    )
    return fill('<div class="formats editing">{}</div>', join(buttons))
