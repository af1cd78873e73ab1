"""Names of variants. A variant is a method with other settings, and is called METHOD@TAG.

Some tags, such as the "no-fr" in knn-c@no-fr, stand for settings. Any other tag is only a name.
"""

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
    """Return the settings of each of the method's predefined variants, by the variant's name."""
    ablations = method_named(method).description.ablations
    declared = {f"{method}@{tag}": dict(settings) for tag, settings in ablations.items()}
    from_paper = {name: settings for name, settings in KNNC_ABLATIONS.items() if base_of(name) == method}
    return declared | from_paper


def settings_named_by(name: str) -> dict[str, Any]:
    """Return the settings that a variant's tag stands for, in any letter case, or {} if it has none."""
    known = {variant.lower(): own for variant, own in named_variants(base_of(name)).items()}
    return known.get(name.lower(), {})


def variant_name(typed: str) -> str:
    """Return a typed name with its method in lower case. Raise `InputError` if there is no such method."""
    method, at_sign, tag = typed.strip().partition("@")
    if "/" in method:
        raise InputError(f'There is no method "{typed}". A variant is written as knn-c@no-fr.', "settings")
    name = method.lower() + at_sign + tag
    method_named(name)
    return name
