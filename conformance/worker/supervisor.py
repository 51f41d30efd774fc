"""Keep a loaded backend ready, so that a crash costs a fork and not another import."""

from __future__ import annotations

import contextlib
import gc
import io
import os
import signal
import socket
from typing import Callable, NoReturn

from conformance.worker.adapter import Adapter
from conformance.worker.protocol import CONTROL_FD, REPLIES_FD, REQUESTS_FD
from conformance.worker.serving import Server
from conformance.worker.threads import has_one_thread

_BUFFER_BYTES = 1 << 18


def supervise(
    load: Callable[[], Adapter],
    requests: int = REQUESTS_FD,
    replies: int = REPLIES_FD,
    control_socket: int = CONTROL_FD,
) -> NoReturn:
    """Serve from a forked copy of this process, and fork another whenever the host asks.

    The host asks by sending two new pipes, and gets back the wait status of the last copy.
    """
    pipes = [requests, replies]
    for descriptor in (*pipes, control_socket):
        os.set_inheritable(descriptor, False)
    control = socket.socket(fileno=control_socket)
    gc.disable()  # Importing a framework makes objects by the million, and no garbage.
    server = Server(load)
    gc.freeze()
    gc.enable()
    if not has_one_thread():  # A fork would lack the threads that the library relies on.
        control.close()
        _serve(server, pipes)
    while True:
        child = os.fork()
        if child == 0:
            control.close()
            _serve(server, pipes)
        for pipe in pipes:
            os.close(pipe)
        pipes = socket.recv_fds(control, 1, 2)[1]
        if not pipes:  # The host has gone.
            os._exit(0)
        os.kill(child, signal.SIGKILL)
        control.sendall(os.waitpid(child, 0)[1].to_bytes(4, "little"))


def _serve(server: Server, pipes: list[int]) -> NoReturn:
    def detach_pipes() -> None:
        """In a backend's own fork, drop the pipes, so that it cannot reply or hide a crash."""
        with contextlib.suppress(OSError), open(os.devnull, "r+b") as devnull:  # noqa: PTH123
            for pipe in pipes:
                os.dup2(devnull.fileno(), pipe, inheritable=False)

    for pipe in pipes:
        os.set_inheritable(pipe, False)
    os.register_at_fork(after_in_child=detach_pipes)
    requests = io.BufferedReader(io.FileIO(pipes[0]), _BUFFER_BYTES)
    replies = io.BufferedWriter(io.FileIO(pipes[1], "w"), _BUFFER_BYTES)
    try:
        server.serve(requests, replies)
    finally:
        os._exit(0)
