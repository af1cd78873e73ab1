"""The verdict, advice, the report and the endpoint."""

import re
from pathlib import Path

import pytest
from gradio_client import Client
from gradio_client.exceptions import AppError
from playwright.sync_api import expect

from .driver import PATIENCE_MS

pytestmark = pytest.mark.browser

INPUTS = Path(__file__).parents[1] / "reader" / "inputs"


def test_a_suggested_word_can_be_taken_up(app):
    page = app.page
    app.paste((INPUTS / "clean.csv").read_text(encoding="utf-8"))
    expect(app.masthead).to_contain_text("12 examples")
    app.go("Prompt")
    app.unfold("Suggest label words")
    page.get_by_role("button", name="Suggest words").click()
    suggestion = page.locator("#words-result tr", has_text="billing").locator("button:not(.chosen)").first
    word = suggestion.inner_text()
    suggestion.click()
    expect(app.cell("Label word of billing", "label-words")).to_have_value(f"billing, {word}")

    app.go("Compare")
    expect(page.locator("#scoreboard")).to_contain_text("These scores are optimistic")
    expect(page.locator("#scoreboard .significance")).to_contain_text("12 cross-validated examples")
    app.type("Please send my invoice again")
    app.answers(["knn-c"])
    page.locator(".teach").get_by_role("button", name="billing").click()
    expect(app.masthead).to_contain_text("13 examples")
    expect(page.locator("#teach .message")).to_be_in_viewport()


def test_the_report_opens_offline_with_the_advice_and_the_figures(app):
    page = app.page
    app.answers()
    expect(page.locator("#scoreboard .interval")).to_have_count(4)
    app.go("Neighbours")
    expect(page.locator("#map-status .chip")).to_be_visible()
    app.go("Compare")
    advice = page.locator("#scoreboard .finding").inner_text()
    report = app.download(page.get_by_role("button", name="Download a report")).read_text(encoding="utf-8")
    page.context.set_offline(True)
    offline = page.context.new_page()
    offline.set_content(report, timeout=PATIENCE_MS)
    expect(offline.locator(".recommendation")).to_have_text(advice)
    expect(offline.locator("figure .js-plotly-plot")).to_have_count(3)
    expect(offline.locator("body")).to_contain_text('"demo_encoding": "joint"')


def test_the_endpoint_gives_the_cards_answer(app, tiny_server):
    text, (label, _) = app.query.input_value(), app.answers()["knn-c"]
    app.query.press("Enter")
    expect(app.page).to_have_url(re.compile(r"session=\d+"))
    client = Client(tiny_server.url, verbose=False, analytics_enabled=False)
    assert list(client.view_api(return_format="dict")["named_endpoints"]) == ["/predict"]
    assert client.predict(app.session, text, method="knn-c", api_name="/predict")["label"] == label
    for arguments, cause in [((1, " "), "The text is empty"), ((10**6, text), "There is no session 1000000")]:
        with pytest.raises(AppError, match=cause):
            client.predict(*arguments, api_name="/predict")
    client.close()
