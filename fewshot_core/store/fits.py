"""Fitted methods and what was computed from them, named by a digest of their inputs.

Each fit is a saved classifier in a folder beside the database. Sessions with equal inputs share one.
"""

import json
import re
import shutil
from collections.abc import Mapping
from contextlib import suppress
from datetime import timedelta
from pathlib import Path
from typing import Any

import sqlite_utils

from ..core.errors import StoreError
from ..core.writing.files import settle, unsettled, write_whole, writing_in
from ..evaluation.scoring import Fit
from ..methods.registry import load
from .database import Database, timestamp
from .old_formats import stands_for

# An outdated fit stays this long, in case the edit is undone.
_GRACE = timedelta(minutes=10)
_KEY = re.compile("[0-9a-f]+")
_CLAIMS = """SELECT 1 FROM (SELECT fit_key, training_key FROM session_fits
    UNION ALL SELECT fit_key, NULL FROM versions
    UNION ALL SELECT key, NULL FROM students) WHERE {0} IN (fit_key, training_key)"""


class FitStore:
    def __init__(self, database: Database) -> None:
        self._database = database
        self.root = database.fits_folder

    def folder(self, key: str) -> Path:
        return self.root / key

    def seconds(self, key: str) -> float | None:
        """Return how long the fit took, or None if there is no such fit."""
        with self._database.reading() as db:
            row = db.execute("SELECT seconds FROM fits WHERE key = ?", [key]).fetchone()
        return row[0] if row and self.folder(key).is_dir() else None

    def key_for(self, wanted: str, earlier: str | None) -> str:
        """Return the key to use for `wanted`, where the session's latest fit of that method is `earlier`."""
        if earlier and stands_for(earlier, wanted) and self.seconds(earlier) is not None:
            return earlier
        return wanted

    def load(self, key: str) -> Fit | None:
        seconds = self.seconds(key)
        return None if seconds is None else Fit(load(self.folder(key)), seconds)

    def files(self, key: str) -> dict[str, bytes]:
        """Return a fit's files by name, or none if they are gone."""
        try:
            paths = sorted(self.folder(key).glob("[!.]*"))
            return {path.name: path.read_bytes() for path in paths}
        except OSError:
            return {}

    def is_claimed(self, key: str) -> bool:
        with self._database.reading() as db:
            return bool(db.execute(_CLAIMS.format("?"), [key]).fetchone())

    def add(
        self,
        key: str,
        method: str,
        seconds: float,
        files: Mapping[str, bytes],
        kept: bool = False,
        is_claimed_next: bool = False,
    ) -> None:
        """Store a fit if a session claims it, now or next, or if it is `kept`, as a starter task's is."""
        # Under the database's lock, so that no other process takes the new folder for a leftover.
        try:
            with self._database.writing() as db, writing_in(self.root):
                if not (kept or is_claimed_next or db.execute(_CLAIMS.format("?"), [key]).fetchone()):
                    return
                self._database.check_room(db, sum(map(len, files.values())))
                # The files first, so that no row ever names a folder that is not whole.
                write_whole({self.folder(key) / name: content for name, content in files.items()})
                db.execute(
                    """INSERT INTO fits VALUES (?, ?, ?, ?, ?) ON CONFLICT (key) DO UPDATE
                    SET seconds = excluded.seconds, kept = kept OR excluded.kept,
                        created_at = excluded.created_at""",
                    [key, method, seconds, kept, timestamp()],
                )
        finally:
            with suppress(StoreError):
                self.sweep()

    def result(self, key: str) -> dict[str, Any] | None:
        with self._database.reading() as db:
            row = db.execute("SELECT content FROM results WHERE key = ?", [key]).fetchone()
        return json.loads(row[0]) if row else None

    def save_result(self, key: str, fit_key: str, content: dict[str, Any]) -> None:
        with self._database.writing() as db:
            db.execute(
                "INSERT OR REPLACE INTO results SELECT ?, key, ? FROM fits WHERE key = ?",
                [key, json.dumps(content), fit_key],
            )

    def sweep(self) -> None:
        """Delete the fits that no session has used of late, and whatever a kill or a failed write left."""
        unclaimed = f"NOT kept AND created_at < ? AND NOT EXISTS ({_CLAIMS.format('fits.key')})"
        with self._database.reading() as db:
            if not (db.table("fits").count_where(unclaimed, [timestamp(_GRACE)]) or self._leftovers(db)):
                return
        with self._database.writing() as db, writing_in(self.root):
            db.table("fits").delete_where(unclaimed, [timestamp(_GRACE)])
            for folder in unsettled(self.root):
                settle(folder)
            for folder in self._leftovers(db):
                shutil.rmtree(folder)

    def _leftovers(self, db: sqlite_utils.Database) -> list[Path]:
        keys = {key for (key,) in db.execute("SELECT key FROM fits")}
        unlisted = [
            path for path in self.root.glob("*/") if _KEY.fullmatch(path.name) and path.name not in keys
        ]
        return [*unsettled(self.root), *unlisted]
