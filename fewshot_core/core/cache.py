"""A least-recently-used cache that is bounded in bytes and safe to share between threads."""

import threading
from collections.abc import Hashable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from itertools import islice
from typing import Generic, TypeVar

V = TypeVar("V")

_ENTRY_OVERHEAD_BYTES = 300
_PASSING_BYTES = 4 * 2**20
_FILL_AFTER_DROPPING = 0.99

_is_passing: ContextVar[bool] = ContextVar("is_passing", default=False)


@contextmanager
def passing_through() -> Iterator[None]:
    """Mark the block's texts as ones that will not come again, so that they push nothing else out."""
    token = _is_passing.set(True)
    try:
        yield
    finally:
        _is_passing.reset(token)


class _Room(Generic[V]):
    """Drops its least recently used entries when full.

    It is a plain dict in order of use, since cachetools and OrderedDict are too slow for every prompt.
    """

    def __init__(self, max_bytes: int) -> None:
        self._entries: dict[Hashable, tuple[V, int]] = {}
        self._max_bytes = max_bytes
        self._bytes = 0

    def __len__(self) -> int:
        return len(self._entries)

    def get(self, key: Hashable) -> V | None:
        if (entry := self._entries.pop(key, None)) is None:
            return None
        self._entries[key] = entry
        return entry[0]

    def put_all(self, entries: Iterable[tuple[Hashable, V, int]]) -> None:
        for key, value, size in entries:
            entry = value, size + _ENTRY_OVERHEAD_BYTES
            self._bytes += entry[1]
            # A prompt is slow to hash, and this hashes a new key only once.
            if self._entries.setdefault(key, entry) is not entry:
                self._bytes -= self._entries.pop(key)[1]
                self._entries[key] = entry
        if self._bytes > self._max_bytes:
            self._drop_oldest()

    def _drop_oldest(self) -> None:
        """Drop a little more than is needed, as finding a dict's first entry is slow after removals."""
        oldest = []
        for key, (_, size) in islice(self._entries.items(), len(self._entries) - 1):
            oldest.append(key)
            self._bytes -= size
            if self._bytes <= self._max_bytes * _FILL_AFTER_DROPPING:
                break
        for key in oldest:
            del self._entries[key]

    def clear(self) -> None:
        self._entries.clear()
        self._bytes = 0


class ByteCache(Generic[V]):
    """A cache of at most `max_bytes`, plus `passing_bytes` for what is put inside `passing_through`.

    With None for `passing_bytes`, everything goes into the main room. That suits what many texts share.
    """

    def __init__(self, max_bytes: int, passing_bytes: int | None = _PASSING_BYTES) -> None:
        self._main: _Room[V] = _Room(max_bytes)
        self._passing = self._main if passing_bytes is None else _Room(min(max_bytes, passing_bytes))
        self._lock = threading.Lock()

    def get(self, key: Hashable) -> V | None:
        return self.get_all([key])[0]

    def get_all(self, keys: Sequence[Hashable]) -> list[V | None]:
        """Return each key's value, or None where there is none."""
        values: list[V | None] = [None] * len(keys)
        with self._lock:
            for room in filter(None, (self._main, self._passing)):
                values = [
                    room.get(key) if value is None else value for key, value in zip(keys, values, strict=True)
                ]
        return values

    def put(self, key: Hashable, value: V, size: int) -> None:
        """Store a value of `size` bytes. The newest entry always stays, even if it alone is too large."""
        self.put_all([(key, value, size)])

    def put_all(self, entries: Iterable[tuple[Hashable, V, int]]) -> None:
        """Store each (key, value, size) as `put` does."""
        with self._lock:
            room = self._passing if _is_passing.get() else self._main
            room.put_all(entries)

    def clear(self) -> None:
        with self._lock:
            self._main.clear()
            self._passing.clear()
