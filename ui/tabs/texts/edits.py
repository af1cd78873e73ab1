"""Takes the edits in the page's outbox: each once, and in order."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from fewshot_core.app.analyses import variants
from fewshot_core.core.errors import InputError
from fewshot_core.evaluation.experiment import Experiment
from fewshot_core.methods.settings import SEED

from ...framework.visits import Visit
from ...framework.wiring import Wiring
from ..compare.settings import DEFAULT_MODEL, LIMIT

_Change = Callable[[Experiment], Experiment]
_PLACES = dict.fromkeys(("method", "pin", "vary"), "query")
_PLACES |= dict.fromkeys(("setting", "model", "seed", "limit"), "settings")


def connect_edits(wiring: Wiring) -> None:
    for op, where in _PLACES.items():
        wiring.command(op, _take, where)


def _take(visit: Visit, edit: dict[str, Any]) -> None:
    visit.workspace.edit(*_change(edit))


def _change(edit: dict[str, Any]) -> tuple[_Change, str]:
    """With its name for Undo."""
    match edit:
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
    raise InputError("That edit was not understood. Reload the page, and make it again.")
