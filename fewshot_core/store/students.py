"""A session's students: its latest, and that of each numbered version."""

import secrets
from collections.abc import Mapping
from dataclasses import dataclass

from ..core.errors import StoreError
from .database import Database, timestamp
from .fits import FitStore
from .sessions import check_owner

_LASTING = """key = :key
    OR key IN (SELECT student_key FROM versions WHERE session_id = :id AND student_key IS NOT NULL)"""


@dataclass(frozen=True)
class KeptStudent:
    method: str
    teacher_key: str  # the fit that it learned from
    key: str  # under which its own files lie among the fits
    created_at: str
    taught_by: str = ""  # a digest of the fit and the review rule that it learned from


class Students:
    """The students of one session, whose `owner` is as for `Sessions`."""

    def __init__(self, database: Database, owner: str | None, session_id: int) -> None:
        self._database = database
        self._fits = FitStore(database)
        self._owner = owner
        self._session_id = session_id

    def keep(
        self,
        method: str,
        teacher_key: str,
        files: Mapping[str, bytes],
        seconds: float,
        made_at: str | None = None,
        taught_by: str = "",
    ) -> KeptStudent:
        """Store a student in place of the session's others, except those that a version names.

        The files come first, so that a kill or a full disk leaves the earlier student in its place.
        """
        student = KeptStudent(method, teacher_key, secrets.token_hex(16), made_at or timestamp(), taught_by)
        self._fits.add(student.key, method, seconds, files, is_claimed_next=True)
        with self._database.writing() as db:
            check_owner(db, self._session_id, self._owner)
            db.execute(
                "INSERT INTO students VALUES (?, ?, ?, ?, ?, ?)",
                [self._session_id, teacher_key, method, student.key, student.created_at, taught_by],
            )
            given = {"id": self._session_id, "key": student.key}
            db.execute(f"DELETE FROM students WHERE session_id = :id AND NOT ({_LASTING})", given)
        return student

    def all(self) -> list[KeptStudent]:
        """Return the students, earliest first."""
        with self._database.reading() as db:
            check_owner(db, self._session_id, self._owner)
            rows = db.execute(
                """SELECT method, teacher_key, key, created_at, taught_by FROM students WHERE session_id = ?
                ORDER BY created_at, rowid""",
                [self._session_id],
            )
            return [KeptStudent(*row) for row in rows]

    def latest(self) -> KeptStudent | None:
        return next(reversed(self.all()), None)

    def with_key(self, key: str | None) -> KeptStudent | None:
        return next((student for student in self.all() if student.key == key), None)

    def files(self, student: KeptStudent) -> dict[str, bytes]:
        if not (files := self._fits.files(student.key)):
            raise StoreError("The student's files are gone. Train it again.")
        return files
