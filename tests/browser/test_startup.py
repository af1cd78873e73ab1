"""A model that cannot be had."""

import pytest
from playwright.sync_api import expect

from .driver import Server

pytestmark = pytest.mark.browser


def test_a_failed_download_says_what_to_do_and_examples_are_still_taken(open_app, database, tmp_path):
    server = Server(
        database, "FacebookAI/roberta-base", HF_HUB_OFFLINE="1", HF_HUB_CACHE=str(tmp_path)
    ).start()
    try:
        app = open_app(server.url)
        notice = app.page.locator("#notice")
        expect(notice.get_by_role("alert")).to_contain_text("Could not download")
        expect(notice.get_by_role("button", name="Try again")).to_be_visible()
        app.paste("text,label\nThe soup was cold,bad\nThe soup was lovely,good")
        expect(app.masthead).to_contain_text("2 examples in 2 classes")
    finally:
        server.stop()
