"""Parses JSON, JSON Lines, and the Python or JavaScript literals that people paste in their place."""

import json
import re
from typing import Any

from ...core.errors import InputError
from ..table import MAX_CELLS, check_size, clean, quoted

MAX_DEPTH = 60
_TOO_DEEP = 'The JSON is nested too deeply. Use a flat list of {"text": ..., "label": ...} records.'
_GAP = re.compile(r"[\s,\x1e]*+")
_START = re.compile(r"""\s*+(?:\{\s*+(?:["'}]|\w+\s*:)|\[\s*+[\[{("'\]])""")
_COMMENTS = re.compile(r"(?:\s*+(?://[^\n]*+|/\*.*?\*/))*+", re.DOTALL)
_ASSIGNMENT = re.compile(r"\s*+\w+ *= *(?=[\[{])")
_LOOSE_TOKEN = re.compile(
    r""""(?:[^"\\]++|\\.)*+"?|'(?P<single>(?:[^'\\\n]++|\\.)*+)'|(?P<drop>,(?=\s*+[\]})])|(?://|\#)[^\n]*+)"""
    r"|(?P<key>\b[A-Za-z_]\w*+)(?=\s*+:)|'[^\n]*+|\b(?:True|False|None|nan)\b|[()]"
)
_SPELLINGS = {"True": "true", "False": "false", "None": "null", "nan": "null", "(": "[", ")": "]"}


def parse_json(text: str, name: str) -> list[tuple[int, Any]] | None:
    """Return each top-level value with its line number, or None if the text is not meant as JSON."""
    for preamble in (_COMMENTS, _ASSIGNMENT):
        if (match := preamble.match(text)) and match[0]:
            text = "\n" * match[0].count("\n") + text[match.end() :]
    named_json = name.lower().endswith((".json", ".jsonl", ".ndjson"))
    if not _START.match(text) and not re.match(r"\s*+\[\s*+\d+\s*+,", text):
        return None
    if text.count("[") + text.count("{") > MAX_CELLS:
        raise InputError(
            f"The JSON is nested too deeply, or has more than {MAX_CELLS:,} lists and objects. "
            "Keep a sample of the records, with only their text and label."
        )
    try:
        return _values(text)
    except json.JSONDecodeError as error:
        try:
            return _values(_LOOSE_TOKEN.sub(_as_json, text))
        except json.JSONDecodeError:
            if not named_json and re.match(r"\s*+\[[^\n{]*?\] *+[,;\t]? *+[^\s,\[\]]", text[:2_000]):
                return None  # a line that only begins with a list, such as ['billing'],some text
            raise InputError(
                f"The JSON is broken on line {error.lineno}, column {error.colno}: "
                f"{error.msg.removesuffix(' at').lower()}. Mend it there, or export the file again."
            ) from None


def objects(value: Any) -> list[dict[str, Any]]:
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []


def cell(value: Any) -> str:
    """Spell a value as a cell. A list of several values stays JSON, as in a CSV export."""
    if isinstance(value, list) and len(value) <= 1 and not any(isinstance(v, list | dict) for v in value):
        value = value[0] if value else None
    nested = isinstance(value, list | dict)
    return clean(json.dumps(value, ensure_ascii=False, default=str) if nested else value)


def check_depth(value: Any) -> None:
    """Refuse deep nesting, so that nothing which walks the value later runs out of stack."""
    level = [value]
    for _ in range(MAX_DEPTH):
        inside = (one.values() if isinstance(one, dict) else one for one in level)
        level = [item for items in inside for item in items if isinstance(item, list | dict)]
    if level:
        raise InputError(_TOO_DEEP)


def _values(text: str) -> list[tuple[int, Any]]:
    decoder = json.JSONDecoder(object_pairs_hook=_object, parse_int=_integer, strict=False)
    values: list[tuple[int, Any]] = []
    line = 1
    counted_to = 0
    position = 0
    while (gap := _GAP.match(text, position)) and gap.end() < len(text):
        line += text.count("\n", counted_to, gap.end())
        counted_to = gap.end()
        try:
            value, position = decoder.raw_decode(text, gap.end())
        except RecursionError:
            raise InputError(_TOO_DEEP) from None
        except json.JSONDecodeError as error:
            # A record that is cut short fails only on a later line, so point at its own end.
            end = text.find("\n", gap.end())
            if 0 < end < error.pos and text.startswith("{", end + 1) and text[gap.end()] == "{":
                raise json.JSONDecodeError("The record is not complete", text, end) from None
            raise
        values.append((line, value))
        check_size(len(values))
    return values


def _integer(digits: str) -> int | str:
    return int(digits) if len(digits) < 20 else digits  # Python refuses to convert very long ones


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """Build an object without silently dropping the earlier value of a repeated key."""
    result: dict[str, Any] = {}
    for key, value in pairs:
        if key not in result:
            result[key] = value
        elif isinstance(value, list) and isinstance(result[key], list):
            result[key].extend(value)
        elif value != result[key]:
            raise InputError(f"A JSON object has two values for the key {quoted(key)}. Keep one of them.")
    return result


def _as_json(token: re.Match[str]) -> str:
    if token["single"] is not None:
        escapes = {"\\'": "'", '"': '\\"', "\\x": "\\u00"}
        return '"' + re.sub(r'\\.|"', lambda part: escapes.get(part[0], part[0]), token["single"]) + '"'
    if token["key"]:
        return f'"{token["key"]}"'
    return "" if token["drop"] else _SPELLINGS.get(token[0], token[0])
