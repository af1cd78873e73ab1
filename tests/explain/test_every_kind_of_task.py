"""Why, the maps, the template study and the report, on pairs, several labels and a codebook."""

import pytest

from fewshot_core.app.session.workspace import Workspace
from fewshot_core.app.starters import starters
from fewshot_core.store.records import Session
from ui.framework.visits import Visit
from ui.tabs.compare.panel import report_of
from ui.tabs.compare.scoreboard import draw_scoreboard
from ui.tabs.template_study import draw_template_study
from ui.tabs.why.panel import draw_reasons

from ..support.app import settled
from .support import figures_in, text_of, with_reasons


@pytest.mark.parametrize(
    ("task", "method", "step", "study"),
    [
        ("pairs", "pv-zero", "The label words", "The template alone moves PV-Zero"),
        ("hotels", "knn-c", "The sum", "points of micro-F1"),
        ("survey", "blend", "The evidence", "Label more examples"),
    ],
)
def test_every_part_is_drawn(lab, tiny_model, task, method, step, study):
    starter = starters()[task]
    settings = {"blend": {"sentence_model": tiny_model}, "knn-c": {"demo_sets": 0, "use_fr": False}}
    experiment = starter.experiment.with_setup(methods=(method,), settings=settings, limit=12)
    workspace = Workspace(lab, lab.sessions(), Session(starter.title, experiment))
    workspace.ask(starter.query.as_dict())
    settled(workspace)
    workspace.study("templates")
    view = with_reasons(workspace)
    assert step in text_of(draw_reasons(view))
    assert study in text_of(draw_template_study(view))
    assert len(figures_in(draw_scoreboard(view))) == 1
    assert "Errors by class" in report_of(Visit(lab, lab.sessions(), workspace, []), view).html()
