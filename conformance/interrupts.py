"""Let a signal end the work, but never the saving of what was done."""

import signal
import threading
from collections.abc import Iterable, Iterator
from typing import Self, TypeVar

ENDINGS = signal.SIGINT, signal.SIGTERM, signal.SIGHUP

T = TypeVar("T")


def treat_endings_as_ctrl_c() -> None:
    """Make SIGTERM and a closed terminal raise KeyboardInterrupt, unless they are seen to."""
    for ending in _handled_by(signal.SIG_DFL):
        signal.signal(ending, signal.default_int_handler)


class Interrupts:
    """In this context only the first Ctrl-C raises, and none does after `hold`."""

    def __enter__(self) -> Self:
        self.has_come = self._is_held = False
        self._taken_over = _handled_by(signal.default_int_handler)
        for ending in self._taken_over:
            signal.signal(ending, self._handle)
        return self

    def __exit__(self, *_: object) -> None:
        for ending in self._taken_over:
            signal.signal(ending, signal.default_int_handler)

    def hold(self) -> None:
        self._is_held = True

    def held_after(self, work: Iterable[T]) -> Iterator[T]:
        yield from work
        self.hold()

    def _handle(self, *_: object) -> None:
        self.has_come = True
        if not self._is_held:
            self.hold()
            raise KeyboardInterrupt


def _handled_by(handler: object) -> list[signal.Signals]:
    is_main = threading.current_thread() is threading.main_thread()  # No other may set a handler.
    return [ending for ending in ENDINGS if is_main and signal.getsignal(ending) is handler]
