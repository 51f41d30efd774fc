"""Keeps several workers busy side by side, from one thread."""

import copy
import select
import time
from collections.abc import Iterable, Sequence
from functools import partial
from typing import Self

from conformance.backends.backend import Backend
from conformance.backends.client import WorkerClient
from conformance.backends.launching import launch
from conformance.backends.messages import Outcome, Request
from conformance.backends.spec import BackendSpec
from conformance.errors import IncompleteError, UsageError

DEFAULT_TIMEOUT = 60.0
# Waking for every reply costs the host and the worker more than a small call does. While every
# worker has a deep backlog, the host sleeps briefly and then reads many replies at once.
_DEEP_BACKLOG = 64
_GATHERING_SECONDS = 0.003
# Fast backends may run this far ahead of one that is still importing its library.
_QUEUE_BYTES = 192 << 20
# Copies of one backend share the work, so none has to run ahead of another. A short queue then
# keeps the host's arrays in the processor's cache.
_QUEUE_BYTES_PER_COPY = 6 << 20


def check_timeout(seconds: float) -> None:
    if not seconds > 0:
        raise UsageError("the timeout must be above zero")


class Pool:
    """Owns the workers of a run, and moves requests and replies between them and the host."""

    def __init__(
        self,
        backends: Iterable[BackendSpec | Backend],
        timeout: float = DEFAULT_TIMEOUT,
        *,
        show_output: bool = False,
    ) -> None:
        """Start a worker for each spec. A ready backend, such as a recording, needs none."""
        check_timeout(timeout)
        given = list(backends)
        specs = launch(item for item in given if isinstance(item, BackendSpec))
        self.workers = [WorkerClient(spec, timeout, show_output) for spec in specs]
        started = iter(self.workers)
        self._backends = [item if isinstance(item, Backend) else next(started) for item in given]
        self.queue_bytes = _QUEUE_BYTES
        """How much memory the calls that wait for an outcome may hold."""

    @classmethod
    def of_copies(cls, spec: BackendSpec, count: int, timeout: float) -> Self:
        """Start several workers for one backend, which share its cases."""
        pool = cls([spec] * count, timeout)
        pool.queue_bytes = _QUEUE_BYTES_PER_COPY * count
        return pool

    @property
    def columns(self) -> list[list[Backend]]:
        """For each column of the results, the copies of its backend."""
        by_name: dict[str, list[Backend]] = {}
        for backend in self._backends:
            by_name.setdefault(backend.spec.name, []).append(backend)
        return list(by_name.values())

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for worker in self.workers:
            worker.stop()

    def keep_only(self, kept: WorkerClient) -> None:
        for worker in self.workers:
            if worker is not kept:
                worker.stop()
        self.workers, self._backends = [kept], [kept]

    def view_of(self, worker: WorkerClient) -> Self:
        """Return a pool that sends its cases to one of these workers alone."""
        view = copy.copy(self)
        view.workers, view._backends = [worker], [worker]
        return view

    @property
    def is_busy(self) -> bool:
        return any(worker.backlog or worker.is_starting for worker in self.workers)

    def pump(self, wait: float = 0.2) -> None:
        """Do one round of reads and writes, waiting up to `wait` seconds for a ready pipe."""
        backlogs = [worker.backlog for worker in self.workers if worker.backlog]
        if wait and min(backlogs, default=0) > _DEEP_BACKLOG:
            time.sleep(_GATHERING_SECONDS)
        poll = select.poll()
        running = [(worker, worker.process) for worker in self.workers if worker.process]
        for worker, process in running:
            poll.register(process.replies, select.POLLIN)
            if process.is_logging:
                poll.register(process.log, select.POLLIN)
            if worker.wants_to_write:
                poll.register(process.requests, select.POLLOUT)
        ready = {descriptor for descriptor, _ in poll.poll(wait * 1000)}
        now = time.monotonic()
        for worker, process in running:
            has_reply = process.replies in ready
            if process.log in ready:
                process.drain_log()
            if process.requests in ready:
                worker.write()
            if has_reply:
                worker.read()
            else:
                worker.check_health(now)

    def wait_until_idle(self) -> None:
        """Wait until every worker has greeted and every call has its outcome."""
        while self.is_busy:
            self.pump()

    def require_available(self) -> None:
        self.wait_until_idle()
        for worker in self.workers:
            if worker.unavailable is not None:
                raise IncompleteError(f"{worker.spec.name} is unavailable: {worker.unavailable}")

    def call(self, backend: Backend, requests: Sequence[Request]) -> list[Outcome]:
        """Make some calls and wait for their outcomes."""
        outcomes: dict[int, Outcome] = {}
        for index, request in enumerate(requests):
            backend.submit(request, partial(outcomes.__setitem__, index))
        while len(outcomes) < len(requests):
            self.pump()
        return [outcomes[index] for index in range(len(requests))]
