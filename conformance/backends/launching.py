"""Start the workers early, so that they import their libraries while the host imports its own.

This module must therefore stay quick to import.
"""

import contextlib
import dataclasses
from collections.abc import Iterable, Iterator

from conformance.backends.process import Process
from conformance.backends.spec import BackendLike, BackendSpec, parse_specs

# These backends spend most of a run on a single-threaded import, so they get priority over the
# others.
_SLOW_TO_IMPORT = ("tensorflow", "keras")


def launch(specs: Iterable[BackendSpec]) -> list[BackendSpec]:
    """Start each spec's process. If one cannot start, its `WorkerClient` reports that later."""
    specs = list(specs)
    has_slow_import = any(spec.built_in in _SLOW_TO_IMPORT for spec in specs)
    for index, spec in enumerate(specs):
        if spec.process is None:
            with contextlib.suppress(OSError):
                specs[index] = dataclasses.replace(spec, process=(process := Process(spec)))
                if has_slow_import and spec.built_in not in _SLOW_TO_IMPORT:
                    process.lower_priority()
    return specs


@contextlib.contextmanager
def launched(backends: Iterable[BackendLike]) -> Iterator[list[BackendSpec]]:
    """Parse and start the backends, and stop their processes on leaving the context."""
    specs = launch(parse_specs(backends))
    try:
        yield specs
    finally:
        for spec in specs:
            if spec.process is not None:
                spec.process.stop()
