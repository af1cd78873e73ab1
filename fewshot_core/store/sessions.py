"""Sessions in SQLite. Every operation checks who is asking, and every write which version they have."""

import json
from collections import defaultdict
from dataclasses import asdict, astuple, fields, replace
from typing import Any

import sqlite_utils

from ..core.errors import InputError
from ..core.rows import Example, Row
from ..evaluation.experiment import Experiment
from .database import Database, timestamp
from .fits import FitStore
from .records import (
    Listing,
    Run,
    SavedPrediction,
    SavedQuery,
    Session,
    experiment_from_json,
    parts_of,
    setup_to_json,
)
from .rows import write_rows

MAX_NAME_CHARACTERS = 120
MAX_SESSIONS_PER_VISITOR = 50


class NoSuchSession(InputError):
    def __init__(self, session_id: int) -> None:
        super().__init__(
            f"There is no session {session_id}. Choose one from the list of sessions.", "session"
        )


class ChangedElsewhere(Exception):
    """The session was saved from somewhere else since this copy was opened."""


class Sessions:
    """The sessions of one visitor. With no `owner`, those of the machine's own user, who sees them all."""

    def __init__(self, database: Database, owner: str | None = None) -> None:
        self._database, self.owner = database, owner

    def create(self, session: Session) -> int:
        """Store `session`, with its queries, runs and fits, under a new id."""
        now = timestamp()
        with self._database.writing() as db:
            mine = db.table("sessions").count_where("owner = ?", [self.owner])
            if mine >= MAX_SESSIONS_PER_VISITOR:
                raise InputError(f"You have {mine} sessions, the most allowed here. Delete one.", "session")
            row = {"owner": self.owner or "", "name": "", "version": 0, "created_at": now, "updated_at": now}
            session_id: Any = db.table("sessions").insert({**row, "setup": "{}"}).last_pk
            _write_changes(db, None, replace(session, id=session_id, version=0))
            self._database.check_room(db)
        return int(session_id)

    def save(self, saved: Session, wanted: Session) -> int:
        """Write where `wanted` differs from `saved`, and add its queries and runs. Gives the version."""
        is_edit = wanted.experiment != saved.experiment
        with self._database.writing() as db:
            self._row(db, saved.id, saved.version)
            _write_changes(db, saved, replace(wanted, id=saved.id, version=saved.version + is_edit))
            if is_edit or wanted.queries:
                self._database.check_room(db)
        return saved.version + is_edit

    def check(self, session_id: int, version: int) -> None:
        with self._database.reading() as db:
            self._row(db, session_id, version)

    def get(self, session_id: int) -> Session:
        with self._database.reading() as db:
            row = self._row(db, session_id)
            experiment = _read_experiment(db, row)
            links = list(db.table("session_fits").rows_where("session_id = ?", [session_id]))
            fits, training = (
                {x["method"]: x[key] for x in links if x[key]} for key in ("fit_key", "training_key")
            )
            queries, runs = _read_queries(db, session_id), _read_runs(db, session_id)
        return Session(row["name"], experiment, session_id, row["version"], queries, runs, fits, training)

    def listing(self) -> list[Listing]:
        """Latest first."""
        with self._database.reading() as db:
            rows = db.query(
                """SELECT id, name, updated_at, run_key, json_extract(setup, '$.model') AS model,
                    (SELECT count(*) FROM examples WHERE session_id = s.id AND split = 'train') AS examples,
                    (SELECT count(DISTINCT label) FROM examples WHERE session_id = s.id AND split = 'train')
                        AS classes,
                    (SELECT count(*) FROM queries WHERE session_id = s.id) AS queries
                FROM sessions s WHERE :owner IS NULL OR owner = :owner ORDER BY updated_at DESC, id DESC""",
                {"owner": self.owner},
            )
            listed = []
            for row in list(rows):
                key = row.pop("run_key") or _read_experiment(db, self._row(db, row["id"])).run_key
                accuracy = {
                    run.method: run.accuracy for run in _read_runs(db, row["id"]) if run.run_key == key
                }
                listed.append(Listing(**row, accuracy=accuracy))
            return listed

    def duplicate(self, session_id: int) -> int:
        session = self.get(session_id)
        return self.create(replace(session, name=f"{session.name} (copy)", training={}))

    def delete(self, session_id: int) -> None:
        """Its fits go too, outdated ones included, since they hold its texts. Those in use elsewhere stay."""
        with self._database.writing() as db:
            self._row(db, session_id)
            db.execute("DELETE FROM sessions WHERE id = ?", [session_id])
            db.execute("UPDATE fits SET created_at = ''")  # so that a kill before the sweep only delays it
        FitStore(self._database).sweep()

    def delete_query(self, session_id: int, version: int, query_id: int) -> None:
        with self._database.writing() as db:
            self._row(db, session_id, version)
            db.table("queries").delete_where("id = ? AND session_id = ?", [query_id, session_id])

    def queries(self, session_id: int) -> tuple[SavedQuery, ...]:
        with self._database.reading() as db:
            self._row(db, session_id)
            return _read_queries(db, session_id)

    def history(self, session_id: int) -> tuple[tuple[SavedQuery, ...], tuple[Run, ...]]:
        with self._database.reading() as db:
            self._row(db, session_id)
            return _read_queries(db, session_id), _read_runs(db, session_id)

    def save_prediction(
        self, session_id: int, version: int, query_id: int, method: str, prediction: SavedPrediction
    ) -> None:
        with self._database.writing() as db:
            self._row(db, session_id, version)
            if db.table("queries").count_where("id = ? AND session_id = ?", [query_id, session_id]):
                _write_prediction(db, query_id, method, prediction)

    def _row(self, db: sqlite_utils.Database, session_id: int, version: int | None = None) -> dict[str, Any]:
        rows = list(db.table("sessions").rows_where("id = ?", [session_id])) if 0 < session_id < 2**63 else []
        if not rows or self.owner not in (None, rows[0]["owner"]):
            raise NoSuchSession(session_id)
        if version not in (None, rows[0]["version"]):
            raise ChangedElsewhere
        return rows[0]


def clean_name(name: str) -> str:
    if not (cleaned := " ".join(name.encode("utf-8", "replace").decode().split())):
        raise InputError("The name is empty. Type a name for the session.", "session")
    return cleaned[:MAX_NAME_CHARACTERS]


def _write_changes(db: sqlite_utils.Database, saved: Session | None, wanted: Session) -> None:
    """Only what differs, so that two tabs on one version never undo each other's work."""
    session_id, experiment, row = wanted.id, wanted.experiment, dict[str, Any]()
    if not saved or wanted.name != saved.name:
        row["name"] = clean_name(wanted.name)
    if not saved or experiment != saved.experiment:
        setup = json.dumps(setup_to_json(experiment))
        row |= {"setup": setup, "run_key": experiment.run_key, "version": wanted.version}
        stored, rows = parts_of(saved.experiment) if saved else {}, parts_of(experiment)
        if stored != rows:
            write_rows(db, session_id, stored, rows)
    if row or wanted.queries:
        db.table("sessions").update(session_id, {**row, "updated_at": timestamp()})
    for query in wanted.queries:
        known = {"session_id": session_id, "fields": json.dumps(query.row.as_dict())}
        if not db.table("queries").count_where("session_id = :session_id AND fields = :fields", known):
            query_id: Any = db.table("queries").insert({**known, "created_at": query.created_at}).last_pk
            for method, prediction in query.predictions.items():
                _write_prediction(db, query_id, method, prediction)
    db.conn.executemany(
        """INSERT INTO runs VALUES (?, ?, ?, ?, ?, ?, ?) ON CONFLICT DO UPDATE
        SET accuracy = excluded.accuracy, macro_f1 = excluded.macro_f1""",
        [(session_id, *astuple(run)) for run in wanted.runs],
    )
    for column, part in (("fit_key", "fits"), ("training_key", "training")):
        before, after = getattr(saved, part, {}), getattr(wanted, part)
        db.conn.executemany(
            f"""INSERT INTO session_fits (session_id, method, {column}) VALUES (?, ?, ?)
            ON CONFLICT DO UPDATE SET {column} = excluded.{column}""",
            [
                (session_id, name, after.get(name))
                for name in before | after
                if before.get(name) != after.get(name)
            ],
        )


def _read_experiment(db: sqlite_utils.Database, session: dict[str, Any]) -> Experiment:
    parts = defaultdict(list)
    for row in db.table("examples").rows_where("session_id = ?", [session["id"]], order_by="position"):
        parts[row["split"]].append(Example(Row.of(json.loads(row["fields"])), row["label"], row["id"]))
    return experiment_from_json(json.loads(session["setup"]), parts)


def _write_prediction(
    db: sqlite_utils.Database, query_id: int, method: str, prediction: SavedPrediction
) -> None:
    db.table("predictions").insert(
        {"query_id": query_id, "method": method, **asdict(prediction)}, replace=True
    )


def _read_queries(db: sqlite_utils.Database, session_id: int) -> tuple[SavedQuery, ...]:
    predictions: dict[int, dict[str, SavedPrediction]] = defaultdict(dict)
    where = "query_id IN (SELECT id FROM queries WHERE session_id = ?)"
    for row in db.table("predictions").rows_where(where, [session_id]):
        prediction = SavedPrediction(row["fit_key"], row["label"], json.loads(row["probabilities"]))
        predictions[row["query_id"]][row["method"]] = prediction
    return tuple(
        SavedQuery(row["id"], row["created_at"], Row.of(json.loads(row["fields"])), predictions[row["id"]])
        for row in db.table("queries").rows_where("session_id = ?", [session_id], order_by="id")
    )


def _read_runs(db: sqlite_utils.Database, session_id: int) -> tuple[Run, ...]:
    rows = db.table("runs").rows_where("session_id = ?", [session_id], order_by="created_at, rowid")
    return tuple(Run(**{field.name: row[field.name] for field in fields(Run)}) for row in rows)
