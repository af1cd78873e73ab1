"""How much the template matters."""

import json

import numpy as np
import pytest

from fewshot_core.app.analyses import teaching, template_study
from fewshot_core.app.analyses.template_study import SHIPPED, TemplateStudy, templates_to_try
from fewshot_core.app.session.workspace import Workspace
from fewshot_core.app.starters import READY, starters
from fewshot_core.evaluation.metrics import Score
from fewshot_core.evaluation.scoring import cross_validate
from fewshot_core.evaluation.template_scores import ALLOWS_FOR_CHOICE, TemplateScores
from fewshot_core.store.archive import read_export
from fewshot_core.store.records import Session
from ui.tabs.compare.scoreboard import draw_scoreboard
from ui.tabs.template_study import draw_template_study

from ..support.app import cards, settled, wait_for
from .support import figures_in, text_of

QUICK = ("pv-zero", "icl", "knn-c")


def study_of(view):
    return view.findings["templates"].result


def test_the_users_templates_join_the_librarys_and_adopting_one_changes_no_cell(experiment):
    experiment = experiment.with_setup(templates=("{text} So {mask}!",))
    study = TemplateStudy.of(experiment)
    assert (len(study.templates), study.templates[0]) == (4, "{text} So {mask}!")
    assert [cell.method for cell in study.cells] == [*QUICK * 4, *["consprompt"] * 4]
    for template in study.templates:
        assert TemplateStudy.of(teaching.with_template(experiment, template)).cells == study.cells
    assert all("{text_b}" in template for template in templates_to_try(starters()["pairs"].experiment))


def test_results_come_one_by_one_outlive_stop_and_a_restart_and_never_see_the_tests(
    lab, open_lab, experiment, monkeypatch
):
    asked, allowed = [], [1]

    def in_turn(method, task, *others):
        asked.append(task)
        wait_for(lambda: len(asked) <= allowed[0])
        return cross_validate(method, task, *others)

    monkeypatch.setattr(template_study, "cross_validate", in_turn)
    workspace = Workspace(
        lab, lab.sessions(), Session("Reviews", experiment.with_setup(methods=("pv-zero",)))
    )
    assert "Score the templates" in draw_template_study(settled(workspace))
    workspace.study("templates")
    wait_for(lambda: len(asked) == 2)
    assert len(study_of(workspace.view()).scores["pv-zero"]) == 1
    workspace.cancel_study("templates")
    allowed[0] = 99
    assert study_of(settled(workspace)).unscored == ("pv-zero",)
    workspace.study("templates")
    study = study_of(view := settled(workspace))
    assert (study.unscored, len(asked) <= 5) == ((), True)
    assert {example.row for task in asked for example in task.examples} == {e.row for e in experiment.train}
    (figure,) = figures_in(draw_template_study(view))
    points = {trace["customdata"][0]: trace["x"][0] for trace in figure["data"] if "customdata" in trace}
    assert points == study.values["pv-zero"]

    again = open_lab()
    reopened = Workspace(again, again.sessions(), again.sessions().get(view.session_id))
    assert study_of(settled(reopened)).values == study.values
    reopened.edit(lambda now: now.with_setup(seed=1))
    assert study_of(settled(reopened)) is None


def test_adopting_a_template_without_tests_does_not_show_its_flattered_score(lab, experiment):
    chosen = experiment.with_examples(test=()).with_setup(methods=("pv-zero",))
    workspace = Workspace(lab, lab.sessions(), Session("Reviews", chosen))
    settled(workspace)
    workspace.study("templates")
    values = study_of(settled(workspace)).values["pv-zero"]
    workspace.edit(lambda now: teaching.with_template(now, max(values, key=values.get)))
    view = settled(workspace)
    assert ALLOWS_FOR_CHOICE in cards(view)["pv-zero"].score.notes
    assert "choosing again without each fold" in text_of(draw_scoreboard(view))
    assert "optimistic" not in draw_scoreboard(view)


def test_the_best_of_equal_templates_is_shown_at_their_true_accuracy():
    rng, truths, folds = np.random.default_rng(0), ["a", "b"] * 20, [row // 10 for row in range(40)]
    best, shown = [], []
    for _ in range(60):
        guesses = {
            str(n): Score(["a", "b"], truths, rng.dirichlet([1, 1], 40).tolist(), folds=4) for n in range(6)
        }
        winner = max(guesses.values(), key=lambda score: score.accuracy)
        best.append(winner.accuracy)
        shown.append(
            TemplateScores(tuple(guesses), {"m": guesses}).allowing_for_choice("m", winner, folds).accuracy
        )
    assert np.mean(best) > 0.58
    assert np.mean(shown) == pytest.approx(0.5, abs=0.04)


def test_the_first_starter_task_ships_with_its_study():
    shipped = read_export(READY).experiment
    first = next(iter(starters().values())).experiment.with_model(shipped.model, shipped.revision)
    cells = [cell for cell in TemplateStudy.of(first).cells if cell.method in QUICK]
    assert len(cells) == 12
    assert {cell.key for cell in cells} <= set(json.loads(SHIPPED.read_text(encoding="utf-8")))
