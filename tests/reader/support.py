"""Short ways to write inputs and to look at readings."""

import io

from openpyxl import Workbook

from fewshot_core.readers import read_examples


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
