"""A labelled file comes back with a column of corrections."""

import pytest

from fewshot_core.core.cache import ByteCache, passing_through
from fewshot_core.labelling.corrections import near_misses
from fewshot_core.readers import read_file

from ..support.messages import write_csv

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
    assert (tmp_path / "new.csv").read_text().startswith("text,id,label")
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
