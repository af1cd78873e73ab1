"""What the server remembers of each open browser tab."""

import hashlib
import re
import secrets
import threading
from collections import OrderedDict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from typing import Any, Literal, TypeVar

import gradio as gr

from fewshot_core.app.lab import Lab
from fewshot_core.app.session.workspace import Workspace
from fewshot_core.app.starters import Starter, starters, texts_to_try
from fewshot_core.core.errors import InputError, StoreError
from fewshot_core.store.receipts import Receipt
from fewshot_core.store.records import Session
from fewshot_core.store.sessions import NoSuchSession, Sessions

_MAX_VISITS = 100
_MAX_CODES = 200

T = TypeVar("T")


def resume_codes(stored: object) -> list[str]:
    """Return the code that a browser is using, then those that it used before. A new browser gets one."""
    codes = list(dict.fromkeys(filter(is_resume_code, str(stored).split())))
    return codes[:_MAX_CODES] or [secrets.token_hex(16)]


def owner_of(resume_code: str) -> str:
    """Return the digest under which a code's sessions are stored. The code itself is a secret."""
    return hashlib.sha256(resume_code.encode()).hexdigest()


def sessions_of(lab: Lab, resume_code: str) -> Sessions:
    return lab.sessions(owner_of(resume_code) if lab.policy.hosted else None)


def code_of(lab: Lab, codes: Sequence[str], session_id: int) -> str:
    """Return which of a browser's codes a session was saved under. Each tab may have used another."""
    for code in codes:
        with suppress(NoSuchSession):
            sessions_of(lab, code).queries(session_id)
            return code
    raise NoSuchSession(session_id)


def source_at(lab: Lab, codes: Sequence[str], address: str) -> Session | Starter:
    """Return the session or starter task that an address such as "session=3" or "task=reviews" names."""
    kind, _, name = address.partition("=")
    if kind == "session" and name.isdecimal():
        number = int(name[:18])
        return sessions_of(lab, code_of(lab, codes, number)).get(number)
    if kind != "task" or name not in starters():
        raise InputError(f'There is no {kind or "task"} "{name[:40]}" here.')
    return starters()[name]


def is_resume_code(code: object) -> bool:
    return isinstance(code, str) and re.fullmatch(r"[0-9a-f]{32}", code) is not None


@dataclass(frozen=True)
class Download:
    """A file that waits for the page to fetch it."""

    name: str
    content: bytes


@dataclass(eq=False)
class Visit:
    """One browser tab: its open workspace, what it is looking at, and what it has been sent."""

    lab: Lab
    sessions: Sessions
    workspace: Workspace
    resume_codes: list[str]
    token: str = field(default_factory=lambda: secrets.token_hex(16))  # by which a reloaded page finds it
    part: str = "compare"  # the tab of the page that is on show
    download: Download | None = None
    messages: dict[str, str] = field(default_factory=dict)  # HTML about the last action, by where it shows
    pages: dict[str, int] = field(default_factory=dict)  # by table
    shown: dict[Any, Any] = field(default_factory=dict)  # what each region was last drawn from
    unfilled: dict[Any, Any] = field(default_factory=dict)  # updates of fields, until Gradio fetches them
    refills: int = 0  # how often fields have been given updates
    refilled: int = 0  # the same count, when Gradio last fetched them
    replies: int = 0  # to requests for changes
    synced_at: float = 0.0
    is_waiting: bool = False  # for work that is none of the workspace's
    nudges: int = 0  # counts the events other than typing
    arrivals: int = 0
    opened: str = ""  # names this opening of the session, and the outbox of commands for it
    opened_version: int = 0  # a command that saw an older version of the session must not change it
    outboxes: set[str] = field(default_factory=set)  # whose commands are for the open session
    taken: dict[str, int] = field(default_factory=dict)  # the number of each outbox's last command
    drawn_after: dict[str, int] = field(default_factory=dict)  # the same, as of the view being drawn
    refused: list[int] = field(default_factory=list)  # the numbers of commands
    announcements: dict[str, Literal["error", "warning", "info"]] = field(default_factory=dict)
    lock: threading.Lock = field(default_factory=threading.Lock)
    _addresses: set[str] = field(default_factory=set)
    _kept: dict[type, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self._note_opening()

    @property
    def address(self) -> str:
        """What the page's address says of the open session."""
        number = self.workspace.autosave.id
        starter = self.workspace.starter
        address = f"session={number}" if number else f"task={starter.id}" if starter else ""
        self._addresses.add(address)
        return address

    @property
    def addresses(self) -> set[str]:
        """Every address that the open session has had, as a starter task or before it became a copy."""
        return {self.address, *self._addresses}

    def kept(self, kind: type[T]) -> T:
        """Return this visit's one `kind()`, in which a panel remembers things about the open session."""
        if kind not in self._kept:
            self._kept.setdefault(kind, kind())
        memory: T = self._kept[kind]
        return memory

    def announce(self, text: str, kind: Literal["error", "warning", "info"]) -> None:
        """Show `text` at the top of the page until it is dismissed, or if "info" until the next change."""
        self.announcements[text] = kind

    def drop_information(self) -> None:
        """Remove the announcements that tell of no problem."""
        for text, kind in list(self.announcements.items()):
            if kind == "info":
                self.announcements.pop(text, None)

    def catch_up(self) -> None:
        """Open the session again if another tab has changed it, keeping the text in the query box."""
        with self.lock:
            self.workspace.sync()
            autosave = self.workspace.autosave
            if autosave.is_behind and not autosave.has_failed:
                query = self.workspace.query
                with suppress(InputError):  # it has been deleted, and the page says so
                    self.open(self.find(self.address))
                    self.workspace.ask(query.as_dict() if query else {})

    def find(self, address: str) -> Session | Starter:
        return source_at(self.lab, self.resume_codes, address)

    def keeper_of(self, session: Session) -> Sessions:
        """Return the sessions of the resume code that `session` was saved under."""
        return sessions_of(self.lab, code_of(self.lab, self.resume_codes, session.id))

    def receipt(self, outbox: str) -> Receipt | None:
        """Return the receipt for an outbox's last stored command, under any of this browser's codes."""
        codes = self.resume_codes if self.lab.policy.hosted else self.resume_codes[:1]
        return next(filter(None, (sessions_of(self.lab, code).receipt(outbox) for code in codes)), None)

    def use_code(self, code: str) -> None:
        """Save under `code` from now on. Earlier codes are kept, as another tab may still use one."""
        self.resume_codes = list(dict.fromkeys([code, *self.resume_codes]))
        self.sessions = sessions_of(self.lab, code)

    def open(self, source: Session | Starter) -> None:
        """Show another session, and forget what the panels remembered of this one."""
        if isinstance(source, Session) and source.id:
            self.use_code(code_of(self.lab, self.resume_codes, source.id))
        # The new one first, so that jobs which both need keep running.
        earlier = self.workspace
        self.workspace = Workspace(self.lab, self.sessions, source)
        earlier.close()
        for held in (self.messages, self.shown, self.pages, self.unfilled, self._addresses):
            held.clear()
        self._kept = {}
        self._note_opening()

    @contextmanager
    def aside(self, source: Session | Starter) -> Iterator["Visit"]:
        """Open another session for the length of the block, in a visit that no page shows."""
        sessions = self.keeper_of(source) if isinstance(source, Session) else self.sessions
        workspace = Workspace(self.lab, sessions, source)
        aside = Visit(self.lab, sessions, workspace, self.resume_codes, announcements=self.announcements)
        try:
            yield aside
        finally:
            aside.workspace.close()
        if aside.workspace.autosave.has_failed:
            raise StoreError(aside.workspace.autosave.notice)

    def _note_opening(self) -> None:
        """Name a new outbox for the session just opened, and give the query box a first text."""
        self.opened = secrets.token_hex(8)
        self.outboxes = {self.opened}
        self.opened_version = self.workspace.autosave.version
        self.look(self.part)
        if self.workspace.query is None and (own := texts_to_try(self.workspace.experiment)):
            self.workspace.ask(own[-1].as_dict())

    def look(self, part: str) -> None:
        """Note which tab is on show, since some work is done only for that one."""
        self.part = part
        self.workspace.look(at_preview=part == "prompt", at_reasons=part == "why")


class Visits:
    """The most recently active visits, by Gradio's name for each page."""

    def __init__(self, lab: Lab) -> None:
        self.lab = lab
        self._visits: OrderedDict[str | None, Visit] = OrderedDict()
        self._lock = threading.Lock()

    def sessions_of(self, resume_code: str) -> Sessions:
        return sessions_of(self.lab, resume_code)

    def begin(self, request: gr.Request, codes: list[str], source: Session | Starter) -> Visit:
        """Start a visit for the requesting page, ending the longest idle one if there are too many."""
        if isinstance(source, Session):
            codes = list(dict.fromkeys([code_of(self.lab, codes, source.id), *codes]))
        sessions = self.sessions_of(codes[0])
        visit = Visit(self.lab, sessions, Workspace(self.lab, sessions, source), codes)
        with self._lock:
            ended = [self._visits.pop(request.session_hash, None)]
            self._visits[request.session_hash] = visit
            if len(self._visits) > _MAX_VISITS:
                ended.append(self._visits.popitem(last=False)[1])
        for earlier in filter(None, ended):
            earlier.workspace.close()
        return visit

    def resume(self, request: gr.Request, token: object, address: Mapping[str, str]) -> Visit | None:
        """Return the visit that this page had before it was reloaded or cut off, if it is still there."""
        asked = {f"{name}={value}" for name, value in address.items()}
        with self._lock:
            for page, visit in list(self._visits.items()):
                if visit.token == token and asked & visit.addresses:
                    self._visits[request.session_hash] = self._visits.pop(page)
                    visit.shown.clear()
                    visit.unfilled = {}
                    visit.refilled = visit.refills
                    visit.arrivals += 1
                    return visit
        return None

    def with_token(self, token: str) -> Visit | None:
        with self._lock:
            page = next((page for page, visit in self._visits.items() if visit.token == token), ...)
            if page is ...:
                return None
            self._visits.move_to_end(page)
            return self._visits[page]

    def find(self, request: gr.Request) -> Visit | None:
        with self._lock:
            if (visit := self._visits.get(request.session_hash)) is not None:
                self._visits.move_to_end(request.session_hash)
            return visit

    def leave(self, request: gr.Request) -> None:
        """Pause a page's visit. It is kept, since a laptop that slept looks like a tab that was closed."""
        if (visit := self._visits.get(request.session_hash)) is not None:
            visit.workspace.leave()
