"""Runs prompts through an encoder in batches of bounded size."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import TypeVar

import numpy as np
import torch

from ...core.errors import FewshotError
from ...core.progress import report, stopwatch
from ..device import Hardware
from ..owner import OWNER

T = TypeVar("T")


def batch_tokens(hardware: Hardware) -> int:
    return 32768 if hardware.is_gpu else 1024


def run_batches(
    encode: Callable[[list[T]], torch.Tensor],
    prompts: Sequence[T],
    lengths: Sequence[int],
    max_tokens: int,
    padded: Sequence[int] | None = None,
) -> Iterator[tuple[int, np.ndarray, float]]:
    """Yields each prompt's index, result and share of the seconds, in the order of `prompts`.

    `lengths` are the tokens that each prompt costs. Where prompts are `padded`, each takes the room of the
    longest of these. The batch is halved whenever memory runs out.
    """
    start, done, total = 0, 0, sum(lengths)
    while start < len(prompts):
        end, size, longest, room = start, 0, 0, 0
        while end < len(prompts):
            longest = max(longest, padded[end] if padded else 0)
            needed = max(size + lengths[end], longest * (end + 1 - start))
            if end > start and needed > max_tokens:
                break
            end, size, room = end + 1, size + lengths[end], needed
        try:
            with OWNER.section(), stopwatch() as watch, torch.no_grad():
                results = encode(list(prompts[start:end])).cpu().numpy()
        except (RuntimeError, MemoryError) as error:
            if not is_out_of_memory(error):
                raise
            if end == start + 1:
                raise FewshotError(OUT_OF_MEMORY) from error
            max_tokens = room // 2
            continue
        for index in range(start, end):
            yield index, results[index - start].copy(), watch.seconds * lengths[index] / size
        start, done = end, done + size
        report(done / total)


OUT_OF_MEMORY = "Memory ran out. Close other programs, or choose a smaller model."
# All but CUDA's own allocator raise a plain RuntimeError.
_OUT_OF_MEMORY_PHRASES = (
    "out of memory",  # CUDA's driver, MPS
    "can't allocate memory",  # the CPU on Linux and macOS
    "not enough memory",  # the CPU on Windows
    "bad_alloc",
    "bad allocation",
    "status_alloc_failed",  # cuBLAS, cuDNN 8
    "allocation_failed",  # cuDNN 9
    "invalid buffer size",  # MPS, for one tensor that is too large
)


def is_out_of_memory(error: BaseException) -> bool:
    is_described = any(phrase in str(error).lower() for phrase in _OUT_OF_MEMORY_PHRASES)
    return is_described or isinstance(error, torch.OutOfMemoryError | MemoryError)


@contextmanager
def explaining_out_of_memory() -> Iterator[None]:
    try:
        yield
    except (RuntimeError, MemoryError) as error:
        if not is_out_of_memory(error):
            raise
        raise FewshotError(OUT_OF_MEMORY) from error
