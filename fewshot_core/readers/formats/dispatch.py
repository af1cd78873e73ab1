"""Recognises the format of bytes or text, and reads them as a table. No labels are needed."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from ...core.errors import InputError
from ...core.limits import MAX_CLASSES, MAX_FILE_BYTES
from .. import clues
from ..choices import GUESS, Columns
from ..decoding import decode, unreadable
from ..grid import with_header_row
from ..headers import find_header
from ..table import MAX_CELLS, Record, Table, check_bytes, check_size, clean, positioned
from . import archives, arff, markdown, parquet, rasa, typed
from .delimited import (
    DELIMITERS,
    ONE_COLUMN,
    header_fit,
    is_quoted_column,
    is_written_as_table,
    read_delimited,
    sample_rows,
)
from .headings import is_heading, read_headings
from .json_shapes import read_json
from .json_syntax import parse_json
from .quoting import Dialect, sniff_dialect
from .workbook import read_workbook
from .yaml_syntax import parse_yaml

_Samples = dict[Dialect, list[Record]]  # the first rows, split in each way
_Doubt = Callable[[Table], bool]
_SAMPLE_CHARACTERS = 300_000
_SAMPLE_LINES = 500
_WHOLE_LINES = Dialect("\0", quotes="")  # `normalised` leaves no such separator
_SEPARATOR_LINE = re.compile(r'"?sep=([^\w\s"]|\t)"?[,;\t]*(?=\n)', re.IGNORECASE)
_QUOTED_NAMES = re.compile(r'"[\w.]+"( "[\w.]+")+\n')  # the header that R's write.table writes
# A title with an empty line under it, or comments, above a header that is only "text".
_ABOVE_ONE_COLUMN = re.compile(
    r'(?i)(?:(?:[^\n]{1,200}\n){1,4}(?:(?:"")?\n)+|(?:#[^\n]*\n){1,9}\n*)(?="?text"?\n)'
)
_FENCED = re.compile(r"^```[\w-]* *$", re.MULTILINE)
_MARKUP = re.compile(r"(?i)\s*+(<(\?xml|!doctype html|html[\s>]|table[\s>]|\w+>\s*\n\s*<\w)|\{\\rtf)")
_NESTED_YAML = re.compile(r"^ +[\w.-]+:( |$)", re.MULTILINE)  # a list per class is read as headings are
_OTHER_SYNTAX = re.compile(r"\.(toml|ini|sql|conllu?|xml|ics|vcf|srt|vtt|bib|ipynb|geojson|pkl|pickle)$")


def load_bytes(path: Path) -> bytes:
    shown = clean(str(path))
    try:
        with path.open("rb") as file:
            data = file.read(MAX_FILE_BYTES + 1)
    except FileNotFoundError:
        raise InputError(f"There is no file {shown}. Check the name and the folder.") from None
    except IsADirectoryError:
        raise InputError(f"{shown} is a folder. Choose a file inside it, or a zip archive of it.") from None
    except (OSError, ValueError) as error:
        reason = getattr(error, "strerror", None) or error
        raise InputError(f"{shown} cannot be opened: {reason}. Check its name and permissions.") from None
    check_bytes(len(data))
    return data


def read_table(
    source: Path | str | bytes,
    name: str = "",
    wanted: Collection[str] = (),
    doubt: _Doubt | None = None,
    wishes: Columns = GUESS,
) -> Table:
    """Read a file, its bytes or pasted text as a table. The content decides the format; `name` breaks ties.

    `wanted` holds casefolded column names that mark a header, as do those in `wishes`. With `doubt`, no
    labels are needed, and a guessed table that it objects to is read as one text per line.
    """
    if isinstance(source, Path):
        name = source.name
        source = load_bytes(source)
    table = _read_any(source, name, {*wanted, *wishes.names}, doubt, wishes)
    if wishes.header_row is not None and len(table.sheets) == 1:
        return with_header_row(table, wishes.header_row)
    return positioned(table)


def _read_any(
    source: str | bytes, name: str, wanted: Collection[str], doubt: _Doubt | None, wishes: Columns
) -> Table:
    labelled = doubt is None
    check_bytes(len(source))
    if isinstance(source, str):
        check_bytes(len(source.encode("utf-8", "replace")))
        return _read_text(source, name, wanted, doubt)
    source, name = archives.unpacked(source, name)
    if source.startswith(archives.ZIP):
        return archives.read_folders(source, labelled) or read_workbook(source, wanted, labelled, wishes)
    if source.startswith(b"\xd0\xcf\x11\xe0"):  # .xls
        return read_workbook(source, wanted, labelled, wishes)
    if source.startswith(b"PAR1\x15"):
        return replace(read_json([(1, parquet.records(source))], wanted), format="Parquet", unit="row")
    text, warnings = decode(source, wishes.encoding)
    return _read_text(text, name, wanted, doubt).warned(*warnings)


def _read_text(text: str, name: str, wanted: Collection[str], doubt: _Doubt | None) -> Table:
    text = _unfenced(normalised(text))
    if not text.strip():
        raise InputError("There is nothing to read. Paste some examples, or choose a file that has some.")
    start = text[:_SAMPLE_CHARACTERS]
    if start != text:
        start = start[: start.rfind("\n") + 1] or start
    if table := _read_structured(text, start, name.lower(), wanted):
        return table
    if declared := _SEPARATOR_LINE.match(text):
        end = declared.end() + 1
        return read_delimited(text[end:], sniff_dialect(start[end:], declared[1]), wanted, first_line=2)
    if title := _ABOVE_ONE_COLUMN.match(text):
        return with_header_row(read_delimited(text, ONE_COLUMN), title[0].count("\n") + 1)
    if text[:6].casefold() == "label\n":  # the only column, whatever its cells look like
        return read_delimited(text, ONE_COLUMN)
    if _QUOTED_NAMES.match(text):
        return read_delimited(text, sniff_dialect(start, " "), wanted)

    start_lines = typed.numbered_lines(start)[:_SAMPLE_LINES]
    if markdown.read_markdown(start_lines, wanted):
        return markdown.read_markdown(typed.numbered_lines(text), wanted) or _one_column(text, name, wanted)

    dialects = [sniff_dialect(start, delimiter) for delimiter in DELIMITERS if delimiter in start]
    samples = {dialect: sample_rows(start, dialect) for dialect in dialects}
    fits = {dialect: header_fit(rows, wanted) for dialect, rows in samples.items()}
    if any(fits.values()):
        return read_delimited(text, max(fits, key=fits.__getitem__), wanted)
    for read in (typed.read_fasttext, typed.read_field_blocks):
        if read(start_lines) and (table := read(typed.numbered_lines(text))):
            return table
    guess = _read_headerless(text, samples, name, wanted)
    is_table = guess.has_columns and any(is_written_as_table(start, dialect) for dialect in dialects)
    return _one_column(text, name, ()) if doubt and not is_table and doubt(guess) else guess


def _read_structured(text: str, start: str, name: str, wanted: Collection[str]) -> Table | None:
    """Read or refuse a file with a syntax of its own, such as JSON. Return None for any other."""
    if _MARKUP.match(start):
        raise unreadable("a web page, XML or rich text")
    if suffix := _OTHER_SYNTAX.search(name):
        raise unreadable(f"of the type {suffix[1].upper()}")
    if arff.START.match(start):
        return arff.read_arff(typed.numbered_lines(text))
    if values := parse_json(text, name):
        return read_json(values, wanted)
    if rasa.YAML.search(start) or (name.endswith((".yml", ".yaml")) and _NESTED_YAML.search(start)):
        value = parse_yaml(text)
        return replace(read_json([(1, [value] if isinstance(value, str) else value)], wanted), format="YAML")
    return rasa.read_markdown(text) if rasa.MARKDOWN.search(start) else None


def _read_headerless(text: str, samples: _Samples, name: str, wanted: Collection[str]) -> Table:
    """Nothing declares the format, so take the reading whose labels look most like labels."""
    lines = typed.numbered_lines(text)
    if not any("\n" in cell for rows in samples.values() for row in rows for cell in row.cells):
        check_size(len(lines) - 2 * MAX_CLASSES)  # no quoted line breaks, so a line is a row or a heading
    body = lines[1:] if len(lines) > 1 and is_heading(lines[0][1]) else lines
    if typed.is_list([line for _, line in lines[:_SAMPLE_LINES] if not is_heading(line)]):
        body = [(number, typed.without_list_mark(line)) for number, line in body]
        text = "\n".join(map(typed.without_list_mark, text.split("\n")))

    readings: list[tuple[float, Callable[[], Table]]] = [
        (_columns_fit(rows, dialect, name), partial(read_delimited, text, dialect, wanted))
        for dialect, rows in samples.items()
    ]
    if not any(fit > 1.4 for fit, _ in readings):
        check_size(len(lines) // 4)
        sample = [(number, _both_ends(line)) for number, line in clues.spread(body, _SAMPLE_LINES)]
        readings += [(typed.form_fit(f, sample), partial(typed.read_form, f, body)) for f in typed.FORMS]
        if grouped := read_headings(lines):
            readings.append((grouped[0], lambda: grouped[1]))
    fit, read = max(readings, key=lambda reading: reading[0])
    return read() if fit > 0 else _one_column(text, name, wanted)


def _columns_fit(rows: Sequence[Record], dialect: Dialect, name: str) -> float:
    """Score a delimiter as `label_fit` does. A regular table without labels scores just above 0."""
    if not rows:
        return 0
    width, count = Counter(len(row.cells) for row in rows).most_common(1)[0]
    regular = width > 1 and count >= 0.9 * len(rows)
    positions = range(min(width, 50)) if regular else (0, -1)
    columns = ([row.cells[at] if len(row.cells) > max(at, 1) else "" for row in rows] for at in positions)
    fit = max(map(typed.label_fit, columns))
    expected = dialect.delimiter == "\t" or name.lower().endswith(".csv")
    if fit:
        return fit + (0.05 if expected else -0.01)
    return 0.1 if regular and (expected or find_header(rows) is not None) else 0


def _one_column(text: str, name: str, wanted: Collection[str]) -> Table:
    """Read one text per line, or a CSV file of one column."""
    lines = typed.numbered_lines(text)
    first = typed.unquoted(lines[0][1]) if lines else ""
    if (" " not in first and clues.text_weight(first)) or first.casefold() in wanted:
        return read_delimited(text, ONE_COLUMN, {first.casefold()})
    is_named_csv = name.lower().endswith((".csv", ".tsv"))
    if is_quoted_column(text, is_named_csv):
        return read_delimited(text, ONE_COLUMN)
    return replace(
        read_delimited(text, _WHOLE_LINES, may_have_header=is_named_csv), format="one text per line"
    )


def normalised(text: str) -> str:
    text = text.lstrip("\ufeff").replace("\n\ufeff", "\n").replace("\0", "").removesuffix("\x1a")
    text = text.replace("\r\r\n", "\n").replace("\r\n", "\n").replace("\r", "\n")
    check_size(text.count("\n"), 0, most_rows=MAX_CELLS)
    return text


def _unfenced(text: str) -> str:
    trimmed = text.strip()
    return _FENCED.sub("", text) if trimmed.startswith("```") and trimmed.endswith("```") else text


def _both_ends(line: str) -> str:
    """Drop the middle of a long line, since a label is at one of its ends."""
    return line if len(line) < 400 else line[:200] + line[-200:]
