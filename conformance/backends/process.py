"""A backend's operating-system process and its pipes."""

import contextlib
import fcntl
import os
import signal
import socket
import sys
import tempfile
import time
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any, NoReturn

from conformance.backends.spec import Spec

_BOOT = Path(__file__).parents[1] / "worker" / "boot.py"
_PIPE_BYTES = 1 << 20
_LOG_TAIL_BYTES = 600
_COURTESY = 5
# Idle threads that spin would take the cores from the other workers. The libraries under test
# keep their own thread counts, since those decide which code runs.
_QUIET_THREADS = {"OMP_WAIT_POLICY": "PASSIVE", "KMP_BLOCKTIME": "0", "OPENBLAS_NUM_THREADS": "1"}
# A forked copy of a process that has used one of these waits for threads that it does not have.
_THREADED_LIBRARIES = ("torch", "tensorflow", "jax", "onnxruntime", "openvino", "cupy", "numba")

_running: set["Process"] = set()


class Process:
    """Holds the host's ends of the pipes: `requests`, `replies` and `log`."""

    def __init__(self, spec: Spec) -> None:
        """Start the process, or raise OSError."""
        self.log_tail = b""
        self.is_logging = True
        self._status: int | None = None
        self._scratch = contextlib.ExitStack()
        self.log, log = _pipe()
        os.set_blocking(self.log, False)
        self._control, control = socket.socketpair()
        nothing = os.open(os.devnull, os.O_RDONLY)
        # Position in this list is the descriptor's number in the worker.
        theirs = [nothing, log, os.dup(log), *self._open_pipes(), control.detach()]
        theirs = [_out_of_the_way(descriptor) for descriptor in theirs]
        _running.add(self)
        try:
            self._pid = self._start(spec, theirs[:-1] if spec.command else theirs)
        except OSError:
            self.disown()
            self._scratch.close()
            raise
        finally:
            for descriptor in theirs:
                os.close(descriptor)

    def _open_pipes(self) -> list[int]:
        (their_requests, self.requests), (self.replies, their_replies) = _pipe(), _pipe()
        os.set_blocking(self.requests, False)
        os.set_blocking(self.replies, False)
        return [their_requests, their_replies]

    def _start(self, spec: Spec, descriptors: list[int]) -> int:
        if spec.command:
            return _spawn([*spec.command], descriptors)
        target, search_path = spec.target, [os.fspath(Path.cwd())]
        if not isinstance(target, str):
            handed_over = self._hand_over(target)
            if handed_over is None:
                return _fork(target, spec.is_black_box, descriptors)
            target, search_path = f"handed-over:{handed_over}", sys.path
        target = f"black-box:{target}" if spec.is_black_box else target
        return _spawn([spec.python, os.fspath(_BOOT), target, *search_path], descriptors)

    def _hand_over(self, function: Callable[..., Any]) -> str | None:
        """Store a callable for a fresh interpreter; return None where a fork is the better way.

        A fork keeps everything that the callable depends on just as the caller left it.
        """
        if sys.platform == "linux" and not any(name in sys.modules for name in _THREADED_LIBRARIES):
            return None
        import cloudpickle

        module = sys.modules.get(getattr(function, "__module__", ""))
        by_value = module and not module.__package__ and module.__name__ != "__main__"
        try:
            if by_value:  # A test's or a script's globals may have changed since it was imported.
                cloudpickle.register_pickle_by_value(module)
            stored = cloudpickle.dumps(function)
        except Exception:
            return None
        finally:
            if by_value:
                cloudpickle.unregister_pickle_by_value(module)
        file = self._scratch.enter_context(tempfile.NamedTemporaryFile())  # noqa: SIM115
        file.write(stored)
        file.flush()
        return file.name

    def drain_log(self) -> None:
        """Keep only the end of what the backend prints, however much that is."""
        with contextlib.suppress(BlockingIOError):
            data = os.read(self.log, _PIPE_BYTES)
            self.log_tail = (self.log_tail + data[-_LOG_TAIL_BYTES:])[-_LOG_TAIL_BYTES:]
            self.is_logging = bool(data)

    def yield_priority(self) -> None:
        with contextlib.suppress(OSError):
            os.setpriority(os.PRIO_PGRP, self._pid, os.nice(0) + _COURTESY)

    def has_ended(self) -> bool:
        """Say whether the process is gone, without freeing its number for another to take."""
        flags = os.WEXITED | os.WNOHANG | os.WNOWAIT
        return hasattr(os, "waitid") and os.waitid(os.P_PID, self._pid, flags) is not None

    def renew(self) -> int | None:
        """Ask the supervisor for a fresh worker, and return the old one's wait status.

        Return None where there is no supervisor, so that the process must be stopped instead.
        """
        stale = self.requests, self.replies
        theirs = self._open_pipes()
        try:
            self._control.settimeout(30)
            socket.send_fds(self._control, [b"r"], theirs)
            answer = self._control.recv(4, socket.MSG_WAITALL)
        except OSError:
            answer = b""
        finally:
            for descriptor in (*theirs, *stale):
                os.close(descriptor)
        self.drain_log()
        return int.from_bytes(answer, "little") if answer else None

    def stop(self, grace: float = 0) -> int:
        """End the process and all that it started, and return its wait status."""
        if self._status is None:
            deadline = time.monotonic() + grace
            while time.monotonic() < deadline and not self.has_ended():
                time.sleep(0.002)
            for kill in os.killpg, os.kill:  # A fork may not have made its own group yet.
                with contextlib.suppress(ProcessLookupError, PermissionError):
                    kill(self._pid, signal.SIGKILL)
            self._status = os.waitpid(self._pid, 0)[1]
            self.drain_log()
            self.disown()
            self._scratch.close()
        return self._status

    def disown(self) -> None:
        """Close the host's ends of the pipes."""
        _running.discard(self)
        for descriptor in self.requests, self.replies, self.log:
            os.close(descriptor)
        self._control.close()


def describe_status(status: int) -> str:
    code = os.waitstatus_to_exitcode(status)
    if code >= 0:
        return f"exited with status {code}"
    name = next((member.name for member in signal.Signals if member == -code), f"signal {-code}")
    return f"died of {name} ({signal.strsignal(-code)})"


def _pipe() -> tuple[int, int]:
    """Return a pipe that is roomy enough for a worker to run ahead while the host is busy."""
    ends = os.pipe()
    with contextlib.suppress(AttributeError, OSError):
        fcntl.fcntl(ends[0], fcntl.F_SETPIPE_SZ, _PIPE_BYTES)
    return ends


def _out_of_the_way(descriptor: int) -> int:
    """Move a descriptor above the low numbers, which are about to be assigned."""
    moved = fcntl.fcntl(descriptor, fcntl.F_DUPFD_CLOEXEC, 10)
    os.close(descriptor)
    return moved


def _spawn(command: list[str], descriptors: list[int]) -> int:
    actions = [(os.POSIX_SPAWN_DUP2, source, number) for number, source in enumerate(descriptors)]
    environment = {**_QUIET_THREADS, **os.environ}
    return os.posix_spawnp(command[0], command, environment, file_actions=actions, setpgroup=0)


def _fork(function: Callable[..., Any], is_black_box: bool, descriptors: list[int]) -> int:
    with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
        pid = os.fork()
    if pid == 0:
        _become_worker(function, is_black_box, descriptors)
    return pid


def _become_worker(
    function: Callable[..., Any], is_black_box: bool, descriptors: list[int]
) -> NoReturn:
    try:
        from conformance.worker.loading import adapt
        from conformance.worker.supervisor import supervise

        os.setpgid(0, 0)
        for ending in signal.SIGINT, signal.SIGTERM:
            signal.signal(ending, signal.SIG_DFL)
        for number in range(3):
            os.dup2(descriptors[number], number)
        sys.stdout, sys.stderr = (
            os.fdopen(1, "w", 1, closefd=False),
            os.fdopen(2, "w", 1, closefd=False),
        )
        for process in list(_running):  # Held here, they would hide the host's death.
            process.disown()
        supervise(lambda: adapt(function, is_black_box=is_black_box), *descriptors[3:])
    finally:
        os._exit(1)
