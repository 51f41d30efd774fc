"""A backend's operating-system process and its pipes."""

import contextlib
import fcntl
import os
import signal
import socket
import sys
import tempfile
import time
from pathlib import Path

from conformance.backends import callables
from conformance.backends.spec import BackendSpec
from conformance.worker import BLACK_BOX, PICKLED

_BOOT = Path(__file__).parents[1] / "worker" / "boot.py"
_PIPE_BYTES = 1 << 20
_LOG_TAIL_BYTES = 1 << 14  # A sanitizer prints a long legend after its summary.
_NICE_INCREMENT = 5
# Idle threads that spin would take the cores from the other workers. The libraries under test
# keep their own thread counts, since those decide which code runs.
_QUIET_THREADS = {"OMP_WAIT_POLICY": "PASSIVE", "KMP_BLOCKTIME": "0", "OPENBLAS_NUM_THREADS": "1"}

_running: set["Process"] = set()


class Process:
    """A worker's process, with the host's ends of its pipes: `requests`, `replies` and `log`."""

    def __init__(self, spec: BackendSpec) -> None:
        """Start the process, or raise OSError."""
        self.log_tail = b""
        self.is_logging = True
        self.shows_log = False
        self._status: int | None = None
        self._scratch = contextlib.ExitStack()
        self.log, log = _pipe()
        os.set_blocking(self.log, False)
        self._control, control = socket.socketpair()
        devnull = os.open(os.devnull, os.O_RDONLY)
        # Position in this list is the descriptor's number in the worker.
        worker_ends = [devnull, log, os.dup(log), *self._open_pipes(), control.detach()]
        worker_ends = [_renumber(descriptor) for descriptor in worker_ends]
        lifeline, self._lifeline = os.pipe()
        _running.add(self)
        try:
            self._pid = self._start(spec, worker_ends[:-1] if spec.command else worker_ends)
            self._watchdog = _start_watchdog(self._pid, lifeline)
        except OSError:
            self.close_pipes()
            self._scratch.close()
            raise
        finally:
            for descriptor in (*worker_ends, lifeline):
                os.close(descriptor)

    def _open_pipes(self) -> list[int]:
        (worker_requests, self.requests), (self.replies, worker_replies) = _pipe(), _pipe()
        os.set_blocking(self.requests, False)
        os.set_blocking(self.replies, False)
        return [worker_requests, worker_replies]

    def _start(self, spec: BackendSpec, descriptors: list[int]) -> int:
        if spec.command:
            return _spawn([*spec.command], descriptors)
        target, search_path = spec.target, [os.fspath(Path.cwd())]
        if not isinstance(target, str):
            stored = callables.store(target)
            if stored is None:
                return callables.fork(target, spec.is_black_box, descriptors, _close_all_pipes)
            file = self._scratch.enter_context(tempfile.NamedTemporaryFile())  # noqa: SIM115
            file.write(stored)
            file.flush()
            target, search_path = PICKLED + file.name, sys.path
        target = BLACK_BOX + target if spec.is_black_box else target
        return _spawn([spec.python, os.fspath(_BOOT), target, *search_path], descriptors)

    def drain_log(self) -> None:
        """Read what the backend has printed. Only the end is kept, for a crash's message."""
        with contextlib.suppress(OSError):  # There is nothing to read, or nowhere to show it.
            data = os.read(self.log, _PIPE_BYTES)
            self.log_tail = (self.log_tail + data[-_LOG_TAIL_BYTES:])[-_LOG_TAIL_BYTES:]
            self.is_logging = bool(data)
            if self.shows_log:
                sys.stderr.write(data.decode(errors="replace"))

    def lower_priority(self) -> None:
        with contextlib.suppress(OSError):
            os.setpriority(os.PRIO_PGRP, self._pid, os.nice(0) + _NICE_INCREMENT)

    def has_ended(self) -> bool:
        """Say whether the process has exited. It is not reaped, so its pid cannot be reused."""
        flags = os.WEXITED | os.WNOHANG | os.WNOWAIT
        return hasattr(os, "waitid") and os.waitid(os.P_PID, self._pid, flags) is not None

    def renew(self) -> int | None:
        """Ask the supervisor for a fresh worker, and return the old one's wait status.

        Return None where there is no supervisor, so that the process must be stopped instead.
        """
        stale = self.requests, self.replies
        worker_ends = self._open_pipes()
        try:
            self._control.settimeout(30)
            socket.send_fds(self._control, [b"r"], worker_ends)
            answer = self._control.recv(4, socket.MSG_WAITALL)
        except OSError:
            answer = b""
        finally:
            for descriptor in (*worker_ends, *stale):
                os.close(descriptor)
        self.drain_log()
        return int.from_bytes(answer, "little") if answer else None

    def stop(self, grace: float = 0) -> int:
        """Kill the process and its children after `grace` seconds, and return its wait status."""
        if self._status is None:
            deadline = time.monotonic() + grace
            while time.monotonic() < deadline and not self.has_ended():
                time.sleep(0.002)
            for kill in os.killpg, os.kill:  # The process may have left its group.
                with contextlib.suppress(ProcessLookupError, PermissionError):
                    kill(self._pid, signal.SIGKILL)
            self._status = os.waitpid(self._pid, 0)[1]
            self.drain_log()
            self.close_pipes()
            os.waitpid(self._watchdog, 0)
            self._scratch.close()
        return self._status

    def close_pipes(self) -> None:
        """Close the host's ends of the pipes."""
        _running.discard(self)
        for descriptor in self.requests, self.replies, self.log, self._lifeline:
            os.close(descriptor)
        self._control.close()


def describe_status(status: int) -> str:
    code = os.waitstatus_to_exitcode(status)
    if code >= 0:
        return f"exited with status {code}"
    name = next((member.name for member in signal.Signals if member == -code), f"signal {-code}")
    return f"died of {name} ({signal.strsignal(-code)})"


def _close_all_pipes() -> None:
    """In a forked worker, close the host's pipe ends, or no worker would see the host die."""
    for process in list(_running):
        process.close_pipes()


def _pipe() -> tuple[int, int]:
    """Return a pipe that is large enough for a worker to run ahead while the host is busy."""
    ends = os.pipe()
    with contextlib.suppress(AttributeError, OSError):
        fcntl.fcntl(ends[0], fcntl.F_SETPIPE_SZ, _PIPE_BYTES)
    return ends


def _renumber(descriptor: int) -> int:
    """Move a descriptor above the low numbers, which are about to be assigned."""
    moved = fcntl.fcntl(descriptor, fcntl.F_DUPFD_CLOEXEC, 10)
    os.close(descriptor)
    return moved


def _spawn(command: list[str], descriptors: list[int]) -> int:
    actions = [(os.POSIX_SPAWN_DUP2, source, number) for number, source in enumerate(descriptors)]
    environment = {**_QUIET_THREADS, **os.environ}
    return os.posix_spawnp(command[0], command, environment, file_actions=actions, setpgroup=0)


def _start_watchdog(group: int, lifeline: int) -> int:
    """Start a process that kills the group when `lifeline` closes, as it does if the host dies."""
    command = ["/bin/sh", "-c", "read nothing; kill -s KILL 0"]
    actions = [(os.POSIX_SPAWN_DUP2, lifeline, 0)]
    return os.posix_spawn(command[0], command, {}, file_actions=actions, setpgroup=group)
