"""Runs prompts through an encoder in batches of bounded size."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

import numpy as np
import torch

from ..core.errors import FewshotError
from ..core.progress import report, stopwatch
from ..prompts.tokenizer import Prompt
from .owner import OWNER

CPU_BATCH_TOKENS = 1024
GPU_BATCH_TOKENS = 32768


def run_batches(
    encode: Callable[[list[Prompt]], torch.Tensor],
    prompts: Sequence[Prompt],
    lengths: Sequence[int],
    max_tokens: int,
) -> Iterator[tuple[int, np.ndarray, float]]:
    """Yields each prompt's index, result and share of the seconds, in the order of `prompts`.

    `lengths` are the tokens that each prompt costs. The batch is halved whenever memory runs out.
    """
    start, done, total = 0, 0, sum(lengths)
    while start < len(prompts):
        end, size = start + 1, lengths[start]
        while end < len(prompts) and size + lengths[end] <= max_tokens:
            end, size = end + 1, size + lengths[end]
        try:
            with OWNER.section(), stopwatch() as watch, torch.no_grad():
                results = encode(list(prompts[start:end])).cpu().numpy()
        except (RuntimeError, MemoryError) as error:
            if not is_out_of_memory(error):
                raise
            if end == start + 1:
                raise FewshotError(OUT_OF_MEMORY) from error
            max_tokens = size // 2
            continue
        for index in range(start, end):
            yield index, results[index - start].copy(), watch.seconds * lengths[index] / size
        start, done = end, done + size
        report(done / total)


OUT_OF_MEMORY = "Memory ran out. Close other programs, or choose a smaller model."


def is_out_of_memory(error: BaseException) -> bool:
    # MPS and the CPU's allocator raise a plain RuntimeError.
    phrases = ("out of memory", "can't allocate memory")
    return isinstance(error, torch.OutOfMemoryError | MemoryError) or any(p in str(error) for p in phrases)


@contextmanager
def explaining_out_of_memory() -> Iterator[None]:
    try:
        yield
    except (RuntimeError, MemoryError) as error:
        if not is_out_of_memory(error):
            raise
        raise FewshotError(OUT_OF_MEMORY) from error
