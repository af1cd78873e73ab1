"""A least-recently-used cache that is bounded in bytes and safe to share between threads."""

import threading
from collections import OrderedDict
from collections.abc import Hashable
from typing import Generic, TypeVar

V = TypeVar("V")

_ENTRY_OVERHEAD_BYTES = 300


class ByteCache(Generic[V]):
    def __init__(self, max_bytes: int) -> None:
        self.max_bytes = max_bytes
        self.used_bytes = 0
        self._entries: OrderedDict[Hashable, tuple[V, int]] = OrderedDict()
        self._lock = threading.Lock()

    def get(self, key: Hashable) -> V | None:
        with self._lock:
            if key not in self._entries:
                return None
            self._entries.move_to_end(key)
            return self._entries[key][0]

    def put(self, key: Hashable, value: V, size: int) -> None:
        """Store `value`. The newest entry always stays, even when it alone is over the bound."""
        with self._lock:
            if key in self._entries:
                self.used_bytes -= self._entries.pop(key)[1]
            self._entries[key] = (value, size + _ENTRY_OVERHEAD_BYTES)
            self.used_bytes += size + _ENTRY_OVERHEAD_BYTES
            while self.used_bytes > self.max_bytes and len(self._entries) > 1:
                self.used_bytes -= self._entries.popitem(last=False)[1][1]

    def clear(self) -> None:
        with self._lock:
            self._entries.clear()
            self.used_bytes = 0
