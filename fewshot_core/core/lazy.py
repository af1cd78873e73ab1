"""A cached property without a lock, as Python has from 3.12.

In 3.11 one lock serves every instance. A thread that holds it while it waits for the device would block the
thread that has the device, for good.
"""

import functools
from contextlib import nullcontext
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from functools import cached_property as cached_property  # noqa: TID251
else:

    class cached_property(functools.cached_property):  # noqa: TID251
        def __init__(self, compute: Any) -> None:
            super().__init__(compute)
            self.lock = nullcontext()
