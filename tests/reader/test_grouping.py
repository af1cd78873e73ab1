"""A pile's columns as groups, months and weights."""

from datetime import date, datetime

import pytest

from fewshot_core.core.errors import InputError
from fewshot_core.readers.grouping import groups_of, weights_of
from fewshot_core.readers.streaming import TextStream
from fewshot_core.readers.unlabelled import read_texts

from .support import delimited, workbook

DAYS = [datetime(2026, 3, 4, 15, 5), datetime(2025, 12, 31, 9), datetime(2026, 3, 17, 9)]
MONTHS = ["2026-03", "2025-12", "2026-03"]


def pile(cells, saved=delimited):
    return TextStream.of(read_texts(saved([("text", "Extra"), *(("It was fine", cell) for cell in cells)])))


@pytest.mark.parametrize(
    "form",
    [
        *("%Y-%m-%d", "%Y-%m-%dT%H:%M:%S.000Z", "%Y-%m-%d %H:%M:%S+01:00", "%Y/%m/%d %I:%M:%S %p GMT+1"),
        *("%d/%m/%Y", "%m/%d/%Y %H:%M", "%d.%m.%y", "%d-%b-%y", "%B %d, %Y", "%a, %d %b %Y %H:%M:%S GMT"),
        *("%d/%b/%y %I:%M %p", "%Y%m%d", "%Y-%m", "%m/%Y", "%b %Y", "%b-%y", "%Y年%m月%d日"),
        *("%a %b %d %H:%M:%S +0000 %Y", "Reviewed in Canada on %B %d, %Y", "%d.%m.%Y klo %H.%M.%S"),
        *("%Y. %m. %d 오후 %I:%M:%S", "%B %dth, %Y at %I:%M %p", "%Y-%m-%d %H:%M:%S -0500", "%s", "%s000"),
    ],
)
def test_dates_are_grouped_by_month(form):
    groups = groups_of(pile(day.strftime(form) for day in DAYS), "extra")
    assert (groups.of_rows, groups.names, groups.are_months) == (MONTHS, ["2025-12", "2026-03"], True)


@pytest.mark.parametrize(
    "cell", ["4 de marzo de 2026", "Mi., 4. März 2026", "4 marca 2026", "4 марта 2026 г.", "4 Mart 2026"]
)
def test_months_are_named_in_other_languages(cell):
    assert groups_of(pile([cell]), "Extra").names == ["2026-03"]


def test_a_workbooks_dates_and_numbers_are_never_unclear():
    def saved(rows):
        return workbook(Data=rows)

    assert groups_of(pile([date(2026, 3, 4), None], saved), "2").of_rows == ["2026-03", "(blank)"]
    assert weights_of(pile([1.234, 2], saved), "Extra") == [1.234, 2]


def test_day_numbers_are_dates_only_under_a_dates_name():
    texts = TextStream.of(read_texts("text,Date,Zip\nIt was fine,46085.5,46085"))
    assert (groups_of(texts, "Date").names, groups_of(texts, "Zip").names) == (["2026-03"], ["46085"])


def test_other_values_are_groups_in_natural_order():
    groups = groups_of(pile(["Wave 10", "wave 2", "", "Wave 2", "Wave 2", "May"]), "Extra")
    assert (groups.names, groups.are_months) == (["May", "Wave 2", "Wave 10", "(blank)"], False)
    assert groups.of_rows[:3] == ["Wave 10", "Wave 2", "(blank)"]
    assert ["merged" in groups.warnings[0], "line 4" in groups.warnings[1]] == [True, True]


@pytest.mark.parametrize(
    "cells",
    [
        ["18-24", "25-34"],
        ["2025", "2026"],
        ["Q1 2026", "Q2 2026"],
        ["1.2.3", "1.2.4"],
        ["Age 18 to 24", "Age 25 to 34"],
        ["Fall 2026"],
    ],
)
def test_ranges_years_and_versions_are_no_dates(cells):
    assert groups_of(pile(cells), "Extra").names == cells


@pytest.mark.parametrize(
    ("cells", "weights"),
    [
        (["1.5", "0", "2e-1"], [1.5, 0, 0.2]),
        (["1,5", "1,234"], [1.5, 1.234]),
        (["0,875", "1,125"], [0.875, 1.125]),
        (["1,234.5", "1,000"], [1234.5, 1000]),
        (["1.234,5", "1 000"], [1234.5, 1000]),
        (["1.234", "2.000"], [1.234, 2]),
    ],
)
def test_weights(cells, weights):
    assert weights_of(pile(cells), "Extra") == weights


@pytest.mark.parametrize(
    ("read", "cells", "message"),
    [
        (groups_of, ["3/4/2026", "5/4/2026"], '"3/4/2026" on line 2 could have its day or its month first'),
        (groups_of, ["13/4/2026", "4/13/2026"], "on line 2, and the month in .* on line 3"),
        (groups_of, ["2026-01-02", "2026-01-03", "2026-02-30"], '"2026-02-30" on line 4 is none'),
        (groups_of, [f"id{number}" for number in range(201)], "201 groups"),
        (weights_of, ["1,234", "2"], "line 2 marks decimals or thousands"),
        (weights_of, ["1.5", "1,5"], "line 3 marks decimals or thousands"),
        (weights_of, ["1", ""], "no weight on line 3"),
        (weights_of, ["1", "-2"], '"-2" on line 3'),
        (weights_of, ["1", "1e999"], '"1e999" on line 3'),
        (weights_of, ["0", "0"], "Every weight"),
    ],
)
def test_what_is_unclear_or_wrong_is_named(read, cells, message):
    with pytest.raises(InputError, match=message):
        read(pile(cells), "Extra")


def test_a_missing_column_names_the_others():
    with pytest.raises(InputError, match='"text" and "Extra"'):
        groups_of(pile(["a"]), "Region")
