"""Paired tests, the tables that a benchmark writes, and when a kept result still stands."""

import csv
import json
import sys

import numpy as np
import pytest
from scipy.stats import ttest_rel

from fewshot_core.benchmark.paired import paired_gap
from fewshot_core.benchmark.results import CellResult
from fewshot_core.benchmark.tables import as_latex, compared
from fewshot_core.cli.shared.parsing import parse_method_names, parse_settings
from fewshot_core.core.errors import InputError
from fewshot_core.methods.registry import methods

from .test_benchmark import data  # noqa: F401 (a fixture)

PLUG_IN = """
import numpy as np
from fewshot_core.plugins import Description, Method

class Mine(Method):
    description = Description("mine", "Mine", "Always gives one answer.")

    def answer(self, rows):
        return np.array([{answer} for row in rows])
"""


def runs(variant, correct, task="task"):
    return [
        CellResult(
            "", task, variant, 16, seed, "own", len(own), own.mean(), 0, 0, 0, "", {}, None, own.tolist()
        )
        for seed, own in enumerate(np.asarray(correct, int))
    ]


def test_with_one_split_it_is_the_paired_t_test_over_rows():
    first, second = (np.random.default_rng(0).random((2, 1, 80)) < [[[0.8]], [[0.6]]]).astype(int)
    gap, chance = paired_gap(runs("a", first), runs("b", second))
    assert (gap, chance) == pytest.approx(
        (first.mean() - second.mean(), ttest_rel(first[0], second[0]).pvalue)
    )
    assert paired_gap(runs("a", first), runs("b", first)) == (0, 1)


@pytest.mark.parametrize(("by_split", "by_row"), [(0.4, 0), (0, 1), (0.3, 1)])
def test_equal_methods_seldom_differ_whichever_of_splits_and_rows_is_lucky(by_split, by_row):
    rng = np.random.default_rng(0)

    def method():
        luck = by_split * rng.normal(size=(5, 1)) + by_row * rng.normal(size=200)
        return runs("any", luck + (1 - by_row) * rng.normal(size=(5, 200)) > -0.5)

    assert np.mean([paired_gap(method(), method())[1] < 0.05 for _ in range(300)]) <= 0.07


def test_latex_keeps_names_as_text_and_stars_what_differs():
    good, poor = np.ones((2, 40)), np.tile([0, 1], (2, 20))
    latex = as_latex(compared([*runs("icl", poor, "R&D_1"), *runs("knn-c@x", good, "R&D_1")], "icl"))
    assert r"Method & R\&D\_1 \\" in latex
    assert r"icl & $50.0 \pm 0.0$ \\" in latex
    assert r"knn-c@x & $100.0 \pm 0.0^{*}$ \\" in latex


def test_a_variant_has_one_meaning_however_it_is_spelled():
    names = parse_method_names("KNN-C@no-fr, knn-c@no-fr, knn-c@FR-off, knn-c@mine")
    assert names == ("knn-c@no-fr", "knn-c@FR-off", "knn-c@mine")
    assert parse_settings(["knn-c.k=2", "knn-c@no-fr.tau=1", "knn-c@mine.k=3"], names, ()) == {
        "knn-c@no-fr": {"k": 2, "use_fr": False, "tau": 1},
        "knn-c@FR-off": {"k": 2, "use_fr": False},
        "knn-c@mine": {"k": 3},
    }
    with pytest.raises(InputError, match="written as knn-c@no-fr"):
        parse_method_names("knn-c/no-fr")


@pytest.fixture
def command(data, tiny_model):  # noqa: F811
    options = ["--shots", "2", "--splits", "2", "--model", tiny_model, "--results", data / "results.jsonl"]
    return ["benchmark", "--data", data, "--tasks", "sst2", "--json", *options]


def test_tables_are_written_and_no_file_of_the_users_is_lost(fewshot, command, tmp_path):
    table, paper, own = tmp_path / "table.csv", tmp_path / "table.tex", tmp_path / "sst2" / "train.jsonl"
    paper.write_text("my own table")
    command += ["--methods", "pv-zero,majority", "--against", "majority"]
    out, err = fewshot(*command, "--output", table, "--output", paper)
    first, second = csv.DictReader(table.read_text("utf-8-sig").splitlines())
    assert (first["against"], second["p_value"]) == ("majority", "")
    assert float(first["p_value"]) == pytest.approx(out["results"][0]["p_value"])
    assert "differs from majority" in paper.read_text()
    assert (tmp_path / "table.old.tex").read_text() == "my own table"
    assert "kept as" in err

    before = own.read_bytes()
    assert "holds something else" in fewshot(*command, "--results", own, code=2)[1]
    assert own.read_bytes() == before
    assert "is not being run" in fewshot(*command, "--against", "icl", code=2)[1]


def test_a_results_file_that_spells_a_variant_with_a_slash_is_resumed(fewshot, command, tmp_path):
    results = tmp_path / "results.jsonl"
    command += ["--methods", "knn-c@no-ans-fr"]
    first = fewshot(*command)[0]
    respelled = results.read_text().replace("knn-c@", "knn-c/")
    results.write_text(respelled)
    assert fewshot(*command)[0] == first
    assert results.read_text() == respelled


def test_a_plug_ins_result_is_made_again_once_its_code_has_changed(fewshot, command, tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    right, wrong = "[0.1, 0.9] if int(row.text[-2]) % 2 else [0.9, 0.1]", "[0.9, 0.1]"
    for answer, mean, kept in ((wrong, 0.5, 2), (wrong, 0.5, 2), (right, 1.0, 4)):
        (tmp_path / "my_method.py").write_text(PLUG_IN.format(answer=answer))
        monkeypatch.delitem(sys.modules, "my_method", raising=False)
        monkeypatch.setitem(methods(), "mine", __import__("my_method").Mine)
        assert fewshot(*command, "--methods", "mine")[0]["results"][0]["mean"] == mean
        assert len(list(map(json.loads, (tmp_path / "results.jsonl").read_text().splitlines()))) == kept
