"""A variant is a method under other settings, named METHOD@TAG. Some tags stand for settings of their own."""

import re
from typing import Any

from ..core.errors import InputError
from ..methods.registry import base_of, method_named

# The rows of the KNN-C paper's ablation. "centred" is ours, and `fewshot benchmark` has it off elsewhere.
KNNC_ABLATIONS: dict[str, dict[str, Any]] = {
    "knn-c@no-ans": {"use_ans": False},
    "knn-c@no-fr": {"use_fr": False},
    "knn-c@no-ans-fr": {"use_ans": False, "use_fr": False},
    "knn-c@neighbours-only": {"use_ans": False, "use_fr": False, "use_lm": False},
    "knn-c@centred": {"center": True},
}


def named_variants(method: str) -> dict[str, dict[str, Any]]:
    declared = method_named(method).description.ablations
    theirs = {name: own for name, own in KNNC_ABLATIONS.items() if base_of(name) == method}
    return {f"{method}@{tag}": dict(own) for tag, own in declared.items()} | theirs


def settings_named_by(name: str) -> dict[str, Any]:
    """What its tag stands for, in any letter case. Any other tag is only a name."""
    known = {variant.lower(): own for variant, own in named_variants(base_of(name)).items()}
    return known.get(name.lower(), {})


def variant_name(typed: str) -> str:
    """A checked name. A tag that stands for settings may also follow a slash."""
    method, mark, tag = re.split("([@/]|$)", typed.strip(), maxsplit=1)
    name = method.lower() + (f"@{tag}" if mark else "")
    method_named(name)
    if mark == "/" and not settings_named_by(name):
        offered = ", ".join(named_variants(base_of(name))) or f"{base_of(name)}@TAG, with a --set of its own"
        raise InputError(f'There is no ablation "{typed}". Use {offered}.', "settings")
    return name
