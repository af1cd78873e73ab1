"""Divides a batch among the CPU's cores, each of which takes its own prompts through every layer.

torch's threads divide each operation instead, and wait for each other after it. That leaves all cores but
one idle between the products, and is slower still while another program has a core.
"""

import os
import threading
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from functools import cache

import torch
from torch import Tensor

from ...core.progress import Monitor, Stopped, checkpoint, monitoring

# With fewer tokens each, the cores spend their time reading the same weights.
_FEWEST_TOKENS_A_PART = 40
# Beyond this, the wait for the core with the most tokens costs more than dividing gains.
_MOST_IMBALANCE = 1.1
_SECONDS_BETWEEN_CHECKPOINTS = 0.02
# Paused passes keep their threads, so there can be many more threads than cores.
_MOST_THREADS = 1024
_SETTING_THREADS = threading.Lock()

# Given the numbers of some of a batch's prompts, returns a result for each of them.
ReadPart = Callable[[Sequence[int]], Iterable[Tensor]]


def read_by_core(read: ReadPart, lengths: Sequence[int]) -> list[Tensor]:
    """Return what `read` gives for all the prompts, which have these lengths. It computes no gradients."""
    parts = divide(lengths, torch.get_num_threads())
    if len(parts) == 1:
        return list(read(parts[0]))
    gate = _Gate()

    def read_part(part: list[int]) -> dict[int, Tensor]:
        _use_one_core()
        with monitoring(gate), torch.no_grad():
            return dict(zip(part, read(part), strict=True))

    try:
        checkpoint()
        futures = [_threads(os.getpid()).submit(read_part, part) for part in parts]
        while wait(futures, _SECONDS_BETWEEN_CHECKPOINTS).not_done:
            gate.pass_checkpoint()
    finally:
        gate.abandon()
    results = {number: result for future in futures for number, result in future.result().items()}
    return [results[number] for number in range(len(lengths))]


def divide(lengths: Sequence[int], cores: int) -> list[list[int]]:
    """Return the prompts' numbers in parts that keep the cores equally busy, or else all in one part.

    Three equal prompts make three parts for two cores, which the operating system then runs in turns.
    """
    most_tokens = _MOST_IMBALANCE * sum(lengths) / cores
    for count in range(cores, 2 * cores) if cores > 1 else ():
        parts = _even_parts(lengths, count)
        tokens = [sum(lengths[number] for number in part) for part in parts]
        if min(tokens) >= _FEWEST_TOKENS_A_PART and max(tokens) <= most_tokens:
            return parts
    return [list(range(len(lengths)))]


def _even_parts(lengths: Sequence[int], count: int) -> list[list[int]]:
    """Deal the prompts out, longest first, each to the part that has the fewest tokens so far."""
    parts: list[list[int]] = [[] for _ in range(count)]
    tokens = [0] * count
    for number in sorted(range(len(lengths)), key=lambda number: -lengths[number]):
        emptiest = tokens.index(min(tokens))
        parts[emptiest].append(number)
        tokens[emptiest] += lengths[number]
    return parts


class _Gate(Monitor):
    """Makes the parts pause or stop at their next layer, when the thread that waits for them does."""

    def __init__(self) -> None:
        self._is_open = threading.Event()
        self._is_open.set()
        self._is_abandoned = False

    def checkpoint(self) -> None:
        self._is_open.wait()
        if self._is_abandoned:
            raise Stopped

    def pass_checkpoint(self) -> None:
        """Take the calling thread through its own checkpoint, and keep the gate shut meanwhile."""
        self._is_open.clear()
        checkpoint()
        self._is_open.set()

    def abandon(self) -> None:
        self._is_abandoned = True
        self._is_open.set()


@cache
def _threads(_process_id: int) -> ThreadPoolExecutor:
    """Return the pool of this process. A forked child has none of its parent's threads."""
    return ThreadPoolExecutor(_MOST_THREADS, "core")


def _use_one_core() -> None:
    """Make torch use one core in this thread, and leave its setting for all other threads as it is."""
    with _SETTING_THREADS:
        if (usual := torch.get_num_threads()) == 1:
            return
        torch.set_num_threads(1)
        # That also set the count that new threads start with. Setting it back must not touch this thread.
        restorer = threading.Thread(target=torch.set_num_threads, args=(usual,))
        restorer.start()
        restorer.join()
