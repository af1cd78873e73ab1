"""A saved Blend keeps no record of a single text's spelling."""

import numpy as np
import pytest

from fewshot_core.methods.blend import pool
from fewshot_core.methods.blend.spelling import phrases_in, spelling_features, word_features

from ..support.engine import LABELS, TEXTS, build

SECRET = "Quixotic Zygmunt Wojciechowski owes 4471 kroner"
WIDTH = 2048


def closest_saved_vector(tensors, features):
    """The highest cosine of `features` with any row or column of the tensors, at any block's offset."""
    best = 0.0
    for tensor in map(np.atleast_2d, tensors.values()):
        for vectors in (tensor, tensor.T):
            for start in range(0, vectors.shape[-1] - WIDTH + 1, 32):  # the tiny model is 32 wide
                block = vectors[:, start : start + WIDTH]
                best = max(best, (np.abs(block @ features) / (np.linalg.norm(block, axis=1) + 1e-12)).max())
    return best


@pytest.mark.parametrize("own_class", ["positive", "neutral"], ids=["one of many", "alone in its class"])
@pytest.mark.parametrize("form", [str, lambda label: [label]], ids=["one label", "several"])
def test_no_tensor_spells_out_an_example(tiny_model, monkeypatch, own_class, form):
    monkeypatch.setattr(pool, "_reliability", lambda logits: 1.0)
    method = build("blend", tiny_model, demo_sets=0, tuning_steps=0)
    labels = [form(label) for label in (*LABELS[:12], own_class)]
    method.fit([*TEXTS[:12], SECRET], labels, pool=[f"Order {n} came." for n in range(30)])
    tensors = method.shareable().tensors
    # Its own row would give a cosine near 1. As one of 13 mixed texts, it has about 13 ** -0.5.
    for features in (spelling_features, word_features):
        assert closest_saved_vector(tensors, features([SECRET])[0]) < 0.5
    assert not set(phrases_in([SECRET]).indices) & set(tensors.get("telling words.phrases", ()))
