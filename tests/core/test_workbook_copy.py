"""A copy of a workbook gains columns and sheets, and loses nothing. openpyxl and calamine read it back."""

import io
import re
import zipfile
from datetime import date

import openpyxl
import pytest
import xlsxwriter
from python_calamine import CalamineWorkbook

from fewshot_core.core.errors import InputError
from fewshot_core.core.writing.sheet_xml import AddedColumns
from fewshot_core.core.writing.workbook_copy import WorkbookCopy

SHEET = "xl/worksheets/sheet1.xml"
ODD_TEXT = " =1+1 <b>&_x0041_\x07"


@pytest.fixture
def original():
    with xlsxwriter.Workbook(file := io.BytesIO(), {"in_memory": True}) as book:
        sheet = book.add_worksheet("Answers & more")
        sheet.merge_range("A1:C1", "A title")
        columns = [{"header": name} for name in ("When", "Answer", "Weight")]
        sheet.add_table("A2:C5", {"columns": columns})
        sheet.write_datetime("A3", date(2026, 3, 4), book.add_format({"num_format": "d mmm yy"}))
        sheet.write_column("B3", ["two\nlines", None, "late"])
        sheet.write_formula("C3", "=1+1", None, 2)
        for place in ("D3", "H3"):
            sheet.write_blank(place, None, book.add_format({"bg_color": "yellow"}))
        sheet.insert_textbox("K2", "A note")
        other = book.add_worksheet("Shares")
        other.write("A1", "theirs")
        other.hide()
    return file.getvalue()


def copied(original):
    cells = {3: [ODD_TEXT, 0.5], 5: [None, True]}
    added = AddedColumns(["label", "sure"], 2, lambda row: cells.get(row, []))
    copy = WorkbookCopy(original, ["Answers & more"])
    copy.write(file := io.BytesIO(), {"Answers & more": added}, lambda: [("Ours", [["a", 1], [], ["=b"]])])
    return file.getvalue()


def values(content, title):
    return CalamineWorkbook.from_filelike(io.BytesIO(content)).get_sheet_by_name(title).to_python()


def with_sheet_xml(original, change):
    with (
        zipfile.ZipFile(io.BytesIO(original)) as source,
        zipfile.ZipFile(file := io.BytesIO(), "w") as target,
    ):
        for name in source.namelist():
            target.writestr(name, change(source.read(name).decode()) if name == SHEET else source.read(name))
    return file.getvalue()


def test_formulas_formats_drawings_and_other_sheets_survive(original):
    copy = copied(original)
    assert values(copy, "Answers & more")[1:] == [
        ["When", "Answer", "Weight", "label", "sure"],
        [date(2026, 3, 4), "two\nlines", 2, ODD_TEXT, 0.5],
        [""] * 5,
        ["", "late", "", "", True],
    ]
    assert values(copy, "Ours") == [["a", 1], ["", ""], ["=b", ""]]
    book = openpyxl.load_workbook(io.BytesIO(copy))
    sheet = book.active
    assert book.sheetnames == ["Answers & more", "Shares", "Ours"]
    assert (sheet["C3"].value, sheet["A3"].number_format, sheet["D3"].data_type) == ("=1+1", "d mmm yy", "s")
    assert sheet["H3"].fill.fgColor.rgb == "FFFFFF00"
    (table,) = sheet.tables.values()
    assert (table.ref, table.autoFilter.ref, table.column_names[3:]) == ("A2:E5", "A2:E5", ["label", "sure"])

    before, after = (zipfile.ZipFile(io.BytesIO(content)) for content in (original, copy))
    changed = {name.split("/")[-1] for name in before.namelist() if before.read(name) != after.read(name)}
    assert changed == {"[Content_Types].xml", "workbook.xml", "workbook.xml.rels", "sheet1.xml", "table1.xml"}


def test_a_sheet_with_prefixed_elements_is_copied_alike(original):
    def prefixed(xml):  # as Microsoft's Open XML SDK writes them
        return re.sub(r"<(/?)(?=\w)", r"<\1x:", xml).replace("xmlns=", "xmlns:x=")

    copy = copied(with_sheet_xml(original, prefixed))
    assert openpyxl.load_workbook(io.BytesIO(copy)).active["E3"].value == 0.5
    assert values(copy, "Answers & more") == values(copied(original), "Answers & more")


def test_a_damaged_workbook_is_refused_before_the_work(original):
    with pytest.raises(InputError, match="damaged"):
        WorkbookCopy(with_sheet_xml(original, lambda xml: xml[:-40]), ["Answers & more"])
