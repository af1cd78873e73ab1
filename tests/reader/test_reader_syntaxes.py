"""Rasa, YAML, ARFF and Qualtrics, and structured files that are refused. All examples are model-written."""

import json

import pytest

from fewshot_core.core.errors import InputError
from fewshot_core.readers import Columns, read_examples

from .support import pairs, read_pairs, texts_in, workbook
from .test_reader_exports import BINS, BOTH, BUS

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


RASA_BLOCKS = RASA_YAML.partition("readers\n")[2].partition("stories:")[0]


@pytest.mark.parametrize("source", [RASA_YAML, RASA_MARKDOWN, RASA_BLOCKS])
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
        ("[server]\nhost = here\nport = 1\n[logging]\nlevel = low\n", "", "list of settings"),
        (
            "intents:\n- hi\n- bye\nentities:\n- city\nslots:\n  day:\n    type: text",
            "domain.yml",
            "not clear",
        ),
        ("BEGIN:VEVENT\nSUMMARY:Lunch with Ann\nEND:VEVENT\n", "week.ics", "ICS"),
        (json.dumps([{"title": c, "parts": [{"words": t}]} for t, c in BOTH]), "", '"title" and "parts"'),
        (json.dumps([{"id": f"a{n}", "on": True, "lang": "en"} for n in range(3)]), "", "No texts.*choose"),
        ("label\nStreets|Transport\nStreets|Waste\nStreets|Waste", "", "No texts"),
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
@Bins,tue,waste % another
'No idea',mon,?
{0 'Sparse', 1 tue}
"""
    reading = read_examples(source)
    assert pairs(reading) == [
        ("It's 100% shut,\nagain", "on foot"),
        ("@Bins", "waste"),
        ("Sparse", "on foot"),
    ]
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
    assert (pairs(reading), reading.warnings) == (BOTH, ())
    assert reading.chosen.for_another_file() == Columns("Q2", "", "Q1")
    assert texts_in(tmp_path, source) == [BUS, BINS]


def test_the_legacy_export_of_qualtrics_is_headed_by_its_questions():
    rows = [["V1", "V2", "V3", "Q1", "Q2"], ["ResponseID", "ResponseSet", "Name", "Tell us more", "Which?"]]
    rows += [[f"R_{label}", "Default Response Set", "Anonymous", text, label] for text, label in BOTH]
    assert read_pairs("\n".join(map("\t".join, rows))) == BOTH
