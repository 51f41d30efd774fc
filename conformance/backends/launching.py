"""Start backends' processes. This imports little, so that they can load while the host does."""

import contextlib
import dataclasses
from collections.abc import Iterable, Iterator

from conformance.backends.process import Process
from conformance.backends.spec import BackendLike, BackendSpec, parse_specs

# These spend most of a run on their import, which no other core can help with.
_SLOW_TO_IMPORT = ("tensorflow", "keras")


def launch(specs: Iterable[BackendSpec]) -> list[BackendSpec]:
    """Return the specs with their processes. A failure to start is left for a worker to report."""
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
    specs = launch(parse_specs(backends))
    try:
        yield specs
    finally:
        for spec in specs:
            if spec.process is not None:
                spec.process.stop()
