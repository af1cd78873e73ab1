"""Exports of other tools. All are model-written: those in exports/, and those spelled out here."""

import json
from pathlib import Path

import pytest

from fewshot_core.core.errors import InputError
from fewshot_core.readers import Columns, read_examples, read_file
from fewshot_core.readers.unlabelled import read_texts
from tests.reader.support import pairs, read_pairs, texts_in, workbook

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


def test_doccanos_joined_labels_are_refused():
    with pytest.raises(InputError, match=r'several labels on line 2 \("urgent" and "transport"\)'):
        read_file(EXPORTS / "doccano_hash.csv")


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


def test_watsons_counterexamples_are_named_as_unread():
    intents = [{"intent": c, "description": "All about this", "examples": [{"text": t}]} for t, c in BOTH]
    skill = {"intents": intents, "counterexamples": [{"text": "Hello"}]}
    reading = read_examples(json.dumps({"name": "Town", "workspace": skill, "settings": {"a": [1]}}))
    assert pairs(reading) == BOTH
    assert reading.warnings == ('What is under "counterexamples" was not read.',)


RASA_YAML = """\
nlu:
  # yes and no would be booleans to most YAML readers
  - intent: no
    examples: |
      - not [today](day:now): sorry
      - not to [Oslo]{"entity": "city", "role": "to"} or [Rome][{"entity": "a"}, {"entity": "b"}]
  - lookup: city
    examples: |
      - Oslo
  - intent: faq/hours
    examples:
    - text: |
        When are you open?
      metadata:
        mood: calm
stories:
- story: one
  steps:
  - intent: no
"""
RASA_MARKDOWN = """\
## intent: no <!-- refusals -->
* not [today](day:now): sorry <!-- a note -->
<!--
- an old example
-->
+ not to [Oslo]{"entity": "city"} or [Rome](city)
## lookup:city
- Oslo
## intent:faq/hours
- When are you open?
"""


@pytest.mark.parametrize("source", [RASA_YAML, RASA_MARKDOWN])
def test_rasa(source):
    expected = [
        ("not today: sorry", "no"),
        ("not to Oslo or Rome", "no"),
        ("When are you open?", "faq/hours"),
    ]
    assert read_pairs(source) == expected


@pytest.mark.parametrize(
    "source",
    [
        f'- text: "{BUS}"\n  label: transport\n- label: waste\n  text: >\n    {BINS}\n',
        f"transport:\n  - {BUS}\nwaste:\n  - {BINS}\n",
        f"- text: !!python/name:os.sep {BUS}\n  label: transport\n- {{text: {BINS}, label: waste}}",
    ],
)
def test_other_yaml_is_read_as_plain_data(source):
    assert read_pairs(source, name="examples.yaml") == BOTH


@pytest.mark.parametrize(
    ("source", "name", "message"),
    [
        ("nlu:\n- intent: a\n   examples: b\n", "", "YAML cannot be read on line 3"),
        ("nlu:\n- intent: a\n  examples: &x [b]\n- intent: c\n  examples: *x", "", "alias on line 5"),
        ("server:\n  host: here\n  port: 1\nlogging:\n  level: low\n", "app.yml", '"server" and "logging"'),
        ('[a]\nname = "one two"\n[b]\nname = "three four"\n', "app.toml", "TOML"),
        ("@relation r\n@attribute text string\n@attribute class {a}\n@data\nno quotes,a", "", "Line 5 has 3"),
        ("@relation r\n@attribute bus numeric\n@attribute class {a,b}\n@data\n1,a\n0,b", "", "No texts"),
    ],
)
def test_structured_files_are_refused_rather_than_guessed_at(source, name, message):
    with pytest.raises(InputError, match=message):
        read_examples(source, name=name)


def test_arff_escapes_weights_gaps_and_sparse_rows():
    source = r"""@RELATION 'two words'
@ATTRIBUTE 'the report' STRING
@ATTRIBUTE day {mon, tue}
@ATTRIBUTE about {'on foot', waste}
@DATA
'It\'s 100% shut,\nagain', mon, 'on foot', {2}
% a comment
"Bins",tue,waste % another
'No idea',mon,?
{0 'Sparse', 1 tue}
"""
    reading = read_examples(source)
    assert pairs(reading) == [("It's 100% shut,\nagain", "on foot"), ("Bins", "waste"), ("Sparse", "on foot")]
    assert '"day" could also' in reading.warnings[0]
    assert "line 9" in reading.warnings[-1]


SURVEY = [
    ["StartDate", "Status", "Duration (in seconds)", "Finished", "ResponseId", "Q1", "Q2"],
    ["Start Date", "Response Type", "Duration (in seconds)", "Finished", "Response ID", "Topic?", "Tell us"],
    [json.dumps({"ImportId": name}) for name in ("startDate", "status", "d", "f", "r", "QID1", "QID2_TEXT")],
    *(["2026-03-10", "IP Address", "9", "True", f"R_{label}", label, text] for text, label in BOTH),
]


@pytest.mark.parametrize(
    "source",
    [
        "\n".join(map("\t".join, SURVEY)).encode("utf-16"),
        workbook(Sheet0=SURVEY[:2] + SURVEY[3:]),
        "\n".join(map("\t".join, [["Town survey"], [name.upper() for name in SURVEY[0]], *SURVEY[1:]])),
        "\n".join(map("\t".join, SURVEY[:1] + SURVEY[3:])),
    ],
    ids=["tsv", "xlsx", "under a title", "with the further headers deleted"],
)
def test_qualtrics_takes_only_what_was_asked(source, tmp_path):
    reading = read_examples(source)
    assert (pairs(reading), reading.chosen, reading.warnings) == (BOTH, Columns("Q2", "", "Q1"), ())
    assert texts_in(tmp_path, source) == [BUS, BINS]
