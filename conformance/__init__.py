"""Check any convolution against one reference, and name the cause of each difference."""

from __future__ import annotations

import importlib
from typing import TYPE_CHECKING, Any, Callable, TypeVar

from conformance.errors import ConformanceError, InputError, UsageError

if TYPE_CHECKING:
    from conformance.api import assert_conforms, run
    from conformance.tools.importing import (
        DroppedQuantisationWarning,
        SkippedLayerWarning,
        import_model,
    )
    from conformance.tools.porting.explain import explain
    from conformance.tools.porting.port import port
    from conformance.tools.porting.probe import probe

__version__ = "0.1.0"
__all__ = [
    "ConformanceError",
    "DroppedQuantisationWarning",
    "InputError",
    "SkippedLayerWarning",
    "UsageError",
    "assert_conforms",
    "backend",
    "explain",
    "import_model",
    "port",
    "probe",
    "run",
]

# Imported on first use: workers and `--help` load this file, and need none of them.
_HOMES = {
    "assert_conforms": "api",
    "run": "api",
    "import_model": "tools.importing",
    "explain": "tools.porting.explain",
    "DroppedQuantisationWarning": "tools.importing",
    "SkippedLayerWarning": "tools.importing",
    "port": "tools.porting.port",
    "probe": "tools.porting.probe",
}

_Target = TypeVar("_Target")


def backend(**declaration: Any) -> Callable[[_Target], _Target]:
    """Declare a function's or a class's conventions, dtypes and algorithm.

    This only sets the attribute `conformance`, which a backend may as well set by itself.
    """

    def declare(target: _Target) -> _Target:
        target.conformance = declaration  # type: ignore[attr-defined]
        return target

    return declare


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_HOMES[name]}"), name)
