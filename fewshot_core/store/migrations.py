"""The database's schema. Each step is recorded under its function's name: never rename or edit one."""

import json
from typing import Any

from sqlite_utils import Database, Migrations

from .old_formats import in_format_4, setup_with_rate, upgraded_row

migrations = Migrations("fewshot-lab")


@migrations()
def create_sessions(db: Database) -> None:
    statements = """
        CREATE TABLE sessions (
            id INTEGER PRIMARY KEY AUTOINCREMENT,
            owner TEXT NOT NULL,
            name TEXT NOT NULL,
            version INTEGER NOT NULL,
            created_at TEXT NOT NULL,
            updated_at TEXT NOT NULL,
            setup TEXT NOT NULL
        );
        CREATE INDEX sessions_by_owner ON sessions (owner);
        CREATE TABLE examples (
            session_id INTEGER NOT NULL REFERENCES sessions (id) ON DELETE CASCADE,
            split TEXT NOT NULL,
            position INTEGER NOT NULL,
            label TEXT NOT NULL,
            fields TEXT NOT NULL,
            PRIMARY KEY (session_id, split, position)
        );
        CREATE TABLE queries (
            id INTEGER PRIMARY KEY AUTOINCREMENT,
            session_id INTEGER NOT NULL REFERENCES sessions (id) ON DELETE CASCADE,
            created_at TEXT NOT NULL,
            fields TEXT NOT NULL
        );
        CREATE INDEX queries_by_session ON queries (session_id);
        CREATE TABLE predictions (
            query_id INTEGER NOT NULL REFERENCES queries (id) ON DELETE CASCADE,
            method TEXT NOT NULL,
            fit_key TEXT NOT NULL,
            label TEXT NOT NULL,
            probabilities TEXT NOT NULL,
            PRIMARY KEY (query_id, method)
        );
        CREATE TABLE runs (
            session_id INTEGER NOT NULL REFERENCES sessions (id) ON DELETE CASCADE,
            run_key TEXT NOT NULL,
            method TEXT NOT NULL,
            created_at TEXT NOT NULL,
            description TEXT NOT NULL,
            accuracy REAL NOT NULL,
            macro_f1 REAL NOT NULL,
            PRIMARY KEY (session_id, run_key, method)
        );
        CREATE TABLE fits (
            key TEXT PRIMARY KEY,
            method TEXT NOT NULL,
            seconds REAL NOT NULL,
            kept INTEGER NOT NULL,
            created_at TEXT NOT NULL
        );
        CREATE TABLE results (
            key TEXT PRIMARY KEY,
            fit_key TEXT NOT NULL REFERENCES fits (key) ON DELETE CASCADE,
            content TEXT NOT NULL
        );
        CREATE TABLE session_fits (
            session_id INTEGER NOT NULL REFERENCES sessions (id) ON DELETE CASCADE,
            method TEXT NOT NULL,
            fit_key TEXT,
            training_key TEXT,
            PRIMARY KEY (session_id, method)
        )
    """
    for statement in statements.split(";"):
        db.execute(statement)


@migrations()
def number_rows_and_note_the_current_run(db: Database) -> None:
    """Earlier rows are numbered when their session is opened. Earlier fits keep their keys, with no stamp."""
    db.execute("ALTER TABLE examples ADD COLUMN id INTEGER NOT NULL DEFAULT 0")
    db.execute("ALTER TABLE sessions ADD COLUMN run_key TEXT")


@migrations()
def create_versions(db: Database) -> None:
    db.execute(
        """CREATE TABLE versions (
            session_id INTEGER NOT NULL REFERENCES sessions (id) ON DELETE CASCADE,
            number INTEGER NOT NULL,
            method TEXT NOT NULL,
            fit_key TEXT NOT NULL,
            created_at TEXT NOT NULL,
            examples INTEGER NOT NULL,
            evidence TEXT NOT NULL,
            experiment TEXT NOT NULL,
            PRIMARY KEY (session_id, number)
        )"""
    )


@migrations()
def give_rows_labels_and_an_origin(db: Database) -> None:
    db.execute("ALTER TABLE examples ADD COLUMN labels TEXT NOT NULL DEFAULT 'null'")
    db.execute("ALTER TABLE examples ADD COLUMN origin TEXT NOT NULL DEFAULT 'unknown'")
    for place, fields, label in db.execute("SELECT rowid, fields, label FROM examples").fetchall():
        row = upgraded_row(json.loads(fields), label, 0)
        db.execute(
            "UPDATE examples SET fields = ?, labels = ?, origin = ? WHERE rowid = ?",
            [json.dumps(row["fields"]), json.dumps(row["labels"]), row["origin"], place],
        )
    db.execute("ALTER TABLE examples DROP COLUMN label")
    for (place,) in db.execute("SELECT rowid FROM versions").fetchall():
        stored = db.execute("SELECT experiment, evidence FROM versions WHERE rowid = ?", [place]).fetchone()
        old, evidence = map(json.loads, stored)
        parts = {name: [upgraded_row(*row) for row in part] for name, part in old["parts"].items()}
        snapshot = {"setup": setup_with_rate(old["setup"], evidence), **parts}
        db.execute("UPDATE versions SET experiment = ? WHERE rowid = ?", [json.dumps(snapshot), place])


@migrations()
def create_students_receipts_and_undo_steps(db: Database) -> None:
    statements = """
        CREATE TABLE students (
            session_id INTEGER NOT NULL REFERENCES sessions (id) ON DELETE CASCADE,
            teacher_key TEXT NOT NULL,
            method TEXT NOT NULL,
            key TEXT NOT NULL,
            created_at TEXT NOT NULL,
            PRIMARY KEY (session_id, teacher_key)
        );
        CREATE TABLE receipts (
            outbox TEXT NOT NULL,
            session_id INTEGER NOT NULL REFERENCES sessions (id) ON DELETE CASCADE,
            number INTEGER NOT NULL,
            version INTEGER NOT NULL,
            PRIMARY KEY (outbox, session_id)
        );
        CREATE TABLE undo_steps (
            session_id INTEGER NOT NULL REFERENCES sessions (id) ON DELETE CASCADE,
            number INTEGER NOT NULL,
            what TEXT NOT NULL,
            earlier TEXT NOT NULL,
            returned TEXT NOT NULL,
            PRIMARY KEY (session_id, number)
        )
    """
    for statement in statements.split(";"):
        db.execute(statement)


@migrations()
def give_sessions_sources_and_classes_with_ids(db: Database) -> None:
    statements = """
        CREATE TABLE rows (
            session_id INTEGER NOT NULL REFERENCES sessions (id) ON DELETE CASCADE,
            id INTEGER NOT NULL,
            split TEXT NOT NULL,
            fields TEXT NOT NULL,
            labels TEXT NOT NULL,
            origin TEXT NOT NULL,
            unchecked TEXT NOT NULL,
            source INTEGER NOT NULL,
            sheet TEXT NOT NULL,
            row_number INTEGER NOT NULL,
            PRIMARY KEY (session_id, id)
        );
        CREATE TABLE files (
            session_id INTEGER NOT NULL REFERENCES sessions (id) ON DELETE CASCADE,
            source INTEGER NOT NULL,
            content BLOB NOT NULL,
            PRIMARY KEY (session_id, source)
        );
        ALTER TABLE sessions ADD COLUMN summary TEXT
    """
    for statement in statements.split(";"):
        db.execute(statement)
    for session_id, setup in db.execute("SELECT id, setup FROM sessions").fetchall():
        _upgrade_session(db, session_id, json.loads(setup))
    db.execute("DROP TABLE examples")


def _upgrade_session(db: Database, session_id: int, setup: dict[str, Any]) -> None:
    old: dict[str, Any] = {"setup": setup}
    query = "SELECT split, fields, labels, id, origin FROM examples WHERE session_id = ? ORDER BY position"
    for part, fields, labels, row_id, origin in db.execute(query, [session_id]).fetchall():
        row = {"fields": json.loads(fields), "labels": json.loads(labels), "id": row_id, "origin": origin}
        old.setdefault(part, []).append(row)
    held = {
        (table, column, place): json.loads(snapshot)
        for table, column in (("versions", "experiment"), ("undo_steps", "earlier"))
        for place, snapshot in db.execute(
            f"SELECT rowid, {column} FROM {table} WHERE session_id = ?", [session_id]
        )
    }
    session, *snapshots = in_format_4(old, list(held.values()))
    for row in session.pop("rows"):
        cells = [row["id"], row["split"], json.dumps(row["fields"]), json.dumps(row["labels"]), row["origin"]]
        db.execute("INSERT INTO rows VALUES (?, ?, ?, ?, ?, ?, '[]', 1, '', 0)", [session_id, *cells])
    db.execute("UPDATE sessions SET setup = ? WHERE id = ?", [json.dumps(session), session_id])
    for (table, column, place), snapshot in zip(held, snapshots, strict=True):
        db.execute(f"UPDATE {table} SET {column} = ? WHERE rowid = ?", [json.dumps(snapshot), place])


@migrations()
def let_a_version_name_its_student(db: Database) -> None:
    statements = """
        ALTER TABLE students RENAME TO old_students;
        CREATE TABLE students (
            session_id INTEGER NOT NULL REFERENCES sessions (id) ON DELETE CASCADE,
            teacher_key TEXT NOT NULL,
            method TEXT NOT NULL,
            key TEXT NOT NULL,
            created_at TEXT NOT NULL,
            taught_by TEXT NOT NULL DEFAULT '',
            PRIMARY KEY (session_id, key)
        );
        INSERT INTO students SELECT *, '' FROM old_students ORDER BY rowid;
        DROP TABLE old_students;
        ALTER TABLE versions ADD COLUMN student_key TEXT;
        UPDATE versions SET student_key = (
            SELECT key FROM students WHERE session_id = versions.session_id AND teacher_key = versions.fit_key
        )
    """
    for statement in statements.split(";"):
        db.execute(statement)


@migrations()
def create_written_predictions(db: Database) -> None:
    db.execute(
        """CREATE TABLE written_predictions (
            session_id INTEGER NOT NULL REFERENCES sessions (id) ON DELETE CASCADE,
            number INTEGER NOT NULL,
            digests BLOB NOT NULL,
            PRIMARY KEY (session_id, number)
        )"""
    )
