"""Limits what a hosted server's visitors may do. On one's own machine there are no limits."""

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from ..core.addresses import is_loopback
from ..core.errors import InputError, ModelError
from ..core.resources import flag
from ..evaluation.experiment import Experiment
from ..methods.planning import ENGLISH_SENTENCE_MODEL
from ..methods.registry import method_named
from ..readers.language import ENGLISH
from ..runtime import full_name
from ..runtime.languages import (
    MULTILINGUAL_MODEL,
    MULTILINGUAL_SENTENCE_MODEL,
    listed_models,
    offers_multilingual,
)
from ..runtime.text_vectors import SMALL_SENTENCE_MODEL

_STORAGE_MEGABYTES = 10_000
_REVISION = re.compile(r"(folder-)?[0-9a-f]+")
SUGGESTED_MODELS = (
    "FacebookAI/roberta-base",
    "FacebookAI/roberta-large",
    "distilbert/distilroberta-base",
    MULTILINGUAL_MODEL,
    "google-bert/bert-base-uncased",
    "answerdotai/ModernBERT-base",
)


@dataclass(frozen=True)
class Policy:
    """The models, settings and storage that a server offers."""

    hosted: bool = False
    model: str | None = None  # None is the device's default
    other_models: tuple[str, ...] = SUGGESTED_MODELS
    max_stored_bytes: int | None = None
    is_model_named: bool = True  # else `model` is merely the first of a host's list

    @classmethod
    def for_host(cls, host: str, model: str | None = None) -> "Policy":
        """Read the policy from the environment. On any address but loopback, the server counts as hosted."""
        hosted = flag("FEWSHOT_HOSTED") or not is_loopback(host) or bool(os.environ.get("SPACE_ID"))
        listed = listed_models()
        named = model or os.environ.get("FEWSHOT_MODEL")
        default = full_name(named) if named else next(iter(listed), None)
        others = listed or (() if hosted else SUGGESTED_MODELS)
        if not (others or named):
            others = (MULTILINGUAL_MODEL,)  # the default for other languages
        return cls(hosted, default, others, _storage_limit() if hosted else None, bool(named))

    def wanted_model(self, experiment: Experiment) -> tuple[str | None, str | None]:
        """Return the name and revision to load. If the user named no model, the texts' language decides."""
        if experiment.model is None or experiment.setup.model_is_default:
            may_switch = MULTILINGUAL_MODEL in self.other_models and not (self.model and self.is_model_named)
            default = MULTILINGUAL_MODEL if may_switch and experiment.language != ENGLISH else self.model
            if (default == MULTILINGUAL_MODEL) != (experiment.model == MULTILINGUAL_MODEL):
                return default, None
        return experiment.model, experiment.revision

    def check_model(self, model: object, default: str | None) -> None:
        """Refuse a model that the host does not offer. `default` names the device's default model."""
        allowed = [name for name in dict.fromkeys([self.model or default, *self.other_models]) if name]
        if self.hosted and model is not None and model not in allowed:
            raise ModelError(f"That model is not offered here. Choose {' or '.join(allowed)}.")

    def check_settings(self, method: str, settings: Mapping[str, Any]) -> None:
        """Refuse a visitor's settings that copy the whole model, or name another that could be a path."""
        if self.hosted and settings.get("preset") == "paper":
            raise InputError(
                "The paper preset takes more memory than is offered here. Use quick.", "settings"
            )
        revisions = (value for name, value in settings.items() if name.endswith("revision"))
        if self.hosted and not all(value is None or _REVISION.fullmatch(str(value)) for value in revisions):
            raise ModelError("That is not a model's revision. Choose the model again.")
        kind = method_named(method)
        defaults = kind.defaults()
        for setting in kind.description.settings:
            default = defaults[setting.name]
            # A fit and a pinned variant name the model that "auto" turned out to be.
            allowed = (default, *self._sentence_models) if default == "auto" else (default,)
            if self.hosted and setting.kind == "model" and settings.get(setting.name, default) not in allowed:
                raise ModelError(f"The {setting.title.lower()} cannot be changed here.", "settings")

    @property
    def _sentence_models(self) -> tuple[str, ...]:
        english = ENGLISH_SENTENCE_MODEL, SMALL_SENTENCE_MODEL
        return (*english, MULTILINGUAL_SENTENCE_MODEL) if offers_multilingual() else english


def _storage_limit() -> int:
    """Return how many bytes a hosted server may store."""
    megabytes = os.environ.get("FEWSHOT_STORAGE_MB") or str(_STORAGE_MEGABYTES)
    if not megabytes.isdecimal() or not int(megabytes):
        raise InputError(f'FEWSHOT_STORAGE_MB is "{megabytes}". Unset it, or use a whole number from 1 up.')
    return int(megabytes) * 10**6
