"""Recognises that a device has run out of memory, and says so plainly."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch

from ..core.errors import OutOfMemory

# All but CUDA's own allocator raise a plain RuntimeError.
_OUT_OF_MEMORY_PHRASES = (
    "out of memory",  # CUDA's driver, MPS
    "can't allocate memory",  # the CPU on Linux and macOS
    "not enough memory",  # the CPU on Windows
    "bad_alloc",
    "bad allocation",
    "status_alloc_failed",  # cuBLAS, cuDNN 8
    "allocation_failed",  # cuDNN 9
    "invalid buffer size",  # MPS, for one tensor that is too large
)


def is_out_of_memory(error: BaseException) -> bool:
    is_described = any(phrase in str(error).lower() for phrase in _OUT_OF_MEMORY_PHRASES)
    return is_described or isinstance(error, torch.OutOfMemoryError | MemoryError)


@contextmanager
def explaining_out_of_memory() -> Iterator[None]:
    """Turn any device's out-of-memory error inside the block into a message for the user."""
    try:
        yield
    except (RuntimeError, MemoryError) as error:
        if not is_out_of_memory(error):
            raise
        raise OutOfMemory from error
