"""Saved classifiers."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from numpy.testing import assert_allclose

from fewshot_core import KNNC, load
from fewshot_core.core.errors import ModelError, StoreError
from fewshot_core.core.rows import Row
from fewshot_core.deploy.classifier import Classifier

from ..support.engine import LABELS, QUERIES, TEXTS, build

PREDICT = """
import json, sys
from fewshot_core import load
print(json.dumps([load(folder).predict_proba(json.loads(sys.argv[1])).tolist() for folder in sys.argv[2:]]))
"""


@pytest.fixture(scope="module")
def knnc(tiny_model):
    return build("knn-c", tiny_model).fit(TEXTS, LABELS)


@pytest.fixture
def folder(knnc, tmp_path):
    knnc.save(tmp_path / "saved")
    return tmp_path / "saved"


def manifest(folder):
    return json.loads((folder / "classifier.json").read_text())


def rewrite(folder, **changes):
    (folder / "classifier.json").write_text(json.dumps(manifest(folder) | changes))


@pytest.mark.slow
def test_a_new_process_gives_the_same_answers(tiny_model, knnc, tmp_path):
    methods = [knnc, *(build(name, tiny_model).fit(TEXTS, LABELS) for name in ("icl-cc", "consprompt"))]
    for method in methods:
        method.save(tmp_path / method.description.name)
    command = [
        sys.executable,
        "-c",
        PREDICT,
        json.dumps(QUERIES),
        *(tmp_path / m.description.name for m in methods),
    ]
    printed = subprocess.run(command, cwd=Path(__file__).parents[2], capture_output=True, check=True).stdout
    assert_allclose(json.loads(printed), [method.predict_proba(QUERIES) for method in methods], atol=1e-4)


def test_settings_are_saved_as_resolved(tiny_model, backbone, tmp_path):
    KNNC(model=tiny_model).fit(TEXTS, LABELS).save(tmp_path)
    settings = manifest(tmp_path)["settings"]
    assert settings["demo_sets"] == 0
    assert settings["revision"] == backbone.revision
    assert settings["templates"] == ["{text} It was {mask}."]
    assert settings["label_words"] == {"negative": ["terrible"], "neutral": ["okay"], "positive": ["great"]}


def test_loading_runs_no_example_through_the_model(folder, backbone):
    before = backbone.tokens_encoded
    load(folder)
    assert backbone.tokens_encoded == before


@pytest.mark.parametrize("name", ["pv-zero", "consprompt", "icl", "knn-c"])
def test_only_the_texts_that_answering_needs_are_saved(name, tiny_model, tmp_path):
    method = build(name, tiny_model, **({"demo_sets": 1} if name == "icl" else {})).fit(TEXTS, LABELS)
    method.save(tmp_path / "first")
    load(tmp_path / "first").save(tmp_path / "second")
    stored = b"".join(path.read_bytes() for path in (tmp_path / "second").iterdir()).decode("latin-1")
    held = sum(text in stored for text in TEXTS)
    assert held == {"icl": 6, "knn-c": len(TEXTS)}.get(name, 0)  # a demonstration and its stand-in a class
    assert (str(held) if held else "holds no text") in Classifier.of(method).contents
    loaded = load(tmp_path / "second")
    assert_allclose(loaded.predict_proba(TEXTS + QUERIES), method.predict_proba(TEXTS + QUERIES), atol=1e-4)
    assert_allclose(loaded.traces().meanings, method.traces().meanings)
    assert Row.of(TEXTS[0].upper()) in loaded.traces()
    assert Row.of(QUERIES[0]) not in loaded.traces()


def test_a_newer_algorithm_asks_for_an_upgrade(folder):
    rewrite(folder, origin={"version": 99, "precision": "float32"})
    with pytest.raises(StoreError, match=r"newer KNN-C.*Upgrade"):
        load(folder)


def test_a_save_of_format_2_that_was_killed_between_its_renames_opens(folder):
    shutil.copy(folder / "classifier.json", folder / ".writing-classifier.json")
    rewrite(folder, tensors_sha256="of the fit before")
    assert load(folder).classes_.tolist() == sorted(set(LABELS))


def test_unread_columns_are_not_saved(tiny_model, tmp_path):
    rows = [{"text": text, "email": "ada@example.com"} for text in TEXTS]
    build("icl", tiny_model).fit(rows, LABELS).save(tmp_path)
    assert "ada@example.com" not in (tmp_path / "classifier.json").read_text()


@pytest.mark.parametrize("missing", ["classifier.json", "tensors.safetensors"])
def test_a_missing_file_is_named(folder, missing):
    (folder / missing).unlink()
    with pytest.raises(StoreError, match=f"holds no saved classifier.*{missing}"):
        load(folder)


def test_a_missing_folder_is_named(tmp_path):
    with pytest.raises(StoreError, match=r"no folder .*nowhere.*no saved classifier"):
        load(tmp_path / "nowhere")


@pytest.mark.parametrize("name", ["classifier.json", "tensors.safetensors"])
@pytest.mark.parametrize(
    "damage", [lambda data: data[:-9], lambda data: data[:-1] + bytes([data[-1] ^ 1]), lambda _: b"[]"]
)
def test_a_damaged_file_is_refused(folder, name, damage):
    (folder / name).write_bytes(damage((folder / name).read_bytes()))
    with pytest.raises(StoreError, match="is damaged"):
        load(folder)


def test_examples_that_do_not_match_the_datastore_are_refused(folder):
    rewrite(folder, examples=manifest(folder)["examples"][1:])
    with pytest.raises(StoreError, match="is damaged"):
        load(folder)


def test_a_newer_format_asks_for_an_upgrade(folder):
    rewrite(folder, format=99)
    with pytest.raises(StoreError, match=r"newer Fewshot Lab\. Upgrade"):
        load(folder)


def test_other_weights_under_the_same_name_are_refused(folder, tiny_models, tmp_path):
    other = shutil.copytree(tiny_models["bert"], tmp_path / "model")
    rewrite(folder, settings=manifest(folder)["settings"] | {"model": str(other)})
    with pytest.raises(ModelError, match="not the ones that this was fitted on"):
        load(folder)


def test_a_place_that_cannot_be_written_is_named(knnc, tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(StoreError, match="Could not write"):
        knnc.save(tmp_path / "file" / "saved")
