"""What a session says of its scores and answers."""

import threading
from dataclasses import replace

import numpy as np
import pytest

from fewshot_core import KNNC
from fewshot_core.app.analyses import teaching, variants
from fewshot_core.app.session.view import Status
from fewshot_core.app.session.workspace import Workspace
from fewshot_core.core.rows import Example, Origin, Row
from fewshot_core.labelling import classes, row_table
from fewshot_core.labelling.pool import with_texts
from fewshot_core.methods.blend import tuned
from fewshot_core.methods.blend.classifier import Blend
from fewshot_core.runtime.owner import OWNER
from fewshot_core.store.records import Session
from ui.framework.visits import Visit
from ui.tabs.compare import adding
from ui.tabs.compare.cards import draw_cards
from ui.tabs.compare.errors import draw_errors
from ui.tabs.compare.panel import draw_mixes, report_of
from ui.tabs.compare.scoreboard import draw_scoreboard, draw_training
from ui.tabs.why.panel import draw_reasons

from ..explain.support import figures_in, text_of, with_reasons
from ..support.app import cards, settled, wait_for


@pytest.fixture
def opened(lab, experiment):
    def open_with(test=experiment.test, unlabelled=(), **setup):
        chosen = with_texts(experiment.with_examples(test=test), unlabelled)
        chosen = chosen.with_setup(**{"methods": ("pv-zero", "knn-c"), **setup})
        return Workspace(lab, lab.sessions(), Session("Reviews", chosen))

    return open_with


def test_a_cross_validated_answer_opens_its_own_reasons(opened):
    workspace = opened(test=(), methods=("knn-c",))
    view = settled(workspace)
    example, scored = view.experiment.train[3], view.cards[0].score.probabilities[3]
    workspace.ask_about(example)
    found = (view := with_reasons(workspace)).reasons["knn-c"].explanation
    np.testing.assert_allclose(found.probabilities, scored, atol=1e-4)
    assert example.row not in [neighbour.example.row for neighbour in found.neighbours]
    assert "had not seen it" in draw_reasons(view)

    workspace.ask(example.row.as_dict())
    assert not with_reasons(workspace).reasons["knn-c"].is_held_out


def test_copies_of_examples_are_not_scored_and_the_scoreboard_says_so(opened, experiment):
    copies = tuple(Example(Row.of(f" {e.row.text.upper()}"), e.labels) for e in experiment.train)
    view = settled(opened(test=(*experiment.test, *copies[:2])))
    assert len(view.leader.score.truths) == 6
    assert "2 test examples are copies of training texts" in draw_scoreboard(view)
    shown = draw_scoreboard(settled(opened(test=copies)))
    assert "Cross-validated" in shown
    assert "no method learned from" not in shown


def test_once_a_test_is_moved_the_scoreboard_asks_for_fresh_rows_and_scores_them_apart(opened):
    workspace = opened()
    assert "too high" not in draw_scoreboard(settled(workspace))
    workspace.edit(lambda e: teaching.moved_into_training(e, e.test[0]))
    shown = draw_scoreboard(settled(workspace))
    assert "too high for new texts" in shown
    assert "Add fresh texts" in shown

    fresh = [Example(Row.of(f"Fresh text {n}."), "positive", origin=Origin.RANDOM) for n in range(3)]
    workspace.edit(lambda e: row_table.add_rows(e, "test", fresh))
    view = settled(workspace)
    right = view.leader.score.correct[-3:].mean()
    assert f"On the 3 fresh ones alone, {view.leader.title} scores {right:.0%}" in draw_scoreboard(view)


def test_the_cards_the_scoreboard_and_the_report_recommend_the_same_method_or_none(lab, opened):
    workspace = opened()
    view, visit = settled(workspace), Visit(lab, lab.sessions(), workspace, [])
    truths = view.cards[0].score.truths
    right = [[float(truth == label) for label in view.experiment.classes] for truth in truths]
    for probabilities, advice in (
        (right, "Recommended: KNN-C,"),
        ([[1.0, 0.0]] * len(truths), "No method is"),
    ):
        scores = {"pv-zero": [[1.0, 0.0]] * len(truths), "knn-c": probabilities}
        changed = (
            replace(card, score=replace(card.score, probabilities=scores[card.name])) for card in view.cards
        )
        shown = replace(view, cards=tuple(changed))
        marked = [card for card in str(draw_cards(shown)).split("<article") if "recommended" in card]
        assert ['data-method="knn-c"' in card for card in marked] == [True] * (probabilities is right)
        assert advice in draw_scoreboard(shown)
        assert advice in report_of(visit, shown).html()


def test_the_losses_of_a_method_in_training_are_drawn_as_they_come(opened):
    view = settled(opened())
    card = replace(
        view.cards[0], tunes_model=True, fit=Status("running"), losses={"cross-entropy": (3.0, 1.0)}
    )
    (figure,) = figures_in(draw_training(replace(view, cards=(card,))))
    assert (figure["data"][0]["y"], draw_training(view)) == ([3.0, 2.0], "")


def test_on_a_split_vote_only_the_outvoted_card_differs(opened):
    workspace = opened()
    workspace.ask({"text": "A small gem."})
    view = settled(workspace)
    card = view.cards[0]
    split = [
        replace(card, name=f"icl@{n}", answer=replace(card.answer, labels=(said,)))
        for n, said in enumerate("aabbc")
    ]
    assert draw_cards(replace(view, cards=tuple(split))).count("differs") == 1


def test_adding_an_example_says_what_it_did_until_it_is_undone(lab, opened):
    workspace = opened(methods=("pv-zero",))
    settled(workspace)
    visit, experiment = Visit(lab, lab.sessions(), workspace, []), workspace.experiment
    adding.adopt(visit, {"id": experiment.test[0].id})
    view = settled(workspace)
    assert "It was a test text, and is no longer scored" in adding.draw_adding(visit, view)
    assert list(adding.said_before(visit, view)) == ["pv-zero"]
    workspace.undo()
    view = settled(workspace)
    assert (adding.said_before(visit, view), "is now an" in adding.draw_adding(visit, view)) == ({}, False)

    example = experiment.train[0]
    other = next(own for own in experiment.class_list if own.name != example.label)
    for expected in (f"is relabelled as {other.name}", "was already an example"):
        adding.teach(visit, {"fields": example.row.as_dict(), "value": other.id})
        assert expected in text_of(adding.draw_adding(visit, workspace.view()))


def test_a_method_that_waits_or_has_failed_says_so_on_the_scoreboard(opened):
    settings = {"icl": {"model": "/no/such/model"}, "consprompt": opened().experiment.settings["consprompt"]}
    shown = draw_scoreboard(settled(opened(methods=("icl", "consprompt"), settings=settings)))
    assert "Its fit failed" in shown
    assert "Waits for Train" in shown


def test_with_several_labels_a_method_that_cannot_learn_them_is_no_error(opened, experiment):
    def with_more(examples):
        return tuple(e.labelled([*e.labels, "long"] if n % 3 else ()) for n, e in enumerate(examples))

    workspace = opened()
    workspace.ask({"text": "A small gem, really."})
    settled(workspace)
    rows = {"train": with_more(experiment.train), "test": with_more(experiment.test)}
    workspace.edit(lambda e: e.with_setup(is_multi_label=True).with_examples(**rows))
    settled(workspace)
    view = with_reasons(workspace)
    skipped, able = cards(view)["pv-zero"], cards(view)["knn-c"]
    assert (skipped.fit.state, skipped.answer, view.problems) == ("skipped", None, {})
    assert "gives each text one label" in draw_cards(view)
    assert f"{able.score.micro_f1:.1%}" in draw_scoreboard(view)
    assert "Precision" in draw_errors(view)
    assert list(able.answer.labels) == sorted(view.reasons["knn-c"].explanation.labels)
    assert 'class="marked"' in draw_reasons(view)

    for label in ("long", "positive"):
        workspace.edit(lambda e, label=label: teaching.taught(e, view.query, e.class_named(label).id))
    assert teaching.labels_of(workspace.experiment, view.query) == ("long", "positive")


def test_a_variant_says_how_it_differs_has_its_own_maps_and_follows_a_rename(opened):
    workspace = opened(methods=("knn-c",))
    workspace.edit(lambda e: variants.pin(e, "knn-c"))
    workspace.edit(lambda e: variants.with_setting(e, "knn-c", "use_fr", "off"))
    before = settled(workspace)
    assert ": off</small>" in draw_scoreboard(before)
    assert ": on</small>" in draw_scoreboard(before)
    workspace.show_maps_of("knn-c@pinned-1")
    after = settled(workspace)
    assert (before.uses_fr, after.uses_fr, after.mapped) == (False, True, "knn-c@pinned-1")
    assert before.map.after != after.map.after

    workspace.edit(lambda e: classes.rename_class(e, e.class_named("positive").id, "happy"))
    view = settled(workspace)
    assert cards(view)["knn-c@pinned-1"].score.classes == ["happy", "negative"]
    assert "positive" not in draw_cards(view)


def test_blend_answers_before_it_has_read_the_pool_and_then_shows_both_mixes(opened, tiny_model, monkeypatch):
    may_read, learn = threading.Event(), Blend.learn

    def slowly(self, plan):
        with OWNER.stepped_out():
            assert not plan.task.pool or may_read.wait(60)
        return learn(self, plan)

    monkeypatch.setattr(Blend, "learn", slowly)
    pool = [Row.of(f"Unlabelled text {n}.") for n in range(40)]
    settings = {"blend": {"sentence_model": tiny_model, "demo_sets": 0}}
    workspace = opened(methods=("blend",), settings=settings, unlabelled=pool)
    workspace.ask({"text": "A small gem."})
    card = wait_for(lambda: (card := workspace.view().cards[0]).answer and card)
    assert (card.is_draft, card.is_out_of_date, workspace.current_fit("blend")) == (True, False, None)
    may_read.set()
    view = settled(workspace)
    assert not view.cards[0].is_draft
    assert "Examples: negative" in draw_mixes(view)
    assert "Unlabelled, estimated: negative" in draw_mixes(view)


def test_knnc_answers_from_one_set_until_its_first_fit_is_made(opened, monkeypatch):
    may_finish, learn = threading.Event(), KNNC.learn

    def slowly(self, plan):
        with OWNER.stepped_out():
            assert plan.cloze.sets == 1 or may_finish.wait(60)
        return learn(self, plan)

    monkeypatch.setattr(KNNC, "learn", slowly)
    monkeypatch.setattr("fewshot_core.app.lab._SECONDS_WORTH_A_DRAFT", 0)
    workspace = opened(methods=("knn-c",), settings={"knn-c": {"demo_sets": 3}})
    workspace.ask({"text": "A small gem."})
    card = wait_for(lambda: (card := workspace.view().cards[0]).answer and card)
    assert (card.is_draft, card.settings["demo_sets"], card.score) == (True, 1, None)
    assert "quick fit" in draw_cards(workspace.view())
    assert workspace.current_fit("knn-c") is None
    may_finish.set()
    (card,) = settled(workspace).cards
    assert (card.is_draft, card.settings["demo_sets"], bool(card.score)) == (False, 3, True)

    may_finish.clear()
    workspace.edit(lambda experiment: experiment.with_examples(train=experiment.train[:-1]))
    card = wait_for(lambda: (card := workspace.view().cards[0]).fit.state == "running" and card)
    assert (card.is_draft, card.is_out_of_date, card.settings["demo_sets"]) == (False, True, 3)
    may_finish.set()


def test_a_knnc_that_waits_for_the_user_makes_no_quick_fit(opened, monkeypatch):
    monkeypatch.setattr("fewshot_core.app.lab._SECONDS_WORTH_A_DRAFT", 0)
    monkeypatch.setattr("fewshot_core.app.session.method_run.AUTOMATIC_SECONDS", 0)
    (card,) = settled(opened(methods=("knn-c",), settings={"knn-c": {"demo_sets": 3}})).cards
    assert (card.fit.state, card.is_draft) == ("waiting", False)


def test_blend_answers_every_edit_at_once_and_is_tuned_behind(opened, tiny_model, monkeypatch):
    may_tune, train = threading.Event(), tuned.train_sources

    def slowly(*arguments):
        with OWNER.stepped_out():
            assert may_tune.wait(60)
        return train(*arguments)

    def draft():
        card = workspace.view().cards[0]
        is_answered = card.answer and card.answer.fit_key == card.fit_key
        return card.is_draft and is_answered and card.first_score and card

    monkeypatch.setattr(tuned, "train_sources", slowly)
    workspace = opened(
        methods=("blend",), settings={"blend": {"sentence_model": tiny_model, "tuning_steps": 2}}
    )
    workspace.ask({"text": "A small gem."})
    for _ in range(2):
        card = wait_for(draft)
        assert (card.fit.state, card.is_out_of_date, card.settings["tuning_steps"]) == ("running", False, 0)
        assert workspace.current_fit("blend") is None, "a draft is never taken away"
        assert workspace.view().leader is None
        assert f"{card.first_score.value:.1%} before tuning" in draw_scoreboard(workspace.view())
        may_tune.set()
        (card,) = settled(workspace).cards
        assert (card.is_draft, card.first_score, bool(card.score)) == (False, None, True)
        assert "tuned model" in card.shares
        may_tune.clear()
        workspace.edit(lambda experiment: experiment.with_examples(train=experiment.train[:-1]))
    may_tune.set()
