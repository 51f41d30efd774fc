"""A user's function, or an instance of a user's class, as a backend."""

from __future__ import annotations

import inspect
import os
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, Callable

import numpy as np

from conformance.errors import UsageError
from conformance.worker import calling
from conformance.worker.adapter import Adapter, Answer, Script
from conformance.worker.examiner import Examiner
from conformance.worker.guard import Guard
from conformance.worker.protocol import Request, numpy_dtype

if TYPE_CHECKING:
    from conformance.reference.dtypes import Array


class Function(Adapter):
    def __init__(
        self, target: Any, imports: str = "", is_black_box: bool = False, is_native: bool = False
    ) -> None:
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
        self._convention: calling.CallingConvention
        if is_native:
            self._convention = calling.NativeConvention(target, declared)
        elif is_black_box and calling.BlackBoxConvention.fits(target):
            self._convention = calling.BlackBoxConvention()
        elif "plane" in declared:
            self._convention = calling.PlaneConvention(target, declared)
        else:
            self._convention = calling.LayerConvention(target, declared)
        self.declaration = {**self._convention.declaration, **declared}
        self._has_guards = not is_black_box and os.environ.get("CONFORMANCE_GUARDS") != "off"

    def start(self) -> None:
        self.namespace.update(function=self._function, np=np)
        if self._has_guards:
            self._guard = Guard(self._function, self._convention.positional, self.declaration)
            self._examiner = Examiner(self._guard, self._convention.writes_output)
            self.namespace["function"] = self._guard

    def library(self) -> tuple[str, str]:
        return self._library

    def write(self, request: Request, script: Script) -> None:
        if request.dtype == "bfloat16" and numpy_dtype("bfloat16").kind == "u":
            raise NotImplementedError("bfloat16 arrays need ml_dtypes in this environment")
        self._convention.write(request, script)

    def answer(self, request: Request, run: Callable[[], Array]) -> Answer:
        if not self._has_guards:
            return super().answer(request, run)
        if not request.reuse:
            self._guard.release()
        return self._examiner.answer(request, run)
