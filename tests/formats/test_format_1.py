"""What format 1 stored still opens, whole. The files under 1/ are never regenerated."""

import json
import shutil
from pathlib import Path

import pytest

from fewshot_core import load
from fewshot_core.app.lab import Lab
from fewshot_core.app.session.workspace import Workspace
from fewshot_core.methods.base import Method

from ..support.app import answers, settled

pytestmark = [pytest.mark.model, pytest.mark.usefixtures("real_model")]

STORED = Path(__file__).with_name("1")
METHODS = ["pv-zero", "icl", "knn-c", "consprompt"]


@pytest.fixture
def lab(tmp_path, monkeypatch):
    shutil.copytree(STORED, tmp_path / "1")
    monkeypatch.setattr(Method, "carry_out", lambda *_: 1 / 0)  # nothing may be fitted again
    lab = Lab(tmp_path / "1" / "sessions.sqlite")
    lab.umap.project = lambda points, seed: points[:, :2]
    yield lab
    lab.close()


@pytest.mark.parametrize("source", ["database", "export"])
def test_a_session_opens_with_its_examples_scores_and_answers(lab, source):
    sessions = lab.sessions()
    session = sessions.get(
        1 if source == "database" else lab.import_session(sessions, STORED / "exported.zip")
    )
    assert (session.name, len(session.experiment.train), len(session.experiment.test)) == ("Format 1", 8, 4)
    view = settled(Workspace(lab, sessions, session))
    assert [(card.name, card.fit.state, card.is_out_of_date) for card in view.cards] == [
        (m, "done", False) for m in METHODS
    ]
    assert {c.name: c.score.accuracy for c in view.cards} == {
        run.method: run.accuracy for run in session.runs
    }
    (query,) = session.queries
    for method in METHODS:
        assert answers(view)[method] == pytest.approx(query.predictions[method].probabilities, abs=1e-4)


def test_saved_classifiers_give_the_probabilities_they_gave(lab):
    (query,) = lab.sessions().queries(1)
    manifests = {json.loads(path.read_text())["method"]: path for path in STORED.glob("*/*/classifier.json")}
    for method in METHODS:
        expected = list(query.predictions[method].probabilities.values())
        assert load(manifests[method].parent).predict_proba([query.row.text])[0] == pytest.approx(
            expected, abs=1e-4
        )
