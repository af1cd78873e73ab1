"""A log of finished pieces of work, from which an interrupted run goes on."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ..core.files import writing_in


class WorkLog:
    """One line of JSON for each piece, after a first that says what work this is."""

    def __init__(self, path: Path, key: str) -> None:
        """A log of other work is begun again, and a line that a kill tore is dropped."""
        self._path, self.pieces = path, 0
        title = f"{key}\n".encode()
        with writing_in(path.parent), path.open("a+b") as file:
            file.seek(0)
            if file.readline() != title:
                file.truncate(0)
                file.write(title)
                return
            whole = file.tell()
            while _is_whole(line := file.readline()):
                self.pieces, whole = self.pieces + 1, whole + len(line)
            file.truncate(whole)

    def replay(self) -> Iterator[dict[str, Any]]:
        """The pieces that an earlier run finished."""
        with self._path.open("rb") as file:
            file.readline()
            for _ in range(self.pieces):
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
