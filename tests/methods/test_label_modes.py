"""One label or several: the link, loss and measure against other libraries, and the labels a caller gives."""

import numpy as np
import pandas as pd
import pytest
import torch
from numpy.testing import assert_allclose
from scipy.sparse import csr_matrix
from sklearn.metrics import accuracy_score, f1_score

from fewshot_core.core.deciding import MultiLabel, SingleLabel
from fewshot_core.core.errors import InputError
from fewshot_core.core.given_labels import read_labels

from ..support.engine import TEXTS, build

NAMES = {"noise": "noise", "hours": "hours", "stock": "stock"}
MARKS = [[1, 0, 0], [0, 1, 1], [0, 0, 0]]
FRAME = pd.DataFrame(MARKS, columns=list(NAMES))


@pytest.mark.parametrize("mode", [SingleLabel(), MultiLabel(0.4)], ids=["one", "several"])
def test_the_link_and_the_loss_are_torchs_and_the_measure_scikit_learns(mode):
    logits, other = np.random.default_rng(0).normal(0, 3, (2, 40, 3))
    marks = mode.decide(mode.probabilities(other + logits))
    probabilities = mode.probabilities(logits)
    link = {"softmax": lambda values: values.softmax(dim=1), "sigmoid": torch.sigmoid}[mode.link]
    assert_allclose(probabilities, link(torch.tensor(logits)), atol=1e-12)
    assert_allclose(mode.probabilities(mode.logits(probabilities)), probabilities, atol=1e-9)

    loss = getattr(torch.nn.functional, mode.torch_loss)
    expected = loss(torch.tensor(logits), torch.tensor(marks, dtype=torch.float64), reduction="sum")
    assert mode.loss(probabilities, marks).sum() == pytest.approx(float(expected))

    predicted = mode.decide(probabilities)
    measures = {
        "accuracy": accuracy_score(marks, predicted),
        "micro-F1": f1_score(marks, predicted, average="micro"),
    }
    assert mode.score(marks, predicted) == pytest.approx(measures[mode.measure])
    assert np.isfinite(mode.probabilities([[1e4, -1e4, 0]])).all()
    assert mode.labels([[np.nan] * 3], "abc") == [()]


@pytest.mark.parametrize(
    "y",
    [
        FRAME,
        FRAME[["stock", "noise", "hours"]].astype("boolean"),
        pd.DataFrame(MARKS),
        np.array(MARKS),
        csr_matrix(MARKS),
        MARKS,
        pd.Series(MARKS),
        [["noise"], ("hours", "stock"), []],
    ],
    ids=["frame", "reordered", "numbered", "array", "sparse", "lists", "series", "names"],
)
def test_every_form_of_several_labels_is_read_alike(y):
    assert list(map(set, read_labels(y, NAMES, 3))) == [{"noise"}, {"hours", "stock"}, set()]


@pytest.mark.parametrize(
    ("y", "cause"),
    [
        (FRAME.rename(columns={"hours": "Opening"}), 'no column for the class "hours"'),
        (np.array(MARKS)[:, :2], "2 columns, and there are 3 classes"),
        (FRAME.astype("Int64").mask(FRAME == 0), "text 1 are not all 0 or 1"),
        (FRAME[:2], "3 texts and 2 labels"),
        (["noise", None, "stock"], "label of text 2"),
    ],
)
def test_labels_that_cannot_be_matched_are_refused(y, cause):
    with pytest.raises(InputError, match=cause):
        read_labels(y, NAMES, 3)


def test_a_series_of_vectors_is_a_matrix_and_a_frame_is_scored_by_its_names(tiny_model):
    vectors = pd.Series(MARKS * 6)
    method = build("embedding", tiny_model).fit(TEXTS, vectors)
    assert method.classes_.tolist() == [0, 1, 2]
    assert method.targets_.tolist() == vectors.tolist()
    assert method.predict(TEXTS).shape == (len(TEXTS), 3)
    texts = [f"The {name}, number {number}" for name in NAMES for number in range(6)]
    frame = pd.DataFrame({name: [name in text for text in texts] for name in NAMES})
    named = build("blend", tiny_model, label_words=None).fit(texts, frame)
    reordered = frame[["stock", "hours", "noise"]]
    assert named.score(texts, reordered) == named.score(texts, frame) > named.score(texts, reordered.values)
