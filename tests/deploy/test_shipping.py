"""What a saved classifier holds, what it carries over, and what `evaluate` makes of texts of no class."""

import json
import shutil
from dataclasses import FrozenInstanceError
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import safetensors.numpy

from fewshot_core import HandOver, evaluate, load
from fewshot_core.core.soundness import BrokenFit
from fewshot_core.core.writing.outputs import Output
from fewshot_core.deploy.building import save_keeping_rule
from fewshot_core.deploy.classifier import Classifier, open_classifier
from fewshot_core.methods.baselines import Embedding, Majority
from fewshot_core.methods.traces import character_runs

from ..conftest import require_model
from ..support.messages import NONSENSE, messages, write_csv

ROWS = messages(240)
EXAMPLES = ROWS[:120]
TESTS = ROWS[120:]
STRANGE = [f"{NONSENSE} {number}" for number in range(20)]
FORMAT_3 = Path(__file__).parents[1] / "formats" / "3"


def test_a_classifier_is_frozen_and_its_handle_is_not(classifier):
    rule = HandOver(classifier, 0.2)
    before = rule.classifier
    rule.measure(*zip(*TESTS, strict=True))
    assert rule.promise.share > 0.5
    assert before.promise.threshold is None
    with pytest.raises(FrozenInstanceError):
        before.rule = rule.rule


def test_decisions_come_back_from_json_and_take_another_rate(classifier):
    measured = HandOver(classifier).measure(*zip(*TESTS, strict=True)).classifier
    texts = ["", NONSENSE, *(text for text, _ in TESTS[:20])]
    stored = json.loads(json.dumps(measured.decide(texts).as_json()))
    strict = measured.at_rate(0.001)
    again = strict.reapply(strict.decisions_from_json(stored))
    assert again.labels == measured.decide(texts).labels
    assert again.handed_over.all()
    assert not all(stored["handed_over"])


@pytest.mark.parametrize("has_sentence_model", [True, False])
def test_no_word_of_a_single_example_can_be_looked_up(has_sentence_model, monkeypatch, tmp_path):
    if not has_sentence_model:
        monkeypatch.setenv("FEWSHOT_SENTENCE_MODEL", "none")
    secrets = ["Szczepanski", "diagnosis", "Bjorkqvist"]
    examples = [(f"{text} {secret}", label) for (text, label), secret in zip(ROWS, secrets, strict=False)]
    Majority().fit(*zip(*examples, *ROWS[3:40], strict=True)).save(tmp_path)
    tensors = safetensors.numpy.load_file(tmp_path / "tensors.safetensors")
    widths = {name: array.shape[1] for name, array in tensors.items() if array.ndim == 2}
    assert set(widths) == {"traces.meanings", "traces.marks", "traces.background"}
    assert (widths["traces.meanings"] > 0) == has_sentence_model

    def is_found(word):
        return np.isin(character_runs(word), tensors["traces.common_runs"]).mean() > 0.6

    assert is_found("invoice"), "a word of many examples is"
    assert not any(map(is_found, secrets))
    assert "vectors" in open_classifier(tmp_path).contents


def test_a_rule_carries_over_only_to_a_classifier_of_the_same_task(classifier, tmp_path):
    def save(method):
        with Output(tmp_path, is_folder=True) as output:
            save_keeping_rule(Classifier.of(method), output)
        return open_classifier(tmp_path)

    texts, labels = zip(*EXAMPLES, strict=True)
    other_classes = Majority().fit(texts, [label.upper()[:2] for label in labels])
    other_texts = Majority().fit(*zip(*TESTS, strict=True))
    for other in (other_classes, other_texts):
        HandOver(Majority().fit(texts, labels), 0.2, ["a private remark"], 0.6).keep().save(tmp_path)
        same = save(classifier)
        assert (same.max_error, same.rule.min_confidence, len(same.off_topic)) == (0.2, 0.6, 1)
        assert save(other).max_error is None
        assert b"private" not in (tmp_path / "classifier.json").read_bytes()


def test_a_broken_model_is_not_written_over_the_last_good_one(classifier, saved):
    before = {path.name: path.read_bytes() for path in saved.iterdir()}
    name = next(name for name, array in classifier.tensors_.items() if array.dtype.kind == "f")
    classifier.tensors_ = {**classifier.tensors_, name: np.full_like(classifier.tensors_[name], np.nan)}
    with pytest.raises(BrokenFit, match="NaN"), Output(saved, is_folder=True) as output:
        save_keeping_rule(Classifier.of(classifier), output)
    assert {path.name: path.read_bytes() for path in saved.iterdir()} == before


def test_evaluate_counts_refusals(fewshot, saved, tmp_path):
    file = write_csv(tmp_path / "test.csv", [*TESTS, *((text, "(none of these)") for text in STRANGE)])
    others = write_csv(tmp_path / "others.csv", [[text] for text in (*STRANGE[:3], TESTS[0][0])], "text")
    result, _ = fewshot("evaluate", saved, file, "--off-topic", others, "--json")
    alone = evaluate(saved, *zip(*TESTS, strict=True))
    assert result["accuracy"] == pytest.approx((120 * alone["accuracy"] + 20) / 140)
    lost = HandOver(saved).decide([text for text, _ in TESTS]).off_topic.mean()
    assert result["off_topic"] == {"caught": 0.75, "lost": lost}
    assert "off_topic" not in alone
    assert evaluate(saved, STRANGE, ["(none of these)"] * 20)["accuracy"] == 1
    assert "refuses 75.0%" in fewshot("evaluate", saved, file, "--off-topic", others)[0]


def test_evaluate_reads_the_column_that_the_classifier_was_fitted_on(fewshot, classifier, tmp_path):
    with Output(tmp_path / "saved", is_folder=True) as output:
        Classifier.of(classifier).with_columns({"text": "subject"}).write_to(output)
    rows = [(text, f"{NONSENSE} {NONSENSE} {n}", label) for n, (text, label) in enumerate(TESTS[:30])]
    file = write_csv(tmp_path / "test.csv", rows, "subject,body,label")
    assert fewshot("evaluate", tmp_path / "saved", file, "--json")[0]["accuracy"] > 0.8


def test_evaluate_takes_a_frame_of_labels_by_name(tiny_model):
    texts = [text for text, _ in EXAMPLES[:40]]
    frame = pd.DataFrame({"billing": [1, 0] * 20, "shipping": [0, 1] * 20})
    method = Embedding(sentence_model=tiny_model).fit(texts, frame)
    assert evaluate(method, texts, frame[["shipping", "billing"]])["micro_f1"] > 0.9


@pytest.mark.parametrize(
    "name",
    [
        "by_spelling",
        "sessions.sqlite.fits/ffd3500a9cbfb2c184ad78805a6cc79c",
        pytest.param("saved", marks=pytest.mark.model),
    ],
)
def test_a_classifier_of_format_3_keeps_its_flags_and_admits_what_it_holds(name, tmp_path):
    if name == "saved":
        require_model("sentence-transformers/all-MiniLM-L6-v2")
    expected = json.loads((FORMAT_3 / "flags.json").read_text())
    folder = shutil.copytree(FORMAT_3 / name, tmp_path / "copy")
    for _ in ("as it was", "saved again"):
        rule = HandOver(load(folder))
        decided = rule.decide(expected["texts"])
        wanted = expected["classifiers"][name]
        np.testing.assert_allclose(decided.closeness, wanted["closeness"], atol=0.02)
        assert decided.off_topic.tolist() == wanted["off_topic"]
        assert decided.handed_over.tolist() == wanted["handed_over"]
        assert "words can be recovered" in rule.contents
        rule.keep().save(folder)
        assert json.loads((folder / "classifier.json").read_text())["format"] == 4


def test_an_older_classifier_with_its_texts_keeps_its_check_until_it_is_saved_without_them(
    monkeypatch, tmp_path
):
    monkeypatch.setenv("FEWSHOT_SENTENCE_MODEL", "none")
    expected = json.loads((FORMAT_3 / "flags.json").read_text())
    method = Majority().fit(*zip(*messages(30), strict=True))  # as "by_spelling" was
    method.evidence_ = json.loads((FORMAT_3 / "by_spelling" / "classifier.json").read_text())["evidence"]
    older = HandOver(method).measure(*zip(*TESTS, strict=True))
    wanted = expected["classifiers"]["by_spelling"]["closeness"]
    np.testing.assert_allclose(older.decide(expected["texts"]).closeness, wanted, atol=0.02)
    older.keep().save(tmp_path)
    present = open_classifier(tmp_path)
    assert "words can be recovered" not in present.contents
    assert np.isnan(present.held_out.answers.closeness).all(), "it was on the older check's scale"
