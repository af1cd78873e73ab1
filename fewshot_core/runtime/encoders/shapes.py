"""Rounds the shapes of a GPU's batches, since CUDA records a graph and MPS compiles a kernel for each."""

from collections.abc import Sequence
from itertools import chain

import numpy as np
import torch
from torch import Tensor

from ..gpu.transfers import to_device

# Up to here a batch is limited by its launches and not by its arithmetic, so CUDA replays it as a graph.
SMALL_BATCH_TOKENS = 4096
LENGTH_STEP = 16


def rounded_up(size: int) -> int:
    """Round up to the next of 1, 2, 3, 4, 6, 8, 12, 16, 24 and so on."""
    power = 1 << (size - 1).bit_length()
    return power * 3 // 4 if size <= power * 3 // 4 else power


def rounded_down(size: int) -> int:
    """Round down to the nearest of 1, 2, 3, 4, 6, 8, 12, 16, 24 and so on."""
    power = 1 << (size.bit_length() - 1)
    return power * 3 // 2 if size >= power * 3 // 2 else power


def is_small(count: int, length: int) -> bool:
    """Return whether `count` sequences of this length are worth replaying as a graph."""
    return rounded_up(count) * _rounded_length(length) <= SMALL_BATCH_TOKENS


def padded_shape(lengths: Sequence[int], device: torch.device, most_tokens: int) -> tuple[int, int]:
    """Return the sequences and tokens of a padded batch. `most_tokens` is what the model has room for."""
    count = len(lengths)
    longest = max(lengths)
    if device.type == "cpu" or (device.type == "cuda" and not is_small(count, longest)):
        return count, longest
    return rounded_up(count), max(longest, min(_rounded_length(longest), most_tokens))


def as_padded_array(sequences: Sequence[Sequence[int]], padding: int, shape: tuple[int, int]) -> np.ndarray:
    """Return the sequences as rows of an array. Copies of the first fill any rows that are left."""
    lengths = np.array([len(sequence) for sequence in sequences])
    array = np.full(shape, padding, np.int64)
    is_real = np.arange(shape[1]) < lengths[:, None]
    array[: len(lengths)][is_real] = np.fromiter(chain.from_iterable(sequences), np.int64, lengths.sum())
    array[len(lengths) :] = array[0]
    return array


def padded(
    sequences: Sequence[Sequence[int]], padding: int, device: torch.device, most_tokens: int
) -> Tensor:
    """Return the sequences as one tensor on the device, (sequences or more, tokens)."""
    shape = padded_shape([len(sequence) for sequence in sequences], device, most_tokens)
    return to_device(as_padded_array(sequences, padding, shape), device)


def _rounded_length(length: int) -> int:
    return -(-length // LENGTH_STEP) * LENGTH_STEP
