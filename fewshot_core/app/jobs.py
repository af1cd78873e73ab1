"""Background jobs, which several holders may share. The device's owner decides whose turn it is."""

import logging
import threading
import time
from collections.abc import Callable, Hashable, Mapping
from contextvars import copy_context
from typing import Any, Literal

from ..core.errors import FewshotError
from ..core.progress import Monitor, Stopped, monitoring
from ..runtime.owner import OWNER, Claim, Priority, current_claim

MAX_JOBS = 200

_log = logging.getLogger(__name__)


class Job(Monitor):
    """One piece of background work, with its progress and its result."""

    def __init__(self, key: Hashable, priority: Priority, group: Hashable) -> None:
        self.key = key
        self.claim = Claim(priority, group)
        self.state: Literal["running", "done", "failed", "stopped"] = "running"
        self.result: Any = None
        self.error: FewshotError | None = None
        self.stage = ""
        self.fraction = 0.0
        self._loss_steps: list[Mapping[str, float]] = []
        self.holders: dict[Hashable, Callable[[], None]] = {}

    @property
    def stopping(self) -> bool:
        return self.claim.is_withdrawn

    def checkpoint(self) -> None:
        """Let more urgent work use the device, and raise `Stopped` if nobody wants this job any more."""
        if not self.stopping:
            OWNER.give_way()
        if self.stopping:
            raise Stopped

    def progress(self, stage: str, fraction: float) -> None:
        self.stage = stage
        self.fraction = fraction

    def losses(self, values: Mapping[str, float]) -> None:
        self._loss_steps.append(values)

    def loss_curves(self) -> dict[str, tuple[float, ...]]:
        """Return each loss that the job has reported so far, by training step."""
        steps = list(self._loss_steps)
        return {name: tuple(step[name] for step in steps) for name in (steps[0] if steps else ())}

    def seconds_left(self, estimate: float) -> float:
        """Estimate the time left, from `estimate` at first and then from the pace so far. 0 means unknown."""
        if not estimate:
            return 0.0
        trust = min(1.0, 4 * self.fraction)
        worked = self.claim.seconds_used or time.monotonic() - self.claim.made_at  # as on a borrowed GPU
        total = trust * worked / max(self.fraction, 1e-3) + (1 - trust) * estimate
        return total * (1 - self.fraction)


class Scheduler:
    """Runs each job in a thread of its own, and only once however many holders ask for its key."""

    def __init__(self) -> None:
        self._running: dict[Job, threading.Thread] = {}
        self._lock = threading.RLock()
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
        with self._lock:
            if (job := self.find(key)) is None:
                job = Job(key, priority, group)
                if self._closed:
                    job.state = "stopped"
                elif len(self._running) >= MAX_JOBS:
                    job.state = "failed"
                    job.error = FewshotError("The server's queue is full. Try again in a minute.")
                else:
                    # With the caller's context, from which ZeroGPU learns whose quota to charge.
                    context = copy_context()
                    thread = threading.Thread(target=context.run, args=(self._run, job, work), daemon=True)
                    self._running[job] = thread
                    thread.start()
            job.holders[holder] = on_end
            return job

    def find(self, key: Hashable) -> Job | None:
        """Return the running job that has this key, if there is one."""
        with self._lock:
            return next((job for job in self._running if job.key == key and not job.stopping), None)

    def count(self, group: Hashable) -> int:
        """Return how many of a group's jobs are running."""
        with self._lock:
            return sum(job.claim.group == group and not job.stopping for job in self._running)

    def release(self, job: Job, holder: Hashable, keep_running: bool = False) -> None:
        """Let go of `job`, which stops once it has no holder, unless it is to `keep_running`."""
        with self._lock:
            job.holders.pop(holder, None)
            if not job.holders and not keep_running:
                job.claim.is_withdrawn = True

    def close(self, seconds: float = 10) -> None:
        """Stop every job, and wait up to `seconds` for their threads to end."""
        with self._lock:
            self._closed = True
            threads = list(self._running.values())
            for job in self._running:
                job.claim.is_withdrawn = True
        deadline = time.monotonic() + seconds
        for thread in threads:
            thread.join(max(0.0, deadline - time.monotonic()))

    def _run(self, job: Job, work: Callable[[Job], Any]) -> None:
        state: Literal["done", "failed", "stopped"] = "failed"
        current_claim.set(job.claim)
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
        with self._lock:
            job.state = state
            del self._running[job]
            listeners = [] if self._closed else list(job.holders.values())
        for listener in listeners:
            listener()


class Holdings:
    """The jobs that one holder needs. It says anew in each round what it wants, and the rest is let go."""

    def __init__(self, scheduler: Scheduler, group: Hashable, on_end: Callable[[], None]) -> None:
        self._scheduler = scheduler
        self._group = group
        self._on_end = on_end
        self._held: dict[Hashable, Job] = {}
        self._wanted: dict[Hashable, bool] = {}  # whether each was running when it was first wanted
        # As of the last round, since a job that has ended since then may lead to others.
        self.busy = False

    def want(
        self, key: Hashable, work: Callable[[Job], Any], priority: Priority, group: Hashable = None
    ) -> Job:
        """Return the job for `key`, starting it if need be. An ended one runs again only after `drop`."""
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
        """Let go of every job that was not wanted since the last round."""
        for key in self._held.keys() - self._wanted.keys():
            self.drop(key)
        self.busy = any(self._wanted.values())
        self._wanted = {}
