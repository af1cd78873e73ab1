"""A least-recently-used cache that is bounded in bytes and safe to share between threads."""

import threading
from collections import OrderedDict
from collections.abc import Hashable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Generic, TypeVar

V = TypeVar("V")

_ENTRY_OVERHEAD_BYTES = 300
_PASSING_BYTES = 4 * 2**20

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
    """Drops its least recently used entries when full. cachetools is too slow to call for every prompt."""

    def __init__(self, max_bytes: int) -> None:
        self._entries: OrderedDict[Hashable, tuple[V, int]] = OrderedDict()
        self._max_bytes = max_bytes
        self._bytes = 0

    def get(self, key: Hashable) -> V | None:
        if not self._entries or (entry := self._entries.get(key)) is None:
            return None
        self._entries.move_to_end(key)
        return entry[0]

    def put(self, key: Hashable, value: V, size: int) -> None:
        if (replaced := self._entries.pop(key, None)) is not None:
            self._bytes -= replaced[1]
        self._bytes += size
        while self._bytes > self._max_bytes and self._entries:
            _, (_, freed) = self._entries.popitem(last=False)
            self._bytes -= freed
        self._entries[key] = value, size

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
        with self._lock:
            found = self._main.get(key)
            return self._passing.get(key) if found is None else found

    def put(self, key: Hashable, value: V, size: int) -> None:
        """Store a value of `size` bytes. The newest entry always stays, even if it alone is too large."""
        with self._lock:
            room = self._passing if _is_passing.get() else self._main
            room.put(key, value, size + _ENTRY_OVERHEAD_BYTES)

    def clear(self) -> None:
        with self._lock:
            self._main.clear()
            self._passing.clear()
