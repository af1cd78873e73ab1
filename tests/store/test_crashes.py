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

from fewshot_core import load
from fewshot_core.app.lab import Lab
from fewshot_core.core.errors import StoreError
from fewshot_core.core.rows import Example, Row
from fewshot_core.evaluation.experiment import Experiment
from fewshot_core.methods.baselines import Majority
from fewshot_core.methods.saving import MANIFEST, TENSORS
from fewshot_core.store.database import Database
from fewshot_core.store.fits import FitStore
from fewshot_core.store.records import Session
from fewshot_core.store.sessions import Sessions

KILLS = 50


def version_of(number):
    """Every example names its version, so that a half-written one would show."""
    return Experiment.of(tuple(Example(Row.of(f"text {n}"), str(number)) for n in range(200)), seed=number)


def fit_of(number):
    return Majority().fit([f"text {n}" for n in range(3)], ["a", "b", f"version {number}"])


def write_forever(path, acknowledge):
    """As the autosave does: the session and its claim, then the fit. And then `--save`, over the last."""
    sessions, fits = Sessions(Database(path)), FitStore(Database(path))
    while True:
        saved = sessions.get(1)
        number = saved.version + 1
        sessions.save(saved, replace(saved, experiment=version_of(number), fits={"majority": f"{number:x}"}))
        fits.add(f"{number:x}", "majority", 0.0, fit_of(number).saved().as_files())
        fit_of(number).save(path.with_name("saved"))
        acknowledge.send(number)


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
        lab = Lab(path)
        found = lab.sessions().get(1)
        assert found.version - acknowledged in (0, 1)
        assert found.experiment == version_of(found.version)
        assert lab.fits.load(f"{acknowledged:x}").method.classes_[-1] == f"version {acknowledged}"
        assert load(path.with_name("saved")).classes_[-1] in (f"version {acknowledged + n}" for n in (0, 1))
        for folder in lab.fits.root.iterdir():
            assert lab.fits.seconds(folder.name) is not None
            assert sorted(file.name for file in folder.iterdir()) == [MANIFEST, TENSORS]


@pytest.mark.slow
@pytest.mark.skipif(not hasattr(os, "fork"), reason="forking is what makes fifty writers quick")
def test_fifty_kills_during_writes_lose_nothing_and_leave_nothing(database):
    # From a fresh process, since it is unsafe to fork one that has run a model.
    script = f"import sys, pathlib, {__name__} as t; t.kill_writers(pathlib.Path(sys.argv[1]))"
    subprocess.run([sys.executable, "-c", script, database], cwd=Path(__file__).parents[2], check=True)
    assert Sessions(Database(database)).get(1).version >= KILLS
    with closing(sqlite3.connect(database)) as connection:
        assert connection.execute("PRAGMA integrity_check").fetchall() == [("ok",)]


@pytest.mark.slow
@pytest.mark.skipif(not Path("/dev/full").exists(), reason="this system has no device that is always full")
def test_a_full_disk_under_standard_output_is_explained():
    root = Path(__file__).parents[2]
    with Path("/dev/full").open("w") as full:
        command = [sys.executable, "-m", "ui.console", "inspect", "tests/reader/inputs/clean.csv", "--json"]
        run = subprocess.run(command, cwd=root, stdout=full, stderr=subprocess.PIPE, text=True)
    assert (run.returncode, run.stderr[:33]) == (2, "Error: Could not write the output")
    assert "Traceback" not in run.stderr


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
            sessions.get(1), Session("Large", version_of(1).with_examples(test=version_of(1).train * 20))
        )
    assert sessions.get(1).experiment == version_of(0)
