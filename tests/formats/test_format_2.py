"""What format 2 stored still opens, whole. The files under 2/ are never regenerated."""

import shutil
from pathlib import Path

import pytest

from fewshot_core.app.endpoint import serve
from fewshot_core.app.lab import Lab
from fewshot_core.methods.base import Method

from ..conftest import require_model

pytestmark = [pytest.mark.model, pytest.mark.usefixtures("real_model")]

METHODS = {"consprompt", "cp-tuning", "bitfit-mte", "prefix-tuning", "knn-c", "knn-c@near", "blend"}


@pytest.mark.parametrize("source", ["database", "export"])
def test_a_session_opens_with_its_pool_fits_and_versions(tmp_path, monkeypatch, source):
    require_model("sentence-transformers/all-MiniLM-L6-v2")
    stored = shutil.copytree(Path(__file__).with_name("2"), tmp_path / "2")
    monkeypatch.setattr(Method, "carry_out", lambda *_: 1 / 0)  # nothing may be fitted again
    sessions = (lab := Lab(stored / "sessions.sqlite")).sessions()
    session = sessions.get(
        1 if source == "database" else lab.import_session(sessions, stored / "exported.zip")
    )
    assert (len(session.experiment.train), len(session.experiment.test)) == (8, 4)
    assert [example.row.get("ticket") for example in session.experiment.waiting] == ["7"]
    (query,) = session.queries
    assert set(query.predictions) == {run.method for run in session.runs} == METHODS
    for method, version in (*((method, None) for method in METHODS), ("knn-c@near", 1)):
        served = serve(lab, sessions, session.id, method, [query.row.as_dict()], version=version)
        assert served.verdicts[0].probabilities == pytest.approx(
            query.predictions[method].probabilities, abs=1e-4
        )
    assert served.verdicts[0].handed_over  # eight examples cannot promise the version's rate
    lab.close()
