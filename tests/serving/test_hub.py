"""Pushing and fetching with the Hub's real client, against a stand-in for the Hub."""

import io
import threading

import numpy as np
import pytest
from huggingface_hub import ModelCard, constants

from fewshot_core import KNNC, HandOver, load
from fewshot_core.cli import warm
from fewshot_core.core.errors import StoreError
from fewshot_core.deploy.classifier import open_classifier
from fewshot_core.deploy.hub import locate
from fewshot_core.deploy.hub.pushing import Upload

from ..student.made import EXAMPLES, FRESH, KNOWN_OFF_TOPIC, TESTS
from ..support.messages import write_csv
from .stand_in_hub import TOKEN, Repository, StandInHub


@pytest.fixture
def hub(tmp_path, monkeypatch):
    with StandInHub() as hub:
        threading.Thread(target=hub.serve_forever, args=[0.01]).start()
        settings = {
            "ENDPOINT": hub.url,
            "HUGGINGFACE_CO_URL_TEMPLATE": hub.url + "/{repo_id}/resolve/{revision}/{filename}",
            "HF_HUB_CACHE": str(tmp_path / "cache"),
            "HF_TOKEN_PATH": str(tmp_path / "token"),
            "HF_HUB_DISABLE_XET": True,
            "HF_HUB_DISABLE_TELEMETRY": True,
            "HF_HUB_OFFLINE": False,
        }
        for name, value in settings.items():
            monkeypatch.setattr(constants, name, value)
        monkeypatch.setenv("HF_TOKEN", TOKEN)
        monkeypatch.chdir(tmp_path)
        yield hub
        hub.shutdown()


def test_a_student_goes_up_private_and_comes_back_the_same(hub, student_folder, fewshot, tmp_path):
    out, err = fewshot("push", student_folder, "tickets")
    repository = hub.repositories["me/tickets"]
    assert repository.is_private
    assert KNOWN_OFF_TOPIC in err
    assert set(repository.files) == {path.name for path in student_folder.iterdir()}
    card = ModelCard(repository.files["README.md"].decode())
    assert (card.data.pipeline_tag, card.data.library_name) == ("text-classification", "transformers")
    assert f"{load(student_folder).report_['accuracy']:.1%} of 80 test rows" in card.text

    texts = write_csv(tmp_path / "texts.csv", [[text] for text in FRESH[:5]], "text")
    here, there = (fewshot("predict", source, texts, "--json")[0] for source in (student_folder, out.strip()))
    assert here == there
    fewshot("push", "me/tickets", "me/copy")
    assert hub.repositories["me/copy"].files["README.md"].count(b"pipeline_tag") == 1


def test_a_revision_keeps_its_classifier_when_another_is_pushed(hub, student_folder, classifier, tiny_model):
    first = Upload(HandOver(load(student_folder)), "me/tickets").send()
    rule = HandOver(classifier, 0.3).measure(*zip(*TESTS, strict=True))
    Upload(rule, "me/tickets").send()
    files = hub.repositories["me/tickets"].files
    assert set(files) == {"README.md", "classifier.json", "tensors.safetensors"}
    card = files["README.md"].decode()
    assert f"{classifier.score(*zip(*TESTS, strict=True)):.1%} of 80 test examples" in card
    assert rule.promise.summary in card
    assert tiny_model not in card
    assert not any(EXAMPLES[0][0].encode() in content for content in files.values())
    np.testing.assert_allclose(
        load("me/tickets@main").predict_proba(FRESH), classifier.predict_proba(FRESH), atol=1e-6
    )
    assert load(first).report_ == load(student_folder).report_


def test_training_texts_are_named_before_anything_is_sent(hub, tiny_model, fewshot, tmp_path, monkeypatch):
    KNNC(model=tiny_model, demo_sets=1).fit(*zip(*EXAMPLES[:12], strict=True)).save(tmp_path / "saved")
    monkeypatch.setattr("sys.stdin", io.StringIO("n\n"))
    monkeypatch.setattr("sys.stdin.isatty", lambda: True)
    _, err = fewshot("push", "saved", "me/tickets", "--public", code=1)
    assert "12 example texts" in err
    assert EXAMPLES[0][0] in err
    assert "not uploaded" in err, "its model is a folder"
    assert hub.requests == []


def test_a_repository_that_is_there_is_never_published_or_overwritten_by_surprise(hub, saved, fewshot):
    weights = {"1" * 40: {"model.safetensors": b"someone's"}}
    labelled = {"1" * 40: {"model.onnx": b"someone's", "labels.json": b"[]", "classifier.json": b"{}"}}
    hub.repositories |= {
        "me/vision": Repository(True, labelled),
        "me/open": Repository(False),
        "me/shut": Repository(True),
        "me/llm": Repository(True, weights),
    }
    assert "is public" in fewshot("push", saved, "me/open", code=2)[1]
    assert "is private" in fewshot("push", saved, "me/shut", "--public", code=2)[1]
    assert "other than a classifier" in fewshot("push", saved, "me/llm", code=2)[1]
    assert "other than a classifier" in fewshot("push", saved, "me/vision", code=2)[1]
    assert not any("upload" in request or "commit" in request for request in hub.requests)
    assert open_classifier(saved).contents in fewshot("push", saved, "me/new", "--public")[1]
    assert not hub.repositories["me/new"].is_private


def test_a_push_that_cannot_work_says_why(hub, saved, fewshot, monkeypatch):
    assert "OWNER/NAME" in fewshot("push", saved, "https://hub/me/x", code=2)[1]
    hub.failures["/commit/"] = 403, "Private repository storage limit reached"
    assert "storage limit reached" in fewshot("push", saved, "me/x", code=2)[1]
    monkeypatch.setenv("HF_TOKEN", "hf_wrong")
    assert "gives you access" in fewshot("push", saved, "me/x", code=2)[1]
    monkeypatch.delenv("HF_TOKEN")
    assert "hf auth login" in fewshot("push", saved, "me/x", code=2)[1]


def test_an_older_push_is_never_taken_unannounced(hub, classifier, caplog, monkeypatch):
    first = Upload(HandOver(classifier), "me/tickets").send()
    assert first.endswith(f"@{locate('me/tickets').commit}")
    assert f"Using {first}" in caplog.text
    latest = Upload(HandOver(classifier, 0.3), "me/tickets").send()
    for status in (401, 429, 500):
        hub.failures["/api/"] = status, "Not now"
        with pytest.raises(StoreError, match=f"{status}.*Not now.*{first}"):
            load("me/tickets")
    assert locate(first).folder.is_dir()
    with monkeypatch.context() as offline:
        offline.setattr(constants, "HF_HUB_OFFLINE", True)
        assert first.endswith(locate("me/tickets").commit)
    assert f"{first} is used, which may be outdated" in caplog.text
    hub.failures.clear()
    assert latest.endswith(locate("me/tickets").commit)


def test_a_mistyped_folder_gets_a_message_about_the_folder(hub, tmp_path):
    (tmp_path / "saved" / "blend").mkdir(parents=True)
    with pytest.raises(StoreError, match=r'no folder "saved.blnd".*Did you mean "saved.blend"'):
        load("saved/blnd")
    assert hub.requests == []
    hub.repositories["me/llm"] = Repository(False, {"1" * 40: {"model.safetensors": b"large"}})
    for source, words in (
        ("svaed/blend", 'There is no folder "svaed/blend"'),
        ("me/llm@v2", "no such revision"),
        ("me/llm", "holds no classifier"),
    ):
        with pytest.raises(StoreError, match=words):
            load(source)
    assert not any("model.safetensors" in request for request in hub.requests)


def test_warm_fetches_the_models_that_a_host_offers(monkeypatch):
    fetched = []
    for name in ("download.find_model", "sentence_files.find_sentence_model"):
        monkeypatch.setattr(f"fewshot_core.runtime.{name}", fetched.append)
    monkeypatch.setenv("FEWSHOT_MODELS", "me/first,me/second")
    warm._download_other_models()
    assert {"me/second", "cross-encoder/nli-deberta-v3-base", "distilbert/distilroberta-base"} < set(fetched)
    assert not any("multilingual" in name or "xlm" in name for name in fetched)
