"""Keeps several workers busy side by side, from one thread."""

import select
import time
from collections.abc import Iterable, Sequence
from functools import partial
from typing import Self

from conformance.backends.client import WorkerClient
from conformance.backends.launching import launch
from conformance.backends.messages import EncodedRequest, Outcome
from conformance.backends.spec import BackendSpec
from conformance.errors import IncompleteError, UsageError

DEFAULT_TIMEOUT = 60.0
# Waking for every reply costs both sides more than a small call does, so while every worker has
# plenty to do, replies are left to gather.
_DEEP_BACKLOG = 64
_GATHERING_SECONDS = 0.003


def check_timeout(seconds: float) -> None:
    if not seconds > 0:
        raise UsageError("the timeout must be above zero")


class Pool:
    def __init__(
        self,
        specs: Iterable[BackendSpec],
        timeout: float = DEFAULT_TIMEOUT,
        *,
        show_output: bool = False,
    ) -> None:
        check_timeout(timeout)
        self.workers = [WorkerClient(spec, timeout, show_output) for spec in launch(specs)]

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for worker in self.workers:
            worker.stop()

    def keep_only(self, kept: WorkerClient) -> None:
        for worker in self.workers:
            if worker is not kept:
                worker.stop()
        self.workers = [kept]

    @property
    def is_busy(self) -> bool:
        return any(worker.backlog or worker.is_starting for worker in self.workers)

    def pump(self, wait: float = 0.2) -> None:
        """Move what can be moved, waiting up to `wait` seconds for something to happen."""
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

    def settle(self) -> None:
        """Wait until every worker has greeted and every call has its outcome."""
        while self.is_busy:
            self.pump()

    def require_available(self) -> None:
        self.settle()
        for worker in self.workers:
            if worker.unavailable is not None:
                raise IncompleteError(f"{worker.spec.name} is unavailable: {worker.unavailable}")

    def call(self, worker: WorkerClient, requests: Sequence[EncodedRequest]) -> list[Outcome]:
        """Make some calls and wait for their outcomes."""
        outcomes: dict[int, Outcome] = {}
        for index, request in enumerate(requests):
            worker.submit(request, partial(outcomes.__setitem__, index))
        while len(outcomes) < len(requests):
            self.pump()
        return [outcomes[index] for index in range(len(requests))]
