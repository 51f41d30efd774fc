"""Keep a typed or stored integer from changing unnoticed on its way into a tensor."""

import math
import warnings
from collections.abc import Iterable

import numpy as np

from conformance.cases.case import MistakeError
from conformance.reference.dtypes import DTYPES, Array, DType
from conformance.support.validation import KeyPath

EXACT_BELOW = 2**53


class RoundedIntegerWarning(UserWarning):
    """A case gives an integer that its floating-point dtype has to round."""


def check_integers(given: Iterable[object], dtype: DType, key: KeyPath) -> None:
    """Refuse an integer that the reference cannot hold, and warn of one that the dtype rounds.

    Call this before converting the numbers to float64, which would round them silently.
    """
    for number in given:
        if not isinstance(number, int) or abs(number) <= dtype.exact_up_to:
            continue
        if float(number) != number or (dtype.is_integer and abs(number) >= EXACT_BELOW):
            raise unrepresentable(number, dtype, key)
        if not dtype.is_integer:
            with np.errstate(all="ignore"):
                rounded = float(np.array(float(number)).astype(dtype.numpy))
            if math.isfinite(rounded) and rounded != number:
                _warn(number, int(rounded), dtype, key)
                dtype = DTYPES["float64"]  # One warning is enough for a tensor.


def large_integers(array: Array, dtype: DType) -> list[int]:
    """Return those of an array's integers that the dtype may not hold."""
    if array.dtype.kind not in "iu" or np.iinfo(array.dtype).max <= dtype.exact_up_to:
        return []
    return list(np.unique(array[np.abs(array, dtype=np.float64) >= dtype.exact_up_to]).tolist())


def unrepresentable(number: float, dtype: DType, key: KeyPath) -> MistakeError:
    """Return the error for a number that the dtype, or else the reference, cannot hold."""
    text = repr(number).removesuffix(".0")
    if dtype.lowest <= number <= dtype.highest and abs(number) >= EXACT_BELOW:
        return MistakeError(
            key,
            f"{text} is too large for the reference, which is exact only for integers below "
            f"2^53 = {EXACT_BELOW}; use smaller numbers",
        )
    return MistakeError(key, f"{dtype.name} cannot hold {text}; set another `dtype`")


def _warn(number: int, rounded: int, dtype: DType, key: KeyPath) -> None:
    place = ".".join(map(str, key))
    message = (
        f"{place}: {dtype.name} rounds the integer {number} to {rounded}. "
        "Give it as a floating-point number if that is meant, or set a wider `dtype`."
    )
    warnings.warn(message, RoundedIntegerWarning, stacklevel=1)
