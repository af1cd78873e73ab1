"""What every registered method must do: the shipped checks, scikit-learn's, and more of our own."""

import random

import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.ensemble import VotingClassifier
from sklearn.exceptions import DataConversionWarning, NotFittedError
from sklearn.model_selection import StratifiedKFold, cross_val_predict, cross_val_score
from sklearn.utils import estimator_checks, get_tags

from fewshot_core import load
from fewshot_core.core.errors import InputError
from fewshot_core.methods.baselines import Majority
from fewshot_core.methods.registry import methods
from fewshot_core.plugins import CHECKS, check_method

from ..support.engine import LABELS, QUERIES, TEXTS, WORDS, build

PAIR_TEMPLATE = "{text} {mask}, {text_b}"
# The rest of scikit-learn's checks fit on matrices of numbers.
FOR_ANY_INPUT = [
    "check_estimator_cloneable",
    "check_estimator_repr",
    "check_estimator_tags_renamed",
    "check_valid_tag_types",
    "check_no_attributes_set_in_init",
    "check_parameters_default_constructible",
    "check_do_not_raise_errors_in_init_or_set_params",
    "check_get_params_invariance",
    "check_set_params",
    "check_mixin_order",
    "check_estimators_unfitted",
]


@pytest.fixture(scope="module", params=methods())
def name(request):
    return request.param


@pytest.fixture(scope="module")
def fitted(name, tiny_model):
    return build(name, tiny_model).fit(TEXTS, LABELS)


@pytest.fixture(scope="module")
def answers(fitted):
    return fitted.predict_proba(QUERIES)


# For what `Method` does by itself, one method of each kind is enough.
one_of_each_kind = pytest.mark.parametrize(
    "name", ["knn-c", "prompt-ft", "blend"], indirect=True, scope="module"
)


def with_prompt(method, **prompt):
    return clone(method).set_params(**{k: v for k, v in prompt.items() if k in method.get_params()})


@pytest.mark.parametrize("check", CHECKS)
def test_the_shipped_checks_hold(name, tiny_model, check):
    check(build(name, tiny_model))


def test_the_shipped_checks_catch_an_answer_that_depends_on_its_batch():
    class Herd(Majority):
        def answer(self, rows):
            return super().answer(rows) + len(rows) * np.eye(len(self.classes_))[0]

    with pytest.raises(AssertionError, match="Not equal to tolerance"):
        check_method(Herd())


def test_scikit_learns_own_checks_hold(name):
    for check in FOR_ANY_INPUT:
        getattr(estimator_checks, check)(name, methods()[name]())
    accepted = get_tags(methods()[name]()).input_tags
    assert (accepted.string, accepted.one_d_array, accepted.two_d_array) == (True, True, False)


@one_of_each_kind
def test_tools_that_number_the_classes_keep_the_label_words(fitted, answers):
    folds = list(StratifiedKFold(2).split(TEXTS, LABELS))
    texts, labels, (train, test) = np.array(TEXTS), np.array(LABELS), folds[0]
    expected = clone(fitted).fit(texts[train], labels[train])
    found = cross_val_predict(fitted, TEXTS, LABELS, cv=folds, method="predict_proba")
    assert_allclose(found[test], expected.predict_proba(texts[test]), atol=1e-4)
    scores = cross_val_score(fitted, TEXTS, LABELS, cv=folds[:1], error_score="raise")
    assert scores[0] == expected.score(texts[test], labels[test])
    voting = VotingClassifier([("only", fitted)], voting="soft").fit(TEXTS, LABELS)
    assert_allclose(voting.predict_proba(QUERIES), answers, atol=1e-4)


@one_of_each_kind
@pytest.mark.parametrize("kind", [int, float])
def test_numbers_stay_numbers_in_numeric_order(fitted, tmp_path, kind):
    numbers = {"negative": 10, "neutral": -1, "positive": 2}
    method = with_prompt(fitted, label_words={numbers[label]: word for label, word in WORDS.items()})
    method.fit(np.array(TEXTS), np.array([numbers[label] for label in LABELS], kind)).save(tmp_path)
    for each in (method, load(tmp_path)):
        assert each.classes_.tolist() == [-1, 2, 10]
        assert each.predict(["A small gem."]).dtype == kind
        assert each.predict([" "]).tolist() == [None]


@one_of_each_kind
def test_columns_of_texts_and_labels_are_taken(fitted, answers):
    with pytest.warns(DataConversionWarning):
        method = clone(fitted).fit(np.array(TEXTS)[:, None], np.array(LABELS)[:, None])
    assert_allclose(method.predict_proba(np.array(QUERIES)[:, None]), answers, atol=1e-4)


def test_one_seed_gives_one_result_and_disturbs_no_other_method(fitted, answers, backbone, tiny_model):
    bystander = build("icl", tiny_model).fit(TEXTS, LABELS)
    before = bystander.predict_proba(QUERIES)
    torch.manual_seed(99)
    random.seed(99)
    again = with_prompt(fitted, label_words=dict(reversed(WORDS.items()))).fit(TEXTS, LABELS)
    assert_allclose(again.predict_proba(QUERIES), answers, atol=1e-4)
    backbone.clear_caches()
    assert_array_equal(bystander.predict_proba(QUERIES), before)


@one_of_each_kind
def test_an_unfitted_method_is_not_saved(fitted, tmp_path):
    with pytest.raises(NotFittedError):
        clone(fitted).save(tmp_path)


def test_pairs_are_read_whole(fitted, tmp_path):
    pairs = [{"text": a, "text_b": b} for a, b in zip(TEXTS, reversed(TEXTS), strict=True)]
    queries = [{"text": "A small gem.", "text_b": second} for second in ("I agree.", "It broke at once.")]
    method = with_prompt(fitted, templates=PAIR_TEMPLATE).fit(pairs, LABELS)
    method.save(tmp_path / "new" / "folder")
    first, second = probabilities = method.predict_proba(queries)
    assert_allclose(load(tmp_path / "new" / "folder").predict_proba(queries), probabilities, atol=1e-4)
    if method.description.name != "majority":
        assert np.abs(first - second).max() > 1e-4
        with pytest.raises(InputError, match="text_b"):
            method.predict(["Half a pair."])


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
def test_bad_examples_name_the_cause(tiny_model, texts, labels, cause):
    with pytest.raises(InputError, match=cause):
        build("knn-c", tiny_model).fit(texts, labels)


def test_bad_settings_are_named(fitted):
    for setting in fitted.description.settings:
        for value in (-1, None, float("nan"), ""):
            with pytest.raises(InputError, match=f"setting {setting.name} cannot be .* Use ") as caught:
                clone(fitted).set_params(**{setting.name: value}).fit(TEXTS, LABELS)
            assert caught.value.field == "settings"
    with pytest.raises(InputError, match="list of texts"):
        fitted.predict("One text.")
