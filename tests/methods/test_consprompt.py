"""ConsPrompt's equations on worked cases, and its training."""

import math
import random
from itertools import islice
from statistics import fmean

import numpy as np
import pytest
from numpy.testing import assert_allclose
from torch import tensor

from fewshot_core.core.progress import Stopped, monitoring
from fewshot_core.methods.consprompt.losses import contrastive_loss, info_nce, joint_loss
from fewshot_core.methods.consprompt.sampling import Samples, choose_samples
from fewshot_core.methods.tuning.loop import batches
from fewshot_core.runtime import load_backbone

from ..support.engine import LABELS, QUERIES, TEMPLATE, TEXTS, WORDS, Recorder, build, oracle

# Anchor 0 has label A, and its most similar candidate has another label.
CLASSES = np.array(list("AAABBBB"))
SIMILARITY = np.tile([1.0, 0.5, 0.7, 0.9, 0.1, 0.6, 0.3], (7, 1))
SAME, OTHERS = CLASSES[:, None] == CLASSES, ~np.eye(7, dtype=bool)


def plain_info_nce(anchor, positive, negatives, tau):
    def term(other):
        return math.exp(np.dot(anchor, other) / math.hypot(*anchor) / math.hypot(*other) / tau)

    return -math.log(term(positive) / (term(positive) + sum(map(term, negatives))))


@pytest.mark.parametrize(
    ("strategy", "ratio", "allowed", "positive", "negatives"),
    [
        ("label", 0.5, OTHERS, 2, [3, 4, 5, 6]),
        ("sim", 0.5, OTHERS, 3, [4, 6]),
        ("sim", 1.0, OTHERS, 3, [4, 5, 6]),
        ("sim", 0.0, OTHERS, 3, []),
        ("label", 0.5, np.ones((7, 7), bool), 0, [3, 4, 5, 6]),
        ("sim", 0.5, np.ones((7, 7), bool), 0, [4, 6]),
        ("label", 0.5, ~SAME, -1, [3, 4, 5, 6]),
    ],
)
def test_equation_5(strategy, ratio, allowed, positive, negatives):
    samples = choose_samples(SIMILARITY, SAME, allowed, strategy, ratio)
    assert samples.positives[0] == positive
    assert np.flatnonzero(samples.negatives[0]).tolist() == negatives


def test_equation_7():
    cosines, negatives = tensor([[0.0, -1, 0.7, 0.6]]), np.array([[True, True, False, False]])
    loss = info_nce(cosines, np.array([3]), negatives, tau=0.5)
    # The cosines are 0.6 against 0 and -1: log(1 + e^-1.2 + e^-3.2).
    assert loss.item() == pytest.approx(math.log(1 + 0.301194 + 0.040762), abs=1e-5)


def test_equation_8_at_the_batch_level():
    a, b, c = vectors = [[1.0, 0], [3, 4], [-1, 2]]
    samples = Samples(np.array([1, 0, -1]), np.array([[0, 0, 1], [0, 0, 1], [1, 1, 0]], bool))
    # The third has no positive, and each of the other two has both directions.
    expected = plain_info_nce(a, b, [c], 0.5) + plain_info_nce(b, a, [c], 0.5)
    assert contrastive_loss(tensor(vectors), tensor(vectors), samples, 0.5).item() == pytest.approx(expected)


def test_equation_8_at_the_prompt_level():
    (a, b), (a2, b2) = views = [[1.0, 0], [3, 4]], [[2.0, 1], [-1, 2]]
    samples = Samples(np.array([0, 1]), np.array([[0, 1], [1, 0]], bool))
    terms = [(a, a2, [b2]), (a2, a, [b]), (b, b2, [a2]), (b2, b, [a])]
    expected = sum(plain_info_nce(*term, 0.5) for term in terms) / 2
    assert contrastive_loss(*map(tensor, views), samples, 0.5).item() == pytest.approx(expected)


def test_a_batch_of_one_class_adds_no_contrastive_loss():
    vectors = tensor([[1.0, 0], [3, 4]])
    assert contrastive_loss(vectors, vectors, Samples(np.array([1, 0]), np.zeros((2, 2), bool)), 0.07) == 0


def test_equation_9():
    assert joint_loss(tensor(1.0), tensor(10.0), tensor(100.0), t=0.5, a=0.25) == 31


@pytest.mark.parametrize("sampling", ["label", "sim"])
def test_the_first_step_has_the_losses_of_the_untuned_model(tiny_model, sampling):
    """Equations 3, 4, 6 and 8 from transformers' forward pass. One batch holds all four examples."""
    texts, labels = TEXTS[4:8], LABELS[4:8]
    templates = [TEMPLATE, "Just {mask}! {text}"]
    method = build("consprompt", tiny_model, templates=templates, steps=1, batch_size=4, tau=0.2)
    recorder, model = Recorder(), oracle(tiny_model)
    with monitoring(recorder):
        method.set_params(sampling=sampling, filter_ratio=1.0).fit(texts, labels)
    prompts = [[t.format(text=text, mask="<mask>") for text in texts] for t in templates]
    first, second = ([model.at_mask(model.tokens(prompt))[0] for prompt in view] for view in prompts)
    answers = [model.probabilities(prompt, ["great", "terrible"]) for prompt in prompts[0]]

    def level(candidates, positives):
        return fmean(
            plain_info_nce(first[i], candidates[j], candidates[2:] if i < 2 else candidates[:2], 0.2)
            + plain_info_nce(candidates[j], first[i], first[2:] if i < 2 else first[:2], 0.2)
            for i, j in enumerate(positives)
        )

    (losses,) = recorder.steps
    cross_entropy = -fmean(math.log(answer[i // 2]) for i, answer in enumerate(answers))
    assert losses["cross-entropy"] == pytest.approx(cross_entropy, abs=1e-4)
    assert losses["prompt-level"] == pytest.approx(level(second, [0, 1, 2, 3]), abs=1e-3)
    if sampling == "label":
        assert losses["batch-level"] == pytest.approx(level(first, [1, 0, 3, 2]), abs=1e-3)


@pytest.mark.parametrize("kind", ["roberta", "modernbert"])
def test_training_lowers_the_losses_and_learns_the_examples(tiny_models, kind):
    method = build("consprompt", tiny_models[kind], steps=40, learning_rate=0.02)
    method.set_params(sentence_model=tiny_models["roberta"]).fit(TEXTS, LABELS)
    assert list(method.loss_curves()) == ["cross-entropy", "batch-level", "prompt-level"]
    for curve in method.loss_curves().values():
        assert len(curve) == 40
        assert fmean(curve[-5:]) < 0.8 * fmean(curve[:5])
    assert method.score(TEXTS, LABELS) > 0.8


@pytest.mark.parametrize("change", [{"t": 0.5}, {"a": 0.5}, {"seed": 1}])
def test_each_contrastive_term_and_the_seed_move_the_weights(tiny_model, change):
    plain = build("consprompt", tiny_model, t=0, a=0).fit(TEXTS, LABELS)
    changed = build("consprompt", tiny_model, **{"t": 0, "a": 0} | change).fit(TEXTS, LABELS)
    adapters = [name for name in plain.tensors_ if name.endswith(".up")]
    assert min(np.abs(plain.tensors_[name] - changed.tensors_[name]).max() for name in adapters) > 1e-4


def test_without_learning_it_is_pv_zero(tiny_model):
    method = build("consprompt", tiny_model, steps=1, learning_rate=1e-7).fit(TEXTS, LABELS)
    expected = oracle(tiny_model).probabilities(f"{QUERIES[0]} It was <mask>.", WORDS.values())
    assert_allclose(method.predict_proba(QUERIES[:1])[0], expected, atol=1e-3)


def test_a_second_template_is_added_and_announced(tiny_model):
    one = build("consprompt", tiny_model).fit(TEXTS, LABELS)
    assert any("second template" in note for note in one.notes_)
    assert min(one.loss_curves()["prompt-level"]) > 0


def test_batches_give_every_anchor_a_positive_and_reach_every_example():
    targets = np.arange(60) % 20
    drawn = list(islice(batches(targets, 8, random.Random(0)), 30))
    assert {example for batch in drawn for example in batch} == set(range(60))
    assert all(1 not in np.bincount(targets[batch]) for batch in drawn[:5])


def test_stop_ends_the_training_within_a_step(tiny_model):
    method, recorder = build("consprompt", tiny_model, steps=50), Recorder(lambda seen: len(seen.steps) >= 2)
    with monitoring(recorder), pytest.raises(Stopped):
        method.fit(TEXTS, LABELS)
    # A GPU reports its losses twenty steps at a time.
    assert len(recorder.steps) == (20 if load_backbone(tiny_model).hardware.is_gpu else 2)
    assert not hasattr(method, "classes_")
