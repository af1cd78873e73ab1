"""Which of a page's commands have been carried out, so that none is carried out twice.

A page numbers its commands, and sends them until it hears that they are saved. A receipt is written in the
transaction that stores a command's effect: after a restart, both are there or neither is.
"""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass

import sqlite_utils

_command: ContextVar[tuple[str, int] | None] = ContextVar("command", default=None)


@dataclass(frozen=True)
class Receipt:
    number: int
    session_id: int  # which may be new: a starter task becomes a session, and a session may become a copy
    version: int  # the session's, once the command was stored


@contextmanager
def applying(outbox: str, number: int) -> Iterator[None]:
    """Attribute whatever this thread saves inside the block to that command."""
    token = _command.set((outbox, number))
    try:
        yield
    finally:
        _command.reset(token)


def under_way() -> dict[str, int]:
    """Return the number of the command that this thread is carrying out, by its outbox."""
    command = _command.get()
    return dict([command]) if command else {}


def write_receipts(
    db: sqlite_utils.Database, commands: Mapping[str, int], session_id: int, version: int
) -> None:
    db.conn.executemany(
        "INSERT OR REPLACE INTO receipts VALUES (?, ?, ?, ?)",
        [(outbox, session_id, number, version) for outbox, number in commands.items()],
    )


def read_receipt(db: sqlite_utils.Database, outbox: str, owner: str | None) -> Receipt | None:
    found = db.execute(
        """SELECT number, session_id, receipts.version FROM receipts JOIN sessions ON id = session_id
        WHERE outbox = :outbox AND (:owner IS NULL OR owner = :owner)
        ORDER BY number DESC, receipts.rowid DESC""",
        {"outbox": outbox, "owner": owner},
    ).fetchone()
    return Receipt(*found) if found else None
