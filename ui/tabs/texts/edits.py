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

from ...framework import markup
from ...framework.visits import Visit
from ...framework.wiring import Updates, Wiring
from ..compare.settings import DEFAULT_MODEL, LIMIT
from .corrections import note_near_misses

_Change = Callable[[Experiment], Experiment]
# Where an edit's refusal shows, if not by the table.
_PLACES = {"group": "pool", "words": "words", "method": "query", "pin": "query", "vary": "query"}
_PLACES |= dict.fromkeys(("setting", "model", "seed", "limit"), "settings")


def take_edits(wiring: Wiring, visit: Visit, payload: dict[str, Any]) -> Updates | None:
    """The page sends all that it has not seen taken, so an edit may come several times."""
    before = _in_fields(visit.workspace.experiment)
    with visit.lock:
        for edit in payload["outbox"]:
            if edit["number"] <= visit.taken:
                continue
            where = _PLACES.get(edit.get("op"), "table")
            visit.messages.pop(where, None)
            visit.messages.pop("arrival", None)
            try:
                _take(visit, edit)
            except InputError as error:
                visit.messages[where] = markup.message(str(error), "error")
                visit.refused_edits.append(edit["number"])
            visit.taken = edit["number"]
    return None if before == _in_fields(visit.workspace.experiment) else wiring.fill(visit)


def _in_fields(experiment: Experiment) -> object:
    """What Gradio's own controls show."""
    return experiment.templates, experiment.own_templates, experiment.fields, experiment.classes


def _take(visit: Visit, edit: dict[str, Any]) -> None:
    if edit.get("at") not in visit.addresses:
        raise InputError(
            f'An edit was meant for another session, and was not made: "{edit.get("value", "")}".'
        )
    if edit.get("op") == "undo":
        visit.workspace.undo()
    else:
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
