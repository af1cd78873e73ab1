import pytest
from playwright.sync_api import Error, sync_playwright

from . import space
from .driver import App, Server, launch_chromium


@pytest.fixture(scope="package")
def browser():
    with sync_playwright() as playwright:
        try:
            chromium = launch_chromium(playwright)
        except Error as error:
            pytest.skip(f"Chromium is not installed: {str(error).splitlines()[0]}")
        yield chromium
        chromium.close()


@pytest.fixture
def open_app(browser):
    """Opens a page in a browser profile of its own. No page may throw, or call another host."""
    contexts, faults = [], []

    def open_at(url, **options):
        contexts.append(browser.new_context(**{"viewport": {"width": 1280, "height": 1000}, **options}))
        page = contexts[-1].new_page()
        local = ("http://127.0.0.1:", "data:", "blob:")
        page.on("pageerror", lambda error: faults.append(str(error)))
        page.on("request", lambda request: request.url.startswith(local) or faults.append(request.url))
        return App(page).visit(url)

    yield open_at
    for context in contexts:
        context.close()
    assert faults == []


@pytest.fixture(scope="package")
def layout(tmp_path_factory):
    return space.lay_out(tmp_path_factory.mktemp("space"))


@pytest.fixture(scope="package")
def tiny_server(tiny_model, layout, tmp_path_factory):
    database = tmp_path_factory.mktemp("server") / "sessions.db"
    server = Server(database, tiny_model, *layout, OMP_NUM_THREADS="1").start()
    yield server
    server.stop()


@pytest.fixture
def app(open_app, tiny_server):
    return open_app(tiny_server.url)
