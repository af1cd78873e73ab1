"""Blend's tuned source: when there is one, how much it says, and that it travels."""

from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from fewshot_core import Blend, load
from fewshot_core.core.rows import Row
from fewshot_core.methods.blend import tuned
from fewshot_core.methods.blend.heads import level
from fewshot_core.methods.contract import Task
from fewshot_core.methods.old_formats import upgraded
from fewshot_core.methods.registry import restore
from fewshot_core.runtime.device import Hardware

from ...support.engine import LABELS, QUERIES, TEMPLATE, TEXTS, WORDS, build, examples


@pytest.fixture(scope="module")
def fitted(tiny_model):
    return build("blend", tiny_model, demo_sets=0, tuning_steps=12).fit(TEXTS, LABELS)


def resolved(model, task, **settings):
    method = Blend([TEMPLATE], WORDS, model=model, sentence_model=model).set_params(**settings)
    return method.plan(task)


def test_by_default_it_tunes_and_shows_no_demonstrations(tiny_model):
    settings = resolved(tiny_model, Task.of(examples())).settings
    assert (settings["tuning_steps"], settings["demo_sets"]) == (40, 0)


@pytest.mark.parametrize(
    "task",
    [
        Task.of(examples(TEXTS[3:], LABELS[3:])),
        Task.of(examples(TEXTS[:1] * 6 + TEXTS[6:], LABELS)),
        Task.of(examples([f"{text} " * 40 for text in TEXTS], LABELS)),
        Task.of(examples(), is_multi_label=True),
        Task.of(examples(TEXTS[:12], LABELS[:12]), descriptions={"neutral": "Neither"}),
    ],
    ids=["three examples", "copies", "long texts", "several labels", "a class without examples"],
)
def test_auto_leaves_it_out(tiny_model, task, monkeypatch):
    monkeypatch.setattr(Hardware, "is_gpu", False)  # a GPU has time for long texts
    plan = resolved(tiny_model, task)
    assert (plan.settings["tuning_steps"], plan.notes) == (0, ())


def test_steps_that_cannot_be_taken_are_explained(tiny_model):
    plan = resolved(tiny_model, Task.of(examples(), is_multi_label=True), tuning_steps=5)
    assert plan.settings["tuning_steps"] == 0
    assert "Tuning needs label words, one label a text" in plan.notes[0]


def test_it_has_a_fixed_share_of_unsure_answers_and_never_reads_a_sure_text(fitted, monkeypatch):
    rows, read = [Row.of(text) for text in QUERIES[:3]], []
    own = np.array([1.0, -2.0, 1.0])
    monkeypatch.setattr(
        fitted.tuned_, "logits", lambda some: read.extend(some) or np.tile(own, (len(some), 1))
    )
    frozen = np.array([[0, 1.0, 0], [0, 4.5, 0], [0, 3.5, 0]])
    shares = np.array([[tuned.SHARE], [0], [tuned.SHARE / 2]])
    assert_allclose(level(fitted.tuned_.added_to(frozen, rows)), (1 - shares) * level(frozen) + shares * own)
    assert read == [rows[0], rows[2]]


def test_it_changes_answers_but_not_the_left_out_ones(fitted, tiny_model):
    frozen = build("blend", tiny_model, demo_sets=0, tuning_steps=0).fit(TEXTS, LABELS)
    assert np.abs(fitted.predict_proba(QUERIES) - frozen.predict_proba(QUERIES)).max() > 1e-4
    assert_array_equal(fitted.left_out_answers(), frozen.left_out_answers())
    assert fitted.trust_["tuned model"] == tuned.SHARE
    assert sum(fitted.trust_.values()) == pytest.approx(1)
    parts = {part["name"]: part["weight"] for part in fitted.explain(QUERIES[0])["parts"]}
    assert (parts["Tuned model"], sum(parts.values())) == pytest.approx((tuned.SHARE, 1))


def test_it_is_no_surer_than_the_held_out_answers_warrant(fitted):
    """It knows its examples by heart, even where their labels mean nothing."""
    held_out = level(np.log(fitted.left_out_answers())).std()
    assert fitted.tensors_["tuned.spread"] == pytest.approx(held_out, rel=1e-6)


def test_it_is_saved_without_any_text_and_ignores_its_batch(fitted, tmp_path):
    fitted.save(tmp_path / "saved")
    assert not any(TEXTS[0].encode() in path.read_bytes() for path in (tmp_path / "saved").iterdir())
    alone = np.vstack([load(tmp_path / "saved").predict_proba([text]) for text in QUERIES[:3]])
    assert_allclose(alone, fitted.predict_proba(QUERIES[:3]), atol=1e-5)


def test_a_blend_saved_without_the_setting_stays_as_it_was(tiny_model):
    older = build("blend", tiny_model, tuning_steps=0).fit(TEXTS, LABELS)
    saved = older.saved()
    settings = {name: value for name, value in saved.settings.items() if name != "tuning_steps"}
    manifest = upgraded({"format": 3, "method": "blend", "classes": saved.classes, "settings": settings})
    opened = restore(replace(saved, settings=manifest["settings"]))
    assert (opened.tuning_steps_, opened.demo_sets_) == (0, 2)
    assert_array_equal(opened.predict_proba(QUERIES), older.predict_proba(QUERIES))


def test_in_eight_bits_it_answers_alike_whatever_the_processor_trains_in(tiny_model, monkeypatch, tmp_path):
    monkeypatch.setattr("fewshot_core.methods.contract.present_precision", lambda: "int8")
    with monkeypatch.context() as newer:
        newer.setattr("fewshot_core.runtime.device._fastest_float", lambda _: "bfloat16")
        blend = build("blend", tiny_model, demo_sets=0).fit(TEXTS, LABELS)
        expected = blend.predict_proba(QUERIES)
    blend.save(tmp_path / "saved")
    monkeypatch.setattr("fewshot_core.runtime.device._fastest_float", lambda _: "float32")
    assert_allclose(load(tmp_path / "saved").predict_proba(QUERIES), expected, atol=1e-6)
