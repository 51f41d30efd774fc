"""Faults in one and three dimensions."""

import numpy as np

from .call import Array, Call
from .edits import (
    flip,
    ignore_dilation,
    pad_only_the_end,
    scale_bias,
    splice,
    swap_pad_sides,
    transpose_kernel,
    zero_weights,
)
from .registry import family

fault = family("ranks")


@fault("flip", ranks=[1])
def conv1d_flips(call: Call) -> Array:
    """Computes a true convolution."""
    return flip(call).run()


@fault("padding", ranks=[1])
def conv1d_pads_causally(call: Call) -> Array:
    """Puts all the padding at the start."""
    return swap_pad_sides(pad_only_the_end(call)).run()


@fault("dilation", ranks=[1])
def conv1d_dilates_added_axis(call: Call) -> Array:
    """Lifts the signal to two dimensions, and dilates the new axis in place of the old."""
    return ignore_dilation(call).run()


@fault(ranks=[1])
def conv1d_block_seam_loses_tap(call: Call) -> Array:
    """The last output of each block of 256 misses its last tap."""
    return splice(call, np.s_[..., 255::256], zero_weights(call, (..., -1)))


@fault("kernel-layout", ranks=[3])
def conv3d_swaps_kernel_depth_and_height(call: Call) -> Array:
    """Reads the kernel as H,D,W where depth and height are equal."""
    return transpose_kernel(call, 2, 3).run()


@fault("stride", ranks=[3])
def conv3d_swaps_depth_and_height_strides(call: Call) -> Array:
    """Takes the stride as (height, depth, width)."""
    depth, height, width = call.stride
    return call.replace(stride=(height, depth, width)).run()


@fault("padding", ranks=[3])
def conv3d_reverses_pad_axes(call: Call) -> Array:
    """Takes the pads from the last axis to the first."""
    return call.replace(pads=call.pads[::-1]).run()


@fault("flip-axis", ranks=[3])
def conv3d_flips_depth(call: Call) -> Array:
    """Reads the kernel's slices back to front."""
    return flip(call, 2).run()


@fault("dilation", ranks=[3])
def conv3d_ignores_depth_dilation(call: Call) -> Array:
    """Dilates only within a slice."""
    return call.replace(dilation=(1, *call.dilation[1:])).run()


@fault(ranks=[3])
def conv3d_adds_bias_per_slice(call: Call) -> Array:
    """Sums one 2-D convolution for each slice of the kernel, each with the bias."""
    return scale_bias(call, call.kernel_size[0]).run()


@fault(ranks=[3])
def conv3d_pads_depth_with_zeros(call: Call) -> Array:
    """Applies the border within a slice, and zeros along the depth."""
    slices = call.over(call.replace(pads=((0, 0), *call.pads[1:])).padded())
    return slices.replace(pads=(call.pads[0], (0, 0), (0, 0)), border="zeros").run()
