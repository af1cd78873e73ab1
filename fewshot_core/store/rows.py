"""Reads and writes a session's rows. With a large pool, one label must not mean writing them all again."""

import json
from collections import defaultdict
from collections.abc import Sequence

import sqlite_utils

from ..core.rows import Example, Origin, Row
from .schema import Parts

_PART = "session_id = ? AND split = ?"


def read_rows(db: sqlite_utils.Database, session_id: int) -> Parts:
    parts = defaultdict(list)
    query = "SELECT split, fields, labels, id, origin FROM examples WHERE session_id = ? ORDER BY position"
    for part, fields, labels, row_id, origin in db.execute(query, [session_id]):
        parts[part].append(Example(Row.of(json.loads(fields)), json.loads(labels), row_id, Origin(origin)))
    return parts


def write_rows(db: sqlite_utils.Database, session_id: int, saved: Parts, wanted: Parts) -> None:
    for part, new in wanted.items():
        where, old = (session_id, part), saved.get(part, ())
        start = _shared(old, new)
        end = _shared(old[start:][::-1], new[start:][::-1])
        added = new[start : len(new) - end]
        freed = _column(db, "position", where, start, len(old) - end - start)
        # Rows that were stored without ids all get new ones after they are read.
        if len(added) > len(freed) or _column(db, "id", where, 0, 1) != [example.id for example in old[:1]]:
            db.execute(f"DELETE FROM examples WHERE {_PART}", where)
            freed, added = list(range(len(new))), new
        else:
            db.conn.executemany(
                f"DELETE FROM examples WHERE {_PART} AND position = ?", ((*where, p) for p in freed)
            )
        db.conn.executemany(
            """INSERT INTO examples (session_id, split, position, fields, labels, id, origin)
            VALUES (?, ?, ?, ?, ?, ?, ?)""",
            (
                (*where, p, json.dumps(e.row.as_dict()), json.dumps(e.labels), e.id, e.origin.value)
                for p, e in zip(freed, added, strict=False)
            ),
        )


def _column(
    db: sqlite_utils.Database, name: str, where: tuple[int, str], start: int, count: int
) -> list[int]:
    query = f"SELECT {name} FROM examples WHERE {_PART} ORDER BY position LIMIT ? OFFSET ?"
    return [value for (value,) in db.execute(query, (*where, count, start))]


def _shared(old: Sequence[Example], new: Sequence[Example]) -> int:
    """How many rows they begin with alike."""
    differing = (
        i for i, (a, b) in enumerate(zip(old, new, strict=False)) if a is not b and (a, a.id) != (b, b.id)
    )
    return next(differing, min(len(old), len(new)))
