"""Takes the edits in the page's outbox: each once, and in order."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from fewshot_core.app.analyses import variants
from fewshot_core.core.errors import InputError
from fewshot_core.evaluation.experiment import Experiment
from fewshot_core.labelling import pool, row_table
from fewshot_core.methods.settings import SEED
from fewshot_core.prompts.label_words import split_words

from ...framework.visits import Visit
from ...framework.wiring import Wiring
from ..compare.settings import DEFAULT_MODEL, LIMIT
from .corrections import note_near_misses

_Change = Callable[[Experiment], Experiment]
# Where an edit's refusal shows, if not by the table.
_PLACES = {"group": "pool", "words": "words", "method": "query", "pin": "query", "vary": "query"}
_PLACES |= dict.fromkeys(("setting", "model", "seed", "limit"), "settings")


def connect_edits(wiring: Wiring) -> None:
    for op in (*_PLACES, "cell", "delete", "add", "rename", "column", "forget templates"):
        wiring.command(op, _take, _PLACES.get(op, "table"))


def _take(visit: Visit, edit: dict[str, Any]) -> None:
    before = visit.workspace.experiment
    visit.workspace.edit(*_change(edit))
    if edit.get("op") == "cell":
        note_near_misses(visit, before)
    if edit.get("op") not in _PLACES:
        visit.upload = None  # reading it again would undo this
    if edit.get("op") == "add":
        visit.searches.pop(edit["split"], None)
        visit.pages[edit["split"]] = -1


def _change(edit: dict[str, Any]) -> tuple[_Change, str]:
    """With its name for Undo."""
    match edit:
        case {"op": "cell", "id": int(row), "name": str(name), "value": str(value)}:
            return lambda e: row_table.set_cell(e, row, name, value), "editing a cell"
        case {"op": "delete", "id": int(row)}:
            return lambda e: row_table.delete_rows(e, [row]), "deleting a row"
        case {"op": "add", "split": "train" | "test" as split}:
            return lambda e: row_table.add_blank_row(e, split), "adding a row"
        case {"op": "rename", "label": str(label), "value": str(value)}:
            return lambda e: row_table.rename_class(e, label, value), "renaming a class"
        case {"op": "group", "ids": list(ids), "value": str(value)}:
            return lambda e: pool.with_group(e, ids, value), "naming a group"
        case {"op": "column", "role": str(role), "value": str(value)}:
            return lambda e: row_table.choose_column(e, role, value), "choosing a column"
        case {"op": "words", "label": str(label), "value": str(value)}:
            words = {label: split_words(value)}
            return lambda e: replace(e, label_words={**e.label_words, **words}), "changing a label word"
        case {"op": "method", "method": str(method), "is_chosen": bool(is_chosen)}:
            return lambda e: variants.choose(e, method, is_chosen), "choosing methods"
        case {"op": "pin", "method": str(method)}:
            return lambda e: variants.pin(e, method), "pinning a method"
        case {"op": "vary", "method": str(method), "tag": str(tag)}:
            return lambda e: variants.vary(e, method, tag), "adding a variant"
        case {"op": "setting", "method": str(method), "name": str(name), "value": str(value)}:
            return lambda e: variants.with_setting(e, method, name, value), "changing a setting"
        case {"op": "seed", "value": str(value)}:
            return lambda e: replace(e, seed=SEED.parse(value)), "changing the seed"
        case {"op": "limit", "value": str(value)}:
            limit = LIMIT.parse(value)
            return lambda e: replace(e, limit=None if limit == "all" else limit), "changing a setting"
        case {"op": "model", "value": str(value)}:
            model = None if value.strip() in ("", DEFAULT_MODEL) else value.strip()
            return (
                lambda e: e if model == e.model else replace(e, model=model, revision=None),
                "choosing a model",
            )
        case {"op": "forget templates"}:
            return lambda e: replace(e, own_templates=()), "removing templates"
    raise InputError("That edit was not understood. Reload the page, and make it again.")
