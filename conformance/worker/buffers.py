"""The arrays that a backend is given: how they lie in memory, and whether a call changed them."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

if TYPE_CHECKING:
    from conformance.reference.dtypes import Array
    from conformance.worker.protocol import Request


class Buffers:
    """Writable copies of one request's tensors."""

    def __init__(self, request: Request, previous: Buffers | None = None) -> None:
        """If `previous` has arrays of the same shapes and dtypes, they are refilled in place."""
        self._given = given = request.tensors
        self.arrays: dict[str, Array]
        if previous is not None and _signature(previous.arrays) == _signature(given):
            self.arrays = previous.arrays
            for name, array in self.arrays.items():
                array[...] = given[name]
        else:
            self.arrays = {name: lay_out(array, request.memory) for name, array in given.items()}

    def modified(self) -> list[str]:
        """Name the arrays that no longer hold the request's numbers."""
        given = self._given
        return [name for name, own in self.arrays.items() if own.tobytes() != given[name].tobytes()]


def _signature(arrays: dict[str, Array]) -> list[object]:
    return [(name, array.shape, array.dtype) for name, array in arrays.items()]


# Stand-alone scripts carry the source of this function, so it may use only NumPy.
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
