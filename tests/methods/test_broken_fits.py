"""A fit that diverged or collapsed, or that stands on a damaged model, is refused with its cause."""

import shutil
from dataclasses import replace

import numpy as np
import pytest
import safetensors.numpy
from sklearn.exceptions import NotFittedError

from fewshot_core import load
from fewshot_core.core.deciding import MultiLabel, SingleLabel
from fewshot_core.core.soundness import BrokenFit, check_losses, has_collapsed
from fewshot_core.evaluation.scoring import fit_on, score_on
from fewshot_core.methods.tuning.baselines import PromptFT

from ..support.engine import LABELS, TEXTS, build, examples


@pytest.fixture(scope="module")
def damaged_model(tiny_model, tmp_path_factory):
    folder = shutil.copytree(tiny_model, tmp_path_factory.mktemp("damaged") / "model")
    weights = safetensors.numpy.load_file(folder / "model.safetensors")
    weights["roberta.encoder.layer.1.output.dense.weight"][0, 0] = np.nan
    safetensors.numpy.save_file(weights, folder / "model.safetensors", {"format": "pt"})
    return str(folder)


@pytest.mark.parametrize("name", ["pv-zero", "knn-c", "blend", "embedding", "prompt-ft"])
def test_a_model_with_one_nan_weight_is_neither_scored_nor_saved(damaged_model, tmp_path, name):
    with pytest.raises(BrokenFit, match="NaN"):
        score_on(fit_on(build(name, damaged_model), examples()), examples())
    with pytest.raises(BrokenFit, match="NaN"):
        build(name, damaged_model).fit(TEXTS, LABELS).save(tmp_path / "saved")
    assert not (tmp_path / "saved").exists()


def test_saved_weights_that_are_not_finite_are_refused_on_loading(tiny_model, tmp_path):
    saved = build("embedding", tiny_model).fit(TEXTS, LABELS).shareable()
    replace(saved, tensors={**saved.tensors, "biases": np.array([0, np.inf, 0])}).write(tmp_path)
    with pytest.raises(BrokenFit, match='"biases" are infinite'):
        load(tmp_path)


def test_the_step_at_which_a_loss_stopped_being_a_number_is_named():
    with pytest.raises(BrokenFit, match="NaN at step 3"):
        check_losses([[1.0, 2.0], [1.0, 2.0], [1.0, np.nan], [np.inf, 1.0]], "It")


def test_a_training_that_collapsed_to_one_class_leaves_no_fit(tiny_model, monkeypatch):
    def collapsed(self, plan, model, head, trained):
        state = head.state()
        return state | {"head.biases": state["head.biases"] + np.float32([30, 0, 0])}

    monkeypatch.setattr(PromptFT, "readout", collapsed)
    method = build("prompt-ft", tiny_model, steps=1)
    with pytest.raises(BrokenFit, match=r"collapsed .* 100% confidence"):
        method.fit(TEXTS, LABELS)
    with pytest.raises(NotFittedError):
        method.predict(TEXTS)


@pytest.mark.parametrize(
    ("first", "mode", "expected"),
    [
        ([0.999, 0.995, 1.0, 1.0], SingleLabel(), True),
        ([0.5, 0.5, 0.5, 0.5], SingleLabel(), True),
        ([0.9, 0.95, 0.99, 0.8], SingleLabel(), False),
        ([1.0, 1.0, 1.0, 0.0], SingleLabel(), False),
        ([0.999, 0.998, 1.0, 1.0], MultiLabel(), True),
    ],
    ids=["sure", "deaf", "weak", "mostly wrong", "several labels"],
)
def test_only_one_sure_or_constant_answer_is_a_collapse(first, mode, expected):
    probabilities = np.column_stack([first, 1 - np.array(first)])
    marks = np.eye(2, dtype=bool)[[0, 1, 0, 1]]
    assert has_collapsed(probabilities, marks, mode) == expected
    assert not has_collapsed(probabilities, marks[[0, 0, 0, 0]], mode)
