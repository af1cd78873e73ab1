"""Small pieces of HTML. Every function here takes plain text, and escapes it, unless it says otherwise."""

import html
import json
from collections.abc import Iterable, Mapping, Sequence
from typing import Literal

from fewshot_core.core.progress import describe_duration
from fewshot_core.workbench.view import Status

# Okabe and Ito's colours, with their yellow and black replaced by two that show on light and on dark.
PALETTE = ("#E69F00", "#0072B2", "#009E73", "#CC79A7", "#56B4E9", "#D55E00", "#999933", "#8F6FD8")
UNKNOWN_COLOUR = "#8A93A3"
_INERT = str.maketrans({"{": "&#123;", "}": "&#125;", "$": "&#36;", "@": "&#64;", "`": "&#96;"})

Colours = Mapping[str, str]


def escape(text: object) -> str:
    """Safe in an element and in an attribute, and inert in Gradio's templates."""
    return html.escape(str(text)).translate(_INERT)


def clip(text: str, width: int = 240) -> str:
    return text if len(text) <= width else text[: width - 1] + "…"


def class_colours(classes: Sequence[str]) -> Colours:
    return {label: PALETTE[index % len(PALETTE)] for index, label in enumerate(classes)}


def colour_of(label: str, colours: Colours) -> str:
    return colours.get(label, UNKNOWN_COLOUR)


def label_tag(label: str, colours: Colours, detail: str = "") -> str:
    suffix = f" <b>{escape(detail)}</b>" if detail else ""
    dot = f'<i style="background:{colour_of(label, colours)}"></i>'
    return f'<span class="tag">{dot}{escape(label)}{suffix}</span>'


def message(text: str | None, kind: Literal["error", "warning", "info"]) -> str:
    role = "alert" if kind == "error" else "status"
    return f'<p class="message {kind}" role="{role}">{escape(text)}</p>' if text else ""


def hint(text: str) -> str:
    return f'<p class="hint">{escape(text)}</p>'


def heading(text: str) -> str:
    return f"<h2>{escape(text)}</h2>"


def button(
    text: str,
    event: Literal["act", "apply", "manage", "pick"],
    style: str = "",
    confirm: str = "",
    **payload: object,
) -> str:
    """page.js sends `payload` to the handlers of `event`."""
    ask = f' data-confirm="{escape(confirm)}"' if confirm else ""
    data = f'data-event="{event}" data-payload="{escape(json.dumps(payload))}"'
    return f'<button type="button" class="action {style}" {data}{ask}>{escape(text)}</button>'


def progress(status: Status, idle_text: str = "Waiting its turn") -> str:
    left = f", <span>about {describe_duration(status.seconds)} left</span>" if status.seconds >= 1 else ""
    return (
        f'<div class="progress"><span>{escape(status.message or idle_text)}{left}</span>'
        f'<div class="track"><div style="width:{status.fraction:.0%}"></div></div></div>'
    )


def table(header: Sequence[str], rows: Iterable[Sequence[str]], style: str = "") -> str:
    """Cells are HTML already."""
    head = "".join(f'<th scope="col">{escape(name)}</th>' for name in header)
    body = "".join("<tr>" + "".join(f"<td>{cell}</td>" for cell in row) + "</tr>" for row in rows)
    content = f"<thead><tr>{head}</tr></thead><tbody>{body}</tbody>"
    return f'<div class="scroll"><table class="{style}">{content}</table></div>'


def count(number: int, noun: str, plural: str = "") -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"
