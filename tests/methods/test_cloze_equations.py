"""KNN-C's equations 1 to 3 and contextual calibration, against transformers on prompts written out here."""

from statistics import fmean

import numpy as np
import pytest
from numpy.testing import assert_allclose

from fewshot_core import ICL, PVZero
from fewshot_core.methods.cloze import label_word_probabilities
from fewshot_core.methods.icl import CalibratedICL, calibrate

from ..support.engine import TEMPLATE, oracle, softmax

WORDS = {"positive": "great", "negative": "terrible"}
TEXTS, LABELS = ["Lovely.", "Awful.", "Superb."], ["positive", "negative", "positive"]


def after_demonstrations(model, method, text):
    """The answer under each of the method's sets. Only the choice and order of examples are the method's."""
    answers = []
    for demos in method.plan_.cloze.demonstrations.sets:
        shown = "".join(f"{demo.row.text} It was {WORDS[demo.label]}.</s>" for demo in demos)
        answers.append(oracle(model).probabilities(f"{shown}{text} It was <mask>.", ["terrible", "great"]))
    assert len(answers) == 2
    return np.array(answers)


def test_equation_2_by_hand():
    weights, biases = np.array([[1.0, 0.0], [0.0, 2.0]]), np.array([0.0, -1.0])
    # The logits are 1 and 2 * 2 - 1 = 3, so the odds are 1 to e².
    assert_allclose(
        label_word_probabilities(np.array([1.0, 2.0]), weights, biases), [0.119203, 0.880797], 1e-5
    )


@pytest.mark.parametrize("kind", ["roberta", "bert", "modernbert"])
def test_equations_1_and_2(tiny_models, kind):
    method = PVZero(TEMPLATE, WORDS, model=tiny_models[kind]).fit(TEXTS, LABELS)
    expected = oracle(tiny_models[kind]).probabilities("A gem. It was <mask>.", ["terrible", "great"])
    assert_allclose(method.predict_proba(["A gem."])[0], expected, atol=1e-4)


def test_label_words_follow_numeric_classes(tiny_model):
    method = PVZero(TEMPLATE, {10: "terrible", 2: "great"}, model=tiny_model).fit(TEXTS, [2, 10, 2])
    expected = oracle(tiny_model).probabilities("A gem. It was <mask>.", ["great", "terrible"])
    assert_allclose(method.predict_proba(["A gem."])[0], expected, atol=1e-4)


def test_templates_average_their_probabilities(tiny_model):
    method = PVZero([TEMPLATE, "Just [MASK]! {text}"], WORDS, model=tiny_model).fit(TEXTS, LABELS)
    prompts = ["A gem. It was <mask>.", "Just <mask>! A gem."]
    each = [oracle(tiny_model).probabilities(prompt, ["terrible", "great"]) for prompt in prompts]
    assert_allclose(method.predict_proba(["A gem."])[0], np.mean(each, axis=0), atol=1e-4)


def test_several_words_of_a_class_average_their_logits(tiny_model):
    words = {"positive": ["great", "there"], "negative": "terrible"}
    model = oracle(tiny_model)
    logits = model.at_mask(model.tokens("A gem. It was <mask>."))[1]
    great, there, terrible = (logits[token] for (token,) in map(model.word, ["great", "there", "terrible"]))
    answer = PVZero(TEMPLATE, words, model=tiny_model).fit(TEXTS, LABELS).predict_proba(["A gem."])
    assert_allclose(answer[0], softmax([terrible, (great + there) / 2]), atol=1e-4)


def test_a_long_word_scores_its_mean_logit_levelled_on_an_empty_text(tiny_model):
    model = oracle(tiny_model)
    long, (short,) = model.word("chargeback"), model.word("great")
    assert len(long) > 1

    def lead(text):
        logits = model.at_mask(model.tokens(f"{text} It was <mask>."))[1]
        return fmean(logits[long]) - logits[short]

    method = PVZero(TEMPLATE, {"negative": "chargeback", "positive": "great"}, model=tiny_model)
    answer = method.fit(TEXTS, LABELS).predict_proba(["A gem."])
    assert_allclose(answer[0], softmax([lead("A gem.") - lead("N/A"), 0]), atol=1e-4)


def test_equation_3_averages_over_the_sets(tiny_model):
    method = ICL(TEMPLATE, WORDS, model=tiny_model).fit(TEXTS, LABELS)
    expected = after_demonstrations(tiny_model, method, "A gem.").mean(axis=0)
    assert_allclose(method.predict_proba(["A gem."])[0], expected, atol=1e-4)


def test_contextual_calibration_by_hand():
    # 0.6 / 0.8 = 0.75 and 0.4 / 0.2 = 2, which sum to 2.75.
    assert_allclose(calibrate(np.array([0.6, 0.4]), np.array([0.8, 0.2])), [3 / 11, 8 / 11])


def test_contextual_calibration_divides_set_by_set(tiny_model):
    method = CalibratedICL(TEMPLATE, WORDS, model=tiny_model).fit(TEXTS, LABELS)
    text, empty = (after_demonstrations(tiny_model, method, text) for text in ("A gem.", "N/A"))
    expected = np.mean([ratios / sum(ratios) for ratios in text / empty], axis=0)
    assert_allclose(method.predict_proba(["A gem.", "N/A"]), [expected, [0.5, 0.5]], atol=1e-4)
