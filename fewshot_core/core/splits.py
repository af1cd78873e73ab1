"""Seeded ways to divide examples. Each keeps the rows in their given order."""

import random
from collections import defaultdict
from collections.abc import Sequence
from typing import TypeVar

from .rows import Example

T = TypeVar("T")
Examples = tuple[Example, ...]


def draw_shots(examples: Sequence[Example], shots: int, seed: int) -> tuple[Examples, Examples]:
    """Up to `shots` examples of each class, and the rest."""
    by_class: dict[str, list[int]] = defaultdict(list)
    for index, example in enumerate(examples):
        by_class[example.label].append(index)
    rng = random.Random(seed)
    drawn = {
        i for _, members in sorted(by_class.items()) for i in rng.sample(members, min(shots, len(members)))
    }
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
    texts = [(example.row.text, example.row.text_b or "") for example in examples]
    by_class: dict[str, list[tuple[str, str]]] = defaultdict(list)
    seen = set()
    for label, text in sorted(zip((example.label for example in examples), texts, strict=True)):
        if text not in seen:
            seen.add(text)
            by_class[label].append(text)
    rng = random.Random(seed)
    dealt = [text for members in by_class.values() for text in rng.sample(members, len(members))]
    fold_of = {text: position % folds for position, text in enumerate(dealt)}
    return [fold_of[text] for text in texts]
