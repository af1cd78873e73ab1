"""Rasa's training data, in YAML or Markdown. Only intents are classes: synonyms and the like are not."""

import re
from typing import Any

from fewshot_core.readers.json_syntax import objects
from fewshot_core.readers.table import Table, labelled_table

YAML = re.compile(r"(?m)^nlu: *(#.*)?\n(.*\n){0,200}?[ -]*(intent|synonym|regex|lookup):")
MARKDOWN = re.compile(r"^## *intent:.*\n\s*+(<!--.*\s*+)?[-*+] ", re.MULTILINE)
_ITEM = re.compile(r"\s*[-*+]\s*(.+)")
_SECTION = re.compile(r"#+ *(?i:(intent) *:)?(.*)")
# [Paris](city), [Paris]{"entity": "city"}, or a list of such objects
_ENTITY = re.compile(r"\[([^\[\]]+)\](?:\([^()]+\)|\{[^{}]+\}|\[\s*\{[^\[\]]+\])")


def read_yaml(blocks: Any) -> Table:
    texts = ((text, one["intent"]) for one in objects(blocks) if "intent" in one for text in _texts(one))
    items = ((place, _ENTITY.sub(r"\1", text), intent) for place, (text, intent) in enumerate(texts, 1))
    return labelled_table("Rasa's YAML", items, "example")


def _texts(block: dict[str, Any]) -> list[str]:
    """Examples are the items of a list written as one string, or objects if they carry metadata."""
    examples = block.get("examples", [])
    if isinstance(examples, str):
        return [item[1] for line in examples.split("\n") if (item := _ITEM.match(line))]
    return [str(item.get("text", "") if isinstance(item, dict) else item) for item in examples]


def read_markdown(text: str) -> Table:
    text = re.sub(r"(?s)<!--.*?(-->|\Z)", lambda comment: "\n" * comment[0].count("\n"), text)
    intent, items = "", []
    for number, line in enumerate(text.split("\n"), 1):
        if section := _SECTION.match(line):
            intent = section[2] if section[1] else ""
        elif intent and line.strip():
            item = _ITEM.match(line)
            items.append((number, _ENTITY.sub(r"\1", item[1]), intent) if item else (number, line, ""))
    return labelled_table("Rasa's Markdown", items)
