"""From a survey's workbook and a codebook to the chart of shares, and the workbook that comes back."""

import csv
from datetime import datetime
from pathlib import Path

import openpyxl
import pytest
from playwright.sync_api import expect

from .looks import layout_faults

pytestmark = [pytest.mark.browser, pytest.mark.model]

DATA = Path(__file__).parents[2] / "examples" / "data"


def test_a_workbook_and_a_codebook_become_shares(app, tmp_path):
    with (DATA / "survey.csv").open(encoding="utf-8") as file:
        header, *answers = csv.reader(file)
    rows = [(datetime.fromisoformat(day), segment, text or None) for day, segment, text in answers]
    book = openpyxl.Workbook()
    for row in (header, *rows):
        book.active.append(row)
    book.save(workbook := tmp_path / "survey.xlsx")

    page, shares = app.page, app.page.locator("#shares")
    app.upload(DATA / "codebook.csv")
    app.upload(workbook, "texts to label")
    app.go("Use")
    page.locator("#to-label input[type=file]").set_input_files(workbook)
    expect(shares.locator(".share-bars i")).to_have_count(6)
    expect(shares).to_contain_text("plain counts")
    expect(shares.locator(".share-bars u")).to_have_count(0)

    shares.get_by_role("button", name="Check 100 random texts").click()
    for number in range(12):
        expect(app.offer).to_be_visible()
        page.keyboard.press(str(1 + number % 2))
    app.settle()
    app.go("Use")
    expect(shares).to_contain_text("12 checked rows")
    expect(shares.locator(".share-bars u")).to_have_count(6)

    shares.get_by_label("Group by").select_option("Date")
    expect(shares.locator(".share-line")).to_have_count(6)
    shares.get_by_label("Weight by").select_option("Segment")
    expect(shares.get_by_role("alert")).to_contain_text("Segment")
    assert layout_faults(page) == []

    back = openpyxl.load_workbook(app.download(page.get_by_role("button", name="Download as a workbook")))
    labelled, sheet = (list(each.values) for each in back)
    assert [row[:3] for row in labelled] == [tuple(header), *rows]
    assert labelled[0][3] == "prediction"
    largest = max(share for group, _, share, *_ in sheet[1:] if group == "(all)")
    expect(shares.locator(".share-bars b").first).to_have_text(f"{largest:.0%}")
    assert "2026-01" in [row[0] for row in sheet]
    assert any("prediction-powered" in (row[0] or "") for row in sheet)
