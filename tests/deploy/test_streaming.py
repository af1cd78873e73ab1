"""Labelling a long file: it is never held whole, and an interrupted run goes on."""

import tracemalloc

import pytest

from fewshot_core.core.errors import FewshotError
from fewshot_core.core.writing.outputs import Output
from fewshot_core.deploy import file_labelling
from fewshot_core.deploy.classifier import Classifier
from fewshot_core.deploy.file_labelling import Labelling
from fewshot_core.deploy.rule import Rule
from fewshot_core.methods.base import Method
from fewshot_core.readers import Columns, streaming
from fewshot_core.readers.streaming import stream_texts

from ..support.messages import WORDS, messages, write_csv
from .scripted import Scripted


@pytest.fixture
def short_start(monkeypatch):
    monkeypatch.setattr(streaming, "START_BYTES", 2000)


def test_memory_does_not_grow_with_the_rows(tmp_path, short_start, monkeypatch):
    monkeypatch.setattr(file_labelling, "_DRIFT_SAMPLE", 100)

    def peak(rows):
        path = write_csv(tmp_path / "long.csv", ([n, f"a 0.9000 b {n:07}"] for n in range(rows)), "id,text")
        tracemalloc.start()
        try:
            run = Labelling(Classifier(Scripted(), Rule()), stream_texts(path, Columns(), WORDS))
            assert sum(len(piece.entries) for piece in run.pieces()) == rows
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    peak(100)  # imports
    assert peak(2000) < 1.2 * peak(500)


@pytest.fixture
def answered(monkeypatch):
    """How many rows each call was given. A "stop" in the list makes the third call fail."""
    calls, predict = [], Method.predict_proba

    def counting(self, rows):
        if len(rows) == 1:  # the probe by which a broken model is found
            return predict(self, rows)
        if calls[:1] == ["stop"] and len(calls) == 3:
            calls.clear()
            raise FewshotError("Memory ran out.")
        calls.append(len(rows))
        return predict(self, rows)

    monkeypatch.setattr(Method, "predict_proba", counting)
    return calls


@pytest.mark.parametrize("rule", [[], ["--max-error", 0.1]])
def test_an_interrupted_run_resumes_and_ends_as_a_whole_one_does(fewshot, saved, tmp_path, answered, rule):
    file, output = write_csv(tmp_path / "new.csv", messages(200, 1)), tmp_path / "out" / "labelled.csv"
    command = "predict", saved, file, "--output", output, *rule, "--json"
    expected, whole = fewshot(*command)[0], output.read_bytes()
    answered[:] = ["stop"]
    fewshot(*command, code=2)
    with output.with_name("labelled.csv.resume").open("a") as log:
        log.write('{"decisions": [[[0.')  # as a kill would leave it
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
        command += ["--max-error", 0.1]
    fewshot(*command)
    assert sum(answered) == 200


def test_a_second_run_on_one_output_is_refused_and_leaves_the_log_alone(fewshot, saved, tmp_path, answered):
    first, second = (write_csv(tmp_path / f"{seed}.csv", messages(200, seed)) for seed in (1, 2))
    output = tmp_path / "labelled.csv"
    answered[:] = ["stop"]
    fewshot("predict", saved, first, "--output", output, code=2)
    with Output(output):
        assert "Another run is writing" in fewshot("predict", saved, second, "--output", output, code=2)[1]
    assert "Resuming after 128" in fewshot("predict", saved, first, "--output", output)[1]
