"""A backend whose outcomes were computed earlier, or on another machine."""

from collections.abc import Hashable, Iterable

from conformance.backends.backend import Backend, Callback
from conformance.backends.declaration import Declaration
from conformance.backends.messages import Greeting, Outcome, Request
from conformance.backends.spec import BackendSpec
from conformance.worker.protocol import VERSION


class Recording(Backend):
    """Answers a request with the outcome that was recorded for the same problem and numbers."""

    def __init__(
        self, name: str, declaration: Declaration, calls: Iterable[tuple[Request, Outcome]]
    ) -> None:
        super().__init__(BackendSpec(name))
        self.declaration, self.greeting = declaration, Greeting(VERSION)
        self._outcomes = {_key(request): outcome for request, outcome in calls}

    def submit(self, request: Request, callback: Callback) -> None:
        if reason := self.declaration.declines(request.problem):
            callback(Outcome.failed("unsupported", reason))
        elif outcome := self._outcomes.get(_key(request)):
            callback(outcome)
        else:  # A missing outcome must make the run incomplete.
            self.unavailable = "the recording lacks the outcome of a call"
            callback(Outcome.failed("unavailable", self.unavailable))


def _key(request: Request) -> Hashable:
    _, _, tensors = request.encoded.partition(b"\n")
    return request.problem, tensors
