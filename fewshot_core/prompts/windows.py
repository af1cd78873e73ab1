"""Long texts are read in windows, and the windows' results are pooled. Nothing here needs a model."""

import math
import re
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from itertools import pairwise
from typing import TypeVar

import numpy as np

from ..core.progress import span

Item = TypeVar("Item")
Window = TypeVar("Window")
Span = tuple[int, int]  # of characters

# Saved classifiers depend on where windows end: on this share, on the pattern and on `split_text`.
_LEEWAY = 1 / 16  # of a window, by which its end may move to that of a sentence
_SENTENCE_END = re.compile(r"[.!?…؟।][\"')”’]?\s\Z|[。！？].\Z|\n.?\Z", re.DOTALL)
_WINDOWS_AT_ONCE = 512


def split_text(text: str, token_ends: Sequence[int], limit: int) -> list[Span]:
    """Split a text into about equal windows of at most `limit` tokens.

    `token_ends` is the character at which each token of `text` ends. A text that fits is one window.
    """
    if len(token_ends) <= limit:
        return [(0, len(text))]
    leeway = int(limit * _LEEWAY)
    count = math.ceil(len(token_ends) / (limit - 2 * leeway))
    evenly = (number * len(token_ends) // count for number in range(1, count))
    cuts = {_best_cut(text, token_ends, last - 1, leeway) for last in evenly}
    return list(pairwise(sorted({0, *cuts, len(text)})))


def _best_cut(text: str, token_ends: Sequence[int], token: int, leeway: int) -> int:
    """Return a character near the end of `token`: after a sentence, or failing that after a word."""

    def merit(candidate: int) -> tuple[bool, bool, int]:
        end = token_ends[candidate]
        around = text[max(0, end - 2) : end + 1]
        return bool(_SENTENCE_END.search(around)), around[-1:].isspace(), -abs(candidate - token)

    return token_ends[max(range(token - leeway, token + leeway + 1), key=merit)]


def side_by_side(texts: Sequence[Sequence[Window]]) -> list[tuple[Window, ...]]:
    """Pair up the windows of a row's several texts in step. A shorter text's windows repeat.

    Every combination would take the square of the time.
    """
    count = max(map(len, texts))
    return [tuple(own[step * len(own) // count] for own in texts) for step in range(count)]


def average(results: np.ndarray) -> np.ndarray:
    return results.mean(axis=0)


def direction(vectors: np.ndarray) -> np.ndarray:
    """Return the vectors' mean, scaled to length 1."""
    total = vectors.sum(axis=0)
    return total / max(np.linalg.norm(total), np.float32(1e-12))


def read_pooled(
    items: Sequence[Item],
    windows_of: Callable[[Item], Sequence[Window]],
    read: Callable[[list[Window]], np.ndarray],
    pool: Callable[[np.ndarray], np.ndarray] = average,
) -> np.ndarray:
    """Return one result for each item, pooled from its windows. Only so many windows are held at once."""
    pooled: list[np.ndarray] = []
    waiting: list[Window] = []
    ends: list[int] = []
    for done, item in enumerate(items, 1):
        waiting += windows_of(item)
        ends.append(len(waiting))
        if done < len(items) and len(waiting) - len(ends) < _WINDOWS_AT_ONCE:
            continue
        is_all = len(ends) == len(items)
        with nullcontext() if is_all else span((done - len(ends)) / len(items), done / len(items)):
            results = read(waiting)
        if len(waiting) > len(ends):
            results = np.stack(
                [own[0] if len(own) == 1 else pool(own) for own in np.split(results, ends[:-1])]
            )
        if is_all:
            return results
        pooled.append(results)
        waiting = []
        ends = []
    return np.concatenate(pooled)
