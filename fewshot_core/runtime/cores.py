"""Uses fewer threads while another program has a core.

torch's threads wait for each other after every operation, so one that has no core holds up all the rest:
on two cores with one taken, two threads take longer than one.
"""

import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager

import torch

# A browser's redraw takes a core only briefly. So the wait starts short, and doubles while a core is taken.
_RETRY_SECONDS = (0.015, 1.0)
# Windows counts a process's time in ticks of 15.6 ms, so that a short pass may seem to have taken none.
_SHORTEST_JUDGED_SECONDS = 0.25 if sys.platform == "win32" else 0.01
_ENOUGH = 0.7


class Cores:
    """Infers from a pass's CPU time how many cores are free, and uses only those for a while."""

    def __init__(self) -> None:
        self._fewer = 1
        self._until = 0.0
        self._wait = _RETRY_SECONDS[0]

    @contextmanager
    def those_free(self) -> Iterator[None]:
        """Run the block on the cores that seem free. Its result must not depend on the thread count."""
        usual = torch.get_num_threads()
        started = time.monotonic()
        used = time.process_time()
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
                self._fewer = max(1, int(cores))
                self._until = started + seconds + self._wait
                self._wait = min(2 * self._wait, _RETRY_SECONDS[1])
                return
        self._wait = max(self._wait / 2, _RETRY_SECONDS[0])


CORES = Cores()
