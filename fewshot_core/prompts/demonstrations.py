"""Demonstration sets: one example per class, written out before the text."""

import hashlib
from collections import defaultdict
from collections.abc import Sequence

from ..core.rows import Example, Row

MAX_DEMO_SETS = 16


class Demonstrations:
    """Up to `count` sets, drawn without replacement until a class runs out.

    Each set takes the examples that hash lowest with its number. Unlike a shuffle, that does not depend
    on the order of the rows, and editing one example leaves the other sets, and their cached work, alone.
    """

    def __init__(self, examples: Sequence[Example], count: int, seed: int) -> None:
        self._seed = seed
        self._by_class: dict[str, list[Example]] = defaultdict(list)
        for example in sorted(set(examples)):
            self._by_class[example.label].append(example)
        count = min(count, max(map(len, self._by_class.values()), default=0))
        drawn = [self._draw(members, count) for members in self._by_class.values()]
        self.sets: tuple[tuple[Example, ...], ...] = tuple(
            tuple(sorted(members, key=lambda example: self._rank(number, example.label)))
            for number, members in enumerate(zip(*drawn, strict=True))
        )
        self._shown = {demo.row for members in self.sets for demo in members}

    def sets_for(self, row: Row) -> Sequence[tuple[Example, ...]]:
        """Return every set as it is shown before `row`."""
        if row not in self._shown:
            return self.sets
        return [self.for_row(number, row) for number in range(len(self.sets))]

    def for_row(self, number: int, row: Row) -> tuple[Example, ...]:
        """Return set `number` as it is shown before `row`, which is never its own demonstration."""
        if all(demo.row != row for demo in self.sets[number]):
            return self.sets[number]
        shown = (self._stand_in(number, demo) if demo.row == row else demo for demo in self.sets[number])
        return tuple(demo for demo in shown if demo is not None)

    def shown_in(self, number: int) -> set[Row]:
        """Return the rows that some prompt of set `number` shows: its own, and their stand-ins."""
        stand_ins = (self._stand_in(number, demo) for demo in self.sets[number])
        return {demo.row for demo in (*self.sets[number], *stand_ins) if demo}

    def _draw(self, members: list[Example], count: int) -> list[Example]:
        drawn: list[Example] = []
        unused: list[Example] = []
        for number in range(count):
            unused = unused or list(members)
            drawn.append(self._lowest(number, unused))
            unused.remove(drawn[-1])
        return drawn

    def _stand_in(self, number: int, demo: Example) -> Example | None:
        others = [other for other in self._by_class[demo.label] if other != demo]
        return self._lowest(number, others) if others else None

    def _lowest(self, number: int, members: list[Example]) -> Example:
        return min(members, key=lambda example: self._rank(number, example.row.fields))

    def _rank(self, number: int, content: object) -> bytes:
        return hashlib.blake2b(ascii((self._seed, number, content)).encode(), digest_size=8).digest()
