"""Where a trained prompt or prefix starts from. Real words learn from few examples better than noise does."""

from collections.abc import Sequence
from itertools import cycle, islice

from ..settings import Setting

PROMPT_LENGTH = Setting("prompt_length", "Trained tokens", "whole", 1, 64)
# Saved classifiers depend on these.
_WORDS = ["Read", "the", "text", "and", "then", "answer", "."]


def soft_words(length: int) -> str:
    """Return real words that make at least `length` tokens."""
    return " ".join(islice(cycle(_WORDS), length))


def after_soft_words(templates: Sequence[str], length: int) -> list[str]:
    return [f"{soft_words(length)} {template}" for template in templates]
