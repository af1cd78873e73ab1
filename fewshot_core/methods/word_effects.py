"""Which words of a text speak for its label, found by leaving them out. It needs only a method's answers."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from ..core.rows import Row

# With the text itself, an explanation costs ten answers at most.
TRIALS = 9
_FIRST_PARTS = 4
_WORD = re.compile(r"[\u3040-\u9fff]|[^\W\u3040-\u9fff]+(?:['’-]\w+)*|[\U0001f300-\U0001faff]")


@dataclass(frozen=True)
class WordEffect:
    start: int
    end: int
    effect: float  # how far the label's log odds fall without it


def word_effects(
    answer: Callable[[list[Row]], np.ndarray], row: Row, probabilities: np.ndarray
) -> tuple[WordEffect, ...]:
    """Each word of a short text is left out in turn. A longer text is left out in parts, the part that
    matters most is halved again and again, and the words of a part share its effect.
    """
    words = [found.span() for found in _WORD.finditer(row.text)]
    label = int(probabilities.argmax())

    def effects_of(parts: Sequence[range]) -> list[float]:
        rows = [without(row, [(words[part[0]][0], words[part[-1]][1])]) for part in parts]
        return (_log_odds(probabilities[label]) - _log_odds(answer(rows)[:, label])).tolist()

    if not words:
        return ()
    count = len(words) if len(words) <= TRIALS else _FIRST_PARTS
    parts = [range(a, b) for a, b in pairwise(np.linspace(0, len(words), count + 1).round().astype(int))]
    effects = dict(zip(parts, effects_of(parts), strict=True))
    for _ in range(TRIALS - count if count < len(words) else 0):
        part = max((part for part in effects if len(part) > 1), key=lambda part: _interest(effects[part]))
        first, second = part[: len(part) // 2], part[len(part) // 2 :]
        (effects[first],) = effects_of([first])
        effects[second] = effects.pop(part) - effects[first]
    shares = sorted((index, effect / len(part)) for part, effect in effects.items() for index in part)
    return tuple(WordEffect(*words[index], share) for index, share in shares)


def without(row: Row, spans: Sequence[tuple[int, int]]) -> Row:
    text = row.text
    for start, end in sorted(spans, reverse=True):
        text = text[:start].removesuffix(" ") + text[end:]
    return Row.of({**row.as_dict(), "text": text.strip()})


def _interest(effect: float) -> float:
    return effect if effect > 0 else -effect / 2


def _log_odds(probability: np.ndarray) -> np.ndarray:
    return np.log(probability + 1e-6) - np.log(1 - probability + 1e-6)
