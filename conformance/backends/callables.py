"""Pass a Python callable to a worker, either by forking or by pickling the callable."""

import contextlib
import ctypes
import os
import signal
import sys
import warnings
from collections.abc import Callable
from typing import Any

from conformance.support.interrupts import STOP_SIGNALS

# These libraries start threads. A fork does not copy threads, so the child would hang waiting for
# them.
_THREADED_LIBRARIES = ("torch", "tensorflow", "jax", "onnxruntime", "openvino", "cupy", "numba")
_OMP_PAUSE_SOFT = 1


def store(function: Callable[..., Any]) -> bytes | None:
    """Pickle a callable for a fresh interpreter, or return None if the worker should be forked.

    A fork is preferred, because it keeps all the state that the callable needs.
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
    except Exception:
        # The callable holds something that only a fork keeps, such as a C library's handle.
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
    # GNU OpenMP would wait in the fork for threads that were not copied. This ends its idle ones.
    with contextlib.suppress(OSError, AttributeError):
        ctypes.CDLL("libgomp.so.1", os.RTLD_NOLOAD).omp_pause_resource_all(_OMP_PAUSE_SOFT)
    with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
        pid = os.fork()
    if pid:
        os.setpgid(pid, pid)  # The child does this too, but the host needs the group at once.
        return pid
    try:
        from conformance.worker.function import Function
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
