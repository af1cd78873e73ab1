"""With a Space's environment, on loopback: visitors are kept apart."""

import re

import pytest
from playwright.sync_api import expect

from .driver import Server

pytestmark = pytest.mark.browser

PRIVATE = "text,label\nMy secret plan works,good\nMy secret plan failed,bad"


@pytest.fixture
def space(database, tiny_model, layout):
    server = Server(database, tiny_model, *layout, SPACE_ID="someone/fewshot-lab", CPU_CORES="1").start()
    yield server
    server.stop()


def test_visitors_see_only_their_own_sessions(open_app, space, tmp_path):
    owner = open_app(space.url)
    owner.paste(PRIVATE)
    expect(owner.page).to_have_url(re.compile("session=1"))

    stranger = open_app(f"{space.url}?session=1")
    expect(stranger.page.locator("#notice")).to_contain_text("There is no session 1")
    stranger.go("Sessions")
    expect(stranger.page.locator("#session-list")).to_contain_text("no sessions yet")
    for action in ("open", "export", "duplicate", "delete"):
        stranger.page.reload()
        stranger.go("Sessions")
        expect(stranger.page.locator("#session-list")).to_contain_text("no sessions yet")
        stranger.page.evaluate(
            """(action) => {
                const button = document.body.appendChild(document.createElement('button'));
                Object.assign(button.dataset, {event: 'manage', payload: JSON.stringify({action, id: 1})});
                button.click();
            }""",
            action,
        )
        expect(stranger.page.locator("#session-message")).to_contain_text("There is no session 1")
        assert "secret plan" not in stranger.page.content()
    assert stranger.page.request.get(f"{space.url}gradio_api/file={space.database}").status == 403

    owner.page.reload()
    expect(owner.masthead).to_contain_text("2 examples in 2 classes")
    for app in (owner, stranger):
        app.go("Sessions")
        app.unfold("Continue in another browser")
    code = stranger.page.locator("#resume-code input")
    code.fill(owner.page.locator("#resume-code input").input_value())
    code.press("Enter")
    expect(stranger.masthead).to_contain_text("2 examples in 2 classes")

    owner.go("Compare")
    owner.unfold("Advanced settings")
    owner.page.locator("#model input").fill(str(tmp_path))
    owner.page.locator("#model input").press("Enter")
    expect(owner.page.locator("#model-message")).to_contain_text("not offered here")
