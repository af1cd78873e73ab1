"""Background jobs that take turns at the processor.

Two models running at once on two cores are each more than twice as slow, so at every checkpoint a job
waits while a more urgent one is working. Among equally urgent jobs, each group's go first come, first
served, and groups take turns.
"""

import logging
import threading
import time
from collections.abc import Callable, Hashable, Mapping
from contextvars import copy_context
from enum import IntEnum
from typing import Any, Literal

from ..core.errors import FewshotError
from ..core.progress import Monitor, Stopped, monitoring

MAX_JOBS = 200
_TURN_SECONDS = 3.0
# A job that has passed no checkpoint for this long is waiting on something else, such as a download.
_ABSENT_SECONDS = 2.0
# Even under constant typing, a waiting job takes one step this often.
_PATIENCE_SECONDS = 5.0

_log = logging.getLogger(__name__)


class Priority(IntEnum):
    ASIDE = -1  # uses no model, so it neither waits nor makes others wait
    LIVE = 0
    FIT = 1
    BACKGROUND = 2


class Job(Monitor):
    def __init__(self, scheduler: "Scheduler", key: Hashable, priority: Priority, group: Hashable) -> None:
        self.key, self.priority, self.group = key, priority, group
        self.state: Literal["running", "done", "failed", "stopped"] = "running"
        self.result: Any = None
        self.error: FewshotError | None = None
        self.stage, self.fraction = "", 0.0
        self.loss_steps: list[Mapping[str, float]] = []
        self.worked = 0.0
        self.stopping = False
        self.waiting = False
        self.last_seen = time.monotonic()
        self.holders: dict[Hashable, Callable[[], None]] = {}
        self._scheduler = scheduler

    def checkpoint(self) -> None:
        self._scheduler.take_turn(self)

    def progress(self, stage: str, fraction: float) -> None:
        self.stage, self.fraction = stage, fraction

    def losses(self, values: Mapping[str, float]) -> None:
        self.loss_steps.append(values)

    def seconds_left(self, estimate: float) -> float:
        """From the `estimate` at first, and more and more from the pace so far. 0 means unknown."""
        if not estimate:
            return 0.0
        trust = min(1.0, 4 * self.fraction)
        total = trust * self.worked / max(self.fraction, 1e-3) + (1 - trust) * estimate
        return total * (1 - self.fraction)


class Scheduler:
    def __init__(self) -> None:
        self._running: dict[Job, threading.Thread] = {}
        self._changed = threading.Condition()
        self._closed = False

    def hold(
        self,
        key: Hashable,
        work: Callable[[Job], Any],
        priority: Priority,
        group: Hashable,
        holder: Hashable,
        on_end: Callable[[], None],
    ) -> Job:
        """Start `work`, or join the job that is already doing it."""
        with self._changed:
            if (job := self.find(key)) is None:
                job = Job(self, key, priority, group)
                if self._closed:
                    job.state = "stopped"
                elif len(self._running) >= MAX_JOBS:
                    job.state = "failed"
                    job.error = FewshotError("The server's queue is full. Try again in a minute.")
                else:
                    # With the caller's context, from which ZeroGPU learns whose quota to charge.
                    arguments = self._run, job, work
                    self._running[job] = threading.Thread(
                        target=copy_context().run, args=arguments, daemon=True
                    )
                    self._running[job].start()
            job.holders[holder] = on_end
            return job

    def run_now(self, work: Callable[[Job], Any], group: Hashable) -> Any:
        """Wait for `work`, which goes ahead of all fitting."""
        ended = threading.Event()
        job = self.hold(object(), work, Priority.LIVE, group, ended, ended.set)
        while job.state == "running":
            ended.wait(1)
        if job.state != "done":
            raise job.error or FewshotError("The server is shutting down. Try again when it is back.")
        return job.result

    def find(self, key: Hashable) -> Job | None:
        with self._changed:
            return next((job for job in self._running if job.key == key and not job.stopping), None)

    def count(self, group: Hashable) -> int:
        with self._changed:
            return sum(job.group == group and not job.stopping for job in self._running)

    def release(self, job: Job, holder: Hashable, keep_running: bool = False) -> None:
        """A job that nobody holds any more stops."""
        with self._changed:
            job.holders.pop(holder, None)
            if not job.holders and not keep_running:
                self.stop(job)

    def stop(self, job: Job) -> None:
        with self._changed:
            job.stopping = True
            self._changed.notify_all()

    def close(self, seconds: float = 10) -> None:
        with self._changed:
            self._closed = True
            threads = list(self._running.values())
            for job in self._running:
                self.stop(job)
        deadline = time.monotonic() + seconds
        for thread in threads:
            thread.join(max(0.0, deadline - time.monotonic()))

    def take_turn(self, job: Job) -> None:
        with self._changed:
            arrived = time.monotonic()
            job.worked += min(arrived - job.last_seen, _ABSENT_SECONDS)
            job.waiting = True
            while not job.stopping and self._must_wait(job, time.monotonic() - arrived):
                self._changed.wait(0.05)
            job.waiting, job.last_seen = False, time.monotonic()
            if job.stopping:
                raise Stopped

    def _must_wait(self, job: Job, waited: float) -> bool:
        if job.priority == Priority.ASIDE:
            return False
        now = time.monotonic()
        present = [
            other
            for other in self._running
            if other.priority != Priority.ASIDE and (other.waiting or now - other.last_seen < _ABSENT_SECONDS)
        ]

        def rank(other: Job) -> tuple[int, float]:
            peers = (x for x in present if (x.group, x.priority) == (other.group, other.priority))
            return other.priority, sum(peer.worked for peer in peers) // _TURN_SECONDS

        first = min(present, key=rank)
        return first is not job and not (first.priority == Priority.LIVE and waited > _PATIENCE_SECONDS)

    def _run(self, job: Job, work: Callable[[Job], Any]) -> None:
        state: Literal["done", "failed", "stopped"] = "failed"
        try:
            with monitoring(job):
                job.checkpoint()
                job.result = work(job)
            state = "done"
        except Stopped:
            state = "stopped"
        except FewshotError as error:
            job.error = error.with_traceback(None)
        except Exception as error:
            _log.exception("A background job failed")
            job.error = FewshotError(
                f"Something went wrong ({error!r:.200}). Try again; the log has details."
            )
        with self._changed:
            job.state = state
            del self._running[job]
            self._changed.notify_all()
            listeners = [] if self._closed else list(job.holders.values())
        for listener in listeners:
            listener()


class Holdings:
    """The jobs that one holder needs. It says anew in each round what it wants, and the rest is let go."""

    def __init__(self, scheduler: Scheduler, group: Hashable, on_end: Callable[[], None]) -> None:
        self._scheduler, self._group, self._on_end = scheduler, group, on_end
        self._held: dict[Hashable, Job] = {}
        self._wanted: dict[Hashable, bool] = {}
        # As of the last round, since a job that has ended since then may lead to others.
        self.busy = False

    def want(
        self, key: Hashable, work: Callable[[Job], Any], priority: Priority, group: Hashable = None
    ) -> Job:
        """The job for `key`. One that failed or was stopped is not run again until it is dropped."""
        if key not in self._held:
            self._held[key] = self._scheduler.hold(
                key, work, priority, group or self._group, self, self._on_end
            )
        self._wanted.setdefault(key, self._held[key].state == "running")
        return self._held[key]

    def holds(self, key: Hashable) -> bool:
        return key in self._held

    def drop(self, key: Hashable, keep_running: bool = False) -> None:
        if (job := self._held.pop(key, None)) is not None:
            self._scheduler.release(job, self, keep_running)

    def end_round(self) -> None:
        for key in self._held.keys() - self._wanted.keys():
            self.drop(key)
        self.busy, self._wanted = any(self._wanted.values()), {}
