"""What we write reads back as it was, and a spreadsheet runs none of it."""

import csv
import io
from datetime import date, datetime, time, timedelta

import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fewshot_core.core.errors import InputError
from fewshot_core.core.rows import Example, Row
from fewshot_core.core.writing.spreadsheet import check_table, examples_as_rows, table_bytes
from fewshot_core.core.writing.workbook import write_workbook
from fewshot_core.readers import Columns, read_examples
from fewshot_core.readers.unlabelled import read_texts

from .support import seeded, workbook

PIECES = [*"'''=+-@\"\\,;|#\t\n ", "a", "café", "1", "_x0041_", "<r>", "</r>", "http://a.b", "日本", "“", "”"]
texts = st.lists(st.sampled_from(PIECES), min_size=1, max_size=7).map("".join).map(str.strip).filter(bool)
CLASSES = ["+", "-", "+1", "-1", "=", "@home", "'=", "billing", "Streets|Waste", "Roads; buses", "01", "NA"]
one_label = st.sampled_from(CLASSES).map(lambda label: [label])
any_labels = st.lists(st.sampled_from(CLASSES), max_size=3)


@pytest.mark.parametrize(("name", "effort"), [("a.csv", 50), ("a.tsv", 30), ("a.xlsx", 6)])
def test_any_table_reads_back(name, effort):
    @seeded(effort)
    @given(st.data(), st.booleans())
    def check(data, is_multi_label):
        labels = st.none() | (any_labels if is_multi_label else one_label)
        rows = data.draw(st.lists(st.tuples(texts, texts, labels), max_size=8))
        rows.insert(0, ("first", "x", CLASSES[: 1 + is_multi_label]))
        examples = tuple(Example(Row.of({"text": text, "note": note}), labels) for text, note, labels in rows)
        written = table_bytes(name, examples_as_rows(examples))
        assert read_examples(written, name=name).rows == examples
        assert [row.text for row in read_texts(written, name=name).rows] == [text for text, _, _ in rows]

    check()


def test_the_header_that_we_give_a_file_without_one_reads_back():
    written = table_bytes("a.csv", [["column 1", "prediction", "confidence"], ["Hi, it broke", "bug", 0.5]])
    texts = read_texts(written)
    assert ([row.text for row in texts.rows], texts.table.warnings) == (["Hi, it broke"], ())


def test_no_cell_of_a_csv_file_starts_a_formula():
    written = table_bytes("a.csv", [["=A1", "@b", "+ c", "-1.5", -2, True, None]]).decode("utf-8-sig")
    assert next(csv.reader(io.StringIO(written))) == ["'=A1", "'@b", "'+ c", "-1.5", "-2", "true", ""]


def test_our_csv_file_saved_as_a_workbook_loses_its_apostrophes():
    example = read_examples(workbook(Data=[["text", "label"], ["'@shop hello", "'+"]])).examples[0]
    assert (example.row.text, example.label) == ("@shop hello", "+")


def test_an_id_of_sixteen_digits_is_written_as_text():
    written = table_bytes("a.xlsx", [["id"], [1234567890123456], [123456789012345]])
    assert list(openpyxl.load_workbook(io.BytesIO(written)).active.values)[1:] == [
        ("1234567890123456",),
        (123456789012345,),
    ]


def test_a_new_workbook_keeps_the_types_of_its_cells():
    header = ["When", "Day", "Hour", "Took", "Score", "Weight", "Member", "Zip", "Why did you leave?"]
    values = [
        datetime(2026, 3, 4, 10, 5),
        date(2026, 3, 4),
        time(9, 30),
        timedelta(hours=30),
        7,
        0.25,
        True,
        "007",
    ]
    rows = [header, [*values, "=1+1 is all I learned"], [*[None] * 7, "12", "@shop too far away"]]
    table = read_texts(workbook(Data=rows), Columns(text="9")).table
    back = [[*table.header, "confidence"], *([*record.cells, 0.5] for record in table.records)]
    write_workbook(written := io.BytesIO(), [("Texts", back), ("Shares", [["class"], ["=a"]])])
    book = openpyxl.load_workbook(written)
    values[1] = datetime(2026, 3, 4)  # as openpyxl gives any date
    assert [list(row) for row in book.active.values] == [
        [*header, "confidence"],
        [*values, rows[1][-1], 0.5],
        [*rows[2], 0.5],
    ]
    assert "".join(cell.data_type for cell in book.active[2]) == "ddddnnbssn"
    assert (book["Shares"]["A2"].value, book["Shares"]["A2"].data_type) == ("=a", "s")


@pytest.mark.parametrize(
    ("name", "rows", "message"),
    [("a.json", [], "a.csv or a.xlsx"), ("a.XLSX", [["word " * 7000]], "32,767 characters")],
)
def test_what_cannot_be_written_is_refused(name, rows, message):
    for write in (check_table, table_bytes):
        with pytest.raises(InputError, match=message):
            write(name, rows)
