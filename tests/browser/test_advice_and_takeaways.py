"""The verdict, advice and the report."""

from pathlib import Path

import pytest
from playwright.sync_api import expect

pytestmark = pytest.mark.browser

INPUTS = Path(__file__).parents[1] / "reader" / "inputs"


def test_a_suggested_word_can_be_taken_up(app):
    page = app.page
    app.paste((INPUTS / "clean.csv").read_text(encoding="utf-8"))
    expect(app.masthead).to_contain_text("12 examples")
    app.go("Prompt")
    app.unfold("Suggest label words")
    page.get_by_role("button", name="Suggest words").click()
    suggestion = page.locator("#words-result tr", has_text="billing").get_by_role("button").first
    word = suggestion.inner_text()
    suggestion.click()
    expect(page.locator("#preview pre")).to_contain_text(f" {word}.")

    app.go("Compare")
    expect(page.locator("#scoreboard")).to_contain_text("These scores are optimistic")
    expect(page.locator("#scoreboard .finding")).to_contain_text("12 cross-validated examples")
    app.type("Please send my invoice again")
    app.answers(["knn-c"])
    page.locator(".teach").get_by_role("button", name="billing").click()
    expect(app.masthead).to_contain_text("13 examples")


def test_the_report_opens_offline_with_the_verdict_and_the_maps(app):
    page = app.page
    app.answers()
    expect(page.locator("#scoreboard .interval")).to_have_count(4)
    verdict = page.locator("#scoreboard .finding").inner_text()
    report = app.download(page.get_by_role("button", name="Download a report")).read_text(encoding="utf-8")
    page.context.set_offline(True)
    offline = page.context.new_page()
    offline.set_content(report)
    expect(offline.locator(".finding")).to_have_text(verdict)
    expect(offline.locator(".js-plotly-plot")).to_have_count(2)
    expect(offline.locator("body")).to_contain_text('"demo_encoding": "joint"')
