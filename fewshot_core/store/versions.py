"""Numbered versions of a session's classifier. No edit changes one, and its fit is never swept."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from ..core.errors import InputError, StoreError
from ..evaluation.experiment import Experiment
from .database import Database, timestamp
from .schema import Snapshot
from .sessions import check_owner

_LISTED = """number, method, fit_key, created_at, examples, evidence, student_key,
    json_extract(experiment, '$.setup.max_error') AS max_error"""


@dataclass(frozen=True)
class Version:
    number: int
    method: str
    fit_key: str
    created_at: str
    examples: int
    evidence: Mapping[str, Any]  # its review rule, and the answers that this rests on
    max_error: float | None
    student_key: str | None = None


class Versions:
    """The versions of one session, whose `owner` is as for `Sessions`."""

    def __init__(self, database: Database, owner: str | None, session_id: int) -> None:
        self._database = database
        self._owner = owner
        self._session_id = session_id

    def add(
        self,
        method: str,
        fit_key: str,
        evidence: Mapping[str, Any],
        experiment: Experiment,
        made_at: str | None = None,
    ) -> int:
        """Store a version and return its number. The same fit and rule as the last is no new version.

        One that was `made_at` another time is being imported, and its fit follows.
        """
        labelled = tuple(line for line in experiment.table if line.example.labels is not None)
        snapshot = json.dumps(Snapshot.of(replace(experiment, table=labelled)).model_dump())
        with self._database.writing() as db:
            last = self._rows(db, _LISTED)[-1:]
            is_same = last and (last[0]["fit_key"], last[0]["evidence"]) == (fit_key, json.dumps(evidence))
            if is_same and made_at is None:
                return int(last[0]["number"])
            if made_at is None and not db.table("fits").count_where("key = ?", [fit_key]):
                raise StoreError("This fit is not saved yet. Wait until the page says so, then try again.")
            number = last[0]["number"] + 1 if last else 1
            row = {
                "session_id": self._session_id,
                "number": number,
                "method": method,
                "fit_key": fit_key,
                "created_at": made_at or timestamp(),
                "examples": len(experiment.train),
                "evidence": json.dumps(evidence),
                "experiment": snapshot,
            }
            db.table("versions").insert(row)
            self._database.check_room(db)
        return number

    def attach_student(self, number: int, key: str) -> None:
        """Give a version its student, unless it has one: a saved version never changes its answers."""
        with self._database.writing() as db:
            check_owner(db, self._session_id, self._owner)
            db.execute(
                """UPDATE versions SET student_key = ?
                WHERE session_id = ? AND number = ? AND student_key IS NULL""",
                [key, self._session_id, number],
            )

    def all(self) -> list[Version]:
        """Return the versions, earliest first."""
        with self._database.reading() as db:
            return [_version(row) for row in self._rows(db, _LISTED)]

    def get(self, number: int) -> Version:
        return _version(self._one(_LISTED, number))

    def experiment(self, number: int) -> Experiment:
        """Return a version's experiment, without its unlabelled rows and its sources' files."""
        return Snapshot.model_validate(json.loads(self._one("experiment", number)["experiment"])).experiment

    def _one(self, columns: str, number: int) -> dict[str, Any]:
        with self._database.reading() as db:
            count = len(self._rows(db, "number"))
            if not 1 <= number <= count:
                cure = f"The latest is {count}." if count else "Save one in the page first."
                raise InputError(f"Session {self._session_id} has no version {number}. {cure}", "session")
            return self._rows(db, columns, number)[0]

    def _rows(self, db: Any, columns: str, number: int | None = None) -> list[dict[str, Any]]:
        check_owner(db, self._session_id, self._owner)
        given = {"id": self._session_id, "number": number}
        where = "session_id = :id AND (:number IS NULL OR number = :number)"
        return list(db.query(f"SELECT {columns} FROM versions WHERE {where} ORDER BY number", given))


def _version(row: dict[str, Any]) -> Version:
    return Version(**{**row, "evidence": json.loads(row["evidence"])})
