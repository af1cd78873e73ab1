"""Texts with several labels, or none, in Python."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.sparse import csr_array
from sklearn.model_selection import cross_val_predict

from fewshot_core import KNNC, load
from fewshot_core.core.errors import InputError
from fewshot_core.core.rows import Row
from fewshot_core.methods.tuning.baselines import PromptFT

THEMES = {"price": ("cost", "money", "price", "cheap"), "staff": ("waiter", "staff", "kind", "rude")}
TEXTS = [*THEMES["price"], *THEMES["staff"], "price staff", "money waiter", "the rain", "a film"]
LABELS = [["price"]] * 4 + [["staff"]] * 4 + [["staff", "price"]] * 2 + [[]] * 2
MATRIX = np.array([["price" in own, "staff" in own] for own in LABELS], int)


def nearest_alone(model):
    return KNNC(model=model, k=1, use_fr=False, label_words={"price": "great", "staff": "terrible"})


def test_lists_give_lists(tiny_model):
    method = nearest_alone(tiny_model).fit(TEXTS, LABELS)
    assert method.predict(TEXTS) == [sorted(own) for own in LABELS]
    assert method.score(TEXTS, LABELS) == 1


@pytest.mark.parametrize("form", [np.array, np.ndarray.tolist, csr_array])
def test_a_matrix_gives_a_matrix_even_after_a_load(tiny_model, tmp_path, form):
    nearest_alone(tiny_model).fit(TEXTS, form(MATRIX)).save(tmp_path)
    assert load(tmp_path).classes_.tolist() == ["price", "staff"]
    assert_array_equal(load(tmp_path).predict(TEXTS), MATRIX)


def test_a_data_frames_columns_keep_their_order(tiny_model):
    frame = pd.DataFrame(MATRIX[:, ::-1], columns=["staff", "price"])
    method = nearest_alone(tiny_model).fit(TEXTS, frame)
    assert_array_equal(method.predict(TEXTS), frame)
    assert list(method.plan_.cloze.words) == ["staff", "price"]
    assert cross_val_predict(method, TEXTS, MATRIX, cv=2).shape == MATRIX.shape


def test_neighbours_vote_label_by_label(tiny_model):
    method = KNNC(model=tiny_model).fit(TEXTS, LABELS)
    voters = method.neighbourhood(Row.of("kind price")).after
    votes = [sum(n.weight for n in voters if name in n.example.labels) for name in THEMES]
    assert method.is_regularised
    assert_allclose(method.predict_proba(["kind price"])[0], votes, atol=1e-5)


def test_a_tuned_model_learns_each_label_by_itself(tiny_model):
    method = PromptFT(model=tiny_model, steps=80, learning_rate=2e-2).fit(TEXTS, LABELS)
    assert method.predict(TEXTS) == [sorted(own) for own in LABELS]


@pytest.mark.parametrize(
    ("labels", "cause"),
    [
        ([["a"], "b"], "text 2 is 'b'"),
        ([["a"], ["b", None]], "text 2 is None"),
        ([[], []], "No example has a label"),
        (np.array([[0, 1], [2, 0]]), "text 2 are not all 0 or 1"),
        (np.array([[0, 1], [np.nan, 0]]), "text 2 are not all 0 or 1"),
        (np.eye(3), "2 texts and 3 labels"),
    ],
)
def test_bad_labels_name_the_text(labels, cause):
    with pytest.raises(InputError, match=cause):
        KNNC().fit(["one", "two"], labels)
