"""Takes any number of inputs through an encoder: looks in the cache, sorts, batches and charges the time."""

import math
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor

from ...core.cache import ByteCache
from ...core.errors import FewshotError
from ...core.progress import charge, checkpoint, report, stopwatch
from ..device import Hardware
from ..gpu.transfers import PendingCopy
from ..memory import OUT_OF_MEMORY, is_out_of_memory
from ..owner import OWNER
from .attention import without_cudnn_attention
from .shapes import rounded_down

CPU_BATCH_TOKENS = 1024  # for every two cores
_CPU_SLACK = 1.1  # whole prompts seldom fill a batch exactly
# A GPU's batches grow with the job. Small ones waste less on padding, and large ones less on launches.
GPU_BATCH_TOKENS = (8192, 24576)
_GPU_BATCHES_A_JOB = 16
_BYTES_PER_TOKEN = 8  # of a cached result's key


@dataclass(frozen=True)
class _Batch:
    """A batch that the device has been given, and may still be working on."""

    numbers: list[int]  # of its inputs
    results: PendingCopy
    seconds: float


class Runner:
    """Runs one encoder, for the backbone, tuned models, sentence and entailment models and students alike.

    Parameters
    ----------
    read : turns a batch of inputs into a tensor with one row for each.
    length : gives the number of tokens that an input costs.
    prepare : turns the items that are not in the cache into inputs, such as by tokenising them.
    context : gives the leading tokens that an input shares with others. Those that share them run together.
    is_padded : whether `read` pads a batch on a CPU too. On a GPU it always does.
    read_in_float32 : reads again the inputs that overflowed, where `read` computes in float16.
    cache_bytes : the room for results, which are kept by item. Without it, items need not be hashable.
    """

    def __init__(
        self,
        read: Callable[[list[Any]], Tensor],
        hardware: Hardware,
        *,
        length: Callable[[Any], int],
        prepare: Callable[[list[Any]], Sequence[Any]] = list,
        context: Callable[[Any], Sequence[int]] = lambda _: (),
        is_padded: bool = False,
        read_in_float32: Callable[[list[Any]], Tensor] | None = None,
        cache_bytes: int = 0,
    ) -> None:
        self._read = read
        self._hardware = hardware
        self._length = length
        self._prepare = prepare
        self._context = context
        self._is_padded = is_padded or hardware.is_gpu
        self._overflow_runner: Runner | None = None
        if read_in_float32 and hardware.dtype == torch.float16:
            self._overflow_runner = Runner(
                read_in_float32, hardware, length=length, context=context, is_padded=is_padded
            )
        self._cache: ByteCache[tuple[np.ndarray, float]] | None = (
            ByteCache(cache_bytes) if cache_bytes else None
        )
        self.tokens_read = 0
        self.seconds_reading = 0.0

    def run(self, items: Sequence[Any]) -> np.ndarray:
        """Return one row of results for each item, in their order.

        A result from the cache is charged to the running stopwatches at what it first cost.
        """
        if self._cache is None:
            return self._compute(list(items))
        numbers: dict[Hashable, int] = {}
        places = [numbers.setdefault(item, len(numbers)) for item in items]
        distinct: list[Any] = list(numbers)
        known = [self._cache.get(item) for item in distinct]
        charge(sum(entry[1] for entry in known if entry))
        missing = [item for item, entry in zip(distinct, known, strict=True) if entry is None]
        if len(missing) == len(items):
            return self._compute(missing)
        computed = iter(self._compute(missing) if missing else ())
        rows = [entry[0] if entry else next(computed) for entry in known]
        return np.stack([rows[place] for place in places])

    def clear_cache(self) -> None:
        if self._cache is not None:
            self._cache.clear()

    def _compute(self, items: list[Any]) -> np.ndarray:
        inputs = self._prepare(items)
        lengths = [self._length(one) for one in inputs]
        total = sum(lengths)
        done = 0
        results = np.empty(0, np.float32)
        for batch in self._one_behind(self._start_batches(inputs, lengths)):
            with OWNER.section(), stopwatch() as waited:
                rows = self._without_overflow(batch.results.wait(), [inputs[n] for n in batch.numbers])
            if not len(results):
                results = np.empty((len(items), *rows.shape[1:]), rows.dtype)
            results[batch.numbers] = rows
            tokens = sum(lengths[number] for number in batch.numbers)
            seconds = batch.seconds + waited.seconds
            if self._cache is not None:
                for number, row in zip(batch.numbers, rows, strict=True):
                    size = row.nbytes + _BYTES_PER_TOKEN * lengths[number]
                    self._cache.put(items[number], (row.copy(), seconds * lengths[number] / tokens), size)
            self.tokens_read += tokens
            self.seconds_reading += seconds
            done += tokens
            report(done / total)
        return results

    def _one_behind(self, batches: Iterator[_Batch]) -> Iterator[_Batch]:
        """Yield each batch once the next has started, so that a GPU works while the host stores results."""
        if not self._hardware.is_gpu:
            yield from batches
            return
        previous = next(batches)
        for batch in batches:
            yield previous
            previous = batch
        yield previous

    def _start_batches(self, inputs: Sequence[Any], lengths: list[int]) -> Iterator[_Batch]:
        """Start one batch at a time, longest inputs first. Batches are halved whenever memory runs out."""
        contexts = [self._context(one) for one in inputs]
        order = sorted(range(len(inputs)), key=lambda number: (contexts[number], -lengths[number]))
        widths = [lengths[number] + self._is_padded * len(contexts[number]) for number in order]
        most_tokens = self._batch_tokens(sum(widths))
        start = 0
        while start < len(order):
            count, tokens = self._next_size(widths, start, most_tokens)
            numbers = order[start : start + count]
            try:
                with OWNER.section(), stopwatch() as watch, torch.no_grad(), without_cudnn_attention():
                    checkpoint()
                    results = PendingCopy(self._read([inputs[number] for number in numbers]))
            except (RuntimeError, MemoryError) as error:
                if not is_out_of_memory(error):
                    raise
                if count == 1:
                    raise FewshotError(OUT_OF_MEMORY) from error
                most_tokens = tokens // 2
                continue
            start += count
            yield _Batch(numbers, results, watch.seconds)

    def _batch_tokens(self, job_tokens: int) -> int:
        """Return the most tokens that a batch of this job may hold."""
        if self._hardware.is_gpu:
            return int(np.clip(job_tokens // _GPU_BATCHES_A_JOB, *GPU_BATCH_TOKENS))
        # Equal batches, since a last one of a prompt or two would leave cores idle.
        usual = CPU_BATCH_TOKENS * max(1, torch.get_num_threads() // 2)
        batches = round(job_tokens / usual)
        return math.ceil(_CPU_SLACK * job_tokens / batches) if batches > 1 else max(usual, job_tokens)

    def _next_size(self, widths: list[int], start: int, most_tokens: int) -> tuple[int, int]:
        """Return how many inputs from `start` fit a batch, and the tokens that they take with any padding."""
        count = 0
        longest = 0
        tokens = 0
        while start + count < len(widths):
            width = widths[start + count]
            longest = max(longest, width)
            needed = longest * (count + 1) if self._is_padded else tokens + width
            if count and needed > most_tokens:
                return self._rounded_down(count), tokens
            count += 1
            tokens = needed
        return count, tokens

    def _rounded_down(self, count: int) -> int:
        """Return a count that a GPU will not round up, or that divides evenly among a CPU's cores."""
        if self._hardware.is_gpu:
            return rounded_down(count)
        cores = torch.get_num_threads()
        return count if count < cores else count - count % cores

    def _without_overflow(self, rows: np.ndarray, inputs: list[Any]) -> np.ndarray:
        """Replace the results that passed float16's largest number, 65,504, on their way."""
        if self._overflow_runner is None:
            return rows
        overflowed = np.flatnonzero(~np.isfinite(rows.reshape(len(rows), -1).sum(axis=1)))
        if len(overflowed):
            rows[overflowed] = self._overflow_runner.run([inputs[number] for number in overflowed])
        return rows
