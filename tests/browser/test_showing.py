"""The first screen, reasons, variants and the presenter's view."""

import csv
import re
import shlex
import shutil
from xml.etree import ElementTree

import pytest
from PIL import Image
from playwright.sync_api import expect

from . import plots
from .driver import FOUR_METHODS

pytestmark = pytest.mark.browser


def test_the_first_screen_has_the_answers_the_chart_and_the_verdict(open_app, tiny_server):
    app = open_app(tiny_server.url, viewport={"width": 1280, "height": 800})
    page = app.page
    app.answers()
    expect(page.locator("#scoreboard .scatterlayer .point")).to_have_count(4)
    expect(page.locator("#scoreboard .gains")).to_contain_text(re.compile("KNN-C (is|ties).* ICL"))
    for part in (".cards", ".finding", "#scoreboard fewshot-plot", ".scores"):
        expect(page.locator(part).first).to_be_in_viewport(ratio=1)
    for method, row in zip(FOUR_METHODS, page.locator(".scores tbody tr").all(), strict=True):
        expect(app.card(method).locator(".time")).to_contain_text(row.locator("td").last.inner_text())
    page.locator("#tries button").first.press("Enter")
    expect(app.query).to_have_value(page.locator("#tries button").first.inner_text())

    page.get_by_role("button", name="Present").click()
    page.reload()
    expect(page.get_by_role("tab")).to_have_text(["Compare", "Why", "Neighbours", "Prompt"])
    expect(page.get_by_text("Choose methods")).to_be_hidden()
    assert len(app.answers()) == 4


def test_a_wrong_row_leads_to_its_reasons_and_can_become_an_example(app):
    page, opened = app.page, app.page.locator("#errors .texts tbody tr").first
    app.answers()
    app.unfold("Where the methods go wrong")
    page.locator("#errors").get_by_role("button", name=re.compile(r"of (\w+) taken for (?!\1)")).first.click()
    text = opened.get_by_role("button").first.inner_text()
    opened.get_by_role("button").first.click()
    expect(page.locator("#why .marked")).to_have_text([text] * 4)
    expect(page.locator('#why [aria-busy="true"]')).to_have_count(0)
    assert page.locator("#why .marked mark").count() >= 4
    for method, shown in {
        "pv-zero": "The label words",
        "icl": "After example set 4",
        "knn-c": "16 neighbours",
        "consprompt": "Pushed from",
    }.items():
        expect(page.locator(f'#why [data-method="{method}"]')).to_contain_text(shown)
    expect(page.locator("#why .dots")).to_have_count(2)
    for chart in ("knn-c-the-sum", "losses"):
        buttons = page.locator(f'#why [data-chart="{chart}"]').get_by_role("button")
        picture = Image.open(app.download(buttons.first)).convert("L")
        assert picture.getextrema()[0] < 150, "it is blank"
        assert "".join(ElementTree.parse(app.download(buttons.last)).getroot().itertext()).strip()

    app.go("Neighbours")
    expect(page.locator("#map-story")).to_contain_text(re.compile(r"right label (rose|fell|stayed)"))
    expect(page.locator("#neighbours-after .tally")).to_contain_text("%")
    app.go("Compare")
    with page.expect_download() as download:
        page.locator("#errors").get_by_role("button", name="Download as CSV").last.click()
    assert list(csv.reader(download.value.path().read_text("utf-8-sig").splitlines()))[1] == [text]
    opened.get_by_role("button", name="Add as an example").click()
    expect(app.masthead).to_contain_text("33 examples")
    expect(app.card("knn-c")).to_contain_text("Before it was an example")
    expect(page.locator("#scoreboard .message")).to_contain_text("too high for new texts")


def test_variants_stand_side_by_side_and_the_command_repeats_them(app, tmp_path, fewshot, monkeypatch):
    page = app.page
    app.use_only("KNN-C")
    app.go("Research")
    for action in ("Pin: KNN-C", "FR off: KNN-C"):
        page.get_by_role("button", name=action, exact=True).click()
        app.settle()
    app.unfold("Advanced settings")
    app.edit_cell("seed", "3", "settings")
    expect(page.locator("#variants tr", has_text="pinned 1")).to_contain_text("Seed: 0")
    app.go("Neighbours")
    page.get_by_label("Maps of").select_option("knn-c@FR-off")
    expect(page.locator("#map-story")).to_contain_text("FR is off for this fit")
    app.go("Compare")
    expect(page.locator("#scoreboard .gains")).to_contain_text(re.compile(r"\(FR off\).*\(pinned 1\)"))
    with page.expect_download() as download:
        page.locator("#scoreboard").get_by_role("button", name="Download as CSV").click()
    shown = [row[:2] for row in csv.reader(download.value.path().read_text("utf-8-sig").splitlines())][1:]
    assert [re.sub(r"(?<=\)).*", "", title) for title, _ in shown] == [
        "KNN-C",
        "KNN-C (FR off)",
        "KNN-C (pinned 1)",
    ]

    app.go("Texts")
    shutil.unpack_archive(
        app.download(page.get_by_role("button", name="Download the examples")), tmp_path, "zip"
    )
    app.go("Research")
    app.unfold("The command that repeats")
    monkeypatch.chdir(tmp_path)
    command = shlex.split(page.locator("#command pre").inner_text().replace("\\\n", ""))
    again = fewshot(*command[1:], "--json")[0]["methods"]
    assert [f"{found['accuracy']:.1%}" for found in again.values()] == [accuracy for _, accuracy in shown]

    page.get_by_label("Setting to sweep").select_option("knn-c.k_max")
    expect(page.get_by_label("Setting to sweep")).to_have_value("knn-c.k_max")
    page.get_by_label("Values to sweep").fill("4, 12")
    page.get_by_label("Values to sweep").press("Enter")
    expect(page.locator("#sweep-result td:first-child")).to_have_text(["4", "12"])
    expect(page.locator("#sweep-result .scatterlayer .point")).to_have_count(2)


def test_a_click_on_a_point_of_the_template_study_adopts_its_template(app):
    page = app.page
    app.use_only("PV-Zero")
    page.get_by_role("button", name="How much does the template matter?").click()
    page.get_by_role("button", name="Score the templates").click()
    expect(page.locator("#template-study .scatterlayer .point")).to_have_count(4)
    page.get_by_role("button", name="Present").click()  # which zooms the page
    app.go("Prompt")
    page.wait_for_function(
        "document.querySelector('#template-study fewshot-plot').shadowRoot.firstChild.layout.font.size > 13"
    )
    template = plots.traces(page, "template-study")[-1]["customdata"][0]
    point = plots.point_at(page, "template-study", template)
    expect(page.locator("#template-study .hovertext")).to_contain_text(template)
    page.mouse.click(*point)
    expect(page.locator("#template-study tr", has_text="in use")).to_contain_text(template)
    expect(page.locator("#template-study .scatterlayer .point")).to_have_count(4)
