"""The ways in: a file, the paste box, or a starter task."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import gradio as gr

from fewshot_core.app.bringing import KINDS, IncomingFile
from fewshot_core.app.session.view import View
from fewshot_core.app.starters import starters
from fewshot_core.core.errors import InputError
from fewshot_core.readers.formats.dispatch import load_bytes

from ...framework import html
from ...framework.visits import Visit
from ...framework.wiring import Updates, Wiring, display
from .importing import import_file

_KINDS = {
    "": "whatever it looks like",
    "examples": "labelled examples",
    "pile": "texts to label",
    "codebook": "a codebook",
    "test": "test examples",
    "corrections": "corrections",
}
# By the command's `op`.
_PLACES = {"import": "wherever it fits", "begin": "a new session", "add": "this session"}
_IS_NEW = {"begin": True, "add": False}
_PLACEHOLDER = """positive: A small gem of a film.
negative: The zip broke on the second day.

Or spreadsheet cells, texts with no labels yet, or a codebook of classes and descriptions."""
_PASTED = "Pasted examples"
_FILE_AND_CHOICES = """(file) => {
    const { op, kind } = document.querySelector("#paste form").elements;
    return [file, op.value, kind.value];
}"""


class IntakePanel:
    def __init__(self) -> None:
        self._file = gr.File(label="Your file: xlsx, CSV, JSON or text", height=96, elem_id="file")
        self._choices = [gr.Textbox(visible=False), gr.Textbox(visible=False)]
        display("paste", _form())
        self._starters = display("starter")
        self.fields = [self._file]

    def fill(self, visit: Visit) -> Updates:
        return {}

    def draw(self, visit: Visit, view: View) -> Updates:
        starter = visit.workspace.starter
        return {self._starters: _starters(starter.id if starter and not view.session_id else "")}

    def connect(self, wiring: Wiring) -> None:
        self._wiring = wiring
        for op in _PLACES:
            wiring.command(op, _take_paste, "examples", stands_alone=op == "begin")
        inputs = [self._file, *self._choices]
        wiring.on([self._file.upload], self._take_file, inputs, "examples", js=_FILE_AND_CHOICES)
        wiring.on("manage", self._open_starter)

    def _take_file(self, visit: Visit, path: str, op: str, kind: str) -> Updates:
        name = Path(path).name
        try:
            with visit.lock:
                import_file(visit, _incoming(load_bytes(Path(path)), name, op, kind))
        except InputError as error:
            visit.messages["examples"] = html.message(f"{name}: {error}", "error")
        return {**self._wiring.fill(visit), self._file: None}

    def _open_starter(self, visit: Visit, payload: dict[str, Any]) -> Updates | None:
        if "starter" not in payload:
            return None
        visit.open(visit.find(f"task={payload['starter']}"))
        return self._wiring.fill(visit)


def _incoming(content: str | bytes, name: str, op: str, kind: object) -> IncomingFile:
    return IncomingFile(
        content, name, next((known for known in KINDS if known == kind), None), _IS_NEW.get(op)
    )


def _take_paste(visit: Visit, payload: dict[str, Any]) -> None:
    import_file(visit, _incoming(str(payload.get("value", "")), _PASTED, payload["op"], payload.get("kind")))


def _form() -> html.Markup:
    """Draw the paste box, and the two choices that hold for a file as well."""
    return html.fill(
        "<form {sends}><label><strong>Or paste your texts</strong>"
        '<textarea name="value" rows="7" placeholder="{placeholder}"></textarea></label>'
        '<button class="action primary">Use the pasted text</button>{choices}</form>',
        sends=html.sends("edit"),
        placeholder=_PLACEHOLDER,
        choices=html.actions(_select("Read as", "kind", _KINDS), _select("Put in", "op", _PLACES)),
    )


def _select(title: str, name: str, titles: Mapping[str, str]) -> html.Markup:
    options = html.options(titles, chosen=next(iter(titles)))
    return html.fill('<label class="choice">{} <select name="{}">{}</select></label>', title, name, options)


def _starters(open_one: str) -> html.Markup:
    buttons = (
        html.button(starter.title, "manage", "small chosen" if name == open_one else "small", starter=name)
        for name, starter in starters().items()
    )
    return html.hint("Or try a starter task") + html.actions(*buttons)
