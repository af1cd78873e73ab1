"""Background jobs, and who goes first when several want the device."""

import threading
import time

import pytest

from fewshot_core.app import jobs
from fewshot_core.app.jobs import Scheduler
from fewshot_core.core.progress import checkpoint
from fewshot_core.runtime import owner
from fewshot_core.runtime.owner import OWNER, Priority

from ..support.app import wait_for


@pytest.fixture
def scheduler(monkeypatch):
    monkeypatch.setattr(owner, "PATIENCE_SECONDS", 1e6)  # however slow the machine
    scheduler = Scheduler()
    yield scheduler
    scheduler.close()


def hold(scheduler, key, work, priority=Priority.FIT, group="one", holder="me"):
    return scheduler.hold(key, OWNER.section()(work), priority, group, holder, lambda: None)


def forever(steps):
    def work(_):
        while True:
            checkpoint()
            steps.append(1)
            time.sleep(0.001)

    return work


def test_background_work_pauses_for_a_live_query_and_then_goes_on(scheduler):
    steps, entered, release = [], threading.Event(), threading.Event()
    hold(scheduler, "train", forever(steps), Priority.BACKGROUND)
    wait_for(lambda: steps)
    live = hold(scheduler, "query", lambda _: (entered.set(), release.wait()), Priority.LIVE)
    entered.wait()
    paused_at = len(steps)
    time.sleep(0.2)
    assert len(steps) == paused_at
    release.set()
    wait_for(lambda: len(steps) > paused_at + 5)
    wait_for(lambda: live.state == "done")


def test_one_visitors_endless_job_leaves_turns_for_another(scheduler, monkeypatch):
    monkeypatch.setattr(owner, "TURN_SECONDS", 0.05)
    steps = []
    hold(scheduler, "endless", forever(steps))
    wait_for(lambda: steps)
    behind = hold(scheduler, "same visitor", lambda _: 1)
    other = hold(scheduler, "another visitor", lambda _: 2, group="two")
    assert wait_for(lambda: other.result) == 2
    assert behind.state == "running"


def test_a_shared_job_runs_once_and_stops_when_nobody_wants_it(scheduler):
    job = hold(scheduler, "fit", forever([]), holder="first")
    assert hold(scheduler, "fit", lambda _: None, holder="second") is job
    scheduler.release(job, "first")
    assert not job.stopping
    scheduler.release(job, "second")
    wait_for(lambda: job.state == "stopped")


def test_a_full_queue_says_so(scheduler, monkeypatch):
    monkeypatch.setattr(jobs, "MAX_JOBS", 1)
    hold(scheduler, "first", forever([]))
    assert "queue is full" in str(hold(scheduler, "second", lambda _: None).error)


def test_a_crash_becomes_a_message(scheduler):
    job = hold(scheduler, "crash", lambda _: 1 / 0)
    assert "ZeroDivisionError" in str(wait_for(lambda: job.error))
