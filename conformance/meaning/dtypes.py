"""The number formats of cases, and the facts about them from which limits follow."""

from dataclasses import dataclass
from typing import Any, Literal, get_args

import ml_dtypes
import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]

DTypeName = Literal[
    "float32", "float64", "float16", "bfloat16",
    "uint8", "int8", "uint16", "int16", "uint32", "int32", "int64",
]  # fmt: skip


@dataclass(frozen=True, slots=True)
class DType:
    name: DTypeName
    numpy: np.dtype[Any]
    is_integer: bool
    lowest: float
    highest: float
    exact_up_to: float
    """Every integer from zero to this one is a value of the format."""
    roundoff: float = 0.0
    """The largest relative error of one rounding to nearest."""
    smallest_normal: float = 0.0

    @property
    def accumulator(self) -> "DType":
        """The narrowest format in which a backend may sum without declaring it."""
        return DTYPES["float64" if self.exact_up_to > 2**24 else "float32"]

    @property
    def weights(self) -> "DType":
        """The format of the kernel and the bias: floating-point beside an integer image."""
        return self.accumulator if self.is_integer else self


def _describe(name: DTypeName) -> DType:
    dtype = np.dtype(name)
    if dtype.kind in "iu":
        span = np.iinfo(dtype)
        return DType(name, dtype, True, span.min, span.max, min(span.max, 2**53))
    info = ml_dtypes.finfo(dtype)  # type: ignore[no-untyped-call]
    roundoff, highest = float(info.eps) / 2, float(info.max)
    return DType(name, dtype, False, -highest, highest, 1 / roundoff, roundoff, float(info.tiny))


DTYPES: dict[str, DType] = {name: _describe(name) for name in get_args(DTypeName)}
