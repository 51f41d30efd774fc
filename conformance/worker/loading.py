"""Turn a `--backend` target into an adapter."""

from __future__ import annotations

import importlib
import importlib.util
import pickle
import sys
from functools import reduce
from importlib import metadata
from pathlib import Path
from typing import Any

from conformance.errors import UsageError, suggest
from conformance.worker import BLACK_BOX, PICKLED, native
from conformance.worker.adapter import Adapter
from conformance.worker.adapters import BUILT_IN, ENTRY_POINT_GROUP
from conformance.worker.function import Function


def load(target: str) -> Adapter:
    place, _, symbol = target.removeprefix(BLACK_BOX).rpartition(":")
    if native.LIBRARY_NAME.fullmatch(place):
        return Function(*native.load_function(place, symbol), is_native=True)
    if target.startswith(BLACK_BOX):
        return Function(_find(target[len(BLACK_BOX) :])[0], is_black_box=True)
    if ":" in target:
        return Function(*_find(target))
    name, *switches = target.split(",")
    if name not in BUILT_IN:
        registered = entry_points()
        if name not in registered:
            raise UsageError(f"no such backend. {suggest(name, [*BUILT_IN, *registered])}")
        if switches:
            raise UsageError("only built-in backends have switches")
        return Function(*_find(registered[name]))
    module, _, class_name = BUILT_IN[name].adapter.partition(":")
    adapter = getattr(importlib.import_module(f"conformance.worker.adapters.{module}"), class_name)
    return adapter(dict(switch.partition("=")[::2] for switch in switches))  # type: ignore[no-any-return]


def entry_points() -> dict[str, str]:
    # Python 3.9 cannot select entry points by group.
    points = (point for package in metadata.distributions() for point in package.entry_points)
    return {point.name: point.value for point in points if point.group == ENTRY_POINT_GROUP}


def _find(target: str) -> tuple[Any, str]:
    """Return the object at `file.py:name` or `module:name`, and code that finds it again."""
    if target.startswith(PICKLED):
        return pickle.loads(Path(target[len(PICKLED) :]).read_bytes()), ""
    place, _, name = target.rpartition(":")
    if place.lower().endswith(".py"):
        path = Path(place).expanduser().resolve()
        if not path.is_file():
            raise UsageError(f"there is no file {place}")
        module = _import_file(path)
        imports = (
            f"import runpy\nimport sys\nsys.path.insert(0, {str(path.parent)!r})\n"
            f"function = runpy.run_path({str(path)!r})[{name.partition('.')[0]!r}]"
            + "".join(name.partition(".")[1:])
        )
    else:
        module = importlib.import_module(place)
        imports = (
            f"import sys\nsys.path.insert(0, {str(Path.cwd())!r})\n"
            f"import {place}\nfunction = {place}.{name}"
        )
    try:
        return reduce(getattr, name.split("."), module), imports
    except AttributeError:
        names = [k for k, v in vars(module).items() if callable(v) and not k.startswith("_")]
        raise UsageError(f"{place} has no '{name}'. {suggest(name, names)}") from None


def _import_file(path: Path) -> Any:
    sys.path.insert(0, str(path.parent))  # Let the file import its neighbours, as a script can.
    name = path.stem if path.stem not in sys.modules else f"{path.stem}_backend"
    spec = importlib.util.spec_from_file_location(name, path)
    if spec is None or spec.loader is None:
        raise UsageError(f"{path} is not a Python module")
    sys.modules[name] = module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module
