"""Gradient work for a ZeroGPU Space, whose main process may do none.

There `spaces` makes torch's optimisers fail, and one backward pass would break every later GPU call. So
the work goes to a process that never imports `spaces`.
"""

import os
import subprocess
import sys
from collections.abc import Callable, Mapping
from multiprocessing.connection import Connection, Pipe
from typing import Any, TypeVar

from ..core.errors import FewshotError
from ..core.progress import Monitor, checkpoint, current_monitor, monitoring, report, span
from . import bars_gradients
from .owner import OWNER

T = TypeVar("T")

_idle: list[tuple["subprocess.Popen[bytes]", Connection]] = []


def where_gradients_work(work: Callable[..., T], *arguments: Any) -> T:
    """`work`, its arguments and its result must be plain data, or importable by name."""
    if not bars_gradients():
        return work(*arguments)
    with OWNER.stepped_out():
        process, connection = worker = _take_worker()
        try:
            connection.send((work, arguments))
            succeeded, outcome = _follow(connection)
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
    if not succeeded:
        raise outcome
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


def _follow(connection: Connection) -> tuple[bool, Any]:
    while True:
        checkpoint()
        match connection.recv() if connection.poll(0.1) else None:
            case "progress", "", fraction:
                report(fraction)
            case "progress", stage, fraction:
                with span(fraction, fraction, stage):
                    pass
            case "losses", values:
                current_monitor().losses(values)
            case "end", succeeded, outcome:
                return succeeded, outcome


class _Relay(Monitor):
    def __init__(self, connection: Connection) -> None:
        self._connection = connection

    def progress(self, stage: str, fraction: float) -> None:
        self._connection.send(("progress", stage, fraction))

    def losses(self, values: Mapping[str, float]) -> None:
        self._connection.send(("losses", dict(values)))


def serve(descriptor: int) -> None:
    connection = Connection(descriptor)
    while True:
        try:
            work, arguments = connection.recv()
        except EOFError:
            return
        try:
            with monitoring(_Relay(connection)):
                connection.send(("end", True, work(*arguments)))
        except Exception as error:
            connection.send(("end", False, error))
