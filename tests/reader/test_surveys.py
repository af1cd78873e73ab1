"""Surveys and codebooks as forms and analysts save them. The files in surveys/ are model-written."""

import json
from collections import Counter
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from fewshot_core.cli.inspect import inspect
from fewshot_core.core.cells import labels_cell
from fewshot_core.readers import Columns, alternatives_of, read_examples, read_file
from fewshot_core.readers.codebook import is_codebook, read_codebook
from fewshot_core.readers.grouping import groups_of
from fewshot_core.readers.labels import labels_in
from fewshot_core.readers.streaming import stream_texts
from fewshot_core.readers.unlabelled import read_texts

from .support import delimited, seeded, workbook

SURVEYS = Path(__file__).with_name("surveys")
SEVERAL = Columns(multi_label=True)
CODES = {
    "noise": "Rooms are loud.",
    "seats": "There is nowhere to sit.",
    "hours": "Opening times are short.",
    "stock": "Books are few or old.",
}


def labels_of(reading):
    return [example.labels for example in reading.examples]


def offers(reading):
    return [other for warning in reading.warnings for other in alternatives_of(warning)]


@pytest.mark.parametrize(
    ("name", "columns"),
    [
        ("row_per_code.csv", SEVERAL),
        ("space_separated_codes.csv", SEVERAL),
        ("marks_beside_type.csv", Columns()),
    ],
)
def test_each_answer_has_its_codes(name, columns):
    reading = read_file(SURVEYS / name, columns)
    by_text = {example.row.text: example.labels for example in reading.examples}
    assert len(by_text) == len(reading.rows) == len(reading.positions) == 16
    assert by_text["Too loud, and shut on Sundays"] == ("hours", "noise")
    assert Counter(label for labels in by_text.values() for label in labels) == {
        "hours": 6,
        "noise": 7,
        "stock": 7,
    }
    assert read_file(SURVEYS / name, reading.chosen).examples == reading.examples


@pytest.mark.parametrize("name", ["row_per_code.csv", "space_separated_codes.csv"])
def test_several_labels_are_offered_where_they_are_not_assumed(name):
    reading = read_file(SURVEYS / name)
    assert "--multi-label" in " ".join(reading.warnings)
    assert [other.changes for other in offers(reading)] == [{"multi_label": True}]


def test_two_people_who_give_the_same_answer_stay_two():
    rows = [("id", "text", "code"), (1, "Loud", "a"), (2, "Late", "b"), (3, "Loud", "a"), (1, "Loud", "c")]
    assert labels_of(read_examples(delimited(rows), columns=SEVERAL)) == [("a", "c"), ("b",), ("a",)]


@pytest.mark.parametrize("mark", "；，、｜")
def test_full_width_marks_separate_labels(mark):
    text = (SURVEYS / "full_width_semicolon.csv").read_text("utf-8").replace("；", mark)
    assert labels_of(read_examples(text))[-2:] == [("噪音", "藏书"), ("噪音", "时间")]


def test_columns_of_marks_that_are_passed_over_are_offered():
    text = (SURVEYS / "marks_beside_type.csv").read_text().replace("member_type", "category")
    reading = read_examples(text)
    assert reading.chosen.label == "category"
    again = read_examples(text, columns=offers(reading)[0].applied_to(reading.chosen))
    assert ("hours", "noise") in labels_of(again)


@pytest.mark.parametrize(
    ("name", "first", "count"),
    [
        ("timestamp_as_text.csv", "Más libros nuevos", 8),
        ("grid_questions_header.csv", "People chat loudly in the reading room", 8),
    ],
)
def test_the_open_question_is_the_text(name, first, count):
    rows = read_texts(SURVEYS / name).rows
    assert (rows[0].text, len(rows)) == (first, count)


@pytest.mark.parametrize("name", ["dates_forms_spanish.csv", "dates_unix.csv"])
def test_dates_as_forms_and_unix_write_them(name):
    groups = groups_of(stream_texts(SURVEYS / name), "1")
    assert groups.are_months and Counter(groups.of_rows) == {"2026-03": 4, "2026-04": 4, "2026-05": 4}


def test_a_codebook_of_two_levels_gives_the_inner_one():
    assert read_codebook(SURVEYS / "codebook_two_levels.csv").descriptions == CODES
    outer = read_codebook(
        SURVEYS / "codebook_two_levels.csv", columns=Columns("Theme definition", label="Theme")
    )
    assert list(outer.descriptions) == ["Building", "Service"]


def test_a_code_under_two_themes_is_told_apart():
    names = list(read_codebook(SURVEYS / "codebook_other_twice.csv").descriptions)
    assert names == ["noise", "seats", "Other (Building)", "hours", "stock", "Other (Service)"]
    assert is_codebook(SURVEYS / "codebook_other_twice.csv")


def test_a_second_table_is_left_out_and_offered():
    path = SURVEYS / "codebook_second_table.xlsx"
    codebook = read_codebook(path)
    assert codebook.descriptions == CODES
    second = read_codebook(path, columns=offers(codebook)[0].applied_to(Columns()))
    assert list(second.descriptions) == ["Travel", "Cost"]


def test_inspect_shows_a_codebook_with_a_header_in_another_language(capsys):
    inspect(SURVEYS / "codebook_polish.csv", codebook=True, as_json=True)
    shown = json.loads(capsys.readouterr().out)
    assert list(shown["descriptions"]) == ["Hałas", "Godziny", "Zbiory"]
    assert "was taken as the header" in shown["warnings"][0]


@pytest.mark.parametrize("text", ["It cost £20", "Café was cold", "20° is too hot", "Größe ändern"])
def test_excels_western_csv(text):
    data = f"text,label\r\n{text},a\r\nThe staff were kind,b\r\n".encode("cp1252")
    assert read_examples(data).examples[0].row.text == text


NAMES = ["Fares, prices", "prices", "Roads; buses", 'The "app"', "a | b", "No. #1", "Staff", "时间、地点"]


@seeded(40)
@given(
    st.lists(st.lists(st.sampled_from(NAMES), min_size=2, max_size=4, unique=True), min_size=1, max_size=6)
)
def test_a_cell_of_several_labels_reads_back(rows):
    rows += [[name] for name in rows[0]]
    cells = [labels_cell(labels) for labels in rows]
    expected = [tuple(sorted(labels)) for labels in rows]
    table = delimited([("text", "label"), *((f"text {n}", cell) for n, cell in enumerate(cells))])
    assert not any(cell.startswith("[") for cell in cells)
    assert labels_of(read_examples(table, columns=SEVERAL)) == expected
    assert [labels_in(cell, NAMES) for cell in cells] == expected


def test_a_models_labels_in_our_own_output_are_no_examples():
    header = ("text", "prediction", "label", "labelled_by")
    rows = [header, ("one", "a", "b", "person"), ("two", "a", "a", "model"), ("three", "b", "a", "model")]
    shares = [("Theme", "Note"), *((f"theme {n}", f"This is a long note, number {n}") for n in range(9))]
    data = workbook(Shares=shares, Answers=rows)
    assert [(e.row.text, e.label) for e in read_examples(data).examples] == [("one", "b"), ("three", "a")]
    assert read_texts(data).chosen.sheet == "Answers"


def test_classes_that_share_their_themes_description_bring_a_warning():
    rows = [("Theme", "Definition", "Code"), *(("Building", "All about the rooms", code) for code in CODES)]
    assert "share a description" in read_codebook(delimited(rows)).warnings[0]


def test_a_second_table_may_have_a_title_and_any_header():
    rows = [
        ("Code", "Definition"),
        *CODES.items(),
        (),
        ("Change log", ""),
        ("Date", "Who"),
        ("2026-01-02", "AB"),
    ]
    assert read_codebook(delimited(rows)).descriptions == CODES


@pytest.mark.parametrize(
    ("header", "is_known"), [("Kod;Opis danej kategorii", False), ("Clave;Descripción de la clave", True)]
)
def test_a_header_of_several_foreign_words_is_dropped_or_offered_as_one(header, is_known):
    text = f"{header}\nnoise;People talk loudly in the reading room\nhours;It closes too early on Saturdays\n"
    found = read_codebook(text.encode(), "codes.csv")
    (other,) = alternatives_of(found.warnings[0])
    readings = [found, read_codebook(text.encode(), "codes.csv", other.applied_to(Columns()))]
    assert [list(own.descriptions) == ["noise", "hours"] for own in readings] == [is_known, not is_known]


def test_a_first_class_about_descriptions_is_no_header():
    text = (
        "Listing,Wrong item description\nStaff,How our people behaved\nWait,Queues and delays of any kind\n"
    )
    assert list(read_codebook(text).descriptions) == ["Listing", "Staff", "Wait"]


def test_a_short_first_description_is_no_header():
    text = "Price,Too expensive\nStaff,How our people behaved\nWait,Queues and delays of any kind\n"
    assert list(read_codebook(text).descriptions) == ["Price", "Staff", "Wait"]


@pytest.mark.parametrize(
    ("name", "cell"),
    [
        ("The staff were friendly and helped me to find what I needed.", "{}"),
        ("When", "Wed Mar 0{} 2026 15:05:00 GMT+0100 (Central European Standard Time)"),
        ("Fecha de envío", "miércoles, {} de marzo de 2026, 10:15:00 a. m."),
    ],
)
def test_ratings_and_dates_show_the_header_and_are_never_the_text(name, cell):
    rows = [(cell.format(number), answer) for number, answer in enumerate(CODES.values(), 1)]
    texts = read_texts(delimited([(name, "Ideas for how the library could be better for you"), *rows]))
    assert [row.text for row in texts.rows] == list(CODES.values())


def test_a_checked_sample_may_hold_no_class():
    reading = read_examples("text,label\nThe bus was late,(none of these)\n", classes=["noise"])
    assert [row.labels for row in reading.rows] == [()]
