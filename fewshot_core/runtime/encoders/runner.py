"""Takes any number of inputs through an encoder: looks in the cache, sorts, batches and charges the time."""

from collections.abc import Callable, Collection, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import compress
from typing import Any

import numpy as np
import torch
from torch import Tensor

from ...core.cache import ByteCache
from ...core.errors import OutOfMemory
from ...core.progress import charge, checkpoint, report, stopwatch
from ...prompts.tokenizer import Tokens
from ..device import Hardware
from ..gpu.transfers import PendingCopy
from ..memory import is_out_of_memory
from ..owner import OWNER
from .attention import without_cudnn_attention
from .backlog import Arrival, Backlog

_BYTES_PER_TOKEN = 8  # of a cached result's key

# Some of a job's items: the place of each among the job's results, and the items themselves.
Part = tuple[Sequence[int], Sequence[Any]]


class Results:
    """One row for each item of a job, filled in any order. The first row settles their shape."""

    def __init__(self, count: int) -> None:
        self.count = count
        self.rows = np.empty(0, np.float32)

    def put(self, places: Iterable[int], rows: np.ndarray) -> None:
        if not len(self.rows):
            self.rows = np.empty((self.count, *rows.shape[1:]), rows.dtype)
        self.rows[list(places)] = rows


@dataclass(frozen=True)
class _Job:
    """What is known of a job's items, each by its place among the results."""

    results: Results
    items: dict[int, Any] = field(default_factory=dict)  # those to run, as the caller gave them
    inputs: dict[int, Any] = field(default_factory=dict)  # the same, as the encoder takes them
    repeats: dict[int, int] = field(default_factory=dict)  # where an item came before, its first place


@dataclass(frozen=True)
class _Batch:
    """A batch that the device has been given, and may still be working on."""

    places: list[int]
    lengths: list[int]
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
        context: Callable[[Any], Tokens] | None = None,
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
        results = Results(len(items))
        self.run_parts([(range(len(items)), items)], results)
        return results.rows

    @torch.no_grad()
    @without_cudnn_attention()
    def run_parts(self, parts: Iterable[Part], results: Results) -> None:
        """Put each item's row into `results`. A GPU works on the first parts while `parts` makes the next."""
        job = _Job(results)
        backlog = Backlog(self._arrivals(parts, job), self._hardware.is_gpu, self._is_padded)
        tokens_done = 0
        for batch in self._one_behind(self._start_batches(backlog, job)):
            self._collect(batch, job)
            tokens_done += sum(batch.lengths)
            report(backlog.progress(tokens_done))
        if job.repeats:
            results.put(job.repeats, results.rows[list(job.repeats.values())])

    def clear_cache(self) -> None:
        if self._cache is not None:
            self._cache.clear()

    def _arrivals(self, parts: Iterable[Part], job: _Job) -> Iterator[Arrival]:
        """Yield what has to be run of each part: what is neither in the cache nor earlier in the job."""
        first_places: dict[Hashable, int] = {}
        arrived = 0
        for places, items in parts:
            arrived += len(items)
            if self._cache is not None:
                firsts = zip(places, map(first_places.setdefault, items, places), strict=True)
                job.repeats.update((place, first) for place, first in firsts if place != first)
                places, items = without_places(job.repeats, places, items)
                cached = _fill_from(self._cache, places, items, job.results)
                places, items = without_places(cached, places, items)
            inputs = self._prepare(list(items)) if len(items) else ()
            job.items.update(zip(places, items, strict=True))
            job.inputs.update(zip(places, inputs, strict=True))
            lengths = dict(zip(places, map(self._length, inputs), strict=True))
            contexts = dict(zip(places, map(self._context, inputs), strict=True)) if self._context else {}
            yield Arrival(lengths, contexts, arrived / max(1, job.results.count))

    def _collect(self, batch: _Batch, job: _Job) -> None:
        """Wait for a batch, and put its rows into the job's results and the cache."""
        with OWNER.section(), stopwatch() as waited:
            rows = self._without_overflow(batch.results.wait(), batch.places, job)
        job.results.put(batch.places, rows)
        tokens = sum(batch.lengths)
        seconds = batch.seconds + waited.seconds
        if self._cache is not None:
            items = [job.items[place] for place in batch.places]
            costs = [seconds * length / tokens for length in batch.lengths]
            row_bytes = rows[0].nbytes
            sizes = [row_bytes + _BYTES_PER_TOKEN * length for length in batch.lengths]
            # Copies, since a view would keep its whole batch in memory.
            values = zip(map(np.ndarray.copy, rows), costs, strict=True)
            self._cache.put_all(zip(items, values, sizes, strict=True))
        self.tokens_read += tokens
        self.seconds_reading += seconds

    def _one_behind(self, batches: Iterator[_Batch]) -> Iterator[_Batch]:
        """Yield each batch once the next has started, so that a GPU works while the host stores results."""
        if not self._hardware.is_gpu:
            yield from batches
            return
        running: list[_Batch] = []
        for batch in batches:
            yield from running
            running = [batch]
        yield from running

    def _start_batches(self, backlog: Backlog, job: _Job) -> Iterator[_Batch]:
        """Start one batch at a time. Batches are halved whenever memory runs out."""
        while lengths := backlog.next_batch():
            try:
                with OWNER.section(), stopwatch() as watch:
                    checkpoint()
                    results = PendingCopy(self._read([job.inputs[place] for place in lengths]))
            except (RuntimeError, MemoryError) as error:
                if not is_out_of_memory(error):
                    raise
                if len(lengths) == 1:
                    raise OutOfMemory from error
                backlog.put_back_and_halve(lengths)
                continue
            yield _Batch(list(lengths), list(lengths.values()), results, watch.seconds)

    def _without_overflow(self, rows: np.ndarray, places: list[int], job: _Job) -> np.ndarray:
        """Replace the results that passed float16's largest number, 65,504, on their way."""
        if self._overflow_runner is None:
            return rows
        overflowed = np.flatnonzero(~np.isfinite(rows.reshape(len(rows), -1).sum(axis=1)))
        if len(overflowed):
            inputs = [job.inputs[places[number]] for number in overflowed]
            rows[overflowed] = self._overflow_runner.run(inputs)
        return rows


def _fill_from(
    cache: ByteCache[tuple[np.ndarray, float]], places: Sequence[int], items: Sequence[Any], results: Results
) -> Collection[int]:
    """Put the cached items' rows into `results`, charge what they first cost, and return their places."""
    found = {place: known for place, known in zip(places, cache.get_all(items), strict=True) if known}
    for place, (row, _) in found.items():
        results.put([place], row[None])
    charge(sum(seconds for _, seconds in found.values()))
    return found


def without_places(unwanted: Collection[int], places: Sequence[int], items: Sequence[Any]) -> Part:
    """Return a part without the items whose places are `unwanted`."""
    if not unwanted:
        return places, items
    is_kept = [place not in unwanted for place in places]
    return list(compress(places, is_kept)), list(compress(items, is_kept))
