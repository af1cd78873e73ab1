"""The features in the page, in Chromium, on a server that has loaded its models already."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path

from playwright.sync_api import Browser, expect, sync_playwright

from fewshot_core.core.rows import Example, Row
from fewshot_core.evaluation.experiment import Experiment
from fewshot_core.store.database import Database
from fewshot_core.store.records import Session
from fewshot_core.store.sessions import Sessions
from tests.browser.driver import App, Server, launch_chromium

from .commands import FROZEN_METHODS, TEST_ROWS
from .workbench import Workbench


@cache
def _started(bench: Workbench) -> tuple[Server, Browser]:
    """Start the server and the browser, and have Blend label a file so that its models are loaded."""
    session = bench.blend_session
    server = Server(os.environ["FEWSHOT_DB"], os.environ.get("FEWSHOT_MODEL", "")).start()
    bench.running.callback(server.stop)
    browser = launch_chromium(bench.running.enter_context(sync_playwright()))
    with browser.new_page() as page:
        App(page).visit(f"{server.url}?session={session}").label_a_file(bench.texts_file(8))
    return server, browser


@contextmanager
def _opened(bench: Workbench, session: int, tab: str) -> Iterator[App]:
    server, browser = _started(bench)
    with browser.new_page() as page:
        yield App(page).visit(f"{server.url}?session={session}&tab={tab}")


def _new_session(experiment: Experiment) -> int:
    sessions = Sessions(Database(Path(os.environ["FEWSHOT_DB"])), None)
    return sessions.create(Session("Timed", experiment))


def _examples(bench: Workbench, size: int) -> list[Example]:
    return [Example(Row.of(text), label) for text, label in bench.labelled(size)]


def read(bench: Workbench, rows: int) -> None:
    """Drop a file of unlabelled texts, and wait until it is saved."""
    path = bench.texts_file(rows)
    with _opened(bench, bench.blend_session, "texts") as app, bench.clock():
        app.upload(path)
        app.settle()


def suggest(bench: Workbench, texts: int) -> None:
    """Open Label, and wait for the first text that it offers."""
    session = _new_session(Experiment.of(unlabelled=map(Row.of, bench.texts(texts)), methods=()))
    with _opened(bench, session, "texts") as app, bench.clock():
        app.go("Label")
        expect(app.offer).to_be_visible()


def compare(bench: Workbench, examples: int) -> None:
    """Open a new session, and wait for its scores."""
    methods = tuple(FROZEN_METHODS.split(","))
    experiment = Experiment.of(_examples(bench, examples), _examples(bench, TEST_ROWS), methods=methods)
    session = _new_session(experiment.with_default_prompt())
    _started(bench)
    with bench.clock(), _opened(bench, session, "compare") as app:
        expect(app.page.locator("#scoreboard .interval")).to_have_count(len(methods))


def explain(bench: Workbench, words: int) -> None:
    """Open Why for a text that has been answered, and wait for all its word importances."""
    with _opened(bench, bench.blend_session, "compare") as app:
        app.query.fill(bench.text_of(words))
        app.answers(["blend"])
        with bench.clock():
            app.go("Why")
            expect(app.page.locator("#why .marked")).to_be_visible()
            expect(app.page.locator('#why [aria-busy="true"]')).to_have_count(0)


def predict(bench: Workbench, texts: int) -> None:
    """Drop a file in Use, and download it with its labels."""
    path = bench.texts_file(texts)
    with _opened(bench, bench.blend_session, "use") as app, bench.clock():
        app.label_a_file(path)
