"""Sessions in SQLite. Every operation checks who is asking, and every write which version they have."""

import json
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import asdict, astuple, fields, replace
from typing import Any

import sqlite_utils

from ..core.errors import InputError
from ..core.rows import Row, encodable
from ..evaluation.experiment import Experiment
from ..labelling.undoing import UndoStep
from .database import Database, timestamp
from .fits import FitStore
from .receipts import Receipt, read_receipt, under_way, write_receipts
from .records import Listing, Run, SavedPrediction, SavedQuery, Session
from .rows import read_contents, read_rows, write_contents, write_rows
from .schema import Outline, Snapshot

STORED_UNDO_STEPS = 10
MAX_NAME_CHARACTERS = 120
MAX_SESSIONS_PER_VISITOR = 50
_LISTED_CLASSES = 5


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
        self._database = database
        self.owner = owner

    def create(self, session: Session, copy_of: int | None = None) -> int:
        """Store `session` under a new id. As a `copy_of` another, it has that one's versions and students."""
        now = timestamp()
        with self._database.writing() as db:
            mine = db.table("sessions").count_where("owner = ?", [self.owner])
            if mine >= MAX_SESSIONS_PER_VISITOR:
                raise InputError(f"You have {mine} sessions, the most allowed here. Delete one.", "session")
            row = {"owner": self.owner or "", "name": "", "version": 0, "created_at": now, "updated_at": now}
            session_id: Any = db.table("sessions").insert({**row, "setup": "{}"}).last_pk
            _write_changes(db, None, replace(session, id=session_id, version=0))
            if copy_of is not None:
                _copy_versions_and_students(db, self._row(db, copy_of)["id"], session_id)
            self._database.check_room(db)
        return int(session_id)

    def save(self, saved: Session, wanted: Session) -> int:
        """Write how `wanted` differs from `saved`, add its queries and runs, and return its version."""
        is_edit = wanted.experiment != saved.experiment
        with self._database.writing() as db:
            self._row(db, saved.id, saved.version)
            _write_changes(db, saved, replace(wanted, id=saved.id, version=saved.version + is_edit))
            if is_edit or wanted.queries:
                self._database.check_room(db)
        return saved.version + is_edit

    def check(self, session_id: int, version: int) -> None:
        """Raise if the session is gone, or no longer has that version."""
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
            queries = _read_queries(db, session_id)
            runs = _read_runs(db, session_id)
            steps = _read_steps(db, session_id)
        return Session(
            row["name"], experiment, session_id, row["version"], queries, runs, fits, training, steps
        )

    def receipt(self, outbox: str) -> Receipt | None:
        """Return the receipt for the last command from that outbox whose effect is stored."""
        with self._database.reading() as db:
            return read_receipt(db, outbox, self.owner)

    def listing(self) -> list[Listing]:
        """Return the sessions, with the one that was changed last first."""
        with self._database.reading() as db:
            rows = list(
                db.query(
                    """SELECT id, name, created_at, updated_at, run_key, summary,
                        (SELECT count(*) FROM queries WHERE session_id = s.id) AS queries
                    FROM sessions s WHERE :owner IS NULL OR owner = :owner
                    ORDER BY updated_at DESC, id DESC""",
                    {"owner": self.owner},
                )
            )
            names = Counter(row["name"] for row in rows)
            return [self._listed(db, row, is_namesake=names[row["name"]] > 1) for row in rows]

    def sharing_source(self, content: bytes) -> list[int]:
        """Return the ids of the sessions that were given this very file, oldest first."""
        with self._database.reading() as db:
            found = db.execute(
                """SELECT DISTINCT id FROM sessions JOIN files ON session_id = id
                WHERE (:owner IS NULL OR owner = :owner)
                    AND length(content) = length(:content) AND content = :content ORDER BY id""",
                {"owner": self.owner, "content": content},
            )
            return [session_id for (session_id,) in found]

    def duplicate(self, session_id: int, name: str | None = None) -> int:
        session = self.get(session_id)
        copy = replace(session, name=name or f"{session.name} (copy)", training={}, steps=())
        return self.create(replace(copy, commands=under_way()), copy_of=session_id)

    def delete(self, session_id: int) -> None:
        """Delete a session and the fits that only it uses, outdated ones too, since they hold its texts."""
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

    def latest_query_id(self, session_id: int) -> int:
        """Return the id of the session's last saved query, or 0 without any."""
        with self._database.reading() as db:
            query = "SELECT coalesce(max(id), 0) FROM queries WHERE session_id = ?"
            return int(db.execute(query, [session_id]).fetchone()[0])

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

    def _listed(self, db: sqlite_utils.Database, row: dict[str, Any], is_namesake: bool) -> Listing:
        run_key = row.pop("run_key")
        if stored := row.pop("summary"):
            summary = json.loads(stored)
        else:  # it has not been changed since it was migrated
            experiment = _read_experiment(db, self._row(db, row["id"]))
            summary = _summary(experiment)
            run_key = experiment.run_key
        accuracy = {run.method: run.accuracy for run in _read_runs(db, row["id"]) if run.run_key == run_key}
        title = f"{row['name']} (no. {row['id']})" if is_namesake else row["name"]
        return Listing(**row, **summary, title=title, accuracy=accuracy)

    def _row(self, db: sqlite_utils.Database, session_id: int, version: int | None = None) -> dict[str, Any]:
        row = check_owner(db, session_id, self.owner)
        if version not in (None, row["version"]):
            raise ChangedElsewhere
        return row


def check_owner(db: sqlite_utils.Database, session_id: int, owner: str | None) -> dict[str, Any]:
    """Return the session's row. Another visitor's session is treated as absent."""
    rows = list(db.table("sessions").rows_where("id = ?", [session_id])) if 0 < session_id < 2**63 else []
    if not rows or owner not in (None, rows[0]["owner"]):
        raise NoSuchSession(session_id)
    return rows[0]


def clean_name(name: str) -> str:
    if not (cleaned := " ".join(encodable(name).split())):
        raise InputError("The name is empty. Type a name for the session.", "session")
    return cleaned[:MAX_NAME_CHARACTERS]


def _write_changes(db: sqlite_utils.Database, saved: Session | None, wanted: Session) -> None:
    """Write only what differs, so that two tabs on one version never undo each other's work."""
    session_id = wanted.id
    experiment = wanted.experiment
    row: dict[str, Any] = {}
    if not saved or wanted.name != saved.name:
        row["name"] = clean_name(wanted.name)
    if not saved or experiment != saved.experiment:
        row["setup"] = json.dumps(Outline.of(experiment).model_dump())
        row["summary"] = json.dumps(_summary(experiment))
        row |= {"run_key": experiment.run_key, "version": wanted.version}
        stored = saved.experiment if saved else Experiment()
        if stored.table is not experiment.table:
            write_rows(db, session_id, stored.table, experiment.table)
        write_contents(db, session_id, stored.sources, experiment.sources)
    if not saved or wanted.steps is not saved.steps:
        _write_steps(db, saved.steps if saved else (), wanted)
    write_receipts(db, wanted.commands, session_id, wanted.version)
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
        before = getattr(saved, part, {})
        after = getattr(wanted, part)
        db.conn.executemany(
            f"""INSERT INTO session_fits (session_id, method, {column}) VALUES (?, ?, ?)
            ON CONFLICT DO UPDATE SET {column} = excluded.{column}""",
            [
                (session_id, name, after.get(name))
                for name in before | after
                if before.get(name) != after.get(name)
            ],
        )


def _summary(experiment: Experiment) -> dict[str, Any]:
    """Return what a listing shows of an experiment, so that listing need not read any rows."""
    return {
        "model": experiment.model,
        "examples": len(experiment.train),
        "classes": len(experiment.classes),
        "class_names": list(experiment.classes[:_LISTED_CLASSES]),
        "files": [source.name for source in experiment.sources if source.content],
    }


def _read_experiment(db: sqlite_utils.Database, session: dict[str, Any]) -> Experiment:
    outline = Outline.model_validate(json.loads(session["setup"]))
    return outline.filled(read_rows(db, session["id"]), read_contents(db, session["id"]))


def _write_steps(db: sqlite_utils.Database, saved: Sequence[UndoStep], wanted: Session) -> None:
    before = {step.number: step for step in saved[-STORED_UNDO_STEPS:]}
    after = {step.number: step for step in wanted.steps[-STORED_UNDO_STEPS:]}
    db.execute(
        "DELETE FROM undo_steps WHERE session_id = ? AND number NOT IN (SELECT value FROM json_each(?))",
        [wanted.id, json.dumps(list(after))],
    )
    for number, step in after.items():
        if before.get(number) is not step:
            earlier = json.dumps(Snapshot.of(step.earlier).model_dump())
            values = [wanted.id, number, step.what, earlier, json.dumps(step.returned)]
            db.execute("INSERT OR REPLACE INTO undo_steps VALUES (?, ?, ?, ?, ?)", values)


def _read_steps(db: sqlite_utils.Database, session_id: int) -> tuple[UndoStep, ...]:
    query = "SELECT number, what, earlier, returned FROM undo_steps WHERE session_id = ? ORDER BY number"
    return tuple(
        UndoStep(
            number, what, Snapshot.model_validate(json.loads(earlier)).experiment, tuple(json.loads(returned))
        )
        for number, what, earlier, returned in db.execute(query, [session_id])
    )


def _copy_versions_and_students(db: sqlite_utils.Database, source: int, target: int) -> None:
    for table in ("versions", "students"):
        columns = ", ".join(name for name in db.table(table).columns_dict if name != "session_id")
        db.execute(
            f"""INSERT INTO {table} (session_id, {columns})
            SELECT ?, {columns} FROM {table} WHERE session_id = ?""",
            [target, source],
        )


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
