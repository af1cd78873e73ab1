"""Sessions in SQLite. Every operation checks who is asking."""

import json
from collections import defaultdict
from dataclasses import asdict, fields, replace
from typing import Any

import sqlite_utils

from ..core.errors import InputError
from ..core.rows import Example, Row
from ..evaluation.experiment import Experiment
from .database import Database, timestamp
from .fits import FitStore
from .records import Listing, Run, SavedPrediction, SavedQuery, Session, experiment_from_json, setup_to_json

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
        name, now = clean_name(session.name), timestamp()
        with self._database.writing() as db:
            mine = db.table("sessions").count_where("owner = ?", [self.owner])
            if mine >= MAX_SESSIONS_PER_VISITOR:
                raise InputError(f"You have {mine} sessions, the most allowed here. Delete one.", "session")
            row = {
                "owner": self.owner or "",
                "name": name,
                "version": 0,
                "created_at": now,
                "updated_at": now,
            }
            setup = json.dumps(setup_to_json(session.experiment))
            session_id: Any = db.table("sessions").insert({**row, "setup": setup}).last_pk
            _write_examples(db, session_id, session.experiment)
            for query in session.queries:
                query_id = _write_query(db, session_id, query.row, query.created_at)
                for method, prediction in query.predictions.items():
                    _write_prediction(db, query_id, method, prediction)
            db.table("runs").insert_all({"session_id": session_id, **asdict(run)} for run in session.runs)
            db.table("session_fits").insert_all(
                {"session_id": session_id, "method": method, "fit_key": key}
                for method, key in session.fits.items()
            )
            self._database.check_room(db)
        return int(session_id)

    def update(
        self, session_id: int, version: int, experiment: Experiment, examples_changed: bool = True
    ) -> int:
        """Save an edit to `version`, and return the new version."""
        with self._database.writing() as db:
            if self._row(db, session_id)["version"] != version:
                raise ChangedElsewhere
            setup = json.dumps(setup_to_json(experiment))
            db.table("sessions").update(
                session_id, {"setup": setup, "version": version + 1, "updated_at": timestamp()}
            )
            if examples_changed:
                db.table("examples").delete_where("session_id = ?", [session_id])
                _write_examples(db, session_id, experiment)
            self._database.check_room(db)
        return version + 1

    def get(self, session_id: int) -> Session:
        with self._database.reading() as db:
            row = self._row(db, session_id)
            splits = defaultdict(list)
            for stored in db.table("examples").rows_where(
                "session_id = ?", [session_id], order_by="position"
            ):
                splits[stored["split"]].append(Example(Row.of(json.loads(stored["fields"])), stored["label"]))
            experiment = experiment_from_json(
                json.loads(row["setup"]), tuple(splits["train"]), tuple(splits["test"])
            )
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
                """SELECT id, name, updated_at, json_extract(setup, '$.model') AS model,
                    (SELECT count(*) FROM examples WHERE session_id = s.id AND split = 'train') AS examples,
                    (SELECT count(DISTINCT label) FROM examples WHERE session_id = s.id AND split = 'train')
                        AS classes,
                    (SELECT count(*) FROM queries WHERE session_id = s.id) AS queries
                FROM sessions s WHERE :owner IS NULL OR owner = :owner ORDER BY updated_at DESC, id DESC""",
                {"owner": self.owner},
            )
            return [
                Listing(**row, accuracy=_latest_accuracy(_read_runs(db, row["id"]))) for row in list(rows)
            ]

    def rename(self, session_id: int, name: str) -> None:
        with self._database.writing() as db:
            self._row(db, session_id)
            db.table("sessions").update(session_id, {"name": clean_name(name)})

    def duplicate(self, session_id: int) -> int:
        session = self.get(session_id)
        return self.create(replace(session, name=f"{session.name} (copy)"))

    def delete(self, session_id: int) -> None:
        """Its fits go too, since they hold its texts, unless another session uses them."""
        session = self.get(session_id)
        with self._database.writing() as db:
            db.execute("DELETE FROM sessions WHERE id = ?", [session_id])
        FitStore(self._database).sweep([*session.fits.values(), *session.training.values()])

    def add_query(self, session_id: int, row: Row) -> None:
        with self._database.writing() as db:
            self._row(db, session_id)
            _write_query(db, session_id, row, timestamp())
            db.table("sessions").update(session_id, {"updated_at": timestamp()})
            self._database.check_room(db)

    def queries(self, session_id: int) -> tuple[SavedQuery, ...]:
        with self._database.reading() as db:
            self._row(db, session_id)
            return _read_queries(db, session_id)

    def history(self, session_id: int) -> tuple[tuple[SavedQuery, ...], tuple[Run, ...]]:
        with self._database.reading() as db:
            self._row(db, session_id)
            return _read_queries(db, session_id), _read_runs(db, session_id)

    def save_prediction(
        self, session_id: int, query_id: int, method: str, prediction: SavedPrediction
    ) -> None:
        with self._database.writing() as db:
            self._row(db, session_id)
            if db.table("queries").count_where("id = ? AND session_id = ?", [query_id, session_id]):
                _write_prediction(db, query_id, method, prediction)

    def save_run(self, session_id: int, run: Run) -> None:
        with self._database.writing() as db:
            self._row(db, session_id)
            db.table("runs").insert({"session_id": session_id, **asdict(run)}, ignore=True)

    def link_fit(self, session_id: int, method: str, fit_key: str | None, training_key: str | None) -> None:
        with self._database.writing() as db:
            self._row(db, session_id)
            db.execute(
                "INSERT OR REPLACE INTO session_fits VALUES (?, ?, ?, ?)",
                [session_id, method, fit_key, training_key],
            )

    def _row(self, db: sqlite_utils.Database, session_id: int) -> dict[str, Any]:
        rows = list(db.table("sessions").rows_where("id = ?", [session_id])) if 0 < session_id < 2**63 else []
        if not rows or self.owner not in (None, rows[0]["owner"]):
            raise NoSuchSession(session_id)
        return rows[0]


def clean_name(name: str) -> str:
    if not (cleaned := " ".join(name.encode("utf-8", "replace").decode().split())):
        raise InputError("The name is empty. Type a name for the session.", "session")
    return cleaned[:MAX_NAME_CHARACTERS]


def _write_examples(db: sqlite_utils.Database, session_id: int, experiment: Experiment) -> None:
    db.conn.executemany(
        "INSERT INTO examples VALUES (?, ?, ?, ?, ?)",
        (
            (session_id, split, position, example.label, json.dumps(example.row.as_dict()))
            for split, examples in (("train", experiment.train), ("test", experiment.test))
            for position, example in enumerate(examples)
        ),
    )


def _write_query(db: sqlite_utils.Database, session_id: int, row: Row, created_at: str) -> Any:
    stored = {"session_id": session_id, "created_at": created_at, "fields": json.dumps(row.as_dict())}
    return db.table("queries").insert(stored).last_pk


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


def _latest_accuracy(runs: tuple[Run, ...]) -> dict[str, float]:
    return {run.method: run.accuracy for run in runs if run.run_key == runs[-1].run_key}
