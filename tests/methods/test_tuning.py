"""The presets, the choice of checkpoint, and the baselines that tune without contrastive losses."""

import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose, assert_array_equal

from fewshot_core import load
from fewshot_core.core.rows import Row
from fewshot_core.core.soundness import BrokenFit
from fewshot_core.evaluation.scoring import fit_on
from fewshot_core.methods.contract import Task
from fewshot_core.methods.tuning import loop, objective
from fewshot_core.methods.tuning.method import TunedMethod

from ..support.engine import LABELS, QUERIES, TEXTS, build, examples, oracle

TUNED = ["consprompt", "prompt-ft", "fine-tune"]


@pytest.mark.parametrize("name", TUNED)
def test_the_paper_preset_tunes_every_layer_of_a_copy(name, tiny_model, backbone, tmp_path):
    before = {key: value.clone() for key, value in backbone.model.state_dict().items()}
    method = build(name, tiny_model, preset="paper", learning_rate=1e-3).fit(TEXTS, LABELS)
    for layer in range(3):
        key = f"roberta.encoder.layer.{layer}.output.dense.weight"
        assert np.abs(method.tensors_[key] - before[key].cpu().numpy()).max() > 1e-4
    assert all(torch.equal(value, before[key]) for key, value in backbone.model.state_dict().items())
    assert any("held out of training" in note for note in method.notes_)
    method.save(tmp_path)
    assert_allclose(load(tmp_path).predict_proba(QUERIES), method.predict_proba(QUERIES), atol=1e-5)


def test_the_paper_presets_settings_are_the_papers(tiny_model):
    method = build("consprompt", tiny_model, preset="paper", steps="auto")
    settings = method.plan(Task.of(examples())).settings
    names = ("sampling", "steps", "learning_rate", "dropout")
    assert [settings[name] for name in names] == ["label", 1000, 1e-5, 0.1]


def test_the_checkpoint_that_does_best_on_development_data_is_kept(tiny_model, monkeypatch):
    monkeypatch.setattr(loop, "CHECK_EVERY", 2)
    development, seen = examples(["Lovely."], ["positive"]), []

    def right_only_at_the_second_check(self, plan, model, head, rows):
        if rows != [development[0].row]:  # the finished fit is checked on its own examples
            return np.eye(3)[np.arange(len(rows)) % 3]
        seen.append({name: value.copy() for name, value in model.state().items()})
        return np.eye(3)[[2 if len(seen) == 2 else 0]]

    monkeypatch.setattr(TunedMethod, "_answer", right_only_at_the_second_check)
    task = Task.of(examples(), development)
    method = fit_on(build("prompt-ft", tiny_model, preset="paper", steps=6), task).method
    key = "roberta.encoder.layer.0.output.dense.weight"
    assert [np.array_equal(method.tensors_[key], state[key]) for state in seen] == [False, True, False]


def test_prompt_ft_is_consprompt_without_its_contrastive_losses(tiny_model):
    plain = build("prompt-ft", tiny_model).fit(TEXTS, LABELS)
    stripped = build("consprompt", tiny_model, t=0, a=0).fit(TEXTS, LABELS)
    assert_allclose(plain.predict_proba(QUERIES), stripped.predict_proba(QUERIES), atol=1e-5)


def test_fine_tune_reads_the_first_token_of_the_bare_text(tiny_model):
    method = build("fine-tune", tiny_model, steps=1, learning_rate=1e-7).fit(TEXTS, LABELS)
    reference = oracle(tiny_model)
    with torch.no_grad():
        first = reference.model.base_model(torch.tensor([reference.tokens(QUERIES[0])]))[0][0, 0]
    expected = torch.softmax(first @ torch.tensor(method.tensors_["head.weights"]), dim=0)
    assert_allclose(method.predict_proba(QUERIES[:1])[0], expected, atol=1e-4)


@pytest.mark.parametrize("name", TUNED)
def test_tuning_lowers_the_cross_entropy(name, tiny_model):
    method = build(name, tiny_model, steps=40, learning_rate=0.01).fit(TEXTS, LABELS)
    curve = method.loss_curves()["cross-entropy"]
    assert np.mean(curve[-5:]) < np.mean(curve[:5]) - 0.1


def test_the_samples_that_are_shown_follow_the_labels(tiny_model):
    method = build("consprompt", tiny_model, steps=9).fit(TEXTS, LABELS)
    for index, text in enumerate(TEXTS):
        positive, negatives = method.contrasts(Row.of(text))
        assert positive != index
        assert LABELS[positive] == LABELS[index]
        assert_array_equal({LABELS[n] == LABELS[index] for n in negatives}, {False})
    assert method.contrasts(Row.of("Not an example.")) is None
    label_of = dict(zip(TEXTS, LABELS, strict=True))
    assert [pair.text for pair in method.pairs_] == list(TEXTS)
    for text, positive, negatives in method.pairs_:
        assert label_of[text] == label_of[positive] not in map(label_of.get, negatives)
    assert {name: len(curve) for name, curve in method.losses_.items()} == dict.fromkeys(method.loss_names, 9)


def test_a_training_that_diverges_stops_at_once(tiny_model, monkeypatch):
    steps = []

    def diverging(self, states, batch, template):
        steps.append(batch)
        return states.mean() * (np.nan if len(steps) > 2 else 1)

    monkeypatch.setattr(objective.Objective, "cross_entropy", diverging)
    with pytest.raises(BrokenFit, match=r"Prompt-FT diverged.*NaN at step 3\b"):
        build("prompt-ft", tiny_model, steps=500).fit(TEXTS, LABELS)
    assert len(steps) <= 20
