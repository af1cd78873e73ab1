"""Decides in which order a job's inputs run, and how many go into each batch."""

import math
from collections import deque
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np
import torch

from ...prompts.tokenizer import Tokens
from .shapes import rounded_down

CPU_BATCH_TOKENS = 1024  # for every two cores
_CPU_SLACK = 1.1  # whole prompts seldom fill a batch exactly
# A GPU's batches grow with the job. Small ones waste less on padding, and large ones less on launches.
GPU_BATCH_TOKENS = (8192, 24576)
_GPU_BATCHES_A_JOB = 16
# With this many batches to choose from, little more is padded than if the whole job had been sorted.
_BATCHES_AHEAD = 3


@dataclass(frozen=True)
class Arrival:
    """The next part of a job. An input is known by its place among the job's results."""

    lengths: Mapping[int, int]
    contexts: Mapping[int, Tokens]  # empty where the encoder takes none
    share: float  # of the job that has arrived, with this part


class Backlog:
    """The inputs that wait for a batch: those of one context together, and the longest first.

    A GPU starts as soon as one batch is full. Each later part is fetched, and so made, while it works.
    """

    def __init__(self, arrivals: Iterator[Arrival], is_gpu: bool, is_padded: bool) -> None:
        self._arrivals = arrivals
        self._is_gpu = is_gpu
        self._is_padded = is_padded
        self._waiting: deque[int] = deque()
        self._lengths: dict[int, int] = {}
        self._contexts: dict[int, Tokens] = {}
        self._share = 0.0
        self._is_complete = False
        self._tokens_arrived = 0
        self._tokens_taken = 0
        self._batch_tokens = 0
        self._tokens_that_fit = math.inf

    def progress(self, tokens_done: int) -> float:
        """Return the share of the job that is done with this many tokens."""
        return self._share * tokens_done / self._tokens_arrived

    def next_batch(self) -> dict[int, int]:
        """Remove the next batch, and return its lengths by place. It is empty when the job is at its end."""
        if not self._is_complete:
            self._fetch()
        places = [self._waiting.popleft() for _ in range(self._next_count())]
        batch = {place: self._lengths[place] for place in places}
        self._tokens_taken += sum(batch.values())
        return batch

    def put_back_and_halve(self, batch: dict[int, int]) -> None:
        """Take back a batch that did not fit in memory, and make all later ones half as large."""
        self._waiting.extendleft(reversed(batch))
        tokens = sum(batch.values())
        self._tokens_taken -= tokens
        if self._is_padded:
            tokens = len(batch) * max(map(self._padded_width, batch))
        self._tokens_that_fit = tokens // 2

    def _fetch(self) -> None:
        """Take in one more part at least, and enough of them to choose the next batch from."""
        waiting = list(self._waiting)
        batches_wanted = _BATCHES_AHEAD if self._tokens_taken else 1
        for arrival in self._arrivals:
            waiting += arrival.lengths
            self._lengths |= arrival.lengths
            self._contexts |= arrival.contexts
            self._share = arrival.share
            self._tokens_arrived += sum(arrival.lengths.values())
            tokens_waiting = self._tokens_arrived - self._tokens_taken
            if self._is_gpu and tokens_waiting >= batches_wanted * self._usual_gpu_batch():
                break
        else:
            self._is_complete = True
        waiting.sort(key=self._lengths.__getitem__, reverse=True)
        if self._contexts:
            waiting.sort(key=self._contexts.__getitem__)
        self._waiting = deque(waiting)
        self._batch_tokens = self._usual_gpu_batch() if self._is_gpu else self._usual_cpu_batch()

    def _usual_gpu_batch(self) -> int:
        job_tokens = self._tokens_arrived / self._share if self._tokens_arrived else 0
        return int(np.clip(job_tokens // _GPU_BATCHES_A_JOB, *GPU_BATCH_TOKENS))

    def _usual_cpu_batch(self) -> int:
        """Return a size that makes equal batches, since a last one of a prompt or two leaves cores idle."""
        usual = CPU_BATCH_TOKENS * max(1, torch.get_num_threads() // 2)
        job_tokens = self._tokens_arrived
        batches = round(job_tokens / usual)
        return math.ceil(_CPU_SLACK * job_tokens / batches) if batches > 1 else max(usual, job_tokens)

    def _next_count(self) -> int:
        """Return how many of the waiting inputs fit a batch, with any padding."""
        most_tokens = min(self._batch_tokens, self._tokens_that_fit)
        longest = 0
        tokens = 0
        for count, place in enumerate(self._waiting):
            if self._is_padded:
                longest = max(longest, self._padded_width(place))
                tokens = longest * (count + 1)
            else:
                tokens += self._lengths[place]
            if count and tokens > most_tokens:
                return self._rounded_down(count)
        return len(self._waiting)

    def _padded_width(self, place: int) -> int:
        """Return the tokens that an input takes in a padded batch, which has a copy of its context."""
        return self._lengths[place] + len(self._contexts.get(place, ()))

    def _rounded_down(self, count: int) -> int:
        """Return a count that a GPU will not round up, or that divides evenly among a CPU's cores."""
        if self._is_gpu:
            return rounded_down(count)
        cores = torch.get_num_threads()
        return count if count < cores else count - count % cores
