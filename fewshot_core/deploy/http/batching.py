"""Texts that arrive while the model is busy are answered together, in its next pass."""

import asyncio
import logging
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field

from ...core.cache import passing_through
from ...core.errors import InputError
from ...core.rows import Row
from ..classifier import Classifier, Decisions
from .limits import Refusal
from .protocol import Answer

_TEXTS_AT_ONCE, _CHARACTERS_AT_ONCE = 64, 16_000


@dataclass(eq=False)
class _Job:
    waiting: deque[Row]
    done: asyncio.Future[list[Answer]]
    answers: list[Answer] = field(default_factory=list)


_Batch = list[tuple[_Job, Row]]


class Batcher:
    """A lone request is answered at once. Everything but the model's pass happens on the event loop."""

    def __init__(self, classifier: Classifier, watch: Callable[[Decisions], None]) -> None:
        self._classifier, self._watch = classifier, watch
        self._jobs: deque[_Job] = deque()
        self._thread = ThreadPoolExecutor(1, "classifier")
        self._working: asyncio.Task[None] | None = None

    def submit(self, rows: Sequence[Row]) -> asyncio.Future[list[Answer]]:
        """Cancelling it withdraws the texts that are still waiting."""
        job = _Job(deque(rows), asyncio.get_running_loop().create_future())
        job.done.add_done_callback(lambda _: job.waiting.clear())
        self._jobs.append(job)
        if self._working is None or self._working.done():
            self._working = asyncio.create_task(self._work())
        return job.done

    async def _work(self) -> None:
        while batch := self._next_batch():
            await self._answer(batch)

    def _next_batch(self) -> _Batch:
        """Requests take turns, a text each, so that a long one does not hold up the rest."""
        batch: _Batch = []
        characters = 0
        while self._jobs and len(batch) < _TEXTS_AT_ONCE and characters < _CHARACTERS_AT_ONCE:
            job = self._jobs.popleft()
            if job.waiting:
                batch.append((job, row := job.waiting.popleft()))
                characters += len(row.whole_text)
                self._jobs.append(job)
        return batch

    async def _answer(self, batch: _Batch) -> None:
        jobs = list(dict.fromkeys(job for job, _ in batch))
        try:
            rows = [row for _, row in batch]
            decided = await asyncio.get_running_loop().run_in_executor(self._thread, self._decide, rows)
        except Exception as error:  # whatever it is, every request must get a reply
            if len(jobs) > 1:  # only the one that caused it should fail
                for job in jobs:
                    await self._answer([pair for pair in batch if pair[0] is job])
            elif not jobs[0].done.done():
                jobs[0].waiting.clear()
                jobs[0].done.set_exception(_refusal_for(error))
            return
        flags = decided.handed_over.tolist(), decided.off_topic.tolist()
        for (job, _), scores, labels, *own in zip(
            batch, decided.probabilities, decided.labels, *flags, strict=True
        ):
            job.answers.append(Answer(scores, labels or (), *own))
        for job in jobs:
            if not job.waiting and not job.done.done():
                job.done.set_result(job.answers)
        self._watch(decided)

    def _decide(self, rows: Sequence[Row]) -> Decisions:
        with passing_through():
            return self._classifier.decide(rows)


def _refusal_for(error: Exception) -> Refusal:
    if isinstance(error, InputError):
        return Refusal("Validation", str(error))
    # Only its kind is logged, since its message may quote a text.
    logging.getLogger(__name__).error("The classifier failed with a %s.", type(error).__name__)
    return Refusal("Backend", f"The classifier failed ({error!r:.200}).")
