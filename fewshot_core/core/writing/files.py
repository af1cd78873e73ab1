"""Writes files atomically: whenever the process dies, the old content or the new is left.

These functions serve the program's own stores. What a user asked to have written goes through `outputs`.
"""

import os
import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from ..errors import StoreError

# A folder's new files gather in the first. They count from the moment that it is renamed to the second.
_GATHERING = ".writing-files"
_GATHERED = ".writing-done"


def staged(path: Path) -> Path:
    """Return the name under which `path` is written. It is fixed, so a write replaces what a kill left."""
    return path.with_name(f".writing-{path.name}")


def write_whole(files: Mapping[Path, bytes]) -> None:
    """Write one file, or several of one folder, all or none. Read several back with `read_whole`."""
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
    """Read a file of `write_whole`, even if that was killed before it had moved every file into place."""
    with suppress(FileNotFoundError):
        return (path.with_name(_GATHERED) / path.name).read_bytes()
    return path.read_bytes()


def is_written(path: Path) -> bool:
    """Return whether `read_whole` would find this file."""
    return (path.with_name(_GATHERED) / path.name).is_file() or path.is_file()


def settle(folder: Path) -> None:
    """Finish an interrupted `write_whole` if all of its files were written, and else discard it."""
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
    """Return the folders in `root` whose last write was interrupted."""
    return [path.parent for name in (_GATHERING, _GATHERED) for path in root.glob(f"*/{name}")]


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """Open a file that replaces `path` when the block ends without an error."""
    try:
        with synced(staged(path)) as file:
            yield file
        staged(path).replace(path)
    finally:
        staged(path).unlink(missing_ok=True)


@contextmanager
def synced(path: Path) -> Iterator[BinaryIO]:
    """Open a new file, and flush it to the disk when the block ends."""
    with path.open("w+b") as file:
        yield file
        file.flush()
        os.fsync(file.fileno())


@contextmanager
def writing_in(folder: Path) -> Iterator[None]:
    """Create `folder`, and turn any OSError in the block into a message that names it."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        yield
    except OSError as error:
        raise StoreError(
            f'Could not write to "{folder}": {error.strerror}. Check the path, its permissions and '
            "the free space."
        ) from error
