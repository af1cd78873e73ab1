"""The wheel, used from outside the checkout."""

import json
import os
import runpy
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

import fewshot_core

ROOT = Path(__file__).parents[1]
SOURCES = ("pyproject.toml", "setup.py", "requirements.txt", "README.md", "fewshot_core", "ui", "data")

SCRIPT = """
import sys, fewshot_core
from fewshot_core.ui.console import main
from fewshot_core.ui.page import build_page
from fewshot_core.core.resources import bundled, default_database
from fewshot_core.app.lab import Lab
from fewshot_core.app.starters import starters
assert fewshot_core.__file__.startswith(sys.path[1]) and str(bundled("tasks")).startswith(sys.path[1])
assert len(starters()) == len(list(bundled("tasks").glob("*.json"))) > 0
build_page(Lab(default_database()))
assert "torch" not in sys.modules, "the page must be up before torch is imported"
main()
"""


@pytest.mark.slow
def test_the_wheel_holds_one_whole_package_that_works_by_itself(tmp_path, tiny_model):
    source, site = tmp_path / "source", tmp_path / "site"
    source.mkdir()
    for name in SOURCES:
        (shutil.copytree if (ROOT / name).is_dir() else shutil.copy)(ROOT / name, source / name)
    build = "from setuptools.build_meta import build_wheel; build_wheel('..')"
    subprocess.run([sys.executable, "-c", build], cwd=source, check=True, capture_output=True)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        wheel.extractall(site)
        shipped = {name for name in wheel.namelist() if ".dist-info/" not in name}
    expected = {
        path.relative_to(ROOT).as_posix()
        if folder == "fewshot_core"
        else f"fewshot_core/{path.relative_to(ROOT).as_posix()}"
        for folder in SOURCES[4:]
        for path in (ROOT / folder).rglob("*.*")
        if "__pycache__" not in path.parts
    }
    assert shipped == expected

    examples = ROOT / "tests" / "reader" / "inputs" / "clean.csv"
    command = [
        sys.executable,
        "-c",
        SCRIPT,
        "compare",
        examples,
        "--methods",
        "knn-c",
        "--model",
        tiny_model,
        "--json",
    ]
    run = subprocess.run(
        command, cwd=tmp_path, env={**os.environ, "PYTHONPATH": str(site)}, capture_output=True, text=True
    )
    assert run.returncode == 0, run.stderr
    assert len(json.loads(run.stdout)["methods"]["knn-c"]["predictions"]) == 12


def test_an_install_on_an_intel_mac_stops_at_once_with_the_reason(monkeypatch):
    monkeypatch.setattr("setuptools.setup", lambda: pytest.fail("the install went on"))
    monkeypatch.setattr("platform.machine", lambda: "x86_64")
    with monkeypatch.context() as mac, pytest.raises(SystemExit, match="no build for Intel Macs"):
        mac.setattr(sys, "platform", "darwin")
        runpy.run_path(ROOT / "setup.py")


@pytest.mark.slow
def test_redirected_output_is_utf_8_whatever_the_consoles_encoding(tmp_path):
    (tmp_path / "odd.csv").write_text("text,label\n日本語のテキスト,a\nnaïve text,b\n", encoding="utf-8")
    command = [sys.executable, "-m", "ui.console", "inspect", tmp_path / "odd.csv"]
    printed = subprocess.check_output(command, cwd=ROOT, env={**os.environ, "PYTHONIOENCODING": "cp1252"})
    assert "日本語のテキスト" in printed.decode("utf-8")


def test_every_public_name_is_an_attribute_of_the_package():
    for name in (*fewshot_core.__all__, "examples", "plots", "plugins"):
        found = fewshot_core.FewshotError if name == "FewshotError" else fewshot_core.__getattr__(name)
        assert found.__name__.rpartition(".")[2] == name
