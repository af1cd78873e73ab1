"""Sessions: reopen, rename, duplicate, delete, export, import, and past runs."""

from contextlib import suppress
from pathlib import Path
from typing import Any

import gradio as gr

from fewshot_core.app.session.view import View
from fewshot_core.app.starters import starters
from fewshot_core.core.errors import InputError, StoreError
from fewshot_core.methods.registry import title_of
from fewshot_core.store.database import timestamp
from fewshot_core.store.records import Listing
from fewshot_core.store.sessions import NoSuchSession

from ...framework import markup
from ...framework.downloads import offer
from ...framework.markup import escape
from ...framework.visits import Visit, is_resume_code
from ...framework.wiring import Lazy, Updates, Wiring, display
from .history import draw_queries, draw_runs, in_order, when


class SessionsPanel:
    def __init__(self, hosted: bool, identity: gr.BrowserState) -> None:
        self._identity = identity
        self._message = display("session-message")
        self._download = gr.File(label="Exported session", visible=False, interactive=False, elem_id="export")
        self._list = display("session-list")
        with gr.Row(equal_height=True):
            self._name = gr.Textbox(
                label="Name of the open session", max_lines=1, submit_btn="Rename", elem_id="session-name"
            )
            self._import = gr.File(label="Import a session (.zip)", height=110, elem_id="import")
        self._history = display("history")
        with gr.Accordion("Continue in another browser", open=False, visible=hosted):
            self._code = gr.Textbox(
                label="Resume code",
                info="Anyone with this code can open your sessions. Paste it here in the other browser.",
                max_lines=1,
                submit_btn="Use this code",
                elem_id="resume-code",
            )
            self._earlier = display("earlier-codes")
        self.fields = [self._name, self._download, self._import, self._code, identity]
        self.displays = [self._list, self._message, self._history, self._earlier]

    def fill(self, visit: Visit) -> Updates:
        name, codes = visit.workspace.autosave.wanted.name, visit.resume_codes
        return {self._name: name, self._code: codes[0], self._identity: " ".join(codes)}

    def draw(self, visit: Visit, view: View) -> Updates:
        if visit.part != "sessions":
            return {}
        saved = view.session_id, view.records_version, view.is_behind, visit.nudges
        return {
            self._list: Lazy(saved, lambda: _draw_list(visit, view)),
            self._history: Lazy(saved, lambda: _draw_history(visit, view)),
            self._earlier: Lazy(saved, lambda: self._draw_earlier_codes(visit)),
            # The list may be long, so page.js scrolls to what a button in it has caused.
            self._message: f'<div data-reveal="{id(said)}">{said}</div>'
            if (said := visit.messages.get("session"))
            else "",
        }

    def connect(self, wiring: Wiring) -> None:
        self._wiring = wiring
        wiring.on("manage", self._manage, where="session", mode="multiple")
        wiring.on([self._name.submit], _rename, [self._name], "session", outputs=[])
        wiring.on([self._import.upload], self._take_import, [self._import], "session")
        wiring.on([self._code.submit], self._resume, [self._code], "session")

    def _manage(self, visit: Visit, payload: dict[str, Any]) -> Updates | None:
        action, session_id = payload.get("action"), payload.get("id")
        if not isinstance(session_id, int):
            return None
        if action == "export":
            content = visit.lab.export_session(visit.sessions, session_id)
            name = visit.sessions.get(session_id).name
            visit.messages["session"] = markup.message(
                f'"{name}" as of {when(timestamp())} is ready below.', "info"
            )
            return {self._download: offer(self._download, name, ".zip", content)}
        if action == "forget":
            visit.workspace.delete_query(session_id)
            return None
        if action == "switch":
            return self._switch(visit, visit.resume_codes[session_id % len(visit.resume_codes)])
        if action == "delete":
            visit.sessions.delete(session_id)
            if session_id != visit.workspace.autosave.id:
                return None
            visit.open(next(iter(starters().values())))
        else:
            visit.open(
                visit.sessions.get(
                    visit.sessions.duplicate(session_id) if action == "duplicate" else session_id
                )
            )
        return self._wiring.fill(visit)

    def _take_import(self, visit: Visit, path: str) -> Updates:
        visit.open(visit.sessions.get(visit.lab.import_session(visit.sessions, Path(path))))
        return {**self._wiring.fill(visit), self._import: None}

    def _resume(self, visit: Visit, typed: str) -> Updates:
        code = typed.strip()
        if not is_resume_code(code) or not self._wiring.visits.sessions_of(code).listing():
            raise InputError(
                "No sessions have that resume code. Copy it again from the other browser.", "session"
            )
        return self._switch(visit, code)

    def _switch(self, visit: Visit, code: str) -> Updates:
        """The browser keeps every earlier code that has sessions."""
        sessions_of = self._wiring.visits.sessions_of
        earlier = [known for known in visit.resume_codes if known != code and sessions_of(known).listing()]
        visit.resume_codes, visit.sessions = [code, *earlier], sessions_of(code)
        listing = visit.sessions.listing()
        visit.open(visit.sessions.get(listing[0].id) if listing else next(iter(starters().values())))
        if earlier:
            kept = 'Your earlier sessions are kept. Go back to them under "Continue in another browser".'
            visit.messages["session"] = markup.message(kept, "info")
        return self._wiring.fill(visit)

    def _draw_earlier_codes(self, visit: Visit) -> str:
        buttons = []
        for number, code in list(enumerate(visit.resume_codes))[1:]:
            with suppress(StoreError):
                names = ", ".join(item.name for item in self._wiring.visits.sessions_of(code).listing())
                buttons.append(
                    markup.button(
                        f"Go back to: {markup.clip(names, 40)}", "manage", action="switch", id=number
                    )
                )
        return f'<div class="actions">{"".join(buttons)}</div>'


def _rename(visit: Visit, name: str) -> None:
    visit.workspace.rename(name)


def _draw_list(visit: Visit, view: View) -> str:
    try:
        listing = visit.sessions.listing()
    except StoreError as error:
        return markup.message(str(error), "error")
    if not listing:
        return markup.hint(
            "There are no sessions yet. One begins at your first edit or saved query, and saves itself."
        )
    methods = in_order(name for item in listing for name in item.accuracy)
    header = ["Session", *map(title_of, methods)]
    rows = [_listing_row(item, methods, item.id == view.session_id) for item in listing]
    return markup.heading("Sessions") + markup.table(header, rows, "sessions")


def _listing_row(item: Listing, methods: list[str], is_open: bool) -> list[str]:
    def button(text: str, style: str = "", confirm: str = "") -> str:
        return markup.button(text, "manage", style, confirm, action=text.lower(), id=item.id)

    facts = [
        markup.count(item.examples, "example"),
        markup.count(item.classes, "class", "classes"),
        markup.count(item.queries, "query", "queries"),
        when(item.updated_at),
    ]
    actions = [
        '<span class="chip open">open now</span>' if is_open else button("Open", "primary"),
        button("Duplicate"),
        button("Export"),
        button("Delete", confirm=f'Delete "{item.name}"? This cannot be undone.'),
    ]
    return [
        f"<strong>{escape(item.name)}</strong><small>{escape(' · '.join(facts))}</small>"
        f'<div class="actions">{"".join(actions)}</div>',
        *(f"{item.accuracy[name]:.1%}" if name in item.accuracy else "–" for name in methods),
    ]


def _draw_history(visit: Visit, view: View) -> str:
    try:
        queries, runs = visit.sessions.history(view.session_id) if view.session_id else ((), ())
    except (NoSuchSession, StoreError):
        return ""  # the list above shows which
    return draw_runs(runs, view, visit.pages) + draw_queries(queries, view, visit.pages)
