"""Starters that come already scored, and methods beside their own variants."""

import zipfile
from dataclasses import replace

import numpy as np
import pytest

from fewshot_core.core.errors import InputError
from fewshot_core.methods.registry import method_named
from fewshot_core.methods.saving import MANIFEST, read_manifest
from fewshot_core.store.archive import read_export
from fewshot_core.workbench import advice, ready, variants
from fewshot_core.workbench.starters import READY, starters
from fewshot_core.workbench.workspace import Workspace
from ui.report import report
from ui.scoreboard import draw_scoreboard

from .conftest import answers, cards, settled, trained
from .test_workspace import forbid_fitting


@pytest.fixture
def own_starter(bench, workspace, tmp_path, monkeypatch):
    trained(workspace)
    (path := tmp_path / "ours.zip").write_bytes(bench.export_session(bench.sessions(), 1))
    monkeypatch.setenv("FEWSHOT_STARTER", str(path))
    return next(iter(starters.__wrapped__().values()))


def test_a_hosts_export_opens_scored_and_mapped_as_a_private_copy(
    own_starter, workspace, open_bench, tmp_path, monkeypatch
):
    forbid_fitting(monkeypatch)
    bench = open_bench(tmp_path / "other.db")
    bench.umap.project = lambda *_: pytest.fail("the map was made again")
    one, other = (Workspace(bench, bench.sessions(name), own_starter) for name in ("one", "other"))
    view = settled(one)
    assert [card.score.probabilities for card in view.cards] == [
        c.score.probabilities for c in workspace.view().cards
    ]
    assert (view.name, view.map) == ("Reviews", workspace.view().map)
    assert ready.MADE_ELSEWHERE in draw_scoreboard(view)
    one.edit(lambda experiment: replace(experiment, test=experiment.test[1:]))
    assert (len(settled(other).experiment.test), bench.sessions("other").listing()) == (6, [])


@pytest.mark.slow
def test_umap_gets_ready_once_a_stored_map_is_shown(own_starter, open_bench, tmp_path):
    bench = open_bench(tmp_path / "other.db")
    del bench.umap.prepare, bench.umap.project
    settled(Workspace(bench, bench.sessions(), own_starter))
    assert (started := bench.umap._process) is not None
    assert bench.umap.project(np.eye(7), 0).shape == (7, 2)
    assert bench.umap._process is started


def test_our_own_fits_are_made_again_in_another_precision(own_starter, open_bench, tmp_path, monkeypatch):
    monkeypatch.setattr("fewshot_core.workbench.track.READY", own_starter.ready)
    monkeypatch.setattr("fewshot_core.methods.contract.present_precision", lambda: "int8")
    bench = open_bench(tmp_path / "other.db")
    view = settled(Workspace(bench, bench.sessions(), own_starter))
    assert [card.name for card in view.cards if ready.MADE_ELSEWHERE in card.score.notes] == ["consprompt"]


def test_what_ships_is_of_the_first_task_and_of_todays_methods():
    export, first = read_export(READY), next(iter(starters().values())).experiment
    first = replace(first, model=export.experiment.model, revision=export.experiment.revision)
    assert (export.experiment.run_key, set(export.fits)) == (first.run_key, set(first.methods))
    for name, fit in export.fits.items():
        manifest = read_manifest(export.files[name][MANIFEST])
        assert manifest["origin"]["version"] == method_named(name).description.version
        assert set(manifest["settings"]) == set(method_named(name).defaults())
        assert len(fit.score.truths) == len(first.test)


def test_a_missing_starter_is_named(monkeypatch, tmp_path):
    monkeypatch.setenv("FEWSHOT_STARTER", str(tmp_path / "gone.zip"))
    with pytest.raises(InputError, match=r"FEWSHOT_STARTER is .*gone\.zip"):
        starters.__wrapped__()


def test_a_pinned_method_needs_no_training_and_stays_as_it_was(bench, workspace, open_bench, tmp_path):
    workspace.ask({"text": "A small gem."})
    before = answers(trained(workspace))
    for name in ("icl", "consprompt"):
        workspace.edit(lambda experiment, name=name: variants.pin(experiment, name))
    workspace.edit(lambda experiment: replace(experiment, templates=("{text} So {mask}!",)))
    view = settled(workspace)
    assert [card.name for card in view.cards if card.is_out_of_date] == ["consprompt"]
    assert answers(view)["icl@pinned-1"] == before["icl"] != answers(view)["icl"]
    assert variants.differences(view.experiment, "icl@pinned-1") == {"templates": ["{text} It was {mask}."]}

    (path := tmp_path / "exported.zip").write_bytes(bench.export_session(bench.sessions(), 1))
    assert "consprompt@pinned-1/classifier.json" in zipfile.ZipFile(path).namelist()
    other = open_bench(tmp_path / "other.db")
    session = other.sessions().get(other.import_session(other.sessions(), path))
    again = cards(settled(Workspace(other, other.sessions(), session)))
    assert again["consprompt@pinned-1"].score == cards(view)["consprompt@pinned-1"].score


def test_draws_differ_and_sweeps_never_read_the_test_examples(experiment):
    draws = [trial.experiment for trial in advice.draw_trials(experiment) if trial.method == "icl"]
    assert len({draw.train for draw in draws}) == advice.DRAWS
    swept = advice.sweep_trials(experiment, "knn-c", "k_max", ["4", "8"])
    assert [(t.experiment.settings["knn-c"], t.experiment.test) for t in swept] == [
        ({"k_max": k}, ()) for k in (4, 8)
    ]


def test_the_report_opens_with_a_recommendation_and_holds_the_texts_tried(workspace):
    for text in ("A small", "A small gem.", "Never <again>."):
        workspace.ask({"text": text})
        view = settled(workspace)
    assert [row.text for row, _ in view.tried] == ["A small gem.", "Never <again>."]
    written = report(workspace.view_with_reasons(60))
    assert written.index(f"Recommendation: {view.best.title}") < written.index("Never &lt;again&gt;.")
    assert written.count('class="marked"') == 3
