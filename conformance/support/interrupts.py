"""Let Ctrl-C stop a run, but not the writing of its results."""

import signal
import threading
import time
from collections.abc import Iterable, Iterator
from typing import Self, TypeVar

STOP_SIGNALS = signal.SIGINT, signal.SIGTERM, signal.SIGHUP
_FORCE_AFTER_SECONDS = 10

T = TypeVar("T")


def treat_stop_signals_as_ctrl_c() -> None:
    """Make SIGTERM and SIGHUP raise KeyboardInterrupt, unless they are handled or ignored."""
    for stop_signal in _handled_by(signal.SIG_DFL):
        signal.signal(stop_signal, signal.default_int_handler)


class Interrupts:
    """A context in which only the first Ctrl-C raises KeyboardInterrupt, and none after `hold`.

    A further Ctrl-C long after the first always raises, so that a hang can still be ended.
    """

    def __enter__(self) -> Self:
        self._is_held = False
        self._first_at: float | None = None
        self._taken_over = _handled_by(signal.default_int_handler)
        for stop_signal in self._taken_over:
            signal.signal(stop_signal, self._handle)
        return self

    def __exit__(self, *_: object) -> None:
        for stop_signal in self._taken_over:
            signal.signal(stop_signal, signal.default_int_handler)

    @property
    def was_signalled(self) -> bool:
        """Whether a signal has arrived, even one that did not raise."""
        return self._first_at is not None

    def hold(self) -> None:
        self._is_held = True

    def hold_after(self, work: Iterable[T]) -> Iterator[T]:
        """Yield all of `work`, and then call `hold`."""
        yield from work
        self.hold()

    def _handle(self, *_: object) -> None:
        if self._first_at is None:
            self._first_at = time.monotonic()
            if not self._is_held:
                raise KeyboardInterrupt
        elif time.monotonic() > self._first_at + _FORCE_AFTER_SECONDS:
            raise KeyboardInterrupt


def _handled_by(handler: object) -> list[signal.Signals]:
    # Only the main thread may set a handler.
    is_main = threading.current_thread() is threading.main_thread()
    return [
        stop_signal
        for stop_signal in STOP_SIGNALS
        if is_main and signal.getsignal(stop_signal) is handler
    ]
