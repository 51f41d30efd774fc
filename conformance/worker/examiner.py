"""Repeat a call on a guarded function, to expose and name faults of memory and of threads.

A cause is named only after a control: the call is made again with just that one thing changed.
"""

from __future__ import annotations

import mmap
import time
import zlib
from typing import TYPE_CHECKING, Callable

import numpy as np

from conformance.worker.adapter import Answer
from conformance.worker.arenas import NAN_BYTE, PLACEMENTS, Placement
from conformance.worker.faults import Fault, FaultError, misaligned
from conformance.worker.guard import Guard, bits, poison
from conformance.worker.protocol import Request
from conformance.worker.threads import has_one_thread

if TYPE_CHECKING:
    from conformance.reference.dtypes import Array

# A kernel that writes into a buffer gets a call with few products in every placement. Any other
# call gets the placement that its shapes choose, and so does its rerun.
_FEW_PRODUCTS = 1 << 18
# The first calls of a process may be all that it gets, as in a rerun, so they are repeated more.
_SHORT_RUN = 8
# A call with this many products may use threads, and is repeated while there is time to spare.
_THREADED_PRODUCTS = 1 << 12
_REPEATS, _REPEATS_IN_A_SHORT_RUN = 4, 400
_FIRST_SPARE_SECONDS, _SPARE_SHARE = 0.5, 0.15
_CONTROLS = 6
_VARIES = Fault(
    "nondeterminism",
    "Two calls on the same numbers gave different outputs, and one is wrong. Look for a race "
    "between threads, uninitialised memory, or state that an earlier call left.",
)
_USES_MARGINS = Fault(
    "out-of-bounds", "The output changes with the bytes just outside the backend's buffers."
)


class Examiner:
    def __init__(self, guard: Guard, writes_output: bool) -> None:
        self._guard, self._writes_output = guard, writes_output
        self._calls = 0
        self._has_varied = False
        self._started = time.monotonic()
        # Shared with every fork, so that a crash does not renew the time to spare.
        self._seconds_repeating = np.frombuffer(mmap.mmap(-1, 8))

    def answer(self, request: Request, run: Callable[[], Array]) -> Answer:
        """Make a call, as often as it takes. `run` runs the request's script."""
        self._run, self._guard.modified = run, {}
        self._calls += 1
        placements = self._placements(request)
        output, first = self._first_output(placements[0])
        if self._writes_output:
            self._check_poison(output, first)
        if not request.reuse and not request.placement and _has_nan(output):
            placements = list(PLACEMENTS)  # It may have come from a margin.
        for placement in placements:
            if placement != first and (varied := self._compare(output, first, placement)):
                return varied
        return self._repeat(request, output) or Answer(output, list(self._guard.modified))

    def _placements(self, request: Request) -> list[Placement]:
        if request.placement:
            return [request.placement]
        if request.reuse:  # A cache is keyed by the arrays that the function saw last.
            return [self._guard.placement]
        if self._writes_output and request.products <= _FEW_PRODUCTS:
            return list(PLACEMENTS)
        key = repr((request.input.shape, request.kernel.shape, request.stride, request.pads))
        return [PLACEMENTS[zlib.crc32(key.encode()) % len(PLACEMENTS)]]

    def _call(self, placement: Placement, poisons: bool = True, margin: int = NAN_BYTE) -> Array:
        guard = self._guard
        guard.placement, guard.poisons_output, guard.margin_byte = placement, poisons, margin
        return self._run()

    def _first_output(self, placement: Placement) -> tuple[Array, Placement]:
        """Return an output, and its placement. A function may decline misaligned arrays."""
        try:
            return self._call(placement), placement
        except Exception as error:
            if placement == "start":
                raise
            output = self._call("start")  # An error that is not about alignment comes again.
            if isinstance(error, NotImplementedError):
                return output, "start"
            try:
                self._call(placement)
            except Exception:
                raise FaultError(misaligned(f"fails ({error})")) from None
            raise

    def _check_poison(self, output: Array, placement: Placement) -> None:
        """Raise a fault if the output depends on what its buffer held."""
        if output.dtype.kind not in "iu" and not _has_nan(output):
            return
        held = output.copy()
        from_zeros = self._call(placement, poisons=False)
        if held.shape != from_zeros.shape or _is_same(held, from_zeros):
            return
        differs = bits(held) != bits(from_zeros)
        if not all(_is_same(held, self._call(placement)) for _ in range(_CONTROLS)):
            return  # It differs by itself, which the repeats will show.
        place = (
            f"{differs.sum():,} of {held.size:,} outputs, first {np.argwhere(differs)[0].tolist()}"
        )
        if (bits(held)[differs] == poison(held.dtype)).all():
            raise FaultError(Fault("unwritten-output", f"The backend never writes {place}."))
        advice = "It must overwrite the output buffer, not add to it or scale it."
        raise FaultError(
            Fault("reads-output", f"What the buffer held before changes {place}. {advice}")
        )

    def _compare(self, output: Array, first: Placement, placement: Placement) -> Answer | None:
        """If another placement gives another output, return both with the reason."""
        held = output.copy()
        other, placement = self._first_output(placement)
        if _is_same(held, other):
            return None
        other = other.copy()
        for own, place in [(held, first), (other, placement)] * _CONTROLS:
            if not _is_same(own, self._call(place)):
                return self._varied(held, other, _VARIES)
        for own, place in (held, first), (other, placement):
            if not _is_same(own, self._call(place, margin=0)):
                return self._varied(held, other, _USES_MARGINS)
        return self._varied(held, other, misaligned("gives another output"))

    def _repeat(self, request: Request, output: Array) -> Answer | None:
        """Repeat a call that may have used threads, and return two outputs if they differ."""
        is_short_run = self._calls <= _SHORT_RUN
        if request.products < _THREADED_PRODUCTS and not (is_short_run or self._has_varied):
            return None
        if not self._writes_output and has_one_thread():
            return None
        held, start = output.copy(), time.monotonic()
        spare = _FIRST_SPARE_SECONDS + _SPARE_SHARE * (start - self._started)
        deadline = start + spare - self._seconds_repeating[0]
        try:
            for _ in range(_REPEATS_IN_A_SHORT_RUN if is_short_run else _REPEATS):
                if time.monotonic() > deadline and not self._has_varied:
                    break
                if not _is_same(held, other := self._call(self._guard.placement)):
                    return self._varied(held, other, _VARIES)
            return None
        finally:
            self._seconds_repeating += time.monotonic() - start

    def _varied(self, first: Array, second: Array, reason: Fault) -> Answer:
        """The host judges both outputs, since two right ones may differ in their last bits."""
        if (first.shape, first.dtype) != (second.shape, second.dtype):
            raise FaultError(reason)
        self._has_varied |= reason is _VARIES
        return Answer(first, list(self._guard.modified), second, reason)


def _has_nan(output: Array) -> bool:
    return output.dtype.kind not in "iub" and bool((output != output).any())


def _is_same(first: Array, second: Array) -> bool:
    return first.shape == second.shape and first.tobytes() == second.tobytes()
