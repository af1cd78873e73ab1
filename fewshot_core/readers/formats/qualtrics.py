"""Qualtrics exports, which have the questions, and in CSV their ids too, as further header rows."""

from collections.abc import Sequence
from dataclasses import replace

from .. import clues
from ..table import Record, Table

_NOT_ASKED = """startdate enddate status ipaddress progress durationinseconds finished recordeddate responseid
    recipientlastname recipientfirstname recipientemail externalreference locationlatitude locationlongitude
    distributionchannel userlanguage responseset name emailaddress externaldatareference"""


def header_rows(rows: Sequence[Record]) -> int:
    """How many of the first rows are the header of a Qualtrics export; 0 for any other table."""
    names = [set(map(_plain, row.cells)) for row in rows[:2]]
    if any(cell.startswith("ImportId", 2) for row in rows[2:3] for cell in row.cells):
        return 3
    if len(names) > 1 and names[0] & names[1] & {"startdate", "responseid"}:
        return 2
    # The legacy export has V1, V2 and so on above its names.
    return int(any("responseid" in row and row & {"q1", "responseset"} for row in names[:1]))


def _plain(name: str) -> str:
    return "".join(clues.name_words(name))


def as_survey(table: Table) -> Table:
    """Open questions hold the texts, and closed ones the labels."""
    texts: list[str] = []
    answers: list[str] = []
    for index, name in enumerate(table.header):
        values = [value for value in table.column(index) if value]
        if values and _plain(name) not in _NOT_ASKED.split():
            (texts if clues.could_be_text(name, values) else answers).append(name)
    answers.sort(key=clues.label_weight, reverse=True)
    return replace(table, texts=tuple(texts) or None, answers=tuple(answers))
