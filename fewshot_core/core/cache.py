"""A least-recently-used cache that is bounded in bytes and safe to share between threads."""

import threading
from collections.abc import Hashable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from operator import itemgetter
from typing import Generic, TypeVar

from cachetools import LRUCache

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


class ByteCache(Generic[V]):
    """A cache of at most `max_bytes`, plus `passing_bytes` for what is put inside `passing_through`.

    With None for `passing_bytes`, everything goes into the main room. That suits what many texts share.
    """

    def __init__(self, max_bytes: int, passing_bytes: int | None = _PASSING_BYTES) -> None:
        self._entries: LRUCache[Hashable, tuple[V, int]] = LRUCache(max_bytes, itemgetter(1))
        self._passing = self._entries
        if passing_bytes is not None:
            self._passing = LRUCache(min(max_bytes, passing_bytes), itemgetter(1))
        self._lock = threading.Lock()

    def get(self, key: Hashable) -> V | None:
        with self._lock:
            found = self._entries.get(key) or self._passing.get(key)
        return found[0] if found else None

    def put(self, key: Hashable, value: V, size: int) -> None:
        """Store a value of `size` bytes. The newest entry always stays, even if it alone is too large."""
        with self._lock:
            entries = self._passing if _is_passing.get() else self._entries
            entries[key] = value, min(size + _ENTRY_OVERHEAD_BYTES, int(entries.maxsize))

    def clear(self) -> None:
        with self._lock:
            self._entries.clear()
            self._passing.clear()
