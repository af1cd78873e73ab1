"""The one check for texts that are unlike the examples, or that the classifier cannot read."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.stats import t

from fewshot_core import HandOver, load
from fewshot_core.app.starters import starters
from fewshot_core.core.errors import ModelError
from fewshot_core.core.rows import Example, Row
from fewshot_core.deploy import off_topic
from fewshot_core.deploy.classifier import Classifier
from fewshot_core.deploy.rule import Rule
from fewshot_core.methods import traces
from fewshot_core.methods.baselines import Majority
from fewshot_core.runtime.text_vectors import SMALL_SENTENCE_MODEL

from ..conftest import require_model
from ..support.messages import NONSENSE, messages
from .scripted import Scripted

TEXTS = [text for text, _ in messages(200)]
SPANISH = "mi factura del paquete no ha llegado todavía"


class Points(Scripted):
    """A text "c ... n" is a point near the axis c."""

    def meanings(self, rows):
        vectors = np.stack([np.random.default_rng(int(row.text[-4:])).normal(0, 0.15, 32) for row in rows])
        vectors[:, :3] += [{"a": (1, 0, 0), "b": (0, 1, 0), "c": (1, 0, 0.6)}[row.text[0]] for row in rows]
        return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


def test_few_good_texts_are_lost_and_examples_of_bad_ones_help():
    good, far, near = (
        [f"{c} 0.9000 d {n:07}" for n in range(k, k + 900)]
        for c, k in zip("abc", (1000, 2000, 3000), strict=True)
    )
    model = Points([Example(Row.of(text), "a") for text in good[:400]])
    plain = Classifier(model, Rule())
    taught = plain.with_rule(off_topic=near[:20])
    for rule in (plain, taught):
        assert 0.01 < rule.decide(good[400:]).off_topic.mean() < 0.07
        assert rule.decide(far).off_topic.mean() > 0.99
    assert taught.decide(near[20:]).off_topic.mean() > plain.decide(near[20:]).off_topic.mean() + 0.2
    assert taught.decide(near[:20]).off_topic.all()


def test_likeness_to_other_subjects_counts_against_a_text_but_not_to_one_of_them_alone():
    good = [Row.of(f"a 0.9000 d {n:07}") for n in range(200)]
    model = Points([Example(row, "a") for row in good[1:]])
    (asked,) = model.meanings(good[:1])
    unrelated = np.zeros((4, len(asked)))

    def closeness(copies):
        traces = replace(model.traces(), background=np.vstack([unrelated, *[asked] * copies]))
        return off_topic.ExamplesCheck(traces, True, (), model.meanings).margins(good[:1])[0, 0]

    assert closeness(1) == pytest.approx(closeness(0), abs=0.05)
    assert closeness(4) < closeness(0) - 1


def test_one_odd_example_among_a_few_dozen_does_not_set_the_threshold():
    usual = t.ppf(np.linspace(0.03, 0.97, 31), 30)
    assert -4 < off_topic._threshold(np.append(usual, -6)) < -3 < off_topic._threshold(usual) < -1.5
    assert off_topic.low_quantile(np.append(usual, -6), off_topic.AIMED_LOSS) < -4.5


def test_the_table_of_students_t_is_scipys():
    assert pytest.approx(t.ppf(0.96, range(1, 23)).tolist(), abs=0.001) == off_topic._T96


@pytest.mark.parametrize("count", [2, 4, 23])
def test_a_handful_of_examples_does_not_make_every_text_strange(count, monkeypatch):
    monkeypatch.setenv("FEWSHOT_SENTENCE_MODEL", "none")
    rule = HandOver(Majority().fit(*zip(*messages(count), strict=True)))
    assert rule.decide(TEXTS[100:]).off_topic.mean() < 0.1


def test_a_blank_text_gets_no_label(classifier):
    found = HandOver(classifier).decide(["", TEXTS[0], " \u200b"])
    assert found.predictions == [None, "billing", None]
    assert (
        np.isnan(found.probabilities).all(axis=1).tolist()
        == found.handed_over.tolist()
        == [True, False, True]
    )
    assert HandOver(classifier).decide([]).labels == []


def test_a_saved_classifier_without_its_texts_gives_the_same_flags(classifier, tmp_path):
    rule, texts = HandOver(classifier, off_topic=[TEXTS[150]]), [*TEXTS[120:], NONSENSE]
    rule.keep().save(tmp_path)
    assert TEXTS[0] not in (tmp_path / "classifier.json").read_text(encoding="utf-8")
    flags = HandOver(load(tmp_path)).decide(texts).off_topic
    assert flags.tolist() == rule.decide(texts).off_topic.tolist()
    assert flags[[30, -1]].all()
    assert flags.mean() < 0.2


def test_an_english_classifier_hands_over_a_language_that_it_cannot_read(classifier):
    rule = HandOver(classifier)
    rule.answerer.is_multilingual = False  # which the tiny model does not say of itself
    rule.topic._thresholds -= 1000  # so that only the language can tell
    assert rule.decide([SPANISH, "my invoice for the parcel has not come yet"]).handed_over.tolist() == [
        True,
        False,
    ]
    assert "seems to be in Spanish" in rule.notes_for(Row.of(SPANISH), "this text")[-1]
    rule.topic._is_multilingual = True
    assert not rule.decide([SPANISH]).handed_over.any()


def test_offline_a_method_without_a_sentence_model_falls_back_on_spelling(monkeypatch):
    def offline(name, revision=None):
        raise ModelError("Could not download")

    monkeypatch.setattr(traces, "load_sentence_model", offline)
    method = Majority().fit(*zip(*messages(60), strict=True))
    with pytest.raises(ModelError):  # a model that the user named is not passed over
        HandOver(method).decide(TEXTS[:1])
    monkeypatch.delenv("FEWSHOT_SENTENCE_MODEL")
    rule = HandOver(method)
    assert rule.decide([TEXTS[0], NONSENSE]).off_topic.tolist() == [False, True]
    assert [notice.kind for notice in rule.notices] == ["no-sentence-model"]


@pytest.mark.model
def test_a_real_model_knows_nonsense_and_other_subjects_from_tickets(monkeypatch):
    monkeypatch.setenv("FEWSHOT_SENTENCE_MODEL", require_model(SMALL_SENTENCE_MODEL))
    task = starters()["tickets"].experiment
    rule = HandOver(Majority().fit([e.row for e in task.train], [e.label for e in task.train]))
    assert rule.decide([e.row for e in task.test]).off_topic.mean() <= 0.1
    strange = ["asdf qwer zxcv uiop", NONSENSE, "Simmer the lentils with cumin until they are soft.", SPANISH]
    assert rule.decide(strange).off_topic.all()


def test_test_rows_lower_a_threshold_that_tidy_examples_set_too_high():
    tidy = Majority().fit(*zip(*messages(40), strict=True))
    wordy = [(f"{text} please, and thank you", label) for text, label in messages(300, seed=1)]
    texts = [text for text, _ in wordy[150:]]
    assert HandOver(tidy).decide(texts).off_topic.mean() > 0.3
    measured = HandOver(HandOver(tidy).measure(*zip(*wordy[:150], strict=True)).keep())
    assert measured.decide(texts).off_topic.mean() < 0.1
    assert measured.decide([NONSENSE]).off_topic.all()
