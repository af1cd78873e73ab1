"""Opens the SQLite file, one connection per operation, and explains what goes wrong with it."""

import sqlite3
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from datetime import UTC, datetime, timedelta
from itertools import count
from pathlib import Path

import sqlite_utils

from ..core.errors import StoreError
from .migrations import migrations
from .schema import FORMAT

_ELSEWHERE = "or choose another file with --db or FEWSHOT_DB. Nothing was changed."
_CAUSES = {
    "SQLITE_BUSY": f"is locked by another program. Close that program and try again, {_ELSEWHERE}",
    "SQLITE_FULL": f"is on a full disk. Free some space and try again, {_ELSEWHERE}",
    "SQLITE_IOERR": f"could not be read or written. Check the disk and its free space, {_ELSEWHERE}",
    "SQLITE_NOTADB": f"is not a SQLite database. Check the path, {_ELSEWHERE}",
    "SQLITE_CORRUPT": f"is damaged. Restore it from a backup, {_ELSEWHERE}",
    "SQLITE_READONLY": f"is read-only. Make it and its folder writable, {_ELSEWHERE}",
    "SQLITE_CANTOPEN": f"cannot be opened. Check the path and its permissions, {_ELSEWHERE}",
}


def timestamp(ago: timedelta = timedelta()) -> str:
    return (datetime.now(UTC) - ago).isoformat(timespec="milliseconds")


class Database:
    """The journal stays in SQLite's default DELETE mode, which also works on a network mount."""

    def __init__(self, path: Path, busy_seconds: float = 10, max_bytes: int | None = None) -> None:
        """`max_bytes` bounds this file and the fits beside it together."""
        self.path = path.expanduser().absolute()
        self.fits_folder = self.path.with_name(self.path.name + ".fits")
        self._busy_seconds = busy_seconds
        self._max_bytes = max_bytes
        self._lock = threading.RLock()
        try:
            self.path.parent.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise self._error(_CAUSES["SQLITE_CANTOPEN"]) from error
        with self.reading() as db:
            pending = self._check_schema(db)
            copy = self._copy_aside(db) if pending and db.table_names() else None
        if pending:
            self._migrate(copy)

    @contextmanager
    def reading(self) -> Iterator[sqlite_utils.Database]:
        with self._transaction("BEGIN") as db:
            yield db

    @contextmanager
    def writing(self) -> Iterator[sqlite_utils.Database]:
        """Open a transaction that waits for other writers first, and is on disk when the block ends."""
        with self._transaction("BEGIN IMMEDIATE") as db:
            yield db

    def check_room(self, db: sqlite_utils.Database, more_bytes: int = 0) -> None:
        """Raise if the storage is full. Call it last in a write, so that a refusal undoes the write."""
        if self._max_bytes is None:
            return
        pages, free, size = (
            db.execute(f"PRAGMA {name}").fetchone()[0]
            for name in ("page_count", "freelist_count", "page_size")
        )
        used = (pages - free) * size + more_bytes
        for path in self.fits_folder.glob("*/*"):
            with suppress(OSError):  # swept meanwhile
                used += path.stat().st_size
        if used > self._max_bytes:
            raise StoreError(
                "This server's storage is full. Delete a session you no longer need, or tell its host."
            )

    @contextmanager
    def _transaction(self, begin: str) -> Iterator[sqlite_utils.Database]:
        try:
            with self._lock, closing(sqlite3.connect(self.path, timeout=self._busy_seconds)) as connection:
                db = sqlite_utils.Database(connection, execute_plugins=False)
                connection.execute("PRAGMA foreign_keys = ON")
                connection.execute("PRAGMA secure_delete = ON")  # deleted texts leave the file too
                connection.execute(begin)
                yield db
                connection.commit()
        except sqlite3.Error as error:
            name = getattr(error, "sqlite_errorname", "")
            if cause := next((text for code, text in _CAUSES.items() if name.startswith(code)), None):
                raise self._error(cause) from error
            raise

    def _copy_aside(self, db: sqlite_utils.Database) -> Path:
        """Keep the file as the earlier release wrote it, since that release cannot open a migrated one."""
        stem = f"{self.path.name}.before-format-{FORMAT}"
        for number in count(1):
            copy = self.path.with_name(stem if number == 1 else f"{stem}-{number}")
            try:
                copy.touch(mode=0o600, exist_ok=False)
                break
            except FileExistsError:
                continue
            except OSError as error:
                raise self._error(_CAUSES["SQLITE_READONLY"]) from error
        try:
            with closing(sqlite3.connect(copy)) as target:
                db.conn.backup(target)
        except BaseException:
            copy.unlink()
            raise
        return copy

    def _migrate(self, copy: Path | None) -> None:
        try:
            with self.writing() as db:
                migrations.apply(db)
        except StoreError:
            if copy:  # nothing was changed, and each further try would leave another
                copy.unlink()
            raise

    def _check_schema(self, db: sqlite_utils.Database) -> bool:
        """Refuse a file that is not ours or is too new, and return whether migrations are pending."""
        tables = db.table_names()
        applied = set()
        if migrations.migrations_table in tables:
            rows = db.table(migrations.migrations_table).rows_where("migration_set = ?", [migrations.name])
            applied = {row["name"] for row in rows}
        if tables and not applied:
            raise self._error(f"belongs to another program. Check the path, {_ELSEWHERE}")
        known = {migration.name for migration in migrations.pending(sqlite_utils.Database(memory=True))}
        if applied - known:
            raise self._error(f"was written by a newer Fewshot Lab. Upgrade, {_ELSEWHERE}")
        return applied != known

    def _error(self, cause: str) -> StoreError:
        return StoreError(f'The session database "{self.path}" {cause}')
