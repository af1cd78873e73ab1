"""Off-topic texts and the hand-over rule: in Python, in `predict` and at the endpoint."""

import csv
import json
from types import SimpleNamespace

import gradio as gr
import numpy as np
import pytest

from fewshot_core import load
from fewshot_core.app.starters import starters
from fewshot_core.core.errors import ModelError
from fewshot_core.deploy import handover
from fewshot_core.deploy.handover import HandOver
from fewshot_core.deploy.off_topic import TopicCheck
from fewshot_core.methods.baselines import Majority
from fewshot_core.runtime.text_vectors import SMALL_SENTENCE_MODEL
from ui import api

from ..conftest import require_model
from ..support.messages import messages, write_csv

NONSENSE = "ZXQ#7 %%KJW 0x9F_QQ @@@ WWWZ ~~ 88172 JJK!!"
TEXTS = [text for text, _ in messages(400)]


def points(texts):
    """A text "c n" is a point near the axis c."""
    vectors = np.stack([np.random.default_rng(int(t.split()[1])).normal(0, 0.15, 32) for t in texts])
    vectors[:, :3] += [{"a": (1, 0, 0), "b": (0, 1, 0), "n": (1, 0, 0.6)}[t[0]] for t in texts]
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


def test_few_good_texts_are_lost_and_examples_of_bad_ones_help(monkeypatch):
    monkeypatch.setattr(
        "fewshot_core.deploy.off_topic.spelling_vectors", lambda texts: np.ones((len(texts), 1))
    )
    good, far, near = (
        [f"{c} {n}" for n in range(k, k + 900)] for c, k in zip("abn", (1000, 2000, 3000), strict=True)
    )
    plain, taught = TopicCheck(good[:400], points), TopicCheck(good[:400], points, near[:20])
    for check in (plain, taught):
        assert 0.01 < check.is_off_topic(good[400:]).mean() < 0.07
        assert check.is_off_topic(far).mean() > 0.99
    assert taught.is_off_topic(near[20:]).mean() > plain.is_off_topic(near[20:]).mean() + 0.2
    assert taught.is_off_topic(near[:20]).all()


@pytest.mark.parametrize("count", [1, 2, 4])
def test_a_handful_of_examples_does_not_make_every_text_strange(count):
    found = TopicCheck(TEXTS[:count] * 2, None).is_off_topic([*TEXTS[100:200], " "])
    assert found[-1]
    assert found[:-1].mean() < 0.1


def test_a_classifier_without_evidence_is_cross_validated_and_its_rule_travels(classifier, tmp_path):
    rule = HandOver(classifier, 0.1, off_topic=["Lovely weather today"])
    assert (rule.promise.source, rule.promise.held_out) == ("cross-validated examples", 120)
    assert rule.promise.share > 0.5
    rule.keep().save(tmp_path)
    again, texts = HandOver(load(tmp_path)), [*TEXTS[200:260], NONSENSE, "Lovely weather today"]
    assert again.promise == rule.promise
    assert again.decide(texts).handed_over.tolist() == rule.decide(texts).handed_over.tolist()
    assert again.decide(texts).off_topic[-2:].all()


def test_only_answers_above_the_threshold_are_handled(classifier):
    texts = TEXTS[120:]
    confidence, labels = classifier.predict_proba(texts).max(axis=1), classifier.predict(texts)
    unsure = confidence < np.quantile(confidence, 0.3)
    rule = HandOver(classifier, 0.05).measure(texts, np.where(unsure, "other", labels))
    decided = rule.decide(texts)
    assert decided.handed_over[unsure].all()
    assert 0.4 < (~decided.handed_over).mean() <= rule.promise.share <= 0.7


def test_offline_a_method_without_a_sentence_model_falls_back_on_spelling(monkeypatch):
    def offline(name, revision=None):
        raise ModelError("Could not download")

    monkeypatch.setattr(handover, "load_sentence_model", offline)
    method = Majority().fit(*zip(*messages(60), strict=True))
    with pytest.raises(ModelError):  # a model that the user named is not passed over
        HandOver(method).decide(TEXTS[:1])
    monkeypatch.delenv("FEWSHOT_SENTENCE_MODEL")
    rule = HandOver(method)
    assert rule.decide([TEXTS[0], NONSENSE]).off_topic.tolist() == [False, True]
    assert "only spelling and length" in rule.notice


@pytest.mark.model
def test_a_real_model_knows_nonsense_and_other_subjects_from_tickets(monkeypatch):
    monkeypatch.setenv("FEWSHOT_SENTENCE_MODEL", require_model(SMALL_SENTENCE_MODEL))
    task = starters()["tickets"].experiment
    rule = HandOver(Majority().fit([e.row for e in task.train], [e.label for e in task.train]))
    assert rule.decide([e.row for e in task.test]).off_topic.mean() <= 0.1
    strange = ["asdf qwer zxcv uiop", NONSENSE, "Simmer the lentils with cumin until they are soft."]
    assert rule.decide(strange).off_topic.all()


def test_predict_adds_keys_always_and_columns_only_with_a_rule(fewshot, saved, tmp_path):
    file = write_csv(tmp_path / "new.csv", [[text] for text in (*TEXTS[200:270], NONSENSE)], "text")
    plain, _ = fewshot("predict", saved, file, "--json")
    assert plain["off_topic"] == plain["handed_over"]
    assert (len(plain["predictions"]), plain["off_topic"][-1], plain["promise"]) == (71, True, None)
    assert fewshot("predict", saved, file)[0].startswith("text,prediction,confidence\n")

    strict, _ = fewshot("predict", saved, file, "--max-error", 0.001, "--json")
    assert all(strict["handed_over"])
    assert (strict["predictions"], strict["off_topic"]) == (plain["predictions"], plain["off_topic"])
    assert "120 cross-validated examples" in strict["warnings"][-1]

    others = write_csv(tmp_path / "others.csv", [[TEXTS[200]]], "text")
    out, err = fewshot("predict", saved, file, "--max-error", 0.1, "--off-topic", others, "--save-rule")
    rows = list(csv.DictReader(out.splitlines()))
    assert list(rows[0]) == ["text", "prediction", "confidence", "off_topic", "handed_over"]
    assert rows[0]["off_topic"] == "true"
    assert {row["handed_over"] for row in rows} == {"true", "false"}
    assert "95% interval" in err
    assert fewshot("predict", saved, file) == (out, err)
    assert "such as 0.05" in fewshot("predict", saved, file, "--max-error", 5, code=2)[1]


@pytest.fixture
def compared(fewshot, tiny_model, tmp_path):
    """Session 1, with 30 examples and 100 test rows."""
    rows = messages(130)
    train, test = write_csv(tmp_path / "train.csv", rows[:30]), write_csv(tmp_path / "test.csv", rows[30:])
    methods = "--methods", "embedding", "--set", f"embedding.sentence_model={tiny_model}"
    fewshot("compare", train, "--test", test, *methods, "--save", tmp_path)
    return tmp_path / "embedding"


@pytest.fixture
def endpoint(lab, monkeypatch):
    found = []
    monkeypatch.setattr(gr, "api", lambda function, **_: found.append(function))
    api.add_endpoint(SimpleNamespace(lab=lab, sessions_of=lambda _: lab.sessions()))
    return lambda **arguments: found[0](**{"session": 1, "method": "embedding", **arguments})


def test_the_endpoint_and_a_saved_classifier_rest_on_the_same_test_answers(
    compared, endpoint, fewshot, tmp_path
):
    manifest = (compared / "classifier.json").read_text(encoding="utf-8")
    assert len(json.loads(manifest)["evidence"]["held_out"]["correct"]) == 100
    assert f'"{TEXTS[100]}"' not in manifest

    texts = [*TEXTS[200:240], NONSENSE]
    file = write_csv(tmp_path / "new.csv", [[text] for text in texts], "text")
    expected, _ = fewshot("predict", compared, file, "--max-error", 0.2, "--json")
    assert expected["promise"]["source"] == "test examples"
    assert set(expected["handed_over"]) == {True, False}
    answers = endpoint(texts=texts, max_error=0.2)["answers"]
    for key, own in {"predictions": "label", "off_topic": "off_topic", "handed_over": "handed_over"}.items():
        assert [answer[own] for answer in answers] == expected[key]

    one = endpoint(text=TEXTS[0])
    assert {"label", "probabilities", "warnings", "fit", "out_of_date"} <= one.keys()
    assert not one["handed_over"]
    strict = endpoint(text=TEXTS[0], max_error=0.001)
    assert strict["handed_over"]
    assert "handed over" in strict["warnings"][0]


def test_the_endpoint_refuses_bad_input(compared, endpoint):
    for cause, arguments in {
        "text is empty": {"text": " "},
        "Text 2 is empty": {"texts": ["a", ""]},
        "either one text": {"text": "a", "texts": ["b"]},
        "at most 256": {"texts": ["a"] * 257},
        "Input 1": {"texts": [7]},
        "between 0 and 1": {"text": "a", "max_error": 5},
        "no fitted": {"text": "a", "method": "icl"},
    }.items():
        with pytest.raises(gr.Error, match=cause):
            endpoint(**arguments)
