"""One call to a convolution, and the plain float64 answer that every fault departs from.

Nothing here imports the harness: a mistake shared with its reference would go unmeasured.
"""

from __future__ import annotations

import dataclasses
import math
from collections.abc import Iterator
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

Array = NDArray[Any]
Pads = tuple[tuple[int, int], ...]


def border_sources(size: int, before: int, after: int, border: str) -> Array:
    """The pixel that each cell of a padded axis copies, for any border but zeros."""
    cells = np.arange(-before, size + after)
    if border == "replicate":
        return cells.clip(0, size - 1)
    if border == "circular":
        return cells % size
    repeats_edge = {"reflect": 0, "symmetric": 1}[border]
    period = max(2 * (size - 1 + repeats_edge), 1)
    cells %= period
    return np.where(cells < size, cells, period - repeats_edge - cells)


@dataclasses.dataclass(frozen=True, eq=False)
class Call:
    """The arguments of one call, for any operation and any number of spatial axes."""

    input: Array
    kernel: Array
    bias: Array | None
    stride: tuple[int, ...]
    pads: Pads
    dilation: tuple[int, ...]
    groups: int
    border: str
    padding: str | Pads | None = None
    op: str = "conv"
    output_padding: tuple[int, ...] | None = None
    grad_output: Array | None = None

    def replace(self, **changes: Any) -> Call:
        return dataclasses.replace(self, **changes)

    # Geometry

    @property
    def dtype(self) -> np.dtype:
        return self.input.dtype

    @property
    def is_integer(self) -> bool:
        return self.dtype.kind in "iu"

    @property
    def accumulator(self) -> type[np.floating]:
        """The narrowest type in which a right implementation may sum."""
        return np.float64 if self.dtype.name in ("float64", "int32", "uint32") else np.float32

    @property
    def rank(self) -> int:
        return self.input.ndim - 2

    @property
    def spatial_axes(self) -> tuple[int, ...]:
        return tuple(range(2, self.input.ndim))

    @property
    def batch(self) -> int:
        return self.input.shape[0]

    @property
    def in_channels(self) -> int:
        return self.input.shape[1]

    @property
    def out_channels(self) -> int:
        if self.op == "conv-transpose":
            return self.kernel.shape[1] * self.groups
        return self.kernel.shape[0]

    @property
    def size(self) -> tuple[int, ...]:
        return self.input.shape[2:]

    @property
    def kernel_size(self) -> tuple[int, ...]:
        return self.kernel.shape[2:]

    @property
    def products(self) -> int:
        """How many products one forward output sums."""
        return math.prod(self.kernel.shape[1:])

    @property
    def is_pointwise(self) -> bool:
        return math.prod(self.kernel_size) == 1

    @property
    def is_depthwise(self) -> bool:
        return self.groups == self.in_channels > 1

    @property
    def is_plain_3x3(self) -> bool:
        return self.kernel_size == (3, 3) and max(*self.stride, *self.dilation) == 1

    @property
    def is_channels_last(self) -> bool:
        return not self.input.flags.c_contiguous and self.input.strides[1] == self.dtype.itemsize

    @cached_property
    def span(self) -> tuple[int, ...]:
        return tuple(d * (k - 1) + 1 for d, k in zip(self.dilation, self.kernel_size, strict=True))

    @cached_property
    def padded_size(self) -> tuple[int, ...]:
        return tuple(n + sum(pad) for n, pad in zip(self.size, self.pads, strict=True))

    @property
    def extension(self) -> tuple[int, ...]:
        return self.output_padding or (0,) * self.rank

    @property
    def uncropped_size(self) -> tuple[int, ...]:
        """The size of a transposed convolution's output before `pads` crop it."""
        axes = zip(self.size, self.stride, self.span, self.extension, strict=True)
        return tuple((n - 1) * s + span + extra for n, s, span, extra in axes)

    @cached_property
    def out_size(self) -> tuple[int, ...]:
        """The spatial size of the output (for a gradient, of the forward output)."""
        if self.op == "conv-transpose":
            return tuple(
                n - sum(pad) for n, pad in zip(self.uncropped_size, self.pads, strict=True)
            )
        axes = zip(self.padded_size, self.span, self.stride, strict=True)
        return tuple((n - span) // s + 1 for n, span, s in axes)

    @property
    def out_shape(self) -> tuple[int, ...]:
        return (self.batch, self.out_channels, *self.out_size)

    def validate(self) -> None:
        if min(self.out_size) < 1:
            raise ValueError(f"the output would have the size {self.out_size}")

    # Pieces of an implementation

    def grouped(self, array: Array, axis: int = 1) -> Array:
        """Split a channel axis into groups and channels per group."""
        split = (self.groups, array.shape[axis] // self.groups)
        return array.reshape(*array.shape[:axis], *split, *array.shape[axis + 1 :])

    def columns(self, planes: Array) -> Array:
        """Turn N,C,... into N,groups,C/groups,pixels."""
        return self.grouped(planes.reshape(*planes.shape[:2], math.prod(planes.shape[2:])))

    def padded(self, dtype: DTypeLike = np.float64) -> Array:
        if self.border == "zeros":
            padded = np.zeros((*self.input.shape[:2], *self.padded_size), dtype)
            padded[self._after_leading_pads(self.size)] = self.input
            return padded
        padded = self.input.astype(dtype)
        for axis, size, pad in zip(self.spatial_axes, self.size, self.pads, strict=True):
            padded = padded.take(border_sources(size, *pad, self.border), axis)
        return padded

    def over(self, padded: Array) -> Call:
        """The same call on an image that already holds its padding."""
        return self.replace(input=padded.astype(self.dtype), pads=((0, 0),) * self.rank)

    def fold_padding(self, padded: Array) -> Array:
        """The adjoint of `padded`: add each cell to the pixel that it copies."""
        if self.border == "zeros":
            return padded[self._after_leading_pads(self.size)]
        for axis, size, pad in zip(self.spatial_axes, self.size, self.pads, strict=True):
            cells = np.moveaxis(padded, axis, 0)
            pixels = np.zeros((size, *cells.shape[1:]), padded.dtype)
            np.add.at(pixels, border_sources(size, *pad, self.border), cells)
            padded = np.moveaxis(pixels, 0, axis)
        return padded

    def crop(self, uncropped: Array) -> Array:
        return uncropped[self._after_leading_pads(self.out_size)]

    def taps(self, steps: tuple[int, ...]) -> Iterator[tuple[tuple, tuple]]:
        """Each tap's index in the kernel, and the cells it visits in `steps` strides per axis."""
        for tap in np.ndindex(self.kernel_size):
            axes = zip(tap, self.dilation, self.stride, steps, strict=True)
            cells = (slice(t * d, t * d + (n - 1) * s + 1, s) for t, d, s, n in axes)
            yield (..., *tap), (..., *cells)

    def add_bias(self, sums: Array) -> Array:
        if self.bias is None or self.op.startswith("grad"):
            return sums
        return sums + self.bias.astype(sums.dtype).reshape(-1, *(1,) * self.rank)

    def store(self, values: Array) -> Array:
        """Round to the call's dtype; integers saturate."""
        if self.is_integer:
            limits = np.iinfo(self.dtype)
            values = np.rint(np.nan_to_num(values.astype(np.float64))).clip(limits.min, limits.max)
        return values.astype(self.dtype, order="C")

    def finish(self, sums: Array) -> Array:
        return self.store(self.add_bias(sums))

    # The answer

    def run(self) -> Array:
        """The right output, in a new array that the caller may change."""
        return self.store(self.exact())

    def exact(self) -> Array:
        """The output in float64, before rounding."""
        return self.add_bias(self.sums())

    def sums(self) -> Array:
        """The output in float64, before the bias."""
        self.validate()
        if self.op == "conv-transpose":
            return self.crop(self.scatter(self.input, self.uncropped_size))
        if self.op == "grad-input":
            return self.fold_padding(self.scatter(self.grad_output, self.padded_size))
        if self.op == "grad-kernel":
            return self._kernel_gradient()
        return sum(self.tap_sums())

    def tap_sums(self, dtype: DTypeLike = np.float64) -> Iterator[Array]:
        """What each tap adds to the forward output."""
        padded, kernel = self.padded(dtype), self.grouped(self.kernel.astype(dtype), 0)
        for tap, cells in self.taps(self.out_size):
            yield _mix(kernel[tap], self.columns(padded[cells])).reshape(self.out_shape)

    def scatter(self, source: Array, size: tuple[int, ...]) -> Array:
        """Stamp the kernel, scaled by each pixel of `source`, onto planes of the given size."""
        kernel = self.grouped(self.kernel.astype(np.float64), 0).swapaxes(1, 2)
        columns = self.columns(source.astype(np.float64))
        planes = (self.batch, self.groups * self.kernel.shape[1])
        canvas = np.zeros((*planes, *size))
        for tap, cells in self.taps(source.shape[2:]):
            canvas[cells] += _mix(kernel[tap], columns).reshape(*planes, *source.shape[2:])
        return canvas

    def _kernel_gradient(self) -> Array:
        padded, upstream = self.padded(), self.columns(self.grad_output.astype(np.float64))
        gradient = np.zeros(self.kernel.shape)
        for tap, cells in self.taps(self.out_size):
            per_image = upstream @ self.columns(padded[cells]).swapaxes(2, 3)
            gradient[tap] = per_image.sum(0).reshape(self.kernel.shape[:2])
        return gradient

    def _after_leading_pads(self, size: tuple[int, ...]) -> tuple:
        axes = zip(self.pads, size, strict=True)
        return (..., *(slice(before, before + n) for (before, _), n in axes))


def _mix(weights: Array, columns: Array) -> Array:
    # matmul is several times slower than a product when there is one channel to sum.
    return weights * columns if weights.shape[-1] == 1 else np.ascontiguousarray(weights) @ columns
