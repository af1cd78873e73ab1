"""A quick guess at whether texts are in another language than English."""

import re
from collections.abc import Sequence

import chardet

from .clues import share, spread

# Three words, or a letter that is not Latin. Less is too little to tell a language by.
_TELLING = re.compile(r"[^\W\d_]\S*\s+[^\W\d_]\S*\s+[^\W\d_]|[^\W\d_\0-\u024f]")
_COMMON_WORD = re.compile("the|and|you|that|this|with|for|have|are|my|your|it|to|can|what")
_PLAINLY_ENGLISH = 0.1  # of the words. It spares loading chardet's models, which takes a second.


def language_hint(texts: Sequence[str]) -> bool:
    """True when the texts are plainly not English. Mixed or doubtful cases give False."""
    sample = [text[:300] for text in spread(texts, 40)]
    if share(map(_COMMON_WORD.fullmatch, " ".join(sample).lower().split())) > _PLAINLY_ENGLISH:
        return False
    return _is_foreign(" ".join(sample)) and share(map(_is_foreign, sample)) > 0.5


def _is_foreign(text: str) -> bool:
    language = chardet.detect(text.encode(errors="replace"))["language"] if _TELLING.search(text) else None
    return language not in ("en", None)
