"""Random tables survive every format, and no input gives a traceback."""

import contextlib
import csv
import gzip
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from fewshot_core.core.errors import InputError
from fewshot_core.readers import read_examples

from .support import delimited, parquet, read_pairs, seeded, workbook, zipped

LABELS = ["billing", "very good", "card_fee", "NA", "None", "0", "01", "Ärger", "question", "负面"]
WORDS = ["I", "was", "charged", "it's", "café", "€40", "a,", "b;", "c:", '27"', '"so"', "|", "-", "<mask>"]
WORDS += ["{text}", "(why)", "#2", "=1+1", "\\", "日本語", "🙂", "N/A", "'tis"]
sentences = st.lists(st.sampled_from(WORDS), min_size=1, max_size=8).map(" ".join)
anything = st.text(st.characters(exclude_categories=["Cs", "Cc", "Cn", "Cf"]) | st.sampled_from(',;"\n\t'))
any_texts = (sentences | anything).map(str.strip).filter(bool)
any_tables = st.lists(st.tuples(any_texts, st.sampled_from(LABELS)), min_size=1, max_size=8)


@st.composite
def evident_tables(draw, labels=LABELS):
    """Without a header the content must show which side is the label: it repeats, and the texts differ."""
    classes = draw(st.lists(st.sampled_from(labels), min_size=2, max_size=3, unique=True))
    column = [label for label in classes for _ in range(draw(st.integers(2, 3)))]
    return [(f"Case{row} has {draw(sentences)} end{row}", label) for row, label in enumerate(column)]


def records(table):
    return [{"text": text, "label": label} for text, label in table]


def grouped(table):
    return {label: [text for text, its in table if its == label] for _, label in table}


def lines(form):
    return lambda table: "\n".join(form.format(text=text, label=label) for text, label in table)


def headed(heading, item):
    return lambda table: "\n".join(
        "\n".join([heading.format(label), *map(item.format, texts), ""])
        for label, texts in grouped(table).items()
    )


def markdown(table):
    rows = [(text.replace("|", "\\|"), label) for text, label in table]
    return "| text | label |\n|---|---|\n" + lines("| {text} | {label} |")(rows)


def arff(table):
    def quoted(value):
        return "'" + value.replace("\\", "\\\\").replace("'", "\\'").replace("\n", "\\n") + "'"

    head = (
        f"@relation r\n@attribute text string\n@attribute class {{{','.join(map(quoted, LABELS))}}}\n@data\n"
    )
    return head + "\n".join(",".join(map(quoted, row)) for row in table)


SELF_DESCRIBING = {
    "json": lambda table: json.dumps(records(table)),
    "nested json": lambda table: json.dumps({"data": {"rows": records(table)}}, ensure_ascii=False, indent=1),
    "json lines": lambda table: "\n".join(json.dumps(row, ensure_ascii=False) for row in records(table)),
    "doccano": lambda table: "\n".join(json.dumps({"id": 1, "text": t, "label": [c]}) for t, c in table),
    "label studio": lambda table: json.dumps(
        [{"data": {"text": t}, "annotations": [{"result": [{"value": {"choices": [c]}}]}]} for t, c in table]
    ),
    "parquet": lambda table: parquet({"text": [t for t, _ in table], "label": [c for _, c in table]}),
    "arff": arff,
    "xlsx": lambda table: workbook(Data=[("text", "label"), *table]),
}
BY_CONTENT = {
    "csv": delimited,
    "csv, label first": lambda table: delimited([row[::-1] for row in table], delimiter=";"),
    "unquoted tsv": lines("{label}\t{text}"),
    "unquoted commas": lines("{text}, {label}"),
    "label: text": lines("{label}: {text}"),
    "text - label": lines("{text} - {label}"),
    "text (label)": lines("{text} ({label})"),
    "markdown": markdown,
    "markdown headings": headed("## {}", "- {}"),
    "colon headings": headed("{}:", "{}"),
    "json by class": lambda table: json.dumps(grouped(table)),
}


@seeded(120)
@given(
    any_tables,
    st.sampled_from(",;\t|"),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    st.sampled_from(["\n", "\r\n"]),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
    st.sampled_from([1, -1]),
)
def test_delimited_files_read_back(table, delimiter, quoting, line_end, encoding, order):
    rows = [row[::order] for row in [("text", "label"), *table]]
    text = delimited(rows, delimiter=delimiter, quoting=quoting, lineterminator=line_end)
    assert read_pairs(text.encode(encoding)) == table


@pytest.mark.parametrize("format", SELF_DESCRIBING)
@seeded(15)
@given(any_tables)
def test_formats_with_named_fields_read_back(format, table):
    assert read_pairs(SELF_DESCRIBING[format](table)) == table


@pytest.mark.parametrize("format", BY_CONTENT)
@seeded(15)
@given(evident_tables())
def test_formats_without_a_header_read_back(format, table):
    assert read_pairs(BY_CONTENT[format](table)) == table


@pytest.mark.parametrize("form", ["__label__{label} {text}", "{label} {text}"])
@seeded(15)
@given(evident_tables(["BILLING", "card_fee", "0", "1"]))
def test_labels_set_apart_by_a_space_read_back(form, table):
    assert read_pairs(lines(form)(table)) == table


def check_examples_or_refusal(source):
    with contextlib.suppress(InputError):
        reading = read_examples(source)
        assert reading.examples
        assert len({tuple(example.row.as_dict()) for example in reading.examples}) == 1
        strings = [*reading.warnings, *reading.columns, reading.summary]
        for example in reading.examples:
            assert example.row.text and example.label
            strings += [example.label, *(part for field in example.row.fields for part in field)]
        assert b"\0" not in "".join(strings).encode("utf-8")


PIECES = [*",;\t|\"'\n\n\n\r:#-[]{}\\ \0\ud800", "text", "label", "a", "b c", "1", "---", "__label__", "sep="]
KEYS = ["text", "label", "data", "annotations", "columns", "cats", "messages", "examples", "0", "a", "\ud800"]
json_values = st.recursive(
    st.sampled_from([None, True, 1, 1.5, "", "a", "b c", "\0"]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(KEYS), inner, max_size=3),
    max_leaves=10,
)
fragments = st.lists(st.sampled_from(PIECES), max_size=30).map("".join)


@seeded(400)
@given(st.binary() | fragments | fragments.map("text,label\n".__add__) | json_values.map(json.dumps))
def test_arbitrary_input_gives_examples_or_a_refusal(source):
    check_examples_or_refusal(source)


TOOL_KEYS = """text label data annotations result value choices fields responses suggestions values
    status cats label.responses annotation_agent answer accept options id intents examples dialog_nodes"""
tool_values = st.recursive(
    st.sampled_from([None, 0, 1.0, "a", "b c", "accept", "reject"]),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(TOOL_KEYS.split()), inner),
    max_leaves=12,
)
OPENINGS = [
    "@relation r\n@attribute text string\n@attribute ",
    "nlu:\n- intent: a\n  examples: ",
    "## intent:a\n- ",
]


@seeded(200)
@given(
    st.lists(tool_values, max_size=2).map(json.dumps)
    | st.tuples(st.sampled_from(OPENINGS), fragments).map("".join)
)
def test_a_malformed_export_gives_examples_or_a_refusal(source):
    check_examples_or_refusal(source)


PACKED = {
    "xlsx": workbook(Data=[("text", "label"), ("fine", "a")]),
    "parquet": parquet({"text": ["fine"], "label": ["a"]}),
    "zip": zipped({"a/1.txt": "fine", "b/2.txt": "poor"}),
    "gzip": gzip.compress(b"text,label\nfine,a", mtime=0),
}


@pytest.mark.parametrize("format", PACKED)
@seeded(30)
@given(st.floats(0, 1), st.binary(min_size=1, max_size=4))
def test_a_damaged_file_gives_examples_or_a_refusal(format, where, damage):
    position = int(where * len(data := PACKED[format]))
    check_examples_or_refusal(data[:position] + damage + data[position + len(damage) :])
