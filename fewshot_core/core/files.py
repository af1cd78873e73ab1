"""Writes files so that a failure never spoils one that was already there."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from .errors import StoreError


def staged(path: Path) -> Path:
    """Where `path` waits until it is whole. Being fixed, the next write replaces what a kill left."""
    return path.with_name(f".writing-{path.name}")


def write_whole(files: dict[Path, bytes]) -> None:
    """All of `files`, which share a folder, reach the disk before any takes its name. They do so in order."""
    with writing_in(next(iter(files)).parent):
        try:
            for path, content in files.items():
                with staged(path).open("wb") as file:
                    file.write(content)
                    file.flush()
                    os.fsync(file.fileno())
            staged(first := next(iter(files))).replace(first)
        except OSError:
            for path in files:
                staged(path).unlink(missing_ok=True)
            raise
        for path in list(files)[1:]:
            staged(path).replace(path)


@contextmanager
def growing_file(path: Path) -> Iterator[Callable[[str], None]]:
    """Text goes to PATH.partial, which outlasts an interruption and becomes `path` once it is whole."""
    partial = path.with_name(f"{path.name}.partial")
    with writing_in(path.parent):
        # The byte-order mark makes Excel read it as UTF-8.
        with partial.open("w", encoding="utf-8-sig", newline="") as file:
            yield lambda text: print(text, end="", file=file, flush=True)
            os.fsync(file.fileno())
        partial.replace(path)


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
