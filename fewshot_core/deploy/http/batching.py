"""Queues texts for the classifier. Those that arrive while it is busy are answered together."""

import asyncio
import logging
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field

from ...core.cache import passing_through
from ...core.errors import InputError
from ...core.progress import Monitor, monitoring
from ...core.rows import Row
from ...core.soundness import BrokenFit, check_answers
from ...runtime.owner import OWNER, Claim, Priority, current_claim
from ..classifier import Classifier
from ..decisions import Decisions
from .limits import RequestRefused
from .protocol import Reply

SHORT_REQUEST_CHARACTERS = 1_000
_TEXTS_AT_ONCE = 64
_CHARACTERS_AT_ONCE = 16_000
_GATHERING_ROUNDS = 10
_GATHERING_SECONDS = 0.002


@dataclass(eq=False)
class _QueuedRequest:
    waiting: deque[Row]
    done: asyncio.Future[list[Reply]]
    answers: list[Reply] = field(default_factory=list)


_Batch = list[tuple[_QueuedRequest, Row]]


class Batcher:
    """Answers short and long requests in two queues, so that a short one never waits for a long one."""

    def __init__(self, classifier: Classifier, watch: Callable[[Decisions], None]) -> None:
        self._short = _RequestQueue(classifier, watch, Priority.LIVE)
        self._long = _RequestQueue(classifier, watch, Priority.BACKGROUND)

    def submit(self, rows: Sequence[Row]) -> asyncio.Future[list[Reply]]:
        """Queue a request's texts. Cancelling the result withdraws those that are still waiting."""
        is_short = sum(len(row.whole_text) for row in rows) <= SHORT_REQUEST_CHARACTERS
        return (self._short if is_short else self._long).submit(rows)


class _GivingWay(Monitor):
    """Lets more urgent work use the device between the steps of a pass."""

    def checkpoint(self) -> None:
        OWNER.give_way()


class _RequestQueue:
    """Runs the classifier's passes on a thread of its own, and everything else on the event loop."""

    def __init__(
        self, classifier: Classifier, watch: Callable[[Decisions], None], priority: Priority
    ) -> None:
        self._classifier = classifier
        self._watch = watch
        self._priority = priority
        self._requests: deque[_QueuedRequest] = deque()
        self._thread = ThreadPoolExecutor(1, "classifier")
        self._working: asyncio.Task[None] | None = None

    def submit(self, rows: Sequence[Row]) -> asyncio.Future[list[Reply]]:
        request = _QueuedRequest(deque(rows), asyncio.get_running_loop().create_future())
        request.done.add_done_callback(lambda _: request.waiting.clear())
        self._requests.append(request)
        if self._working is None or self._working.done():
            self._working = asyncio.create_task(self._work())
        return request.done

    async def _work(self) -> None:
        while batch := self._next_batch():
            await self._answer(batch)
            if any(request is not batch[0][0] for request, _ in batch):
                await self._gather()

    async def _gather(self) -> None:
        """Wait while the clients that were just answered send more.

        One large pass is faster than two small ones that share the cores with the reading of requests.
        """
        await asyncio.sleep(_GATHERING_SECONDS)  # in which their replies are sent
        for _ in range(_GATHERING_ROUNDS):
            waiting = len(self._requests)
            await asyncio.sleep(_GATHERING_SECONDS)
            if len(self._requests) == waiting or len(self._requests) >= _TEXTS_AT_ONCE:
                break

    def _next_batch(self) -> _Batch:
        """Take a text from each request in turn, until the batch is full."""
        batch: _Batch = []
        characters = 0
        while self._requests and len(batch) < _TEXTS_AT_ONCE and characters < _CHARACTERS_AT_ONCE:
            request = self._requests.popleft()
            if request.waiting:
                row = request.waiting.popleft()
                batch.append((request, row))
                characters += len(row.whole_text)
            if request.waiting:
                self._requests.append(request)
        return batch

    async def _answer(self, batch: _Batch) -> None:
        requests = list(dict.fromkeys(request for request, _ in batch))
        rows = [row for _, row in batch]
        try:
            decided = await asyncio.get_running_loop().run_in_executor(self._thread, self._decide, rows)
        except Exception as error:  # whatever it is, every request must get a reply
            if len(requests) > 1:  # only the one that caused it should fail
                for request in requests:
                    await self._answer([pair for pair in batch if pair[0] is request])
            elif not requests[0].done.done():
                requests[0].waiting.clear()
                requests[0].done.set_exception(_refusal_for(error))
            return
        for index, (request, _) in enumerate(batch):
            request.answers.append(Reply.of(decided, index))
        for request in requests:
            if not request.waiting and not request.done.done():
                request.done.set_result(request.answers)
        self._watch(decided)

    def _decide(self, rows: Sequence[Row]) -> Decisions:
        current_claim.set(Claim(self._priority))
        with passing_through(), monitoring(_GivingWay()):
            return _checked_decisions(self._classifier, rows)


def probe(classifier: Classifier) -> None:
    """Answer one text, which loads all the classifier's models and raises if it is broken."""
    model = classifier.answerer
    fields = [name for name in model.fields if name != "text_b" or model.is_pair]
    _checked_decisions(classifier, [Row.of(dict.fromkeys(["text", *fields], "A first text."))])


def _checked_decisions(classifier: Classifier, rows: Sequence[Row]) -> Decisions:
    decided = classifier.decide(rows)
    check_answers(decided.probabilities, "The classifier")
    return decided


def _refusal_for(error: Exception) -> RequestRefused:
    if isinstance(error, InputError) and not isinstance(error, BrokenFit):
        return RequestRefused("Validation", str(error))
    # Only its kind is logged, since its message may quote a text.
    logging.getLogger(__name__).error("The classifier failed with a %s.", type(error).__name__)
    return RequestRefused("Backend", f"The classifier failed ({error!r:.200}).")
