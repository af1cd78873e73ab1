"""Help with the prompt and the data."""

from dataclasses import replace

import pytest

from fewshot_core.app.analyses import advice, on_request, teaching, trials
from fewshot_core.app.starters import starters
from fewshot_core.core.errors import InputError
from fewshot_core.core.rows import Row, count_labels
from fewshot_core.labelling import adding
from ui.tabs.compare.cards import draw_cards
from ui.tabs.research.studies import draw_sweep

from ..conftest import require_model
from ..support.app import settled


@pytest.mark.parametrize(("has_test", "points"), [(True, [2, 4, 8, 16]), (False, [2, 4, 8, 12])])
def test_a_learning_curve_is_scored_on_rows_that_no_point_trains_on(has_test, points):
    reviews = starters()["reviews"].experiment.with_setup(methods=("knn-c",))
    planned = trials.curve_trials(reviews if has_test else reviews.with_examples(test=()))
    assert [set(count_labels(t.experiment.train).values()) for t in planned] == [{shots} for shots in points]
    assert len({trial.experiment.test for trial in planned}) == 1
    assert all(set(trial.experiment.train).isdisjoint(trial.experiment.test) for trial in planned)


def test_a_curve_of_too_few_examples_does_not_ask_for_the_tests_that_are_there(experiment):
    one_each = tuple({example.label: example for example in experiment.train}.values())
    assert trials.curve_trials(experiment.with_examples(train=one_each))
    with pytest.raises(InputError, match="Label some first"):
        trials.curve_trials(experiment.with_examples(train=()))
    with pytest.raises(InputError, match="Label more examples"):
        trials.sweep_trials(experiment.with_examples(train=one_each), "knn-c", "k", ["4", "8"])


def test_a_sweep_of_a_setting_that_is_not_in_use_says_so(workspace):
    workspace.edit(lambda now: now.with_setup(methods=("knn-c",), settings={"knn-c": {"demo_sets": 0}}))
    settled(workspace)
    workspace.edit(lambda now: now.with_examples(train=starters()["reviews"].experiment.train[:16]))
    for option, is_unused in (("k", True), ("tau", False)):
        workspace.study("sweep", on_request.sweep("knn-c", option, ["2", "9"]))
        view = settled(workspace)
        assert ("is not in use" in draw_sweep(view.findings["sweep"].result, view)) == is_unused


def test_a_suggested_word_joins_the_classs_words(experiment):
    positive = experiment.class_named("positive")
    added = teaching.with_word(experiment, positive.id, "superb", True)
    assert added.label_words["positive"] == (*positive.label_words, "superb")
    assert teaching.with_word(added, positive.id, "superb", False).label_words == experiment.label_words


def test_a_long_study_shows_its_estimate_and_waits(workspace, monkeypatch):
    monkeypatch.setattr(on_request, "CONFIRM_SECONDS", 0)
    settled(workspace)
    workspace.study("curve")
    status = settled(workspace).findings["curve"].status
    assert (status.state, status.seconds > 0) == ("waiting", True)
    workspace.confirm_study("curve")
    assert list(settled(workspace).findings["curve"].result.values["icl"]) == ["2", "4", "5"]
    workspace.edit(lambda experiment: experiment.with_setup(seed=1))
    assert workspace.view().findings["curve"].is_out_of_date


def test_a_card_names_the_inputs_that_have_a_weight_and_no_others(workspace):
    view = settled(workspace)
    card = replace(view.cards[0], shares={"class names": 0.25, "spelling": 0.004, "label words": 0.746})
    assert "weights: label words 75%, class names 25%." in draw_cards(replace(view, cards=(card,)))


def test_a_text_that_becomes_an_example_stops_being_a_test_example(experiment):
    moved = adding.with_label(experiment, experiment.test[0].row, "positive")
    assert (moved.train[-1].row, moved.train[-1].label) == (experiment.test[0].row, "positive")
    assert [e.row for e in moved.test] == [e.row for e in experiment.test[1:]]
    relabelled = adding.with_label(moved, Row.of(moved.train[-1].row.text), "negative")
    assert [example.label for example in relabelled.train[10:]] == ["negative"]


@pytest.mark.model
def test_suggested_words_suit_their_class(real_model):
    reviews = starters()["reviews"].experiment.with_setup(model=real_model)
    suggested = advice.suggest_label_words(reviews)
    assert set(suggested["positive"]) & {"great", "wonderful", "amazing", "perfect", "beautiful", "fantastic"}
    assert set(suggested["negative"]) & {"awful", "terrible", "horrible", "disappointing", "disgusting"}


@pytest.mark.model
def test_a_flipped_label_is_among_the_most_doubtful(real_model):
    tickets = starters()["tickets"].experiment
    wrong = next(label for label in tickets.classes if label != tickets.train[0].label)
    settings = {"blend": {"sentence_model": require_model("sentence-transformers/all-MiniLM-L6-v2")}}
    train = (tickets.train[0].labelled(wrong), *tickets.train[1:])
    doubts = advice.doubtful_labels(
        tickets.with_examples(train=train).with_setup(model=real_model, settings=settings)
    )
    assert (0, tickets.train[0].labels) in [(doubt.index, doubt.said) for doubt in doubts[:5]]


def test_a_study_asked_for_before_the_model_is_loaded_uses_that_model(workspace, tiny_model, monkeypatch):
    monkeypatch.setitem(on_request.STUDIES, "probe", on_request.Study(lambda *_: 0, lambda e: e.model))
    settled(workspace)
    with workspace._lock:  # so that the model cannot arrive in between
        workspace.edit(lambda experiment: experiment.with_setup(model=None, revision=None))
        workspace.study("probe")
    finding = settled(workspace).findings["probe"]
    assert (finding.result, finding.is_out_of_date) == (tiny_model, False)
