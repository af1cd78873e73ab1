"""A labelled file comes back with a column of corrections."""

import csv

import pytest

from fewshot_core.core.cache import ByteCache, passing_through
from fewshot_core.core.rows import Origin
from fewshot_core.core.writing.spreadsheet import table_bytes
from fewshot_core.labelling import used_up
from fewshot_core.labelling.corrections import near_misses
from fewshot_core.readers import read_file

from ..support.messages import messages, write_csv

TRAIN = [
    ("My card was charged twice", "billing"),
    ("=Where is my parcel", "billing"),
    ("Box is late", "shipping"),
]
BACK = [
    (1, "'=where is my  parcel", "billing", 0.6, "false", "SHIPPING"),
    (2, "Refund me", "shipping", 0.5, "true", "billing"),
    (3, "Courier never came", "shipping", 0.9, "false", "OK"),
    (4, "Invoice please", "billing", 0.9, "false", ""),
    (5, "Hmm", "billing", 0.5, "true", ""),
    (6, "Box is late", "billing", 0.7, "false", ""),
    (7, "Wrong size", "billing", 0.7, "false", "wrong"),
]
HEADER = "id,text,prediction,confidence,handed_over,Corrected label"


@pytest.fixture
def correct(fewshot, tmp_path):
    def run(rows, *options, header=HEADER, code=0):
        files = write_csv(tmp_path / "train.csv", TRAIN), write_csv(tmp_path / "back.csv", rows, header)
        said = fewshot("correct", *files, "--output", tmp_path / "new.csv", *options, code=code)[1]
        return said if code else ([e.label for e in read_file(tmp_path / "new.csv").examples], said)

    return run


def test_a_correction_replaces_the_label_and_blank_rows_come_only_when_asked_for(correct, tmp_path):
    labels, said = correct(BACK)
    assert labels == ["billing", "shipping", "shipping", "billing", "shipping"]
    assert "Examples relabelled: 1. Added: 2." in said
    assert "1 of the corrections name no class" in said
    assert (tmp_path / "new.csv").read_text("utf-8-sig").startswith("text,label,id\n")
    # Neither a row that was handed over, nor a prediction over a person's label.
    assert correct(BACK, "--accept")[0] == [*labels, "billing"]


def test_a_class_close_to_a_known_one_is_asked_about(correct, tmp_path):
    rows = [(1, "Refund me", "shipping", 0.5, "false", "biling"), (2, "Hi", "billing", 0.5, "false", "other")]
    assert 'new class "biling". Did you mean "billing"?' in correct(rows, code=2)
    assert not (tmp_path / "new.csv").exists()
    assert correct(rows, "--new-class", "Biling")[0][3:] == ["biling", "other"]
    assert 'Add one named "correction"' in correct(
        rows, header=HEADER.replace("Corrected label", "x"), code=2
    )


def test_only_slips_are_near_misses():
    known = ["billing", "card_lost", "tier 1", "positive"]
    typed = ["billnig", "Card lost", "tier 2", "negative", "billing"]
    assert near_misses(typed, known) == {"billnig": "billing", "Card lost": "card_lost"}


@pytest.mark.parametrize(
    ("written", "labels"),
    [
        *((word, ("shipping",)) for word in ("y", "Y", "OK!", "✔️")),
        *((word, None) for word in ("N", "n/a", "N/A", "-", "skip", "??", "0")),
        *((word, ()) for word in ("none of these", "(None of these)", "off topic")),
    ],
)
def test_a_verdict_is_no_class(correct, tmp_path, written, labels):
    _, said = correct([(1, "Refund me", "shipping", 0.5, "false", written)])
    added = [example.labels for example in read_file(tmp_path / "new.csv").rows[3:]]
    assert added == ([] if labels is None else [labels])
    assert ("name no class, and were left out: line 2" in said) is (labels is None)


def test_a_class_may_be_named_like_a_verdict(correct):
    assert (
        correct([(1, "Next track", "billing", 0.5, "false", "skip")], "--new-class", "skip")[0][3] == "skip"
    )


def test_two_different_corrections_of_one_text_are_refused(correct, tmp_path):
    rows = [
        (1, "Refund me", "shipping", 0.5, "false", "billing"),
        (2, "REFUND me", "shipping", 0.5, "false", "ok"),
    ]
    assert 'two different corrections, "billing" and "shipping", on lines 2 and 3' in correct(rows, code=2)
    assert not (tmp_path / "new.csv").exists()


def test_a_sign_is_part_of_a_number():
    assert near_misses(["1", "-2", "tier-3"], ["+1", "-1", "0", "2", "tier 3"]) == {
        "1": "+1",
        "tier-3": "tier 3",
    }


def test_a_sheet_is_corrected_in_place_with_all_its_rows_and_columns(fewshot, tmp_path):
    sheet = [
        ["Ticket", "Message", "Theme", "Note"],
        ["1", "@acme I was charged twice", "+", "=ask Finance"],
        ["2", "Box is late", "+", ""],
        ["3", "Refund me", "", "later"],
        ["4", "", "", "no text"],
        ["5", "Not read yet", "", ""],
        ["6", "Courier never came", "shipping", ""],
    ]
    (path := tmp_path / "sheet.csv").write_bytes(before := table_bytes(path, sheet))
    answers = [
        ["prediction", "correction"],
        ["+", ""],
        ["+", "Shipping"],
        ["shipping", "+"],
        *[["+", ""]] * 3,
    ]
    (back := tmp_path / "back.xlsx").write_bytes(table_bytes(back, map(list.__add__, sheet, answers)))
    said = fewshot("correct", path, back, "--output", path, "--label-column", "Theme")[1]
    sheet[2][2], sheet[3][2] = "shipping", "+"
    assert path.read_bytes() == table_bytes(path, sheet)
    assert ((tmp_path / "sheet.old.csv").read_bytes(), "sheet.old.csv" in said) == (before, True)
    assert "Left out" not in said
    fewshot("correct", path, back, "--output", tmp_path / "new.xlsx", "--label-column", "Theme")
    assert (tmp_path / "new.xlsx").read_bytes()[:2] == b"PK"
    assert "is a folder" in fewshot("correct", path, back, "--output", tmp_path, code=2)[1]


def test_a_correction_gives_a_text_several_labels_or_none(fewshot, tmp_path):
    train = write_csv(tmp_path / "train.csv", [("One", "a|b"), ("Two", "a"), ("Three", "b")])
    rows = [("Four", "a", "B; a"), ("Five", "a; b", "ok"), ("Six", "b", "none"), ("Two", "a", "a; c")]
    back = write_csv(tmp_path / "back.csv", rows, "text,prediction,correction")
    fewshot("correct", train, back, "--output", tmp_path / "new.csv")
    labels = ["".join(example.labels) for example in read_file(tmp_path / "new.csv").examples]
    assert labels == ["ab", "ac", "b", "ab", "ab", ""]
    write_csv(back, [("Four", "a", "a; none of these")], "text,prediction,correction")
    assert "on line 2" in fewshot("correct", train, back, "--output", tmp_path / "new.csv", code=2)[1]


def test_tests_whose_mistakes_were_corrected_into_the_examples_are_used_up(fewshot, tmp_path):
    rows = messages(90)
    tests, fresh = rows[10:50], rows[50:]
    back = [(text, label, "billing", label if n < 5 else "") for n, (text, label) in enumerate(tests)]
    files = (
        write_csv(tmp_path / "train.csv", rows[:10]),
        write_csv(tmp_path / "back.csv", back, "text,label,prediction,correction"),
    )
    assert "looks like a test set" in fewshot("correct", *files, "--output", tmp_path / "new.csv")[1]
    reading = read_file(tmp_path / "new.csv")
    assert (len(reading.examples), reading.warnings) == (15, ())
    with (tmp_path / "new.csv").open(encoding="utf-8-sig") as file:
        assert next(csv.reader(file)) == ["text", "label", used_up.COLUMN]

    def origins(rows):
        test = read_file(write_csv(tmp_path / "test.csv", rows)).examples
        return {example.origin for example in used_up.noted(reading.examples, test)[1]}

    assert origins(tests) == origins(tests[:4:-1]) == {Origin.USED_UP}  # with the moved rows, and without
    assert origins(fresh) == {Origin.EXAMPLE}


def test_a_labelled_files_texts_neither_pile_up_in_a_cache_nor_push_others_out():
    cache = ByteCache(100 * 2**20)
    cache.put("example", 0, 2**20)
    with passing_through():
        for number in range(200):
            cache.put(number, number, 2**20)
    assert [key for key in ("example", *range(200)) if cache.get(key) is not None] == [
        "example",
        197,
        198,
        199,
    ]
