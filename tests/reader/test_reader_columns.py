"""The choice of columns, the warnings, the editable table and test sets."""

import pytest

from fewshot_core.core.errors import InputError
from fewshot_core.readers import Columns, align_test, from_table, read_examples

from .support import pairs, read_pairs

TICKETS = """\
id,Subject,Body,status,team
1,Charged twice again,I was charged twice for March,open,billing
2,Where is it,The parcel has not arrived at all,open,shipping
3,A strange fee,There is a fee that I do not know,closed,billing
"""


def test_likeliest_columns_are_named_and_rivals_are_warned_of():
    reading = read_examples(TICKETS)
    assert reading.chosen == Columns("Body", "", "team")
    assert reading.columns == ("id", "Subject", "Body", "status", "team")
    assert '"Body"' in reading.summary
    assert ['"status"' in reading.warnings[0], '"Subject"' in reading.warnings[1]] == [True, True]
    assert set(reading.examples[0].row.as_dict()) == {"text", "id", "Subject", "status"}


def test_columns_are_chosen_by_name_or_number():
    reading = read_examples(TICKETS, columns=Columns(text="subject", text_b="3", label="STATUS"))
    assert reading.chosen == Columns("Subject", "Body", "status")
    assert not reading.warnings


def test_chosen_names_mark_an_unfamiliar_header():
    assert read_pairs("foo,bar\nyes,no", columns=Columns(text="foo", label="bar")) == [("yes", "no")]


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        (Columns(label="topic"), '"id", "Subject", "Body", "status" and "team"'),
        (Columns(text="9"), 'no column "9"'),
        (Columns(text="body", label="3"), "twice"),
    ],
)
def test_a_wrong_choice_is_refused(columns, message):
    with pytest.raises(InputError, match=message):
        read_examples(TICKETS, columns=columns)


@pytest.mark.parametrize(
    "names",
    ["text,text_b", "sentence1,sentence2", "premise,hypothesis", "question,sentence", "Text A,Text B"],
)
def test_pairs_are_known_by_their_names(names):
    source = f"{names},word,label\nA man sleeps,A man is awake,man,no"
    row = read_examples(source).examples[0].row
    assert row.as_dict() == {"text": "A man sleeps", "text_b": "A man is awake", "word": "man"}
    assert read_examples(source, columns=Columns(text_b="")).examples[0].row.text_b is None


def test_repeats_and_conflicts_are_kept_in_order_with_warnings():
    reading = read_examples("text,label\nfine,a\nbad,b\nfine,a\nBad,a\nok,b\n,b")
    assert [text for text, _ in pairs(reading)] == ["fine", "bad", "fine", "Bad", "ok"]
    assert reading.warnings == (
        "Left out 1 row with no text: line 7.",
        "Kept 1 repeat of an earlier example: line 4.",
        "Found 1 text under more than one label: lines 3 and 5. "
        "If each row gives one of a text's labels, use --multi-label.",
    )


def test_warnings_name_only_the_first_few_lines():
    reading = read_examples("text,label\nfine,a\n" + "no label,\n" * 100)
    assert reading.warnings == ("Left out 100 rows with no label: lines 3, 4, 5, 6, 7 and 95 more.",)


def test_the_editable_table_is_cleaned_but_not_guessed_at():
    rows = [[" text ", "w", "label"], ["b", None, 1.0], [None, float("nan"), ""], ["c", "w", "LABEL"], ["d"]]
    reading = from_table(["text", "word", "label"], rows)
    assert pairs(reading) == [("text", "label"), ("b", "1"), ("c", "label")]
    assert reading.examples[1].row.as_dict() == {"text": "b", "word": ""}
    assert "row 5" in reading.warnings[0]


@pytest.mark.parametrize("rows", [[], [["", ""]], [["half typed", ""]]])
def test_an_unfinished_table_has_no_examples(rows):
    assert from_table(["text", "label"], rows).examples == ()


def test_test_labels_are_respelled_and_nothing_is_dropped():
    train = from_table(["text", "label"], [["fine", "Very good"], ["bad", "1"]]).examples
    test = from_table(["text", "label"], [["Fine", "very  GOOD"], ["poor", "1.0"], ["hm", "new"]]).examples
    aligned, warnings = align_test(train, test)
    assert [example.label for example in aligned] == ["Very good", "1", "new"]
    assert [example.row for example in aligned] == [example.row for example in test]
    assert ['"new"' in warning for warning in warnings] == [True]
    assert not align_test(train, test, classes=["New"])[1]
