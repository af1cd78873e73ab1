"""Turns what earlier formats stored into the present one, a format at a time, as plain JSON values.

Migrations call these functions, so what they return must never change.
"""

from collections.abc import Sequence
from itertools import count
from typing import Any

from ..core.keys import KEY_LENGTH

_NONE_OF_THESE = "none of these"  # the name of a column, which held "yes"
_PARTS = ("train", "test", "unfinished_train", "unfinished_test")
_DEFAULT_COLUMNS = ["text", "text_b", "label"]
_MOVED_FROM_SETUP = ("label_words", "descriptions", "named_classes", "offshoots", "columns", "last_id")


def upgraded_row(fields: dict[str, str], label: str, row_id: int) -> dict[str, Any]:
    """Return a row of format 1 or 2 in format 3. Its origin is unknown, since those did not record it."""
    if label:  # all its fields stay, since its fits' keys cover them
        return {"fields": fields, "labels": [label], "origin": "unknown", "id": row_id}
    if fields.get(_NONE_OF_THESE) == "yes":
        others = {name: value for name, value in fields.items() if name != _NONE_OF_THESE}
        return {"fields": others, "labels": [], "origin": "unknown", "id": row_id}
    return {"fields": fields, "labels": None, "origin": "example", "id": row_id}


def setup_with_rate(setup: dict[str, Any], evidence: dict[str, Any]) -> dict[str, Any]:
    """Copy a version's error rate into its setup. Before format 3 it was in the rule alone."""
    return {**setup, "max_error": evidence.get("rule", {}).get("max_error")}


def upgraded_document(document: dict[str, Any]) -> dict[str, Any]:
    """Return an export's session.json in the present format."""
    if document["format"] < 3:
        document = _in_format_3(document)
    return _in_format_4(document) if document["format"] < 4 else document


def in_format_4(session: dict[str, Any], earlier: Sequence[dict[str, Any]]) -> list[dict[str, Any]]:
    """Return the snapshot of a session of format 3, and then those of its versions and undo steps.

    They are upgraded together, so that a class has the same id in all of them.
    """
    class_ids: dict[str, int] = {}
    upgraded = [_snapshot_in_format_4(snapshot, class_ids) for snapshot in (session, *earlier)]
    last_row = max(snapshot["last_ids"]["row"] for snapshot in upgraded)
    upgraded[0]["last_ids"] = {"row": last_row, "task_class": len(class_ids), "source": 1}
    return upgraded


def _in_format_4(document: dict[str, Any]) -> dict[str, Any]:
    old_versions = document.get("versions", [])
    session, *snapshots = in_format_4(document, old_versions)
    # A version's student was the one that its fit had taught.
    students = {each["teacher_key"]: number for number, each in enumerate(document.get("students", ()), 1)}
    versions = [
        version | snapshot | {"student": students.get(version["key"])}
        for version, snapshot in zip(old_versions, snapshots, strict=True)
    ]
    return document | session | {"versions": versions}


def _snapshot_in_format_4(snapshot: dict[str, Any], class_ids: dict[str, int]) -> dict[str, Any]:
    old = snapshot["setup"]
    rows = _numbered_rows(snapshot)
    classes = _classes(old, rows, class_ids)
    setup = {name: value for name, value in old.items() if name not in _MOVED_FROM_SETUP}
    named = {each["name"] for each in classes}
    setup["spare_words"] = {name: words for name, words in old["label_words"].items() if name not in named}

    # No file was kept. One source without content remembers what the columns were called.
    text, text_b, label = old.get("columns", _DEFAULT_COLUMNS)
    is_pair = any("text_b" in row["fields"] for row in rows) or text_b != "text_b"
    setup["text_columns"] = [text, text_b if is_pair else None]
    columns = {"text": text, "text_b": text_b if is_pair else "", "label": label}
    source = {"id": 1, "name": "Your rows", "kind": "examples", "columns": columns}
    last_row = max([old.get("last_id", 0), *(row["id"] for row in rows)])
    return {
        "setup": setup,
        "classes": classes,
        "sources": [source],
        "last_ids": {"row": last_row, "task_class": len(class_ids), "source": 1},
        "rows": sorted((row | {"source": 1} for row in rows), key=lambda row: row["id"]),
    }


def _numbered_rows(snapshot: dict[str, Any]) -> list[dict[str, Any]]:
    """Join the four lists of rows. Format 1 and the command line stored them without ids."""
    rows = [
        row | {"split": part.removeprefix("unfinished_")} for part in _PARTS for row in snapshot.get(part, ())
    ]
    ids = [row["id"] for row in rows]
    if 0 not in ids and len(set(ids)) == len(ids):
        return rows
    fresh = count(max([snapshot["setup"].get("last_id", 0), *ids]) + 1)
    return [row | {"id": next(fresh)} for row in rows]


def _classes(
    setup: dict[str, Any], rows: list[dict[str, Any]], class_ids: dict[str, int]
) -> list[dict[str, Any]]:
    """Gather each class's attributes. Its key followed the order of naming, and its colour the alphabet."""
    descriptions = setup.get("descriptions", {})
    used = (label for row in rows for label in row["labels"] or ())
    names = list(dict.fromkeys([*setup.get("named_classes", ()), *descriptions, *used]))
    for name in names:
        class_ids.setdefault(name, len(class_ids) + 1)
    colours = {name: colour for colour, name in enumerate(sorted(names))}
    return [
        {
            "id": class_ids[name],
            "name": name,
            "description": descriptions.get(name),
            "label_words": setup["label_words"].get(name),
            "key": str(place) if place <= 9 else "",
            "colour": colours[name],
            "split_from": class_ids.get(setup.get("offshoots", {}).get(name)),
        }
        for place, name in enumerate(names, 1)
    ]


def _in_format_3(document: dict[str, Any]) -> dict[str, Any]:
    versions = [
        _with_upgraded_rows(version)
        | {"key": "", "setup": setup_with_rate(version["setup"], version["evidence"])}
        for version in document.get("versions", ())
    ]
    # Format 1 named a fit's key only in the answers that it gave.
    answered = {
        method: answer["fit_key"]
        for query in document["queries"]
        for method, answer in query["predictions"].items()
    }
    fits = {
        method: {"key": answered.get(method, "") if fit["current"] else "", **fit}
        for method, fit in document["fits"].items()
    }
    return _with_upgraded_rows(document) | {"versions": versions, "fits": fits}


def stands_for(earlier: str, wanted: str) -> bool:
    """Whether `earlier` is a key of format 1, which lacks the stamp, for the same choices as `wanted`."""
    return earlier == wanted[:KEY_LENGTH]


def _with_upgraded_rows(holder: dict[str, Any]) -> dict[str, Any]:
    parts = [part for part in _PARTS if part in holder]
    return holder | {
        part: [upgraded_row(row["fields"], row["label"], row.get("id", 0)) for row in holder[part]]
        for part in parts
    }
