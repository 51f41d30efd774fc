"""The number formats of cases, and the facts about them from which tolerances follow."""

import importlib
import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal, get_args

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]

DTypeName = Literal[
    "float32", "float64", "float16", "bfloat16",
    "uint8", "int8", "uint16", "int16", "uint32", "int32", "int64",
]  # fmt: skip


@dataclass(frozen=True)
class DType:
    name: DTypeName
    is_integer: bool
    lowest: float
    highest: float
    exact_up_to: float
    """Every integer from zero to this one is a value of the format."""
    roundoff: float = 0.0
    """The largest relative error of one rounding to nearest."""
    smallest_normal: float = 0.0

    @cached_property
    def numpy(self) -> np.dtype[Any]:
        if self.name == "bfloat16":  # Importing ml_dtypes takes longer than a small run does.
            importlib.import_module("ml_dtypes")
        return np.dtype(self.name)

    @property
    def accumulator(self) -> "DType":
        """The narrowest format in which a backend may sum without declaring it."""
        return DTYPES["float64" if self.exact_up_to > 2**24 else "float32"]

    @property
    def weights(self) -> "DType":
        """The format of the kernel and the bias: floating-point beside an integer image."""
        return self.accumulator if self.is_integer else self


def _describe(name: DTypeName) -> DType:
    if "int" in name:
        span = np.iinfo(name)
        return DType(name, True, span.min, span.max, min(span.max, 2**53))
    # bfloat16 is float32 with sixteen bits fewer.
    info = np.finfo(np.dtype(name.replace("bfloat16", "float32")))
    roundoff = float(info.eps) / 2 * (2**16 if name == "bfloat16" else 1)
    highest = math.ldexp(1 - roundoff, info.maxexp)
    return DType(name, False, -highest, highest, 1 / roundoff, roundoff, float(info.tiny))


DTYPES: dict[str, DType] = {name: _describe(name) for name in get_args(DTypeName)}
