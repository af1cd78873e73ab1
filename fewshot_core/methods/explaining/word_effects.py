"""Measures word importances by leaving each word out. It needs only a method's answers."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from math import ceil

import numpy as np

from ...core.rows import Row

# A longer text is marked by sentence, and neighbouring sentences are joined to keep the trials this few.
MOST_WORDS = 64
MOST_SENTENCES = 40
_STRETCH_WORDS = 20
_WORD = re.compile(r"[\u3040-\u9fff]|[^\W\u3040-\u9fff]+(?:['’-]\w+)*|[\U0001f300-\U0001faff]")
_SENTENCE = re.compile(r"\S.*?(?:[.!?…؟।][\"'”’)]*(?=\s)|[。！？]+[”」]?|$)", re.MULTILINE)

Answer = Callable[[list[Row]], np.ndarray]


@dataclass(frozen=True, order=True)
class Span:
    """A range of characters in one field of a row."""

    field: str
    start: int
    end: int

    def text_in(self, row: Row) -> str:
        return (row.get(self.field) or "")[self.start : self.end]


def is_marked_by_word(text: str) -> bool:
    return len(_WORD.findall(text)) <= MOST_WORDS


def spans_to_measure(row: Row) -> list[Span]:
    """Return the words of each text, or the sentences of a long one. A whole text is never left out."""
    spans = []
    for field in ("text", "text_b"):
        text = row.get(field) or ""
        places = (
            [word.span() for word in _WORD.finditer(text)] if is_marked_by_word(text) else _sentences(text)
        )
        spans += [Span(field, start, end) for start, end in places if text[start:end] != text.strip()]
    return spans


def effects_of(answer: Answer, row: Row, probabilities: np.ndarray, spans: Sequence[Span]) -> np.ndarray:
    """Return (spans, classes): how far each class's log odds fall when that span alone is left out."""
    falls = _log_odds(probabilities) - _log_odds(answer([without(row, [span]) for span in spans]))
    return falls.round(4) + 0.0  # smaller ones are rounding errors, whose sign means nothing


def without(row: Row, spans: Sequence[Span]) -> Row:
    """Return `row` with these spans cut out, and no double space left behind."""
    fields = row.as_dict()
    for span in sorted(spans, reverse=True):
        text = fields[span.field]
        before = text[: span.start]
        after = text[span.end :]
        fields[span.field] = (before if after[:1].isalnum() else before.removesuffix(" ")) + after
    return Row.of(fields | {span.field: fields[span.field].strip() for span in spans})


def _sentences(text: str) -> list[tuple[int, int]]:
    places = [place for found in _SENTENCE.finditer(text) for place in _stretches(text, *found.span())]
    ends = np.linspace(0, len(places), min(len(places), MOST_SENTENCES) + 1).round().astype(int).tolist()
    return [(places[first][0], places[last - 1][1]) for first, last in pairwise(ends)]


def _stretches(text: str, start: int, end: int) -> list[tuple[int, int]]:
    """Return a sentence whole, or in pieces where a transcript or a list has no full stops."""
    words = [word.span() for word in _WORD.finditer(text, start, end)]
    if len(words) <= MOST_WORDS:
        return [(start, end)] if words else []
    ends = np.linspace(0, len(words), ceil(len(words) / _STRETCH_WORDS) + 1).round().astype(int).tolist()
    return [(words[first][0], words[last - 1][1]) for first, last in pairwise(ends)]


def _log_odds(probabilities: np.ndarray) -> np.ndarray:
    return np.log(probabilities + 1e-9) - np.log(1 - probabilities + 1e-9)
