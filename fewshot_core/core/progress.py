"""How long computations report progress, stop and are timed, without an argument on every call."""

import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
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
        """Wait for other work to go first, or raise `Stopped`. It is called many times a second."""

    def progress(self, stage: str, fraction: float) -> None:
        """Note that `fraction` of the whole computation is done."""

    def losses(self, values: Mapping[str, float]) -> None:
        """Note the losses with which a training step ended."""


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
_checkpoint_context: ContextVar[Callable[[], AbstractContextManager[object]]] = ContextVar(
    "checkpoint_context", default=nullcontext
)


@contextmanager
def _setting(variable: ContextVar[T], value: T) -> Iterator[None]:
    """Give a context variable this value for the length of the block."""
    token = variable.set(value)
    try:
        yield
    finally:
        variable.reset(token)


@contextmanager
def monitoring(monitor: Monitor) -> Iterator[None]:
    with _setting(_monitor, monitor), _setting(_span, _Span()):
        yield


@contextmanager
def around_checkpoints(context: Callable[[], AbstractContextManager[object]]) -> Iterator[None]:
    """Enter `context` for the length of each checkpoint inside the block, when other work may run."""
    with _setting(_checkpoint_context, context):
        yield


def current_monitor() -> Monitor:
    return _monitor.get()


@contextmanager
def span(start: float, end: float, stage: str = "") -> Iterator[None]:
    """Map the block's progress from 0 to 1 onto `start` to `end` of the enclosing span."""
    outer = _span.get()
    inner = _Span(stage or outer.stage, outer.start + start * outer.width, (end - start) * outer.width)
    with _setting(_span, inner):
        report(0.0)
        yield
        report(1.0)


def map_in_spans(work: Callable[..., T], *sequences: Sequence[object]) -> list[T]:
    """Return `map(work, *sequences)` as a list. Each call has an equal share of the current span."""
    calls = list(zip(*sequences, strict=True))
    results = []
    for number, arguments in enumerate(calls):
        with span(number / len(calls), (number + 1) / len(calls)):
            results.append(work(*arguments))
    return results


def report(fraction: float) -> None:
    """Tell the monitor that this fraction of the current span is done."""
    here = _span.get()
    current_monitor().progress(here.stage, here.start + fraction * here.width)


def checkpoint() -> None:
    """Let the monitor stop this computation, or pause it for more urgent work."""
    monitor = current_monitor()
    if type(monitor) is not Monitor:  # the base does nothing, and this runs in every layer of a model
        with uncharged(), _checkpoint_context.get()():
            monitor.checkpoint()


@contextmanager
def stopwatch() -> Iterator[Stopwatch]:
    """Measure what the block costs by itself: wall time plus reused work, less waiting and model loading."""
    watch = Stopwatch()
    started = time.perf_counter()
    with _setting(_stopwatches, (*_stopwatches.get(), watch)):
        yield watch
    watch.seconds += time.perf_counter() - started


def charge(seconds: float) -> None:
    """Add the cost of reused work to every running stopwatch."""
    for watch in _stopwatches.get():
        watch.seconds += seconds


@contextmanager
def uncharged() -> Iterator[None]:
    """Keep the block's time off every running stopwatch."""
    started = time.perf_counter()
    with _setting(_stopwatches, ()):
        yield
    charge(started - time.perf_counter())


def describe_duration(seconds: float) -> str:
    if seconds < 90:
        return f"{max(1, round(seconds))} s"
    return f"{round(seconds / 60)} min" if seconds < 5400 else f"{seconds / 3600:.1f} h"
