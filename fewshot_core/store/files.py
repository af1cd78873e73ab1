"""Writes files whole or not at all."""

import os
import tempfile
from pathlib import Path

from ..errors import StoreError


def write_whole(files: dict[Path, bytes]) -> None:
    """All of `files`, which share a folder, reach the disk before any takes its name.

    So a full disk spoils none that was already there.
    """
    folder = next(iter(files)).parent
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=folder, prefix=".writing-") as scratch:
            for path, content in files.items():
                with Path(scratch, path.name).open("wb") as file:
                    file.write(content)
                    file.flush()
                    os.fsync(file.fileno())
            for path in files:
                Path(scratch, path.name).replace(path)
    except OSError as error:
        raise StoreError(
            f'Could not write to "{folder}": {error.strerror}. Check the path, its permissions and '
            "the free space."
        ) from error
