"""The examples of docs/deploying.md run, with a cheaper method in Blend's place."""

import re
import runpy
import shlex
from pathlib import Path

import pytest

from fewshot_core import HandOver, load

from ..support.messages import messages, write_csv

PAGE = (Path(__file__).parents[2] / "docs" / "deploying.md").read_text(encoding="utf-8")
ROWS = messages(40)
TRAIN, TEST, POOL = ROWS[:8], ROWS[8:16], [text for text, _ in ROWS[16:]]


def block(language):
    return re.search(rf"```{language}\n(.*?)```", PAGE, re.DOTALL)[1]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_the_commands_run(fewshot, tmp_path):
    write_csv(tmp_path / "pool.csv", [[text] for text in POOL], "text")
    write_csv(tmp_path / "train.csv", TRAIN)
    write_csv(tmp_path / "test.csv", TEST)
    for line in block("console").replace("blend", "majority").splitlines():
        fewshot(*shlex.split(line)[1:])
    assert (tmp_path / "student" / "model.onnx").is_file()


def test_the_python_example_runs(tmp_path):
    code = block("python").replace("Blend()", "Majority()")
    (tmp_path / "example.py").write_text("from fewshot_core.methods.baselines import Majority\n" + code)
    values = [*zip(*TRAIN, strict=True), *zip(*TEST, strict=True), POOL]
    names = "texts", "labels", "test_texts", "test_labels", "pool"
    runpy.run_path("example.py", dict(zip(names, values, strict=True)))
    assert HandOver(load("saved")).max_error == 0.05
    assert (tmp_path / "student" / "model.onnx").is_file()
