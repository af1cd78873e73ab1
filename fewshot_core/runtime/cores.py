"""Uses fewer threads while another program has a core.

torch's threads wait for each other after every operation, so one that has no core holds up all the rest:
on two cores with one taken, two threads take longer than one.
"""

import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager

import torch

_RETRY_SECONDS = 1.0
# Windows counts a process's time in ticks of 15.6 ms, so that a short pass may seem to have taken none.
_SHORTEST_JUDGED_SECONDS = 0.25 if sys.platform == "win32" else 0.01
_ENOUGH = 0.7


class Cores:
    def __init__(self) -> None:
        self._fewer, self._until = 1, 0.0

    @contextmanager
    def those_free(self) -> Iterator[None]:
        """Only for work whose result is the same on any number of threads."""
        usual, started, used = torch.get_num_threads(), time.monotonic(), time.process_time()
        if started < self._until and self._fewer < usual:
            torch.set_num_threads(self._fewer)
            try:
                yield
            finally:
                torch.set_num_threads(usual)
            return
        yield
        if (seconds := time.monotonic() - started) > _SHORTEST_JUDGED_SECONDS:
            cores = (time.process_time() - used) / seconds
            if cores < _ENOUGH * usual:
                self._fewer, self._until = max(1, int(cores)), started + seconds + _RETRY_SECONDS


CORES = Cores()
