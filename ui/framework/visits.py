"""What the server remembers of each open browser tab."""

import hashlib
import re
import secrets
import threading
from collections import OrderedDict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import gradio as gr

from fewshot_core.app.lab import Lab
from fewshot_core.app.session.view import View
from fewshot_core.app.session.workspace import Workspace
from fewshot_core.app.starters import Starter
from fewshot_core.core.rows import Example, Row
from fewshot_core.store.records import Session
from fewshot_core.store.sessions import Sessions

THRESHOLD = 0.9
_MAX_VISITS = 100
_MAX_CODES = 20


def resume_codes(stored: object) -> list[str]:
    """The code that a browser is using, then those that it used before. A new browser gets one."""
    return [code for code in str(stored).split() if is_resume_code(code)][:_MAX_CODES] or [
        secrets.token_hex(16)
    ]


def owner_of(resume_code: str) -> str:
    """The code is all that proves whose a session is, so only its digest is stored."""
    return hashlib.sha256(resume_code.encode()).hexdigest()


def is_resume_code(code: object) -> bool:
    return isinstance(code, str) and re.fullmatch(r"[0-9a-f]{32}", code) is not None


@dataclass(frozen=True)
class Upload:
    """Pasted text or a file with columns of its own, kept so that it can be read again with others."""

    source: str | bytes
    name: str
    use: str
    columns: Sequence[str] = ()
    chosen: dict[str, str] = field(default_factory=dict)
    ids: range = range(0)  # the rows that it has added


@dataclass(frozen=True)
class Download:
    update: Any
    about: str  # HTML
    is_current: Callable[[View], bool]


@dataclass(eq=False)
class Visit:
    lab: Lab
    sessions: Sessions
    workspace: Workspace
    resume_codes: list[str]
    token: str = field(default_factory=lambda: secrets.token_hex(16))  # by which a reloaded page finds it
    part: str = "compare"
    threshold: float = THRESHOLD
    library: str | None = None
    upload: Upload | None = None
    accepted: tuple[Example, ...] = ()  # of the last file of corrections
    near_misses: dict[str, str] = field(default_factory=dict)  # new classes, and the known ones they are like
    download: Download | None = None
    messages: dict[str, str] = field(default_factory=dict)  # HTML about the last action, by where it shows
    cell: tuple[str, ...] = ()  # of a confusion matrix: the method, the true label and the predicted one
    swept: str = ""
    answered_before: tuple[Row, dict[str, str]] | None = None  # a test text that became an example
    pages: dict[str, int] = field(default_factory=dict)  # by table
    searches: dict[str, str] = field(default_factory=dict)
    zooms: dict[str, Any] = field(default_factory=dict)  # by map
    shown: dict[Any, Any] = field(default_factory=dict)  # what each live component was last sent
    unfilled: dict[Any, Any] = field(default_factory=dict)  # updates of fields, until Gradio fetches them
    refills: int = 0
    refilled: int = 0
    replies: int = 0
    synced_at: float = 0.0
    is_waiting: bool = False  # for work that is none of the workspace's
    nudges: int = 0
    arrivals: int = 0
    taken: int = 0  # the number of the last edit from the page's outbox
    drawn_after: int = 0  # the same, as of the view being drawn
    refused_edits: list[int] = field(default_factory=list)
    lock: threading.Lock = field(default_factory=threading.Lock)
    _addresses: set[str] = field(default_factory=set)

    @property
    def address(self) -> str:
        """What the page's address says of the open session."""
        number, starter = self.workspace.autosave.id, self.workspace.starter
        self._addresses.add(
            address := f"session={number}" if number else f"task={starter.id}" if starter else ""
        )
        return address

    @property
    def addresses(self) -> set[str]:
        """All that it has had: a starter task becomes a session, and a session may become a copy."""
        return {self.address, *self._addresses}

    def open(self, source: Session | Starter) -> None:
        # The new one first, so that jobs which both need keep running.
        earlier, self.workspace = self.workspace, Workspace(self.lab, self.sessions, source)
        earlier.close()
        for held in (self.messages, self.shown, self.pages, self.searches, self.unfilled, self._addresses):
            held.clear()
        self.accepted, self.near_misses = (), {}
        self.look(self.part)
        self.upload = self.download = self.library = self.answered_before = None

    def look(self, part: str) -> None:
        self.part = part
        self.workspace.look(at_preview=part == "prompt", at_reasons=part == "why")


class Visits:
    def __init__(self, lab: Lab) -> None:
        self.lab = lab
        self._visits: OrderedDict[str | None, Visit] = OrderedDict()
        self._lock = threading.Lock()

    def sessions_of(self, resume_code: str) -> Sessions:
        return self.lab.sessions(owner_of(resume_code) if self.lab.policy.hosted else None)

    def begin(self, request: gr.Request, codes: list[str], source: Session | Starter) -> Visit:
        sessions = self.sessions_of(codes[0])
        visit = Visit(self.lab, sessions, Workspace(self.lab, sessions, source), codes)
        visit.look(visit.part)
        with self._lock:
            ended = [self._visits.pop(request.session_hash, None)]
            self._visits[request.session_hash] = visit
            if len(self._visits) > _MAX_VISITS:
                ended.append(self._visits.popitem(last=False)[1])
        for earlier in filter(None, ended):
            earlier.workspace.close()
        return visit

    def resume(self, request: gr.Request, token: object, address: Mapping[str, str]) -> Visit | None:
        """The visit that this page had before it was reloaded or cut off."""
        asked = {f"{name}={value}" for name, value in address.items()}
        with self._lock:
            for page, visit in list(self._visits.items()):
                if visit.token == token and asked & visit.addresses:
                    self._visits[request.session_hash] = self._visits.pop(page)
                    visit.shown.clear()
                    visit.unfilled, visit.refilled = {}, visit.refills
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
        """The visit is kept, since a laptop that slept looks the same as a tab that was closed."""
        if (visit := self._visits.get(request.session_hash)) is not None:
            visit.workspace.leave()
