"""The base class of every backend in a Python worker.

An adapter writes the lines of code that make the call, and the worker runs exactly those lines. The
call in a report, a bug report's script and the code that `port` prints therefore cannot differ from
what was judged.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import lru_cache
from importlib import metadata
from types import CodeType
from typing import TYPE_CHECKING, Any, Callable, ClassVar, NamedTuple

from conformance.errors import UsageError, suggest
from conformance.worker.protocol import Request

if TYPE_CHECKING:
    from conformance.reference.dtypes import Array
    from conformance.worker.faults import Fault

VARIABLES = {"input": "x", "kernel": "w", "bias": "b", "grad_output": "dy"}
"""The variable that holds each tensor in a script, by the name of the tensor's role."""


class Script:
    """Lines that compute the NumPy array `y` from the arrays `x`, `w`, `b` and `dy`."""

    def __init__(self) -> None:
        self.lines: list[str] = []
        self.call = ""
        """The one expression that is the library's own convolution."""
        self.emulated: list[str] = []
        """The steps that the adapter composed because the library lacks them."""
        self.algorithm: str | None = None
        """Set where the library documents a transform for this problem."""
        self._set_up_lines = 0
        self._codes: list[CodeType] = []

    def add(self, line: str, emulates: str | None = None) -> None:
        """Add a line. `emulates` names the feature that the line supplies for the library."""
        self.lines.append(line)
        if emulates and emulates not in self.emulated:
            self.emulated.append(emulates)

    def add_call(self, variable: str, call: str, **keywords: object) -> None:
        """Add the library's own call, with further keywords whose values are literals."""
        self.call = f"{call[:-1]}{spell_out(keywords)})" if keywords else call
        self.add(f"{variable} = {self.call}")

    def end_set_up(self) -> None:
        """Mark the lines so far as set-up, which only wraps arrays and makes objects.

        Set-up may run before earlier requests are answered. It must not crash or hang, because the
        host would blame an earlier request.
        """
        self._set_up_lines = len(self.lines)

    @property
    def has_set_up(self) -> bool:
        return self._set_up_lines > 0

    def compile(self) -> None:
        self._codes = [_compile(line) for line in self.lines]

    def set_up(self, namespace: dict[str, Any]) -> None:
        for code in self._codes[: self._set_up_lines]:
            exec(code, namespace)

    def run(self, namespace: dict[str, Any]) -> Any:
        """Run the lines that follow the set-up, and return `y`."""
        for code in self._codes[self._set_up_lines :]:
            exec(code, namespace)
        return namespace["y"]


def spell_out(keywords: Mapping[str, object]) -> str:
    """Return keyword arguments as code, each after a comma."""
    return "".join([f", {name}={value!r}" for name, value in keywords.items()])


@lru_cache(maxsize=8192)
def _compile(line: str) -> CodeType:
    # Lines recur far more often than whole scripts do.
    return compile(line, "<adapter>", "exec")


class Answer(NamedTuple):
    output: Array
    modified: Sequence[str] = ()
    """The tensors that the call changed, where it was given copies of them."""
    second: Array | None = None
    """Another output for the same numbers, which differs from the first because of `variation`."""
    variation: Fault | None = None


class Adapter:
    """A backend in a worker. A subclass declares its scope and implements `write`."""

    distributions: ClassVar[tuple[str, ...]] = ()
    """The names under which the library may be installed; the first one found gives the version."""
    switches: ClassVar[Mapping[str, tuple[str, ...]]] = {}
    """The values that each switch may take in `--backend NAME,SWITCH=VALUE`."""
    refusals: ClassVar[Mapping[str, str]] = {}
    """Patterns in the library's errors that mean "not implemented", each with its reason."""
    takes_bits = False
    """The adapter takes bfloat16 as uint16 bits, which avoids the slow import of ml_dtypes."""
    imports = ""
    """Code that runs once, and makes the library's names available to every script."""
    declaration: Mapping[str, Any] = {}

    def __init__(self, settings: Mapping[str, str] | None = None) -> None:
        self.settings = dict(settings or {})
        for name, value in self.settings.items():
            if name not in self.switches:
                hint = suggest(name, self.switches) if self.switches else "This backend has none."
                raise UsageError(f"unknown switch '{name}'. {hint}")
            if value not in self.switches[name]:
                raise UsageError(
                    f"{name} cannot be '{value}'. {suggest(value, self.switches[name])}"
                )
        self.namespace: dict[str, Any] = {}

    def environment(self) -> dict[str, str]:
        """Return the environment variables to set before the library is imported."""
        return {}

    def preamble(self) -> str:
        """Return all the code that comes before the first script."""
        settings = [f"os.environ[{k!r}] = {v!r}" for k, v in self.environment().items()]
        opening = ["import os", *settings] if settings else []
        return "\n".join([*opening, "import numpy as np", self.imports]).strip()

    def start(self) -> None:
        """Import the library. An ImportError makes the backend unavailable."""
        exec(self.preamble(), self.namespace)

    def library(self) -> tuple[str, str]:
        """Return the library's name and version."""
        for name in self.distributions:
            try:
                return self.distributions[0], metadata.version(name)
            except metadata.PackageNotFoundError:
                continue
        return "", ""

    def facts(self) -> dict[str, str]:
        """Return the library's settings that can change a result, such as its number of threads.

        A fact with a switch's name is that switch's real state. If another state was asked for, the
        backend is unavailable.
        """
        return {}

    def unload(self) -> None:
        """Drop the model that `load_once` has cached, so that each case loads its model afresh."""
        self.namespace.get("loaded", []).clear()

    def write(self, request: Request, script: Script) -> None:
        """Write the code for a request, or raise NotImplementedError with the reason."""
        raise NotImplementedError

    def answer(self, request: Request, run: Callable[[], Array]) -> Answer:
        """Make the call. `run` runs the code that `write` wrote, and returns its output."""
        return Answer(run())
