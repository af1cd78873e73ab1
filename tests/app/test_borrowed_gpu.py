"""Training across a real process boundary. The stand-in for `spaces` forks and pickles as ZeroGPU does."""

import multiprocessing
import os
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from contextvars import ContextVar
from dataclasses import replace
from types import SimpleNamespace

import gradio as gr
import pytest
import torch
from numpy.testing import assert_allclose

from fewshot_core.app.session.workspace import Workspace
from fewshot_core.app.starters import starters
from fewshot_core.app.zerogpu import ON_THE_CPU, OUT_OF_QUOTA
from fewshot_core.evaluation.scoring import fit_on
from fewshot_core.runtime import load_backbone
from fewshot_core.store.records import Session
from ui.zerogpu import zerogpu_lender

from ..support.app import cards, settled, trained, wait_for

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(sys.platform != "linux", reason="ZeroGPU forks, which only Linux does safely"),
]

VISITOR = ContextVar("visitor", default=None)


def work(task, connection, stop):
    def iterate():
        with closing(task(connection.recv())) as stream:
            for news in stream:
                if stop.is_set():
                    break
                connection.send((os.getpid(), news))

    with ThreadPoolExecutor(1) as executor:
        executor.submit(iterate).result()


class Platform:
    def __init__(self):
        self.bookings, self.workers, self.senders, self.refusal = [], [], set(), None

    def GPU(self, duration):
        return lambda task: lambda order: self.call(task, order, duration(order))

    def call(self, task, order, seconds):
        self.bookings.append((VISITOR.get(), order.method, seconds))
        if self.refusal:
            raise self.refusal
        fork = multiprocessing.get_context("fork")
        (ours, theirs), stop = fork.Pipe(), fork.Event()
        self.workers.append(worker := fork.Process(target=work, args=(task, theirs, stop), daemon=True))
        worker.start()
        theirs.close()
        ours.send(order)
        try:
            while True:
                sender, news = ours.recv()
                self.senders.add(sender)
                yield news
        except EOFError:
            return
        finally:
            stop.set()
            worker.join(60)


@pytest.fixture
def platform(monkeypatch):
    platform = Platform()
    monkeypatch.setenv("SPACES_ZERO_GPU", "true")
    monkeypatch.setitem(sys.modules, "spaces", SimpleNamespace(GPU=platform.GPU))
    return platform


@pytest.fixture
def open_workspace(platform, open_lab):
    lab = open_lab(lender=zerogpu_lender())
    return lambda experiment: Workspace(lab, lab.sessions(), Session("Reviews", experiment))


def test_training_crosses_the_boundary_and_gives_the_local_result(platform, open_workspace, experiment):
    workspace = open_workspace(experiment)
    settled(workspace)
    assert platform.bookings == []
    VISITOR.set("the one who pressed Train")
    # A lock that is held at the moment of the fork must not hang the worker.
    with load_backbone(workspace.experiment.model)._joint_runner._cache._lock:
        workspace.start("consprompt", "fit")
        wait_for(lambda: platform.workers and platform.workers[0].exitcode is not None)
    card = cards(settled(workspace))["consprompt"]

    ((visitor, method, seconds),) = platform.bookings
    assert (visitor, method) == ("the one who pressed Train", "consprompt")
    assert 10 <= seconds <= 15
    assert platform.senders == {platform.workers[0].pid} != {os.getpid()}
    assert ON_THE_CPU not in card.notes
    assert [len(curve) for curve in card.losses.values()] == [4, 4, 4]
    local = fit_on(workspace.experiment.build("consprompt"), experiment.train).method
    rows = [example.row for example in experiment.test]
    borrowed = workspace.current_fit("consprompt")[0].method
    assert_allclose(borrowed.predict_proba(rows), local.predict_proba(rows), atol=1e-4)


def test_stop_ends_the_training_in_the_other_process(platform, open_workspace, experiment):
    endless = {"consprompt": {**experiment.settings["consprompt"], "steps": 10_000}}
    workspace = open_workspace(experiment.with_setup(settings=endless))
    settled(workspace)
    workspace.start("consprompt", "fit")
    wait_for(lambda: cards(workspace.view())["consprompt"].losses)
    workspace.stop("consprompt", "fit")
    assert cards(settled(workspace))["consprompt"].fit.state == "stopped"
    assert wait_for(lambda: platform.workers[0].exitcode is not None)
    assert platform.workers[0].exitcode == 0
    assert workspace.current_fit("consprompt") is None


@pytest.mark.parametrize(
    ("title", "note"), [("ZeroGPU quota exceeded", OUT_OF_QUOTA), ("ZeroGPU queue timeout", ON_THE_CPU)]
)
def test_a_refusal_leaves_the_work_to_the_cpu_and_says_why(platform, open_workspace, experiment, title, note):
    platform.refusal = gr.Error("Try again later.", title=title)
    card = cards(trained(open_workspace(experiment)))["consprompt"]
    assert (card.fit.state, card.notes[-1]) == ("done", note)


def test_a_starter_spends_no_quota_and_the_main_process_takes_no_gradient(
    platform, open_lab, experiment, monkeypatch, tiny_model
):
    monkeypatch.setattr(torch.Tensor, "backward", lambda *_: pytest.fail("a gradient was taken here"))
    lab = open_lab(lender=zerogpu_lender())
    settings = {**experiment.settings, "blend": {"sentence_model": tiny_model, "tuning_steps": 2}}
    experiment = experiment.with_setup(methods=(*experiment.methods, "blend"), settings=settings)
    view = settled(Workspace(lab, lab.sessions(), replace(starters()["reviews"], experiment=experiment)))
    assert ([card.fit.state for card in view.cards], platform.bookings) == (["done"] * 5, [])
    assert "tuned model" in view.cards[-1].shares


def test_other_hardware_borrows_nothing(monkeypatch):
    monkeypatch.delenv("SPACES_ZERO_GPU", raising=False)
    assert zerogpu_lender() is None
