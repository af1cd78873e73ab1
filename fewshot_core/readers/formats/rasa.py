"""Reads Rasa's training data, in YAML or Markdown. Only intents are classes."""

import re
from typing import Any

from ..table import Table, check_size, labelled_table
from .json_syntax import objects

YAML = re.compile(
    r"(?m)^nlu: *(#.*)?\n(.*\n){0,200}?[ -]*(intent|synonym|regex|lookup):|\A\s*- intent:.*\n +examples: *\|"
)
MARKDOWN = re.compile(r"^## *intent:.*\n\s*+(<!--.*\s*+)?[-*+] ", re.MULTILINE)
_ITEM = re.compile(r"\s*[-*+]\s*(.+)")
_SECTION = re.compile(r"#+ *(?i:(intent) *:)?(.*)")
# [Paris](city), [Paris]{"entity": "city"}, or a list of such objects
_ENTITY = re.compile(r"\[([^\[\]]+)\](?:\([^()]+\)|\{[^{}]+\}|\[\s*\{[^\[\]]+\])")


def read_blocks(value: Any) -> Table | None:
    """Read the blocks under `nlu`, or some that were copied from there. Return None for other values."""
    whole = isinstance(value, dict) and "nlu" in value
    blocks = [one for one in objects(value["nlu"] if whole else value) if {"intent", "examples"} <= {*one}]
    if not blocks or not (whole or any(str(one["examples"]).startswith("- ") for one in blocks)):
        return None
    texts = ((text, one["intent"]) for one in blocks for text in _texts(one["examples"]))
    items = ((place, _ENTITY.sub(r"\1", text), intent) for place, (text, intent) in enumerate(texts, 1))
    return labelled_table("Rasa's training data", items, "example")


def _texts(examples: Any) -> list[str]:
    """Return an intent's examples: the items of a list in one string, or objects with metadata."""
    if not isinstance(examples, list):
        return [item[1] for line in str(examples).split("\n") if (item := _ITEM.match(line))]
    return [str(item.get("text", "") if isinstance(item, dict) else item) for item in examples]


def read_markdown(text: str) -> Table:
    text = re.sub(r"(?s)<!--.*?(-->|\Z)", lambda comment: "\n" * comment[0].count("\n"), text)
    intent = ""
    items = []
    for number, line in enumerate(text.split("\n"), 1):
        if section := _SECTION.match(line):
            intent = section[2] if section[1] else ""
        elif intent and line.strip():
            item = _ITEM.match(line)
            items.append((number, _ENTITY.sub(r"\1", item[1]), intent) if item else (number, line, ""))
            check_size(len(items))
    return labelled_table("Rasa's Markdown", items)
