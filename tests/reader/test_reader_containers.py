"""Archives, Parquet and the workbooks that are not .xlsx. All examples are model-written."""

import gzip
import json
from datetime import datetime
from pathlib import Path

import pytest

from fewshot_core.core.errors import InputError
from fewshot_core.readers import read_examples, read_file

from .support import ods, pairs, parquet, read_pairs, texts_in, workbook, zipped

BOTH = [("Café was fine", "good"), ("Cold soup", "bad")]
ROWS = [("text", "label"), *BOTH]
CSV = "\n".join(map(",".join, ROWS)).encode()
CLASSES = {
    "features": {"label": {"names": ["bad", "good"], "_type": "ClassLabel"}, "text": {"dtype": "string"}}
}
FILES = {
    "gzip": gzip.compress(CSV),
    "one file in a zip": zipped({"export/all.csv": CSV, "__MACOSX/export/._all.csv": b"\0\5"}),
    "a workbook in a zip": zipped({"all.xlsx": workbook(Data=ROWS)}),
    "folders": zipped({"good/": "", "good/1": BOTH[0][0], "bad/1.txt": BOTH[1][0].encode("utf-16")}),
    "folders from Windows": zipped({f"all\\{label}\\1.txt": text for text, label in BOTH}),
    "ods": ods(ROWS),
    "parquet with named classes": parquet(
        {"text": [text for text, _ in BOTH], "label": [1, 0], "seen": [[datetime(2026, 1, 2)] * 2, None]},
        {"huggingface": json.dumps({"info": CLASSES})},
    ),
}


@pytest.mark.parametrize("kind", FILES)
def test_containers_give_examples_and_texts(kind, tmp_path):
    reading = read_examples(FILES[kind])
    assert (pairs(reading), reading.warnings) == (BOTH, ())
    assert texts_in(tmp_path, FILES[kind]) == [text for text, _ in BOTH]


def test_an_xls_workbook_with_a_hidden_sheet_and_a_merged_label():
    reading = read_file(Path(__file__).parent / "exports" / "merged.xls")
    assert pairs(reading) == [("Café was fine", "good"), ("Quick service", "good"), ("Cold soup", "0")]
    assert not reading.warnings


def test_dates_and_carriage_returns_in_a_workbook():
    source = workbook(Data=[("text", "label", "day"), ("two_x000D_\nlines", "a", datetime(2026, 1, 2))])
    assert read_examples(source).examples[0].row.as_dict() == {"text": "two\nlines", "day": "2026-01-02"}


def test_of_split_folders_train_is_read_and_the_rest_named():
    files = {f"set/train/{label}/1.txt": text for text, label in BOTH}
    reading = read_examples(zipped(files | {"set/README.txt": "About", "set/test/bad/1.txt": "Late"}))
    assert pairs(reading) == BOTH
    assert '"set/README.txt" and "set/test/bad/1.txt"' in reading.warnings[0]


def test_loose_files_are_texts_without_labels(tmp_path):
    source = zipped({"inbox/1.txt": "Hi, my card broke", "inbox/2.txt": "Hello:\nwhere is it?"})
    assert texts_in(tmp_path, source) == ["Hi, my card broke", "Hello:\nwhere is it?"]
    with pytest.raises(InputError, match="a folder per class"):
        read_examples(source)


def test_compressed_sentences_are_not_split_at_their_commas(tmp_path):
    lines = ["Hi, my card broke", "Hi, where is it?", "Hello, I was charged twice"]
    assert texts_in(tmp_path, gzip.compress("\n".join(lines).encode()), "inbox.txt.gz") == lines


def test_a_numbered_class_without_a_name_is_no_label():
    source = parquet(
        {"text": ["one", "two"], "label": [-1, 0]}, {"huggingface": json.dumps({"info": CLASSES})}
    )
    assert read_pairs(source) == [("two", "bad")]


@pytest.mark.parametrize(
    ("source", "message"),
    [
        (zipped({"train.csv": CSV, "test.csv": CSV}), '"train.csv" and "test.csv". Unpack it'),
        (zipped({}), "holds nothing"),
        (zipped({"[Content_Types].xml": "", "word/document.xml": ""}), "Word"),
        (zipped({"[Content_Types].xml": "", "ppt/presentation.xml": ""}), "no workbook"),
        (gzip.compress(CSV)[:-12], "cut short"),
    ],
    ids=["two tables", "empty", "Word", "slides", "half a gzip"],
)
def test_archives_that_are_refused(source, message):
    with pytest.raises(InputError, match=message):
        read_examples(source)
