"""A user's own function as a backend."""

from __future__ import annotations

import difflib
import inspect
from collections.abc import Mapping
from typing import Any, Callable

import numpy as np

from conformance.errors import UsageError, suggest
from conformance.worker.adapter import VARIABLES, Adapter, Script
from conformance.worker.protocol import Request, numpy_dtype

STANDARD = ("bias", "stride", "pads", "dilation", "groups", "border")
PARAMETERS = (*STANDARD, "padding", "op", "output_padding", "grad_output")
_SYNONYMS = {"padding_mode": "border", "paddings": "pads", "biases": "bias"}


class Function(Adapter):
    def __init__(self, target: Any, imports: str = "") -> None:
        """`imports` is code that binds the name `function` in a stand-alone script."""
        super().__init__()
        self.imports = imports
        if inspect.isclass(target):
            target, self.imports = target(), f"{imports}()"
        if not callable(target):
            raise UsageError(f"it is a {type(target).__name__}, which cannot be called")
        self._function = target
        declared = getattr(target, "conformance", {})
        if not isinstance(declared, Mapping):
            raise UsageError("its `conformance` attribute must be a dict")
        self._declared = dict(declared)
        self._library = self._declared.pop("library", ""), self._declared.pop("version", "")
        self._positional, self._named = _parameters(target)
        taken = {*self._positional, *self._named}
        self._check_ops(taken)
        features = [name for name in (*STANDARD, "output_padding") if name in taken]
        features += ["pads"] * ("padding" in taken and "pads" not in taken)
        self.declaration = {"features": features, **self._declared}

    def _check_ops(self, taken: set[str]) -> None:
        ops = self._declared.get("ops", ["conv"])
        if isinstance(ops, (list, tuple)):
            if len(ops) > 1 and "op" not in taken:
                raise UsageError("it declares several ops, so it must take the parameter `op`")
            if any(str(op).startswith("grad") for op in ops) and "grad_output" not in taken:
                raise UsageError("it declares a gradient, so it must take `grad_output`")

    def start(self) -> None:
        self.namespace.update(function=self._function, np=np)

    def library(self) -> tuple[str, str]:
        return str(self._library[0]), str(self._library[1])

    def write(self, request: Request, script: Script) -> None:
        if request.dtype == "bfloat16" and numpy_dtype("bfloat16").kind == "u":
            raise NotImplementedError("bfloat16 arrays need ml_dtypes in this environment")
        arguments = ["x", "w", *(_argument(request, name) for name in self._positional)]
        arguments += [f"{n}={_argument(request, n)}" for n in self._named if n in VARIABLES]
        keywords = {name: _setting(request, name) for name in self._named if name not in VARIABLES}
        script.add_call("y", f"function({', '.join(arguments)})", **keywords)


def _argument(request: Request, name: str) -> str:
    if name in VARIABLES:
        return VARIABLES[name] if name in request.tensors else "None"
    return repr(_setting(request, name))


def _setting(request: Request, name: str) -> object:
    return (request.padding or request.pads) if name == "padding" else getattr(request, name)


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
    unclaimed = [name for name in PARAMETERS if name not in signature.parameters]
    positional: list[str] = []
    named: list[str] = []
    for parameter in rest:
        name = parameter.name
        if parameter.kind in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD):
            continue
        if name in PARAMETERS:
            (positional if parameter.kind is parameter.POSITIONAL_ONLY else named).append(name)
        elif near := difflib.get_close_matches(
            _SYNONYMS.get(name, name.lower()), unclaimed, 1, 0.8
        ):
            raise UsageError(f"unknown parameter '{name}'. Did you mean '{near[0]}'?")
        elif parameter.default is parameter.empty or parameter.kind is parameter.POSITIONAL_ONLY:
            raise UsageError(f"unknown parameter '{name}'. {suggest(name, PARAMETERS)}")
    if any(parameter.kind is parameter.VAR_KEYWORD for parameter in rest):
        named += [name for name in STANDARD if name in unclaimed]
    return positional, named


class BlackBox(Adapter):
    """Any `f(image, kernel)` on two planes, as `probe` meets it: nothing else is passed."""

    def __init__(self, target: Any) -> None:
        super().__init__()
        self._function: Any = target() if inspect.isclass(target) else target
        self.namespace["call"] = self._call

    def _call(self, image: Any, kernel: Any) -> Any:
        try:
            return np.asarray(self._function(image[0, 0], kernel[0, 0]))[None, None]
        except Exception as error:
            try:  # It may be a backend whose other parameters all have defaults.
                return self._function(image, kernel)
            except Exception:
                raise error from None

    @staticmethod
    def fits(target: Any) -> bool:
        """A function that needs more than two arguments, or declares itself, is a backend."""
        try:
            inspect.signature(target.__call__ if inspect.isclass(target) else target).bind(
                *["self"] * inspect.isclass(target), "image", "kernel"
            )
        except TypeError:
            return False
        except ValueError:  # Compiled code need not have a signature.
            pass
        return not hasattr(target, "conformance")

    def write(self, request: Request, script: Script) -> None:
        script.add_call("y", "call(x, w)")
