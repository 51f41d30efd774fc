"""The narrower formats through which a backend may pass its numbers."""

from typing import Literal

import numpy as np

from conformance.reference.dtypes import Array

Precision = Literal[
    "float32", "tf32", "tf32-truncated", "float16", "float16-truncated",
    "bfloat16", "bfloat16-truncated", "bfloat16x2", "tf32-ties-away", "bfloat16-ties-away",
]  # fmt: skip

_SIGNIFICAND_BITS = {"float32": 24, "bfloat16x2": 16, "tf32": 11, "float16": 11, "bfloat16": 8}


def narrow(values: Array, precision: Precision) -> Array:
    """Round float64 values to a narrower format, and return them as float64."""
    if precision == "bfloat16x2":  # Matrix units stand in for float32 with a sum of two bfloat16.
        high = narrow(values, "bfloat16")
        with np.errstate(invalid="ignore"):
            return np.asarray(high + narrow(values - high, "bfloat16"))
    name, _, mode = precision.partition("-")
    if precision in ("float32", "float16"):  # These have a narrower range as well.
        with np.errstate(over="ignore"):
            return values.astype(name).astype(np.float64)
    bits = _SIGNIFICAND_BITS[name]
    fractions, exponents = np.frexp(values)
    scaled = np.ldexp(fractions, bits)
    if mode == "ties-away":
        scaled += np.copysign(0.5, scaled)
    narrowed: Array = np.ldexp(np.trunc(scaled) if mode else np.rint(scaled), exponents - bits)
    return narrowed


def roundoff_of(precision: Precision) -> float:
    """Return the largest relative error of one rounding to this format."""
    name, _, mode = precision.partition("-")
    return 2.0 ** ((mode == "truncated") - _SIGNIFICAND_BITS[name])
