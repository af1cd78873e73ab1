"""fewshot compare, with copies, several labels, a codebook, a pool and an earlier save."""

import csv
import shlex
from pathlib import Path

import pytest

from fewshot_core import HandOver, load
from fewshot_core.app.analyses import variants
from fewshot_core.core.writing.outputs import Output
from fewshot_core.deploy.classifier import open_classifier

from ..support.engine import LABELS, TEXTS

TESTS = [("A small gem.", "positive"), ("It fell apart.", "negative"), ("It is all right.", "neutral")]


@pytest.fixture
def compare(fewshot, tiny_model, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write("train.csv", zip(TEXTS, LABELS, strict=True))
    write("test.csv", TESTS)

    def run(*arguments, methods="knn-c", code=0):
        own = ["--set", f"blend.sentence_model={tiny_model}"] if "blend" in methods else []
        return fewshot("compare", *arguments, "--methods", methods, "--model", tiny_model, *own, code=code)

    return run


def write(name, rows, header=("text", "label")):
    with Path(name).open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([header, *rows])


def test_a_test_row_that_copies_an_example_is_answered_in_its_place_and_not_scored(compare):
    alone = compare("train.csv", "--test", "test.csv", "--json")[0]["methods"]["knn-c"]
    leaky = [TESTS[0], (TEXTS[0].upper(), LABELS[0]), *TESTS[1:]]
    write("leaky.csv", leaky)
    out, err = compare("train.csv", "--test", "leaky.csv", "--json", "--save", "saved")
    found = out["methods"]["knn-c"]
    assert (out["scored"], found["accuracy"]) == ([True, False, True, True], alone["accuracy"])
    assert found["predictions"] == load("saved/knn-c").predict([text for text, _ in leaky]).tolist()
    assert "1 test example is a copy of a training text" in err

    out = compare("train.csv", "--test", "train.csv", "--json")[0]
    assert out["cross_validated"]
    assert (
        out["methods"]["knn-c"]["accuracy"]
        == compare("train.csv", "--json")[0]["methods"]["knn-c"]["accuracy"]
    )


def test_test_rows_of_no_class_are_answered_and_count_against_the_guarantee(compare):
    write("open.csv", [*TESTS, ("What time is the train?", "(none of these)")])
    out = compare("train.csv", "--test", "open.csv", "--json", "--save", "saved")[0]
    assert (out["scored"], len(out["methods"]["knn-c"]["predictions"])) == ([True, True, True, False], 4)
    assert len(open_classifier("saved/knn-c").held_out) == 4


def test_several_labels_give_lists_and_micro_f1(compare):
    write(
        "several.csv",
        [(t, f"{label};long" if len(t) > 20 else label) for t, label in zip(TEXTS, LABELS, strict=True)],
    )
    out = compare("several.csv", "--test", "test.csv", "--json", methods="pv-zero,knn-c")[0]
    found = out["methods"]["knn-c"]
    assert (out["labels"], list(out["skipped"])) == ([[label] for _, label in TESTS], ["pv-zero"])
    hits = sum(label in said for (_, label), said in zip(TESTS, found["predictions"], strict=True))
    assert found["micro_f1"] == pytest.approx(2 * hits / (3 + sum(map(len, found["predictions"]))))
    assert "Micro-F1" in compare("several.csv")[0]
    assert "Use Blend" in compare("several.csv", methods="icl", code=2)[1]


def test_a_codebook_and_a_pool_need_no_examples(compare):
    write("classes.csv", [("Positive", "Praise"), ("Negative", "A complaint")], ("class", "description"))
    write("pool.csv", [(text,) for text in TEXTS], ("text",))
    given = ("--classes", "classes.csv", "--pool", "pool.csv")
    out = compare(*given, "--save", "saved", "--json", methods="knn-c,blend")[0]
    assert (list(out["skipped"]), out["methods"]["blend"]["accuracy"]) == (["knn-c"], None)
    assert load("saved/blend").classes_.tolist() == out["classes"] == ["Negative", "Positive"]
    assert "no score without labelled texts" in compare(*given, methods="blend")[0]

    out = compare(*given, "--test", "test.csv", "--json", methods="blend")[0]
    assert out["labels"] == ["Positive", "Negative", "neutral"]
    out, err = compare("train.csv", *given, "--json")
    assert out["classes"] == ["negative", "neutral", "positive"]
    assert "None of these methods learns from --pool" in err
    assert "or a codebook" in compare(code=2)[1]


def test_a_second_save_keeps_the_rule_and_says_which_texts_it_holds(compare):
    command = ("train.csv", "--test", "test.csv", "--save", "saved")
    compare(*command, methods="pv-zero")
    with Output("saved/pv-zero", is_folder=True) as output:
        HandOver(load("saved/pv-zero"), max_error=0.2).write_to(output)
    err = compare(*command, methods="pv-zero")[1]
    assert HandOver(load("saved/pv-zero")).max_error == 0.2
    assert "now applies to the new model" in err
    assert open_classifier("saved/pv-zero").contents in err


def test_a_save_that_cannot_be_made_is_refused_before_any_work(compare, database):
    assert "train.csv" in compare("train.csv", "--save", "train.csv", code=2)[1]
    with Output("saved/knn-c", is_folder=True):
        assert "Another run is writing" in compare("train.csv", "--save", "saved", code=2)[1]
    assert not database.exists()


def test_the_pages_command_gives_a_variant_the_settings_that_it_has_there(
    compare, fewshot, experiment, tiny_model
):
    varied = variants.vary(
        experiment.with_examples(test=()).with_setup(methods=(), model=tiny_model), "knn-c", "FR-off"
    )
    varied = variants.with_setting(varied, "knn-c", "tau", "9")
    write("train.csv", [(e.row.text, e.label) for e in varied.train])
    command = shlex.split(variants.compare_command(varied).replace("\\\n", ""))
    found = fewshot(*command[1:], "--json")[0]["methods"]
    assert [(own["settings"]["tau"], own["settings"]["use_fr"]) for own in found.values()] == [
        (9, True),
        (5, False),
    ]
