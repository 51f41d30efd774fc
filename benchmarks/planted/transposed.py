"""Faults in transposed convolution."""

from functools import partial

import numpy as np

from .call import Array, Call
from .edits import (
    assigned,
    flip,
    ignore_dilation,
    interleave_groups,
    products_per_output,
    swap_pad_sides,
    transpose_kernel,
)
from .registry import family

fault = partial(family("transposed"), ops=["conv-transpose"])


@fault()
def transposed_ignores_output_padding(call: Call) -> Array:
    """Never extends the end."""
    return call.replace(output_padding=None).run()


@fault()
def transposed_output_padding_is_blank(call: Call) -> Array:
    """Crops first and then appends zeros, where cropped values should come back."""
    sums = call.sums()
    for axis, extra in enumerate(call.extension, start=2):
        np.moveaxis(sums, axis, 0)[max(sums.shape[axis] - extra, 0) :] = 0
    return call.finish(sums)


@fault()
def transposed_swaps_output_padding_axes(call: Call) -> Array:
    """Takes the output padding as (x, y)."""
    return call.replace(output_padding=call.extension[::-1]).run()


@fault("padding")
def transposed_crops_wrong_side(call: Call) -> Array:
    """Takes each pair of crops as (after, before)."""
    return swap_pad_sides(call).run()


@fault("flip")
def transposed_kernel_unflipped(call: Call) -> Array:
    """Spaces the pixels out and correlates, without flipping the kernel."""
    return flip(call).run()


@fault("kernel-layout")
def transposed_swaps_in_and_out(call: Call) -> Array:
    """Reads the kernel as O,I,H,W where the two counts are equal."""
    return transpose_kernel(call, 0, 1).run()


@fault("dilation")
def transposed_ignores_dilation(call: Call) -> Array:
    """Never dilates."""
    return ignore_dilation(call).run()


@fault("groups")
def transposed_interleaves_groups(call: Call) -> Array:
    """Deals the input channels to the groups in turn."""
    return interleave_groups(call).run()


@fault()
def transposed_gaps_lack_bias(call: Call) -> Array:
    """Cells that no pixel reaches are left without their bias."""
    return assigned(call.run(), products_per_output(call) == 0, 0)


@fault(when=lambda call: call.bias is not None)
def transposed_adds_bias_per_tap(call: Call) -> Array:
    """Adds the bias with every tap that lands on a cell."""
    landings = products_per_output(call) / (call.in_channels // call.groups)
    return call.store(call.sums() + landings * call.add_bias(np.zeros(call.out_shape)))
