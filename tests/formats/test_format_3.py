"""What format 3 stored still opens, whole. The files under 3/ are never regenerated."""

import json
import shutil
from collections import Counter
from pathlib import Path

import pytest

from fewshot_core import load
from fewshot_core.app.endpoint import serve
from fewshot_core.app.lab import Lab
from fewshot_core.labelling.undoing import undone
from fewshot_core.methods.base import Method

from ..conftest import require_model

pytestmark = [pytest.mark.model, pytest.mark.usefixtures("real_model")]

STORED = Path(__file__).with_name("3")
SOURCES = pytest.mark.parametrize("source", ["database", "export"])


@pytest.fixture
def lab(tmp_path, monkeypatch):
    require_model("sentence-transformers/all-MiniLM-L6-v2")
    shutil.copytree(STORED, tmp_path / "3")
    monkeypatch.setattr(Method, "carry_out", lambda *_: 1 / 0)  # nothing may be fitted again
    lab = Lab(tmp_path / "3" / "sessions.sqlite")
    yield lab
    lab.close()


def opened(lab, source, number, export):
    sessions = lab.sessions()
    return sessions.get(number if source == "database" else lab.import_session(sessions, STORED / export))


def check_answer(lab, session, method, version=None):
    (query,) = session.queries
    served = serve(lab, lab.sessions(), session.id, method, [query.row.as_dict()], version=version)
    expected = query.predictions[method].probabilities
    assert served.verdicts[0].probabilities == pytest.approx(expected, abs=1e-4)
    assert session.experiment.is_source_of(method, served.fit_key)


@SOURCES
def test_a_session_opens_with_its_origins_rate_fits_version_and_student(lab, source):
    session = opened(lab, source, 1, "exported.zip")
    experiment = session.experiment
    learned, tested = (Counter(e.origin for e in part) for part in (experiment.train, experiment.test))
    assert learned == {"example": 8, "moved": 1, "chosen": 1, "corrected": 1, "accepted": 1}
    assert tested == {"used-up": 2, "test": 2, "random": 1}
    assert [len(rows) for rows in (experiment.waiting, experiment.off_topic, experiment.off_topic_tests)] == [
        34,
        1,
        1,
    ]
    assert (experiment.max_error, experiment.setup.wanted_tests, experiment.class_names[-1]) == (
        0.1,
        5,
        "unused",
    )
    for method, version in (("knn-c", None), ("blend", None), ("blend", 1)):
        check_answer(lab, session, method, version)

    version = lab.versions(lab.sessions(), session.id).get(1)
    student = load(
        lab.fits.folder(lab.students(lab.sessions(), session.id).with_key(version.student_key).key)
    )
    expected = json.loads((STORED / "student_answer.json").read_text())
    assert student.predict_proba([session.queries[0].row])[0] == pytest.approx(expected, abs=1e-3)
    assert version.max_error == 0.1


@SOURCES
def test_a_session_opens_with_several_labels_and_a_codebook(lab, source):
    session = opened(lab, source, 2, "several_labels.zip")
    assert Counter(len(example.labels) for example in session.experiment.train) == {0: 1, 1: 6, 2: 1}
    assert session.experiment.descriptions["thanks"] == "Thanks someone"
    check_answer(lab, session, "blend")


def test_the_last_edit_has_its_receipt_and_can_be_undone(lab):
    session = lab.sessions().get(2)
    assert lab.sessions().receipt("outbox").number == 7
    assert undone(session.experiment, session.steps[-1]).descriptions == {}


def test_a_tuned_blend_gives_the_probabilities_it_gave(lab):
    expected = json.loads((STORED / "tuned_answers.json").read_text())
    blend = load(STORED / "tuned")
    assert "tuned model" in blend.trust_
    for text, probabilities in expected.items():
        assert blend.predict_proba([text])[0] == pytest.approx(probabilities, abs=1e-4)


def test_a_saved_classifier_gives_the_probabilities_it_gave(lab):
    (query,) = lab.sessions().queries(1)
    expected = list(query.predictions["blend"].probabilities.values())
    assert load(STORED / "saved").predict_proba([query.row])[0] == pytest.approx(expected, abs=1e-4)
