"""Seeded ways to divide examples. Each keeps the rows in their given order."""

import random
from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import TypeVar

import numpy as np

from .rows import Example

T = TypeVar("T")
Examples = tuple[Example, ...]
_Key = tuple[str, str]


def draw_shots(examples: Sequence[Example], shots: int, seed: int) -> tuple[Examples, Examples]:
    """Return up to `shots` random examples of each class, and the examples that are left.

    With several labels a text, rows are drawn until each label has `shots`, so common ones get more.
    """
    rng = random.Random(seed)
    drawn: set[int] = set()
    classes = _rarest_first(examples) if _has_several(examples) else sorted(_members(examples).items())
    for _, members in classes:
        left = [index for index in members if index not in drawn]
        lacking = max(0, shots - (len(members) - len(left)))
        drawn.update(rng.sample(left, min(lacking, len(left))))
    return (
        tuple(example for index, example in enumerate(examples) if index in drawn),
        tuple(example for index, example in enumerate(examples) if index not in drawn),
    )


def sample_rows(rows: Sequence[T], limit: int | None, seed: int) -> tuple[T, ...]:
    """Return a random sample of at most `limit` rows. The first rows would not do: files may be sorted."""
    if limit is None or limit >= len(rows):
        return tuple(rows)
    return tuple(rows[index] for index in sorted(random.Random(seed).sample(range(len(rows)), limit)))


def assign_folds(examples: Sequence[Example], folds: int, seed: int) -> list[int]:
    """Return each example's fold, stratified by class. Copies of a text share a fold, so none leaks."""
    firsts: dict[_Key, Example] = {}
    for example in sorted(examples, key=lambda e: (e.label, e.row.text, e.row.text_b or "")):
        firsts.setdefault(example.row.key, example)
    distinct = list(firsts.values())
    rng = random.Random(seed)
    if _has_several(distinct):
        places = _spread(distinct, folds, rng)
    else:
        dealt = [i for members in _members(distinct).values() for i in rng.sample(members, len(members))]
        places = {index: position % folds for position, index in enumerate(dealt)}
    fold_of = {key: places[index] for index, key in enumerate(firsts)}
    return [fold_of[example.row.key] for example in examples]


def by_turns(targets: np.ndarray) -> np.ndarray:
    """Return the positions of every class's first example, then of every class's second, and so on."""
    order = np.argsort(targets, kind="stable")
    turns = np.arange(len(targets)) - np.searchsorted(targets[order], targets[order])
    return order[np.argsort(turns, kind="stable")]


def _spread(examples: Sequence[Example], folds: int, rng: random.Random) -> dict[int, int]:
    """Return each example's fold by iterative stratification.

    Rare labels go first, and each text goes to the fold that has least of its label.
    """
    places: dict[int, int] = {}
    counts = [Counter[str]() for _ in range(folds)]
    sizes = [0] * folds
    for label, members in _rarest_first(examples):
        for index in rng.sample(members, len(members)):
            if index not in places:
                labels = examples[index].labels or ("",)
                needs = [
                    (own[label], sum(own[other] for other in labels), size)
                    for own, size in zip(counts, sizes, strict=True)
                ]
                fold = needs.index(min(needs))
                places[index] = fold
                counts[fold].update(labels)
                sizes[fold] += 1
    return places


def _has_several(examples: Sequence[Example]) -> bool:
    return any(len(example.labels or ()) > 1 for example in examples)


def _members(examples: Sequence[Example]) -> dict[str, list[int]]:
    """Return the examples' positions by label. Those without any are under ""."""
    members = defaultdict(list)
    for index, example in enumerate(examples):
        for label in example.labels or ("",):
            members[label].append(index)
    return members


def _rarest_first(examples: Sequence[Example]) -> list[tuple[str, list[int]]]:
    return sorted(_members(examples).items(), key=lambda item: (len(item[1]), item[0]))
