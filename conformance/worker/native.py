"""A C function in a shared library, called as conformance.h describes."""

from __future__ import annotations

import ctypes
import json
import re
from pathlib import Path
from typing import TYPE_CHECKING, Any, Callable

from conformance.errors import UsageError
from conformance.worker.protocol import Request

if TYPE_CHECKING:
    from conformance.reference.dtypes import Array

HEADER = Path(__file__).with_name("conformance.h")
LIBRARY_NAME = re.compile(r".+\.(so(\.\d+)*|dylib)", re.IGNORECASE)
DEFAULTS = {"dtypes": ["float32"], "borders": ["zeros"], "memory": ["contiguous"]}

_OPS = "conv", "conv-transpose", "grad-input", "grad-kernel"
_BORDERS = "zeros", "replicate", "reflect", "symmetric", "circular"
_DTYPES = (
    "float32", "float64", "float16", "bfloat16", "uint8", "int8", "uint16", "int16", "uint32",
    "int32", "int64",
)  # fmt: skip


# Stand-alone scripts carry the source of this function, so it may use only ctypes.
def bind(path: str, symbol: str) -> Callable[..., None]:
    """Return a Python function that calls the C one on NumPy arrays."""
    entry = ctypes.CDLL(path)[symbol]
    entry.argtypes = [ctypes.c_void_p] * 5

    class Problem(ctypes.Structure):
        _fields_ = ("numbers", ctypes.c_int * 30), ("grad_output", ctypes.c_void_p)

    def function(x: Array, w: Array, **given: Any) -> None:
        b, dy, y = (given.get(name) for name in ("bias", "grad_output", "out"))
        *addresses, gradient = (None if a is None else a.ctypes.data for a in (x, w, b, y, dy))
        status = entry(ctypes.byref(Problem(given["problem"], gradient)), *addresses)
        if status == -1:
            raise NotImplementedError(f"{symbol} returned CONFORMANCE_UNSUPPORTED")
        if status:
            raise RuntimeError(f"{symbol} returned the status {status}")

    return function


def load_function(place: str, symbol: str) -> tuple[Callable[..., None], str]:
    """Return the function with its declaration attached, and code that finds it again."""
    import inspect

    path = Path(place).expanduser().resolve()
    if not path.is_file():
        raise UsageError(f"there is no file {place}")
    try:
        function = bind(str(path), symbol)
    except AttributeError:
        raise UsageError(
            f"{place} exports no '{symbol}'. Define it with CONFORMANCE_KERNEL({symbol}), "
            "from the header that `conformance header` prints."
        ) from None
    function.conformance = {**DEFAULTS, **_declaration(path, symbol)}  # type: ignore[attr-defined]
    source = re.sub(r": (Array|str|Any)| -> (None|Callable.*\])", "", inspect.getsource(bind))
    return function, f"import ctypes\n\n\n{source}\n\nfunction = bind({str(path)!r}, {symbol!r})"


def _declaration(path: Path, symbol: str) -> dict[str, Any]:
    declare = getattr(ctypes.CDLL(str(path)), f"{symbol}_conformance", None)
    if declare is None:
        return {}
    declare.restype = ctypes.c_char_p
    try:
        declared = json.loads(text := declare().decode())
    except ValueError as error:
        raise UsageError(f"its declaration is not JSON: {error}") from None
    if not isinstance(declared, dict):
        raise UsageError(f"its declaration must be a JSON object, not {text}")
    return declared


def problem_numbers(request: Request) -> tuple[int, ...]:
    """Return the integers of `struct conformance_problem`, in their order."""
    batch, channels, *sizes = request.input.shape
    _, filters, *outputs = request.output_shape
    before, after = zip(*request.pads)
    missing = 3 - request.rank
    per_axis = sizes, request.kernel.shape[2:], outputs, request.stride, request.dilation
    return (
        _OPS.index(request.op),
        _BORDERS.index(request.border),
        _DTYPES.index(request.dtype),
        _DTYPES.index(request.kernel.dtype.name),
        *(request.rank, batch, channels, filters, request.groups),
        *[number for numbers in per_axis for number in (*[1] * missing, *numbers)],
        *[pad for pads in (before, after) for pad in (*[0] * missing, *pads)],
    )
