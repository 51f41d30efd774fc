"""Keep every backend busy within a bound on memory, and return finished jobs in order."""

import math
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from operator import attrgetter
from typing import Generic, TypeVar

from conformance.backends.backend import Backend
from conformance.backends.messages import Outcome, Request
from conformance.backends.pool import Pool

# An estimate of the memory that a call takes apart from its arrays.
_BYTES_PER_CALL = 12_000
# The scheduler prepares calls of this many bytes, and then lets the backends send and receive.
_STEP_BYTES = 48 * _BYTES_PER_CALL

Job = TypeVar("Job")
Call = tuple[Request, Callable[[int, Outcome], None]]
"""A request for every column, and the function that takes each column's number and outcome."""


@dataclass(slots=True)
class _Progress(Generic[Job]):
    job: Job
    unanswered: list[int]
    """For each column, the number of the job's calls that have no outcome yet."""
    is_submitted: bool = False


class Scheduler(Generic[Job]):
    """Sends calls to every column of a pool. A column is one backend, in one or more copies."""

    def __init__(self, pool: Pool) -> None:
        self._pool, self._columns = pool, pool.columns
        self._open: deque[_Progress[Job]] = deque()
        self._queued_bytes = 0

    def run(self, jobs: Iterable[Job], calls_of: Callable[[Job], Iterable[Call]]) -> Iterator[Job]:
        """Send each job's calls to every column, and yield the job once all have an outcome."""
        prepared = 0
        for job in jobs:
            # One copy takes all of a job's calls, since a later call may reuse earlier arrays.
            backends = [min(copies, key=attrgetter("backlog")) for copies in self._columns]
            self._open.append(progress := _Progress(job, [0] * len(backends)))
            for call in calls_of(job):
                prepared += self._submit(call, backends, progress)
                if prepared >= _STEP_BYTES:
                    prepared = 0
                    self._pool.pump(wait=0)
                    yield from self._finished()
                if self._queued_bytes > self._pool.queue_bytes:
                    yield from self._make_room()
            progress.is_submitted = True
        while self._pool.is_busy:
            yield from self._finished()
            self._pool.pump()
        yield from self._finished()

    def partly_finished(self) -> Iterator[tuple[Job, list[int]]]:
        """After an interrupt, yield each open job and its finished columns, if it has any."""
        for progress in self._open:
            columns = [column for column, count in enumerate(progress.unanswered) if not count]
            if progress.is_submitted and columns:
                yield progress.job, columns

    def _submit(self, call: Call, backends: list[Backend], progress: _Progress[Job]) -> int:
        """Queue a call on each backend, and estimate the bytes held until its last outcome."""
        request, on_outcome = call
        # The host keeps the tensors, and the reference's values and tolerances.
        outputs = math.prod(request.problem.output_shape)
        size = _BYTES_PER_CALL + 3 * len(request.encoded) + 16 * outputs
        self._queued_bytes += size
        waiting = len(backends)

        def receive(column: int, outcome: Outcome) -> None:
            nonlocal waiting
            on_outcome(column, outcome)
            progress.unanswered[column] -= 1
            waiting -= 1
            if not waiting:
                self._queued_bytes -= size

        for column, backend in enumerate(backends):
            progress.unanswered[column] += 1
            backend.submit(request, partial(receive, column))
        return size

    def _make_room(self) -> Iterator[Job]:
        """Wait until a whole step fits, since preparing and judging are quicker in batches."""
        while self._queued_bytes > self._pool.queue_bytes - 2 * _STEP_BYTES:
            self._pool.pump()
            yield from self._finished()

    def _finished(self) -> Iterator[Job]:
        while self._open and self._open[0].is_submitted and not any(self._open[0].unanswered):
            yield self._open.popleft().job
