"""What every registered method must do."""

import random

import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone, is_classifier
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import StratifiedKFold, cross_val_score

from fewshot_core import load
from fewshot_core.core.errors import InputError
from fewshot_core.core.progress import monitoring
from fewshot_core.methods.registry import methods

from .support import LABELS, LONG_TEXT, QUERIES, TEXTS, WORDS, Recorder, build

PAIR_TEMPLATE = "{text} {mask}, {text_b}"


@pytest.fixture(scope="module", params=methods())
def name(request):
    return request.param


@pytest.fixture(scope="module")
def fitted(name, tiny_model):
    return build(name, tiny_model).fit(TEXTS, LABELS)


@pytest.fixture(scope="module")
def answers(fitted):
    return fitted.predict_proba(QUERIES)


def with_prompt(method, **prompt):
    return clone(method).set_params(**{k: v for k, v in prompt.items() if k in method.get_params()})


def assert_distributions(probabilities, rows, classes):
    assert probabilities.shape == (rows, classes)
    assert (probabilities >= 0).all()
    assert_allclose(probabilities.sum(axis=1), 1)


def test_probabilities_are_in_the_order_of_the_sorted_classes(fitted, answers):
    assert fitted.classes_.tolist() == ["negative", "neutral", "positive"]
    assert_distributions(answers, len(QUERIES), 3)
    assert_array_equal(fitted.predict(QUERIES), fitted.classes_[answers.argmax(axis=1)])


def test_the_order_of_examples_and_label_words_changes_nothing(fitted, answers):
    texts, labels = zip(*random.Random(0).sample(list(zip(TEXTS, LABELS, strict=True)), 18), strict=True)
    shuffled = with_prompt(fitted, label_words=dict(reversed(WORDS.items()))).fit(texts, labels)
    assert_allclose(shuffled.predict_proba(QUERIES), answers, atol=1e-4)


def test_integer_labels_stay_integers_in_numeric_order(fitted, tmp_path):
    numbers = {"negative": 10, "neutral": -1, "positive": 2}
    method = with_prompt(fitted, label_words={numbers[label]: word for label, word in WORDS.items()})
    method.fit(np.array(TEXTS), np.array([numbers[label] for label in LABELS])).save(tmp_path)
    for each in (method, load(tmp_path)):
        assert each.classes_.tolist() == [-1, 2, 10]
        assert each.predict(QUERIES).dtype.kind == "i"


def test_one_seed_gives_one_result(fitted, answers, backbone):
    torch.manual_seed(99)
    random.seed(99)
    again = clone(fitted).fit(TEXTS, LABELS)
    assert_allclose(again.predict_proba(QUERIES), answers, atol=1e-4)


def test_an_answer_does_not_depend_on_its_batch(fitted, backbone):
    crowd = [*(f"Filler number {n}." for n in range(62)), *QUERIES, QUERIES[0]]
    together = fitted.predict_proba(crowd)[62:]
    for query, expected in zip([*QUERIES, QUERIES[0]], together, strict=True):
        backbone.clear_caches()
        assert_allclose(fitted.predict_proba([query])[0], expected, atol=1e-4)


def test_refitting_forgets(fitted, answers):
    method = clone(fitted).fit(["Lovely.", "Awful."], ["positive", "negative"])
    assert_distributions(method.predict_proba(QUERIES), len(QUERIES), 2)
    method.fit(TEXTS, LABELS)
    assert_allclose(method.predict_proba(QUERIES), answers, atol=1e-4)
    assert method.notes_ == fitted.notes_


def test_a_failed_fit_leaves_it_unfitted(fitted, tmp_path):
    method = clone(fitted).fit(TEXTS[5:7], LABELS[5:7])
    with pytest.raises(InputError, match="seed"):
        method.set_params(seed=-1).fit(TEXTS, LABELS)
    assert not hasattr(method, "classes_")
    with pytest.raises(NotFittedError):
        method.predict(QUERIES)
    with pytest.raises(NotFittedError):
        method.save(tmp_path)


def test_save_and_load_agree(fitted, answers, backbone, tmp_path):
    fitted.save(tmp_path / "new" / "folder")
    loaded = load(tmp_path / "new" / "folder")
    assert type(loaded) is type(fitted)
    assert loaded.notes_ == fitted.notes_
    assert_array_equal(loaded.classes_, fitted.classes_)
    assert_allclose(loaded.predict_proba(QUERIES), answers, atol=1e-4)


def test_the_shared_backbone_and_other_methods_are_unchanged(fitted, backbone, tiny_model):
    bystander = build("icl", tiny_model).fit(TEXTS, LABELS)
    before = bystander.predict_proba(QUERIES)
    weights = {key: value.clone() for key, value in backbone.model.state_dict().items()}
    backbone.clear_caches()

    clone(fitted).fit(TEXTS, LABELS).predict(QUERIES)

    assert_allclose(bystander.predict_proba(QUERIES), before, atol=1e-5)
    backbone.clear_caches()
    assert_array_equal(bystander.predict_proba(QUERIES), before)
    assert all(torch.equal(value, weights[key]) for key, value in backbone.model.state_dict().items())
    assert all(parameter.grad is None for parameter in backbone.model.parameters())


def test_fitting_changes_no_setting(name, tiny_model, fitted):
    assert fitted.get_params() == build(name, tiny_model).get_params() == clone(fitted).get_params()
    assert {setting.name for setting in fitted.description.settings} <= set(fitted.get_params())
    assert is_classifier(fitted)


def test_cross_val_score_works(fitted):
    folds = list(StratifiedKFold(2).split(TEXTS, LABELS))
    scores = cross_val_score(fitted, TEXTS, LABELS, cv=folds, error_score="raise")
    texts, labels, (train, test) = np.array(TEXTS), np.array(LABELS), folds[0]
    assert scores[0] == np.mean(
        clone(fitted).fit(texts[train], labels[train]).predict(texts[test]) == labels[test]
    )


def test_pairs_are_read_whole(fitted, tmp_path):
    pairs = [{"text": a, "text_b": b} for a, b in zip(TEXTS, reversed(TEXTS), strict=True)]
    queries = [{"text": "A small gem.", "text_b": second} for second in ("I agree.", "It broke at once.")]
    method = with_prompt(fitted, templates=PAIR_TEMPLATE).fit(pairs, LABELS)
    method.save(tmp_path)
    first, second = probabilities = method.predict_proba(queries)
    assert_allclose(load(tmp_path).predict_proba(queries), probabilities, atol=1e-4)
    if method.description.name != "majority":
        assert np.abs(first - second).max() > 1e-4
        with pytest.raises(InputError, match="text_b"):
            method.predict(["Half a pair."])


def test_one_example_per_class_is_enough(fitted):
    method = clone(fitted).fit(TEXTS[::6], LABELS[::6])
    assert_distributions(method.predict_proba([*QUERIES, TEXTS[0]]), len(QUERIES) + 1, 3)


def test_sixty_examples_against_three(fitted):
    texts = [f"Order {n} was fine." for n in range(60)] + TEXTS[6:9]
    method = clone(fitted).fit(texts, ["positive"] * 60 + ["negative"] * 3)
    assert_distributions(method.predict_proba(QUERIES), len(QUERIES), 2)


def test_long_and_odd_texts_get_answers(fitted):
    odd = [LONG_TEXT, "<mask> </s> {text} <pad>", "half a pair \ud83d", " \n", "\x00", "日本語 🙂"]
    method = clone(fitted).fit([*TEXTS[:12], *odd], LABELS)
    assert_distributions(method.predict_proba(odd), len(odd), 3)


def test_no_texts_give_no_answers(fitted):
    assert fitted.predict_proba([]).shape == (0, 3)
    assert fitted.predict([]).shape == (0,)


def test_progress_never_goes_back(fitted, backbone):
    fitting, predicting = Recorder(), Recorder()
    with monitoring(fitting):
        method = clone(fitted).fit(TEXTS, LABELS)
    with monitoring(predicting):
        method.predict(QUERIES * 20)
    for recorder in (fitting, predicting):
        assert (np.diff([0, *(fraction for _, fraction in recorder.reports), 1]) > -1e-9).all()
    assert predicting.reports[-1][1] == pytest.approx(1)


@pytest.mark.parametrize(
    ("texts", "labels", "cause"),
    [
        ([], [], "no examples"),
        (["a", "b"], ["positive", "positive"], 'Every example has the label "positive"'),
        (["a", "b"], ["positive"], "2 texts and 1 labels"),
        (["a", None], ["positive", "negative"], "Input 2 is None"),
        (["a", {"body": "b"}], ["positive", "negative"], 'Input 2 .* "text"'),
        (["a", "b"], ["positive", float("nan")], "label of text 2 is nan"),
        (["a", "b"], ["positive", ["negative"]], "label of text 2"),
        (["a", "b"], None, "list of labels"),
        (["a", "b"], "pn", "list of labels"),
        ("ab", ["positive", "negative"], "list of texts"),
        (None, ["positive", "negative"], "list of texts"),
        (["a", "b" * 100_001], ["positive", "negative"], "Text 2 is over 100,000"),
        (["a"] * 501, range(501), "501 classes"),
    ],
)
def test_bad_examples_name_the_cause(name, tiny_model, texts, labels, cause):
    with pytest.raises(InputError, match=cause):
        build(name, tiny_model).fit(texts, labels)


def test_bad_settings_are_named(fitted):
    for setting in fitted.description.settings:
        for value in (-1, None, float("nan"), ""):
            with pytest.raises(InputError, match=f"setting {setting.name} cannot be .* Use ") as caught:
                clone(fitted).set_params(**{setting.name: value}).fit(TEXTS, LABELS)
            assert caught.value.field == "settings"
    with pytest.raises(InputError, match="list of texts"):
        fitted.predict("One text.")
