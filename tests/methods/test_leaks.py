"""An example that judges a choice is never a demonstration in the prompts behind that judgement."""

import numpy as np
from numpy.testing import assert_allclose

from fewshot_core.methods.blend import combination
from fewshot_core.methods.blend.heads import left_out_unseen, ridge_head
from fewshot_core.methods.cloze import Cloze
from fewshot_core.methods.contract import Task
from fewshot_core.methods.knnc import interpolation

from ..support.engine import LABELS, TEXTS, build, examples


def test_lambdas_held_out_examples_are_in_no_prompt_of_their_fold(tiny_model, backbone, monkeypatch):
    folds, read, judge = [], Cloze.read, interpolation.on_development
    prompts = []

    def reading(self, rows):
        prompts[:] = [backbone.tokenizer.decode(p.tokens[: p.context]) for p in self.prompts(rows)]
        return read(self, rows)

    def judging(stored, rows, *rest):
        folds.append((set(TEXTS) - {row.text for row in rows}, " ".join(prompts)))
        return judge(stored, rows, *rest)

    monkeypatch.setattr(Cloze, "read", reading)
    monkeypatch.setattr(interpolation, "on_development", judging)
    build("knn-c", tiny_model, use_ans=False, demo_sets="all").fit(TEXTS, LABELS)
    assert sorted(text for held_out, _ in folds for text in held_out) == sorted(TEXTS)
    for held_out, shown in folds:
        assert {text for text in TEXTS if text in shown} == set(TEXTS) - held_out


def test_blend_knows_which_sets_show_an_example(tiny_model, backbone):
    plan = build("blend", tiny_model).plan(Task.of(examples()))
    written = [backbone.tokenizer.decode(p.tokens[: p.context]) for p in plan.cloze.prompts(plan.rows)]
    expected = [[text not in " ".join(written[number::2]) for number in range(2)] for text in TEXTS]
    assert combination._unseen(plan, plan.rows).tolist() == expected


def test_blends_trust_ignores_the_sets_that_show_the_example_left_out():
    rng, targets = np.random.default_rng(0), np.arange(8) % 2
    by_set, plain, unseen = rng.normal(size=(8, 2, 5)), rng.normal(size=(8, 2)), np.ones((8, 2), bool)
    unseen[0, 1] = unseen[1] = False
    before = left_out_unseen(ridge_head, by_set, targets, unseen, plain)
    by_set[:, 1] += rng.normal(size=(8, 5))
    after = left_out_unseen(ridge_head, by_set, targets, unseen, plain)
    assert_allclose(after[:2], [before[0], plain[1]])
    assert np.abs(after[2:] - before[2:]).min() > 0
