"""How a user's function is called: which arguments it gets, and how its result is read.

A calling convention writes the lines of the call, as an adapter does for a library.
"""

from __future__ import annotations

import difflib
import inspect
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Callable

import numpy as np

from conformance.errors import UsageError, suggest
from conformance.worker import compose, layouts
from conformance.worker.adapter import VARIABLES, Script
from conformance.worker.native import problem_numbers
from conformance.worker.protocol import Pads, Request

if TYPE_CHECKING:
    from conformance.reference.dtypes import Array

_BASIC = ("bias", "stride", "pads", "dilation", "groups", "border")
"""The parameters of a forward layer, after the input and the kernel. `**kwargs` gets these."""
_SETTINGS = ("stride", "pads", "dilation", "groups", "border", "padding", "op", "output_padding")
_TENSORS = [name for name in VARIABLES if name not in ("input", "kernel")]
_PARAMETERS = (*_TENSORS, *_SETTINGS, "out")
_FEATURES = [name for name in _PARAMETERS if name not in ("grad_output", "op", "padding", "out")]
"""The parameters that only some problems need. A function without one skips those problems."""
_PLANE_SIZES = ("same", "valid", "full")
_SYNONYMS = {"padding_mode": "border", "paddings": "pads", "biases": "bias"}

_CALL_ON_PLANES = """\
try:
    y = np.asarray(function(x[0, 0], w[0, 0]))[None, None]
except Exception as error:
    try:  # It may take whole layers, with a default for every other parameter.
        y = function(x, w)
    except Exception:
        raise error from None"""


class CallingConvention:
    declaration: Mapping[str, Any] = {}
    """What this way of calling says about the function, unless the function declares otherwise."""
    positional: Sequence[str] = ("input", "kernel")
    writes_output = False

    def write(self, request: Request, script: Script) -> None:
        raise NotImplementedError


class LayerConvention(CallingConvention):
    """`f(input, kernel, ...)` on whole layers. The function gets the parameters that it names."""

    def __init__(self, function: Callable[..., Any], declared: Mapping[str, Any]) -> None:
        positional, self._named = self._parameters(function)
        self.positional = ["input", "kernel", *positional]
        taken, ops = {*positional, *self._named}, declared.get("ops")
        if isinstance(ops, (list, tuple)):
            self._check_ops(ops, taken)
        self._layouts = declared.get("layouts", {})
        layouts.check_layouts(self._layouts)
        self.writes_output = "out" in taken
        features = [name for name in _FEATURES if name in taken]
        features += ["pads"] * ("padding" in taken and "pads" not in taken)
        self.declaration = {"features": features, "valid_only": self.writes_output}
        if self._layouts:  # It gets dense copies, whatever the case's order in memory.
            self.declaration["memory"] = ["contiguous"]

    def _parameters(self, function: Callable[..., Any]) -> tuple[list[str], list[str]]:
        return _parameters(function)

    def _check_ops(self, ops: Sequence[str], taken: set[str]) -> None:
        if len(ops) > 1 and "op" not in taken:
            raise UsageError(
                "the function declares several ops, so it must take the parameter `op`"
            )
        if any(str(op).startswith("grad") for op in ops) and "grad_output" not in taken:
            raise UsageError("the function declares a gradient, so it must take `grad_output`")

    def write(self, request: Request, script: Script) -> None:
        for name in request.tensors if self._layouts else ():
            order = layouts.order_of(self._layouts, name, request.rank)
            variable = VARIABLES[name]
            if order:
                script.add(f"{variable} = {variable}.transpose{order}.copy()")
        order = layouts.result_order(self._layouts, request.op, request.rank)
        if self.writes_output:
            shape = request.result_shape
            shape = tuple([shape[axis] for axis in order]) if order else shape
            script.add(f"out = np.empty({shape}, x.dtype)")
        script.add_call("y", f"function({', '.join(self._arguments(request))})")
        if self.writes_output:
            script.add("y = y if np.ndim(y) else out")
        if order:
            script.add(f"y = np.asarray(y).transpose{layouts.inverse(order)}")

    def _arguments(self, request: Request) -> list[str]:
        by_position = [_argument(request, name) for name in self.positional]
        return by_position + [f"{name}={_argument(request, name)}" for name in self._named]


class NativeConvention(LayerConvention):
    """The function that `native.bind` makes, which takes the numbers of a C struct."""

    def __init__(self, function: Callable[..., Any], declared: Mapping[str, Any]) -> None:
        super().__init__(function, declared)
        if declared["memory"] != ["contiguous"] or "plane" in declared:
            raise UsageError("a C function gets whole, dense tensors; remove `memory` and `plane`")

    def _parameters(self, function: Callable[..., Any]) -> tuple[list[str], list[str]]:
        return [], list(_PARAMETERS)

    def _arguments(self, request: Request) -> list[str]:
        others = [f"{name}={VARIABLES[name]}" for name in request.tensors][2:]
        return ["x", "w", *others, "out=out", f"problem={problem_numbers(request)}"]


class PlaneConvention(CallingConvention):
    """`f(image, kernel)` on one plane. The adapter composes a whole layer around it."""

    def __init__(self, function: Callable[..., Any], declared: Mapping[str, Any]) -> None:
        self._size = declared["plane"]
        if self._size not in _PLANE_SIZES:
            hint = suggest(str(self._size), _PLANE_SIZES)
            raise UsageError(f"`plane` cannot be '{self._size}'. {hint}")
        by_position, named = _parameters(function)
        self._takes_border = named == ["border"]
        if by_position or (named and not self._takes_border):
            raise UsageError("with `plane`, it takes the image, the kernel and at most `border`")
        if "layouts" in declared or _list_of(declared, "ops", ["conv"]) != ["conv"]:
            raise UsageError("`plane` cannot be combined with `layouts`, or with other `ops`")
        has_one_border = self._size != "valid" and not self._takes_border
        self._borders = _list_of(declared, "borders", ["zeros"] * has_one_border)
        if has_one_border and len(self._borders) != 1:
            raise UsageError("to have several `borders`, it must take the parameter `border`")
        conventions = declared.get("conventions")
        self._same = conventions.get("same") if isinstance(conventions, Mapping) else None
        # Dilation would give the function a larger kernel than the one that `only` has admitted.
        limits_kernel = re.search("kernel|taps", str(declared.get("only")))
        self.declaration = {
            **({"borders": ["zeros"]} if has_one_border else {}),
            **({"features": [f for f in _FEATURES if f != "dilation"]} if limits_kernel else {}),
        }

    def write(self, request: Request, script: Script) -> None:
        pads_first = self._same in ("k//2", "lower")
        centred = [
            ((span - 1 + pads_first) // 2, (span - pads_first) // 2) for span in request.spans
        ]
        pads: Pads = request.pads
        if request.padding == "same" and self._same in ("k//2", "(k-1)//2"):
            pads = centred
        elif request.padding == "same" and self._same == "lower":
            pads = [(after, before) for before, after in pads]
        widths = [span - 1 if self._size == "full" else 0 for span in request.spans]
        own_pads = centred if self._size == "same" else list(zip(widths, widths))
        # A case without pads may name any border, since it reads none.
        has_border = not self._borders or request.border in self._borders
        border = request.border if has_border else self._borders[0]
        call = f"np.array(function(image, weights{f', border={border!r}' * self._takes_border}))"
        compose.fixed_filter(replace(request, pads=tuple(pads)), script, call, own_pads, has_border)


class BlackBoxConvention(CallingConvention):
    """`f(image, kernel)` on two planes and nothing else, which is how `probe` calls a black box."""

    @staticmethod
    def fits(function: Callable[..., Any]) -> bool:
        """Say whether the function can be called with two arguments and has no declaration."""
        try:
            inspect.signature(function).bind("image", "kernel")
        except TypeError:
            return False
        except ValueError:  # Compiled code need not have a signature.
            pass
        return not hasattr(function, "conformance")

    def write(self, request: Request, script: Script) -> None:
        script.add(_CALL_ON_PLANES)


def as_array(result: Any) -> Array:
    """Read what a call returned, which may be any framework's tensor."""
    if not hasattr(result, "__array__"):
        raise TypeError(f"the backend returned {type(result).__name__}, not an array")
    output = np.asarray(result.detach().cpu() if hasattr(result, "detach") else result)
    if output.dtype.kind not in "fiubc" and output.dtype.name != "bfloat16":
        raise TypeError(f"the backend returned an array of {output.dtype}, not of numbers")
    return output if output.dtype.isnative else output.astype(output.dtype.newbyteorder("="))


def _list_of(declared: Mapping[str, Any], key: str, default: list[str]) -> list[str]:
    """A value that is no list is left for the host, which says what is wrong with it."""
    given = declared.get(key)
    return list(given) if isinstance(given, (list, tuple, set)) else default


def _argument(request: Request, name: str) -> str:
    """Return the code for one parameter's value."""
    if name == "out":
        return name
    if name in VARIABLES:
        return VARIABLES[name] if name in request.tensors else "None"
    return repr((request.padding or request.pads) if name == "padding" else getattr(request, name))


def _parameters(function: Callable[..., Any]) -> tuple[list[str], list[str]]:
    """Return the parameters to pass after the two tensors: by position, and by name."""
    try:
        signature = inspect.signature(function)
        tensors = signature.bind_partial("input", "kernel").arguments
    except ValueError:
        raise UsageError("its signature cannot be read; wrap it in a Python function") from None
    except TypeError:
        raise UsageError("its first two parameters must take the input and the kernel") from None
    rest = [parameter for name, parameter in signature.parameters.items() if name not in tensors]
    unclaimed = [name for name in _PARAMETERS if name not in signature.parameters]
    # Library functions often have an optional `output`, which is no misspelling.
    suggestible = [name for name in unclaimed if name != "out"]
    positional: list[str] = []
    named: list[str] = []
    for parameter in rest:
        name = parameter.name
        if parameter.kind in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD):
            continue
        if name in _PARAMETERS:
            (positional if parameter.kind is parameter.POSITIONAL_ONLY else named).append(name)
        elif near := difflib.get_close_matches(
            _SYNONYMS.get(name, name.lower()), suggestible, 1, 0.8
        ):
            raise UsageError(f"unknown parameter '{name}'. Did you mean '{near[0]}'?")
        elif parameter.default is parameter.empty or parameter.kind is parameter.POSITIONAL_ONLY:
            raise UsageError(f"unknown parameter '{name}'. {suggest(name, _PARAMETERS)}")
    if any(parameter.kind is parameter.VAR_KEYWORD for parameter in rest):
        named += [name for name in _BASIC if name in unclaimed]
    return positional, named
