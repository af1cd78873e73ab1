"""The one owner of the device.

All model and gradient work happens inside its section, which holds one thread at a time: MPS aborts the
process when two use it, and on two cores two models are each more than twice as slow. The section is
granted by priority. Among equals, each group's claims go first come, first served, and groups take turns.
"""

import os
import threading
import time
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from enum import IntEnum
from typing import Any, TypeVar
from weakref import WeakValueDictionary

from cachetools import LRUCache

from ..core.progress import uncharged

T = TypeVar("T")

TURN_SECONDS = 3.0
# Even under constant typing, waiting work takes one step this often.
PATIENCE_SECONDS = 5.0
_MODELS_KEPT = 8


class Priority(IntEnum):
    ASIDE = -1  # needs the device for a moment at most
    LIVE = 0
    FIT = 1
    BACKGROUND = 2


@dataclass(eq=False)
class Claim:
    """One computation's priority and time used, across all the times that it holds the device."""

    priority: Priority = Priority.FIT
    group: Hashable = None
    is_withdrawn: bool = False  # it then goes first, so that it ends at once
    seconds_used: float = 0.0
    made_at: float = field(default_factory=time.monotonic)


@dataclass(eq=False)
class _Ticket:
    claim: Claim
    thread: int = field(default_factory=threading.get_ident)
    since: float = field(default_factory=time.monotonic)


current_claim: ContextVar[Claim | None] = ContextVar("claim", default=None)


class Owner:
    """A lock on the device that is granted by priority, and the keeper of each model's one copy."""

    def __init__(self) -> None:
        self._reset_locks()
        self.has_lent_gpu = False
        self._recent: LRUCache[Hashable, Any] = LRUCache(_MODELS_KEPT)
        self._models: WeakValueDictionary[Hashable, Any] = WeakValueDictionary()  # while a fit uses one
        if hasattr(os, "register_at_fork"):  # a child has none of the threads that held the locks
            os.register_at_fork(
                before=lambda: self._loading.acquire(),
                after_in_parent=lambda: self._loading.release(),
                after_in_child=self._reset_locks,
            )

    @property
    def is_mine(self) -> bool:
        return (holder := self._holder) is not None and holder.thread == threading.get_ident()

    @contextmanager
    def section(self) -> Iterator[None]:
        """Hold the device for the length of the block. A thread may enter again from inside."""
        if self.is_mine:
            yield
            return
        try:
            self._queue(current_claim.get() or Claim())
            yield
        finally:
            self._leave()

    @contextmanager
    def stepped_out(self) -> Iterator[None]:
        """Let other threads use the device while this one waits for something else, such as a download."""
        claim = self._leave()
        try:
            yield
        finally:
            if claim:
                self._queue(claim)

    def give_way(self) -> None:
        """Let more urgent work use the device, and return once this thread has it again."""
        if (holder := self._holder) and self.is_mine:
            self._queue(holder.claim)

    def loaded(self, key: Hashable) -> Any:
        return self._models.get(key)

    def one_copy(self, key: Hashable, load: Callable[[], T]) -> T:
        """Return the model under `key`, loading it once however many threads ask for it."""
        if (model := self.loaded(key)) is None:
            # One load at a time, since transformers changes global state meanwhile.
            with self.stepped_out(), self._loading:
                if (model := self.loaded(key)) is None:
                    model = self._models[key] = self._recent[key] = load()
        return model

    def forget_models(self) -> None:
        self._recent.clear()
        self._models.clear()

    def _reset_locks(self) -> None:
        self._changed = threading.Condition()
        self._loading = threading.RLock()
        self._holder: _Ticket | None = None
        self._waiting: list[_Ticket] = []

    def _queue(self, claim: Claim) -> None:
        with uncharged(), self._changed:
            self._waiting.append(ticket := _Ticket(claim))
            if self._holder is None or self.is_mine:
                self._pass_on()
            self._changed.wait_for(lambda: self._holder is ticket)

    def _leave(self) -> Claim | None:
        with self._changed:
            # Ctrl+C may have ended this thread's wait.
            self._waiting = [ticket for ticket in self._waiting if ticket.thread != threading.get_ident()]
            if not ((holder := self._holder) and self.is_mine):
                return None
            self._pass_on()
            return holder.claim

    def _pass_on(self) -> None:
        now = time.monotonic()
        if self._holder:
            self._holder.claim.seconds_used += now - self._holder.since
        used: dict[Hashable, float] = {}
        for claim in (ticket.claim for ticket in self._waiting):
            used[claim.group, claim.priority] = (
                used.get((claim.group, claim.priority), 0) + claim.seconds_used
            )

        def rank(ticket: _Ticket) -> tuple[bool, int, float, float]:
            claim = ticket.claim
            turns = used[claim.group, claim.priority] // TURN_SECONDS
            return not claim.is_withdrawn, claim.priority, turns, claim.made_at

        chosen = min(self._waiting, key=rank, default=None)
        if chosen and chosen.claim.priority == Priority.LIVE:
            chosen = min(
                (t for t in self._waiting if now - t.since > PATIENCE_SECONDS), key=rank, default=chosen
            )
        if chosen:
            self._waiting.remove(chosen)
            chosen.since = now
        self._holder = chosen
        self._changed.notify_all()


OWNER = Owner()
