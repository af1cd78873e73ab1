"""From a workbook with two open questions and a codebook, through labelling, to the coded workbook."""

import csv
from datetime import datetime
from pathlib import Path

import openpyxl
import pytest
from playwright.sync_api import expect

from fewshot_core.evaluation.experiment import Experiment
from fewshot_core.store.database import Database
from fewshot_core.store.records import Session
from fewshot_core.store.sessions import Sessions

from .looks import layout_faults

pytestmark = pytest.mark.browser

DATA = Path(__file__).parents[2] / "examples" / "data"
FIRST = "What could we improve?"
SECOND = "What else should we know?"


def survey_rows():
    with (DATA / "survey.csv").open(encoding="utf-8") as file:
        answers = [row for row in list(csv.reader(file))[1:] if row[2]]
    answers = list(
        {text: (datetime.fromisoformat(day), segment, text) for day, segment, text in answers}.values()
    )
    rows = [(*first, second[2]) for first, second in zip(answers[:120:2], answers[1:120:2], strict=True)]
    unanswered = [(rows[0][0], rows[0][1], text, None) for text in ("N/A", "None")]
    return [("Date", "Segment", FIRST, SECOND), *rows[:5], (None,) * 4, *rows[5:], *unanswered]


@pytest.fixture
def app(open_app, tiny_server, tiny_model):
    """The page on an empty session, whose Blend needs no download."""
    settings = {"blend": {"sentence_model": tiny_model, "tuning_steps": 0}}
    empty = Session("Survey", Experiment.of(methods=("blend",), settings=settings))
    return open_app(
        f"{tiny_server.url}?session={Sessions(Database(tiny_server.database), None).create(empty)}"
    )


def test_two_questions_and_a_late_theme_come_back_as_the_page_shows_them(app, tmp_path):
    rows = survey_rows()
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    book.create_sheet("Notes").append(["Fieldwork", 2026])
    book.save(workbook := tmp_path / "survey.xlsx")
    page = app.page
    shares = page.locator("#shares")
    whole = shares.locator("figure").first

    def button(name):
        return page.get_by_role("button", name=name, exact=True).filter(visible=True)

    def bar(name):
        return whole.get_by_role("button").filter(has=page.get_by_text(name, exact=True))

    app.upload(DATA / "codebook.csv", "a codebook")
    button("Yes, several").click()
    app.upload(workbook, "texts to label")
    page.locator("#columns").get_by_label("Text column").select_option(FIRST)
    app.settle()
    app.go("Use")
    button("Label survey.xlsx").click()
    expect(whole).to_contain_text("Count of predictions for 61 answers")
    expect(shares.locator(".share-bars u")).to_have_count(0)
    shares.get_by_label("None (1)").check()
    expect(whole).to_contain_text("60 answers. 2 more gave no answer")

    button("Check 60 random texts").click()
    keyed = {}
    for number in range(12):
        expect(app.offer).to_be_visible()
        theme = page.locator("#pool-answers [data-label]").nth(number % 2)
        keyed[app.offer.inner_text()] = [theme.get_attribute("data-label")]
        page.keyboard.press(theme.get_attribute("data-key"))
        page.keyboard.press("Enter")
    app.enter("Add classes", "late theme")
    app.settle()
    button("Check them: yes or no").click()
    for number in range(12):
        expect(page.locator("#pool-queue [data-offer]:visible")).to_contain_text("apply?")
        keyed[app.offer.inner_text()] += ["late theme"] * (number < 3)
        page.keyboard.press("y" if number < 3 else "n")
    app.settle()

    app.go("Use")
    expect(whole).to_contain_text("12 of them labelled by a person, with 95% intervals")
    expect(whole).not_to_contain_text("out of date")
    expect(bar("late theme")).to_contain_text("25%")
    bar("late theme").click()
    expect(page.locator("#share-answers")).to_contain_text("3 answers labelled late theme")
    shares.get_by_label("Group by").select_option("Date")
    expect(shares.locator(".share-line").first).to_be_visible()
    shares.get_by_label("And by").select_option("Segment")
    expect(shares.locator("figure").nth(2)).to_contain_text("(n=")
    shares.get_by_label("Weight by").select_option("Segment")
    expect(shares.get_by_role("alert")).to_contain_text("Segment")
    assert layout_faults(page) == []
    assert app.download(button("Save the chart as PNG").first).read_bytes().startswith(b"\x89PNG")

    button("With these themes").click()
    expect(whole).to_contain_text(SECOND)
    button(f"Label survey.xlsx: {FIRST}").click()
    expect(whole).to_contain_text("12 of them labelled by a person")
    expect(whole).not_to_contain_text("out of date")
    back = openpyxl.load_workbook(app.download(button("Download with all 2 questions")))

    assert back.sheetnames == ["Sheet", "Notes", "Shares", "Shares 2"]
    assert [row[:4] for row in back.active.values] == rows
    header, *written = back.active.values
    coded = [dict(zip(header, row, strict=True)) for row in written]
    by_person = {row[FIRST]: row["label"] for row in coded if row["labelled_by"] == "person"}
    assert by_person == {text: "; ".join(sorted(labels)) for text, labels in keyed.items()}
    assert [bool(row["prediction_2"]) for row in coded] == [bool(row[SECOND]) for row in coded]
    assert [row["label"] for row in coded[-2:]] == [None, None]
    assert sorted(row["late theme"] for row in coded if row["late theme"] is not None) == [0] * 9 + [1] * 3
    sheet = list(back["Shares"].values)
    for _, theme, share, *_, count, base, _ in (
        row for row in sheet if row[0] == "(all)" and row[1] in header
    ):
        expect(bar(theme).locator("b")).to_have_text(f"{share:.0%}")
        assert (count, base) == (sum(row[theme] or 0 for row in coded), 60)
    assert {row[10] for row in sheet[1:]} == {None, "Date", "Segment"}
