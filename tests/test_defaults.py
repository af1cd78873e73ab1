"""The main job on the command line, with the models and the precision that users get."""

import csv
from pathlib import Path

import pytest

from fewshot_core import load
from fewshot_core.runtime.device import detect_hardware

from .conftest import require_model

DATA = Path(__file__).parents[1] / "examples" / "data"


@pytest.fixture
def as_shipped(monkeypatch):
    for model in ("FacebookAI/roberta-base", "sentence-transformers/all-mpnet-base-v2"):
        require_model(model)
    with monkeypatch.context() as unpinned:
        unpinned.delenv("FEWSHOT_PRECISION")
        unpinned.delenv("FEWSHOT_SENTENCE_MODEL")
        detect_hardware.cache_clear()
        yield
    detect_hardware.cache_clear()


@pytest.mark.model
def test_a_codebook_and_a_pile_become_a_classifier_a_labelled_file_and_shares(as_shipped, fewshot, tmp_path):
    survey, checked, saved = DATA / "survey.csv", DATA / "checked.csv", tmp_path / "blend"
    fewshot(
        "compare",
        "--classes",
        DATA / "codebook.csv",
        "--pool",
        survey,
        "--methods",
        "blend",
        "--save",
        tmp_path,
    )
    assert load(saved).origin_["precision"] == detect_hardware().precision

    assert fewshot("evaluate", saved, checked, "--json")[0]["accuracy"] > 0.7
    texts = tmp_path / "new.csv"
    texts.write_text("id,text\n1,Tickets are far too dear.\n2,\n", encoding="utf-8")
    fewshot("predict", saved, texts, "--output", tmp_path / "labelled.csv")
    with (tmp_path / "labelled.csv").open(encoding="utf-8-sig") as file:
        assert [row["prediction"] for row in csv.DictReader(file)] == ["fares", ""]

    (whole,) = fewshot("shares", saved, survey, "--checked", checked, "--json")[0]["groups"]
    assert whole["checked"] == 60
    assert all(own["low"] <= own["share"] <= own["high"] < 0.5 for own in whole["shares"].values())
