"""Starters that come already scored, and methods beside their own variants."""

import zipfile

import numpy as np
import pytest

from fewshot_core.app import starter_fits
from fewshot_core.app.analyses import trials, variants
from fewshot_core.app.session.workspace import Workspace
from fewshot_core.app.starters import READY, starters
from fewshot_core.core.errors import InputError
from fewshot_core.core.manifest import MANIFEST, read_manifest
from fewshot_core.methods.registry import method_named
from fewshot_core.store.archive import read_export
from ui.tabs.compare.scoreboard import draw_scoreboard

from ..support.app import answers, cards, settled, trained
from .test_workspace import forbid_fitting


@pytest.fixture
def own_starter(lab, workspace, tmp_path, monkeypatch):
    trained(workspace)
    (path := tmp_path / "ours.zip").write_bytes(lab.export_session(lab.sessions(), 1))
    monkeypatch.setenv("FEWSHOT_STARTER", str(path))
    return next(iter(starters.__wrapped__().values()))


def test_a_hosts_export_opens_scored_and_mapped_as_a_private_copy(
    own_starter, workspace, open_lab, tmp_path, monkeypatch
):
    forbid_fitting(monkeypatch)
    lab = open_lab(tmp_path / "other.db")
    lab.umap.project = lambda *_: pytest.fail("the map was made again")
    one, other = (Workspace(lab, lab.sessions(name), own_starter) for name in ("one", "other"))
    view = settled(one)
    assert [card.score.probabilities for card in view.cards] == [
        c.score.probabilities for c in workspace.view().cards
    ]
    assert (view.name, view.map) == ("Reviews", workspace.view().map)
    assert starter_fits.MADE_ELSEWHERE in draw_scoreboard(view)
    one.edit(lambda experiment: experiment.with_examples(test=experiment.test[1:]))
    assert (len(settled(other).experiment.test), lab.sessions("other").listing()) == (6, [])


@pytest.mark.slow
def test_umap_gets_ready_once_a_stored_map_is_shown(own_starter, open_lab, tmp_path):
    lab = open_lab(tmp_path / "other.db")
    del lab.umap.prepare, lab.umap.project
    settled(Workspace(lab, lab.sessions(), own_starter))
    assert (started := lab.umap._process) is not None
    assert lab.umap.project(np.eye(7), 0).shape == (7, 2)
    assert lab.umap._process is started


def test_our_own_fits_are_made_again_in_another_precision(own_starter, open_lab, tmp_path, monkeypatch):
    monkeypatch.setattr("fewshot_core.app.session.method_run.READY", own_starter.ready)
    monkeypatch.setattr("fewshot_core.methods.contract.present_precision", lambda: "int8")
    lab = open_lab(tmp_path / "other.db")
    view = settled(Workspace(lab, lab.sessions(), own_starter))
    assert [card.name for card in view.cards if starter_fits.MADE_ELSEWHERE in card.score.notes] == [
        "consprompt"
    ]


def test_what_ships_is_of_the_first_task_and_of_todays_methods():
    export, first = read_export(READY), next(iter(starters().values())).experiment
    first = first.with_setup(model=export.experiment.model, revision=export.experiment.revision)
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


def test_a_pinned_method_needs_no_training_and_stays_as_it_was(lab, workspace, open_lab, tmp_path):
    workspace.ask({"text": "A small gem."})
    before = answers(trained(workspace))
    for name in ("icl", "consprompt"):
        workspace.edit(lambda experiment, name=name: variants.pin(experiment, name))
    workspace.edit(lambda experiment: experiment.with_setup(templates=("{text} So {mask}!",)))
    view = settled(workspace)
    assert [card.name for card in view.cards if card.is_out_of_date] == ["consprompt"]
    assert answers(view)["icl@pinned-1"] == before["icl"] != answers(view)["icl"]
    assert variants.differences(view.experiment, "icl@pinned-1") == {"templates": ["{text} It was {mask}."]}

    (path := tmp_path / "exported.zip").write_bytes(lab.export_session(lab.sessions(), 1))
    assert "consprompt@pinned-1/classifier.json" in zipfile.ZipFile(path).namelist()
    other = open_lab(tmp_path / "other.db")
    session = other.sessions().get(other.import_session(other.sessions(), path))
    again = cards(settled(Workspace(other, other.sessions(), session)))
    assert again["consprompt@pinned-1"].score == cards(view)["consprompt@pinned-1"].score


def test_draws_differ_and_sweeps_never_read_the_test_examples(experiment):
    draws = [trial.experiment for trial in trials.draw_trials(experiment) if trial.method == "icl"]
    assert len({draw.train for draw in draws}) == trials.DRAWS
    swept = trials.sweep_trials(experiment, "knn-c", "k_max", ["4", "8"])
    assert [(t.experiment.settings["knn-c"], t.experiment.test) for t in swept] == [
        ({"k_max": k}, ()) for k in (4, 8)
    ]
