"""Get a live callable into a worker: by a fork, or else as a copy for a fresh interpreter."""

import os
import signal
import sys
import warnings
from collections.abc import Callable
from typing import Any

from conformance.support.interrupts import STOP_SIGNALS

# A forked copy of a process that has used one of these waits for threads that it does not have.
_THREADED_LIBRARIES = ("torch", "tensorflow", "jax", "onnxruntime", "openvino", "cupy", "numba")


def store(function: Callable[..., Any]) -> bytes | None:
    """Return a callable as a fresh interpreter can load it, or None where it must be forked.

    A fork is the better way, since it keeps all that the callable needs as the caller left it.
    """
    if sys.platform == "linux" and not any(name in sys.modules for name in _THREADED_LIBRARIES):
        return None
    import cloudpickle

    module = sys.modules.get(getattr(function, "__module__", ""))
    by_value = module and not module.__package__ and module.__name__ != "__main__"
    try:
        if by_value:  # A test's or a script's globals may have changed since it was imported.
            cloudpickle.register_pickle_by_value(module)
        return bytes(cloudpickle.dumps(function))
    except Exception:  # It holds something like a C library's handle, which only a fork keeps.
        return None
    finally:
        if by_value:
            cloudpickle.unregister_pickle_by_value(module)


def fork(
    function: Callable[..., Any],
    is_black_box: bool,
    descriptors: list[int],
    prepare: Callable[[], None],
) -> int:
    """Start a worker that calls `prepare` and then serves the function, and return its pid."""
    with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
        pid = os.fork()
    if pid:
        os.setpgid(pid, pid)  # The copy does so too, but the group is needed at once.
        return pid
    try:
        from conformance.worker.calling import Function
        from conformance.worker.supervisor import supervise

        os.setpgid(0, 0)
        for stop_signal in STOP_SIGNALS:
            signal.signal(stop_signal, signal.SIG_DFL)
        for number in range(3):
            os.dup2(descriptors[number], number)
        sys.stdout, sys.stderr = (os.fdopen(n, "w", 1, closefd=False) for n in (1, 2))
        prepare()
        supervise(lambda: Function(function, is_black_box=is_black_box), *descriptors[3:])
    finally:
        os._exit(1)
