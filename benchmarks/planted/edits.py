"""Helpers that faults share. Most take a call and return the wrong call that is made instead."""

import math
from collections.abc import Callable

import numpy as np

from .call import Array, Call

# Arrays and sizes


def assigned(array: Array, where: object, values: Array | float) -> Array:
    """A copy of `array` after `array[where] = values`."""
    copy = array.copy()
    copy[where] = values
    return copy


def misread(array: Array, order: tuple[int, ...]) -> Array:
    """Read a row-major buffer as if its axes were stored in `order`."""
    return array.reshape([array.shape[axis] for axis in order]).transpose(np.argsort(order))


def miswrite(array: Array, order: tuple[int, ...]) -> Array:
    """Store the axes in `order`, in a buffer that will be read as row-major."""
    return array.transpose(order).reshape(array.shape)


def remainder(length: int, block: int) -> slice:
    """The indices after the last whole block. Empty if `length` holds no whole block."""
    return slice(length - length % block if length > block else length, length)


def round_up(length: int, block: int) -> int:
    return length + -length % block


def out_pixels(call: Call) -> int:
    return math.prod(call.out_size)


def pixel_numbers(call: Call) -> Array:
    """Each output's offset in its plane."""
    return np.arange(out_pixels(call)).reshape(call.out_size)


def products_per_output(call: Call) -> Array:
    """How many products with a real pixel each output sums."""
    return map_operands(call, np.ones_like).sums()


def splice(call: Call, where: object, wrong: Call) -> Array:
    """The right output, except that `output[where]` comes from the `wrong` call."""
    return assigned(call.run(), where, wrong.run()[where])


# Weights, bias and channels


def flip(call: Call, axes: int | tuple[int, ...] | None = None) -> Call:
    return call.replace(kernel=np.flip(call.kernel, call.spatial_axes if axes is None else axes))


def transpose_kernel(call: Call, first: int = -2, second: int = -1) -> Call:
    """Swap two kernel axes if they are equally long. Otherwise leave the call unchanged."""
    if call.kernel.shape[first] != call.kernel.shape[second]:
        return call
    return call.replace(kernel=call.kernel.swapaxes(first, second))


def weight_rows(call: Call) -> Array:
    """The kernel as the matrix of an im2col product."""
    return call.kernel.reshape(call.out_channels, call.products)


def with_weights(call: Call, weights: Array) -> Call:
    return call.replace(kernel=weights.reshape(call.kernel.shape))


def zero_weights(call: Call, where: object) -> Call:
    return call.replace(kernel=assigned(call.kernel, where, 0))


def scale_weights(call: Call, where: object, factor: float) -> Call:
    return call.replace(kernel=assigned(call.kernel, where, call.kernel[where] * factor))


def scale_bias(call: Call, factor: int) -> Call:
    if call.bias is None:
        return call
    return call.replace(bias=call.bias.astype(np.float64) * factor)


def swap_red_and_blue(call: Call) -> Call:
    return call.replace(input=call.input[:, ::-1]) if call.in_channels == 3 else call


def interleave_groups(call: Call) -> Call:
    """Give input channel c to group c mod groups."""
    order = np.arange(call.in_channels).reshape(-1, call.groups).T.ravel()
    return call.replace(input=call.input[:, order])


# Padding and dilation


def is_padded(call: Call) -> bool:
    return any(map(any, call.pads))


def padding_corners(call: Call) -> Array:
    """A mask of the cells that are in the padding of both axes."""
    axes = zip(call.size, call.pads, strict=True)
    rows, columns = (np.pad(np.zeros(n, bool), pad, constant_values=True) for n, pad in axes)
    return np.outer(rows, columns)


def swap_pad_sides(call: Call) -> Call:
    return call.replace(pads=tuple((after, before) for before, after in call.pads))


def pad_only_the_end(call: Call) -> Call:
    return call.replace(pads=tuple((0, sum(pad)) for pad in call.pads))


def shift_image(call: Call, axis: int, steps: int) -> Call:
    """Move `steps` cells of padding from after the image to before, keeping both pads >= 0."""
    before, after = call.pads[axis]
    steps = min(max(steps, -before), after)
    pads = list(call.pads)
    pads[axis] = (before + steps, after - steps)
    return call.replace(pads=tuple(pads))


def round_size_up(call: Call) -> Call:
    """Pad the end until the last, partial window fits."""
    axes = zip(call.pads, call.padded_size, call.span, call.stride, strict=True)
    return call.replace(pads=tuple((a, b + (span - n) % s) for (a, b), n, span, s in axes))


def swap_mirror_borders(call: Call) -> Call:
    swapped = {"reflect": "symmetric", "symmetric": "reflect"}
    return call.replace(border=swapped.get(call.border, call.border))


def zeros_become(call: Call, border: str) -> Call:
    return call.replace(border=border) if call.border == "zeros" else call


def ignore_dilation(call: Call) -> Call:
    return call.replace(dilation=(1,) * call.rank)


def undilate(call: Call) -> Call:
    """Spell the dilation out as zeros between the taps."""
    kernel = np.zeros((*call.kernel.shape[:2], *call.span), call.kernel.dtype)
    kernel[(..., *(slice(None, None, d) for d in call.dilation))] = call.kernel
    return ignore_dilation(call).replace(kernel=kernel)


# Addresses, for 2-D forward calls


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
    """The output when taps read these `rows` and `columns` in place of those from `cells`.

    An index outside the padded image is clamped to the edge.
    """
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


# Number formats


def map_operands(call: Call, change: Callable[[Array], Array]) -> Call:
    return call.replace(input=change(call.input), kernel=change(call.kernel))


def to_tf32(array: Array) -> Array:
    """Round float32 to ten bits of fraction."""
    fraction, exponent = np.frexp(array)
    return np.ldexp(np.rint(fraction * 2048) / 2048, exponent)


def through(dtype: type) -> Callable[[Array], Array]:
    """A round trip through a narrower type."""
    return lambda array: array.astype(dtype).astype(array.dtype)
