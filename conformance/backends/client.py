"""The host's client for one backend: a queue of calls that survives the worker's restarts."""

import math
import os
import time
from collections import deque
from typing import NamedTuple

import numpy as np

from conformance.backends.backend import Backend, Callback
from conformance.backends.declaration import parse_declaration
from conformance.backends.last_words import is_stuck_in_a_fault, last_words
from conformance.backends.messages import (
    FailureKind,
    Fault,
    Greeting,
    Outcome,
    ProtocolError,
    ReplyReader,
    Request,
)
from conformance.backends.process import Process, describe_status
from conformance.backends.relayout import in_our_layout, in_their_layouts
from conformance.backends.spec import BackendSpec
from conformance.errors import UsageError
from conformance.worker import NON_FINITE
from conformance.worker.protocol import VERSION

GIVE_UP_SECONDS = 600
"""The host gives up on a backend once its hangs and restarts have cost this long."""
_IMPORT_SECONDS = 60.0
_FRAMEWORK_IMPORT_SECONDS = 300.0
_BATCH_BYTES = 1 << 18
_FIRST_RETRIES = 8
_IN_FLIGHT_AFTER_A_CRASH = 4


class _Job(NamedTuple):
    request: Request
    callback: Callback
    refusal: str | None = None
    """Why the declaration declines the request. Such a job is queued for order, but never sent."""
    suspect: Outcome | None = None
    """A crash that may be due to alignment. This job is one of its two controls."""
    is_retry: bool = False
    """The call failed with an error, and is being made again in a fresh worker."""


class WorkerClient(Backend):
    """Sends requests to a worker process, and restarts the worker after a crash or a timeout.

    `Pool.pump` drives the client by calling `write`, `read` and `check_health`.
    """

    def __init__(self, spec: BackendSpec, timeout: float, show_output: bool) -> None:
        super().__init__(spec)
        self.process: Process | None = spec.process
        self._timeout, self._show_output = timeout, show_output
        self._waiting: deque[_Job] = deque()
        self._sent: deque[_Job] = deque()
        self._lost_seconds = 0.0
        self._outgoing = memoryview(b"")
        self._repeated_errors = 0
        self._most_in_flight = math.inf
        """Small after a crash, since another would waste what the worker has prepared."""
        self._connect()

    @property
    def backlog(self) -> int:
        return len(self._waiting) + len(self._sent)

    @property
    def is_starting(self) -> bool:
        return self.process is not None and not self._has_greeted

    @property
    def wants_to_write(self) -> bool:
        return self._has_greeted and bool(self._outgoing or self._may_send)

    @property
    def _may_send(self) -> bool:
        return bool(self._waiting) and len(self._sent) < self._most_in_flight

    def submit(self, request: Request, callback: Callback) -> None:
        if self.unavailable is not None:
            callback(Outcome.failed("unavailable", self.unavailable))
        else:
            self._waiting.append(_Job(request, callback))

    def write(self) -> None:
        """Send as many waiting requests as the pipe takes."""
        while self.process is not None and (self._outgoing or self._may_send):
            if not self._outgoing:
                self._outgoing = memoryview(self._next_batch())
            try:
                self._outgoing = self._outgoing[os.write(self.process.requests, self._outgoing) :]
            except BlockingIOError:
                return
            except BrokenPipeError:
                # The worker has died. `read` will reach the end of the replies and report the
                # crash.
                self._outgoing = memoryview(b"")
                return
            if len(self._sent) == 1:  # The timeout starts once the worker has the whole request.
                self._last_activity = time.monotonic()

    def _next_batch(self) -> bytes:
        batch, size = [], 0
        if not self._sent:
            self._last_activity = time.monotonic()
        while self._may_send and size < _BATCH_BYTES:
            job = self._waiting.popleft()
            if refusal := self._refusal(job.request):
                self._sent.append(job._replace(refusal=refusal))
            else:
                layouts = self._layouts_to_apply
                encoded = (
                    in_their_layouts(job.request, layouts) if layouts else job.request
                ).encoded
                self._sent.append(job)
                batch.append(encoded)
                size += len(encoded)
        self._release_refused()
        return b"".join(batch)

    @property
    def _layouts_to_apply(self) -> dict[str, str]:
        return self.declaration.layouts if self.spec.command else {}

    def _refusal(self, request: Request) -> str | None:
        if refusal := self.declaration.declines(request.problem):
            return refusal
        tensors = request.operands.tensors.values() if self.declaration.non_finite else ()
        return None if all(np.isfinite(tensor).all() for tensor in tensors) else NON_FINITE

    def _answer(self, outcome: Outcome) -> None:
        job = self._sent.popleft()
        self._most_in_flight += 1
        if job.suspect is not None and outcome.failure != "crash":
            is_proven = job.request.flags["placement"] == "start" and outcome.output is not None
            outcome = (
                job.suspect if is_proven else Outcome.failed("crash", job.suspect.reply.reason)
            )
        elif layouts := self._layouts_to_apply:
            outcome = in_our_layout(outcome, job.request, layouts)
        if job.is_retry:
            self.times_broken += outcome.failure != "error"
        if outcome.failure != "unsupported":
            self._has_just_erred = outcome.failure == "error" and not outcome.reply.fault
        job.callback(outcome)
        self._release_refused()

    def _may_be_broken(self, outcome: Outcome) -> bool:
        """Say whether the previous call's error may have left the worker broken."""
        if outcome.failure != "error" or outcome.reply.fault or not self._has_just_erred:
            return False
        request = self._sent[0].request
        if self.spec.built_in or not request.problem.is_valid or "reuse" in request.flags:
            return False
        # Each retry costs a restart, so they become ever rarer until one has helped.
        self._repeated_errors += 1
        count = self._repeated_errors
        return self.times_broken > 0 or count <= _FIRST_RETRIES or count.bit_count() == 1

    def _release_refused(self) -> None:
        """Answer the declined jobs that have reached the front of the queue."""
        while self._sent and (refusal := self._sent[0].refusal):
            self._sent.popleft().callback(Outcome.failed("unsupported", refusal))

    def read(self) -> None:
        """Take what the worker has sent, and hand each complete outcome to its callback."""
        assert self.process is not None
        try:
            data = os.read(self.process.replies, 1 << 20)
        except BlockingIOError:
            return
        if not data:
            self._fail("crash")
            return
        self._reader.feed(data)
        try:
            if not self._has_greeted and (greeting := self._reader.greeting()):
                self._accept_greeting(greeting)
            while self._sent and (outcome := self._reader.outcome(self._sent[0].request)):
                if self._may_be_broken(outcome):
                    self._sent[0] = self._sent[0]._replace(is_retry=True)
                    self._end_process(grace=0)
                    self._connect()
                    return
                self._answer(outcome)
                self._last_activity = time.monotonic()
            # Restart the timeout while a long reply arrives, since the host may be the slow one.
            if self._reader.awaits_payload:
                self._last_activity = time.monotonic()
        except ProtocolError as error:
            self._fail("error", f"broke the protocol: {error}")

    def check_health(self, now: float) -> None:
        """Detect a timeout or a dead worker. Call only if no reply was readable at time `now`."""
        if self.process is None or (self._has_greeted and not self._sent):
            return
        limit = self._timeout
        if not self._has_greeted:
            limit = max(limit, _FRAMEWORK_IMPORT_SECONDS if self.spec.built_in else _IMPORT_SECONDS)
        if now - self._last_activity > limit:
            self._lost_seconds += limit
            self._fail("timeout", f"gave no answer in {limit:g} s")
        elif now - self._last_activity > 0.5 and self.process.has_ended():
            self._fail("crash")  # The worker is dead, but a child of it keeps the pipe open.
        elif now - self._last_activity > 0.2 and self._is_stuck_in_a_fault():
            self._fail("crash", "met a memory fault in one of the backend's threads")

    def _is_stuck_in_a_fault(self) -> bool:
        pid = self.greeting.pid if self.greeting and self._has_greeted else None
        if pid is None or self.spec.built_in or not is_stuck_in_a_fault(pid):
            return False
        time.sleep(0.05)  # A handler that is merely running has ended the process by then.
        return is_stuck_in_a_fault(pid)

    def restart(self) -> None:
        """Drop every unanswered call, and replace the worker with a fresh one."""
        self._waiting.clear()
        self._sent.clear()
        self._repeated_errors = 0
        if self.process is not None and self._has_greeted:
            self._end_process(grace=0)
            self._connect()
        elif self.process is None and self.unavailable is None:  # A restart was interrupted.
            self._connect()

    def lower_priority(self) -> None:
        if self.process is not None:
            self.process.lower_priority()

    def stop(self) -> None:
        if self.process is not None:
            self.process.stop()
            self.process = None

    def _connect(self) -> None:
        """Start a process if there is none, and queue the unanswered requests again."""
        self._has_greeted = self._has_just_erred = False
        self._reader = ReplyReader()
        self._outgoing = memoryview(b"")
        self._last_activity = time.monotonic()
        self._waiting.extendleft(reversed(self._sent))
        self._sent.clear()
        try:
            self.process = self.process or Process(self.spec)
            self.process.shows_log = self._show_output
        except OSError as error:
            program = self.spec.command[0] if self.spec.command else self.spec.python
            self.give_up(f"cannot run {program}: {error.strerror}")

    def _accept_greeting(self, greeting: Greeting) -> None:
        try:
            if greeting.misused is not None:
                raise UsageError(greeting.misused)
            if greeting.protocol != VERSION:
                raise UsageError(f"expected protocol {VERSION}, got protocol {greeting.protocol}")
            self.declaration = parse_declaration(greeting.declaration)
        except UsageError as error:
            raise UsageError(f"backend {self.spec.name}: {error}") from None
        if self.spec.command and self.declaration.plane:
            raise UsageError(
                f"backend {self.spec.name}: only a Python function can declare `plane`"
            )
        if greeting.unavailable is not None:
            is_missing = greeting.unavailable.startswith(("ImportError", "ModuleNotFoundError"))
            hint = self.spec.install_hint if is_missing else None
            self.give_up(f"{greeting.unavailable}. {hint or ''}".strip())
            return
        if self.greeting is not None:
            self._lost_seconds += time.monotonic() - self._last_activity
        self.greeting, self._has_greeted = greeting, True

    def _end_process(self, grace: float) -> tuple[int, bytes]:
        """End the worker, and return its wait status and the end of what it printed."""
        assert self.process is not None
        process = self.process
        status = process.renew() if self._has_greeted else None
        if status is None:
            status, self.process = process.stop(grace), None
        log, process.log_tail = process.log_tail, b""
        return status, log

    def _fail(self, failure: FailureKind, reason: str = "") -> None:
        """Fail the oldest unanswered call, then restart the worker or give up on the backend."""
        had_greeted, self._most_in_flight = self._has_greeted, _IN_FLIGHT_AFTER_A_CRASH
        status, log = self._end_process(grace=0 if reason else 1)
        last_output, fault = last_words(log) if failure == "crash" else ("", None)
        reason = f"the worker {reason or describe_status(status)}"
        if last_output:
            reason += f". It last printed: {last_output}"
        if not had_greeted:
            self.give_up(f"while starting, {reason}")
            return
        if self._sent and fault and fault.cause == "alignment":
            crash = Outcome.failed(failure, reason, Fault(fault.cause, fault.detail))
            self._control_for_alignment(crash, fault)
        elif self._sent:
            self._answer(Outcome.failed(failure, reason, fault))
        elif self._waiting:
            # The worker died between calls. Failing the next call prevents endless restarts.
            self._waiting.popleft().callback(Outcome.failed(failure, reason))
        else:
            self._lost_seconds += GIVE_UP_SECONDS / 100
        if self._lost_seconds >= max(GIVE_UP_SECONDS, 3 * self._timeout):
            self.give_up(f"given up after {self._lost_seconds:.0f} s of hangs and restarts")
        else:
            self._connect()

    def _control_for_alignment(self, crash: Outcome, fault: Fault) -> None:
        """Blame alignment only if a fresh worker dies on these arrays, but not on aligned ones."""
        job = self._sent[0]
        placement = fault.site if job.suspect is None else "start"
        self._sent[0] = job._replace(
            request=job.request.changed(placement=placement), suspect=crash
        )

    def give_up(self, reason: str) -> None:
        """Stop the backend for good. Every call, now or later, is `unavailable`."""
        self.stop()
        self.unavailable, self._has_greeted = reason, False
        jobs = [*self._sent, *self._waiting]
        self._sent.clear()
        self._waiting.clear()
        for job in jobs:
            job.callback(Outcome.failed("unavailable", reason))
