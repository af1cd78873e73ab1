"""Reads the several header rows of Qualtrics and SurveyMonkey exports."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import zip_longest

from .. import clues
from ..table import Record, Table

_NOT_ASKED = """startdate enddate status ipaddress progress durationinseconds finished recordeddate responseid
    recipientlastname recipientfirstname recipientemail externalreference locationlatitude locationlongitude
    distributionchannel userlanguage responseset name emailaddress externaldatareference
    respondentid collectorid firstname lastname customdata1"""
_KINDS_OF_ANSWER = ("Response", "Open-Ended Response")  # in SurveyMonkey's second row


def header_rows(rows: Sequence[Record]) -> int:
    """Count the first rows that are the header of such an export, or return 0 for any other table."""
    if _is_surveymonkey(rows):
        return 2
    plain = [set(map(_plain, row.cells)) for row in rows[:2]]
    if any(cell.startswith("ImportId", 2) for row in rows[2:3] for cell in row.cells):
        return 3
    if len(plain) > 1 and plain[0] & plain[1] & {"startdate", "responseid"}:
        return 2
    # The legacy export has V1, V2 and so on above its names.
    return int(any("responseid" in row and row & {"q1", "responseset"} for row in plain[:1]))


def names(rows: Sequence[Record]) -> Sequence[str]:
    """Return the columns' names. SurveyMonkey writes a question once, and its parts in the second row."""
    if not _is_surveymonkey(rows):
        return rows[0].cells if rows else ()
    found = []
    question = ""
    for name, part in zip_longest(rows[0].cells, rows[1].cells, fillvalue=""):
        question = name or question
        found.append(name if part in ("", name, *_KINDS_OF_ANSWER) else f"{question}: {part}")
    return found


def _is_surveymonkey(rows: Sequence[Record]) -> bool:
    if len(rows) < 2 or not rows[0].cells or not rows[1].cells:
        return False
    has_no_id = _plain(rows[0].cells[0]) == "respondentid" and rows[1].cells[0] in ("", rows[0].cells[0])
    return has_no_id or _KINDS_OF_ANSWER[1] in rows[1].cells


def _plain(name: str) -> str:
    return "".join(clues.name_words(name))


def with_questions(table: Table) -> Table:
    """Mark the open questions as possible texts, and the closed ones as possible labels."""
    texts: list[str] = []
    answers: list[str] = []
    for index, name in enumerate(table.header):
        values = [value for value in table.column(index) if value]
        if values and _plain(name) not in _NOT_ASKED.split():
            (texts if clues.could_be_text(name, values) else answers).append(name)
    answers.sort(key=clues.label_weight, reverse=True)
    return replace(table, texts=tuple(texts) or None, answers=tuple(answers))
