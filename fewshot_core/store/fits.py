"""Fitted methods and what was computed from them, named by a digest of their inputs.

Each fit is a saved classifier in a folder beside the database. Sessions with equal inputs share one.
"""

import json
import shutil
from collections.abc import Iterable
from datetime import timedelta
from pathlib import Path
from typing import Any

from ..core.files import write_whole
from ..evaluation.scoring import Fit
from ..methods import saving as classifiers
from .database import Database, timestamp

# A fit is written a moment before a session claims it.
_GRACE = timedelta(minutes=10)
_UNCLAIMED = """NOT kept AND NOT EXISTS (
    SELECT 1 FROM session_fits WHERE fit_key = fits.key OR training_key = fits.key)"""


class FitStore:
    def __init__(self, database: Database) -> None:
        self._database = database
        self.root = database.fits_folder

    def folder(self, key: str) -> Path:
        return self.root / key

    def seconds(self, key: str) -> float | None:
        """How long the fit took, or None if there is no such fit."""
        with self._database.reading() as db:
            row = db.execute("SELECT seconds FROM fits WHERE key = ?", [key]).fetchone()
        return row[0] if row and self.folder(key).is_dir() else None

    def load(self, key: str) -> Fit | None:
        seconds = self.seconds(key)
        return None if seconds is None else Fit(classifiers.load(self.folder(key)), seconds)

    def save(self, key: str, fit: Fit, kept: bool = False) -> None:
        """A `kept` fit, as of a starter task, stays when no session uses it."""
        self.add(key, fit.method._name, fit.seconds, classifiers.as_files(fit.method), kept)

    def add(self, key: str, method: str, seconds: float, files: dict[str, bytes], kept: bool = False) -> None:
        with self._database.reading() as db:
            self._database.check_room(db, sum(map(len, files.values())))
        # The files first, so that no row ever names a folder that is not whole.
        write_whole({self.folder(key) / name: content for name, content in files.items()})
        with self._database.writing() as db:
            db.execute(
                """INSERT INTO fits VALUES (?, ?, ?, ?, ?) ON CONFLICT (key) DO UPDATE
                SET seconds = excluded.seconds, kept = kept OR excluded.kept,
                    created_at = excluded.created_at""",
                [key, method, seconds, kept, timestamp()],
            )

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

    def sweep(self, released: Iterable[str] = ()) -> None:
        """Delete the fits that no session uses: those just `released`, and any that are not new."""
        with self._database.writing() as db:
            keys = db.execute(
                f"""DELETE FROM fits WHERE {_UNCLAIMED}
                AND (created_at < ? OR key IN (SELECT value FROM json_each(?))) RETURNING key""",
                [timestamp(_GRACE), json.dumps(list(released))],
            ).fetchall()
        for (key,) in keys:
            if key.isalnum():  # a digest, and so no path
                shutil.rmtree(self.folder(key), ignore_errors=True)
