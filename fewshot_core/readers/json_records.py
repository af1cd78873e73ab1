"""One JSON record becomes flat cells, with the labels of annotation tools brought to the surface."""

import json
from collections.abc import Iterator
from typing import Any

from fewshot_core.readers import clues
from fewshot_core.readers.json_syntax import too_deep
from fewshot_core.readers.table import clean

MAX_DEPTH = 30


def flatten(record: dict[str, Any]) -> dict[str, str]:
    """Nested keys are joined with dots."""
    return dict(_leaves(_without_tool_wrapping(record), "", 0))


def cell(value: Any) -> str:
    """A list stays JSON, which is also how a CSV export spells it, unless it holds a single value."""
    if isinstance(value, list) and len(value) <= 1 and not any(isinstance(v, list | dict) for v in value):
        value = value[0] if value else None
    if isinstance(value, list | dict):
        _check_depth(value, 0)
        value = json.dumps(value, ensure_ascii=False)
    return clean(value)


def _check_depth(value: list[Any] | dict[str, Any], depth: int) -> None:
    if depth > MAX_DEPTH:
        raise too_deep()
    for item in value.values() if isinstance(value, dict) else value:
        if isinstance(item, list | dict):
            _check_depth(item, depth + 1)


def _leaves(record: dict[str, Any], prefix: str, depth: int) -> Iterator[tuple[str, str]]:
    if depth > MAX_DEPTH:
        raise too_deep()
    for key, value in record.items():
        if isinstance(value, dict):
            yield from _leaves(value, f"{prefix}{key}.", depth + 1)
        else:
            yield prefix + key, cell(value)


def objects(value: Any) -> list[dict[str, Any]]:
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []


def _without_tool_wrapping(record: dict[str, Any]) -> dict[str, Any]:
    annotations = record.get("annotations", record.get("completions"))
    if isinstance(record.get("data"), dict) and isinstance(annotations, list):  # Label Studio
        return record["data"] | {"label": _label_studio_choices(annotations)}
    if isinstance(record.get("cats"), dict):  # spaCy
        chosen = [
            name for name, score in record["cats"].items() if isinstance(score, int | float) and score > 0.5
        ]
        return _without(record, "cats") | {"label": chosen}
    if record.get("answer") in ("accept", "reject", "ignore") and ("accept" in record or "label" in record):
        accepted = (
            record.get("accept", record.get("label")) if record["answer"] == "accept" else None
        )  # Prodigy
        return _without(record, "answer", "accept", "options") | {"label": accepted}
    if turns := {str(turn.get("role")): turn.get("content") for turn in objects(record.get("messages"))}:
        return _without(record, "messages") | {"text": turns.get("user"), "label": turns.get("assistant")}
    return {key: _label_names(value) if _holds_labels(key, value) else value for key, value in record.items()}


def _label_studio_choices(annotations: list[Any]) -> list[Any]:
    choices: list[Any] = []
    for annotation in objects(annotations):
        for result in [] if annotation.get("was_cancelled") else objects(annotation.get("result")):
            if isinstance(value := result.get("value"), dict):
                chosen = value.get("choices", value.get("taxonomy", value.get("rating", [])))
                for choice in chosen if isinstance(chosen, list) else [chosen]:
                    choices.append(" > ".join(map(cell, choice)) if isinstance(choice, list) else choice)
    return choices


def _holds_labels(key: str, value: Any) -> bool:
    return isinstance(value, list | dict) and bool(clues.label_weight(key))


def _label_names(value: Any) -> Any:
    """{"choices": ["a"]} and doccano's [{"label": "a", "user": 1}] both mean ["a"]."""
    if isinstance(value, dict):
        return value.get("choices", value)
    names = [item.get("label", item.get("name")) for item in objects(value) if "start_offset" not in item]
    return names if names and None not in names else value


def _without(record: dict[str, Any], *keys: str) -> dict[str, Any]:
    return {key: value for key, value in record.items() if key not in keys}
