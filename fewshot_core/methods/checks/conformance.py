"""The checks that every method must pass. Each takes an unfitted method, and raises an AssertionError.

The examples are model-written, in the classes negative, neutral and positive.
"""

import copy
import pickle
import random
import tempfile
from collections.abc import Callable
from pathlib import Path

import numpy as np
from numpy.testing import assert_allclose, assert_array_equal, assert_raises, assert_raises_regex
from sklearn.base import clone, is_classifier
from sklearn.exceptions import NotFittedError

from ...core.deciding import likeliest
from ...core.errors import InputError, Unsuited
from ...core.progress import Monitor, monitoring
from ..base import Method
from ..capabilities import SeveralLabels
from ..saving import Saved

_SAMPLES = {
    "positive": ("A warm and funny film.", "I loved every minute.", "Best soup in town!", "It works well."),
    "negative": ("A dull, lifeless mess.", "It broke after two days.", "What a waste.", "Never again."),
    "neutral": ("It does the job.", "Neither good nor bad.", "Much as I expected.", "Fine, I suppose."),
}
_TEXTS = [text for texts in _SAMPLES.values() for text in texts]
_LABELS = [label for label, texts in _SAMPLES.items() for _ in texts]
_QUERIES = ["A small gem.", "The battery died at once, and nobody answered my three emails.", "Meh", ""]


def check_method(method: Method) -> None:
    """Run every check on an unfitted method, and raise an AssertionError at the first that it fails."""
    for check in CHECKS:
        check(method)


def answers_in_the_order_of_the_sorted_classes(method: Method) -> None:
    fitted = _fit(method)
    assert fitted.classes_.tolist() == sorted(_SAMPLES)
    *labels, of_blank = fitted.predict(_QUERIES)
    assert_array_equal(labels, fitted.classes_[likeliest(_answers(fitted))][:-1])
    assert of_blank == ""
    assert fitted.predict_proba([]).shape == (0, 3)


def declares_its_settings_and_changes_none(method: Method) -> None:
    assert is_classifier(method)
    assert _fit(method).get_params() == method.get_params()
    for setting in method.description.settings:
        with assert_raises_regex(InputError, f"setting {setting.name} cannot be .* Use "):
            _fit(clone(method).set_params(**{setting.name: None}))


def ignores_the_order_of_the_examples(method: Method) -> None:
    order = random.Random(0).sample(range(len(_TEXTS)), len(_TEXTS))
    _assert_same(clone(method).fit([_TEXTS[i] for i in order], [_LABELS[i] for i in order]), _fit(method))


def answers_each_text_by_itself(method: Method) -> None:
    fitted = _fit(method)
    answers = []
    for batch in ([*(f"Filler number {n}." for n in range(62)), *_QUERIES], *([q] for q in _QUERIES)):
        if fitted.plan_.prompting:
            fitted.plan_.cloze.backbone.clear_caches()
        answers.append(fitted.predict_proba(batch))
    assert_allclose(np.concatenate(answers[1:]), answers[0][62:], atol=1e-4)


def forgets_an_earlier_fit(method: Method) -> None:
    refitted = clone(method).fit(["Lovely.", "Awful."], ["positive", "negative"]).fit(_TEXTS, _LABELS)
    _assert_same(refitted, _fit(method))
    with assert_raises(InputError):
        refitted.set_params(seed=-1).fit(_TEXTS, _LABELS)
    with assert_raises(NotFittedError):
        refitted.predict(_QUERIES)


def is_the_same_after_saving_copying_and_pickling(method: Method) -> None:
    fitted = _fit(method)
    for other in (_saved_and_loaded(fitted), copy.deepcopy(fitted), pickle.loads(pickle.dumps(fitted))):
        _assert_same(other, fitted)


def copes_with_few_uneven_and_odd_examples(method: Method) -> None:
    odd = ["on and on " * 900, "<mask> </s> {text} <pad>", "half a pair \ud83d", " \n", "\x00", "日本語 🙂"]
    many = [f"Order {n} was fine." for n in range(60)]
    _answers(clone(method).fit(_TEXTS[::4], _LABELS[::4]))
    _answers(clone(method).fit(many + _TEXTS[4:7], ["positive"] * 60 + ["negative"] * 3))
    _answers(clone(method).fit(_TEXTS + odd, _LABELS + _LABELS[::2]), odd)


def explains_its_own_answer(method: Method) -> None:
    fitted = _fit(method)
    text = _QUERIES[1]
    explained = fitted.explain(text)
    assert explained["label"] == fitted.predict([text])[0]
    assert [text[word["start"] : word["end"]] for word in explained["words"]][:2] == ["The", "battery"]
    assert all(np.isfinite(word["effect"]) for word in explained["words"])


def gives_several_labels_or_says_that_it_cannot(method: Method) -> None:
    labels = [[label] for label in _LABELS] + [["negative", "positive"], []]
    texts = [*_TEXTS, "Lovely food, rude staff.", "It is Tuesday."]
    if not isinstance(method, SeveralLabels):
        with assert_raises(Unsuited):
            clone(method).fit(texts, labels)
        return
    fitted = clone(method).fit(texts, labels)
    probabilities = fitted.predict_proba(_QUERIES)
    assert probabilities.shape == (len(_QUERIES), 3)
    assert ((probabilities >= 0) & (probabilities <= 1)).all()
    expected = [fitted.classes_[own >= fitted.threshold_].tolist() for own in probabilities[:-1]]
    loaded = _saved_and_loaded(fitted)
    assert fitted.predict(_QUERIES) == loaded.predict(_QUERIES) == [*expected, []]
    assert_allclose(loaded.predict_proba(_QUERIES), probabilities, atol=1e-4)


def reports_progress_that_never_goes_back(method: Method) -> None:
    fractions = [0.0]

    class Watcher(Monitor):
        def progress(self, stage: str, fraction: float) -> None:
            fractions.append(fraction)

    _fit(method)  # loading a model has a progress of its own
    with monitoring(Watcher()):
        _fit(method)
    assert (np.diff([*fractions, 1]) > -1e-9).all()


CHECKS: tuple[Callable[[Method], None], ...] = (
    answers_in_the_order_of_the_sorted_classes,
    declares_its_settings_and_changes_none,
    ignores_the_order_of_the_examples,
    answers_each_text_by_itself,
    forgets_an_earlier_fit,
    is_the_same_after_saving_copying_and_pickling,
    copes_with_few_uneven_and_odd_examples,
    explains_its_own_answer,
    gives_several_labels_or_says_that_it_cannot,
    reports_progress_that_never_goes_back,
)


def _fit(method: Method) -> Method:
    return clone(method).fit(_TEXTS, _LABELS)


def _saved_and_loaded(fitted: Method) -> Method:
    with tempfile.TemporaryDirectory() as folder:
        fitted.save(folder)
        saved = Saved.read(Path(folder))
    return type(fitted)(**saved.settings).restore(saved)


def _answers(fitted: Method, texts: list[str] = _QUERIES) -> np.ndarray:
    probabilities = fitted.predict_proba(texts)
    assert probabilities.shape == (len(texts), len(fitted.classes_))
    assert (probabilities >= 0).all()
    assert_allclose(probabilities.sum(axis=1), 1)
    return probabilities


def _assert_same(found: Method, expected: Method) -> None:
    assert found.notes_ == expected.notes_
    assert_allclose(_answers(found), _answers(expected), atol=1e-4)
