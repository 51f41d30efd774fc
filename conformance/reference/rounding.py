"""The last stage of the reference: round exact values to the output's dtype."""

from collections.abc import Callable

import numpy as np

from conformance.reference.convention import Convention, Rounding
from conformance.reference.dtypes import Array, DType
from conformance.reference.precision import narrow

_TO_INTEGER: dict[Rounding, Callable[[Array], Array]] = {
    "nearest": np.rint,
    "truncate": np.trunc,
    "floor": np.floor,
    "ceil": np.ceil,
    "add-half": lambda values: np.trunc(values + 0.5),
}


def round_output(values: Array, dtype: DType, convention: Convention) -> Array:
    """Round as a backend with this convention does, and return float32 or float64 values.

    The result is monotonic in `values`, so an interval maps to an interval. Wrapping would break
    that, so an integer that should wrap is left outside its dtype's range.
    """
    if dtype.is_integer:
        whole = _TO_INTEGER[convention.rounding](values.astype(np.float64))
        if convention.overflow == "wrap":
            return whole
        return np.clip(whole, float(dtype.lowest), float(dtype.highest))
    if convention.output_precision:
        values = narrow(values.astype(np.float64), convention.output_precision)
    if convention.non_finite == "clamped":
        values = values.clip(dtype.lowest, dtype.highest)
    rounded = values.astype(dtype.numpy, copy=False)
    return rounded if rounded.itemsize > 2 else rounded.astype(np.float32)
