"""Long texts are read to their ends, by every method, in bounded room."""

from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from fewshot_core import load
from fewshot_core.core.progress import monitoring
from fewshot_core.core.rows import Row
from fewshot_core.methods.registry import methods, restore
from fewshot_core.prompts.windows import read_pooled, split_text
from fewshot_core.runtime import load_entailment_model
from fewshot_core.runtime.deltas import LowRank
from fewshot_core.runtime.text_vectors import spelling_vectors
from fewshot_core.runtime.tuned import TunedModel

from ..support.engine import LABELS, TEXTS, WORDS, Recorder, build, oracle

OPENING = " ".join(TEXTS * 5)  # more than any model's tokens, and than a window of spelling
ENDINGS = [f"{OPENING} {ending * 8}" for ending in ("I loved every minute. ", "A dull, lifeless mess. ")]
FEW_TEXTS, FEW_LABELS = [ENDINGS[0], *TEXTS[1::3]], [LABELS[0], *LABELS[1::3]]


def gap(method):
    first, second = method.predict_proba(ENDINGS)
    return np.abs(np.log(first) - np.log(second)).max()


@pytest.mark.parametrize("name", sorted(set(methods()) - {"majority"}))
def test_opposite_endings_give_different_answers_also_after_a_load(tiny_model, tmp_path, name):
    method = build(name, tiny_model)
    method.set_params(**{k: 1 for k in ("steps", "demo_sets") if k in method.get_params()})
    method.fit(FEW_TEXTS, FEW_LABELS).save(tmp_path)
    assert gap(method) > 1e-5
    assert not any(
        "was cut" in note for note in (*method.notes_, *method.notes_for([Row.of(ENDINGS[1])], "it"))
    )
    assert_allclose(load(tmp_path).predict_proba(ENDINGS[1:]), method.predict_proba(ENDINGS[1:]), atol=1e-5)


@pytest.mark.parametrize("name", ["icl", "embedding", "prompt-ft", "entailment"])
def test_a_classifier_of_an_earlier_format_goes_on_cutting_and_says_so(tiny_model, name):
    saved = build(name, tiny_model).fit(TEXTS, LABELS).saved()
    older = restore(replace(saved, origin={"version": 1, "precision": "float32"}))
    assert gap(older) < 1e-5
    assert gap(restore(older.saved())) < 1e-5
    assert {"text-cut", "older-fit"} <= {note.kind for note in older.notes_for([Row.of(OPENING)], "it")}


def test_passages_count_as_far_as_the_label_words_fit_them(tiny_model):
    method = build("pv-zero", tiny_model).fit(TEXTS, LABELS)
    passages = [OPENING[start:end] for _, start, end in method.plan_.passages(Row.of(OPENING))]
    assert len(passages) > 2
    assert "".join(passages) == OPENING
    model, words = oracle(tiny_model), [oracle(tiny_model).word(word)[0] for word in WORDS.values()]
    logits = np.array(
        [model.at_mask(model.tokens(f"{p.strip()} It was <mask>."))[1][words] for p in passages]
    )
    expected = np.exp(np.average(logits, axis=0, weights=np.exp(logits).sum(axis=1) ** 0.5))
    assert_allclose(method.predict_proba([OPENING])[0], expected / expected.sum(), atol=1e-5)
    assert method.plan_.passages(Row.of("Short.")) == [("text", 0, 6)]


def test_training_reads_two_windows_a_step_and_in_time_all(tiny_model, backbone, monkeypatch):
    (prompt,) = build("pv-zero", tiny_model).fit(TEXTS, LABELS).plan_.cloze.prompts([Row.of(OPENING)])
    tuned, steps = TunedModel(backbone, lambda shared: LowRank(shared, 1, 2, 0)), []
    read = tuned._training_states
    monkeypatch.setattr(tuned, "_training_states", lambda windows: steps.append(windows) or read(windows))
    assert all(tuned.training_states([prompt]).shape == (1, 2, 32) for _ in range(12))
    assert {len(step) for step in steps} == {2}
    assert {window for step in steps for window in step} == set(prompt.windows)


def test_entailment_reads_a_long_premise_against_the_whole_hypothesis(tiny_model):
    model = load_entailment_model(f"{tiny_model}-nli")
    verdicts, _ = model.judge(
        [(text, ending) for text in ENDINGS for ending in ("It was great.", "It was bad.")]
    )
    assert_allclose(np.exp(verdicts).sum(axis=1), 1, atol=1e-5)
    assert len(np.unique(verdicts[:, 0].round(6))) == 4


def test_spelling_vectors_hold_a_texts_end():
    first, second = spelling_vectors([f"{OPENING} zyzzyva", OPENING + " quixotic"])
    assert np.linalg.norm(first) == pytest.approx(1)
    assert not np.allclose(first, second)
    assert np.array_equal(*spelling_vectors(ENDINGS, whole=False))


@settings(derandomize=True, deadline=None, database=None)
@given(st.lists(st.sampled_from([" word", "s", ".", "。", "\n"]), max_size=300), st.integers(1, 70))
def test_windows_cover_a_text_and_none_is_over_the_limit(tokens, limit):
    ends = np.cumsum([len(token) for token in tokens], dtype=int).tolist()
    spans = split_text(text := "".join(tokens), ends, limit)
    assert "".join(text[start:end] for start, end in spans) == text
    assert all(sum(start < at <= end for at in ends) <= limit for start, end in spans)


def test_the_windows_in_hand_do_not_grow_with_the_texts():
    sizes, recorder = [], Recorder()

    def read(windows):
        sizes.append(len(windows))
        return np.array(windows, float)

    with monitoring(recorder):
        means = read_pooled(range(1, 200), range, read)
    assert_allclose(means, np.arange(199) / 2)
    assert max(sizes) < 800
    assert all(a <= b + 1e-9 for (_, a), (_, b) in pairwise(recorder.reports))
