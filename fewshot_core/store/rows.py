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
        stored = db.execute(
            f"SELECT position, id FROM examples WHERE {_PART} ORDER BY position", where
        ).fetchall()
        start = _shared(old, new)
        end = _shared(old[start:][::-1], new[start:][::-1])
        freed = [position for position, _ in stored[start : len(old) - end]]
        added = new[start : len(new) - end]
        # Rows that were stored without ids get them after they are read, and so differ from what is stored.
        if len(added) > len(freed) or [row_id for _, row_id in stored] != [example.id for example in old]:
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


def _shared(old: Sequence[Example], new: Sequence[Example]) -> int:
    """How many rows they begin with alike."""
    differing = (
        i for i, (a, b) in enumerate(zip(old, new, strict=False)) if a is not b and (a, a.id) != (b, b.id)
    )
    return next(differing, min(len(old), len(new)))
