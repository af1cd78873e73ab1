"""What every timed feature needs: inputs that no cache has seen, fitted classifiers, and a clock."""

import csv
import json
import os
import subprocess
import sys
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from itertools import count, cycle, islice
from pathlib import Path

import psutil

from fewshot_core.core.lazy import cached_property
from fewshot_core.core.splits import sample_rows
from fewshot_core.readers import read_file

ROOT = Path(__file__).parents[2]
FEWSHOT = (sys.executable, "-m", "ui.console")
_CLASSES = 4

Labelled = list[tuple[str, str]]


class Workbench:
    """One run of the benchmark, on four of banking77's classes, with all its files in `folder`.

    `seconds` and `cpu_seconds` hold the latest measurement. Servers go in `running`, which stops them.
    """

    def __init__(self, data: Path, folder: Path, running: ExitStack) -> None:
        self.folder = folder
        self.running = running
        self.seconds = self.cpu_seconds = 0.0
        examples = read_file(data / "banking77" / "train.jsonl").examples
        classes = sample_rows(sorted({example.label for example in examples}), _CLASSES, 0)
        by_class = [[(e.row.text, label) for e in examples if e.label == label] for label in classes]
        self._rows = cycle([row for rows in zip(*by_class, strict=False) for row in rows])
        self._numbers = count()

    @contextmanager
    def clock(self) -> Iterator[None]:
        """Time the block, by the wall clock and by the CPU time of this process and its descendants."""
        cpu_before = _cpu_seconds()
        started = time.perf_counter()
        yield
        self.seconds = time.perf_counter() - started
        self.cpu_seconds = _cpu_seconds() - cpu_before

    def labelled(self, size: int) -> Labelled:
        """Return texts with their labels, evenly from each class. A number makes each text new."""
        return [(f"{text} #{next(self._numbers)}", label) for text, label in islice(self._rows, size)]

    def texts(self, size: int) -> list[str]:
        return [text for text, _ in self.labelled(size)]

    def text_of(self, words: int) -> str:
        """Return one new text with that many words."""
        return " ".join(" ".join(self.texts(words)).split()[:words])

    def new_path(self, suffix: str = "") -> Path:
        return self.folder / f"file-{next(self._numbers)}{suffix}"

    def csv_file(self, header: Sequence[str], rows: Iterable[Sequence[object]]) -> Path:
        path = self.new_path(".csv")
        with path.open("w", encoding="utf-8", newline="") as file:
            csv.writer(file).writerows([header, *rows])
        return path

    def labelled_file(self, size: int) -> Path:
        return self.csv_file(["text", "label"], self.labelled(size))

    def texts_file(self, size: int) -> Path:
        return self.csv_file(["text"], ([text] for text in self.texts(size)))

    def fewshot(self, *arguments: object) -> str:
        """Run a command in a new process, and return what it prints. A failure ends the benchmark."""
        command = [*FEWSHOT, *map(str, arguments)]
        ended = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, check=False)
        if ended.returncode:
            sys.exit(f"{' '.join(command)}\n{ended.stderr}")
        return ended.stdout

    def latest_session(self) -> int:
        """Return the number of the session that was made last."""
        sessions = json.loads(self.fewshot("sessions", "list", "--json"))["sessions"]
        return max(int(session["id"]) for session in sessions)

    @cached_property
    def blend_session(self) -> int:
        """The number of a session in which Blend is fitted, at its defaults, on 32 examples."""
        files = self.labelled_file(32), "--test", self.labelled_file(8)
        self.fewshot("compare", *files, "--methods", "blend", "--save", self.folder)
        return self.latest_session()

    @property
    def blend(self) -> Path:
        """The folder in which that session's Blend is saved."""
        _ = self.blend_session
        return self.folder / "blend"

    @cached_property
    def distilled(self) -> Path:
        """The folder of a linear model distilled from `blend`, which is fast enough for large files."""
        folder = self.new_path()
        options = "--texts", self.texts_file(60), "--student", "linear", "--output", folder
        self.fewshot("distill", self.blend, *options)
        return folder


def _cpu_seconds() -> float:
    total = sum(os.times()[:4])
    for child in psutil.Process().children(recursive=True):
        with suppress(psutil.NoSuchProcess):
            total += sum(child.cpu_times()[:4])
    return total
