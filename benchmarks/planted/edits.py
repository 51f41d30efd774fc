"""Mistakes that several faults share. Most take a call and return the call that is made instead."""

from collections.abc import Callable

import numpy as np

from .call import Array, Call


def flip(call: Call, axes: int | tuple[int, ...] | None = None) -> Call:
    return call.replace(kernel=np.flip(call.kernel, call.spatial_axes if axes is None else axes))


def transpose_kernel(call: Call, first: int = -2, second: int = -1) -> Call:
    """Swap two kernel axes where they are equally long; elsewhere the mistake would not run."""
    if call.kernel.shape[first] != call.kernel.shape[second]:
        return call
    return call.replace(kernel=call.kernel.swapaxes(first, second))


def swap_pad_sides(call: Call) -> Call:
    return call.replace(pads=tuple((after, before) for before, after in call.pads))


def pad_only_the_end(call: Call) -> Call:
    return call.replace(pads=tuple((0, sum(pad)) for pad in call.pads))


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


def round_size_up(call: Call) -> Call:
    """Pad the end until the last, partial window fits."""
    axes = zip(call.pads, call.padded_size, call.span, call.stride, strict=True)
    return call.replace(pads=tuple((a, b + (span - n) % s) for (a, b), n, span, s in axes))


def swap_red_and_blue(call: Call) -> Call:
    return call.replace(input=call.input[:, ::-1]) if call.in_channels == 3 else call


def interleave_groups(call: Call) -> Call:
    """Give input channel c to group c mod groups."""
    order = np.arange(call.in_channels).reshape(-1, call.groups).T.ravel()
    return call.replace(input=call.input[:, order])


def scale_bias(call: Call, factor: int) -> Call:
    if call.bias is None:
        return call
    return call.replace(bias=call.bias.astype(np.float64) * factor)


def map_operands(call: Call, change: Callable[[Array], Array]) -> Call:
    return call.replace(input=change(call.input), kernel=change(call.kernel))


def products_per_output(call: Call) -> Array:
    """How many products with a real pixel each output sums."""
    return map_operands(call, np.ones_like).sums()


def zero_weights(call: Call, where: object) -> Call:
    return call.replace(kernel=assigned(call.kernel, where, 0))


def assigned(array: Array, where: object, values: Array | float) -> Array:
    """A copy of `array` after `array[where] = values`."""
    copy = array.copy()
    copy[where] = values
    return copy


def splice(call: Call, where: object, wrong: Call) -> Array:
    """The right output, except that `output[where]` comes from the `wrong` call."""
    return assigned(call.run(), where, wrong.run()[where])


def misread(array: Array, order: tuple[int, ...]) -> Array:
    """Read a row-major buffer as if its axes were stored in `order`."""
    return array.reshape([array.shape[axis] for axis in order]).transpose(np.argsort(order))


def miswrite(array: Array, order: tuple[int, ...]) -> Array:
    """Store the axes in `order`, in a buffer that will be read as row-major."""
    return array.transpose(order).reshape(array.shape)


def remainder(length: int, block: int) -> slice:
    """What is left of `length` after its whole blocks, provided that there is one."""
    return slice(length - length % block if length > block else length, length)


def to_tf32(array: Array) -> Array:
    """Round float32 to ten bits of fraction."""
    fraction, exponent = np.frexp(array)
    return np.ldexp(np.rint(fraction * 2048) / 2048, exponent)


def through(dtype: type) -> Callable[[Array], Array]:
    """A round trip through a narrower type."""
    return lambda array: array.astype(dtype).astype(array.dtype)
