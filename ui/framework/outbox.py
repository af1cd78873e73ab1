"""Applies the commands in a page's outbox: each once, in order, and never over newer work.

An outbox is named after one opening of a session. The store keeps a receipt for its last command, written
with that command's change, so a page may send the same ones again after any failure.
"""

import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, nullcontext
from dataclasses import dataclass, replace
from typing import Any
from weakref import WeakValueDictionary

from pydantic import BaseModel, Field

from fewshot_core.app.starters import Starter
from fewshot_core.core.errors import FewshotError, InputError
from fewshot_core.store.receipts import Receipt, applying, under_way
from fewshot_core.store.records import Session

from . import html
from .visits import Visit

Updates = dict[Any, Any]  # new values, by component or region


class QueuedCommand(BaseModel):
    """One change that the user made, as outbox.js sends it."""

    outbox: str = Field(max_length=40)
    number: int = Field(gt=0, lt=2**53)
    at: str  # the page's address when it was given
    seen: int  # the session's version, as the page showed it
    payload: dict[str, Any]


@dataclass(frozen=True)
class Operation:
    """What the commands with one `op` do."""

    handler: Callable[[Visit, dict[str, Any]], Updates | None]
    where: str  # the message that shows its refusal
    stands_alone: bool  # it is no change to the open session: it begins, copies or deletes one


@contextmanager
def standing_alone() -> Iterator[None]:
    """Give the command under way a receipt of its own, for work that is not on the open session.

    An outbox's receipt leads its later commands to a session, and they were not made on this other one.
    """
    with ExitStack() as stack:
        for outbox, number in under_way().items():  # none for a file, which comes through Gradio
            stack.enter_context(applying(f"{outbox}/{number}", number))
        yield


class Outboxes:
    """The operations that the tabs have registered, and the one place where commands are applied."""

    def __init__(self) -> None:
        self.operations: dict[str, Operation] = {}
        self._locks = WeakValueDictionary[str, threading.Lock]()  # two tabs may send the same outbox
        self._lock = threading.Lock()

    def take(self, visit: Visit, commands: Sequence[QueuedCommand]) -> Updates:
        """Apply the commands that are new, and return their updates. A `StoreError` leaves the rest."""
        updates: Updates = {}
        with visit.lock:
            for command in commands:
                with self._lock:
                    lock = self._locks.setdefault(command.outbox, threading.Lock())
                with lock:
                    if command.number > visit.taken.get(command.outbox, 0):
                        updates |= self._take(visit, command, is_last=command is commands[-1])
                        visit.taken[command.outbox] = command.number
        return updates

    def _take(self, visit: Visit, command: QueuedCommand, is_last: bool) -> Updates:
        """Apply a command to the session that it was made on, unless a receipt says that it is done."""
        operation = self.operations.get(str(command.payload.get("op")), _UNKNOWN)
        if own_receipt := visit.receipt(f"{command.outbox}/{command.number}"):
            if command.outbox not in visit.outboxes:
                _follow(visit, command, own_receipt)
            return {}
        receipt = None if operation.stands_alone else visit.receipt(command.outbox)
        if receipt and command.number <= receipt.number:
            if _follow(visit, command, receipt) and command.at.startswith("session="):
                _announce_copy(visit, visit.workspace.autosave.wanted.name)
            return {}

        address = f"session={receipt.session_id}" if receipt else command.at
        seen = max(command.seen, receipt.version if receipt else 0)
        if address == visit.address and visit.opened_version <= seen:
            visit.outboxes.add(command.outbox)
        if operation.stands_alone or command.outbox in visit.outboxes:
            return _run(visit, operation, command, is_last)

        try:
            source = _without_newer_work(visit, visit.find(address), seen)
        except InputError as error:
            _announce_refusal(visit, command, error)
            return {}
        if visit.address in (command.at, address):
            visit.open(source)
            visit.outboxes.add(command.outbox)
            return _run(visit, operation, command, is_last)
        with visit.aside(source) as aside:
            _run(aside, operation, command, is_last)
        name = aside.workspace.autosave.wanted.name
        visit.announce(f'Changes that were still on their way have been saved in "{name}".', "info")
        return {}


def _follow(visit: Visit, command: QueuedCommand, receipt: Receipt) -> bool:
    """Open the session that a command went into without this page hearing, and return whether it did."""
    address = f"session={receipt.session_id}"
    has_moved = visit.address == command.at != address
    if has_moved:
        visit.open(visit.find(address))
    return has_moved


def _run(visit: Visit, operation: Operation, command: QueuedCommand, is_last: bool) -> Updates:
    """Call a command's handler on the visit's open session, and tell the user if it is refused."""
    is_late = command.outbox != visit.opened
    visit.messages.pop(operation.where, None)
    if not is_late:
        visit.drop_information()
    autosave = visit.workspace.autosave
    session_id = autosave.id
    try:
        with (
            applying(command.outbox, command.number),
            standing_alone() if operation.stands_alone else nullcontext(),
        ):
            return operation.handler(visit, command.payload) or {}
    except FewshotError as error:
        visit.refused.append(command.number)
        if is_late or not is_last:  # its tab may not be on show, and a later command would wipe its message
            _announce_refusal(visit, command, error)
        else:
            visit.messages[operation.where] = html.news(html.message(str(error), "error"), command.number)
        return {}
    finally:
        if session_id and autosave.id != session_id and autosave.notice:  # it went into a copy
            visit.announce(autosave.notice, "warning")


def _without_newer_work(visit: Visit, source: Session | Starter, seen: int) -> Session | Starter:
    """Return `source`, or a new copy of it if it has been changed since version `seen`."""
    if isinstance(source, Starter) or source.version <= seen:
        return source
    sessions = visit.keeper_of(source)
    copy = sessions.get(sessions.duplicate(source.id))
    named = replace(copy, name=f"{source.name[:100]} (earlier changes)")
    sessions.save(copy, named)
    _announce_copy(visit, named.name)
    return named


def _announce_copy(visit: Visit, name: str) -> None:
    visit.announce(
        "The session was changed elsewhere while your changes were on their way, "
        f'so they went into a copy, "{name}".',
        "warning",
    )


def _announce_refusal(visit: Visit, command: QueuedCommand, error: FewshotError) -> None:
    change = html.clip(str(command.payload.get("value") or command.payload.get("op")), 1000)
    visit.announce(f'An earlier change was not made: "{change}". {error}', "error")


def _not_understood(visit: Visit, payload: dict[str, Any]) -> None:
    raise InputError("That change was not understood. Reload the page, and make it again.")


_UNKNOWN = Operation(_not_understood, "query", stands_alone=True)
