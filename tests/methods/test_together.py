"""Several methods answer one text in shared passes."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from fewshot_core.core.rows import Row
from fewshot_core.methods.together import answer_together

from ..support.engine import LABELS, QUERIES, TEXTS, build

NAMES = ("blend", "pv-zero", "icl", "icl-cc", "knn-c", "prompt-ft", "majority")


@pytest.fixture(scope="module")
def fitted(tiny_model):
    settings = {"blend": {"demo_sets": 0}}
    return [build(name, tiny_model, **settings.get(name, {})).fit(TEXTS, LABELS) for name in NAMES]


def test_every_method_replies_after_one_pass_and_finally_after_two(fitted, backbone, tiny_model, monkeypatch):
    passes = []
    read = backbone.mask_states_in_parts

    def counting(*arguments, **options):
        before = backbone.tokens_encoded
        states = read(*arguments, **options)
        passes.extend([1] * (backbone.tokens_encoded > before))
        return states

    monkeypatch.setattr(backbone, "mask_states_in_parts", counting)
    replies = [(reply, len(passes)) for reply in answer_together(fitted, Row.of(QUERIES[0]))]
    first, later = replies[: len(NAMES)], replies[len(NAMES) :]
    assert {reply.index for reply, _ in first} == set(range(len(NAMES)))
    assert [count for _, count in replies] == [1] * len(NAMES) + [2] * 3
    assert [NAMES[reply.index] for reply, _ in later] == ["icl", "icl-cc", "knn-c"]

    backbone.clear_caches()
    for reply, _ in replies:
        own = fitted[reply.index].predict_proba(QUERIES[:1])[0]
        assert reply.probabilities.sum() == pytest.approx(1)
        assert np.allclose(reply.probabilities, own, atol=1e-5) == reply.is_final
    provisional = next(reply for reply, _ in first if NAMES[reply.index] == "icl")
    one_set = build("icl", tiny_model, demo_sets=1).fit(TEXTS, LABELS)
    assert_allclose(provisional.probabilities, one_set.predict_proba(QUERIES[:1])[0], atol=1e-5)


def test_one_method_that_cannot_read_the_text_does_not_stop_the_others(fitted, tiny_model):
    pairs = [{"text": text, "text_b": "So?"} for text in TEXTS]
    of_pairs = build("icl", tiny_model, templates="{text} {mask} {text_b}").fit(pairs, LABELS)
    refusal, reply = answer_together([of_pairs, fitted[1]], Row.of("Alone."))
    assert refusal.is_final
    assert "text_b" in str(refusal.error)
    assert reply.error is None
