"""Lay an array out in memory as a case asks. Reproduction scripts carry this function too."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

if TYPE_CHECKING:
    from conformance.worker.protocol import Array


def lay_out(array: Array, memory: str) -> Array:
    """Return a writable copy with the same values and the given order in memory."""
    if memory == "channels-last" and array.ndim > 2:
        last = array.ndim - 1
        return array.transpose(0, *range(2, last + 1), 1).copy().transpose(0, last, *range(1, last))
    if memory == "reversed":
        return np.flip(np.flip(array).copy())
    # The gaps in a view hold a value that shows in the output if they are read.
    if memory == "cropped":
        wide = np.full((*array.shape[:-1], array.shape[-1] + 3), 99, array.dtype)
        wide[..., 1:-2] = array
        return wide[..., 1:-2]
    if memory == "strided":
        wide = np.full((*array.shape[:-1], 2 * array.shape[-1] + 1), 99, array.dtype)
        wide[..., 1::2] = array
        return wide[..., 1::2]
    return array.copy()
