"""Reads Weka's ARFF, in which attributes are declared first and each line after @data is a row."""

import re
from collections.abc import Iterator
from itertools import islice

from .. import clues
from ..grid import unique_names
from ..table import MAX_COLUMNS, Record, Table, check_size, clean, wrong_width
from .typed import Lines

START = re.compile(r"(?:\s*+%[^\n]*+)*+\s*+@relation\s", re.IGNORECASE)
_DECLARATION = re.compile(r"\s*@(relation|attribute|data|end)\b", re.IGNORECASE)
_TOKEN = re.compile(r"""(['"])(?P<quoted>(?:(?!\1)[^\\]|\\.)*+)\1|%.*|(?P<bare>[{}]|[^\s,{}%]+)""")
_ESCAPES = {"n": "\n", "r": "\n", "t": "\t"}


def read_arff(lines: Lines) -> Table:
    check_size(len(lines) - 2 * MAX_COLUMNS)
    declared: list[list[str]] = []  # each attribute's name and type; a nominal one's type is "{", then values
    records = []
    for number, line in lines:
        values = list(islice(_values(line), 3 * MAX_COLUMNS))
        if not values or _DECLARATION.match(line):
            if len(values) > 2 and values[0].casefold() == "@attribute":
                declared.append(values[1:])
            continue
        if line.lstrip().startswith("{"):  # a sparse row leaves out zeros, and a nominal's first value
            given = dict(zip(values[1::2], values[2::2], strict=False))
            values = [given.get(str(i), "".join(about[2:3]) or "0") for i, about in enumerate(declared)]
        if values[len(declared) :][:1] not in ([], ["{"]) or len(values) < len(declared):  # "{": a weight
            raise wrong_width(number, len(values), len(declared), "Quote each text, and write ? for none.")
        records.append(Record(number, tuple(map(clean, values[: len(declared)]))))
        check_size(len(records), len(declared))
    header = unique_names([about[0] for about in declared])
    kinds = {name: about[1].casefold() for name, about in zip(header, declared, strict=True)}
    texts = tuple(name for name in header if kinds[name] == "string" and not clues.label_weight(name))
    # By Weka's custom, the last attribute is the class.
    answers = [name for name in header[::-1] if kinds[name] == "{" or clues.label_weight(name)]
    answers.sort(key=clues.label_weight, reverse=True)
    return Table("ARFF", header, tuple(records), texts=texts, answers=tuple(answers))


def _values(line: str) -> Iterator[str]:
    for token in _TOKEN.finditer(line):
        if token["quoted"] is not None:
            yield re.sub(r"\\(.)", lambda escape: _ESCAPES.get(escape[1], escape[1]), token["quoted"])
        elif token["bare"]:
            yield "" if token["bare"] == "?" else token["bare"]
