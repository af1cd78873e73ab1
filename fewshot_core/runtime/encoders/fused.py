"""The rounding around an 8-bit product, compiled by numba so that each row is read from memory once.

The operations and their order are those of `EightBitLinear`'s plain way, so the results agree to the bit.
"""

import numpy as np
from numba import njit

_ALL_BUT_SIGN = 0x7FFFFFFF


@njit("i4(i4)", cache=True)
def _ordered(bits: np.int32) -> np.int32:
    """Map a float's bits to an integer of the same order, or back. Only integers' extremes vectorise."""
    return np.int32(bits ^ ((bits >> 31) & _ALL_BUT_SIGN))


@njit("(f4[:, ::1], f4[::1], f4[::1], b1)", cache=True, nogil=True, error_model="numpy")
def round_rows(
    x: np.ndarray, gain: np.ndarray, shift: np.ndarray, is_one_sided: bool
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return `x` (tokens, inputs) rounded to 8-bit levels, and each row's step and middle."""
    levels = np.empty(x.shape, np.uint8)
    steps = np.empty(len(x), np.float32)
    middles = np.empty(len(x), np.float32)
    values = np.empty(x.shape[1], np.float32)
    bits = values.view(np.int32)
    for row in range(len(x)):
        for column in range(len(values)):
            values[column] = x[row, column] * gain[column] + shift[column]
        lowest = highest = _ordered(bits[0])
        for column in range(len(values)):
            lowest = min(lowest, _ordered(bits[column]))
            highest = max(highest, _ordered(bits[column]))
        low = np.int32(_ordered(lowest)).view(np.float32)
        high = np.int32(_ordered(highest)).view(np.float32)
        half_range = (high - low) / np.float32(2) if is_one_sided else max(high, -low)
        step = max(half_range, np.float32(1e-6)) / np.float32(127)
        middle = np.rint((high + low) / (np.float32(2) * step)) if is_one_sided else np.float32(0)
        offset = np.float32(128.5) - middle
        for column in range(len(values)):
            level = np.int32(values[column] / step + offset)
            levels[row, column] = min(max(level, np.int32(0)), np.int32(255))
        steps[row] = step
        middles[row] = middle
    return levels, steps, middles


@njit("void(f4[:, ::1], f4[::1], f4[::1], f4[::1], f4[::1], f4[::1], f4[::1])", cache=True, nogil=True)
def restore_rows(
    y: np.ndarray,
    at_zero: np.ndarray,
    scales: np.ndarray,
    sums: np.ndarray,
    bias: np.ndarray,
    steps: np.ndarray,
    middles: np.ndarray,
) -> None:
    """Turn the sums `y` (tokens, outputs) into the layer's outputs, in place."""
    for row in range(len(y)):
        middle = middles[row]
        step = steps[row]
        for column in range(y.shape[1]):
            product = (y[row, column] - at_zero[column]) * scales[column]
            y[row, column] = (product + middle * sums[column]) * step + bias[column]
