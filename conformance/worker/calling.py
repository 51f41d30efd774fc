"""How a user's function is called: which arguments it gets, and how its result is read.

A calling convention writes the lines of the call, as an adapter does for a library.
"""

from __future__ import annotations

import difflib
import inspect
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, Callable

import numpy as np

from conformance.errors import UsageError, suggest
from conformance.worker.adapter import VARIABLES, Adapter, Script
from conformance.worker.protocol import Request, numpy_dtype

if TYPE_CHECKING:
    from conformance.reference.dtypes import Array

_BASIC = ("bias", "stride", "pads", "dilation", "groups", "border")
"""The parameters of a forward layer, after the input and the kernel. `**kwargs` gets these."""
_SETTINGS = ("stride", "pads", "dilation", "groups", "border", "padding", "op", "output_padding")
_PARAMETERS = (*[name for name in VARIABLES if name not in ("input", "kernel")], *_SETTINGS)
_FEATURES = [name for name in _PARAMETERS if name not in ("grad_output", "op", "padding")]
"""The parameters that only some problems need. A function without one skips those problems."""
_SYNONYMS = {"padding_mode": "border", "paddings": "pads", "biases": "bias"}

_CALL_ON_PLANES = """\
try:
    y = np.asarray(function(x[0, 0], w[0, 0]))[None, None]
except Exception as error:
    try:  # It may take whole layers, with a default for every other parameter.
        y = function(x, w)
    except Exception:
        raise error from None"""


class LayerConvention:
    """`f(input, kernel, ...)` on N,C,... arrays. The function gets the parameters that it names."""

    def __init__(self, function: Callable[..., Any], ops: object) -> None:
        self._positional, self._named = _parameters(function)
        taken = {*self._positional, *self._named}
        if isinstance(ops, (list, tuple)):
            if len(ops) > 1 and "op" not in taken:
                raise UsageError(
                    "the function declares several ops, so it must take the parameter `op`"
                )
            if any(str(op).startswith("grad") for op in ops) and "grad_output" not in taken:
                raise UsageError("the function declares a gradient, so it must take `grad_output`")
        features = [name for name in _FEATURES if name in taken]
        features += ["pads"] * ("padding" in taken and "pads" not in taken)
        self.declaration: dict[str, Any] = {"features": features}
        """What the signature says that the function can do."""

    def write(self, request: Request, script: Script) -> None:
        arguments = ["x", "w", *(_argument(request, name) for name in self._positional)]
        arguments += [f"{name}={_argument(request, name)}" for name in self._named]
        script.add_call("y", f"function({', '.join(arguments)})")


class PlaneConvention:
    """`f(image, kernel)` on two planes and nothing else, which is how `probe` calls a black box."""

    declaration: dict[str, Any] = {}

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


class Function(Adapter):
    """A user's function, or an instance of a user's class, as a backend."""

    def __init__(self, target: Any, imports: str = "", is_black_box: bool = False) -> None:
        """`imports` is code that binds the name `function` in a stand-alone script."""
        super().__init__()
        self.imports = imports
        if inspect.isclass(target):
            target, self.imports = target(), f"{imports}()"
        if not callable(target):
            raise UsageError(f"expected a function or a class, got a {type(target).__name__}")
        self._function = target
        if not isinstance(declared := getattr(target, "conformance", {}), Mapping):
            raise UsageError(
                f"its `conformance` attribute must be a dict, not a {type(declared).__name__}"
            )
        declared = dict(declared)
        self._library = str(declared.pop("library", "")), str(declared.pop("version", ""))
        self._convention = (
            PlaneConvention()
            if is_black_box and PlaneConvention.fits(target)
            else LayerConvention(target, declared.get("ops"))
        )
        self.declaration = {**self._convention.declaration, **declared}

    def start(self) -> None:
        self.namespace.update(function=self._function, np=np)

    def library(self) -> tuple[str, str]:
        return self._library

    def write(self, request: Request, script: Script) -> None:
        if request.dtype == "bfloat16" and numpy_dtype("bfloat16").kind == "u":
            raise NotImplementedError("bfloat16 arrays need ml_dtypes in this environment")
        self._convention.write(request, script)


def as_array(result: Any) -> Array:
    """Read what a call returned, which may be any framework's tensor."""
    if not hasattr(result, "__array__"):
        raise TypeError(f"the backend returned {type(result).__name__}, not an array")
    output = np.asarray(result.detach().cpu() if hasattr(result, "detach") else result)
    if output.dtype.kind not in "fiubc" and output.dtype.name != "bfloat16":
        raise TypeError(f"the backend returned an array of {output.dtype}, not of numbers")
    return output if output.dtype.isnative else output.astype(output.dtype.newbyteorder("="))


def _argument(request: Request, name: str) -> str:
    """Return the code for one parameter's value."""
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
    positional: list[str] = []
    named: list[str] = []
    for parameter in rest:
        name = parameter.name
        if parameter.kind in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD):
            continue
        if name in _PARAMETERS:
            (positional if parameter.kind is parameter.POSITIONAL_ONLY else named).append(name)
        elif near := difflib.get_close_matches(
            _SYNONYMS.get(name, name.lower()), unclaimed, 1, 0.8
        ):
            raise UsageError(f"unknown parameter '{name}'. Did you mean '{near[0]}'?")
        elif parameter.default is parameter.empty or parameter.kind is parameter.POSITIONAL_ONLY:
            raise UsageError(f"unknown parameter '{name}'. {suggest(name, _PARAMETERS)}")
    if any(parameter.kind is parameter.VAR_KEYWORD for parameter in rest):
        named += [name for name in _BASIC if name in unclaimed]
    return positional, named
