"""A log of finished pieces of work, from which an interrupted run goes on."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ..core.writing.files import writing_in


class WorkLog:
    """A file with a line of JSON for each piece, after a first line that says what work this is.

    Opening it empties a log of other work, and drops a last line that a kill cut short.
    """

    def __init__(self, path: Path, key: str) -> None:
        self._path = path
        self._earlier_pieces = 0
        title = f"{key}\n".encode()
        with writing_in(path.parent), path.open("a+b") as file:
            file.seek(0)
            if file.readline() != title:
                file.truncate(0)
                file.write(title)
                return
            end = file.tell()
            while _is_whole(line := file.readline()):
                self._earlier_pieces += 1
                end += len(line)
            file.truncate(end)

    def replay(self) -> Iterator[dict[str, Any]]:
        """Yield the pieces that an earlier run finished."""
        with self._path.open("rb") as file:
            file.readline()
            for _ in range(self._earlier_pieces):
                yield json.loads(file.readline())

    def add(self, piece: dict[str, Any]) -> None:
        with writing_in(self._path.parent), self._path.open("a", encoding="utf-8", newline="") as file:
            file.write(json.dumps(piece) + "\n")

    def remove(self) -> None:
        self._path.unlink(missing_ok=True)


def _is_whole(line: bytes) -> bool:
    try:
        return line.endswith(b"\n") and isinstance(json.loads(line), dict)
    except ValueError:
        return False
