"""What formats 1 and 2 stored, as format 3 holds it."""

from typing import Any

from ..core.keys import KEY_LENGTH

_NONE_OF_THESE = "none of these"  # the name of a column, which held "yes"


def upgraded_row(fields: dict[str, str], label: str, row_id: int) -> dict[str, Any]:
    """Nothing says whether a test was drawn fairly, or outlasted others that became examples."""
    if label:  # all its fields stay, since its fits' keys cover them
        return {"fields": fields, "labels": [label], "origin": "unknown", "id": row_id}
    if fields.get(_NONE_OF_THESE) == "yes":
        others = {name: value for name, value in fields.items() if name != _NONE_OF_THESE}
        return {"fields": others, "labels": [], "origin": "unknown", "id": row_id}
    return {"fields": fields, "labels": None, "origin": "example", "id": row_id}


def setup_with_rate(setup: dict[str, Any], evidence: dict[str, Any]) -> dict[str, Any]:
    """A version's rate was in its rule alone."""
    return {**setup, "max_error": evidence.get("rule", {}).get("max_error")}


def upgraded_document(document: dict[str, Any]) -> dict[str, Any]:
    """Of an export."""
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
    """A key of format 1 lacks the stamp. Its fit stands for as long as the user's choices do."""
    return earlier == wanted[:KEY_LENGTH]


def _with_upgraded_rows(holder: dict[str, Any]) -> dict[str, Any]:
    parts = [part for part in ("train", "test", "unfinished_train", "unfinished_test") if part in holder]
    return holder | {
        part: [upgraded_row(row["fields"], row["label"], row.get("id", 0)) for row in holder[part]]
        for part in parts
    }
