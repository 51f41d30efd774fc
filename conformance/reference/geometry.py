"""Geometry along one spatial axis. Every rank and every operator is built from this."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Literal, Self, get_args

import numpy as np
from msgspec import Struct

from conformance.reference.dtypes import Array

Border = Literal["zeros", "replicate", "reflect", "symmetric", "circular"]
BORDERS: tuple[Border, ...] = get_args(Border)

PaddingWord = Literal["valid", "same", "same-lower", "full"]
SameRule = Literal["upper", "lower", "k//2", "(k-1)//2"]
"""How a library pads for `same`.

"upper" and "lower" pad just enough for the stride, with the odd cell last or first. The other two
pad `span - 1` cells whatever the stride, and are named for the leading pad.
"""

Pad = tuple[int, int]

ZERO = -1
"""The pixel index that stands for a cell of zero padding."""
_LONGEST_CACHED = 128


class Axis(Struct, frozen=True, gc=False, cache_hash=True):
    """Tap `t` of window `j` reads position `j * stride + t * dilation - before` of the image.

    A convolution maps `size` pixels to `windows` outputs. A transposed convolution and the
    gradient of the input run the same map backwards, so they share this geometry.
    """

    size: int
    kernel: int
    stride: int
    dilation: int
    before: int
    after: int
    windows: int

    @classmethod
    @lru_cache(maxsize=8192)  # Many cases have equal axes, so sharing them saves memory too.
    def forward(
        cls, size: int, kernel: int, stride: int, dilation: int, padding: PaddingWord | Pad
    ) -> Self:
        """Return the axis of a convolution over `size` pixels."""
        span = span_of(kernel, dilation)
        if isinstance(padding, str):
            padding = _pads_for(padding, span, _same_total(size, span, stride))
        before, after = padding
        windows = max((size + before + after - span) // stride + 1, 0)
        return cls(size, kernel, stride, dilation, before, after, windows)

    @classmethod
    def transposed(
        cls,
        windows: int,
        kernel: int,
        stride: int,
        dilation: int,
        padding: PaddingWord | Pad,
        output_padding: int = 0,
    ) -> Self:
        """Return the axis of a transposed convolution whose input has `windows` cells."""
        span = span_of(kernel, dilation)
        if padding in ("same", "same-lower"):
            # `same` promises `windows * stride` outputs, even from a span below the stride.
            output_padding += max(stride - span, 0)
        if isinstance(padding, str):
            padding = _pads_for(padding, span, max(span - stride, 0))
        before, after = padding
        size = max((windows - 1) * stride + span - before - after + output_padding, 0)
        return cls(size, kernel, stride, dilation, before, after, windows)

    @property
    def span(self) -> int:
        return span_of(self.kernel, self.dilation)

    @property
    def pads(self) -> Pad:
        return self.before, self.after

    @property
    def padded(self) -> int:
        return self.size + self.before + self.after

    @property
    def reach(self) -> int:
        """The distance from the first window's first tap to the last window's last."""
        return (self.windows - 1) * self.stride + self.span

    @property
    def remainder(self) -> int:
        """The cells beyond the last window; for a transposed convolution, the output padding."""
        return self.padded - self.reach

    @property
    def is_valid(self) -> bool:
        return self.windows > 0 and self.size > 0


def span_of(kernel: int, dilation: int) -> int:
    """Return the width of a dilated kernel, from its first tap to its last."""
    return dilation * (kernel - 1) + 1


def same_pads(rule: SameRule, size: int, span: int, stride: int) -> Pad:
    """Return the pads that `same` stands for under a library's rule."""
    if rule in ("upper", "lower"):
        return _split(_same_total(size, span, stride), odd_cell_first=rule == "lower")
    return _split(span - 1, odd_cell_first=rule == "k//2")


def _same_total(size: int, span: int, stride: int) -> int:
    """Return the total padding that gives `ceil(size / stride)` windows."""
    return max((-(-size // stride) - 1) * stride + span - size, 0)


def _pads_for(word: PaddingWord, span: int, same_total: int) -> Pad:
    if word == "valid":
        return 0, 0
    if word == "full":
        return span - 1, span - 1
    return _split(same_total, odd_cell_first=word == "same-lower")


def _split(total: int, *, odd_cell_first: bool) -> Pad:
    before = (total + odd_cell_first) // 2
    return before, total - before


def pixel_at(positions: Array, size: int, border: Border) -> Array:
    """Return the pixel that stands at each position, however far outside the image it is."""
    if border == "zeros":
        return np.where((positions >= 0) & (positions < size), positions, ZERO)
    if border == "replicate":
        return np.minimum(np.maximum(positions, 0), size - 1)
    if border == "circular":
        return positions % size
    edge_repeats = border == "symmetric"
    period = 2 * size if edge_repeats else max(2 * size - 2, 1)
    phase = positions % period
    return np.where(phase < size, phase, period - edge_repeats - phase)


def padded_pixels(axis: Axis, border: Border) -> Array:
    """Return a read-only array of the pixel at each position that the windows reach."""
    reach = axis.reach
    find = _cached_pixels if reach <= _LONGEST_CACHED else _pixels
    return find(axis.size, axis.before, reach, border)


def _pixels(size: int, before: int, reach: int, border: Border) -> Array:
    pixels = pixel_at(np.arange(-before, reach - before), size, border)
    pixels.setflags(write=False)
    return pixels


_cached_pixels = lru_cache(maxsize=8192)(_pixels)


def tap_positions(axis: Axis) -> Array:
    """Return a windows-by-taps table of each tap's position, which may be outside the image."""
    starts = np.arange(axis.windows) * axis.stride - axis.before
    return np.asarray(starts[:, None] + np.arange(axis.kernel) * axis.dilation)


def pixels_read(axis: Axis, border: Border) -> Array:
    """Return the pixel under each tap of each window, as a windows-by-taps table."""
    return pixel_at(tap_positions(axis), axis.size, border)


@lru_cache(maxsize=8192)
def dropped(stack: tuple[tuple[Axis, Border], ...]) -> tuple[int, ...]:
    """Return the first layer's pixels that reach no output of the last layer."""
    is_read = np.ones(stack[-1][0].windows, bool)
    for axis, border in reversed(stack):
        starts = np.flatnonzero(is_read) * axis.stride
        pixels = padded_pixels(axis, border)
        is_read = np.zeros(axis.size + 1, bool)  # ZERO is -1, so it indexes the spare cell.
        for tap in range(0, axis.span, axis.dilation):
            is_read[pixels[starts + tap]] = True
        is_read = is_read[:-1]
    return tuple(np.flatnonzero(~is_read).tolist())


def incidence(axis: Axis, border: Border) -> Array:
    """Return a pixels-by-windows table that is true where the window reads the pixel."""
    table = np.zeros((axis.size + 1, axis.windows), bool)
    table[pixels_read(axis, border), np.arange(axis.windows)[:, None]] = True
    return table[:-1]


def receptive_field(stack: Sequence[Axis]) -> int:
    """Return the width of the input that one output of the last layer spans."""
    field = 1
    for axis in reversed(stack):
        field = (field - 1) * axis.stride + axis.span
    return field


UNIT_AXIS = Axis.forward(1, 1, 1, 1, "valid")
"""One pixel under one tap. It stands for an axis that a problem of lower rank lacks."""
