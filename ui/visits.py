"""What the server remembers of each open browser tab."""

import hashlib
import re
import secrets
import threading
from collections import OrderedDict
from dataclasses import dataclass, field
from typing import Any

import gradio as gr

from fewshot_core.evaluation.experiment import Experiment
from fewshot_core.store.records import Session
from fewshot_core.store.sessions import Sessions
from fewshot_core.workbench.bench import Workbench
from fewshot_core.workbench.starters import Starter
from fewshot_core.workbench.workspace import Workspace

THRESHOLD = 0.9
_MAX_VISITS = 100
LOST = "The server has restarted since this page was opened. Reload the page: your session is saved."


def new_resume_code() -> str:
    return secrets.token_hex(16)


def owner_of(resume_code: str) -> str:
    """The code is all that proves whose a session is, so only its digest is stored."""
    return hashlib.sha256(resume_code.encode()).hexdigest()


def is_resume_code(code: object) -> bool:
    return isinstance(code, str) and re.fullmatch(r"[0-9a-f]{32}", code) is not None


@dataclass(frozen=True)
class Upload:
    """The last pasted text or file, kept so that it can be read again with other columns."""

    source: str | bytes
    name: str
    use: str
    before: Experiment
    is_applied: bool = False


@dataclass
class Visit:
    bench: Workbench
    sessions: Sessions
    workspace: Workspace
    resume_code: str
    part: str = "compare"
    threshold: float = THRESHOLD
    upload: Upload | None = None
    messages: dict[str, str] = field(default_factory=dict)  # HTML about the last action, by where it shows
    shown: dict[Any, Any] = field(default_factory=dict)  # what each live component was last sent
    nudges: int = 0

    def open(self, source: Session | Starter) -> None:
        # The new one first, so that jobs which both need keep running.
        earlier, self.workspace = self.workspace, Workspace(self.bench, self.sessions, source)
        earlier.close()
        self.messages.clear()
        self.shown.clear()
        self.upload = None


class Visits:
    def __init__(self, bench: Workbench) -> None:
        self.bench = bench
        self._visits: OrderedDict[str | None, Visit] = OrderedDict()
        self._lock = threading.Condition()

    def sessions_of(self, resume_code: str) -> Sessions:
        return self.bench.sessions(owner_of(resume_code) if self.bench.policy.hosted else None)

    def begin(self, request: gr.Request, resume_code: str, source: Session | Starter) -> Visit:
        sessions = self.sessions_of(resume_code)
        visit = Visit(self.bench, sessions, Workspace(self.bench, sessions, source), resume_code)
        with self._lock:
            ended = [self._visits.pop(request.session_hash, None)]
            self._visits[request.session_hash] = visit
            self._lock.notify_all()
            if len(self._visits) > _MAX_VISITS:
                ended.append(self._visits.popitem(last=False)[1])
        for earlier in filter(None, ended):
            earlier.workspace.close()
        return visit

    def find(self, request: gr.Request, wait_seconds: float = 0) -> Visit | None:
        with self._lock:
            self._lock.wait_for(lambda: request.session_hash in self._visits, wait_seconds)
            if (visit := self._visits.get(request.session_hash)) is not None:
                self._visits.move_to_end(request.session_hash)
                visit.workspace.resume()
            return visit

    def leave(self, request: gr.Request) -> None:
        """The visit is kept, since a laptop that slept looks the same as a tab that was closed."""
        if (visit := self._visits.get(request.session_hash)) is not None:
            visit.workspace.close()
