"""The `fewshot` command."""

import csv
import json
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from fewshot_core.app import starters as starter_tasks
from fewshot_core.core.errors import FewshotError
from fewshot_core.methods.base import Method

ROOT = Path(__file__).parents[2]
INPUTS = ROOT / "tests" / "reader" / "inputs"
EXPECTED = json.loads((INPUTS / "expected.json").read_text(encoding="utf-8"))
CLEAN = INPUTS / "clean.csv"


@pytest.fixture
def compare(fewshot, tiny_model):
    def run(*arguments, train=CLEAN, code=0):
        tuning = ["--set", "consprompt.steps=3", "--set", f"consprompt.sentence_model={tiny_model}"]
        tuning += ["--set", f"blend.sentence_model={tiny_model}"]
        quick = [] if "--methods" in arguments else tuning
        return fewshot("compare", train, "--model", tiny_model, *quick, *arguments, code=code)

    return run


@pytest.mark.parametrize("name", EXPECTED)
def test_inspect_reads_every_sample(fewshot, name):
    expected = EXPECTED[name]
    if "error" in expected:
        out, err = fewshot("inspect", INPUTS / name, "--json", code=2)
        assert (out, err[:7]) == ("", "Error: ")
        return
    result, _ = fewshot("inspect", INPUTS / name, "--json")
    assert result["examples"] == expected["examples"]
    assert sum(result["labels"].values()) == len(expected["examples"])
    assert result["warnings"] or not expected.get("warns")


def test_inspect_prints_text_literally(fewshot, tmp_path):
    (tmp_path / "odd.csv").write_text("text,label\n[bold]loud[/bold] \x1b[31m,a\nquiet one,b\n")
    out, _ = fewshot("inspect", tmp_path / "odd.csv")
    assert "[bold]loud[/bold]" in out
    assert "\x1b" not in out


@pytest.mark.parametrize("arguments", [["--help"], ["compare", "--help"], ["inspect", str(CLEAN)]])
def test_help_and_inspect_import_nothing_heavy(arguments):
    command = [sys.executable, "-X", "importtime", "-m", "ui.console", *arguments]
    imports = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, check=True).stderr
    modules = {line.rpartition("|")[2].strip() for line in imports.splitlines()}
    assert "typer" in modules
    assert modules.isdisjoint({"torch", "gradio", "sklearn"})


def test_compare_answers_every_test_row_in_order_and_saves_what_predict_reads(compare, fewshot, tmp_path):
    test = tmp_path / "test.csv"
    test.write_text("text,label\nWhere is my box,shipping\nRefund me,Billing\nWhere is my box,shipping\n")
    result, _ = compare("--test", test, "--save", tmp_path / "saved", "--set", "knn-c.lambda=0.2", "--json")
    assert result["classes"] == ["account", "billing", "shipping"]
    assert list(result["methods"]) == ["pv-zero", "icl", "knn-c", "consprompt", "blend"]
    assert result["methods"]["knn-c"]["settings"]["lam"] == 0.2
    assert result["methods"]["icl"]["settings"]["demo_sets"] == 4
    for name, scores in result["methods"].items():
        probabilities = np.array(scores["probabilities"])
        assert scores["predictions"] == [result["classes"][best] for best in probabilities.argmax(axis=1)]
        right = np.array(scores["predictions"]) == ["shipping", "billing", "shipping"]
        assert (
            scores["accuracy_interval"][0]
            <= scores["accuracy"]
            == right.mean()
            <= scores["accuracy_interval"][1]
        )
        again, _ = fewshot("predict", tmp_path / "saved" / name, test, "--json")
        np.testing.assert_allclose(again["probabilities"], probabilities, atol=1e-4)


def test_compare_cross_validates_without_a_test_file(compare):
    result, _ = compare("--methods", "knn-c,majority", "--shots", "3", "--json")
    assert result["cross_validated"]
    assert len(result["methods"]["knn-c"]["predictions"]) == 9
    out, err = compare("--methods", "pv-zero,icl")
    assert "4 demo sets" in out or "3 demo sets" in out
    assert "{text} This is about {mask}." in err


def test_numbered_classes_skip_only_the_methods_that_need_words(compare, tmp_path):
    train = tmp_path / "numbers.csv"
    train.write_text("text,label\n" + "".join(f"Order {n} went well enough,{n % 2}\n" for n in range(8)))
    result, _ = compare("--json", train=train)
    assert list(result["methods"]) == ["knn-c", "blend"]
    assert list(result["skipped"]) == ["pv-zero", "icl", "consprompt"]
    assert any("label word" in warning for warning in result["warnings"])


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--template", "{text} It was."], "has no {mask}"),
        (["--template", "{text} {mask} {mask}"], "has 2 masks"),
        (["--label-word", "billing=money"], 'no label word for "account", "shipping"'),
        ([f"--label-word={c}=money" for c in ("account", "billing", "shipping")], "same label word"),
        (["--label-word", "sales=money"], "which is no class"),
        (["--label-word", "money"], "CLASS=WORD"),
        (["--model", "not a/model/at all"], "was not found"),
        (["--methods", "svm"], "Choose among pv-zero"),
        (["--set", "knn-c.k=0"], "from 1 to 256"),
        (["--set", "knn-c.colour=red"], "Its settings are"),
        (["--set", "tau"], "METHOD.OPTION=VALUE"),
        (["--shots", "1"], "too few examples to hold any out"),
        (["--test", "missing.csv"], "There is no file"),
        (["--label-column", "kind"], "There is no column"),
    ],
)
def test_bad_input_exits_with_2_and_the_cause(compare, arguments, cause):
    out, err = compare(*arguments, code=2)
    assert out == ""
    assert cause in err


def test_predict_keeps_every_row_and_column_and_writes_no_formula(compare, fewshot, tmp_path):
    compare("--methods", "pv-zero", "--save", tmp_path)
    texts = tmp_path / "texts.csv"
    texts.write_text("id,message,balance\n7,=SUM(A1:A9) is on my bill,-5\n8,Where is my parcel now,3\n")
    fewshot("predict", tmp_path / "pv-zero", texts, "--output", tmp_path / "out.csv")
    header, *rows = csv.reader((tmp_path / "out.csv").read_text(encoding="utf-8-sig").splitlines())
    assert header == ["id", "message", "balance", "prediction", "confidence", "off_topic", "handed_over"]
    assert [row[:3] for row in rows] == [
        ["7", "'=SUM(A1:A9) is on my bill", "-5"],
        ["8", "Where is my parcel now", "3"],
    ]

    lines = ["Hi, my card broke", "Hello, where is it", "Hi, help me now"]
    texts.with_suffix(".txt").write_text("\n".join(lines))
    out, _ = fewshot("predict", tmp_path / "pv-zero", texts.with_suffix(".txt"))
    assert [row[0] for row in csv.reader(out.splitlines()[1:])] == lines
    assert "holds no saved classifier" in fewshot("predict", tmp_path, texts, code=2)[1]


def test_a_labelled_file_can_be_labelled_again_without_a_clash_of_names(compare, fewshot, tmp_path):
    compare("--methods", "majority", "--save", tmp_path)
    texts = tmp_path / "texts.csv"
    texts.write_text("text,Confidence\nWhere is my parcel,high\n")
    for _ in range(2):
        fewshot("predict", tmp_path / "majority", texts, "--output", texts)
    header = texts.read_text(encoding="utf-8-sig").splitlines()[0]
    ours = [
        f"{name}_{n}" for n in (2, 3) for name in ("prediction", "confidence", "off_topic", "handed_over")
    ]
    assert header.split(",") == ["text", "Confidence", *ours]


def test_predict_reads_a_long_text_to_its_end(compare, fewshot, tmp_path):
    compare("--methods", "pv-zero", "--save", tmp_path)
    texts = tmp_path / "texts.csv"
    texts.write_text(
        "\n".join(["text", *("late again " * 600 + end for end in ("I loved it", "What a waste"))])
    )
    printed, _ = fewshot("predict", tmp_path / "pv-zero", texts, "--json")
    assert printed["warnings"] == []
    assert printed["probabilities"][0] != pytest.approx(printed["probabilities"][1], abs=1e-6)


def test_a_run_is_a_session_that_can_be_shown_exported_deleted_and_imported(compare, fewshot, tmp_path):
    result, _ = compare("--methods", "icl,knn-c", "--json")
    (listed,) = fewshot("sessions", "list", "--json")[0]["sessions"]
    assert listed["accuracy"] == {name: scores["accuracy"] for name, scores in result["methods"].items()}
    assert "clean.csv" in fewshot("sessions", "list")[0]
    assert "This is about {mask}." in fewshot("sessions", "show", 1)[0]
    shown = fewshot("sessions", "show", 1, "--json")[0]
    fewshot("sessions", "export", 1, tmp_path / "run.zip")
    fewshot("sessions", "delete", 1)
    assert "no session 1" in fewshot("sessions", "show", 1, code=2)[1]
    assert fewshot("sessions", "import", tmp_path / "run.zip", "--json")[0] == {"id": 2}
    imported = fewshot("sessions", "show", 2, "--json")[0]
    for fit in (*imported["fits"].values(), *shown["fits"].values()):
        del fit["key"], fit["map"]  # an import's fits have keys of their own
    assert (imported["train"], imported["fits"]) == (shown["train"], shown["fits"])


def test_warm_fits_the_starter_tasks(fewshot, tiny_model, experiment, database, monkeypatch):
    small = replace(starter_tasks.starters()["reviews"], experiment=experiment)
    monkeypatch.setattr(starter_tasks, "starters", lambda: {"reviews": small})
    monkeypatch.setattr(
        "fewshot_core.explain.umap_client.UmapClient.project", lambda _, points, seed: points[:, :2]
    )
    monkeypatch.setattr("fewshot_core.cli.warm._download_other_models", lambda: None)
    out, _ = fewshot("warm", "--model", tiny_model)
    assert out.startswith("Review sentiment: PV-Zero")
    assert len(list(database.parent.glob("*.fits/*/classifier.json"))) == 4


def test_an_interrupted_predict_keeps_its_rows_and_the_earlier_output(
    compare, fewshot, tmp_path, monkeypatch
):
    compare("--methods", "majority", "--save", tmp_path)
    texts, output = tmp_path / "texts.csv", tmp_path / "out.csv"
    texts.write_text("text\n" + "".join(f"Where is parcel {n} now\n" for n in range(150)))
    command = ("predict", tmp_path / "majority", texts, "--output", output)
    fewshot(*command)
    whole = output.read_bytes()
    assert len(whole.splitlines()) == 151
    assert not (tmp_path / "out.csv.partial").exists()

    predict = Method.predict_proba

    def fails_in_the_second_batch(self, rows):
        if "parcel 64 " in rows[0].text:
            raise FewshotError("Memory ran out.")
        return predict(self, rows)

    monkeypatch.setattr(Method, "predict_proba", fails_in_the_second_batch)
    fewshot(*command, code=2)
    assert output.read_bytes() == whole
    assert (tmp_path / "out.csv.partial").read_bytes().splitlines() == whole.splitlines()[:65]
