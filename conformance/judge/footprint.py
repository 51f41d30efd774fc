"""Work out which pixels a backend reads, from its outputs on the inputs of `cases/footprint.py`."""

from functools import reduce

import numpy as np

from conformance.reference.dtypes import Array
from conformance.results.schema import Measured


def responses(output: Array, lit: int) -> Array:
    """Return a pixels-by-windows table that is true where the window read the pixel.

    `lit` is the spatial axis that is measured. Batch item `i` had ones at index `i` of that axis,
    and zeros elsewhere.
    """
    others = tuple(axis for axis in range(1, output.ndim) if axis != lit + 2)
    # A sum of ones is an integer, so a threshold of 0.5 is clear of any transform's noise.
    return np.asarray((np.abs(output.astype(np.float32)) > 0.5).any(axis=others))


def summarise(tables: list[list[Array]]) -> Measured:
    """Return the dropped pixels, the coverage and the receptive field of a stack of layers.

    `tables[axis][layer]` is a pixels-by-windows table.
    """
    chained = [reduce(lambda a, b: a.astype(np.float32) @ b > 0, layers) for layers in tables]
    return Measured(
        dropped=tuple(tuple(np.flatnonzero(~table.any(axis=1)).tolist()) for table in chained),
        coverage=tuple(tuple(table.sum(axis=1).tolist()) for table in chained),
        receptive_field=tuple(map(_widest_window, chained)),
    )


def _widest_window(table: Array) -> int:
    extents = len(table) - table[::-1].argmax(axis=0) - table.argmax(axis=0)
    return int(extents.max(initial=0, where=table.any(axis=0)))
