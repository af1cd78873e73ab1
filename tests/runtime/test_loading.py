"""Finding, downloading and refusing models. The Hub is a stand-in, and nothing reaches the network."""

import hashlib
import json
import shutil
from pathlib import Path
from types import SimpleNamespace

import huggingface_hub
import pytest
import transformers
from huggingface_hub import errors
from huggingface_hub.utils import filter_repo_objects
from numpy.testing import assert_allclose
from sentence_transformers import SentenceTransformer
from sentence_transformers.sentence_transformer import modules
from tokenizers import Tokenizer

from fewshot_core.core.errors import ModelError
from fewshot_core.core.progress import monitoring
from fewshot_core.runtime import load_backbone, load_sentence_model
from fewshot_core.runtime.download import find_model
from fewshot_core.runtime.owner import Owner

from ..support.engine import Recorder


class FakeHub:
    """Serves one model, and drives progress bars as huggingface_hub does."""

    def __init__(self, source, cache):
        self.source, self.snapshot, self.failures, self.fetched = Path(source), cache / cache.name, {}, []
        self.snapshot.mkdir()

    def try_to_load_from_cache(self, model, name, revision=None):
        return str(self.snapshot / name) if (self.snapshot / name).exists() else None

    def hf_hub_download(self, model, name, revision=None, tqdm_class=None):
        if name in self.failures:
            raise self.failures[name]
        if not (self.source / name).exists():
            raise http_error(404, errors.RemoteEntryNotFoundError)
        (self.snapshot / name).parent.mkdir(exist_ok=True)
        if tqdm_class:
            with tqdm_class(total=400, unit="B") as received, tqdm_class(total=400, unit="B") as written:
                for bar in (received, received, written, received, written, received, written, written):
                    bar.update(100)
        self.fetched.append(name)
        return str(shutil.copy(self.source / name, self.snapshot / name))

    def snapshot_download(self, model, revision, allow_patterns, ignore_patterns=(), tqdm_class=None):
        names = [path.relative_to(self.source).as_posix() for path in self.source.rglob("*.*")]
        for name in filter_repo_objects(names, allow_patterns=allow_patterns):
            path = self.source / name
            self.hf_hub_download(model, name)
            if tqdm_class:  # the total is not known when the bar is made
                tqdm_class(total=0, initial=0, unit="B").update(path.stat().st_size)


@pytest.fixture
def copy(tiny_model, tmp_path):
    return Path(shutil.copytree(tiny_model, tmp_path / "model"))


@pytest.fixture(autouse=True)
def hub(copy, tmp_path, monkeypatch):
    fake = FakeHub(copy, tmp_path)
    for name in ("try_to_load_from_cache", "hf_hub_download", "snapshot_download"):
        monkeypatch.setattr(huggingface_hub, name, getattr(fake, name))
    monkeypatch.setattr("fewshot_core.runtime.loading.OWNER", Owner())
    return fake


def http_error(status, kind=errors.HfHubHTTPError):
    response = SimpleNamespace(status_code=status, headers={}, request=None)
    return kind("refused", response=response)


def assert_refused(model, message):
    with pytest.raises(ModelError, match=message) as caught:
        load_backbone(str(model))
    assert caught.value.field == "model"


def test_a_download_reports_progress_and_happens_once(hub):
    recorder = Recorder()
    with monitoring(recorder):
        backbone = load_backbone("someone/tiny")
    fractions = [fraction for stage, fraction in recorder.reports if stage == "Downloading someone/tiny"]
    assert fractions == sorted(fractions)
    assert set(fractions) == {0, 0.25, 0.5, 0.75, 1}
    assert backbone.revision == hub.snapshot.name
    hub.fetched.clear()
    assert load_backbone("someone/tiny") is backbone
    assert not hub.fetched


def test_a_download_does_not_complete_the_work_that_waits_for_it():
    recorder = Recorder()
    with monitoring(recorder):
        load_backbone("someone/tiny")
    assert {stage for stage, _ in recorder.reports} == {"Downloading someone/tiny", "Loading someone/tiny"}


@pytest.mark.parametrize("error", [http_error(401), http_error(404), errors.HFValidationError("bad id")])
def test_an_unknown_model_is_named(hub, error):
    hub.failures["config.json"] = error
    assert_refused("someone/typo", '"someone/typo" was not found. Check its spelling')


@pytest.mark.parametrize(
    ("error", "message"),
    [
        (http_error(403, errors.GatedRepoError), "is gated. Accept its terms"),
        (http_error(429), "limiting your"),
    ],
)
def test_a_gate_and_a_rate_limit_have_their_own_messages(hub, error, message):
    hub.failures["config.json"] = error
    assert_refused("someone/tiny", message)


def test_sharded_weights_load_offline(hub, copy, tiny_model):
    (copy / "model.safetensors").unlink()
    transformers.AutoModelForMaskedLM.from_pretrained(tiny_model).save_pretrained(
        copy, max_shard_size="100KB"
    )
    shutil.copytree(copy, hub.snapshot, dirs_exist_ok=True)
    hub.failures = dict.fromkeys(
        [path.name for path in copy.iterdir()], errors.LocalEntryNotFoundError("offline")
    )
    assert len(list(copy.glob("model-*"))) > 1
    assert load_backbone("someone/tiny").depth == 3


@pytest.mark.parametrize("kind", ["static embeddings", "a dense layer in .bin"])
def test_other_kinds_of_sentence_model_load_from_a_folder_and_the_hub(hub, tiny_model, tmp_path, kind):
    hub.source = tmp_path / "sentences"
    if kind == "static embeddings":
        tokenizer = Tokenizer.from_file(f"{tiny_model}/tokenizer.json")
        parts = [modules.StaticEmbedding(tokenizer, embedding_dim=8)]
    else:
        parts = [modules.Transformer(tiny_model), modules.Pooling(32), modules.Dense(32, 8)]
    whole = SentenceTransformer(modules=parts, device="cpu")
    whole.save(str(hub.source), create_model_card=False, safe_serialization=kind == "static embeddings")
    texts = ["A small gem.", "Never again."]
    expected = whole.encode(texts, normalize_embeddings=True)
    for name in (str(hub.source), f"someone/{kind[0]}"):
        assert_allclose(load_sentence_model(name).at("int8").encode(texts), expected, atol=1e-5)


def test_a_partly_downloaded_sentence_model_is_not_pooled_by_a_guess(hub):
    load_backbone("someone/tiny")
    hub.failures["modules.json"] = errors.LocalEntryNotFoundError("offline")
    with pytest.raises(ModelError, match="Could not download"):
        load_sentence_model("someone/tiny")


def test_a_folders_revision_covers_every_byte_and_the_earlier_kind_still_opens(copy):
    path = copy / "model.safetensors"
    content = bytearray(path.read_bytes())
    sampled = f"folder-{hashlib.sha256(content[: 2**16]).hexdigest()[:16]}"
    before = load_backbone(str(copy))
    assert load_backbone(str(copy), sampled) is before
    content[-4] ^= 1
    path.unlink()
    path.write_bytes(content)
    assert load_backbone(str(copy)).revision != before.revision
    with pytest.raises(ModelError, match="not the ones that this was fitted on"):
        find_model(str(copy), before.revision)


@pytest.mark.parametrize(
    "error",
    [
        errors.LocalEntryNotFoundError("offline"),
        http_error(503),
        OSError(28, "No space left on device"),
        type("ReadTimeout", (Exception,), {"__module__": "httpx"})(),
        RuntimeError("Data processing error: CAS service error"),
    ],
)
def test_a_failed_download_says_what_to_do_and_can_be_tried_again(hub, error):
    hub.failures["model.safetensors"] = error
    assert_refused("someone/tiny", 'Could not download "someone/tiny".*connection.*try again')
    hub.failures.clear()
    assert load_backbone("someone/tiny").depth == 3


def test_no_name_is_refused():
    assert_refused(" ", "No model is named")


@pytest.mark.parametrize("missing", ["model.safetensors", "config.json", "tokenizer.json"])
def test_an_incomplete_folder_is_refused(copy, missing):
    (copy / missing).unlink()
    assert_refused(copy, "lacks a config.json, weights or a tokenizer")


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("model.safetensors", "cut short", "could not be loaded"),
        ("tokenizer.json", "{", "could not be loaded"),
        ("tokenizer.json", "{}", "could not be loaded"),
        ("config.json", "{", r"config\.json .* is damaged"),
    ],
)
def test_a_damaged_file_is_refused(copy, name, content, message):
    (copy / name).write_text(content)
    assert_refused(copy, message)


@pytest.mark.parametrize(
    "config", [{"model_type": "gpt2"}, {"model_type": "bart", "is_encoder_decoder": True}]
)
def test_a_model_that_fills_no_mask_is_refused_before_its_weights_are_fetched(hub, copy, config):
    (copy / "config.json").write_text(json.dumps(config))
    assert_refused("someone/writer", "is not a masked language model")
    assert hub.fetched == ["config.json"]


def test_a_model_saved_without_its_head_is_refused(copy, tiny_model):
    transformers.AutoModel.from_pretrained(tiny_model).save_pretrained(copy)
    assert_refused(copy, "without the head")
