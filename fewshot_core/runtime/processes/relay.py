"""Carries a computation's progress, losses and result across a process boundary, as plain values."""

import queue
import threading
from collections.abc import Callable, Generator, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from ...core.progress import Monitor, Stopped, checkpoint, current_monitor, monitoring, span


@dataclass(frozen=True)
class Progress:
    stage: str
    fraction: float


@dataclass(frozen=True)
class Losses:
    values: dict[str, float]


@dataclass(frozen=True)
class Result:
    value: Any


News = Progress | Losses | Result


def relayed(work: Callable[..., Any], *arguments: Any) -> Generator[News, None, None]:
    """Run `work` in the worker process, and yield its news. Closing the generator stops the work."""
    relay = _Relay()

    def run() -> None:
        try:
            with monitoring(relay):
                relay.news.put(Result(work(*arguments)))
        except Exception as error:
            relay.news.put(error)

    thread = threading.Thread(target=run, daemon=True)
    thread.start()
    try:
        while not isinstance(news := relay.news.get(), Exception):
            yield news
            if isinstance(news, Result):
                return
        raise news
    finally:
        relay.is_stopped = True
        thread.join()


def follow(stream: Iterable[News]) -> Any:
    """Report a worker's news as this computation's own, and return its result."""
    result = None
    for news in stream:  # to its end, at which a lender gives its device back
        checkpoint()
        match news:
            case Progress(stage, fraction):
                with span(fraction, fraction, stage):
                    pass
            case Losses(values):
                current_monitor().losses(values)
            case Result():
                result = news
    if result is None:
        raise EOFError("The other process ended without a result.")
    return result.value


class _Relay(Monitor):
    def __init__(self) -> None:
        self.news: queue.SimpleQueue[News | Exception] = queue.SimpleQueue()
        self.is_stopped = False

    def checkpoint(self) -> None:
        if self.is_stopped:
            raise Stopped

    def progress(self, stage: str, fraction: float) -> None:
        self.news.put(Progress(stage, fraction))

    def losses(self, values: Mapping[str, float]) -> None:
        self.news.put(Losses(dict(values)))
