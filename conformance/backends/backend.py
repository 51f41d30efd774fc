"""The one interface through which outcomes reach the judge."""

from abc import ABC, abstractmethod
from collections.abc import Callable

from conformance.backends.declaration import Declaration
from conformance.backends.messages import Greeting, Outcome, Request
from conformance.backends.spec import BackendSpec

Callback = Callable[[Outcome], None]


class Backend(ABC):
    """A source of outcomes: a live `WorkerClient`, or a `Recording`."""

    def __init__(self, spec: BackendSpec) -> None:
        self.spec = spec
        self.declaration = Declaration()
        self.greeting: Greeting | None = None
        """The library, its version and its settings, once they are known."""
        self.unavailable: str | None = None
        """Why the backend cannot answer any more requests."""
        self.times_broken = 0
        """How often an error left the worker failing calls that a fresh one could make."""

    @abstractmethod
    def submit(self, request: Request, callback: Callback) -> None:
        """Give `callback` the outcome, now or later. Outcomes come in the order of the requests."""

    @property
    def backlog(self) -> int:
        """The number of requests that still wait for their outcomes."""
        return 0
