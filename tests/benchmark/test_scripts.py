"""The scripts in benchmarks/: their list, and when they measure again."""

import json
import re
from importlib import import_module

import pytest

from benchmarks.__main__ import summaries
from benchmarks.support.cells import cell, parser_for

from ..test_docs import MANUAL


def test_the_manual_and_the_list_name_the_same_benchmarks():
    assert set(re.findall(r"python -m benchmarks\.([\w.]+\w)", MANUAL)) == set(summaries())


@pytest.mark.slow
def test_every_benchmark_can_be_imported():
    for name in summaries():
        assert import_module(f"benchmarks.{name}").__doc__


def test_a_run_measures_afresh_and_resumes_only_its_own_cells(tmp_path):
    results = tmp_path / "results.jsonl"

    def run(value, seeds, *arguments):
        options = parser_for("", "").parse_args(["--data", "", "--results", str(results), *arguments])
        return [cell(options, {"seed": seed}, lambda: {"value": value})["value"] for seed in seeds]

    assert run("old", [1, 2]) == ["old", "old"]
    assert run("new", [1]) == ["new"]
    assert run("resumed", [1, 2], "--resume") == ["new", "resumed"]
    assert [json.loads(line)["value"] for line in results.read_text().splitlines()] == ["new", "resumed"]
