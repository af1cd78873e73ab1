"""Small pieces of HTML. Every function here takes plain text, and escapes it, unless it says otherwise."""

import colorsys
import json
from collections.abc import Iterable, Mapping, Sequence
from typing import Literal, TypeVar

import markupsafe

from fewshot_core.app.session.view import Status
from fewshot_core.core.progress import describe_duration

# Five of Okabe and Ito's, then seven that differ from those in lightness too. Only one is blue.
PALETTE = (
    *("#E69F00", "#2B7BCC", "#009E73", "#CC79A7", "#B3204B", "#7FD8C4"),
    *("#8C5A3C", "#D6CF3A", "#A23BB0", "#5E7A1E", "#D55E00", "#F5B49E"),
)
UNKNOWN_COLOUR = "#8A93A3"
_INERT = str.maketrans({"{": "&#123;", "}": "&#125;", "$": "&#36;", "@": "&#64;", "`": "&#96;"})
_DOWNLOADS = '<div class="formats editing">{}</div>'.format(
    "".join(
        f'<button type="button" data-format="{suffix}" aria-label="Download as {name}">{name}</button>'
        for suffix, name in (("csv", "CSV"), ("md", "Markdown"), ("tex", "LaTeX"))
    )
)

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

Colours = Mapping[str, str]
Event = Literal["act", "edit", "look", "manage", "pick"]
T = TypeVar("T")


class _Safe(str):
    """A string that html.py accepts as HTML."""

    def __html__(self) -> str:
        return str(self)


def escape(text: object) -> str:
    """Safe in an element and in an attribute, and inert in Gradio's templates."""
    return str(markupsafe.escape(str(text))).translate(_INERT)


def clip(text: str, width: int = 240) -> str:
    return text if len(text) <= width else text[: width - 1] + "…"


def class_colours(classes: Sequence[str]) -> Colours:
    return {label: _colour(index) for index, label in enumerate(classes)}


def _colour(index: int) -> str:
    """Past the palette, hues from purple round to green, so that classes side by side differ."""
    if index < len(PALETTE):
        return PALETTE[index]
    hue = (0.78 + 0.68 * (index * 0.618 % 1)) % 1
    channels = colorsys.hls_to_rgb(hue, (0.38, 0.52, 0.68)[index % 3], 0.62)
    return "#" + "".join(f"{round(255 * channel):02X}" for channel in channels)


def colour_of(label: str, colours: Colours) -> str:
    return colours.get(label, UNKNOWN_COLOUR)


def breakable(label: str) -> str:
    """Escaped, and marked where a long one may be broken."""
    return escape(label).replace("_", "_<wbr>")


def label_tag(label: str, colours: Colours, detail: str = "") -> str:
    suffix = f" <b>{escape(detail)}</b>" if detail else ""
    dot = f'<i style="background:{colour_of(label, colours)}"></i>'
    return f'<span class="tag">{dot}{breakable(label)}{suffix}</span>'


def message(text: str | None, kind: Literal["error", "warning", "info"]) -> str:
    role = "alert" if kind == "error" else "status"
    return _Safe(f'<p class="message {kind}" role="{role}">{escape(text)}</p>' if text else "")


def hint(text: str) -> str:
    return f'<p class="hint">{escape(text)}</p>'


def heading(text: str) -> str:
    return f"<h2>{escape(text)}</h2>"


def button(
    text: str, event: Event, style: str = "", confirm: str = "", title: str = "", **payload: object
) -> str:
    """page.js sends `payload` to the handlers of `event`. `title` names a button that shows a symbol."""
    ask = f' data-confirm="{escape(confirm)}"' if confirm else ""
    name = f' aria-label="{escape(title)}" title="{escape(title)}"' if title else ""
    attributes = f'class="action {style}" {sends(event, **payload)}{ask}{name}'
    return f'<button type="button" {attributes}>{escape(text)}</button>'


def next_step(text: str, part: str, verb: str = "") -> str:
    """The line that ends a step: what comes next, and a button to the tab `part`."""
    link = button(f"{verb or TABS[part]} →", "look", "primary", go=part)
    return f'<p class="next editing"><span>{escape(text)}</span>{link}</p>'


def fold(title: str, content: str, is_open: bool = False) -> str:
    """`content` is HTML already. The fold stays as the user left it when its region is redrawn."""
    state = " open" if is_open else ""
    return f'<details class="fold"{state}><summary>{escape(title)}</summary>{content}</details>'


def choice(
    title: str,
    options: Mapping[str, str],
    chosen: str,
    event: Event,
    is_titled: bool = True,
    **payload: object,
) -> str:
    """`options` are titles by value. The chosen value joins `payload`."""
    listed = "".join(
        f'<option value="{escape(value)}"{" selected" * (value == chosen)}>{escape(clip(text, 60))}</option>'
        for value, text in options.items()
    )
    attributes = f'aria-label="{escape(title)}" value="{escape(chosen)}" {sends(event, **payload)}'
    return f'<label class="choice">{escape(title) * is_titled} <select {attributes}>{listed}</select></label>'


def cell(value: str, title: str, is_long: bool = False, **edit: object) -> str:
    """A box whose text cells.js sends with `edit`, once it is typed."""
    attributes = (
        f'value="{escape(value)}" aria-label="{escape(title)}" data-edit="{escape(json.dumps(edit))}"'
    )
    return (
        f'<textarea rows="1" {attributes}>{escape(value)}</textarea>' if is_long else f"<input {attributes}>"
    )


def tick(title: str, is_on: bool, event: Event = "edit", **payload: object) -> str:
    """Whether it is ticked joins `payload` as its "value"."""
    state = " checked" if is_on else ""
    box = f'<input type="checkbox"{state} {sends(event, **payload)}>'
    return f'<label class="tick">{box}<span>{escape(title)}</span></label>'


def entry(title: str, placeholder: str, verb: str, event: Event = "edit", **payload: object) -> str:
    """A box and its button. The text joins `payload` as its "value"."""
    box = f'<input name="value" placeholder="{escape(placeholder)}" autocomplete="off">'
    return (
        f'<form class="entry" {sends(event, **payload)}><label><span>{escape(title)}</span>{box}</label>'
        f'<button class="action">{escape(verb)}</button></form>'
    )


def search(title: str, typed: str, **payload: object) -> str:
    """Looks at every key."""
    names = f'aria-label="{escape(title)}" placeholder="{escape(title)}"'
    return f'<input type="search" {names} value="{escape(typed)}" {sends("look", **payload)}>'


def news(content: str, number: int) -> str:
    """`content` is HTML already. The page scrolls to it once for each `number`."""
    return _Safe(f'<div data-reveal="{number}">{content}</div>' if content else "")


def paged(items: Sequence[T], page: int, name: str, size: int) -> tuple[Sequence[T], str]:
    """One page of `items`, where -1 is the last, and the buttons that lead to the others."""
    last = max(0, len(items) - 1) // size
    page = last if page < 0 else min(page, last)
    start, end = page * size, min(len(items), (page + 1) * size)

    def go(text: str, title: str, to: int) -> str:
        return button(text, "look", title=f"{title} page", table=name, page=min(max(to, 0), last))

    place = f"<span>{start + 1:,}–{end:,} of {len(items):,}</span>"
    pager = (
        go("«", "First", 0)
        + go("‹", "Previous", page - 1)
        + place
        + go("›", "Next", page + 1)
        + go("»", "Last", last)
    )
    return items[start:end], f'<div class="pager">{pager if last else ""}</div>'


def sends(event: Event, /, **payload: object) -> str:
    """The attributes by which any element with the role of a button sends `payload`."""
    return f'data-event="{event}" data-payload="{escape(json.dumps(payload))}"'


def progress(status: Status, idle_text: str = "Waiting its turn") -> str:
    left = f", <span>about {describe_duration(status.seconds)} left</span>" if status.seconds >= 1 else ""
    return (
        f'<div class="progress"><span>{escape(status.message or idle_text)}{left}</span>'
        f'<div class="track"><div style="width:{status.fraction:.0%}"></div></div></div>'
    )


def table(header: Sequence[str], rows: Iterable[Sequence[str]], style: str = "") -> str:
    """Cells are HTML already. With the style "stacks", a phone wraps each row and names its cells."""
    head = "".join(f'<th scope="col">{breakable(name)}</th>' for name in header)
    openings = [f'<td data-title="{escape(name)}">' if "stacks" in style else "<td>" for name in header]
    cells = ("".join(f"{td}{cell}</td>" for td, cell in zip(openings, row, strict=True)) for row in rows)
    body = "".join(f"<tr>{row}</tr>" for row in cells)
    content = f"<thead><tr>{head}</tr></thead><tbody>{body}</tbody>"
    downloads = "" if "sheet" in style or "sessions" in style else _DOWNLOADS
    return f'<div class="scroll" tabindex="0"><table class="{style}">{content}</table></div>{downloads}'


def percent(probability: float) -> str:
    """Rounding must not claim a certainty."""
    rounded = f"{probability:.0%}"
    return {"100%": ">99%", "0%": "<1%"}.get(rounded, rounded)


def count(number: int, noun: str, plural: str = "") -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"
