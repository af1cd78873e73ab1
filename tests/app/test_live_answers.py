"""What the page shows early: provisional answers, and stored results while the model loads."""

import threading
from dataclasses import replace

import pytest

from fewshot_core.app.session import live_answers
from fewshot_core.app.session.workspace import Workspace
from fewshot_core.app.starters import starters
from fewshot_core.core.rows import Row
from fewshot_core.store.records import Session

from ..support.app import cards, settled, wait_for


@pytest.fixture
def refining(monkeypatch):
    """An event that the live answers wait for, once every method has given its first."""
    allowed = threading.Event()
    answer_together = live_answers.answer_together

    def pausing(methods, row):
        for count, reply in enumerate(answer_together(methods, row), 1):
            yield reply
            if count == len(methods):
                assert allowed.wait(60)

    monkeypatch.setattr(live_answers, "answer_together", pausing)
    yield allowed
    allowed.set()


def with_slow_model(lab):
    """Return an event that the lab's model waits for before it loads."""
    allowed = threading.Event()
    load_model = lab.load_model
    lab.load_model = lambda *wanted: allowed.wait() and load_model(*wanted)
    return allowed


def test_a_provisional_answer_is_refined_in_place_and_never_saved_or_explained(lab, workspace, refining):
    workspace.edit(lambda experiment: experiment.with_setup(settings={"knn-c": {"demo_sets": 3}}))
    settled(workspace)
    workspace.look(at_preview=False, at_reasons=True)
    workspace.ask({"text": "A small gem."})
    workspace.save_query()
    early = wait_for(lambda: None if (view := workspace.view()).is_answering else view)
    provisional = {name for name, card in cards(early).items() if card.answer and card.answer.is_provisional}
    assert provisional == {"icl", "knn-c"}
    assert early.is_refining and not early.reasons and early.neighbourhood is None

    refining.set()
    final = settled(workspace)
    assert not final.is_refining and final.neighbourhood.row == Row.of("A small gem.")
    saved = lab.sessions().queries(1)[0].predictions
    for name in provisional:
        method = workspace.current_fit(name)[0].method
        expected = dict(zip(method.class_names_, method.predict_proba(["A small gem."])[0], strict=True))
        assert cards(final)[name].answer.probabilities == pytest.approx(expected)
        assert saved[name].probabilities == pytest.approx(expected)
        assert cards(early)[name].answer.probabilities != cards(final)[name].answer.probabilities


def test_an_earlier_text_is_not_refined_once_the_text_has_changed(workspace, refining, monkeypatch):
    settled(workspace)
    finals = []
    answer_from = live_answers.answer_from

    def noting(reply, method, fit_key, row):
        if reply.is_final and method.description.name == "icl":
            finals.append(row.text)
        return answer_from(reply, method, fit_key, row)

    monkeypatch.setattr(live_answers, "answer_from", noting)
    workspace.ask({"text": "A small"})
    wait_for(lambda: not workspace.view().is_answering)
    workspace.ask({"text": "A small gem."})
    refining.set()
    settled(workspace)
    assert finals == ["A small gem."]


def test_half_a_pair_is_not_answered(lab):
    pairs = starters()["pairs"].experiment
    workspace = Workspace(lab, lab.sessions(), Session("Pairs", pairs.with_setup(methods=("majority",))))
    workspace.ask({"text": "The door is shut.", "text_b": " "})
    view = settled(workspace)
    assert view.query is None and view.cards[0].answer is None
    workspace.ask({"text": "The door is shut.", "text_b": "Nobody is at home."})
    assert settled(workspace).cards[0].answer.label


@pytest.mark.parametrize("is_starter", [True, False])
def test_stored_scores_and_maps_show_while_the_model_loads(open_lab, workspace, lab, tmp_path, is_starter):
    before = settled(workspace)
    source = lab.sessions().get(1)
    if is_starter:
        (tmp_path / "ready.zip").write_bytes(lab.export_session(lab.sessions(), 1))
        unpinned = before.experiment.with_setup(model=None, revision=None)
        source = replace(starters()["reviews"], experiment=unpinned, ready=tmp_path / "ready.zip")
    later = open_lab(tmp_path / "empty.db") if is_starter else open_lab()
    loading = with_slow_model(later)
    opened = Workspace(later, later.sessions(), source)

    view = wait_for(lambda: (view := opened.view()).map and view)
    assert view.loading.state == "running"
    assert (view.map, view.mapped, view.uses_fr) == (before.map, "knn-c", True)
    assert [card.score.value for card in view.cards[:3]] == [card.score.value for card in before.cards[:3]]

    opened.edit(lambda experiment: experiment.with_setup(seed=5))
    view = opened.view()
    assert view.map is None and not any(card.score for card in view.cards)
    opened.close()
    loading.set()


def test_on_a_hosted_server_blend_waits_for_a_visitors_other_trainings(open_lab, experiment, tiny_model):
    lab = open_lab(hosted=True)
    lab.check_settings = lambda *_: None  # the tiny model is no sentence model that a host offers
    endless = {"steps": 10_000, "sentence_model": tiny_model}
    workspaces = []
    for seed in (1, 2):
        training = experiment.with_setup(methods=("consprompt",), settings={"consprompt": endless}, seed=seed)
        workspaces.append(Workspace(lab, lab.sessions("visitor"), Session("Training", training)))
        wait_for(lambda: workspaces[-1].view().cards[0].fit.state == "waiting")
        workspaces[-1].start("consprompt", "fit")
    blend = {"blend": {"sentence_model": tiny_model, "tuning_steps": 2}}
    blending = experiment.with_setup(methods=("blend",), settings=blend)
    third = Workspace(lab, lab.sessions("visitor"), Session("Blend", blending))
    wait_for(lambda: "Two trainings" in third.view().cards[0].fit.message)

    for workspace in workspaces:
        workspace.stop("consprompt", "fit")
    third.sync()
    wait_for(lambda: third.view().cards[0].fit.state == "done")
