"""What the page does, without the page."""

from dataclasses import replace

import pytest

from fewshot_core.app.session import method_run
from fewshot_core.app.session.workspace import Workspace
from fewshot_core.app.starters import starters
from fewshot_core.core.rows import Example, Row
from fewshot_core.evaluation.experiment.prompt import noting_own_templates
from fewshot_core.labelling import adding, row_table
from fewshot_core.methods.base import Method
from fewshot_core.runtime import load_backbone
from fewshot_core.runtime.owner import OWNER
from fewshot_core.store.records import Session

from ..support.app import answers, cards, settled, trained, wait_for


def endless(experiment):
    own = {**experiment.settings["consprompt"], "steps": 10_000}
    return experiment.with_setup(settings={"consprompt": own})


def reopened(lab, session_id=1):
    return Workspace(lab, lab.sessions(), lab.sessions().get(session_id))


def forbid_fitting(monkeypatch):
    monkeypatch.setattr(Method, "carry_out", lambda *_: pytest.fail("a method was fitted again"))


def test_cheap_methods_refit_by_themselves_and_tuned_ones_go_out_of_date(workspace):
    workspace.ask({"text": "A small gem."})
    assert cards(settled(workspace))["consprompt"].fit.state == "waiting"
    before = answers(trained(workspace))
    workspace.edit(lambda experiment: experiment.with_setup(templates=("{text} So {mask}!",)))
    view = settled(workspace)
    assert [card.name for card in view.cards if card.is_out_of_date] == ["consprompt"]
    assert [name for name in before if answers(view)[name] == before[name]] == ["consprompt"]
    assert cards(view)["consprompt"].score is None


def test_a_session_reopens_with_the_same_results_and_no_fitting(workspace, open_lab, monkeypatch):
    workspace.ask({"text": "A small gem."})
    workspace.save_query()
    before = trained(workspace)
    forbid_fitting(monkeypatch)
    load_backbone(before.model.name).clear_caches()
    lab = open_lab()
    after = settled(reopened(lab))

    assert after.experiment == before.experiment
    assert after.experiment.revision == before.model.revision
    assert [card.score for card in after.cards] == [card.score for card in before.cards]
    assert after.map == before.map
    assert after.map.projection == "UMAP"
    (saved,) = lab.sessions().queries(1)
    assert len(answers(before)) == 4
    for name, probabilities in answers(before).items():
        assert answers(after)[name] == pytest.approx(probabilities, abs=1e-5)
        assert saved.predictions[name].probabilities == pytest.approx(probabilities, abs=1e-5)


def test_an_out_of_date_fit_still_answers_after_a_restart(workspace, open_lab):
    workspace.ask({"text": "A small gem."})
    workspace.save_query()
    before = answers(trained(workspace))["consprompt"]
    workspace.edit(lambda experiment: experiment.with_setup(seed=5))
    settled(workspace)
    card = cards(settled(reopened(open_lab())))["consprompt"]
    assert card.is_out_of_date
    assert card.answer.probabilities == pytest.approx(before)


def test_a_starter_trains_once_for_everyone_and_begins_no_session(open_lab, experiment, monkeypatch):
    starter = replace(starters()["reviews"], experiment=experiment)
    lab = open_lab()
    first = settled(Workspace(lab, lab.sessions("one"), starter))
    assert [card.fit.state for card in first.cards] == ["done"] * 4
    assert lab.sessions().listing() == []

    forbid_fitting(monkeypatch)
    lab = open_lab()
    workspace = Workspace(lab, lab.sessions("another"), starter)
    assert [card.score for card in settled(workspace).cards] == [card.score for card in first.cards]
    workspace.save_query()
    settled(workspace)
    lab.sessions().delete(workspace.autosave.id)
    assert len(list(lab.fits.root.iterdir())) == 4


def test_stop_stops_and_other_answers_are_unchanged(lab, workspace):
    workspace.edit(endless)
    workspace.ask({"text": "A small gem."})
    before = answers(settled(workspace))
    workspace.start("consprompt", "fit")
    losses = wait_for(lambda: cards(workspace.view())["consprompt"].losses)
    assert list(losses) == ["cross-entropy", "batch-level", "prompt-level"]

    load_backbone(workspace.experiment.model).clear_caches()
    for text in ("Another text.", "A small gem."):
        workspace.ask({"text": text})
        during = wait_for(
            lambda: None if (view := workspace.view()).is_answering or view.is_refining else view
        )
    assert cards(during)["consprompt"].fit.state == "running"
    workspace.stop("consprompt", "fit")
    after = settled(workspace)
    assert cards(after)["consprompt"].fit.state == "stopped"
    assert "consprompt" not in lab.sessions().get(1).fits
    assert len(list(lab.fits.root.iterdir())) == 3
    for name in ("pv-zero", "icl", "knn-c"):
        assert answers(during)[name] == answers(after)[name] == pytest.approx(before[name], abs=1e-5)


def test_training_that_the_server_did_not_finish_shows_as_interrupted(lab, workspace, open_lab):
    workspace.edit(endless)
    settled(workspace)
    workspace.start("consprompt", "fit")
    wait_for(lambda: cards(workspace.view())["consprompt"].losses)
    lab.close()
    again = reopened(open_lab())
    assert cards(settled(again))["consprompt"].fit.state == "interrupted"
    again.start("consprompt", "fit")
    assert cards(again.view())["consprompt"].fit.state == "running"


def test_only_the_last_text_is_answered_and_no_query_refits_the_map(lab, workspace):
    before = settled(workspace).map
    lab.umap.project = lambda *_: pytest.fail("the map was made again")
    with OWNER.section():  # so that no answer begins before the last key
        for text in ("h", "he", "hel", "hello"):
            workspace.ask({"text": text})
    view = settled(workspace)
    assert (
        {card.answer.row for card in view.cards if card.answer}
        == {Row.of("hello")}
        == {view.neighbourhood.row}
    )
    assert view.map == before


def test_a_long_fit_waits_for_the_user_with_an_estimate(lab, experiment, monkeypatch):
    monkeypatch.setattr(method_run, "AUTOMATIC_SECONDS", 0.5)
    workspace = Workspace(lab, lab.sessions(), Session("Slow", experiment))
    status = cards(settled(workspace))["knn-c"].fit
    assert status.state == "waiting"
    assert status.seconds > 0.5
    workspace.start("knn-c", "fit")
    assert cards(settled(workspace))["knn-c"].fit.state == "done"


def test_without_test_examples_scores_are_cross_validated_and_tuning_waits(workspace):
    workspace.edit(lambda experiment: experiment.with_examples(test=()))
    found = cards(trained(workspace))
    assert (found["knn-c"].score.folds, len(found["knn-c"].score.truths)) == (4, 10)
    assert found["consprompt"].scoring.state == "waiting"
    assert workspace.view().map.after.purity is None
    workspace.start("consprompt", "score")
    assert cards(settled(workspace))["consprompt"].score.folds == 4


@pytest.mark.parametrize(
    ("change", "field", "cause"),
    [
        (lambda e: e.with_examples(train=()), "examples", "no examples"),
        (lambda e: e.with_examples([Example(Row.of("Fine."), "positive")]), "examples", "one more class"),
        (lambda e: e.with_setup(templates=()), "templates", "no template"),
        (lambda e: e.with_setup(templates=("{text} {colour} {mask}",)), "templates", "{colour}"),
        (lambda e: e.with_label_words({"negative": ()}), "label_words", 'no label word for "negative"'),
        (lambda e: e.with_setup(model="not a/model/at all", revision=None), "model", "was not found"),
    ],
)
def test_bad_input_is_explained_and_kept(lab, workspace, change, field, cause):
    good = settled(workspace).experiment
    workspace.edit(change)
    assert cause in settled(workspace).problems[field]
    assert lab.sessions().get(1).experiment == noting_own_templates(change(good))
    workspace.edit(lambda _: good)
    assert settled(workspace).problems == {}


def test_a_text_over_the_limit_is_refused(workspace):
    workspace.ask({"text": "word " * 30_000})
    assert "100,000 characters" in settled(workspace).problems["query"]


def test_two_tabs_do_not_overwrite_each_other(lab, workspace):
    settled(workspace)
    other = reopened(lab)
    workspace.edit(lambda experiment: experiment.with_setup(seed=1))
    other.edit(lambda experiment: experiment.with_setup(seed=2))
    assert "another tab" in settled(other).notice
    assert [lab.sessions().get(number).experiment.seed for number in (1, 2)] == [1, 2]


def test_a_damaged_fit_is_reported_and_can_be_made_again(lab, workspace, open_lab):
    key = settled(workspace).fits["knn-c"]
    (lab.fits.folder(key) / "tensors.safetensors").write_bytes(b"damaged")
    again = reopened(open_lab())
    assert "damaged" in cards(settled(again))["knn-c"].fit.message
    again.start("knn-c", "fit")
    assert cards(settled(again))["knn-c"].fit.state == "done"


def test_every_run_is_kept_side_by_side(lab, workspace):
    settled(workspace)
    workspace.edit(lambda experiment: experiment.with_setup(templates=("{text} So {mask}!",)))
    settled(workspace)
    described = [run.description for run in lab.sessions().get(1).runs if run.method == "icl"]
    assert [text.split(" · ")[0] for text in described] == ["{text} It was {mask}.", "{text} So {mask}!"]


def test_holding_out_the_rest_loses_no_example(experiment):
    many = tuple(Example(Row.of(f"text {n}"), "ab"[n % 5 == 0]) for n in range(200))
    large = row_table.add_rows(experiment.with_examples(train=(), test=()), "train", many)
    split = adding.hold_out_the_rest(large)
    assert (adding.has_plenty(large), adding.has_plenty(split)) == (True, False)
    assert sorted(example.label for example in split.train) == ["a"] * 16 + ["b"] * 16
    assert sorted((e.row, e.labels) for e in split.train + split.test) == sorted(
        (e.row, e.labels) for e in many
    )
