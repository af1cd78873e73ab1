"""The papers' other baselines: their losses by hand, and their deltas against transformers."""

import copy
import math

import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose

from fewshot_core.core.errors import ModelError
from fewshot_core.core.rows import Row
from fewshot_core.methods.tuning.baseline_losses import circle_loss, hinge_loss, supervised_contrastive_loss
from fewshot_core.methods.tuning.perfect import Perfect
from fewshot_core.runtime import deltas
from fewshot_core.runtime.encoders.reference import ReferenceEncoder
from fewshot_core.runtime.tuned import TunedModel

from ..support.engine import LABELS, QUERIES, TEXTS, build
from ..support.tiny import save_tiny_model

BASELINES = ("null-prompt", "bitfit-mte", "perfect", "prefix-tuning", "p-tuning", "cp-tuning", "supcon")
DELTAS = {
    "bottlenecks": lambda backbone: deltas.Bottlenecks(backbone, 2, 16, 0),
    "biases": lambda backbone: deltas.Biases(backbone, 2),
    "norms": lambda backbone: deltas.Norms(backbone, 2),
    "soft prompt": lambda backbone: deltas.SoftPrompt(backbone, 2, 0),
}
UNITS = torch.tensor([[1.0, 0.0], [0.6, 0.8], [0.0, 1.0]])


def test_the_hinge_loss_by_hand():
    scores = torch.tensor([[[2.0, 1.5, -1.0]], [[0.0, 0.5, 0.0]]])
    assert hinge_loss(scores, torch.tensor([0])).item() == pytest.approx((0.5 + 0 + 1.5 + 1) / 6)


def test_the_circle_loss_by_hand():
    def loss(alike, unlike):
        pull = sum(math.exp(-64 * (1.4 - cosine) * (cosine - 0.6)) for cosine in alike)
        return math.log1p(pull * sum(math.exp(64 * (cosine + 0.4) * (cosine - 0.4)) for cosine in unlike))

    expected = (loss([1, 0.6], [0]) + loss([1, 0.6], [0.8]) + loss([1], [0, 0.8])) / 3
    assert circle_loss(3 * UNITS, torch.tensor([0, 0, 1])).item() == pytest.approx(expected, rel=1e-4)


def test_the_supervised_contrastive_loss_by_hand():
    vectors, targets = torch.cat([UNITS, -UNITS[:1]]), [0, 0, 1, 1]
    shares = (vectors @ vectors.T / 0.07).double().exp().fill_diagonal_(0)
    expected = np.mean([-math.log(shares[i, i ^ 1] / shares[i].sum()) for i in range(4)])
    assert supervised_contrastive_loss(vectors, torch.tensor(targets)).item() == pytest.approx(
        expected, rel=1e-4
    )


def shaken(model):
    generator = torch.Generator().manual_seed(1)
    model.restore(
        {name: 0.3 * torch.randn(v.shape, generator=generator).numpy() for name, v in model.state().items()}
    )
    return model


@pytest.fixture
def prompts(backbone):
    return [backbone.tokenizer.masked(f"{text} It was", ".") for text in TEXTS[:3]]


@pytest.mark.parametrize("kind", DELTAS)
def test_a_delta_starts_as_no_change_and_acts_alike_in_both_encoders(backbone, prompts, kind):
    model, frozen = TunedModel(backbone, DELTAS[kind]), backbone.mask_states(prompts)
    assert_allclose(model.mask_states(prompts), frozen, atol=1e-4)
    moved = shaken(model).mask_states(prompts)
    assert np.abs(moved - frozen).max() > 0.05
    assert_allclose(model.training_states(prompts).detach().cpu(), moved, atol=1e-4)
    with torch.no_grad():
        expected = ReferenceEncoder(backbone.model, torch.float32).encode(prompts, delta=model.delta)
    assert_allclose(moved, expected.cpu(), atol=1e-3)


def test_biases_and_norms_are_as_if_the_models_own_were_tuned(backbone, prompts):
    model = shaken(TunedModel(backbone, lambda b: deltas.Together(deltas.Biases(b, 3), deltas.Norms(b, 3))))
    edited = copy.deepcopy(backbone.model)
    with torch.no_grad():
        for name, value in model.delta.parameters.items():
            layer, _, part = name.rpartition(".")
            if part == "gain":
                edited.get_submodule(layer).weight *= 1 + value
                edited.get_submodule(layer).bias *= 1 + value
            else:
                edited.get_submodule(layer).bias += value
        expected = ReferenceEncoder(edited, torch.float32).encode(prompts)
    assert_allclose(model.mask_states(prompts), expected.cpu(), atol=1e-3)


def test_a_prefix_is_trained_as_it_is_used(backbone, prompts):
    model = shaken(TunedModel(backbone, lambda b: deltas.Prefix(b, 2, "It was great", 3)))
    assert model.state()["prefix"].shape == (2, 2, 3, backbone.width)
    assert_allclose(model.training_states(prompts).detach().cpu(), model.mask_states(prompts), atol=1e-4)
    assert np.abs(model.mask_states(prompts) - backbone.mask_states(prompts)).max() > 0.05


@pytest.mark.parametrize("preset", ["quick", "paper"])
@pytest.mark.parametrize("name", BASELINES)
def test_each_preset_lowers_its_loss(name, preset, tiny_model):
    rate = {"learning_rate": 3e-3} if preset == "paper" and name != "prefix-tuning" else {}
    # Dropout would hide the progress of so few steps in noise.
    method = build(name, tiny_model, preset=preset, steps=20, batch_size=18, dropout=0, **rate)
    method.fit(TEXTS, LABELS)
    for curve in method.loss_curves().values():
        assert np.mean(curve[-4:]) < np.mean(curve[:4])


@pytest.mark.parametrize(("preset", "rate"), [("quick", 1e-3), ("paper", 1e-1)])
def test_label_embeddings_learn_at_their_presets_rate(preset, rate, tiny_model, monkeypatch):
    heads, readout = [], Perfect.readout
    monkeypatch.setattr(
        Perfect, "readout", lambda self, *given: heads.append(given[2]) or readout(self, *given)
    )
    method = build("perfect", tiny_model, preset=preset, steps=1).fit(TEXTS, LABELS)
    moved = heads[-1].state()["head.weights"] - method.first_head(method.plan_)[0]
    assert np.abs(moved).max() == pytest.approx(rate, rel=0.01)  # Adam's first step is as long as its rate


@pytest.mark.parametrize("name", ["perfect", "bitfit-mte"])
def test_a_fit_with_one_label_rate_for_both_presets_is_outdated(name, tiny_model):
    """That was version 1. The rate is no setting, so only the version tells the fits apart."""
    assert build(name, tiny_model, steps=1).fit(TEXTS, LABELS).origin_["version"] > 1


def test_a_null_prompt_tunes_every_layer_unless_told_otherwise(tiny_model, backbone):
    fits = [build("null-prompt", tiny_model, steps=1, layers=n).fit(TEXTS, LABELS) for n in ("auto", 1)]
    assert [fit.tuned_.delta.first_layer for fit in fits] == [0, backbone.depth - 1]


def test_perfect_puts_its_masks_between_a_pair_and_answers_by_the_nearest_mean(tiny_model):
    pairs = [{"text": text, "text_b": "It is so."} for text in TEXTS]
    method = build("perfect", tiny_model, masks=2).fit(pairs, LABELS)
    rows = [Row.of({"text": text, "text_b": "No."}) for text in QUERIES]
    first, second = method.prompts(method.plan_, rows[:1])
    assert method.plan_.cloze.backbone.tokenizer.decode(first.tokens) == "<s>A small gem.<mask><mask> No.</s>"
    assert (second.tokens, second.mask) == (first.tokens, first.mask + 1)
    seen, asked = (method.read(method.plan_, method.tuned_, r) for r in (method.plan_.rows, rows))
    means = [seen[np.array(LABELS) == label].mean(axis=0) for label in method.classes_]
    nearest = [np.argmin([np.linalg.norm(v - mean, axis=1).min() for mean in means]) for v in asked]
    assert method.predict(rows).tolist() == method.classes_[nearest].tolist()


def test_a_model_that_only_transformers_runs_takes_all_but_a_prefix(tmp_path):
    other = save_tiny_model(tmp_path, "modernbert")
    for name in ("perfect", "null-prompt", "cp-tuning"):
        assert build(name, other).fit(TEXTS, LABELS).predict_proba(QUERIES).std(axis=0).max() > 0
    with pytest.raises(ModelError, match="take a prefix"):
        build("prefix-tuning", other).fit(TEXTS, LABELS)
