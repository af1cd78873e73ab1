"""Labelling a long file: it is never held whole, and an interrupted run goes on."""

import csv
import io
import json
import tracemalloc

import pytest

from fewshot_core.core.errors import FewshotError
from fewshot_core.deploy.file_labelling import Labelling
from fewshot_core.methods.base import Method
from fewshot_core.methods.baselines import Majority
from fewshot_core.readers import Columns, streaming
from fewshot_core.readers.streaming import TextStream, stream_texts
from fewshot_core.readers.unlabelled import read_texts

from ..support.messages import WORDS, messages, write_csv

RECORDS = [{"id": str(n), "message": f'{text}, "café"'} for n, (text, _) in enumerate(messages(300))]


def table(delimiter, records=RECORDS):
    writer = csv.DictWriter(content := io.StringIO(), list(records[0]), delimiter=delimiter)
    writer.writeheader()
    writer.writerows(records)
    return content.getvalue()


STREAMED = {
    "commas.csv": table(",").encode("utf-8-sig"),
    "broken_lines.csv": table(";", [{**r, "message": r["message"] + "\nThanks"} for r in RECORDS]).encode(),
    "tabs.tsv": (table("\t") + "\n300\t\n").encode(),
    "records.jsonl": "\n".join(map(json.dumps, RECORDS)).encode(),
    "lines.txt": "\n\n".join(text for text, _ in messages(300)).encode(),
}
READ_WHOLE = {
    "ragged.csv": (table(",") + "300,Hi, it is late\n").encode(),
    "new_key.jsonl": "\n".join(map(json.dumps, [*RECORDS, {"message": "Hi", "x": "y"}])).encode(),
    "windows.csv": table(",").replace("café", "cafe").encode() + "300,Où est mon café\n".encode("cp1252"),
    "array.json": json.dumps(RECORDS, indent=1).encode(),
}


@pytest.fixture
def short_start(monkeypatch):
    monkeypatch.setattr(streaming, "START_BYTES", 2000)


@pytest.mark.parametrize("name", [*STREAMED, *READ_WHOLE])
def test_a_stream_gives_what_reading_the_whole_file_does(name, tmp_path, short_start, monkeypatch):
    (path := tmp_path / name).write_bytes((STREAMED | READ_WHOLE)[name])
    whole, read = TextStream.of(read_texts(path, Columns(), WORDS)), []
    monkeypatch.setattr(streaming, "read_texts", lambda *given: read.append(given[0]) or read_texts(*given))
    stream = stream_texts(path, Columns(), WORDS)
    assert list(stream.entries()) == list(whole.entries())
    assert (stream.header, stream.count, stream.warnings) == (whole.header, whole.count, whole.warnings)
    assert (path in read) == (name in READ_WHOLE)


def test_memory_does_not_grow_with_the_rows(tmp_path, short_start):
    method = Majority().fit(*zip(*messages(4), strict=True))

    def peak(rows):
        path = write_csv(
            tmp_path / "long.csv", ([n, f"Where is parcel {n} now"] for n in range(rows)), "id,text"
        )
        tracemalloc.start()
        try:
            run = Labelling(method, stream_texts(path, Columns(), WORDS))
            assert sum(len(piece.probabilities) for piece in run.pieces(lambda _: None)) == rows
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    peak(300)  # imports
    assert peak(4000) < 1.2 * peak(1000)


@pytest.fixture
def answered(monkeypatch):
    """How many rows each call was given. A "stop" in the list makes the third call fail."""
    calls, predict = [], Method.predict_proba

    def counting(self, rows):
        if calls[:1] == ["stop"] and len(calls) == 3:
            calls.clear()
            raise FewshotError("Memory ran out.")
        calls.append(len(rows))
        return predict(self, rows)

    monkeypatch.setattr(Method, "predict_proba", counting)
    return calls


def test_an_interrupted_run_resumes_and_ends_as_a_whole_one_does(fewshot, saved, tmp_path, answered):
    file, output = write_csv(tmp_path / "new.csv", messages(200, 1)), tmp_path / "out" / "labelled.csv"
    command = "predict", saved, file, "--output", output, "--hand-over", "--json"
    expected, whole = fewshot(*command)[0], output.read_bytes()
    answered[:] = ["stop"]
    fewshot(*command, code=2)
    with output.with_name("labelled.csv.resume").open("a") as log:
        log.write('{"probabilities": [[0.')  # as a kill would leave it
    result, err = fewshot(*command)
    assert answered == [64, 8]
    assert "Resuming after 128 of 200 rows" in err
    assert (result, output.read_bytes()) == (expected, whole)
    assert list(output.parent.iterdir()) == [output]


@pytest.mark.parametrize("change", ["file", "classifier", "rule"])
def test_a_run_starts_again_when_anything_has_changed(fewshot, classifier, saved, tmp_path, answered, change):
    file = write_csv(tmp_path / "new.csv", messages(200, 1))
    command = ["predict", saved, file, "--output", tmp_path / "labelled.csv"]
    answered[:] = ["stop"]
    fewshot(*command, code=2)
    if change == "file":
        write_csv(file, messages(200, 2))
    elif change == "classifier":
        classifier.fit(*zip(*messages(20), strict=True)).save(saved)
    else:
        command.append("--hand-over")
    fewshot(*command)
    assert sum(answered) == 200
