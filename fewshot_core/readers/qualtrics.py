"""Qualtrics exports, which have the questions, and in CSV their ids too, as further header rows."""

from collections.abc import Sequence
from dataclasses import replace

from fewshot_core.readers import clues
from fewshot_core.readers.table import Record, Table

_NOT_ASKED = """StartDate EndDate Status IPAddress Progress Duration Finished RecordedDate ResponseId
    RecipientLastName RecipientFirstName RecipientEmail ExternalReference LocationLatitude LocationLongitude
    DistributionChannel UserLanguage"""


def header_rows(rows: Sequence[Record]) -> int:
    """How many rows the header of a Qualtrics export takes; 0 for any other table."""
    if len(rows) > 2 and any(cell.startswith('{"ImportId"') for cell in rows[2].cells):
        return 3
    titles = set(zip(rows[0].cells, rows[1].cells, strict=False)) if len(rows) > 1 else set()
    return 2 if titles & {("StartDate", "Start Date"), ("ResponseId", "Response ID")} else 0


def as_survey(table: Table) -> Table:
    """Open questions hold the texts, and closed ones the labels."""
    texts: list[str] = []
    answers: list[str] = []
    for index, name in enumerate(table.header):
        values = [value for value in table.column(index) if value]
        if values and name.partition(" ")[0] not in _NOT_ASKED.split():
            (texts if clues.could_be_text(name, values) else answers).append(name)
    answers.sort(key=clues.label_weight, reverse=True)
    return replace(table, texts=tuple(texts) or None, answers=tuple(answers))
