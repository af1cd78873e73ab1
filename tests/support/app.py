import json
import sys
import time

import pytest

from fewshot_core.app.lab import Lab
from fewshot_core.app.policy import Policy
from fewshot_core.app.session.workspace import Workspace
from fewshot_core.app.starters import starters
from fewshot_core.methods.registry import DEFAULT_METHODS
from fewshot_core.store.records import Session
from ui.console import main


@pytest.fixture
def open_lab(database, tiny_model):
    """Each call is a server started on the same database. The browser tests cover the real UMAP."""
    labs = []

    def start(path=database, lender=None, **policy):
        labs.append(Lab(path, Policy(model=tiny_model, **policy), lender))
        labs[-1].umap.project = lambda points, seed: points[:, :2]
        labs[-1].umap.prepare = lambda: None
        return labs[-1]

    yield start
    for lab in labs:
        lab.close()


@pytest.fixture
def lab(open_lab):
    return open_lab()


@pytest.fixture
def experiment(tiny_model):
    reviews = starters()["reviews"].experiment
    settings = {"consprompt": {"steps": 4, "sentence_model": tiny_model}}
    few = reviews.with_examples(reviews.train[:10], reviews.test[:6])
    return few.with_setup(settings=settings, methods=DEFAULT_METHODS)


@pytest.fixture
def workspace(lab, experiment):
    return Workspace(lab, lab.sessions(), Session("Reviews", experiment))


@pytest.fixture
def fewshot(monkeypatch, capsys):
    """Runs a command, checks its exit code, and returns its output (parsed, for --json) and its errors."""

    def run(*arguments, code=0):
        monkeypatch.setattr(sys, "argv", ["fewshot", *map(str, arguments)])
        with pytest.raises(SystemExit) as raised:
            main()
        out, err = capsys.readouterr()
        assert raised.value.code == code, err
        return json.loads(out) if "--json" in arguments and code == 0 else out, err

    return run


def wait_for(condition):
    deadline = time.monotonic() + 120
    while not (value := condition()):
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.01)
    return value


def settled(workspace):
    return wait_for(lambda: None if (view := workspace.view()).is_busy else view)


def cards(view):
    return {card.name: card for card in view.cards}


def trained(workspace):
    settled(workspace)
    workspace.start("consprompt", "fit")
    return settled(workspace)


def answers(view):
    return {card.name: card.answer.probabilities for card in view.cards if card.answer}
