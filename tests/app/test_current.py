"""Nothing stale passes as current, and nothing that was acknowledged is lost."""

import json
from dataclasses import replace

import pytest

from fewshot_core.app.endpoint import serve
from fewshot_core.app.policy import Policy
from fewshot_core.app.session.workspace import Workspace
from fewshot_core.app.starters import starters
from fewshot_core.core.errors import InputError, StoreError
from fewshot_core.core.resources import flag
from fewshot_core.evaluation.verdict import verdict
from fewshot_core.labelling import classes, row_table
from fewshot_core.store.database import Database
from fewshot_core.store.records import Session
from ui.framework.visits import Visit
from ui.tabs.compare.panel import report_of
from ui.tabs.sessions.history import draw_queries, draw_runs

from ..store.test_store import rewritten
from ..support.app import cards, settled, trained, wait_for
from .test_workspace import endless, reopened

SWAPPED = {"positive": ("terrible",), "negative": ("great",)}


def renamed(experiment):
    return classes.rename_class(experiment, experiment.class_named("positive").id, "praise")


def predict(lab, method, text="A small gem."):
    served = serve(lab, lab.sessions(), 1, method, [{"text": text}])
    return served.verdicts[0], served.is_out_of_date


def test_a_renamed_class_keeps_its_label_words(experiment):
    own = experiment.with_label_words({"positive": ("superb",), "negative": ("dire",)})
    assert renamed(own).label_words["praise"] == ("superb",)
    for example in own.train:
        if example.label == "negative":
            own = row_table.set_cell(own, example.id, "label", "complaint")
    assert own.label_words["complaint"] == ("dire",)


def test_a_tab_that_is_behind_asks_and_trains_for_a_copy(lab, workspace):
    workspace.ask({"text": "A small gem."})
    workspace.save_query()
    settled(workspace)
    settled(other := reopened(lab))
    workspace.edit(lambda experiment: experiment.with_label_words(SWAPPED))
    trained(workspace)
    before = lab.sessions().get(1)

    other.ask({"text": "Another text."})
    other.save_query()
    assert "another tab" in other.view().notice
    trained(other)
    copy = lab.sessions().get(2)
    assert lab.sessions().get(1) == before
    assert lab.fits.load(before.fits["consprompt"]).method.label_words_["positive"] == ("terrible",)
    assert [query.row.text for query in copy.queries] == ["A small gem.", "Another text."]
    assert set(before.runs) <= set(copy.runs)


def test_a_query_that_another_tab_saved_is_answered_by_this_tabs_next_fit(lab, workspace):
    settled(workspace)
    settled(other := reopened(lab))
    workspace.ask({"text": "A small gem."})
    workspace.save_query()
    settled(workspace)
    other.edit(renamed)
    settled(other)
    assert "praise" in lab.sessions().queries(1)[0].predictions["pv-zero"].probabilities


def test_typing_the_old_text_back_brings_the_old_run_back(lab, workspace):
    first, accuracy = settled(workspace).experiment.train[0], lab.sessions().listing()[0].accuracy
    for text in ("Something else.", first.row.text):
        workspace.edit(lambda experiment, text=text: row_table.set_cell(experiment, first.id, "text", text))
        view = settled(workspace)
    assert (
        lab.sessions().listing()[0].accuracy == accuracy == {c.name: c.score.accuracy for c in view.cards[:3]}
    )
    newer, older = draw_runs(lab.sessions().get(1).runs, view, {}).split("<tr")[2:]
    assert ("current" in newer, "<b>10 examples (set" in newer, "current" in older) == (False, True, True)


def test_the_endpoint_and_saved_queries_say_when_a_fit_is_out_of_date(lab, workspace):
    workspace.ask({"text": "A small gem."})
    workspace.save_query()
    trained(workspace)
    assert [predict(lab, name)[1] for name in ("pv-zero", "icl", "consprompt")] == [False] * 3
    workspace.edit(lambda e: e.with_setup(methods=("icl", "consprompt")).with_label_words(SWAPPED))
    view = settled(workspace)
    assert [predict(lab, name)[1] for name in ("pv-zero", "icl", "consprompt")] == [True, False, True]
    assert draw_queries(lab.sessions().queries(1), view, {}).count("out of date") == 3
    with pytest.raises(InputError, match="The text is empty"):
        predict(lab, "icl", " ")


def test_a_verdict_and_a_report_name_the_methods_that_are_not_scored(lab, workspace):
    view = settled(workspace)
    scores = {card.title: card.score for card in view.cards[:2]}
    assert verdict(scores, ["KNN-C"]).endswith("Not scored, and so not compared: KNN-C.")
    assert "not compared: ConsPrompt" in report_of(Visit(lab, lab.sessions(), workspace, []), view).html()


def test_one_visitors_stop_leaves_the_starters_training_to_the_others(lab, experiment):
    starter = replace(starters()["reviews"], experiment=endless(experiment))
    one, other = (Workspace(lab, lab.sessions(name), starter) for name in ("one", "other"))
    for workspace in (one, other):
        wait_for(lambda workspace=workspace: cards(workspace.view())["consprompt"].losses)
    one.stop("consprompt", "fit")
    steps = len(cards(other.view())["consprompt"].losses["cross-entropy"])
    wait_for(lambda: len(cards(other.view())["consprompt"].losses["cross-entropy"]) > steps + 3)
    assert [cards(w.view())["consprompt"].fit.state for w in (one, other)] == ["stopped", "running"]


def test_deleting_a_session_takes_its_texts_off_the_disk(lab, workspace, database):
    first = settled(workspace).experiment.train[0]
    for text in ("My secret, first draft.", "My secret, second draft."):
        workspace.edit(lambda experiment, text=text: row_table.set_cell(experiment, first.id, "text", text))
        settled(workspace)
    workspace.close()

    def holders():
        return [
            path
            for path in database.parent.rglob("*")
            if path.is_file() and b"My secret" in path.read_bytes()
        ]

    assert len(holders()) == 7
    lab.sessions().delete(1)
    assert holders() == []


def test_what_was_done_while_writes_failed_is_saved_once_they_work(lab, workspace, monkeypatch):
    settled(workspace)

    def refuse(_):
        raise StoreError("The disk is full.")

    with monkeypatch.context() as failing:
        failing.setattr(Database, "writing", refuse)
        workspace.rename("Renamed")
        workspace.edit(renamed)
        assert not settled(workspace).is_saved
    workspace.edit(lambda experiment: experiment.with_setup(methods=(*experiment.methods, "majority")))
    assert settled(workspace).is_saved
    answer, is_out_of_date = predict(lab, "knn-c")
    assert (lab.sessions().get(1).name, list(answer.probabilities), is_out_of_date) == (
        "Renamed",
        ["negative", "praise"],
        False,
    )


@pytest.mark.parametrize(("value", "is_on"), [("0", False), ("False", False), ("", False), (" yes", True)])
def test_every_switch_in_the_environment_is_read_one_way(monkeypatch, value, is_on):
    monkeypatch.setenv("FEWSHOT_HOSTED", value)
    assert Policy.for_host("127.0.0.1").hosted is flag("FEWSHOT_HOSTED") is is_on


def test_an_imported_session_meets_the_limits(lab, experiment, tmp_path, monkeypatch):
    path = tmp_path / "exported.zip"
    path.write_bytes(lab.export_session(lab.sessions(), lab.sessions().create(Session("Mine", experiment))))

    def add_a_long_class(document):
        document["classes"].append({"id": 3, "name": "x" * 201})
        document["last_ids"]["task_class"] = 3

    with pytest.raises(StoreError, match="201 characters in a label, and the limit is 200"):
        lab.import_session(lab.sessions(), rewritten(path, add_a_long_class))
    monkeypatch.setattr("fewshot_core.store.archive.MAX_EXAMPLES", 9)
    with pytest.raises(StoreError, match="has 10 examples, and the limit is 9"):
        lab.import_session(lab.sessions(), path)


def test_a_text_that_is_too_long_is_named_by_its_line(fewshot, tmp_path):
    (tmp_path / "train.csv").write_text(
        "text,label\n" + "".join(f"Text {n},{'ab'[n % 2]}\n" for n in range(8))
    )
    fewshot("compare", tmp_path / "train.csv", "--methods", "majority", "--save", tmp_path)
    rows = [{"text": "word " * (30_000 if n == 200 else 3)} for n in range(1, 220)]
    (tmp_path / "texts.jsonl").write_text("\n".join(map(json.dumps, rows)))
    out, err = fewshot("predict", tmp_path / "majority", tmp_path / "texts.jsonl", code=2)
    assert (out, "line 200" in err) == ("", True)
