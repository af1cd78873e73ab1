"""Remembers the predictions that a session wrote to files, so that one typed over can be told from them."""

from collections.abc import Iterable

from ..labelling.typed_over import DIGEST_BYTES
from .database import Database
from .sessions import check_owner

_KEPT_FILES = 5


class WrittenPredictions:
    """Holds only digests, of one session's last few labelled files. `owner` is as for `Sessions`."""

    def __init__(self, database: Database, owner: str | None, session_id: int) -> None:
        self._database = database
        self._owner = owner
        self._session_id = session_id

    def add(self, digests: Iterable[bytes]) -> None:
        """Remember one file's digests, which `labelling.typed_over.digests_of_written` makes."""
        packed = b"".join(sorted(set(digests)))
        given = {"id": self._session_id, "digests": packed, "kept": _KEPT_FILES}
        with self._database.writing() as db:
            check_owner(db, self._session_id, self._owner)
            db.execute("DELETE FROM written_predictions WHERE session_id = :id AND digests = :digests", given)
            db.execute(
                """INSERT INTO written_predictions SELECT :id, coalesce(max(number), 0) + 1, :digests
                FROM written_predictions WHERE session_id = :id""",
                given,
            )
            db.execute(
                """DELETE FROM written_predictions WHERE session_id = :id AND number NOT IN (
                    SELECT number FROM written_predictions WHERE session_id = :id
                    ORDER BY number DESC LIMIT :kept)""",
                given,
            )

    def all(self) -> set[bytes]:
        with self._database.reading() as db:
            check_owner(db, self._session_id, self._owner)
            query = "SELECT digests FROM written_predictions WHERE session_id = ?"
            files = [packed for (packed,) in db.execute(query, [self._session_id])]
        return {
            packed[at : at + DIGEST_BYTES] for packed in files for at in range(0, len(packed), DIGEST_BYTES)
        }
