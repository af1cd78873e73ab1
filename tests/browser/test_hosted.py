"""With a Space's environment, on loopback: visitors are kept apart."""

import re

import pytest
from playwright.sync_api import expect

from .driver import App, Server

pytestmark = pytest.mark.browser

PRIVATE = "text,label\nMy secret plan works,good\nMy secret plan failed,bad"


@pytest.fixture(scope="module")
def space(tmp_path_factory):
    """A Space whose model cannot be downloaded. Keeping visitors apart needs none."""
    folder = tmp_path_factory.mktemp("hosted")
    variables = {"SPACE_ID": "someone/fewshot-lab", "CPU_CORES": "1"}
    offline = {"HF_HUB_OFFLINE": "1", "HF_HUB_CACHE": str(folder / "models")}
    server = Server(folder / "sessions.db", "FacebookAI/roberta-base", **variables, **offline).start()
    yield server
    server.stop()


def test_without_a_model_visitors_still_work_and_see_only_their_own_sessions(open_app, space, tmp_path):
    owner = open_app(space.url)
    notice = owner.page.locator("#notice")
    expect(notice.get_by_role("alert")).to_contain_text("Could not download")
    expect(notice.get_by_role("button", name="Try again")).to_be_visible()
    owner.paste(PRIVATE)
    expect(owner.page).to_have_url(re.compile("session=1"))

    stranger = open_app(f"{space.url}?session=1")
    expect(stranger.page.locator("#notice")).to_contain_text("There is no session 1")
    stranger.go("Sessions")
    expect(stranger.page.locator("#session-list")).to_contain_text("no sessions yet")
    for number, action in enumerate(("open", "export", "duplicate", "delete session")):
        for session in (
            100 + number,
            1,
        ):  # the first changes the message, so that the second must bring its own
            stranger.page.evaluate(
                """([action, id]) => {
                    const button = document.body.appendChild(document.createElement('button'));
                    const event = action.startsWith('d') ? 'edit' : 'manage';
                    Object.assign(button.dataset, {event, payload: JSON.stringify({action, op: action, id})});
                    button.click();
                }""",
                [action, session],
            )
            expect(stranger.page.locator("#session-message")).to_contain_text(
                f"There is no session {session}."
            )
        assert "secret plan" not in stranger.page.content()
    assert stranger.page.request.get(f"{space.url}gradio_api/file={space.database}").status == 403

    assert (
        stranger.page.request.post(f"{space.url}fewshot/changes", data={"visit": "0" * 32, "seen": 0}).status
        == 410
    )
    # This tab is open, with nothing saved yet, while the code is used in another of the same browser.
    earlier = App(stranger.page.context.new_page()).visit(space.url)
    owner.page.reload()
    expect(owner.masthead).to_contain_text("2 examples in 2 classes")
    for app in (owner, stranger):
        app.go("Sessions")
        app.unfold("Continue in another browser")
    stranger.enter("Resume code", owner.page.locator("#resume-code code").inner_text())
    expect(stranger.masthead).to_contain_text("2 examples in 2 classes")
    earlier.paste(PRIVATE + "\nA third of my own,good")
    expect(earlier.masthead).to_contain_text("3 examples")
    earlier.page.close()

    stranger.visit(f"{space.url}?session=1&tab=sessions")
    expect(stranger.masthead).to_contain_text("2 examples in 2 classes")
    stranger.page.get_by_role("button", name="Go back to: Pasted examples").click()
    expect(stranger.masthead).to_contain_text("3 examples")
    owner.visit(f"{space.url}?session=2")
    expect(owner.page.locator("#notice")).to_contain_text("There is no session 2")

    owner.open_settings()
    owner.edit_cell("Model", str(tmp_path), "settings")
    expect(owner.page.locator("#settings-message")).to_contain_text("not offered here")
