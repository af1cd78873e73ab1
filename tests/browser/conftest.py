import pytest
from playwright.sync_api import Error, sync_playwright

from fewshot_core.app.lab import Lab
from fewshot_core.app.policy import Policy
from fewshot_core.app.session.workspace import Workspace
from fewshot_core.app.starters import starters
from fewshot_core.methods.registry import DEFAULT_METHODS
from fewshot_core.store.records import Session

from ..support.app import fewshot, trained  # noqa: F401 (a fixture)
from . import space
from .driver import App, Server, launch_chromium


@pytest.fixture(scope="session")
def browser():
    with sync_playwright() as playwright:
        try:
            chromium = launch_chromium(playwright)
        except Error as error:
            pytest.skip(f"Chromium is not installed: {str(error).splitlines()[0]}")
        yield chromium
        chromium.close()


def new_profile(browser, **options):
    """Without animations, which would have Chromium redraw an idle page sixty times a second."""
    usual = {"viewport": {"width": 1280, "height": 1000}, "reduced_motion": "reduce"}
    return browser.new_context(**usual | options)


@pytest.fixture(scope="session")
def warm_profile(browser):
    """One browser profile for most tests, so that Gradio's scripts are fetched and compiled once."""
    return new_profile(browser)


@pytest.fixture
def open_app(browser):
    """Opens a page, in a new browser profile unless one is given. No page may throw, or call another host."""
    profiles, faults = [], []

    def open_at(url, profile=None, **options):
        if profile is None:
            profiles.append(profile := new_profile(browser, **options))
        page = profile.new_page()
        local = ("http://127.0.0.1:", "data:", "blob:")
        page.on("pageerror", lambda error: faults.append(str(error)))
        page.on("request", lambda request: request.url.startswith(local) or faults.append(request.url))
        return App(page).visit(url)

    yield open_at
    for profile in profiles:
        profile.close()
    assert faults == []


@pytest.fixture(scope="session")
def layout(tmp_path_factory):
    return space.lay_out(tmp_path_factory.mktemp("space"))


@pytest.fixture(scope="session")
def starter(tiny_model, tmp_path_factory):
    """A small exported session for FEWSHOT_STARTER, so that a server has nothing to fit or download."""
    folder, reviews = tmp_path_factory.mktemp("starter"), starters()["reviews"]
    own = {"sentence_model": tiny_model}
    settings = {"consprompt": {"steps": 8, **own}, "blend": own}
    experiment = reviews.experiment.with_examples(test=reviews.experiment.test[:24])
    experiment = experiment.with_setup(methods=DEFAULT_METHODS, settings=settings)
    lab = Lab(folder / "sessions.db", Policy(model=tiny_model))
    lab.umap.project = lambda points, seed: points[:, :2]
    lab.umap.prepare = lambda: None
    workspace = Workspace(lab, lab.sessions(), Session("Our reviews", experiment))
    for row in (reviews.query, *reviews.tries):
        workspace.ask(row.as_dict())
        workspace.save_query()
    trained(workspace)
    (folder / "starter.zip").write_bytes(lab.export_session(lab.sessions(), 1))
    lab.close()
    return folder / "starter.zip"


@pytest.fixture(scope="session")
def tiny_server(tiny_model, starter, tmp_path_factory):
    database = tmp_path_factory.mktemp("server") / "sessions.db"
    variables = {
        "FEWSHOT_STARTER": str(starter),
        "FEWSHOT_SENTENCE_MODEL": tiny_model,
        "OMP_NUM_THREADS": "1",
    }
    server = Server(database, tiny_model, **variables).start()
    yield server
    server.stop()


@pytest.fixture
def app(open_app, tiny_server, warm_profile):
    yield open_app(tiny_server.url, warm_profile)
    warm_profile.set_offline(False)
    for page in warm_profile.pages:
        page.goto(f"{tiny_server.url}robots.txt")  # the page is gone, so it can queue nothing more
        page.evaluate("localStorage.clear()")
        page.close()
