"""How long computations report progress, stop and are timed, without an argument on every call."""

import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import TypeVar

T = TypeVar("T")
# Given a title and the seconds expected, watches the work inside its block.
Watch = Callable[[str, float], AbstractContextManager[object]]


class Stopped(Exception):
    """Raised at a checkpoint when the work is no longer wanted."""


class Monitor:
    """Watches one computation. This base ignores everything."""

    def checkpoint(self) -> None:
        """Called many times a second. May wait, to let other work go first, or raise `Stopped`."""

    def progress(self, stage: str, fraction: float) -> None:
        """`fraction` of the whole computation is done."""

    def losses(self, values: Mapping[str, float]) -> None:
        """One training step ended with these losses."""


@dataclass(frozen=True)
class _Span:
    stage: str = ""
    start: float = 0.0
    width: float = 1.0


@dataclass
class Stopwatch:
    seconds: float = 0.0


_monitor: ContextVar[Monitor] = ContextVar("monitor", default=Monitor())  # noqa: B039 (stateless)
_span: ContextVar[_Span] = ContextVar("span", default=_Span())  # noqa: B039 (frozen)
_stopwatches: ContextVar[tuple[Stopwatch, ...]] = ContextVar("stopwatches", default=())


@contextmanager
def _setting(variable: ContextVar[T], value: T) -> Iterator[None]:
    token = variable.set(value)
    try:
        yield
    finally:
        variable.reset(token)


@contextmanager
def monitoring(monitor: Monitor) -> Iterator[None]:
    with _setting(_monitor, monitor), _setting(_span, _Span()):
        yield


def current_monitor() -> Monitor:
    return _monitor.get()


@contextmanager
def span(start: float, end: float, stage: str = "") -> Iterator[None]:
    """Inside the block, progress from 0 to 1 fills `start` to `end` of the enclosing span."""
    outer = _span.get()
    inner = _Span(stage or outer.stage, outer.start + start * outer.width, (end - start) * outer.width)
    with _setting(_span, inner):
        report(0.0)
        yield
        report(1.0)


def report(fraction: float) -> None:
    here = _span.get()
    current_monitor().progress(here.stage, here.start + fraction * here.width)


def checkpoint() -> None:
    with uncharged():
        current_monitor().checkpoint()


@contextmanager
def stopwatch() -> Iterator[Stopwatch]:
    """What the block would cost by itself: wall time, plus reused work, less waiting and model loading."""
    watch, started = Stopwatch(), time.perf_counter()
    with _setting(_stopwatches, (*_stopwatches.get(), watch)):
        yield watch
    watch.seconds += time.perf_counter() - started


def charge(seconds: float) -> None:
    for watch in _stopwatches.get():
        watch.seconds += seconds


@contextmanager
def uncharged() -> Iterator[None]:
    started = time.perf_counter()
    with _setting(_stopwatches, ()):
        yield
    charge(started - time.perf_counter())


def describe_duration(seconds: float) -> str:
    if seconds < 90:
        return f"{max(1, round(seconds))} s"
    return f"{round(seconds / 60)} min" if seconds < 5400 else f"{seconds / 3600:.1f} h"
