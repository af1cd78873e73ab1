"""Lists the saved sessions, and opens, renames, duplicates, deletes, exports and imports them."""

import io
from contextlib import suppress
from pathlib import Path
from typing import Any

import gradio as gr

from fewshot_core.app.session.view import View
from fewshot_core.app.starters import starters
from fewshot_core.core.errors import FewshotError, InputError, StoreError
from fewshot_core.methods.registry import title_of
from fewshot_core.store.records import Listing
from fewshot_core.store.sessions import NoSuchSession

from ...framework import html
from ...framework.downloads import give
from ...framework.visits import Visit, is_resume_code, sessions_of
from ...framework.wiring import Lazy, Updates, Wiring, display
from .history import draw_queries, draw_runs, in_order, when

_NAME = "Name of the open session"
_ABOUT_EXPORTS = "An export holds each file that you added, whole: its other sheets and deleted rows too."


class SessionsPanel:
    def __init__(self, identity: gr.BrowserState) -> None:
        self._identity = identity
        self._message = display("session-message")
        self._list = display("session-list")
        with gr.Row():
            with gr.Column(scale=2, min_width=280):
                self._name = display("session-name")
                self._codes = display("resume-code")
            self._import = gr.File(label="Import a session (.zip)", height=96, elem_id="import")
        self._history = display("history")
        self.fields = [self._import, identity]

    def fill(self, visit: Visit) -> Updates:
        return {self._identity: " ".join(visit.resume_codes)}

    def draw(self, visit: Visit, view: View) -> Updates:
        if visit.part != "sessions":
            return {}
        saved = view.session_id, view.records_version, view.is_behind, visit.nudges
        name = html.cell(view.name, _NAME, op="name")
        said = visit.messages.get("session", "")
        return {
            self._list: Lazy(saved, lambda: _draw_list(visit, view)),
            self._name: html.fill('<div class="entry"><label><span>{}</span>{}</label></div>', _NAME, name),
            self._history: Lazy(saved, lambda: _draw_history(visit, view)),
            self._codes: Lazy(saved, lambda: _draw_codes(visit) if visit.lab.policy.hosted else ""),
            self._message: html.news(said, id(said)),  # the list may be long
        }

    def connect(self, wiring: Wiring) -> None:
        self._wiring = wiring
        wiring.command("name", _rename, "session")
        wiring.command(
            "forget query", lambda visit, sent: visit.workspace.delete_query(sent["id"]), "session"
        )
        wiring.command("duplicate", _duplicate, "session", stands_alone=True)
        wiring.command("delete session", _delete, "session", stands_alone=True)
        wiring.on("manage", self._manage, where="session")
        wiring.on([self._import.upload], self._take_import, [self._import], "session")

    def _manage(self, visit: Visit, payload: dict[str, Any]) -> Updates | None:
        match payload:
            case {"action": "export", "id": int(number)}:
                _export(visit, number)
                return None
            case {"action": "open", "id": int(number)}:
                visit.open(visit.find(f"session={number}"))
            case {"action": "resume", "value": str(typed)}:
                _resume(visit, typed.strip())
            case _:
                return None
        return self._wiring.fill(visit)

    def _take_import(self, visit: Visit, path: str) -> Updates:
        try:
            visit.open(visit.sessions.get(visit.lab.import_session(visit.sessions, Path(path))))
        except FewshotError as error:
            visit.messages["session"] = html.message(str(error), "error")
        return {**self._wiring.fill(visit), self._import: None}


def _export(visit: Visit, number: int) -> None:
    content = io.BytesIO()
    notices = visit.lab.write_export(visit.sessions, number, content)
    give(visit, visit.sessions.get(number).name, ".zip", content.getvalue())
    visit.messages["session"] = html.join(html.message(notice, "warning") for notice in notices)


def _rename(visit: Visit, payload: dict[str, Any]) -> None:
    """Rename the open session, unless its name is no longer the one that the command replaces."""
    name = visit.workspace.autosave.wanted.name
    if name.split() not in (str(payload.get("was")).split(), payload["value"].split()):
        raise InputError(f'The session has meanwhile been named "{name}". Rename it again if you like.')
    visit.workspace.rename(payload["value"])


def _duplicate(visit: Visit, payload: dict[str, Any]) -> None:
    visit.open(visit.sessions.get(visit.sessions.duplicate(payload["id"])))


def _delete(visit: Visit, payload: dict[str, Any]) -> None:
    number = payload["id"]
    if (listed := next((item for item in visit.sessions.listing() if item.id == number), None)) is None:
        raise NoSuchSession(number)
    if listed.updated_at != payload.get("updated_at"):
        raise InputError(f'"{listed.name}" has changed since it was listed, so it was kept. Delete it again.')
    visit.sessions.delete(number)
    if number == visit.workspace.autosave.id:
        visit.open(next(iter(starters().values())))


def _resume(visit: Visit, code: str) -> None:
    if not (is_resume_code(code) and (listing := sessions_of(visit.lab, code).listing())):
        raise InputError(
            "No sessions have that resume code. Copy it again from the other browser.", "session"
        )
    visit.use_code(code)
    visit.open(visit.sessions.get(listing[0].id))


def _draw_codes(visit: Visit) -> str:
    """Draw the resume code in use, and a way back to the sessions under the browser's other codes."""
    buttons = []
    for code in visit.resume_codes[1:]:
        with suppress(StoreError):
            if listing := sessions_of(visit.lab, code).listing():
                names = html.clip(", ".join(item.name for item in listing), 40)
                buttons.append(html.button(f"Go back to: {names}", "manage", action="open", id=listing[0].id))
    content = (
        html.hint("Anyone with this code can open these sessions. Paste it here in the other browser.")
        + html.fill("<p><code>{}</code></p>", visit.resume_codes[0])
        + html.entry("Resume code", "", "Use this code", "manage", action="resume")
    )
    return html.actions(*buttons) + html.fold("Continue in another browser", content)


def _draw_list(visit: Visit, view: View) -> str:
    try:
        listing = visit.sessions.listing()
    except StoreError as error:
        return html.message(str(error), "error")
    if not listing:
        return html.hint(
            "There are no sessions yet. One begins at your first edit or saved query, and saves itself."
        )
    methods = in_order(name for item in listing for name in item.accuracy)
    header = ["Session", *map(title_of, methods)]
    rows = [_listing_row(item, methods, item.id == view.session_id) for item in listing]
    table = html.table(header, rows, "sessions stacks", ids=[item.id for item in listing])
    return html.heading("Sessions") + table + html.hint(_ABOUT_EXPORTS)


def _listing_row(item: Listing, methods: list[str], is_open: bool) -> list[str]:
    def button(text: str, event: html.Event, style: str = "", **payload: Any) -> str:
        return html.button(text, event, style, id=item.id, **payload)

    facts = [
        html.count(item.examples, "example"),
        html.count(item.classes, "class", "classes"),
        html.count(item.queries, "query", "queries"),
        f"begun {when(item.created_at)}",
        f"changed {when(item.updated_at)}",
    ]
    more = ", …" if item.classes > len(item.class_names) else ""
    contents = [", ".join(item.class_names) + more, *(name for name in item.files if name != item.name)]
    question = f'Delete "{item.title}"? This cannot be undone.'
    actions = [
        html.Markup('<span class="chip open">open now</span>')
        if is_open
        else button("Open", "manage", "primary", action="open"),
        button("Duplicate", "edit", op="duplicate"),
        button("Export", "manage", action="export"),
        button("Delete", "edit", confirm=question, op="delete session", updated_at=item.updated_at),
    ]
    return [
        html.fill(
            "<strong>{title}</strong><small>{contents}</small><small>{facts}</small>{actions}",
            title=item.title,
            contents=html.clip(" · ".join(dict.fromkeys(filter(None, contents))), 160),
            facts=" · ".join(facts),
            actions=html.actions(*actions),
        ),
        *(f"{item.accuracy[name]:.1%}" if name in item.accuracy else "–" for name in methods),
    ]


def _draw_history(visit: Visit, view: View) -> str:
    try:
        queries, runs = visit.sessions.history(view.session_id) if view.session_id else ((), ())
    except (NoSuchSession, StoreError):
        return ""  # the list above shows which
    return draw_runs(runs, view, visit.pages) + draw_queries(queries, view, visit.pages)
