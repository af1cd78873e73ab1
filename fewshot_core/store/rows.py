"""Reads and writes a session's rows and files. In a large table, one label must not rewrite every row."""

import json
from collections.abc import Sequence

import sqlite_utils

from ..core.rows import Example, Line, Origin, Row
from ..evaluation.experiment import Source

_COLUMNS = "id, split, fields, labels, origin, unchecked, source, sheet, row_number"


def read_rows(db: sqlite_utils.Database, session_id: int) -> tuple[Line, ...]:
    stored = db.execute(f"SELECT {_COLUMNS} FROM rows WHERE session_id = ? ORDER BY id", [session_id])
    table = []
    for row_id, split, fields, labels, origin, unchecked, source, sheet, row_number in stored:
        row = Row.of(json.loads(fields))
        example = Example(row, json.loads(labels), row_id, Origin(origin), tuple(json.loads(unchecked)))
        table.append(Line(split, example, source, (sheet, row_number)))
    return tuple(table)


def write_rows(
    db: sqlite_utils.Database, session_id: int, saved: Sequence[Line], wanted: Sequence[Line]
) -> None:
    """Write only the rows in which `wanted` differs from `saved`."""
    left = {line.example.id: line for line in saved}
    changed = []
    for line in wanted:
        earlier = left.pop(line.example.id, None)
        if earlier is not line and earlier != line:
            changed.append((session_id, *_values(line)))
    db.conn.executemany("DELETE FROM rows WHERE session_id = ? AND id = ?", ((session_id, i) for i in left))
    db.conn.executemany(
        f"INSERT OR REPLACE INTO rows (session_id, {_COLUMNS}) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", changed
    )


def read_contents(db: sqlite_utils.Database, session_id: int) -> dict[int, bytes]:
    """Return the file of each source that has one, by the source's id."""
    return dict(db.execute("SELECT source, content FROM files WHERE session_id = ?", [session_id]))


def write_contents(
    db: sqlite_utils.Database, session_id: int, saved: Sequence[Source], wanted: Sequence[Source]
) -> None:
    """Store the files of new sources, and delete those of sources that are gone."""
    before = {source.id: source.content for source in saved if source.content}
    after = {source.id: source.content for source in wanted if source.content}
    for source_id in before.keys() - after.keys():
        db.execute("DELETE FROM files WHERE session_id = ? AND source = ?", [session_id, source_id])
    for source_id, content in after.items():
        if before.get(source_id) != content:
            db.execute("INSERT OR REPLACE INTO files VALUES (?, ?, ?)", [session_id, source_id, content])


def _values(line: Line) -> tuple[object, ...]:
    example = line.example
    return (
        example.id,
        line.split,
        json.dumps(example.row.as_dict()),
        json.dumps(example.labels),
        example.origin.value,
        json.dumps(example.unchecked),
        line.source,
        *line.position,
    )
