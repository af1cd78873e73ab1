"""Surveys and tracker exports, read alike as examples and as piles. All texts are model-written."""

import csv
import io
import json
from pathlib import Path

import pytest

from fewshot_core.core.notices import Notice, kind_of
from fewshot_core.readers import NoLabels, read_examples
from fewshot_core.readers.unlabelled import read_texts

from .support import delimited, pairs, workbook

PILES = Path(__file__).parent / "piles"
EXPECTED = json.loads((PILES / "expected.json").read_text(encoding="utf-8"))
ANSWERS = [
    "Shorter queues at the till",
    "More vegan dishes, please",
    "Open earlier on Sundays",
    "Less noise at night",
]
REGIONS = ["North", "South", "North", "South"]
SAVED = {
    "commas.csv": delimited,
    "semicolons.csv": lambda rows: delimited([["Spring survey"], [], *rows], delimiter=";"),
    "tabs.tsv": lambda rows: delimited(rows, delimiter="\t"),
    "book.xlsx": lambda rows: workbook(Answers=rows),
}


def texts_of(source, name="pile.csv"):
    return [row.text for row in read_texts(source, name=name).rows]


@pytest.mark.parametrize("name", EXPECTED)
@pytest.mark.parametrize("saved", SAVED)
def test_samples_as_examples_and_as_piles(name, saved):
    expected = EXPECTED[name]
    rows = list(csv.reader(io.StringIO((PILES / name).read_text(encoding="utf-8"))))
    if len(rows[0]) == 1 and saved == "semicolons.csv":
        source = delimited(rows, delimiter=";")  # a title above one column would be one more text
    else:
        source = SAVED[saved](rows)
    examples = [(example["text"], example["label"]) for example in expected.get("examples", ())]
    assert texts_of(source, saved) == expected.get("texts", [text for text, _ in examples])
    if examples:
        reading = read_examples(source, name=saved)
        assert pairs(reading) == examples
        assert all(isinstance(warning, Notice) for warning in reading.warnings)


@pytest.mark.parametrize(
    ("header", "before"),
    [
        (
            ["Timestamp", "What could we improve?"],
            [f"2026/03/0{day} 9:10:05 AM GMT+1" for day in range(1, 5)],
        ),
        (
            ["Submitted", "Please tell us why you gave that score."],
            [f"Mar {day}, 2026" for day in range(1, 5)],
        ),
        (["Region", "What could we improve?"], REGIONS),
        (["Name", "What could we improve? (optional)"], ["Ann", "Bo", "Cy", "Di"]),
        (["How likely are you to recommend us?", "Why did you say that?"], ["9", "3", "10", "7"]),
        (["Ticket", "The customer's own account of what went wrong"], [f"APP-{n}" for n in range(4)]),
    ],
)
def test_headers_of_questions(header, before):
    texts = read_texts(delimited([header, *zip(before, ANSWERS, strict=True)]), name="export.csv")
    assert ([row.text for row in texts.rows], texts.table.header) == (ANSWERS, tuple(header))


@pytest.mark.parametrize("header", ["What could we improve?", "Customer feedback", "Q5_open"])
def test_a_header_above_one_column_is_named(header):
    texts = read_texts(delimited([[header], *([answer] for answer in ANSWERS)]), name="answers.csv")
    assert [row.text for row in texts.rows] == ANSWERS
    assert list(map(kind_of, texts.warnings)) == ["doubtful-header"]


@pytest.mark.parametrize(
    "rows",
    [
        [["Where is my parcel?", "shipping"], *zip(ANSWERS, REGIONS, strict=True)],
        [["Do you ship abroad?", "North"], *zip(ANSWERS, REGIONS, strict=True)],
        [["Do you ship abroad?", "n/a"], *zip(ANSWERS, "1234", strict=True)],
        [["Do you ship abroad?"], *([answer] for answer in ANSWERS)],
        [[f"2026-03-0{day}", REGIONS[day - 1], answer] for day, answer in enumerate(ANSWERS, 1)],
    ],
)
def test_a_first_row_of_data_stays_a_text(rows):
    assert texts_of(delimited(rows)) == [max(row, key=len) for row in rows]


def test_of_several_open_questions_the_one_taken_and_the_others_are_named():
    header = ["Timestamp", "What did you like most about your visit to us?", "What could we improve?"]
    liked = ["The kind staff", "Good strong coffee", "A quiet corner", "Nothing"]
    texts = read_texts(delimited([header, *zip(["3/4/2026"] * 4, liked, ANSWERS, strict=True)]))
    assert [row.text for row in texts.rows] == ANSWERS
    assert texts.warnings[0].startswith(f'Took "{header[2]}" as the text, but "{header[1]}" could')
    assert header[2] in texts.summary


def test_themes_added_to_a_survey_export_are_read_together():
    lines = (PILES / "surveymonkey_two_headers.csv").read_text().splitlines()
    themes = ["Theme 1,Theme 2", ",", "moved,", "crowds,hours", "price,", "health,", "price,crowds", "hours,"]
    reading = read_examples("\n".join(map(",".join, zip(lines, themes, strict=True))))
    assert [example.labels for example in reading.examples[:2]] == [("moved",), ("crowds", "hours")]


def test_two_open_questions_are_not_two_classes():
    rows = [["What did you like?", "What could we improve?"], *zip(ANSWERS, ANSWERS[::-1], strict=True)]
    with pytest.raises(NoLabels):
        read_examples(delimited(rows))


def test_a_survey_says_that_its_labels_may_be_just_another_answer():
    assert read_examples(PILES / "form_questions.csv").is_survey
    assert not read_examples(
        delimited([["Why did you leave?", "Theme"], *zip(ANSWERS, REGIONS, strict=True)])
    ).is_survey


def test_a_trackers_unused_labels_column_does_not_hide_its_issue_type():
    lines = (PILES / "jira_all_fields.csv").read_text().splitlines()
    assert (
        read_examples("\n".join([lines[0] + ",Labels", *(f"{x}," for x in lines[1:])])).chosen.label
        == "Issue Type"
    )


def test_the_answers_are_read_and_not_the_codebook_beside_them():
    codes = [["Theme", "Description"], *([f"theme {n}", f"Says something on matter {n}"] for n in range(9))]
    book = workbook(
        Codes=codes, Answers=[["Region", "What could we improve?"], *zip(REGIONS, ANSWERS, strict=True)]
    )
    assert texts_of(book) == ANSWERS


@pytest.mark.parametrize(
    "title", ["Spring report\nBy the front desk\n\n", 'Report\n""\n', "# Exported on Monday\n"]
)
def test_a_title_above_one_named_column(title):
    assert texts_of(title + delimited([["text"], *([answer] for answer in ANSWERS)])) == ANSWERS


def test_quotes_in_plain_lines_are_part_of_the_texts():
    lines = ['"Up" was good', '"Cars"', "Slow, but fine"]
    assert texts_of("\n".join(lines), "notes.txt") == lines
