"""The database's schema. Each step is recorded under its function's name: never rename or edit one."""

import json

from sqlite_utils import Database, Migrations

from .old_formats import setup_with_rate, upgraded_row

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
