"""Part 5, Sessions: reopen, rename, duplicate, delete, export, import, and past runs."""

from collections import defaultdict
from pathlib import Path
from typing import Any

import gradio as gr

from fewshot_core.core.errors import InputError, StoreError
from fewshot_core.methods.registry import METHODS
from fewshot_core.store.records import Listing, Run, SavedQuery
from fewshot_core.store.sessions import NoSuchSession
from fewshot_core.workbench.starters import starters
from fewshot_core.workbench.view import View

from . import markup
from .downloads import offer
from .markup import escape
from .visits import Visit, is_resume_code
from .wiring import Lazy, Updates, Wiring, display

_MAX_LISTED = 50


class SessionsPanel:
    def __init__(self, hosted: bool, identity: gr.BrowserState) -> None:
        self._identity = identity
        self._list = display("session-list")
        self._message = display("session-message")
        self._download = gr.File(label="Exported session", visible=False, interactive=False, elem_id="export")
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
        self.fields = [self._name, self._download, self._import, self._code, identity]
        self.displays = [self._list, self._message, self._history]

    def fill(self, visit: Visit) -> Updates:
        name = visit.workspace.journal.name
        return {self._name: name, self._code: visit.resume_code, self._identity: visit.resume_code}

    def draw(self, visit: Visit, view: View) -> Updates:
        if visit.part != "sessions":
            return {}
        saved = view.session_id, view.records_version, visit.nudges
        return {
            self._list: Lazy(saved, lambda: _draw_list(visit, view)),
            self._history: Lazy(saved, lambda: _draw_history(visit, view)),
            self._message: visit.messages.get("session", ""),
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
            content = visit.bench.export_session(visit.sessions, session_id)
            return {
                self._download: offer(self._download, visit.sessions.get(session_id).name, ".zip", content)
            }
        if action == "delete":
            visit.sessions.delete(session_id)
            if session_id != visit.workspace.journal.id:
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
        visit.open(visit.sessions.get(visit.bench.import_session(visit.sessions, Path(path))))
        return {**self._wiring.fill(visit), self._import: None}

    def _resume(self, visit: Visit, typed: str) -> Updates:
        code = typed.strip()
        if not is_resume_code(code) or not (sessions := self._wiring.visits.sessions_of(code)).listing():
            raise InputError(
                "No sessions have that resume code. Copy it again from the other browser.", "session"
            )
        visit.resume_code, visit.sessions = code, sessions
        visit.open(sessions.get(sessions.listing()[0].id))
        return self._wiring.fill(visit)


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
    methods = [name for name in METHODS if any(name in item.accuracy for item in listing)]
    header = ["Session", *(METHODS[name]._title for name in methods)]
    rows = [_listing_row(item, methods, item.id == view.session_id) for item in listing]
    return markup.heading("Sessions") + markup.table(header, rows, "sessions")


def _listing_row(item: Listing, methods: list[str], is_open: bool) -> list[str]:
    def button(text: str, style: str = "", confirm: str = "") -> str:
        return markup.button(text, "manage", style, confirm, action=text.lower(), id=item.id)

    facts = [
        markup.count(item.examples, "example"),
        markup.count(item.classes, "class", "classes"),
        markup.count(item.queries, "query", "queries"),
        _when(item.updated_at),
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
    return _runs(runs) + _queries(queries, view)


def _runs(runs: tuple[Run, ...]) -> str:
    if not runs:
        return ""
    grouped: dict[str, dict[str, Run]] = defaultdict(dict)
    for run in runs:
        grouped[run.run_key][run.method] = run
    methods = [name for name in METHODS if any(run.method == name for run in runs)]
    rows = []
    for group in list(reversed(grouped.values()))[:_MAX_LISTED]:
        first = next(iter(group.values()))
        accuracies = (f"{group[name].accuracy:.1%}" if name in group else "–" for name in methods)
        rows.append(
            [f"{escape(first.description)}<small>{escape(_when(first.created_at))}</small>", *accuracies]
        )
    header = ["Prompt and settings", *(METHODS[name]._title for name in methods)]
    return markup.heading("Runs of this session") + markup.table(header, rows, "texts")


def _queries(queries: tuple[SavedQuery, ...], view: View) -> str:
    if not queries:
        return ""
    colours = markup.class_colours(view.experiment.classes)
    methods = [name for name in METHODS if any(name in query.predictions for query in queries)]

    def cell(query: SavedQuery, method: str) -> str:
        saved = query.predictions.get(method)
        return (
            markup.label_tag(saved.label, colours, f"{saved.probabilities.get(saved.label, 0):.0%}")
            if saved
            else "–"
        )

    rows = [
        [markup.button(markup.clip(query.row.display), "pick", "link", split="saved", index=index)]
        + [cell(query, method) for method in methods]
        for index, query in reversed(list(enumerate(queries))[-_MAX_LISTED:])
    ]
    header = ["Text", *(METHODS[name]._title for name in methods)]
    return markup.heading("Saved queries") + markup.table(header, rows, "texts")


def _when(timestamp: str) -> str:
    return timestamp[:16].replace("T", " ") + " UTC"
