"""Another package's method, installed as its own pyproject.toml says."""

import shutil
import subprocess
import sys
from pathlib import Path

import gradio as gr
import pytest
from numpy.testing import assert_allclose

from fewshot_core.app.session.workspace import Workspace
from fewshot_core.methods.registry import methods
from fewshot_core.plugins import check_method
from fewshot_core.store.records import Session
from ui.framework.visits import Visit
from ui.tabs.compare.cards import draw_cards
from ui.tabs.compare.panel import report_of
from ui.tabs.research.settings import SettingsPanel

from .support.app import settled

ROOT = Path(__file__).parents[1]
EXAMPLE, CLEAN = ROOT / "examples" / "plugin", ROOT / "tests" / "reader" / "inputs" / "clean.csv"


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("plugin")
    source = shutil.copytree(EXAMPLE, folder / "source")
    options = ["--quiet", "--no-index", "--no-build-isolation", "--target", folder / "site"]
    subprocess.run(
        [sys.executable, "-m", "pip", "install", *options, source], check=True, capture_output=True
    )
    return folder / "site"


@pytest.fixture
def installed(site, monkeypatch):
    monkeypatch.syspath_prepend(site)
    methods.cache_clear()
    yield
    methods.cache_clear()


def test_the_docs_show_the_whole_example_and_it_is_short():
    source = (EXAMPLE / "fewshot_centroid.py").read_text(encoding="utf-8")
    assert source in (ROOT / "docs" / "how-to" / "add-a-method.md").read_text(encoding="utf-8")
    assert len(source.splitlines()) < 40


def test_it_is_listed_conforms_and_is_compared_saved_and_used(installed, fewshot, tiny_model, tmp_path):
    listed = {item["name"]: item for item in fewshot("methods", "--json")[0]["methods"]}
    assert (listed["centroid"]["title"], listed["centroid"]["capabilities"]) == ("Centroid", [])
    assert {"tuned", "needs-label-words"} <= set(listed["consprompt"]["capabilities"])
    check_method(methods()["centroid"](model=tiny_model))

    options = ["--methods", "centroid", "--set", "centroid.tau=9", "--model", tiny_model, "--json"]
    found = fewshot("compare", CLEAN, "--test", CLEAN, "--save", tmp_path, *options)[0]["methods"]["centroid"]
    assert found["settings"]["tau"] == 9
    again = fewshot("predict", tmp_path / "centroid", CLEAN, "--json")[0]
    assert_allclose(again["probabilities"], found["probabilities"], atol=1e-4)


def test_the_page_the_store_and_the_report_know_it(installed, lab, experiment):
    workspace = Workspace(
        lab, lab.sessions(), Session("Reviews", experiment.with_setup(methods=("centroid",)))
    )
    workspace.ask({"text": "A small gem."})
    view = settled(workspace)
    assert "Centroid" in draw_cards(view)
    assert "Centroid" in report_of(Visit(lab, lab.sessions(), workspace, []), view).html()
    assert list(lab.sessions().listing()[0].accuracy) == ["centroid"]
    with gr.Blocks():
        assert "centroid.tau" in SettingsPanel(lab.policy)._draw(view.experiment)


def test_a_broken_one_is_left_out_with_a_warning(tmp_path, monkeypatch, caplog):
    (info := tmp_path / "broken-1.0.dist-info").mkdir()
    (info / "METADATA").write_text("Name: broken\nVersion: 1.0\n")
    (info / "entry_points.txt").write_text("[fewshot_lab.methods]\nbroken = no_such_module:Method\n")
    monkeypatch.syspath_prepend(tmp_path)
    assert "knn-c" in methods.__wrapped__()
    assert "no_such_module:Method was left out" in caplog.text
