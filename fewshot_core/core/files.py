"""Writes that leave the old content or the new, whenever the process dies.

These serve the program's own stores. What a user asked to have written goes through `outputs`.
"""

import os
import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from .errors import StoreError

# A folder's new files gather in the first. They count from the moment that it is renamed to the second.
_GATHERING, _GATHERED = ".writing-files", ".writing-done"


def staged(path: Path) -> Path:
    """Where `path` waits until it is whole. Being fixed, the next write replaces what a kill left."""
    return path.with_name(f".writing-{path.name}")


def write_whole(files: Mapping[Path, bytes]) -> None:
    """One file, or several that share a folder and belong together. Read those with `read_whole`."""
    first = next(iter(files))
    with writing_in(first.parent):
        if len(files) == 1:
            with replacing(first) as file:
                file.write(files[first])
            return
        settle(first.parent)
        gathering = first.with_name(_GATHERING)
        try:
            gathering.mkdir()
            for path, content in files.items():
                with synced(gathering / path.name) as file:
                    file.write(content)
            gathering.replace(first.with_name(_GATHERED))
        except OSError:
            shutil.rmtree(gathering, ignore_errors=True)
            raise
        settle(first.parent)


def read_whole(path: Path) -> bytes:
    """The file as the last write meant it, even if that was killed before every file was in its place."""
    with suppress(FileNotFoundError):
        return (path.with_name(_GATHERED) / path.name).read_bytes()
    return path.read_bytes()


def is_written(path: Path) -> bool:
    return (path.with_name(_GATHERED) / path.name).is_file() or path.is_file()


def settle(folder: Path) -> None:
    """Finishes a write of several files, or drops one that had not begun to count."""
    shutil.rmtree(folder / _GATHERING, ignore_errors=True)
    gathered = folder / _GATHERED
    if not gathered.is_dir():
        return
    waiting = sorted(gathered.iterdir())
    # All the old files go first, so that another program never finds an old one beside a new one.
    for path in waiting:
        (folder / path.name).unlink(missing_ok=True)
    for path in waiting:
        path.replace(folder / path.name)
    gathered.rmdir()


def unsettled(root: Path) -> list[Path]:
    """The folders in `root` whose last write did not end."""
    return [path.parent for name in (_GATHERING, _GATHERED) for path in root.glob(f"*/{name}")]


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """What is written takes the name `path` when the block ends well."""
    try:
        with synced(staged(path)) as file:
            yield file
        staged(path).replace(path)
    finally:
        staged(path).unlink(missing_ok=True)


@contextmanager
def synced(path: Path) -> Iterator[BinaryIO]:
    """A new file, which is on the disk when the block ends."""
    with path.open("w+b") as file:
        yield file
        file.flush()
        os.fsync(file.fileno())


@contextmanager
def writing_in(folder: Path) -> Iterator[None]:
    try:
        folder.mkdir(parents=True, exist_ok=True)
        yield
    except OSError as error:
        raise StoreError(
            f'Could not write to "{folder}": {error.strerror}. Check the path, its permissions and '
            "the free space."
        ) from error
