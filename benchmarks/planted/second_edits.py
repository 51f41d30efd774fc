"""Addressing mistakes that the `second-*` families share, for 2-D forward calls."""

import math
from collections.abc import Callable

import numpy as np

from .call import Array, Call
from .edits import assigned


def round_up(length: int, block: int) -> int:
    return length + -length % block


def out_pixels(call: Call) -> int:
    return math.prod(call.out_size)


def pixel_numbers(call: Call) -> Array:
    """Each output's offset in its plane."""
    return np.arange(out_pixels(call)).reshape(call.out_size)


def is_padded(call: Call) -> bool:
    return any(map(any, call.pads))


def weight_rows(call: Call) -> Array:
    """The kernel as the matrix of an im2col product."""
    return call.kernel.reshape(call.out_channels, call.products)


def with_weights(call: Call, weights: Array) -> Call:
    return call.replace(kernel=weights.reshape(call.kernel.shape))


def scale_weights(call: Call, where: object, factor: float) -> Call:
    return call.replace(kernel=assigned(call.kernel, where, call.kernel[where] * factor))


def cells(call: Call, axis: int) -> Array:
    """The padded cell that each tap (first index) reads for each output (second index)."""
    taps = np.arange(call.kernel_size[axis])[:, None]
    return taps * call.dilation[axis] + np.arange(call.out_size[axis]) * call.stride[axis]


def from_taps(call: Call, read: Callable[[int, int], Array]) -> Array:
    """The output when the tap at (y, x) multiplies the planes `read(y, x)`."""
    pointwise = call.replace(stride=(1, 1), pads=((0, 0), (0, 0)), border="zeros")
    sums = sum(
        pointwise.replace(input=read(y, x), kernel=call.kernel[:, :, y, x, None, None]).sums()
        for y, x in np.ndindex(call.kernel_size)
    )
    return call.finish(sums)


def read_at(call: Call, rows: Array | None = None, columns: Array | None = None) -> Array:
    """The output with other tables in place of `cells`; addresses stop at the padded edge."""
    padded = call.padded()
    rows = cells(call, 0) if rows is None else rows
    columns = cells(call, 1) if columns is None else columns
    return from_taps(
        call, lambda y, x: padded.take(rows[y], 2, mode="clip").take(columns[x], 3, mode="clip")
    )


def with_row_pitch(call: Call, pitch: int) -> Call:
    """Read each plane of the image as if its rows were `pitch` pixels apart."""
    height, width = call.size
    offsets = np.arange(height)[:, None] * pitch + np.arange(width)
    planes = call.input.reshape(call.batch, call.in_channels, height * width)
    return call.replace(input=planes.take(offsets, 2, mode="clip"))


def without_column_checks(call: Call) -> Call:
    """Let the left and right padding run on into the neighbouring rows."""
    rows = call.replace(pads=(call.pads[0], (0, 0)))
    left, right = call.pads[1]
    height, width = rows.padded_size
    offsets = np.arange(height)[:, None] * width + np.arange(-left, width + right)
    planes = rows.padded().reshape(call.batch, call.in_channels, height * width)
    return call.over(planes.take(offsets, 2, mode="clip"))


def shift_image(call: Call, axis: int, steps: int) -> Call:
    """Move the image `steps` cells later within its padding, as far as that reaches."""
    before, after = call.pads[axis]
    steps = min(max(steps, -before), after)
    pads = list(call.pads)
    pads[axis] = (before + steps, after - steps)
    return call.replace(pads=tuple(pads))
