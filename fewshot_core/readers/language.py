"""Identifies the language of texts. Whatever is too short or doubtful counts as English."""

import re
import zlib
from collections.abc import Iterable
from functools import cache
from heapq import nsmallest
from math import exp
from typing import Any

from .clues import share

ENGLISH = "en"
MIXED = "mul"

_CHARACTERS = 1_000  # of a text, which tell as much as the whole
_SAMPLE = 200
_MINORITY = 0.2  # of the texts: from here on, its other languages count
_ODDS = exp(5)  # against English. Chosen on training rows: see docs/measurements/languages.md
_NO_LANGUAGE = "zxx"
_FIRST_IDEOGRAPH = "\u4e00"

_WORD = re.compile(r"[^\W\d_]+")
_NOT_PROSE = re.compile(r"(?<!\S)(?:https?://|www\.|[@#]|[^\s@]+@)[!-~]+")
_NOT_LATIN = re.compile(r"[^\W\d_\0-\u02ff\u1e00-\u1eff]")
# Frequent in English and rare elsewhere. They spare most texts the model, which takes a second to load.
_ENGLISH_WORDS = """the and you that this with have are my your it its can what how not from they would there
    please where when why which who were been about she his their our does did could should very really
    just but get got like need want add new one out some any now good great if up than too much thanks"""
_PLAINLY_ENGLISH = frozenset(_ENGLISH_WORDS.split())
_ALSO_ENGLISH = frozenset(("of", "to", "for", "on", "at", "by"))  # and Dutch, Danish or Polish
_NAMES = """ar:Arabic bg:Bulgarian bn:Bengali ca:Catalan cs:Czech da:Danish de:German el:Greek en:English
    es:Spanish fa:Persian fi:Finnish fr:French he:Hebrew hi:Hindi hr:Croatian hu:Hungarian id:Indonesian
    it:Italian ja:Japanese ko:Korean ms:Malay nl:Dutch no:Norwegian pl:Polish pt:Portuguese ro:Romanian
    ru:Russian sk:Slovak sr:Serbian sv:Swedish sw:Swahili ta:Tamil th:Thai tl:Tagalog tr:Turkish
    uk:Ukrainian ur:Urdu vi:Vietnamese zh:Chinese"""


def language_of(text: str) -> str:
    """Return a text's ISO 639-1 code, which is "en" unless it is clearly in another language."""
    prose = _prose(text)
    return ENGLISH if _is_plainly_english(prose) else _identified(prose)


def main_language(texts: Iterable[str]) -> str:
    """Return the texts' language code, or "mul" if a fifth or more are in other languages."""
    sample = [prose for prose in map(_prose, nsmallest(_SAMPLE, texts, _shuffled)) if _WORD.search(prose)]
    unsure = [prose for prose in sample if not _is_plainly_english(prose)]
    if not unsure or len(unsure) < _MINORITY * len(sample):
        return ENGLISH
    foreign = {prose: code for prose in unsure if (code := _identified(prose)) != ENGLISH}
    if sum(prose in foreign for prose in unsure) < _MINORITY * len(sample):
        # Answers of a word or two say little apart, and enough together.
        return _identified(" ".join(dict.fromkeys(unsure))) if len(unsure) == len(sample) else ENGLISH
    main = _identified(" ".join(foreign))
    has_english = len(sample) - len(unsure) >= _MINORITY * len(sample)
    has_others = share(code == main for code in foreign.values()) < 0.7  # neighbours are often confused
    return MIXED if has_english or has_others else main


def language_name(code: str) -> str:
    """Return the language's name, for messages."""
    names = dict(pair.split(":") for pair in _NAMES.split()) | {MIXED: "several languages"}
    return names.get(code, f'the language "{code}"')


def _shuffled(text: str) -> tuple[int, str]:
    """Return a sort key that shuffles texts, whatever their own order."""
    return zlib.crc32(text[:_CHARACTERS].encode(errors="replace")), text


def _prose(text: str) -> str:
    return _NOT_PROSE.sub(" ", text[:_CHARACTERS]).lower()


def _is_in_another_script(prose: str) -> bool:
    """Return whether a text is mostly not in Latin letters. A single letter may be a symbol."""
    letters = [] if prose.isascii() else _NOT_LATIN.findall(prose)
    is_writing = len(set(letters)) > 1 or any(letter >= _FIRST_IDEOGRAPH for letter in letters)
    return is_writing and 2 * len(letters) > sum(map(len, _WORD.findall(prose)))


def _is_plainly_english(prose: str) -> bool:
    words = _WORD.findall(prose)
    if _PLAINLY_ENGLISH.isdisjoint(words) or _is_in_another_script(prose):
        return False
    return share(word in _PLAINLY_ENGLISH or word in _ALSO_ENGLISH for word in words) >= 0.1


def _identified(prose: str) -> str:
    is_other_script = _is_in_another_script(prose)
    if not is_other_script and len(_WORD.findall(prose)) < 2:
        return ENGLISH
    # The longer codes are dialects and creoles, which short texts in their parent language pass for.
    chances = {code: p for code, p in _identifier().rank(prose) if len(code) == 2 or code == _NO_LANGUAGE}
    best = next(iter(chances))
    is_clear = is_other_script or chances[best] > _ODDS * chances[ENGLISH]
    return best if is_clear and best != _NO_LANGUAGE else ENGLISH


@cache
def _identifier() -> Any:
    from py3langid.langid import MODEL_FILE, LanguageIdentifier

    return LanguageIdentifier.from_model_file(MODEL_FILE, norm_probs=True)
