"""Keeps a GPU's shapes few. cuDNN plans, and MPS compiles and keeps, a kernel for each that it meets."""

from collections.abc import Sequence

import torch
from torch import Tensor

FEWEST_TOKENS = 32


def rounded_up(size: int, least: int = 1) -> int:
    """To the next of 1, 2, 3, 4, 6, 8, 12, 16, 24 and so on."""
    size = max(size, least)
    power = 1 << (size - 1).bit_length()
    return power * 3 // 4 if size <= power * 3 // 4 else power


def padded(sequences: Sequence[Sequence[int]], padding: int, device: torch.device, longest: int) -> Tensor:
    """(sequences or more, tokens). On a GPU, copies of the first fill the batch to a rounded size.

    Rounding stops at `longest`, which is what the model has positions for.
    """
    count, length = len(sequences), max(map(len, sequences))
    if device.type != "cpu":
        count = rounded_up(count)
        length = max(length, min(rounded_up(length, FEWEST_TOKENS), longest))
    rows = [[*sequence, *[padding] * (length - len(sequence))] for sequence in sequences]
    return torch.tensor(rows + rows[:1] * (count - len(rows)), device=device)
