"""What `predict` and `evaluate` write, say and leave alone."""

import csv
import json

import numpy as np
import pytest
from python_calamine import CalamineWorkbook

from fewshot_core import HandOver, evaluate, load
from fewshot_core.core.notices import kind_of
from fewshot_core.deploy.coding.reading import stream_of
from fewshot_core.deploy.file_labelling import Labelling, Predicted
from fewshot_core.deploy.promise import random_rows_for
from fewshot_core.methods.baselines import Embedding

from ..support.messages import NONSENSE, messages, write_csv
from .scripted import decided, drawn, resting_on

ROWS = messages(420)
TESTS, FRESH = ROWS[120:270], ROWS[270:]
COLUMNS = ["prediction", "confidence", "off_topic", "handed_over"]
SWAPPED = {"billing": "shipping", "shipping": "billing"}


@pytest.fixture
def promising(classifier, tmp_path):
    HandOver(classifier, 0.1).measure(*zip(*TESTS, strict=True)).keep().save(tmp_path / "promising")
    return tmp_path / "promising"


@pytest.fixture
def file(tmp_path):
    return write_csv(tmp_path / "new.csv", enumerate([*dict(FRESH[:70]), NONSENSE, " "]), "id,text")


def test_the_four_columns_are_always_there_and_a_blank_text_has_them_empty(fewshot, saved, file):
    rows = list(csv.reader(fewshot("predict", saved, file)[0].splitlines()))
    assert rows[0] == ["id", "text", *COLUMNS]
    assert (rows[-2][-2:], rows[-1]) == (["true", "true"], ["71", " ", "", "", "", ""])
    result, _ = fewshot("predict", saved, file, "--json")
    assert (result["predictions"][-1], result["probabilities"][-1], result["promise"]) == (None, None, None)
    assert result["predictions"][:-1] == [row[2] for row in rows[1:-1]]


def test_a_minimum_confidence_sends_less_sure_answers_for_review(fewshot, saved, file):
    plain, _ = fewshot("predict", saved, file, "--min-confidence", 0, "--json")
    confidences = [max(own) for own in plain["probabilities"][:70]]
    floor = sorted(confidences)[35]
    strict, _ = fewshot("predict", saved, file, "--min-confidence", floor, "--json")
    assert strict["handed_over"][:70] == [
        was or own < floor for was, own in zip(plain["handed_over"], confidences, strict=False)
    ]
    assert "--hand-over" in fewshot("predict", saved, file, "--hand-over", code=2)[1]


def test_without_test_examples_nothing_is_promised(fewshot, saved, file):
    result, err = fewshot("predict", saved, file, "--max-error", 0.1, "--json")
    assert all(result["handed_over"])
    assert (result["promise"]["threshold"], result["promise"]["needed"]) == (None, random_rows_for(0.1))
    assert "confidence" not in err
    assert "such as 0.05" in fewshot("predict", saved, file, "--max-error", 5, code=2)[1]


def test_a_saved_rule_is_followed_and_carries_over_to_a_new_fit(fewshot, tiny_model, file, tmp_path):
    train, test = write_csv(tmp_path / "train.csv", ROWS[:40]), write_csv(tmp_path / "test.csv", TESTS)
    methods = "--methods", "embedding", "--set", f"embedding.sentence_model={tiny_model}"
    compare, folder = ("compare", train, "--test", test, *methods, "--save", tmp_path), tmp_path / "embedding"
    fewshot(*compare)
    others = write_csv(tmp_path / "others.csv", [[FRESH[0][0]]], "text")
    out, err = fewshot("predict", folder, file, "--max-error", 0.2, "--off-topic", others, "--save-rule")
    assert "holds with 90% confidence" in err
    assert out.splitlines()[1].endswith("true,true")
    assert fewshot("predict", folder, file)[0] == out
    assert TESTS[0][0] not in (folder / "classifier.json").read_text(encoding="utf-8")

    write_csv(train, ROWS[:60])
    assert "now applies to the new model" in fewshot(*compare)[1]
    rule = HandOver(load(folder))
    assert (rule.max_error, [row.text for row in rule.off_topic]) == (0.2, [FRESH[0][0]])


def test_drift_is_named_with_typical_texts_and_sets_the_rule_for_that_file(
    fewshot, promising, file, tmp_path
):
    fair, err = fewshot("predict", promising, file, "--json")
    assert (fair["drift"]["found"], fair["promise"]["max_error"]) == (False, 0.1)
    assert "at most 10% errors" in err
    new = [f"the weather on day {n} was lovely and warm" for n in range(50)]
    drifted = write_csv(tmp_path / "drifted.csv", [[text] for text in (*dict(FRESH[:70]), *new)], "text")
    result, err = fewshot("predict", promising, drifted, "--json")
    assert (result["drift"]["found"], result["promise"]) == (True, None)
    assert set(result["drift"]["typical"]) & set(new)
    assert "withdrawn" in err
    assert "at most 10% errors" not in err
    asked_for, _ = fewshot("predict", promising, drifted, "--max-error", 0.1, "--json")
    assert result["handed_over"] == asked_for["handed_over"]


def test_a_drifted_file_gets_its_own_rule_by_default():
    saved = resting_on(drawn(600, 0))
    shifted = drawn(600, 1, mix=(1, 1, 1, 12))  # far more of the class that it often gets wrong
    run = Labelling(saved, stream_of([example.row for example in shifted], {}))
    found = Predicted.joined([piece.predicted for piece in run.pieces()]).decisions
    is_wrong = np.array([own != example.labels for own, example in zip(found.labels, shifted, strict=True)])
    assert is_wrong[~found.handed_over].sum() <= 0.1 * (~found.handed_over).sum()
    assert found.handed_over.sum() > decided(saved, shifted).handed_over.sum()
    assert "rule-for-file" in map(kind_of, run.warnings)


def test_corrections_in_the_output_and_the_input_itself_are_kept(fewshot, saved, file, tmp_path):
    output, texts = tmp_path / "labelled.csv", file.read_bytes()
    fewshot("predict", saved, file, "--output", output)
    output.write_bytes(corrected := output.read_bytes().replace(b"handed_over", b"handed_over,correction"))
    assert "labelled.old.csv" in fewshot("predict", saved, file, "--output", output)[1]
    assert (tmp_path / "labelled.old.csv").read_bytes() == corrected
    fewshot("predict", saved, file, "--output", file)
    assert (tmp_path / "new.old.csv").read_bytes() == texts


def test_a_bad_output_is_refused_before_the_classifier_is_opened(fewshot, file, tmp_path):
    assert "is a folder" in fewshot("predict", "absent", file, "--output", tmp_path, code=2)[1]
    assert "x.csv or x.xlsx" in fewshot("predict", "absent", file, "--output", tmp_path / "x.json", code=2)[1]


def test_a_workbook_has_typed_answers_and_a_sheet_of_shares(fewshot, saved, file, tmp_path):
    fewshot("predict", saved, file, "--output", tmp_path / "labelled.xlsx")
    workbook = CalamineWorkbook.from_path(tmp_path / "labelled.xlsx")
    header, first, *_ = workbook.get_sheet_by_index(0).to_python()
    assert (header, workbook.sheet_names[1]) == (["id", "text", *COLUMNS], "Shares")
    assert list(map(type, first[2:])) == [str, float, bool, bool]


def test_evaluate_gives_the_same_figures_as_python_and_gates_a_build(fewshot, promising, tmp_path):
    file = write_csv(tmp_path / "check.csv", [(text, label.title()) for text, label in FRESH])
    result, _ = fewshot("evaluate", promising, file, "--fail-under", "accuracy=0.6", "--json")
    in_python = evaluate(promising, *zip(*FRESH, strict=True))
    assert result["accuracy"] == in_python["accuracy"] == load(promising).score(*zip(*FRESH, strict=True))
    assert result["classes"] == in_python["classes"]
    assert result["classes"]["billing"]["support"] == 75
    assert result["accuracy_interval"][0] < result["accuracy"] <= result["accuracy_interval"][1]
    assert (result["promise"]["held"], result["promise"]["refuted"]) == (True, False)
    assert "errors held" in fewshot("evaluate", promising, file)[0]

    write_csv(file, [*FRESH, (TESTS[0][0], "returns")])
    out, err = fewshot("evaluate", promising, file, "--fail-under", "Macro-F1=0.9", code=1)
    assert 'no class "returns"' in err
    assert "Macro-F1 is 0.6" in err
    assert "Taken for" in out


def test_a_refuted_promise_fails_the_build(fewshot, promising, tmp_path):
    file = write_csv(
        tmp_path / "check.csv", [(text, SWAPPED[label]) for text, label in FRESH[:20]] + FRESH[20:60]
    )
    out, err = fewshot("evaluate", promising, file, "--json", code=1)
    assert json.loads(out)["promise"]["refuted"]
    assert "is refuted" in err


@pytest.mark.parametrize("limit", ["speed=0.5", "accuracy", "accuracy=90", "accuracy=nan"])
def test_a_bad_limit_is_refused(fewshot, limit):
    assert "--fail-under" in fewshot("evaluate", "absent", "absent.csv", "--fail-under", limit, code=2)[1]


def test_with_several_labels_an_answer_is_wrong_unless_all_of_it_is_right(fewshot, tiny_model, tmp_path):
    both = [(f"{a} {b}", [x, y]) for (a, x), (b, y) in zip(ROWS[:140:2], ROWS[1:140:2], strict=True)]
    rows = [row for pair in zip(both, ((t, [own]) for t, own in ROWS[140:]), strict=False) for row in pair]
    method = Embedding(sentence_model=tiny_model).fit(*zip(*rows[:60], strict=True))
    texts, labels = zip(*rows[60:], strict=True)
    rule = HandOver(method, 0.3).measure(texts, labels)
    assert rule.held_out.correct.tolist() == [
        a == b for a, b in zip(method.predict(texts), labels, strict=True)
    ]
    assert rule.promise.share > 0.3
    assert HandOver(method, 0.3).measure(texts, [[*own, "other"] for own in labels]).promise.threshold is None

    rule.keep().save(tmp_path / "several")
    file = write_csv(tmp_path / "check.csv", [(text, ";".join(own)) for text, own in rows[60:]])
    assert fewshot("predict", tmp_path / "several", file, "--json")[0]["predictions"] == method.predict(texts)
    assert ",billing; shipping," in fewshot("predict", tmp_path / "several", file)[0]
    result, _ = fewshot("evaluate", tmp_path / "several", file, "--json")
    assert result["micro_f1"] == evaluate(rule, texts, labels)["micro_f1"] >= result["accuracy"]
