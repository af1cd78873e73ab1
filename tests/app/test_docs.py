"""The manual stays true: its examples run, and it names every command, option, setting and equation."""

import re
import runpy
import shlex
import shutil
from pathlib import Path

import pytest
import typer

from benchmarks.tables import PAGE, with_tables
from fewshot_core import cli
from fewshot_core.methods.registry import methods
from fewshot_core.runtime.device import Hardware
from ui.console import serve

ROOT = Path(__file__).parents[2]
USAGE = (ROOT / "docs" / "usage.md").read_text(encoding="utf-8")
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(language):
    return re.findall(rf"```{language}\n(.*?)```", USAGE, re.DOTALL)


def commands(command, name="fewshot"):
    yield name, command
    for child, inner in getattr(command, "commands", {}).items():
        yield from commands(inner, f"{name} {child}")


@pytest.fixture
def folder(tmp_path, tiny_model, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(Hardware, "default_model", tiny_model)
    return tmp_path


def test_every_command_and_option_is_documented():
    found = dict(commands(typer.main.get_command(cli.build(serve))))
    options = {flag for c in found.values() for p in c.params for flag in p.opts if flag.startswith("--")}
    assert {"fewshot sessions export", "--label-word"} <= {*found, *options}
    assert [word for word in (*found, *options) if not re.search(rf"{word}(?![\w-])", USAGE)] == []


def test_every_setting_and_variable_is_documented():
    names = {name for method in methods().values() for name in method().get_params()}
    sources = (
        path.read_text(encoding="utf-8")
        for top in ("fewshot_core", "ui")
        for path in (ROOT / top).rglob("*.py")
    )
    names |= {name for source in sources for name in re.findall(r"FEWSHOT_[A-Z_]+", source)}
    assert [name for name in names if f"`{name}`" not in USAGE] == []


def test_the_python_example_runs(folder):
    (example,) = blocks("python")
    (folder / "example.py").write_text(example, encoding="utf-8")
    runpy.run_path("example.py")
    assert (folder / "sentiment" / "classifier.json").is_file()


def test_the_command_examples_run(folder, fewshot):
    for name in ("train.csv", "test.csv"):
        shutil.copy(ROOT / "tests" / "reader" / "inputs" / "clean.csv", folder / name)
    for line in "".join(blocks("console")).splitlines():
        fewshot(*shlex.split(line)[1:])
    assert len((folder / "labelled.csv").read_text(encoding="utf-8").splitlines()) == 13


def test_every_equation_is_where_the_table_says():
    rows = re.findall(r"`([\w/]+\.py)`: (.*) \|", (ROOT / "docs" / "methods.md").read_text(encoding="utf-8"))
    assert len(rows) >= 12
    for path, names in rows:
        source = (ROOT / "fewshot_core" / path).read_text(encoding="utf-8")
        assert all(re.search(rf"(def|class) {name}\b", source) for name in re.findall(r"`(\w+)`", names)), (
            path
        )


def test_the_tables_show_the_committed_results():
    page = PAGE.read_text(encoding="utf-8")
    assert with_tables(page) == page
    assert "| `knn-c/no-fr` |" in with_tables("<!-- large: trec -->\n<!-- end -->")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text(encoding="utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []
