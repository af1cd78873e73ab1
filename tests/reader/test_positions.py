"""Every row knows where it stands in its file, and the choices about a reading can be stored and changed."""

import csv
import io
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from fewshot_core.core.errors import InputError
from fewshot_core.readers import Columns, Position, alternatives_of, read_examples, streaming
from fewshot_core.readers.table import trimmed
from fewshot_core.readers.unlabelled import read_texts

from .support import delimited, seeded, workbook

TITLED = 'Survey\n\nid,text,label\n1,"two\nlines",a\n\n,,\n2, padded text ,b\nid,text,label\n3,the last,a\n'


def offered(reading):
    return {other.caption: other for warning in reading.warnings for other in alternatives_of(warning)}


def test_rows_are_numbered_as_a_spreadsheet_shows_them():
    reading = read_examples(TITLED)
    assert [position.row for position in reading.positions] == [4, 7, 9]
    rows = list(reading.table.file_rows())
    assert [list(row.cells) for row in rows] == [r if any(r) else [] for r in csv.reader(io.StringIO(TITLED))]
    assert [row.kind[0] for row in rows] == list("oohrooror")


def test_excels_separator_line_is_no_row():
    assert read_texts("sep=;\ntext;id\nhello there;1\n").positions == (("", 2),)


def test_records_are_rows_under_a_header():
    texts = read_texts('{"text": "one"}\n\n{"text": "two"}\n')
    assert [row.cells for row in texts.table.file_rows()] == [("text",), ("one",), ("two",)]
    assert texts.positions == (("", 2), ("", 3))


def test_a_workbooks_margins_count():
    rows = [[], [None, "text", "a", "b", "id"], [], [None, "it is one", 1, 0, 7], [None, "and two", 0, 1, 8]]
    reading = read_examples(workbook(Answers=rows))
    assert reading.positions == (Position("Answers", 4), Position("Answers", 5))
    table = reading.table
    assert {name: table.column_number(i) for i, name in enumerate(table.header) if name} == {
        "text": 2,
        "id": 5,
        "label": 0,
    }
    assert table.file_width == 5


@pytest.mark.parametrize("kind", ["csv", "jsonl", "txt"])
def test_a_file_read_in_blocks_has_the_same_positions(kind, tmp_path, monkeypatch):
    lines = {
        "csv": ["Title\n\ntext,id", *(f'"answer {n}\ngoes on",{n}' + "\n" * (n % 3) for n in range(200))],
        "jsonl": [json.dumps({"text": f"answer {n}"}) + "\n" * (n % 3) for n in range(200)],
        "txt": [f"this is answer number {n} of many." + "\n" * (n % 3) for n in range(200)],
    }[kind]
    path = tmp_path / f"long.{kind}"
    path.write_text("\n".join(lines) + "\n")
    whole = read_texts(path)
    monkeypatch.setattr(streaming, "START_BYTES", 500)
    stream = streaming._in_blocks(path, Columns(), ())
    assert tuple(entry.position for entry in stream.entries()) == whole.positions
    assert list(stream.file_rows()) == list(whole.table.file_rows())


def test_another_sheet_is_offered_and_the_choice_can_be_stored():
    data = workbook(
        First=[["text"], ["one of many"], ["two of many"]], Second=[["id", "comment"], [1, "the only one"]]
    )
    texts = read_texts(data)
    assert texts.chosen.sheet == "First"
    changed = offered(texts)['Read the sheet "Second"'].applied_to(texts.chosen)
    again = read_texts(data, Columns(**json.loads(json.dumps(changed.as_dict()))))
    assert [row.text for row in again.rows] == ["the only one"]
    assert not again.warnings
    with pytest.raises(InputError, match='no sheet "Third"'):
        read_texts(data, Columns(sheet="Third"))


def test_a_doubtful_header_can_be_taken_back():
    text = "Zeile,Art\n" + "".join(f"this is text number {n},{'ab'[n % 2]}\n" for n in range(6))
    reading = read_examples(text)
    assert len(reading.examples) == 6
    changed = offered(reading)["It is not a header"].applied_to(reading.chosen)
    again = read_examples(text, columns=changed)
    assert len(again.examples) == 7
    assert read_examples(text, columns=again.chosen).examples == again.examples


CELLS = st.text(' ab,"\n;é1', max_size=6)


@seeded(60)
@given(st.lists(st.one_of(st.just([]), st.tuples(CELLS, CELLS)), max_size=8), st.booleans())
def test_any_table_comes_back_row_for_row(body, has_title):
    rows = [*([["A title"], []] if has_title else []), ["id", "text"], *body, ["9", "the last text"]]
    stream = streaming.TextStream.of(read_texts(delimited(rows), Columns(text="text")))
    written = [list(trimmed(row)) if "".join(row).strip() else [] for row in rows]
    assert [list(row.cells) for row in stream.file_rows()] == written
    for entry in stream.entries():
        assert entry.row.text == rows[entry.position.row - 1][1].strip()
