"""Brings the manifest of a method that an earlier release saved up to date. No other file knows them."""

from collections.abc import Mapping
from typing import Any

# What a manifest meant before it had these keys.
_MANIFEST_DEFAULTS: dict[str, Any] = {
    "multi_label": False,
    "answers_as_matrix": False,
    "descriptions": {},
    "note_kinds": {},
    "evidence": {},
    "traces": None,
}
_TUNED_METHODS = (
    "consprompt",
    "prompt-ft",
    "fine-tune",
    "supcon",
    "cp-tuning",
    "null-prompt",
    "perfect",
    "bitfit-mte",
    "prefix-tuning",
    "p-tuning",
)
# By method, what a fit did before it had these settings.
_SETTING_DEFAULTS: dict[str, dict[str, Any]] = {
    "blend": {"tuning_steps": 0},
    **{name: {"dropout": 0.0} for name in _TUNED_METHODS},
}


def upgraded(manifest: Mapping[str, Any]) -> dict[str, Any]:
    """Return `manifest` with every key of the current format, such that the fit keeps its answers."""
    current = {**_MANIFEST_DEFAULTS, "class_names": manifest["classes"], **manifest}
    # Formats 1 and 2 truncated long texts, and format 1 recorded no version or precision.
    current["origin"] = {"whole_texts": False, **manifest.get("origin", {})}
    current["settings"] = {**_SETTING_DEFAULTS.get(manifest["method"], {}), **manifest["settings"]}
    if manifest["format"] <= 3:  # its off-topic check keeps working as it did
        current["evidence"] = {**current["evidence"], "check": 1}
    return current
