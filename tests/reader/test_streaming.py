"""A long file is read in blocks, and gives just what reading it whole does."""

import json

import pytest

from fewshot_core.core.errors import InputError
from fewshot_core.readers import streaming
from fewshot_core.readers.streaming import TextStream, stream_texts
from fewshot_core.readers.unlabelled import read_texts

from .support import delimited

TEXTS = [f'Parcel {n} is late, and the café said "wait"' if n % 40 else "" for n in range(1, 200)]
ROWS = [("id", "message"), *enumerate(TEXTS)]
RECORDS = [{"id": number, "message": text} for number, text in ROWS[1:]]
CSV = delimited(ROWS)
STREAMED = {
    "commas.csv": CSV.encode("utf-8-sig"),
    "windows.csv": CSV.encode("cp1252"),
    "unicode.txt": delimited(ROWS, delimiter="\t").encode("utf-16"),
    "title.csv": f"Export of Monday\n\n{CSV}".encode(),
    "broken_lines.csv": delimited([ROWS[0], *((n, f"{t}\n\nThanks,\nAnn") for n, t in ROWS[1:])]).encode(),
    "irregular.csv": f"{CSV}id,message\n300,Hi, it is late\n301,\"Open quote\n302,'@shop hello\n".encode(),
    "survey.csv": delimited(
        [("Timestamp", "Why did you write?"), *(("3/4/2026", t) for t in TEXTS)]
    ).encode(),
    "one_column.csv": delimited([[text] for text in TEXTS]).encode(),
    "records.jsonl": "\n".join(map(json.dumps, [*RECORDS, {"message": "Hi", "new": {"key": 1}}])).encode(),
    "lines.txt": "\n\n".join(TEXTS).replace(",", "").encode(),
}
READ_WHOLE = {
    "windows_at_the_end.csv": (CSV.replace("café", "cafe") + "300,Où est mon café\n").encode("cp1252"),
    "array.json": json.dumps(RECORDS, indent=1).encode(),
}


@pytest.fixture(autouse=True)
def short_blocks(monkeypatch):
    monkeypatch.setattr(streaming, "START_BYTES", 1500)


@pytest.mark.parametrize("name", [*STREAMED, *READ_WHOLE])
def test_a_stream_gives_what_reading_the_whole_file_does(name, tmp_path, monkeypatch):
    (path := tmp_path / name).write_bytes((STREAMED | READ_WHOLE)[name])
    whole, read = TextStream.of(read_texts(path)), []
    monkeypatch.setattr(streaming, "read_texts", lambda *given: read.append(given[0]) or read_texts(*given))
    stream = stream_texts(path)
    assert list(stream.entries()) == list(whole.entries())
    assert (stream.header, stream.count, stream.summary) == (whole.header, whole.count, whole.summary)
    assert sorted(stream.warnings) == sorted(whole.warnings)
    assert (path in read) == (name in READ_WHOLE)


def test_a_fault_far_down_a_file_too_large_to_read_whole_is_named(tmp_path, monkeypatch):
    monkeypatch.setattr(streaming, "MAX_FILE_BYTES", 0)
    (path := tmp_path / "long.jsonl").write_text("\n".join([*map(json.dumps, RECORDS), '{"id": 3,,']))
    with pytest.raises(InputError, match="line 200"):
        stream_texts(path)
