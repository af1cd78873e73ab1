"""Every spelling of several labels, and files that only look as if they had several."""

import json
from pathlib import Path

import pytest

from fewshot_core.core.errors import InputError
from fewshot_core.core.notices import kind_of
from fewshot_core.core.rows import Example, Origin, Row
from fewshot_core.readers import Columns, align_test, read_examples, read_file
from fewshot_core.readers.labels import labels_in

from .support import delimited, parquet

HERE = Path(__file__).parent
TEXTS = [
    "I was charged twice",
    "My parcel is late again",
    "The fee for a late box",
    "Send the bill right now",
]
LABELS = [("billing",), ("shipping", "urgent"), ("billing", "shipping"), ("billing", "urgent")]
CLASSES = ["billing", "shipping", "urgent"]
ROWS = list(zip(TEXTS, LABELS, strict=True))


def in_one_cell(spell):
    return delimited([("text", "label"), *((text, spell(labels)) for text, labels in ROWS)])


def in_flags(on, off, prefix=""):
    rows = ([text, *((on or name) if name in labels else off for name in CLASSES)] for text, labels in ROWS)
    return delimited([["text", *(prefix + name for name in CLASSES)], *rows])


def in_slots(*names, filler=""):
    return delimited([("text", *names), *((text, *labels, filler)[:3] for text, labels in ROWS)])


def in_records(record):
    return json.dumps([record(text, list(labels)) for text, labels in ROWS])


def label_studio(text, *people):
    results = ([{"from_name": "about", "value": {"choices": c}}] if c else [] for c in people)
    return {"data": {"text": text}, "annotations": [{"result": result} for result in results]}


HUB_FEATURES = {"features": {"labels": {"feature": {"names": CLASSES}, "_type": "Sequence"}}}
SPELLINGS = {
    **{f"joined by {mark!r}": in_one_cell(mark.join) for mark in (";", "; ", "|", "#", ", ", "\n")},
    "a Python list": in_one_cell(lambda labels: str(list(labels))),
    "a Python tuple": in_one_cell(str),
    "Label Studio's CSV": in_one_cell(lambda labels: json.dumps({"choices": labels})),
    "fastText": "\n".join(f"__label__{' __label__'.join(labels)} {text}" for text, labels in ROWS),
    "0 and 1": in_flags("1", "0"),
    "above their totals": in_flags("1.0", "0.0") + "Total,3,2,2",
    "crosses": in_flags("x", ""),
    "yes and no": in_flags("Yes", "No"),
    "a form's boxes": in_flags(None, ""),
    "prefixed flags": in_flags("TRUE", "FALSE", "label_"),
    "numbered columns": in_slots("Theme 1", "Theme 2"),
    "numbered columns with a filler": in_slots("label", "label2", filler="none"),
    "ranked columns": in_slots("Primary code", "Secondary code", filler="-"),
    "a repeated column": in_slots("Labels", "Labels"),
    "JSON": in_records(lambda text, labels: {"text": text, "labels": labels}),
    "JSON flags": in_records(
        lambda text, labels: {"text": text, "labels": {c: c in labels for c in CLASSES}}
    ),
    "Label Studio": in_records(label_studio),
    "Argilla": in_records(
        lambda t, labels: {"fields": {"text": t}, "responses": {"about": [{"value": labels}]}}
    ),
    "Prodigy": in_records(lambda text, labels: {"text": text, "accept": labels, "answer": "accept"}),
    "spaCy": in_records(
        lambda text, labels: {"text": text, "cats": {c: float(c in labels) for c in CLASSES}}
    ),
    "doccano": in_records(
        lambda t, labels: {"text": t, "annotations": [{"label": c, "user": 1} for c in labels]}
    ),
    "the Hub's Parquet": parquet(
        {"text": TEXTS, "labels": [list(map(CLASSES.index, labels)) for labels in LABELS]},
        {"huggingface": json.dumps({"info": HUB_FEATURES})},
    ),
}


def labels_of(examples):
    return [example.labels for example in examples]


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_every_spelling_gives_the_same_labels(spelling):
    reading = read_examples(SPELLINGS[spelling])
    assert reading.is_multi_label
    assert [(example.row.text, example.labels) for example in reading.examples] == ROWS
    assert read_examples(SPELLINGS[spelling], columns=reading.chosen).examples == reading.examples


@pytest.mark.parametrize("name", ["inputs/two_labels_a_row.txt", "exports/doccano_hash.csv"])
def test_samples_with_two_labels_a_row(name):
    labels = labels_of(read_file(HERE / name).examples)
    assert [len(two) == 2 and "urgent" in two for two in labels] == [True] * 12


def test_a_label_that_follows_three_others_is_one_of_its_own():
    assert read_examples("text,label\none,a;urgent\ntwo,b;urgent\nthree,c;urgent").is_multi_label


def test_a_class_may_be_named_like_a_column_of_bookkeeping():
    reading = read_examples("id,text,waiting_time,price,staff\n1,one,1,1,0\n0,two,1,0,0")
    assert labels_of(reading.examples) == [("price", "waiting_time"), ("waiting_time",)]


def test_paths_in_a_tree_and_names_with_commas_stay_whole_among_several():
    paths = "text,label\none,Streets|Waste;Leisure|Parks\ntwo,Leisure|Parks\nthree,Streets|Waste"
    assert labels_of(read_examples(paths).examples)[0] == ("Leisure|Parks", "Streets|Waste")
    boxes = 'text,label\none,"Roads, buses, Parks"\ntwo,Parks\nthree,"Roads, buses"'
    assert labels_of(read_examples(boxes).examples) == [
        ("Parks", "Roads, buses"),
        ("Parks",),
        ("Roads, buses",),
    ]


@pytest.mark.parametrize(
    "source",
    [
        "text,label\none,C#\ntwo,C\nthree,F#",
        'text,label\none,"Yes, often"\ntwo,"No, never"',
        'text,label\none,"1,000"\ntwo,1\nthree,"2,000"',
        "text,label\none,Streets|Other\ntwo,Leisure|Other\nthree,Housing|Other",
        "text,label\none,None\ntwo,some",
        '[{"text": "one", "label": ["a"]}, {"text": "two", "label": []}, {"text": "three", "label": ["b"]}]',
        "text,Label 1,Label 2\none,a,a\ntwo,b,b\nthree,a,b\nfour,b,b",
        "text,Category 1,Category 2\none,Streets,Waste\ntwo,Streets,Buses\nthree,Leisure,Parks",
        "text,topic,vip,mobile,paid\none,a,1,1,0\ntwo,b,1,0,1\nthree,a,0,0,0",
        "text,product,is_vip,is_new,has_file\none,a,1,1,0\ntwo,b,1,0,1\nthree,a,0,0,0",
        "text,spam,read\none,1,1\ntwo,0,1\nthree,1,0\nfour,0,0",
        "text,topic,prediction,off_topic,handed_over\none,a,a,true,true\ntwo,b,a,false,true",
    ],
)
def test_one_label_a_text_is_not_taken_for_several(source):
    reading = read_examples(source)
    assert not reading.is_multi_label
    assert {len(labels) for labels in labels_of(reading.examples)} == {1}


@pytest.mark.parametrize(
    "source",
    [
        in_one_cell(";".join),
        in_slots("Tag 1", "Tag 2"),
        in_flags("1", "0"),
        'text,label\nx,"[1, 2]"' + "\ny,1" * 50,
    ],
)
def test_several_labels_are_never_inferred_in_silence(source):
    kinds = {kind_of(warning) for warning in read_examples(source).warnings}
    assert kinds & {"several-labels", "label-columns", "names-as-classes"}


@pytest.mark.parametrize(
    ("cells", "whole", "parts"),
    [
        (["No", "No, never"], "No, never", ("No", "never")),
        (["Streets", "Streets|Waste", "Leisure|Parks"], "Streets|Waste", ("Streets", "Waste")),
    ],
)
def test_an_unclear_file_is_asked_about(cells, whole, parts):
    source = delimited([("text", "label"), *zip(TEXTS, cells, strict=False)])
    with pytest.raises(InputError, match=r"line 3 is one class or several.*--single-label"):
        read_examples(source)
    assert read_examples(source, columns=Columns(multi_label=False)).examples[1].labels == (whole,)
    assert read_examples(source, columns=Columns(multi_label=True)).examples[1].labels == parts
    assert read_examples(source, classes=cells).examples[1].labels == (whole,)


@pytest.mark.parametrize(
    "source",
    [
        "text,label\none,a;b\ntwo,b\nthree,None of these\nfour,",
        "text,a,b,c\none,1,1,0\ntwo,0,1,\nthree,0,0,0\nfour,,,",
        "text,a,b,none\none,x,x,\ntwo,,x,\nthree,,,x\nfour,,,",
        "text,Theme 1,Theme 2\none,a,b\ntwo,,b\nthree,none,\nfour,,",
        json.dumps({"text": ["one", "two", "three", "four"], "labels": [["a", "b"], ["b"], [], None]}),
        json.dumps(
            [
                label_studio("1", ["a", "b"]),
                label_studio("2", ["b"]),
                label_studio("3", []),
                label_studio("4"),
            ]
        ),
    ],
)
def test_not_labelled_yet_is_told_from_no_label_applies(source):
    reading = read_examples(source)
    assert labels_of(reading.rows) == [("a", "b"), ("b",), (), None]
    assert labels_of(reading.examples) == [("a", "b"), ("b",), ()]
    assert any("1 row as not labelled yet" in w and "--blank-labels none" in w for w in reading.warnings)
    assert labels_of(read_examples(source, columns=Columns(blank_labels="none")).examples)[2:] == [(), ()]


def test_a_sheet_that_ends_in_zeros_is_asked_about():
    source = in_flags("1", "0") + "".join(f"Text number {number},0,0,0\n" for number in range(12))
    with pytest.raises(InputError, match="The last 12 rows, from line 6 on"):
        read_examples(source)
    counts = [
        len(read_examples(source, columns=Columns(blank_labels=b)).examples) for b in ("none", "unlabelled")
    ]
    assert counts == [16, 4]


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("text,label\none,a\ntwo,a;none", 'Line 3 has a label \\("a"\\) and also says "none"'),
        ("text,a,b,None\none,1,1,0\ntwo,1,0,1", "Line 3 has a label"),
        ("text,Theme 1,Theme 2\none,a,b\ntwo,none,b", "Line 3 has a label"),
        ('[{"text": "x", "labels": ["a", "none of these"]}]', "Record 1 has a label"),
        ('text,labels\none,"[0, 1, 1]"\ntwo,"[1, 0, 0]"', "line 2.*without naming them"),
        (json.dumps([label_studio("one", ["a"], ["b"])]), "People gave different answers.*record 1"),
    ],
)
def test_a_row_that_cannot_be_meant_is_named(source, message):
    with pytest.raises(InputError, match=message):
        read_examples(source)


def test_a_list_is_refused_where_one_label_was_asked_for():
    with pytest.raises(InputError, match="several labels on record 2"):
        read_examples(SPELLINGS["JSON"], columns=Columns(multi_label=False))


def test_label_columns_can_be_chosen_together_or_alone():
    source = "text,first,vip,then\none,a,1,b\ntwo,b,0,"
    assert labels_of(read_examples(source, columns=Columns(label="first + then")).examples) == [
        ("a", "b"),
        ("b",),
    ]
    assert not read_examples(in_slots("Theme 1", "Theme 2"), columns=Columns(label="theme 1")).is_multi_label


def test_a_slip_in_a_column_of_flags_is_named():
    with pytest.raises(InputError, match='Line 3 has "11" in the column "c"'):
        read_examples("text,a,b,c\none,1,1,0\ntwo,0,1,11\nthree,1,0,1\nfour,0,0,0")


@pytest.mark.parametrize(
    ("cell", "labels"),
    [
        (" ", None),
        ("None", ()),
        ("BILLING, new", ("billing", "new")),
        ("streets|waste; billing", ("Streets|Waste", "billing")),
        ("fees, charges", ("fees, charges",)),
        ('["a;b"]', ("a;b",)),
    ],
)
def test_one_typed_cell(cell, labels):
    assert labels_in(cell, ["billing", "Streets|Waste"]) == labels


def test_test_examples_keep_their_labels_and_origin():
    test = [Example(Row.of("x"), labels, 7, Origin.RANDOM) for labels in (["Billing", "new"], [], None)]
    aligned, warnings = align_test(read_examples(SPELLINGS["JSON"]).examples, test)
    assert labels_of(aligned) == [("billing", "new"), (), None]
    assert {(example.id, example.origin) for example in aligned} == {(7, Origin.RANDOM)}
    assert '"new", so 1 test example' in warnings[0]


def test_inspect_lists_the_labels(capsys, tmp_path):
    from fewshot_core.cli.inspect import inspect

    (path := tmp_path / "several.json").write_text(SPELLINGS["JSON"])
    inspect(path, as_json=True)
    result = json.loads(capsys.readouterr().out)
    assert (result["multi_label"], result["labels"]) == (True, {"billing": 3, "shipping": 2, "urgent": 2})
    assert result["examples"][1] == {"text": TEXTS[1], "labels": ["shipping", "urgent"]}
