"""Input at the limits is read, and input past them is refused."""

import gzip
import io
import subprocess
import sys
import zipfile

import pyarrow
import pytest
from openpyxl import Workbook

from fewshot_core.core.errors import InputError
from fewshot_core.core.limits import MAX_CLASSES, MAX_EXAMPLES, MAX_FILE_BYTES, MAX_TEXT_CHARACTERS
from fewshot_core.readers import from_table, read_examples, read_file
from fewshot_core.readers.table import MAX_UNPACKED_BYTES

from .support import ods, parquet, workbook, zipped


def csv_of(rows, classes=2):
    return "text,label\n" + "".join(f"text {row},class {row % classes}\n" for row in range(rows))


def stray_cell(place):
    book, buffer = Workbook(), io.BytesIO()
    for row in (["text", "label"], ["fine", "a"]):
        book.active.append(row)
    book.active[place] = "stray"
    book.save(buffer)
    return buffer.getvalue()


def repeated_text(rows):
    return parquet({"text": pyarrow.DictionaryArray.from_arrays([0] * rows, ["a" * 2**20])})


def test_input_at_the_limits_is_read():
    longest = ("word, " * MAX_TEXT_CHARACTERS)[:MAX_TEXT_CHARACTERS]
    examples = read_examples(csv_of(MAX_EXAMPLES - 1, MAX_CLASSES) + f'"{longest}",class 0').examples
    assert len(examples) == MAX_EXAMPLES
    assert examples[-1].row.text == longest


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: csv_of(MAX_EXAMPLES + 1), "50,000 rows"),
        (lambda: "a: some text\nb: more text\n" * MAX_EXAMPLES, "50,000 rows"),
        (lambda: csv_of(2_000, MAX_CLASSES + 1), "500 classes"),
        (lambda: "text,label\n" + "a" * (MAX_TEXT_CHARACTERS + 1) + ",x", "line 2 has 100,001 characters"),
        (lambda: "text,label\na," + "x" * 300, "label on line 2"),
        (lambda: "text,label" + ",x" * 2_000 + "\na,b", "columns"),
        (lambda: b"a" * (MAX_FILE_BYTES + 1), "50 MB"),
        (lambda: gzip.compress(b"a" * 2**20) * 5_000, "50 MB"),
        (lambda: zipped({"one.csv": b"a" * (MAX_FILE_BYTES + 1)}), "50 MB"),
        (lambda: zipped({f"{n % 2}/{n}.txt": b"a" * 2**20 for n in range(101)}), "unpacks to"),
        (lambda: parquet({"text": ["a"] * 2 * MAX_EXAMPLES}), "50,000 rows"),
        (lambda: repeated_text(5_000), "unpacks to"),
        (lambda: stray_cell("XFD1048576"), "5,000,000 cells"),
        (lambda: stray_cell("BZ1048576"), "5,000,000 cells"),
        (lambda: stray_cell("XFD3"), "1,000 columns"),
        (lambda: ods([["a"]], row_repeats=1_000_000, cell_repeats=90), "5,000,000 cells"),
        (lambda: "nlu:\n- intent: a\n  examples: " + "[" * 5_000, "YAML cannot be read"),
        (lambda: "nlu:\n- intent: a\n  examples: |\n" + "    - a text\n" * 500_000, "YAML may have"),
        (lambda: "## intent:a\n" + "- a text\n" * 2 * MAX_EXAMPLES, "50,000 rows"),
        (lambda: "[" * 100_000, "nested too deeply"),
        (lambda: '{"a":' * 200 + "1" + "}" * 200, "nested too deeply"),
        (lambda: '{"text": "a", "label": ' + "[" * 200 + "]" * 200 + "}", "nested too deeply"),
    ],
)
def test_input_past_a_limit_is_refused(make, message):
    with pytest.raises(InputError, match=message):
        read_examples(make())


def test_the_editable_table_has_the_same_limits():
    with pytest.raises(InputError, match="500 classes"):
        from_table(["text", "label"], [["a", number] for number in range(MAX_CLASSES + 1)])


def test_a_workbook_that_unpacks_to_something_huge_is_refused():
    buffer = io.BytesIO(workbook(Data=[["text", "label"], ["a", "b"]]))
    with (
        zipfile.ZipFile(buffer, "a", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
        archive.open("xl/worksheets/sheet2.xml", "w") as member,
    ):
        for _ in range(MAX_UNPACKED_BYTES // 2**20 + 1):
            member.write(b" " * 2**20)
    with pytest.raises(InputError, match="unpacks to"):
        read_examples(buffer.getvalue())


def test_paths_that_cannot_be_read(tmp_path):
    with (tmp_path / "large.csv").open("wb") as file:
        file.truncate(MAX_FILE_BYTES + 1)
    for name, message in {"large.csv": "50 MB", "missing.csv": "no file", "": "folder"}.items():
        with pytest.raises(InputError, match=message):
            read_file(tmp_path / name)


def test_importing_the_reader_loads_no_heavy_library():
    heavy = "{'torch', 'pandas', 'numpy', 'gradio', 'pyarrow'}"
    script = f"import sys, fewshot_core.readers; assert not {heavy} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", script], check=True)
