"""The forms in which a user names a backend."""

import os
import re
import shlex
import sys
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from conformance.errors import UsageError
from conformance.worker.adapters import BUILT_IN, DEFAULT

# TARGET@PYTHON. Paths may contain @ too, so split at the first @ that follows a whole target.
_WITH_INTERPRETER = re.compile(r"(.+?:[\w.]+|[\w,=.+-]+(?!.*\.py:))@(.+)")
# A file at the start of a backend's name, or any later word with a slash.
_PATH = re.compile(r"^(?!exec:)[^:]+\.(py|so|dylib)(?=:)|[^\s:@,='\"]*/[^\s:@,'\"]*")


@dataclass(frozen=True)
class BackendSpec:
    """A parsed `--backend` value: what to load, and how to start it."""

    name: str
    """The text that the user gave, which names the backend in every result."""
    target: str | Callable[..., Any] = ""
    """What a Python worker loads."""
    python: str = sys.executable
    command: tuple[str, ...] = ()
    """A program that speaks the protocol, in place of a Python worker."""
    is_black_box: bool = False
    process: Any = field(default=None, compare=False)
    """The backend's `Process`, if `launch` has already started it."""

    @property
    def built_in(self) -> str | None:
        """The built-in backend's own name, without switches or interpreter."""
        name = self.target.partition(",")[0] if isinstance(self.target, str) else None
        return name if name in BUILT_IN else None

    @property
    def is_safe_to_copy(self) -> bool:
        """Whether copies are known not to compete for a device, such as a GPU or a board."""
        return self.built_in is not None and not BUILT_IN[self.built_in].may_use_gpu

    @property
    def install_hint(self) -> str | None:
        if self.built_in is None:
            return None
        extra = BUILT_IN[self.built_in].extra
        if self.python != sys.executable:
            return f"Install the packages of the extra '{extra}' for {self.python}."
        return f"Install it with: pip install 'conv-conformance[{extra}]'"


BackendLike = str | Callable[..., Any] | BackendSpec


def parse_spec(backend: BackendLike) -> BackendSpec:
    if isinstance(backend, BackendSpec):
        return backend
    if not isinstance(backend, str):
        return BackendSpec(getattr(backend, "__name__", type(backend).__name__), backend)
    if backend.startswith("exec:"):
        try:
            command = shlex.split(backend.removeprefix("exec:"))
        except ValueError as error:
            raise UsageError(f"backend {backend}: {error}") from None
        if not command:
            raise UsageError("exec: needs a command, as in exec:./my-conv")
        return BackendSpec(backend, command=tuple(command))
    target, python = backend, sys.executable
    if parts := _WITH_INTERPRETER.fullmatch(backend):
        target, python = parts[1], os.fspath(Path(parts[2]).expanduser())
        if "/" in parts[2] and "/" not in python:
            python = f"./{python}"
    if target.lower().endswith((".py", ".so", ".dylib")):
        raise UsageError(f"backend {backend}: name the function too, as in {target}:my_conv")
    if target.lower().partition(",")[0] in BUILT_IN:
        target = target.lower()
    return BackendSpec(backend, target, python)


def without_interpreter(name: str) -> str:
    parts = None if name.startswith("exec:") else _WITH_INTERPRETER.fullmatch(name)
    return parts[1] if parts else name


def with_absolute_paths(name: str) -> str:
    """Return one spelling for `mine.py:f`, `./mine.py:f` and `/its/folder/mine.py:f`."""
    return _PATH.sub(lambda path: os.path.abspath(path[0]), name)  # noqa: PTH100 - it folds `..`


def parse_specs(backends: Iterable[BackendLike]) -> list[BackendSpec]:
    """Parse the backends without repeats. With none, return the five default backends."""
    specs: dict[str, BackendSpec] = {}
    seen: list[BackendLike] = []
    for backend in list(backends) or DEFAULT:
        if backend in seen:
            continue
        seen.append(backend)
        spec = parse_spec(backend)
        if spec.name in specs:  # Two lambdas, say.
            spec = BackendSpec(f"{spec.name}-{len(seen)}", spec.target)
        specs[spec.name] = spec
    return list(specs.values())
