"""Each way of writing examples down gives the same examples."""

import json

import pytest

from fewshot_core.core.errors import InputError
from fewshot_core.readers import Columns, read_examples
from fewshot_core.readers.unlabelled import read_texts

from .support import pairs, read_pairs, workbook

GOOD, BAD = "I love it, really", "Not for me"
BOTH = [(GOOD, "pos"), (BAD, "neg")]
RECORDS = [{"text": text, "label": label} for text, label in BOTH]

TYPED = [
    "G,pos\nB,neg",
    "G, pos\nB, neg",
    "pos,G\nneg,B",
    "text,label\nG,pos\nB,neg",
    "label,text\npos,G\nneg,B",
    'text,label\n"G",pos,\nB,neg,',
    "id,text,label\n1,G,pos\n2,B,neg\n3,,pos",
    ',text,label\n0,"G",pos\n1,B,neg',
    ',0,1\n0,"G",pos\n1,B,neg',
    'text,label\n1,"G",pos\n2,B,neg',
    '"text" "label"\n"1" "G" "pos"\n"2" "B" "neg"',
    "sep=^\ntext^label\nG^pos\nB^neg",
    "# exported on Monday\n\ntext;label\nG;pos\ntext;label\nB;neg",
    "'text','label'\n'G','pos'\n'B','neg'",
    "“G”,pos\n“B”,neg",
    '"G" , "pos"\n"B" , "neg"',
    "text\tlabel\rG\tpos\rB\tneg",
    "G | pos\nB | neg",
    "text;label\n---;---\nG;pos\nB;neg",
    "G - pos\nB - neg",
    "pos – G\nneg – B",
    "G (pos)\nB (neg)",
    "[pos] G\n[neg] B",
    '"G" -> pos\n"B" -> neg',
    "G #pos\nB #neg",
    "G@pos\nB@neg",
    "1. G => pos\n2. B => neg",
    "- **pos:** G\n- **neg:** B",
    "My examples:\npos: G\nneg: B",
    "pos G\nneg B",
    "G __label__pos\nB __label__neg",
    "pos:\nG\n\nneg:\nB",
    'pos:\n  - "G"\nneg:\n  - "B"',
    "# Reviews\n## pos\n1. G\n## neg\n1. B",
    "**pos**\n* I love it,\n  really\n**neg**\n* B",
    "[pos]\nG\n[neg]\nB",
    "pos\n===\nG\nneg\n===\nB",
    "pos\nG\n\nneg\nB",
    "Review: G\nSentiment: pos\n\nReview: B\nSentiment: neg",
    "Here you are:\n\n**Text** | **Label**\n:--|--:\nG | pos\nB | neg",
    '```csv\ntext,label\n"G",pos\nB,neg\n```',
    'comment,pos,neg\n"G",1,0\nB,0,1',
    "data = [('G', 'pos'), ('B', 'neg'),]",
    "[{text: 'G', label: 'pos'}, // a comment\n{text: 'B', label: 'neg'}]",
]
JSON = {
    "nested": {"version": 2, "labels": ["pos", "neg"], "dataset": {"items": RECORDS}},
    "splits": {"test": RECORDS[:1] * 9, "train": RECORDS},
    "column lists": {"texts": [GOOD, BAD], "labels": ["pos", "neg"]},
    "classes beside metadata": {"meta": {"tags": ["x", "y"]}, "classes": {c: [t] for t, c in BOTH}},
    "text to label": dict(BOTH),
    "records by class": {label: [{"text": text}] for text, label in BOTH},
    "groups": {"intents": [{"tag": label, "patterns": [text]} for text, label in BOTH]},
    "pandas values": BOTH,
    "pandas columns": {"text": {"0": GOOD, "1": BAD}, "label": {"0": "pos", "1": "neg"}},
    "pandas index": dict(enumerate(RECORDS)),
    "pandas split": {"columns": ["text", "label"], "index": [0, 1], "data": BOTH},
    "pandas table": {"schema": {"fields": [{"name": "text"}, {"name": "label"}]}, "data": RECORDS},
    "Label Studio": [
        {
            "id": 1,
            "data": {"text": text},
            "annotations": [
                {"result": [{"value": {"choices": [label]}}]},
                {"was_cancelled": True, "result": [{"value": {"choices": ["other"]}}]},
            ],
        }
        for text, label in BOTH
    ],
    "Label Studio, minimal": [{"text": t, "sentiment": {"choices": [c]}, "annotator": 1} for t, c in BOTH],
    "doccano": [{"id": 1, "data": text, "label": [label], "Comments": []} for text, label in BOTH],
    "doccano, old": [{"text": text, "annotations": [{"label": label, "user": 1}]} for text, label in BOTH],
    "spaCy": [[text, {"cats": {"other": 0.0, label: 1.0}}] for text, label in BOTH],
    "Prodigy": [{"text": text, "accept": [label], "answer": "accept"} for text, label in BOTH],
    "chat": [
        {"messages": [{"role": "user", "content": text}, {"role": "assistant", "content": label}]}
        for text, label in BOTH
    ],
}


@pytest.mark.parametrize("form", TYPED)
def test_typed_and_delimited_forms(form):
    assert read_pairs(form.replace("G", GOOD).replace("B", BAD)) == BOTH


@pytest.mark.parametrize("shape", JSON)
def test_json_shapes(shape):
    assert read_pairs(json.dumps(JSON[shape], indent=1)) == BOTH


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("1 a fine film\n0 a dull film", [("a fine film", "1"), ("a dull film", "0")]),
        (
            "NUM:date When was it ?\nLOC:city Where ?",
            [("When was it ?", "NUM:date"), ("Where ?", "LOC:city")],
        ),
        ("question,how to pay\nquestion,why", [("how to pay", "question"), ("why", "question")]),
        ('"Up" is good\tpos\n"Cars"\tneg', [('"Up" is good', "pos"), ('"Cars"', "neg")]),
        ('text,label\n"say \\"hi\\", then",a\nno,b', [('say "hi", then', "a"), ("no", "b")]),
        ('text,label\r\n"two\r\nlines",a\r\nno,b', [("two\nlines", "a"), ("no", "b")]),
        ("| text | label |\n|-|-|\n| a \\| b | x |", [("a | b", "x")]),
        ('{"a": ["one"], "b": ["two"], "a": ["three"]}', [("one", "a"), ("three", "a"), ("two", "b")]),
        ('{"text": "a\\ud800\\u0000b", "label": 1.0}', [("a\ufffdb", "1")]),
        ("up,down\nit is so good,it is so bad\nall of it works,", None),
    ],
)
def test_texts_and_labels_come_through_whole(source, expected):
    by_column = [("it is so good", "up"), ("all of it works", "up"), ("it is so bad", "down")]
    assert read_pairs(source) == (expected or by_column)


@pytest.mark.parametrize(
    ("encoding", "text"),
    [
        ("utf-16-be", "Café für zwei"),
        ("utf-32", "Café für zwei"),
        ("cp1252", "Señor Müller’s café costs €5"),
        ("mac_roman", "Le café était très bon"),
        ("cp1250", "Zażółć gęślą jaźń, proszę"),
        ("cp1250", "Příliš žluťoučký kůň"),
        ("cp1254", "Kargo çok geç geldi, ışık yanmıyor"),
        ("cp1251", "Посылка так и не пришла, верните деньги пожалуйста"),
        ("cp932", "荷物がまだ届いていません。返金をお願いします。"),
        ("gbk", "我的包裹还没有到，请给我退款，谢谢你们的帮助。"),
    ],
)
def test_encodings(encoding, text):
    assert read_pairs(f"text\tlabel\n{text}\ta\n".encode(encoding)) == [(text, "a")]


def test_joined_files_of_two_encodings_are_read_in_one_and_the_garbled_lines_are_named():
    source = "text,label\nthe café was closed again,a\n".encode() + "it’s a naïve fee,b\n".encode("cp1252")
    reading = read_examples(source)
    assert pairs(reading)[1] == ("it’s a naïve fee", "b")
    assert "garbled on line 2" in reading.warnings[0]


@pytest.mark.parametrize("extra", ["It’s £5", "a naïve café", "“quoted” – and so…", "Señor Müller", "25°C"])
def test_one_accent_in_an_english_windows_file(extra):
    rows = "The parcel has not arrived and nobody answers the phone,a\nI was charged twice for this month,b\n"
    reading = read_examples(f"text,label\n{rows}{extra},a\n".encode("cp1252"))
    assert (pairs(reading)[-1], reading.warnings) == ((extra, "a"), ())


def test_the_encoding_is_judged_by_the_whole_file():
    source = "text,label\n" + "".join(f"plain text number {n},a\n" for n in range(15_000)) + "café,b"
    assert read_pairs(source.encode())[-1] == ("café", "b")


def test_names_that_could_be_two_labels_are_warned_of():
    reading = read_examples("text,label\none,fee;urgent\ntwo,post;urgent")
    assert pairs(reading) == [("one", "fee;urgent"), ("two", "post;urgent")]
    assert "one class" in reading.warnings[0]


def test_workbook_takes_the_sheet_with_examples_and_names_its_rows():
    rows = [["Reviews"], [], [None, "Text", "Label"], [None, GOOD, 1.0], [None, BAD, 0], [None, "Hm"]]
    reading = read_examples(workbook(Notes=[["Read me first"]], Data=rows), name="misnamed.csv")
    assert pairs(reading) == [(GOOD, "1"), (BAD, "0")]
    assert '"Notes"' in reading.warnings[0]
    assert "row 6" in reading.warnings[1]


@pytest.mark.parametrize("label_first", [True, False])
def test_a_merged_label_counts_beside_each_of_its_texts(label_first):
    rows = [["label", "text"], ["up", GOOD], [None, "Fine"], [], ["down", BAD], [None, "Poor"], [None, "Hm"]]
    merged = ["A2:A4", "A5:A6"] if label_first else ["B2:B4", "B5:B6"]
    reading = read_examples(workbook(merged, Data=[row if label_first else row[::-1] for row in rows]))
    assert pairs(reading) == [(GOOD, "up"), ("Fine", "up"), (BAD, "down"), ("Poor", "down")]
    assert "row 7" in reading.warnings[0]


@pytest.mark.parametrize("header", [[], [["text"]]])
def test_a_sheet_per_class(header):
    other = "It does what the box says it does."
    reading = read_examples(workbook(praise=[*header, [GOOD], [other]], complaint=[*header, [BAD]]))
    assert pairs(reading) == [(GOOD, "praise"), (other, "praise"), (BAD, "complaint")]
    assert "sheet names" in reading.warnings[0]


@pytest.mark.parametrize("header", [[], [["text"]]])
@pytest.mark.parametrize("names", [("January", "February"), ("Sheet1", "Sheet2")])
def test_sheets_to_be_labelled_are_all_read_and_are_no_classes(tmp_path, names, header):
    path = tmp_path / "inbox.xlsx"
    path.write_bytes(workbook(**{names[0]: [*header, [GOOD]], names[1]: [*header, [BAD]]}))
    texts = read_texts(path, Columns(), ["praise", "complaint"])
    assert [row.text for row in texts.rows] == [GOOD, BAD]
    assert texts.table.header[-1] == "sheet"
    assert texts.table.column(-1) == list(names)
    assert not any("class" in warning or "label" in warning for warning in texts.warnings)


@pytest.mark.parametrize("names", [("Sheet1", "Sheet2"), ("train", "test"), ("Notes", "Reviews")])
def test_ordinary_sheet_names_are_no_classes(names):
    with pytest.raises(InputError, match="No labels"):
        read_examples(workbook(**{name: [["text"], [GOOD], [BAD]] for name in names}))


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("", "nothing to read"),
        ("text,label\n", "No examples"),
        ("How do I pay?\nHow do I leave?\nWhat is this?\nWhat is that?", "No labels"),
        ("id,text\n1,hello there\n2,good bye", "No labels"),
        ("text,status,label\nhello,open,\nbye,shut,", 'No labels were found in the column "label"'),
        ("who,message,label\nann,,a\nbob,,b", 'No texts were found in the column "message"'),
        ('["just a text", "and another"]', "No labels"),
        ("thanks for that @ann\nsee you there @bob\nwell done then @ann", "No labels"),
        ("mail it to ann@example.com\nwrite to bob@example.com", "No labels"),
        ('{"name": "app", "version": "1.0", "license": "MIT"}', "not clear where"),
        ('{"name": "app", "scripts": {"a": "b c"}, "needs": {"x": "1"}}', '"scripts" and "needs"'),
        ('{"users": [{"name": "Ann Lee"}], "posts": [{"words": "hi there", "at": 1}]}', "not clear where"),
        ("<rows>\n <row>\n  <text>Hi</text>\n </row>\n</rows>", "XML"),
        (b"{\\rtf1\\ansi hello}", "rich text"),
        ("text,label\nfine,a\nbad,b\nboth,a,b", "Line 4 seems to have several labels"),
        ('{"text": "Ann", "label": [[0, 3, "PER"]]}', "span"),
        ('text,label\n"Great,a\nbad,b\nthe 27",b\nfine,a', "quote mark on line 2 is not closed"),
        ("id,text,label\n1,fine,a\n2,x,y,z", "Line 3 has 4 cells"),
        ('{"text": "a", "label": "x"}\n{"text": "b", "label":\n{"text": "c", "label": "x"}', "line 2"),
        ('{"text": ["a", "b"], "label": ["x"]}', "differ in length"),
        (b"%PDF-1.7 ...", "PDF"),
        (b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1", r"\.xls"),
        (b"PAR1\x15\x04", "Parquet"),
        (b"PK\x03\x04 cut short", "damaged"),
        (b"<!DOCTYPE html><html>", "web page"),
        (bytes(range(256)), "binary"),
    ],
)
def test_refusals_name_the_cause(source, message):
    with pytest.raises(InputError, match=message):
        read_examples(source)
