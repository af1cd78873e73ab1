"""Codebooks as people make them. All are model-written."""

import json

import pytest

from fewshot_core.core.errors import InputError
from fewshot_core.readers.codebook import is_codebook, read_codebook

from .support import delimited, workbook

BOOK = {
    "Price": "Says that it costs too much, or asks about a fee",
    "Staff": "About how our people behaved",
    "Waiting time": "Queues and delays of any kind",
}
ROWS = list(BOOK.items())
ANSWERS = [
    ["Region", "What could we improve?"],
    ["North", "Shorter queues at the till"],
    ["North", "Less noise"],
]
SHAPES = {
    "clean": delimited([("class", "description"), *ROWS]),
    "the other way round": delimited([("Definition", "THEME"), *(row[::-1] for row in ROWS)], delimiter=";"),
    "no header": delimited(ROWS),
    "unfamiliar names": delimited([("Heading", "When to use it"), *ROWS]),
    "numbered, under a title": delimited(
        [["Codebook, spring"], [], ["Code", "Name", "Description", "Example"]]
        + [
            [n, *row, "It was all a bit much for us, to be honest with you all"]
            for n, row in enumerate(ROWS, 1)
        ]
    ),
    "under parent themes": delimited([("Theme", "Code", "Meaning"), *(("Service", *row) for row in ROWS)]),
    "a parent named once": delimited(
        [("Theme", "Sub-theme", "Meaning"), *zip(["A", "", "B"], BOOK, BOOK.values(), strict=True)]
    ),
    "beside the answers": workbook(Answers=ANSWERS, Themes=[("Code", "Definition"), *ROWS]),
    "pasted from a sheet": "\n".join(map("\t".join, ROWS)),
    "typed": "My themes:\n" + "\n".join(f"- {name}: {meaning}" for name, meaning in ROWS),
    "dashes": "\n".join(f"{n}. {name} – {meaning}" for n, (name, meaning) in enumerate(ROWS, 1)),
    "commas": "\n".join(map(", ".join, ROWS)),
    "headings": "\n\n".join(f"## {name}\n{meaning}" for name, meaning in ROWS),
    "Markdown": "| Theme | Description |\n|-|-|\n" + "\n".join(f"| {a} | {b} |" for a, b in ROWS),
    "a JSON object": json.dumps(BOOK),
    "JSON records": json.dumps([{"name": name, "description": meaning} for name, meaning in ROWS]),
}


@pytest.mark.parametrize("shape", SHAPES)
def test_every_shape_gives_the_same_codebook(shape):
    assert list(read_codebook(SHAPES[shape]).descriptions.items()) == ROWS


@pytest.mark.parametrize(
    "source", ["Price\nStaff", "class\nPrice\nStaff", "class,description\nPrice,\nStaff,"]
)
def test_a_name_stands_in_for_a_missing_description(source):
    codebook = read_codebook(source)
    assert codebook.descriptions == {"Price": "Price", "Staff": "Staff"}
    assert "stands in" in codebook.warnings[0]


@pytest.mark.parametrize(
    ("source", "message"),
    [
        (SHAPES["clean"] + "PRICE,Something else", '"PRICE" has two descriptions, on lines 2 and 5'),
        ("class,description\n" + "".join(f"c{n},About it\n" for n in range(501)), "501 classes"),
        ("class,description\n", "No classes"),
        (SHAPES["clean"] + "Long," + "word " * 500, "description on line 5"),
        ("It was far too slow.\nNobody came to help us.", "No classes"),
    ],
    ids=["twice", "too many", "empty", "too long", "sentences"],
)
def test_refusals(source, message):
    with pytest.raises(InputError, match=message):
        read_codebook(source)


def test_only_a_header_makes_a_codebook_and_tickets_are_none():
    tickets = "description,category\nIt broke again,bug\nIt will not start,bug\nAdd a dark theme,wish"
    sources = [SHAPES["clean"], SHAPES["numbered, under a title"], SHAPES["no header"], tickets, b"\0\1"]
    assert list(map(is_codebook, sources)) == [True, True, False, False, False]
