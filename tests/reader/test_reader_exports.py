"""The files in exports/, and the JSON of other tools. All are model-written."""

import json
from pathlib import Path

import pytest

from fewshot_core.core.errors import InputError
from fewshot_core.readers import Columns, read_examples, read_file
from fewshot_core.readers.unlabelled import read_texts

from .support import pairs, read_pairs, texts_in

EXPORTS = Path(__file__).parent / "exports"
EXPECTED = json.loads((EXPORTS / "expected.json").read_text(encoding="utf-8"))
READABLE = [name for name in EXPECTED if "examples" in EXPECTED[name]]
BUS, BINS = "The bus was late, again", "Our bins were skipped today"
BOTH = [(BUS, "transport"), (BINS, "waste")]


@pytest.mark.parametrize("name", READABLE)
def test_export_gives_its_expected_examples(name):
    expected = EXPECTED[name]
    reading = read_file(EXPORTS / name)
    assert pairs(reading) == [(example["text"], example["label"]) for example in expected["examples"]]
    assert len(reading.warnings) == (expected.get("warns", False) or "saved as" in expected["note"])
    assert read_file(EXPORTS / name, reading.chosen).examples == reading.examples


@pytest.mark.parametrize("name", READABLE)
def test_export_gives_the_same_texts_to_be_labelled(name):
    examples = EXPECTED[name]["examples"]
    texts = read_texts(EXPORTS / name, Columns(), {example["label"] for example in examples})
    assert [row.text for row in texts.rows] == [example["text"] for example in examples]


def test_either_question_of_label_studio_can_be_chosen():
    reading = read_file(EXPORTS / "label_studio_two_questions.json", Columns(label="urgency"))
    assert ({label for _, label in pairs(reading)}, reading.warnings) == ({"high", "low"}, ())


def task(text, *results, **data):
    annotations = [{"result": [{"from_name": name, "value": value} for name, value in results]}]
    guess = [{"result": [{"from_name": "about", "value": {"choices": ["parks"]}}]}]
    return {"data": {"text": text, **data}, "annotations": annotations, "predictions": guess}


def answers(label):
    return [{"value": "parks", "status": "discarded"}, {"value": label, "status": "submitted"}]


RECORDS = {
    "Label Studio, beside imported labels and a note": lambda text, label: task(
        text, ("note", {"text": ["hm"]}), ("about", {"choices": [label]}), category="parks", Label="parks"
    ),
    "Argilla, by question": lambda text, label: {
        "fields": {"body": text},
        "metadata": {"category": "parks"},
        "suggestions": {"about": {"value": "parks"}},
        "responses": {"why": [{"value": "It says so, plainly enough."}], "about": answers(label)},
    },
    "Argilla, by person": lambda text, label: {
        "fields": {"text": text},
        "responses": [
            {"values": {"about": {"value": a["value"]}}, "status": a["status"]} for a in answers(label)
        ],
    },
    "Argilla, flattened": lambda text, label: {
        "text": text,
        "status": "completed",
        "label.suggestion": "parks",
        "label.responses": ["parks", label, label],
        "label.responses.status": ["draft", "submitted", "submitted"],
    },
    "Argilla, on the Hub": lambda text, label: {
        "text": text,
        "about": answers(label),
        "about-suggestion": "parks",
        "about-suggestion-metadata": {"agent": "model"},
    },
    "Argilla, on the Hub, a list for each key": lambda text, label: {
        "text": text,
        "about": {"value": ["parks", label], "status": ["draft", "submitted"]},
        "about-suggestion": "parks",
    },
    "Argilla, beside spans": lambda text, label: {
        "fields": {"text": text},
        "responses": {"names": [{"value": [{"start": 0, "end": 3, "label": "X"}]}], "about": answers(label)},
    },
    "Label Studio, beside a span's choice": lambda text, label: task(
        text, ("kind", {"start": 0, "end": 3, "choices": ["X"]}), ("about", {"choices": [label]})
    ),
    "Prodigy, beside a model's scores": lambda text, label: {
        "text": text,
        "cats": {"parks": 0.9},
        "accept": [label],
        "answer": "accept",
    },
    "spaCy, scores as text": lambda text, label: {"text": text, "cats": {"parks": "0.0", label: "1.0"}},
    "Argilla 1": lambda text, label: {
        "text": None,
        "inputs": {"text": text},
        "prediction": [{"label": "parks", "score": 0.9}],
        "annotation": label,
        "annotation_agent": "ann",
    },
    "Prodigy, named options": lambda text, label: {
        "text": text,
        "options": [{"id": label, "text": "A caption"}],
        "accept": [label],
        "answer": "accept",
    },
    "Prodigy, numbers as text": lambda text, label: {
        "text": text,
        "options": [{"id": 7.0, "text": label}],
        "accept": ["7"],
        "answer": "accept",
    },
    "spaCy, one category a record": lambda text, label: {"text": text, "cats": {label: True}},
}


@pytest.mark.parametrize("tool", RECORDS)
def test_the_label_is_what_a_person_answered(tool, tmp_path):
    source = json.dumps([RECORDS[tool](*pair) for pair in BOTH])
    assert read_pairs(source) == BOTH
    assert texts_in(tmp_path, source) == [BUS, BINS]


@pytest.mark.parametrize(
    "record",
    [
        task(BUS, status="open"),
        {key: value for key, value in task(BUS).items() if key != "annotations"},
        {"fields": {"text": BUS}, "suggestions": {"label": {"value": "parks"}}, "responses": {}},
        {"text": BUS, "label.suggestion": "parks"},
        {"text": BUS, "spans": [], "answer": "accept"},
    ],
)
def test_records_that_nobody_labelled_have_texts_and_no_labels(record, tmp_path):
    source = json.dumps([record] * 3)
    with pytest.raises(InputError, match="No labels"):
        read_examples(source)
    assert texts_in(tmp_path, source) == [BUS] * 3


def test_people_who_disagree_are_not_outvoted():
    responses = {"label": [{"value": "waste"}, {"value": "parks"}]}
    with pytest.raises(InputError, match="several labels on record 1"):
        read_examples(json.dumps([{"fields": {"text": BUS}, "responses": responses}]))


def test_a_rejection_is_no_class_among_several():
    rows = [(BUS, "transport", "accept"), (BINS, "waste", "accept"), ("Hm", "waste", "reject")]
    reading = read_examples(json.dumps([{"text": t, "label": c, "answer": a} for t, c, a in rows]))
    assert (pairs(reading), reading.warnings) == (BOTH, ("Left out 1 row with no label: record 3.",))


def test_one_question_is_one_however_it_is_spelled():
    rows = [(BUS, "waste", "reject"), (BINS, "Waste.", "accept")]
    source = json.dumps([{"text": t, "label": c, "answer": a} for t, c, a in rows])
    assert read_pairs(source) == [(BUS, "not waste"), (BINS, "Waste.")]


def test_a_watson_action_gives_its_title_to_its_intent():
    intents = [{"intent": f"action_{n}", "examples": [{"text": t}]} for n, (t, _) in enumerate(BOTH)]
    actions = [{"title": c, "condition": {"intent": f"action_{n}"}} for n, (_, c) in enumerate(BOTH)]
    skill = {"workspace": {"actions": actions, "intents": intents, "counterexamples": []}}
    assert read_pairs(json.dumps(skill)) == BOTH


def test_watsons_counterexamples_are_named_as_unread():
    intents = [{"intent": c, "description": "All about this", "examples": [{"text": t}]} for t, c in BOTH]
    skill = {"intents": intents, "counterexamples": [{"text": "Hello"}]}
    reading = read_examples(json.dumps({"name": "Town", "workspace": skill, "settings": {"a": [1]}}))
    assert pairs(reading) == BOTH
    assert reading.warnings == ('What is under "counterexamples" was not read.',)
