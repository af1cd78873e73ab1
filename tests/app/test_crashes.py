"""A kill at any moment loses no write that was acknowledged."""

import multiprocessing
import os
import random
import sqlite3
import subprocess
import sys
import time
from contextlib import closing, suppress
from dataclasses import replace
from pathlib import Path

import pytest

from fewshot_core.core.errors import StoreError
from fewshot_core.evaluation.experiment import Experiment
from fewshot_core.readers import Example, Row
from fewshot_core.store.database import Database
from fewshot_core.store.records import Session
from fewshot_core.store.sessions import Sessions

KILLS = 50


def version_of(number):
    """Every example names its version, so that a half-written one would show."""
    return Experiment(tuple(Example(Row.of(f"text {n}"), str(number)) for n in range(200)), seed=number)


def write_forever(path, acknowledge):
    sessions = Sessions(Database(path))
    while True:
        saved = sessions.get(1)
        acknowledge.send(sessions.save(saved, replace(saved, experiment=version_of(saved.version + 1))))


def kill_writers(path):
    sessions, rng, fork = Sessions(Database(path)), random.Random(0), multiprocessing.get_context("fork")
    sessions.create(Session("Busy", version_of(0)))
    for _ in range(KILLS):
        receive, send = fork.Pipe(duplex=False)
        writer = fork.Process(target=write_forever, args=(path, send))
        writer.start()
        send.close()
        acknowledged = receive.recv()
        time.sleep(rng.uniform(0, 0.03))
        writer.kill()
        writer.join()
        with suppress(EOFError):
            while True:
                acknowledged = receive.recv()
        found = Sessions(Database(path)).get(1)
        assert found.version - acknowledged in (0, 1)
        assert found.experiment == version_of(found.version)


@pytest.mark.slow
@pytest.mark.skipif(not hasattr(os, "fork"), reason="forking is what makes fifty writers quick")
def test_fifty_kills_during_writes_lose_nothing(database):
    # From a fresh process, since it is unsafe to fork one that has run a model.
    script = f"import sys, pathlib, {__name__} as t; t.kill_writers(pathlib.Path(sys.argv[1]))"
    subprocess.run([sys.executable, "-c", script, database], cwd=Path(__file__).parents[2], check=True)
    assert Sessions(Database(database)).get(1).version >= KILLS
    with closing(sqlite3.connect(database)) as connection:
        assert connection.execute("PRAGMA integrity_check").fetchall() == [("ok",)]


def test_a_full_disk_is_explained_and_spoils_nothing(database, monkeypatch):
    sessions = Sessions(Database(database))
    sessions.create(Session("Small", version_of(0)))
    connect = sqlite3.connect

    def with_no_room(*arguments, **options):
        connection = connect(*arguments, **options)
        connection.execute("PRAGMA max_page_count = 1")  # SQLite then refuses to grow, as on a full disk
        return connection

    monkeypatch.setattr(sqlite3, "connect", with_no_room)
    with pytest.raises(StoreError, match="full disk"):
        sessions.save(
            sessions.get(1), Session("Large", replace(version_of(1), test=version_of(1).train * 20))
        )
    assert sessions.get(1).experiment == version_of(0)
