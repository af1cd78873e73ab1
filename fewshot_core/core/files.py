"""Writes files so that a failure never spoils one that was already there."""

import os
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from .errors import StoreError


def write_whole(files: dict[Path, bytes]) -> None:
    """All of `files`, which share a folder, reach the disk before any takes its name."""
    folder = next(iter(files)).parent
    with _writing_in(folder), tempfile.TemporaryDirectory(dir=folder, prefix=".writing-") as scratch:
        for path, content in files.items():
            with Path(scratch, path.name).open("wb") as file:
                file.write(content)
                file.flush()
                os.fsync(file.fileno())
        for path in files:
            Path(scratch, path.name).replace(path)


@contextmanager
def growing_file(path: Path) -> Iterator[Callable[[str], None]]:
    """Text goes to PATH.partial, which outlasts an interruption and becomes `path` once it is whole."""
    partial = path.with_name(f"{path.name}.partial")
    with _writing_in(path.parent):
        # The byte-order mark makes Excel read it as UTF-8.
        with partial.open("w", encoding="utf-8-sig", newline="") as file:
            yield lambda text: print(text, end="", file=file, flush=True)
            os.fsync(file.fileno())
        partial.replace(path)


@contextmanager
def _writing_in(folder: Path) -> Iterator[None]:
    try:
        folder.mkdir(parents=True, exist_ok=True)
        yield
    except OSError as error:
        raise StoreError(
            f'Could not write to "{folder}": {error.strerror}. Check the path, its permissions and '
            "the free space."
        ) from error
