"""Sentence vectors, against sentence-transformers' own."""

import json
import shutil

import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose
from sentence_transformers import SentenceTransformer
from sentence_transformers.sentence_transformer import modules

from fewshot_core.core.errors import ModelError
from fewshot_core.runtime import load_sentence_model
from fewshot_core.runtime.download import find_model

from ..conftest import require_model
from ..support.engine import QUERIES, TEXTS

SAMPLE = [*QUERIES[:3], "A [SEP] <mask> É 日本"]


def saved(folder, model, pooling="mean", later=(), lower=False, include_prompt=True, **options):
    parts = [
        modules.Transformer(model, do_lower_case=lower),
        modules.Pooling(32, pooling, include_prompt=include_prompt),
        *later,
    ]
    SentenceTransformer(modules=parts, device="cpu", **options).save(str(folder), create_model_card=False)
    return SentenceTransformer(str(folder), device="cpu")


@pytest.mark.parametrize(
    "options",
    [
        {"pooling": modules.Pooling.POOLING_MODES},
        {"pooling": "cls", "later": [modules.Normalize(), modules.Dense(32, 8), modules.Normalize()]},
        {"later": [modules.Dense(32, 8, bias=False, activation_function=torch.nn.Identity())]},
        {"truncate_dim": 12},
        {"lower": True},
        {"prompts": {"own": "Read this: "}, "default_prompt_name": "own"},
        {"prompts": {"query": "Ask: "}, "pooling": ("cls", "weightedmean"), "include_prompt": False},
    ],
)
def test_the_packed_pass_does_what_the_files_say(tiny_model, tmp_path, options):
    whole = saved(tmp_path, tiny_model, **options)
    prompt = options.get("prompts", {}).get("query")
    model = load_sentence_model(tmp_path)
    assert_allclose(
        model.encode(SAMPLE), whole.encode(SAMPLE, prompt=prompt, normalize_embeddings=True), atol=1e-5
    )
    assert model.at("int8").precision == "int8"


def test_other_modules_are_left_to_sentence_transformers(tiny_model, tmp_path):
    whole = saved(tmp_path, tiny_model, later=[modules.LayerNorm(32)], prompts={"query": "Ask: "})
    model = load_sentence_model(tmp_path).at("int8")
    assert model.precision == "float32"
    assert_allclose(model.encode(SAMPLE), whole.encode_query(SAMPLE, normalize_embeddings=True), atol=1e-5)


def test_an_older_fit_gets_the_vectors_that_it_was_made_with(tiny_model, tmp_path):
    whole = saved(tmp_path, tiny_model, truncate_dim=12, prompts={"query": "Ask: "})
    texts, whole.truncate_dim = [*SAMPLE, " ".join(TEXTS * 9)], None
    whole.max_seq_length = 512
    older = load_sentence_model(tmp_path).truncating()
    assert_allclose(older.encode(texts), whole.encode(texts, normalize_embeddings=True), atol=1e-5)


def test_poolings_are_also_read_in_their_earlier_spelling(tiny_model, tmp_path):
    expected = saved(tmp_path, tiny_model, ("cls", "mean")).encode(SAMPLE, normalize_embeddings=True)
    switches = {
        "pooling_mode_mean_tokens": True,
        "pooling_mode_max_tokens": False,
        "pooling_mode_cls_token": True,
    }
    (tmp_path / "1_Pooling/config.json").write_text(json.dumps(switches))
    assert_allclose(load_sentence_model(tmp_path).encode(SAMPLE), expected, atol=1e-5)
    shutil.rmtree(tmp_path / "1_Pooling")
    with pytest.raises(ModelError, match=r"lacks 1_Pooling/config\.json"):
        load_sentence_model(tmp_path)


def test_a_long_text_has_the_direction_of_its_windows(tiny_model):
    model, text = load_sentence_model(tiny_model), " ".join(TEXTS * 9) + " Finis."
    passages = [text[start:end] for start, end in model.spans(text)]
    assert (len(passages), "".join(passages)) == (4, text)
    total = model.encode(passages).sum(axis=0)
    assert_allclose(model.encode([text, "Meh"])[0], total / np.linalg.norm(total), atol=1e-6)


@pytest.mark.model
@pytest.mark.parametrize(
    ("name", "prefix"),
    [
        ("sentence-transformers/all-MiniLM-L6-v2", None),
        ("sentence-transformers/all-mpnet-base-v2", None),
        ("sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2", None),
        ("intfloat/e5-small-v2", "query: "),
    ],
)
def test_real_models_give_the_same_vectors(name, prefix):
    whole = SentenceTransformer(str(find_model(require_model(name)).folder), device="cpu")
    texts = [*SAMPLE, "on and on " * 40]
    expected = whole.encode(texts, prompt=prefix, normalize_embeddings=True)
    model = load_sentence_model(name)
    assert_allclose(model.encode(texts), expected, atol=1e-5)
    *varied, repeated = (model.at("int8").encode(texts) * expected).sum(axis=1)
    assert 0.97 < min(varied) < 0.99999
    assert repeated > 0.95  # like tokens are rounded alike, so their errors do not average out
