"""Short ways to write inputs and to look at readings."""

import csv
import io
import os
import zipfile

import pyarrow.parquet
from hypothesis import HealthCheck, settings
from openpyxl import Workbook

from fewshot_core.readers import Columns, read_examples
from fewshot_core.readers.unlabelled import read_texts

EFFORT = int(os.environ.get("FEWSHOT_FUZZ_EFFORT", "1"))


def seeded(examples):
    return settings(
        max_examples=examples * EFFORT,
        derandomize=True,
        deadline=None,
        database=None,
        suppress_health_check=list(HealthCheck),
    )


def delimited(rows, **dialect):
    buffer = io.StringIO()
    csv.writer(buffer, **dialect).writerows(rows)
    return buffer.getvalue()


def pairs(reading):
    return [(example.row.text, example.label) for example in reading.examples]


def read_pairs(source, **options):
    return pairs(read_examples(source, **options))


def workbook(merged=(), **sheets):
    book = Workbook()
    book.remove(book.active)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
        for cell_range in merged:
            sheet.merge_cells(cell_range)
        for cells in sheet.iter_rows():
            for cell in cells:
                if cell.data_type == "f":  # a text that begins with "=" is still a text
                    cell.data_type = "s"
    buffer = io.BytesIO()
    book.save(buffer)
    return buffer.getvalue()


def texts_in(folder, source, name="inbox", classes=("a", "b")):
    """The texts of a file that is only to be labelled."""
    (folder / name).write_bytes(source if isinstance(source, bytes) else source.encode())
    return [row.text for row in read_texts(folder / name, Columns(), classes).rows]


def zipped(files):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def parquet(columns, metadata=None):
    buffer = io.BytesIO()
    pyarrow.parquet.write_table(
        pyarrow.table(columns, metadata=metadata), buffer, store_schema=bool(metadata)
    )
    return buffer.getvalue()


def ods(rows, row_repeats=1, cell_repeats=1):
    cell = f'<table:table-cell table:number-columns-repeated="{cell_repeats}" office:value-type="string">'
    body = "".join(
        f'<table:table-row table:number-rows-repeated="{row_repeats}">'
        + "".join(f"{cell}<text:p>{value}</text:p></table:table-cell>" for value in row)
        + "</table:table-row>"
        for row in rows
    )
    spaces = " ".join(
        f'xmlns:{name}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"'
        for name in ("office", "table", "text")
    )
    content = (
        f"<office:document-content {spaces}><office:body><office:spreadsheet>"
        f'<table:table table:name="Data">{body}</table:table>'
        "</office:spreadsheet></office:body></office:document-content>"
    )
    kind = "application/vnd.oasis.opendocument.spreadsheet"
    return zipped({"mimetype": kind, "META-INF/manifest.xml": "<manifest/>", "content.xml": content})
