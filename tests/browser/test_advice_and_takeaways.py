"""The verdict, advice, and what a user leaves with."""

import csv
import re
import zipfile
from pathlib import Path

import pytest
from gradio_client import Client
from gradio_client.exceptions import AppError
from playwright.sync_api import expect

from fewshot_core import load

pytestmark = pytest.mark.browser

INPUTS = Path(__file__).parents[1] / "reader" / "inputs"


def downloaded(app, where, path):
    with app.page.expect_download() as download:
        app.page.locator(f"{where} a[download$='{path.suffix}']").first.click()
    download.value.save_as(path)
    return path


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


def test_the_classifier_a_labelled_file_the_endpoint_and_the_report(app, tiny_server, tmp_path):
    page, text = app.page, app.query.input_value()
    label, shown = app.answers()["knn-c"]
    expect(page.locator("#scoreboard .interval")).to_have_count(4)

    app.go("Use")
    app.unfold("Take it with you")
    app.pick("#takeaway-method", "KNN-C")
    page.get_by_role("button", name="Save the classifier").click()
    with zipfile.ZipFile(downloaded(app, "#download", tmp_path / "saved.zip")) as archive:
        archive.extractall(tmp_path)
    classifier = load(tmp_path / "knn-c")
    assert [f"{p:.0%}" for p in classifier.predict_proba([text])[0]] == shown

    page.locator("#to-label input[type=file]").set_input_files(INPUTS / "helpdesk_export.csv")
    with downloaded(app, "#labelled", tmp_path / "labelled.csv").open(encoding="utf-8-sig") as file:
        rows = list(csv.DictReader(file))
    assert [row["id"] for row in rows] == [str(number) for number in range(1000, 1012)]
    assert [row["prediction"] for row in rows] == classifier.predict(
        [r["description"] for r in rows]
    ).tolist()

    app.query.press("Enter")
    expect(page).to_have_url(re.compile(r"session=\d+"))
    client = Client(tiny_server.url, verbose=False, analytics_enabled=False)
    assert list(client.view_api(return_format="dict")["named_endpoints"]) == ["/predict"]
    assert client.predict(int(page.url.rpartition("=")[2]), text, api_name="/predict")["label"] == label
    for arguments, cause in [((1, " "), "The text is empty"), ((10**6, text), "There is no session 1000000")]:
        with pytest.raises(AppError, match=cause):
            client.predict(*arguments, api_name="/predict")
    client.close()

    verdict = page.locator("#scoreboard .finding").inner_text()
    page.get_by_role("button", name="Make a report").click()
    report = downloaded(app, "#download", tmp_path / "report.html").read_text(encoding="utf-8")
    page.context.set_offline(True)
    offline = page.context.new_page()
    offline.set_content(report)
    expect(offline.locator(".finding")).to_have_text(verdict)
    expect(offline.locator(".js-plotly-plot")).to_have_count(2)
    expect(offline.locator("body")).to_contain_text('"demo_encoding": "joint"')
