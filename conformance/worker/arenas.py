"""Arrays that lie against a guard page, so that a step outside them faults at once.

    guard | room ............................................................. | guard
          | array | margin                                                     |        "start"
          |                                           margin | array | margin  |        "end", "odd"

The margin at the end is only as wide as the declared over-read and the alignment make it.
"""

from __future__ import annotations

import ctypes
import mmap
import weakref
from typing import TYPE_CHECKING, Literal

import numpy as np

if TYPE_CHECKING:
    from conformance.reference.dtypes import Array

Placement = Literal["start", "end", "odd"]
PLACEMENTS: tuple[Placement, ...] = ("start", "end", "odd")
"""`start` is aligned to a page. `odd` is near the end, and has no more alignment than is needed."""

NAN_BYTE = 0xFF
"""Any float made of these bytes is a NaN, which shows in the output if it is used."""
# Guards cost only address space. Wide ones also stop a step of a whole row or plane.
_GUARD_BYTES = 1 << 24
_MARGIN_BYTES = 256
_SMALLEST_ROOM, _LARGEST_KEPT_ROOM = 1 << 16, 1 << 23
_GAP_VALUE = 99

_mprotect = ctypes.CDLL(None, use_errno=True).mprotect
_mprotect.argtypes = ctypes.c_void_p, ctypes.c_size_t, ctypes.c_int


class _Arena:
    """Some pages of room between two guards."""

    def __init__(self, room: int) -> None:
        self.room = room
        self.memory = mmap.mmap(-1, room + 2 * _GUARD_BYTES, mmap.MAP_PRIVATE)
        self.address = np.frombuffer(self.memory, np.uint8).ctypes.data
        for guard in self.address, self.address + _GUARD_BYTES + room:
            if _mprotect(guard, _GUARD_BYTES, 0):
                raise OSError(ctypes.get_errno(), "cannot protect a guard page")
        self._lease: weakref.ref[Array] | None = None

    @property
    def is_free(self) -> bool:
        """A backend may keep an array as long as it likes, so its memory must stay."""
        return self._lease is None or self._lease() is None

    def lease(self) -> Array:
        room = np.frombuffer(self.memory, np.uint8, self.room, _GUARD_BYTES)
        self._lease = weakref.ref(room)
        return room


_kept: dict[int, list[_Arena]] = {}


def _free_arena(size: int) -> _Arena:
    room = max(1 << (size - 1).bit_length(), _SMALLEST_ROOM)
    if room > _LARGEST_KEPT_ROOM:
        return _Arena(-(-size // _SMALLEST_ROOM) * _SMALLEST_ROOM)
    kept = _kept.setdefault(room, [])
    for arena in kept:
        if arena.is_free:
            return arena
    kept[:] = [*kept[-15:], arena := _Arena(room)]
    return arena


class GuardedArray:
    """An array with the shape, dtype and strides of another, in an arena of its own."""

    def __init__(self, like: Array, placement: Placement, alignment: int, overread: int) -> None:
        lead, size = _extent(like)
        alignment = max(alignment, like.itemsize)
        self._arena = arena = _free_arena(size + overread + 2 * alignment + 2 * _MARGIN_BYTES)
        start = 0 if placement == "start" else (arena.room - size - overread) & -alignment
        if placement == "odd" and not start & alignment:
            start -= alignment
        self.array: Array = np.ndarray(
            like.shape, like.dtype, arena.lease(), start + lead, like.strides
        )
        if size > like.nbytes:  # The gaps in a view hold a value that shows if they are read.
            np.ndarray(size // like.itemsize, like.dtype, self.array.base, start)[:] = _GAP_VALUE
        self._start, self._stop = _GUARD_BYTES + start, _GUARD_BYTES + start + size
        self._margins = (
            (max(self._start - _MARGIN_BYTES, _GUARD_BYTES), self._start),
            (self._stop, min(self._stop + overread + _MARGIN_BYTES, _GUARD_BYTES + arena.room)),
        )
        self._fillings: list[bytes] = []

    def is_like(self, other: Array) -> bool:
        own = self.array
        return (own.shape, own.dtype, own.strides) == (other.shape, other.dtype, other.strides)

    def fill_margins(self, element: bytes) -> None:
        self._fillings = [element * ((stop - at) // len(element)) for at, stop in self._margins]
        for (at, stop), filling in zip(self._margins, self._fillings):
            self._arena.memory[at:stop] = filling

    def overwritten(self) -> int:
        """Return the distance, as `distance` gives it, of the furthest byte that has changed."""
        for (at, stop), filling in zip(self._margins, self._fillings):
            if (found := self._arena.memory[at:stop]) != filling:
                changed = [at + n for n, byte in enumerate(found) if byte != filling[n]]
                return max((self.distance(self._arena.address + n) for n in changed), key=abs)
        return 0

    def distance(self, address: int) -> int:
        """Return 1 for the first byte after the array, -1 for the last before it, and so on.

        Return 0 for an address that is inside the array, or so far away that it may well belong
        to another array's overrun.
        """
        offset = address - self._arena.address
        if not _GUARD_BYTES // 2 <= offset < len(self._arena.memory) - _GUARD_BYTES // 2:
            return 0
        return min(offset - self._start, 0) or max(offset - self._stop + 1, 0)


def _extent(array: Array) -> tuple[int, int]:
    """Return how many bytes lie before an array's first element, and how many it spans."""
    if array.flags.c_contiguous:
        return 0, array.nbytes
    reaches = [(size - 1) * stride for size, stride in zip(array.shape, array.strides)]
    return -sum(min(reach, 0) for reach in reaches), sum(map(abs, reaches)) + array.itemsize
