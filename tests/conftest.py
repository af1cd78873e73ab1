import gc
import os

import pytest

# Tests run on the device that they find. They compare numbers, so they pin the precision; those about
# other precisions ask for them by name.
os.environ["FEWSHOT_PRECISION"] = "float32"
os.environ["FEWSHOT_SENTENCE_MODEL"] = "none"  # or the off-topic check would download one
if "PYTEST_XDIST_WORKER" in os.environ:  # the workers fill the cores already
    os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1", MKL_NUM_THREADS="1")
gc.set_threshold(20_000)  # a full collection walks over all that torch and Gradio have imported

pytest_plugins = [
    "tests.support.app",
    "tests.support.device",
    "tests.support.messages",
    "tests.support.models",
]

REAL_MODEL = "distilbert/distilroberta-base"


@pytest.fixture(autouse=True)
def database(tmp_path, monkeypatch):
    """No test touches the user's own sessions."""
    path = tmp_path / "sessions.db"
    monkeypatch.setenv("FEWSHOT_DB", str(path))
    return path


@pytest.fixture(scope="session")
def tiny_model(tmp_path_factory):
    from .support.tiny import save_tiny_model

    folder = tmp_path_factory.mktemp("tiny-roberta")
    save_tiny_model(f"{folder}-nli", verdicts=("CONTRADICTION", "ENTAILMENT", "NEUTRAL"))
    return save_tiny_model(folder)


def require_model(name):
    from fewshot_core.core.errors import ModelError
    from fewshot_core.runtime.download import find_model

    try:
        find_model(name)
    except ModelError as error:
        pytest.skip(str(error))
    return name


@pytest.fixture(scope="session")
def real_model():
    return require_model(REAL_MODEL)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    report = yield
    is_required = item.get_closest_marker("model") or item.get_closest_marker("browser")
    if report.skipped and is_required and os.environ.get("CI"):
        report.outcome = "failed"
        report.longrepr = f"In CI a browser or model test may not be skipped: {report.longrepr}"
    return report
