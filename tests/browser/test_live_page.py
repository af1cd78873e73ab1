"""Typing, training and sessions on the page."""

import pytest
from playwright.sync_api import expect

from .driver import FOUR_METHODS

pytestmark = pytest.mark.browser

UNTUNED = FOUR_METHODS[:3]
# Requests for frames are numbered, so a gap between two of ours shows that someone else has made one.
IS_NOT_DRAWING = """() => {
    const earlier = window.lastFrame;
    window.lastFrame = requestAnimationFrame(() => {});
    return window.lastFrame === earlier + 1;
}"""


def test_a_first_visit_is_already_predicting_and_the_last_keystroke_wins(app):
    expect(app.page.locator(".toast-body")).to_have_count(0, timeout=100)
    first = app.answers()
    expect(app.page.locator("#scoreboard .interval")).to_have_count(4)
    text = "Slow service, cold soup, and a bill that was wrong twice."
    app.type(text)
    typed = app.answers()
    app.query.fill("Something else.")
    app.answers()
    app.query.fill(text)
    assert app.answers() == typed != first
    expect(app.masthead).to_contain_text("starter task")
    app.page.wait_for_function(IS_NOT_DRAWING, polling=500)


def test_training_survives_a_reload_blocks_nothing_and_stops(app):
    page, card = app.page, app.card("consprompt")
    before = app.answers()
    text = app.query.input_value()
    app.query.press("Enter")
    said = page.locator("#query-message")
    expect(said).to_contain_text("Saved")
    app.query.dispatch_event("input")  # the same text, sent again
    app.open_settings()
    expect(said).to_contain_text("Saved")
    app.edit_cell("consprompt.steps", "10000", "settings")
    app.go("Compare")
    expect(card).to_contain_text("out of date")
    card.get_by_role("button", name="Train (about").click()
    expect(card.locator(".progress")).to_contain_text("Training")

    page.reload()
    expect(card.locator(".progress")).to_contain_text("Training")
    expect(page.locator('[data-chart="losses"]:visible .scatterlayer .trace')).to_have_count(3)
    app.type("Quite another text.")
    assert app.answers(UNTUNED) != {method: before[method] for method in UNTUNED}
    card.get_by_role("button", name="Stop").click()
    expect(card).to_contain_text("Stopped")
    app.query.fill(text)
    assert app.answers(UNTUNED) == {method: before[method] for method in UNTUNED}


def test_rename_duplicate_export_delete_and_import(app, tmp_path):
    page = app.page
    answers = app.answers()
    app.query.press("Enter")
    app.go("Sessions")
    name = "<i>Q3</i> reviews"
    page.locator("#session-name input").fill(name)
    page.locator("#session-name input").press("Enter")
    rows = page.locator("#session-list tr", has_text=name)
    rows.get_by_role("button", name="Duplicate").dblclick()
    expect(app.masthead).to_contain_text(f"{name} (copy)")
    expect(rows).to_have_count(2)

    exported = app.download(rows.last.get_by_role("button", name="Export"))
    page.on("dialog", lambda dialog: dialog.accept())
    for left in (1, 0):
        rows.first.get_by_role("button", name="Delete").click()
        expect(rows).to_have_count(left)
    expect(app.masthead).to_contain_text("starter task")

    (tmp_path / "notes.zip").write_text("Not an export.")
    page.locator("#import input[type=file]").set_input_files(tmp_path / "notes.zip")
    expect(page.locator("#session-message")).to_contain_text("exported session")
    page.locator("#import input[type=file]").set_input_files(exported)
    expect(app.masthead).to_contain_text(name)
    assert app.answers() == answers
