"""The folds of a cross-validation share a GPU's passes, and end as they would one after another."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose, assert_array_equal

from fewshot_core.core.progress import Stopped, monitoring
from fewshot_core.core.soundness import BrokenFit
from fewshot_core.evaluation import scoring
from fewshot_core.evaluation.scoring import cross_validate, fit_without
from fewshot_core.methods.contract import Task
from fewshot_core.methods.inputs import as_task
from fewshot_core.methods.tuning import loop
from fewshot_core.methods.tuning import method as tuned_method
from fewshot_core.runtime import load_backbone
from fewshot_core.runtime.device import Hardware
from fewshot_core.runtime.side_by_side import SideBySide

from ..support.device import on_the_device
from ..support.engine import LABELS, LONG_TEXT, TEXTS, Recorder, build, examples

TASK = Task.of(examples())
SHORT = {"steps": 3, "batch_size": 4}


@pytest.fixture
def groups(monkeypatch):
    """Folds are trained side by side in float32 too. This lists the size of each group that was trained."""
    sizes, tune_group = [], loop._tune_group
    monkeypatch.setattr(scoring, "trains_side_by_side", lambda: True)
    monkeypatch.setattr(loop, "_tune_group", lambda group: sizes.append(len(group)) or tune_group(group))
    return sizes


def in_turn(method, task=TASK, folds=4):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(scoring, "trains_side_by_side", lambda: False)
        return cross_validate(method, task, 0, folds)


@pytest.mark.parametrize(
    ("name", "settings"),
    [
        ("consprompt", {**SHORT, "learning_rate": 0.02}),
        ("supcon", {**SHORT, "learning_rate": 0.02}),
        ("fine-tune", {**SHORT, "learning_rate": 0.02}),
        ("perfect", {**SHORT, "masks": 2}),
        ("null-prompt", {**SHORT, "learning_rate": 0.02}),
        ("blend", {"tuning_steps": 3, "demo_sets": 0}),
    ],
)
def test_each_fold_learns_what_it_would_alone(tiny_model, copies, groups, name, settings):
    alone = [
        scoring.fit_on(build(name, tiny_model, **settings), fold.task).method
        for fold in scoring._folds(TASK, 4, 0)
    ]
    groups.clear()
    with on_the_device():
        fits = scoring._fit_side_by_side(
            build(name, copies["roberta"], **settings), scoring._folds(TASK, 4, 0)
        )
        for fit, expected in zip(fits, alone, strict=True):
            assert fit.method.tensors_.keys() == expected.tensors_.keys()
            # Adam turns rounding errors into whole steps where a gradient is about 0, as a key's bias has.
            for part in (part for part in expected.tensors_ if not part.endswith("key.bias")):
                is_close = np.isclose(fit.method.tensors_[part], expected.tensors_[part], 1e-2, 3e-4)
                assert (~is_close).sum() <= is_close.size // 30, part
    assert groups == [4]


def test_folds_of_unlike_size_take_their_own_number_of_steps(tiny_model, copies, groups, monkeypatch):
    monkeypatch.setattr(tuned_method, "QUICK_MIN_STEPS", 1)
    monkeypatch.setattr(tuned_method, "_QUICK_EPOCHS", 1)
    task = Task.of(examples()[1:])
    settings = {"steps": "auto", "batch_size": 4, "learning_rate": 0.02}
    expected = in_turn(build("prompt-ft", tiny_model, **settings), task)
    with on_the_device():
        method = build("prompt-ft", copies["roberta"], **settings)
        assert {method.plan(fold.task).settings["steps"] for fold in scoring._folds(task, 4, 0)} == {3, 4}
        assert_allclose(cross_validate(method, task, 0).probabilities, expected.probabilities, atol=1e-3)
    assert groups[-1] == 4


def test_several_labels_and_an_odd_number_of_folds(tiny_model, copies, groups):
    task, _ = as_task(TEXTS, [sorted({label, "neutral"}) for label in LABELS], ())
    settings = {"steps": 3, "batch_size": 5, "learning_rate": 0.02}
    expected = in_turn(build("consprompt", tiny_model, **settings), task, 3)
    with on_the_device():
        found = cross_validate(build("consprompt", copies["roberta"], **settings), task, 0, 3)
    assert task.is_multi_label
    assert_allclose(found.probabilities, expected.probabilities, atol=1e-3)
    assert groups[-1] == 3


@pytest.mark.parametrize(
    ("name", "settings", "longest", "expected"),
    [
        ("prompt-ft", {"batch_size": 32}, " ".join(TEXTS[:4]), [2, 2]),
        ("prompt-ft", {}, LONG_TEXT[:3000], [1, 1, 1, 1]),
        ("prompt-ft", {"dropout": 0.1}, "Meh", [1, 1, 1, 1]),
        ("p-tuning", {}, "Meh", [1, 1, 1, 1]),
    ],
    ids=["large batches", "windows", "dropout", "a trained prompt"],
)
def test_fewer_share_a_pass_where_all_cannot(copies, groups, name, settings, longest, expected):
    task = Task.of(examples([longest, *TEXTS[1:]]))
    with on_the_device():
        cross_validate(build(name, copies["roberta"], steps=1, **settings), task, 0)
    assert groups == expected


def test_when_memory_runs_out_the_folds_are_trained_in_turn(tiny_model, copies, groups, monkeypatch, caplog):
    def exhausted(*_):
        raise torch.OutOfMemoryError

    expected = in_turn(build("prompt-ft", tiny_model, **SHORT))
    monkeypatch.setattr(SideBySide, "finish", exhausted)
    with on_the_device():
        found = cross_validate(build("prompt-ft", copies["roberta"], **SHORT), TASK, 0)
    assert_allclose(found.probabilities, expected.probabilities, atol=1e-3)
    assert groups[-5:] == [4, 1, 1, 1, 1]
    assert "one after another" in caplog.text


def test_in_bfloat16_a_refitted_fold_gives_its_cross_validated_answer(copies, monkeypatch):
    shared, finish = [], SideBySide.finish
    monkeypatch.setattr(SideBySide, "finish", lambda models: shared.append(models) or finish(models))
    monkeypatch.setenv("FEWSHOT_PRECISION", "bfloat16")
    with on_the_device():
        method = build("prompt-ft", copies["roberta"], **SHORT, learning_rate=0.02)
        score = cross_validate(method, TASK, 0)
        fold = next(fold for fold in scoring._folds(TASK, 4, 0) if 7 in fold.positions)
        again = fit_without(method, TASK, 7, 0).method.predict_proba([example.row for example in fold.test])
    assert_array_equal(again, np.array(score.probabilities)[fold.positions])
    assert len(shared) == 2


def test_progress_only_rises_and_the_work_can_be_stopped(copies, groups):
    with on_the_device():
        method = build("consprompt", copies["roberta"], **SHORT)
        with monitoring(recorder := Recorder()):
            cross_validate(method, TASK, 0)
        with (
            monitoring(Recorder(lambda own: own.reports and own.reports[-1][1] > 0.2)),
            pytest.raises(Stopped),
        ):
            cross_validate(method, TASK, 0)
    fractions = [fraction for _, fraction in recorder.reports]
    assert (np.diff(fractions) > -1e-9).all()
    assert fractions[-1] == pytest.approx(1)


def test_one_fold_that_diverges_fails_the_whole(copies, groups, monkeypatch):
    loss = loop._Trainer.loss
    spoiled = iter([1, 1, np.nan])
    monkeypatch.setattr(loop._Trainer, "loss", lambda *x: loss(x[0], x[1], x[2] * next(spoiled, 1)))
    with on_the_device(), pytest.raises(BrokenFit, match="diverged"):
        cross_validate(build("prompt-ft", copies["roberta"], **SHORT), TASK, 0)


def test_only_a_gpu_with_bfloat16_shares_passes(tiny_model, groups):
    card = Hardware("cuda", "bfloat16")
    assert card.trains_side_by_side
    assert not any(
        own.trains_side_by_side for own in (replace(card, device="cpu"), Hardware("mps", "float16"))
    )
    cross_validate(build("prompt-ft", tiny_model, steps=1), TASK, 0)
    assert groups == ([4] if load_backbone(tiny_model).hardware.is_gpu else [1, 1, 1, 1])
