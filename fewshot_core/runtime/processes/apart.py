"""Gradient work for a ZeroGPU Space, whose main process may do none.

There `spaces` makes torch's optimisers fail, and one backward pass would break every later GPU call. So
the work goes to a process that never imports `spaces`.
"""

import os
import subprocess
import sys
from collections.abc import Callable, Iterator
from multiprocessing.connection import Connection, Pipe
from typing import Any, TypeVar

from ...core.errors import FewshotError
from ...core.progress import checkpoint
from .. import bars_gradients
from ..owner import OWNER
from .relay import News, Result, follow, relayed

T = TypeVar("T")

_idle: list[tuple["subprocess.Popen[bytes]", Connection]] = []


def where_gradients_work(work: Callable[..., T], *arguments: Any) -> T:
    """Run `work` here, or on ZeroGPU in another process. All that crosses must be plain data."""
    if not bars_gradients():
        return work(*arguments)
    with OWNER.stepped_out():
        process, connection = worker = _take_worker()
        try:
            connection.send((work, arguments))
            outcome = follow(_received(connection))
        except BaseException as error:
            process.kill()
            process.wait()
            connection.close()
            if isinstance(error, EOFError | OSError):
                raise FewshotError(
                    "The training process ended, perhaps for lack of memory. Try again."
                ) from error
            raise
    _idle.append(worker)
    return outcome


def _take_worker() -> tuple["subprocess.Popen[bytes]", Connection]:
    try:
        return _idle.pop()
    except IndexError:
        ours, theirs = Pipe()
    plain = {"SPACES_ZERO_GPU": "", "FEWSHOT_DEVICE": "cpu", "PYTHONPATH": os.pathsep.join(sys.path)}
    command = [sys.executable, "-c", f"from {__name__} import serve; serve({theirs.fileno()})"]
    with theirs:
        return subprocess.Popen(command, env={**os.environ, **plain}, pass_fds=[theirs.fileno()]), ours


def _received(connection: Connection) -> Iterator[News]:
    news = None
    while not isinstance(news, Result):
        checkpoint()
        if connection.poll(0.1):
            if isinstance(news := connection.recv(), Exception):
                raise news
            yield news


def serve(descriptor: int) -> None:
    connection = Connection(descriptor)
    while True:
        try:
            work, arguments = connection.recv()
        except EOFError:
            return
        try:
            for news in relayed(work, *arguments):
                connection.send(news)
        except Exception as error:
            connection.send(error)
