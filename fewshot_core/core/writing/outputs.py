"""Writes the files and folders that users ask for, without ever overwriting a person's work."""

import filecmp
import hashlib
import os
import shutil
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from itertools import count
from os import PathLike
from pathlib import Path
from typing import BinaryIO, Self

from filelock import FileLock, Timeout

from ..errors import StoreError
from ..notices import Notice
from ..resources import cache_folder
from .files import replacing, settle, staged, synced, write_whole, writing_in


class Output:
    """A file or folder to be written. Entering it checks and locks the path, so do that before the work.

    After a kill, the old output is there or the new one. A file that is about to be replaced is first kept
    beside it, unless this program wrote it and nobody has changed it since. `notices` then says so.

    Parameters
    ----------
    inputs : the files that the work reads. One of those is kept whoever wrote it.
    holds_labels : for an output with people's work in it, such as an export. An earlier one is always kept.
    """

    def __init__(
        self,
        path: str | PathLike[str],
        inputs: Iterable[str | PathLike[str] | None] = (),
        *,
        is_folder: bool = False,
        holds_labels: bool = False,
    ) -> None:
        self.path = Path(path)
        self.notices: list[Notice] = []
        self._real = Path(os.path.realpath(path))  # a link stays a link
        self._inputs = {Path(os.path.realpath(source)) for source in inputs if source}
        self._is_folder = is_folder
        self._holds_labels = holds_labels
        self._folder = self._real if is_folder else self._real.parent
        self._new_folders: list[Path] = []

    def __enter__(self) -> Self:
        self._check_path()
        self._new_folders = [path for path in (self._folder, *self._folder.parents) if not path.exists()]
        lock_name = ".fewshot.lock" if self._is_folder else f".{self._real.name}.lock"
        self._lock = FileLock(self._folder / lock_name, blocking=False, thread_local=False)
        with writing_in(self._folder):
            try:
                self._lock.acquire()
            except Timeout:
                raise StoreError(
                    f'Another run is writing "{self.path}". Wait for it to end, or choose another output.'
                ) from None
        return self

    def __exit__(self, *_: object) -> None:
        with suppress(OSError):  # Windows cannot delete an open file, and filelock does so there
            Path(self._lock.lock_file).unlink()
        self._lock.release()
        with suppress(OSError):
            for folder in self._new_folders:  # if the work failed, they are still empty
                folder.rmdir()

    def write(self, content: bytes) -> None:
        """Write the whole file at once."""
        waiting = staged(self._real)
        try:
            with self._gathered_in(waiting) as file:
                file.write(content)
        finally:
            waiting.unlink(missing_ok=True)

    @contextmanager
    def growing(self) -> Iterator[BinaryIO]:
        """Open the file for long work. Until the block ends, it is named PATH.partial."""
        with self._gathered_in(self.beside(".partial")) as file:
            yield file

    def beside(self, ending: str) -> Path:
        """Return the path of a working file that is named after this output, and covered by its lock."""
        return self._real.with_name(self._real.name + ending)

    def write_files(self, files: Mapping[str, bytes], only_ours: Collection[str] = ()) -> None:
        """Write all of `files` into the folder, or none of them. Its other files stay.

        `only_ours` are names that no person gives a file. Those are replaced or removed, never kept.
        """
        with writing_in(self._folder):
            settle(self._folder)
            for name, content in files.items():
                path = self._folder / name
                if path.is_dir():
                    raise StoreError(f'"{self.path / name}" is a folder. Move it, or choose another output.')
                if name not in only_ours and path.exists() and path.read_bytes() != content:
                    self._back_up_unless_ours(path)
            write_whole({self._folder / name: content for name, content in files.items()})
            for name in set(only_ours) - set(files):
                (self._folder / name).unlink(missing_ok=True)
        for name in set(files) - set(only_ours):
            _remember_writing(self._folder / name)

    def _check_path(self) -> None:
        try:
            exists = self._real.exists()
        except OSError as error:
            raise StoreError(
                f'Could not write to "{self.path}": {error.strerror}. Check the path.'
            ) from error
        if not exists:
            return
        if self._is_folder and not self._real.is_dir():
            raise StoreError(f'"{self.path}" is a file, and this output is a folder. Choose another name.')
        if not self._is_folder and self._real.is_dir():
            raise StoreError(f'"{self.path}" is a folder, and this output is a file. Name a file in it.')
        if not self._is_folder and not self._real.is_file():
            raise StoreError(f'"{self.path}" is no ordinary file. Name one, or use standard output.')
        if not os.access(self._real, os.W_OK):
            raise StoreError(f'"{self.path}" is read-only. Change its permissions, or choose another output.')
        if not self._is_folder:
            self._check_not_in_use()

    def _check_not_in_use(self) -> None:
        """Refuse a file that another program has locked, as Excel does on Windows."""
        try:
            self._real.open("r+b").close()
        except PermissionError as error:
            raise StoreError(
                f'"{self.path}" is open in another program, such as Excel. Close it, or choose another '
                "output."
            ) from error

    @contextmanager
    def _gathered_in(self, waiting: Path) -> Iterator[BinaryIO]:
        with writing_in(self._folder):
            with synced(waiting) as file:
                if self._real.exists():
                    shutil.copymode(self._real, waiting)  # a private file stays private
                yield file
            # Judged last of all: the user may have gone on editing it while the work ran.
            try:
                if self._real.exists() and not filecmp.cmp(self._real, waiting, shallow=False):
                    self._back_up_unless_ours(self._real)
                waiting.replace(self._real)
            except PermissionError as error:
                rescued = waiting.replace(_free_name_beside(self._real, "new"))
                raise StoreError(
                    f'"{self.path}" could not be replaced: it may be open in another program, such as Excel. '
                    f'The result is saved beside it, as "{rescued.name}".'
                ) from error
        if not self._holds_labels:
            _remember_writing(self._real)

    def _back_up_unless_ours(self, path: Path) -> None:
        if path not in self._inputs and not self._holds_labels and _is_as_written(path):
            return
        kept = _free_name_beside(path, "old")
        with path.open("rb") as old, replacing(kept) as copy:
            shutil.copymode(path, staged(kept))
            shutil.copyfileobj(old, copy)
        sentence = f'"{path.name}" was there already and may hold your work, so it is kept as "{kept.name}".'
        self.notices.append(Notice(f"kept {path.name}", sentence))


def _free_name_beside(path: Path, tag: str) -> Path:
    tags = (f".{tag}" if number == 1 else f".{tag}-{number}" for number in count(1))
    names = (path.with_name(f"{path.stem}{numbered}{path.suffix}") for numbered in tags)
    return next(name for name in names if not os.path.lexists(name))


def _record_of(path: Path) -> Path:
    """Return where the checksum of what we wrote to `path` is kept: in the cache, away from users' files."""
    return cache_folder() / "outputs" / hashlib.sha256(os.fsencode(path)).hexdigest()[:32]


def _checksum(path: Path) -> bytes:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").digest()


def _remember_writing(path: Path) -> None:
    with suppress(OSError):
        record = _record_of(path)
        record.parent.mkdir(parents=True, exist_ok=True)
        record.write_bytes(_checksum(path))


def _is_as_written(path: Path) -> bool:
    try:
        return _record_of(path).read_bytes() == _checksum(path)
    except OSError:
        return False
