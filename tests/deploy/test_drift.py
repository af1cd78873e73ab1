"""What moved between the held-out rows and the texts that arrive."""

import pytest

from fewshot_core.core.rows import Example, Row
from fewshot_core.deploy.classifier import Classifier
from fewshot_core.deploy.rule import Rule

from .scripted import Scripted, answered, decided, drawn, resting_on

CLASSIFIER, FAIR = resting_on(drawn(300, 0)), drawn(300, 1)
STRANGE = [Example(Row.of(f"{e.row.text[:-3]}far"), "a") for e in drawn(100, 2)]


def drift_in(examples, classifier=CLASSIFIER):
    return classifier.drift(decided(classifier, examples).answers)


def test_fair_files_seldom_drift():
    assert sum(drift_in(drawn(300, n), resting_on(drawn(200, 100 + n))).found for n in range(20)) <= 1


@pytest.mark.parametrize(
    ("moved", "examples", "said"),
    [
        ("mix", drawn(300, 1, mix=(1, 4, 1, 1)), '"b" is 5'),
        ("distance", FAIR[:200] + STRANGE, "look unusual"),
        ("confidence", FAIR[:200] + [e for e in drawn(400, 3) if e.row.text[2:5] < "0.7"], "mean confidence"),
        ("repeats", FAIR + [answered("a", "a", 0.8, "b", 1)] * 25, "copies of a few texts"),
    ],
)
def test_it_says_what_moved(moved, examples, said):
    drift = drift_in(examples)
    assert drift.moved == (moved,)
    assert said in drift.summary


def test_a_few_texts_are_no_drift():
    assert "too few" in drift_in(STRANGE[:29]).summary


def test_without_held_out_rows_the_examples_give_the_distance():
    bare = Classifier(Scripted(), Rule())
    assert not drift_in(FAIR, bare).found
    assert drift_in(FAIR[:200] + STRANGE, bare).moved == ("distance",)
