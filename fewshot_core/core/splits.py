"""Seeded ways to divide examples. Each keeps the rows in their given order."""

import random
from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import TypeVar

from .rows import Example

T = TypeVar("T")
Examples = tuple[Example, ...]
_Key = tuple[str, str]


def draw_shots(examples: Sequence[Example], shots: int, seed: int) -> tuple[Examples, Examples]:
    """Up to `shots` examples of each class, and the rest.

    With several labels a text, rows are drawn until each label has `shots`, so common ones get more.
    """
    rng, drawn = random.Random(seed), set[int]()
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
    """A random sample, never the first rows: some files are sorted by label."""
    if limit is None or limit >= len(rows):
        return tuple(rows)
    return tuple(rows[index] for index in sorted(random.Random(seed).sample(range(len(rows)), limit)))


def assign_folds(examples: Sequence[Example], folds: int, seed: int) -> list[int]:
    """Each example's fold, stratified by class. Copies of one text share a fold, so that none leaks."""
    firsts: dict[_Key, Example] = {}
    for example in sorted(examples, key=lambda e: (e.label, e.row.text, e.row.text_b or "")):
        firsts.setdefault(example.row.key, example)
    distinct, rng = list(firsts.values()), random.Random(seed)
    if _has_several(distinct):
        places = _spread(distinct, folds, rng)
    else:
        dealt = [i for members in _members(distinct).values() for i in rng.sample(members, len(members))]
        places = {index: position % folds for position, index in enumerate(dealt)}
    fold_of = {key: places[index] for index, key in enumerate(firsts)}
    return [fold_of[example.row.key] for example in examples]


def _spread(examples: Sequence[Example], folds: int, rng: random.Random) -> dict[int, int]:
    """Iterative stratification: rare labels go first, each text to the fold that has least of its label."""
    places: dict[int, int] = {}
    counts, sizes = [Counter[str]() for _ in range(folds)], [0] * folds
    for label, members in _rarest_first(examples):
        for index in rng.sample(members, len(members)):
            if index not in places:
                labels = examples[index].labels or ("",)
                needs = [
                    (own[label], sum(own[other] for other in labels), size)
                    for own, size in zip(counts, sizes, strict=True)
                ]
                fold = places[index] = needs.index(min(needs))
                counts[fold].update(labels)
                sizes[fold] += 1
    return places


def _has_several(examples: Sequence[Example]) -> bool:
    return any(len(example.labels or ()) > 1 for example in examples)


def _members(examples: Sequence[Example]) -> dict[str, list[int]]:
    """Positions by label. The examples without any are under ""."""
    members = defaultdict(list)
    for index, example in enumerate(examples):
        for label in example.labels or ("",):
            members[label].append(index)
    return members


def _rarest_first(examples: Sequence[Example]) -> list[tuple[str, list[int]]]:
    return sorted(_members(examples).items(), key=lambda item: (len(item[1]), item[0]))
