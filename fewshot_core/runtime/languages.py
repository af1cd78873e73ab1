"""Which models read which languages, and those that are taken for texts that are not English."""

import os
from collections.abc import Mapping
from typing import Any

from ..readers.language import ENGLISH
from . import full_name

MULTILINGUAL_MODEL = "FacebookAI/xlm-roberta-base"
MULTILINGUAL_SENTENCE_MODEL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
# A config names no language, but models made from these keep their vocabulary: RoBERTa, BERT uncased and
# cased, ModernBERT, MPNet and DeBERTa v3.
_ENGLISH_VOCABULARIES = (50265, 30522, 28996, 50368, 30527, 128100)


def knows_only_english(config: Mapping[str, Any]) -> bool:
    return config.get("vocab_size") in _ENGLISH_VOCABULARIES


def listed_models() -> tuple[str, ...]:
    """Return the models that a host allows, or none where there is no such list."""
    return tuple(full_name(name) for name in os.environ.get("FEWSHOT_MODELS", "").split(",") if name.strip())


def offers_multilingual() -> bool:
    return MULTILINGUAL_MODEL in (listed_models() or [MULTILINGUAL_MODEL])


def calls_for_multilingual(language: str) -> bool:
    """Return whether texts in `language` get the multilingual models, which a host may rule out."""
    return language != ENGLISH and offers_multilingual()


def prompt_language(language: str, model: str | None) -> str:
    """Return the default prompt's language. With a model that the user chose, it is English."""
    is_multilingual = calls_for_multilingual(language) if model is None else model == MULTILINGUAL_MODEL
    return language if is_multilingual else ENGLISH
