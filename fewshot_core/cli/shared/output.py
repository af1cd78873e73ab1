"""Results go to standard output; progress and warnings to standard error."""

import json
import re
import sys
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

from rich import box
from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeRemainingColumn
from rich.table import Table
from rich.text import Text

from ...core.progress import Monitor, describe_duration, monitoring
from ...prompts.label_words import name_some

_LOG_EVERY_SECONDS = 15
_CONTROL_CHARACTERS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def plain(text: str) -> str:
    """Replace control characters, so that a user's text cannot send commands to the terminal."""
    return _CONTROL_CHARACTERS.sub("\ufffd", text)


def say(message: str) -> None:
    """Print a message to standard error."""
    print(plain(message), file=sys.stderr, flush=True)


def warn(warnings: Iterable[str]) -> None:
    for warning in warnings:
        say(f"Warning: {warning}")


def print_json(value: dict[str, Any]) -> None:
    print(json.dumps(value))


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for name in header:
        table.add_column(Text(name))
    for row in rows:
        table.add_row(*(Text(plain(str(cell))) for cell in row))
    Console(width=None if sys.stdout.isatty() else 160).print(table)


class _ProgressBar(Monitor):
    def __init__(self, title: str, progress: Progress) -> None:
        self._title = title
        self._progress = progress
        self._task = progress.add_task(title, total=1.0)
        self._logged_at = time.monotonic()

    def progress(self, stage: str, fraction: float) -> None:
        description = f"{self._title}: {stage}" if stage else self._title
        self._progress.update(self._task, description=description, completed=fraction)
        if self._progress.disable and time.monotonic() - self._logged_at > _LOG_EVERY_SECONDS:
            self._logged_at = time.monotonic()
            say(f"{description}, {fraction:.0%}")


@contextmanager
def watch(title: str, estimate: float = 0.0) -> Iterator[Monitor]:
    """Show the progress of the block's work: a bar on a terminal, or a line now and then in a log.

    `estimate` is the expected time in seconds, which is announced if it is long.
    """
    if estimate >= 30:
        say(f"{title} should take up to about {describe_duration(estimate)}.")
    console = Console(stderr=True)
    columns = (
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        TaskProgressColumn(),
        TimeRemainingColumn(),
    )
    with Progress(
        *columns,
        console=console,
        transient=True,
        disable=not console.is_terminal,
        redirect_stdout=sys.stdout.isatty(),  # or rows meant for a file would go to the terminal
    ) as progress:
        bar = _ProgressBar(title, progress)
        with monitoring(bar):
            yield bar


def describe_words(words: Mapping[str, Sequence[str]]) -> str:
    """Return the label words of the first few classes as CLASS=WORD,WORD, for a message."""
    return name_some((f"{label}={','.join(found)}" for label, found in words.items()), 12)
