"""A least-recently-used cache that is bounded in bytes and safe to share between threads."""

import threading
from collections.abc import Hashable
from operator import itemgetter
from typing import Generic, TypeVar

from cachetools import LRUCache

V = TypeVar("V")

_ENTRY_OVERHEAD_BYTES = 300


class ByteCache(Generic[V]):
    def __init__(self, max_bytes: int) -> None:
        self._entries: LRUCache[Hashable, tuple[V, int]] = LRUCache(max_bytes, itemgetter(1))
        self._lock = threading.Lock()

    def get(self, key: Hashable) -> V | None:
        with self._lock:
            return self._entries.get(key, (None, 0))[0]

    def put(self, key: Hashable, value: V, size: int) -> None:
        """The newest entry always stays, even when it alone is over the bound."""
        with self._lock:
            self._entries[key] = value, min(size + _ENTRY_OVERHEAD_BYTES, int(self._entries.maxsize))

    def clear(self) -> None:
        with self._lock:
            self._entries.clear()
