"""Tests that are no longer a random sample, because others from their set became examples.

People move the mistakes, so the tests that are left look better than fresh texts would. A session marks
them at once. A file of examples has no tests in it, so each moved row carries a fingerprint of those left.
"""

import hashlib
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace

from ..core.rows import Example, Origin, Row

COLUMN = "test_set_id"

_PREFIX = "t"
_SAMPLED = 6


def used_up(test: Example) -> Example:
    """Mark a test, or a random row that was skipped, as no longer part of a random sample."""
    if test.labels is None and test.origin is not Origin.RANDOM:
        return test
    return replace(test, origin=Origin.USED_UP)


def fingerprint(tests: Iterable[Row]) -> str:
    """Join the lowest digests of the tests' texts, which are a random sample of them in any order."""
    return "-".join([_PREFIX, *sorted(set(map(_digest, tests)))[:_SAMPLED]])


def stamped(example: Example, tests_left: str) -> Example:
    return replace(example, row=Row.of({**example.row.as_dict(), COLUMN: tests_left}))


def with_fingerprints(train: Sequence[Example], test: Sequence[Example]) -> tuple[Example, ...]:
    """Return the examples, each moved test among them stamped with the fingerprint of the tests left."""
    left = fingerprint(example.row for example in test if example.origin is Origin.USED_UP)
    return tuple(stamped(e, left) if e.origin is Origin.MOVED and _sample_in(e) is None else e for e in train)


def noted(
    train: Sequence[Example], test: Sequence[Example]
) -> tuple[tuple[Example, ...], tuple[Example, ...]]:
    """Return the examples and the tests, with the origins that moved rows and their fingerprints imply."""
    train = tuple(replace(e, origin=Origin.MOVED) if _sample_in(e) is not None else e for e in train)
    moved = [example for example in train if example.origin is Origin.MOVED]
    return train, tuple(map(used_up, test) if moved and _came_from(moved, test) else test)


def _came_from(moved: Sequence[Example], test: Sequence[Example]) -> bool:
    copies = Counter(example.row.key for example in test)
    if any(copies[example.row.key] == 1 for example in moved):  # a frequent text is in any sample
        return True
    digests = {_digest(example.row) for example in test}
    samples = filter(None, map(_sample_in, moved))
    return any(2 * len(digests.intersection(sample)) > len(sample) for sample in samples)


def _sample_in(example: Example) -> list[str] | None:
    prefix, *sample = (example.row.get(COLUMN) or "").split("-")
    return sample if prefix == _PREFIX else None


def _digest(row: Row) -> str:
    return hashlib.sha256("\n".join(row.key).encode("utf-8", "replace")).hexdigest()[:8]
