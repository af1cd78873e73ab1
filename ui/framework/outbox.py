"""Takes the commands in a page's outbox: each once, in order, and never over newer work.

An outbox is named after one opening of a session. The store keeps a receipt for its last command, written
with that command's change, so a page may send the same ones again after any failure.
"""

import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any
from weakref import WeakValueDictionary

from pydantic import BaseModel, Field

from fewshot_core.app.starters import Starter
from fewshot_core.core.errors import FewshotError, InputError
from fewshot_core.store.receipts import applying
from fewshot_core.store.records import Session

from . import markup
from .visits import Visit

Take = Callable[[Visit, dict[str, Any]], dict[Any, Any] | None]


class Command(BaseModel):
    outbox: str = Field(max_length=40)
    number: int = Field(gt=0, lt=2**53)
    at: str  # the page's address when it was given
    seen: int  # the session's version, as the page showed it
    payload: dict[str, Any]


@dataclass(frozen=True)
class Operation:
    take: Take
    where: str  # the message that shows its refusal
    stands_alone: bool  # it is no change to the open session: it begins, copies or deletes one


class Outboxes:
    def __init__(self) -> None:
        self.operations: dict[str, Operation] = {}
        self._locks = WeakValueDictionary[str, threading.Lock]()  # two tabs may send the same outbox
        self._lock = threading.Lock()

    def take(self, visit: Visit, commands: Sequence[Command]) -> dict[Any, Any]:
        """Gives the updates that the handlers asked for. A `StoreError` leaves the rest for the next try."""
        updates: dict[Any, Any] = {}
        with visit.lock:
            for command in commands:
                with self._lock:
                    lock = self._locks.setdefault(command.outbox, threading.Lock())
                with lock:
                    if command.number > visit.taken.get(command.outbox, 0):
                        updates |= self._take(visit, command)
                        visit.taken[command.outbox] = command.number
        return updates

    def _take(self, visit: Visit, command: Command) -> dict[Any, Any]:
        operation = self.operations.get(str(command.payload.get("op")), _UNKNOWN)
        # Receipts lead later commands to their session, which one that stands alone must not do.
        name = f"{command.outbox}/{command.number}" if operation.stands_alone else command.outbox
        receipt = visit.receipt(name)
        address = f"session={receipt.session_id}" if receipt else command.at
        is_on_show = visit.address in (command.at, address)
        if receipt and command.number <= receipt.number:
            if is_on_show and address != visit.address and command.outbox not in visit.outboxes:
                visit.open(visit.find(address))  # what it began, of which the page never heard
            return {}
        seen = max(command.seen, receipt.version if receipt else 0)
        if address == visit.address and visit.opened_version <= seen:
            visit.outboxes.add(command.outbox)
        if operation.stands_alone or command.outbox in visit.outboxes:
            return _run(visit, operation, command, name)

        try:
            source = _without_newer_work(visit, visit.find(address), seen)
        except InputError as error:
            visit.announce(f"An earlier change was not made: {_quoted(command)}. {error}", "error")
            return {}
        if is_on_show:
            visit.open(source)
            visit.outboxes.add(command.outbox)
            return _run(visit, operation, command, name)
        with visit.aside(source) as aside:
            _run(aside, operation, command, name)
        title = aside.workspace.autosave.wanted.name
        visit.announce(f'Changes that were still on their way have been saved in "{title}".', "info")
        return {}


def _run(visit: Visit, operation: Operation, command: Command, receipt_name: str) -> dict[Any, Any]:
    is_late = command.outbox != visit.opened
    visit.messages.pop(operation.where, None)
    if not is_late:
        visit.announcements.clear()
    try:
        with applying(receipt_name, command.number):
            return operation.take(visit, command.payload) or {}
    except FewshotError as error:
        visit.refused.append(command.number)
        if is_late:  # its own tab may not be the one on show
            visit.announce(f"An earlier change was not made: {_quoted(command)}. {error}", "error")
        else:
            visit.messages[operation.where] = markup.news(markup.message(str(error), "error"), command.number)
        return {}


def _without_newer_work(visit: Visit, source: Session | Starter, seen: int) -> Session | Starter:
    """`source`, or a copy of it if it has been changed since version `seen`."""
    if isinstance(source, Starter) or source.version <= seen:
        return source
    sessions = visit.keeper_of(source)
    copy = sessions.get(sessions.duplicate(source.id))
    named = replace(copy, name=f"{source.name[:100]} (earlier changes)")
    sessions.save(copy, named)
    visit.announce(
        f'"{source.name}" was changed elsewhere while your changes were on their way, '
        f'so they go into a copy, "{named.name}".',
        "warning",
    )
    return named


def _quoted(command: Command) -> str:
    return f'"{markup.clip(str(command.payload.get("value") or command.payload.get("op")), 1000)}"'


def _not_understood(visit: Visit, payload: dict[str, Any]) -> None:
    raise InputError("That change was not understood. Reload the page, and make it again.")


_UNKNOWN = Operation(_not_understood, "query", stands_alone=True)
