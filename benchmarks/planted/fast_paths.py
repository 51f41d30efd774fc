"""A wrong convention on one specialised path; the general path is right."""

import math

import numpy as np

from .call import Array, Call
from .edits import (
    flip,
    ignore_dilation,
    interleave_groups,
    miswrite,
    swap_mirror_borders,
    swap_pad_sides,
    swap_red_and_blue,
    transpose_kernel,
    zeros_become,
)
from .registry import family

fault = family("fast-paths")


@fault("bias", when=lambda call: call.is_pointwise)
def pointwise_drops_bias(call: Call) -> Array:
    """The matrix product for 1x1 kernels has no bias."""
    return call.replace(bias=None).run()


@fault("padding", when=lambda call: call.is_pointwise)
def pointwise_ignores_pads(call: Call) -> Array:
    """The matrix product for 1x1 kernels is chosen even with padding."""
    return call.replace(pads=((0, 0), (0, 0))).run()


@fault("kernel-layout", when=lambda call: call.is_pointwise and call.groups == 1)
def pointwise_transposes_weights(call: Call) -> Array:
    """The matrix product for 1x1 kernels transposes a square matrix."""
    return transpose_kernel(call, 0, 1).run()


@fault("flip", when=lambda call: call.is_depthwise)
def depthwise_flips(call: Call) -> Array:
    """The depthwise path flips the kernel."""
    return flip(call).run()


@fault("dilation", when=lambda call: call.is_depthwise and max(call.stride) > 1)
def strided_depthwise_ignores_dilation(call: Call) -> Array:
    """The depthwise path forgets the dilation when it strides."""
    return ignore_dilation(call).run()


@fault("groups", when=lambda call: call.is_depthwise)
def depthwise_multiplier_interleaves(call: Call) -> Array:
    """With a channel multiplier, output channel o reads input channel o mod C."""
    sources = np.arange(call.out_channels) % call.in_channels
    return call.replace(input=call.input[:, sources], groups=call.out_channels).run()


@fault("border", when=lambda call: call.is_depthwise and call.kernel_size == (5, 5))
def depthwise_5x5_ignores_border(call: Call) -> Array:
    """The depthwise 5x5 path always pads with zeros."""
    return call.replace(border="zeros").run()


@fault("kernel-layout", when=lambda call: call.is_plain_3x3 and min(call.kernel.shape[:2]) >= 16)
def wide_3x3_transposes_kernel(call: Call) -> Array:
    """The 3x3 path for 16 channels and more transposes the kernel."""
    return transpose_kernel(call).run()


@fault(
    "padding",
    when=lambda call: call.kernel_size == (3, 3) and min(call.stride) == max(call.stride) == 2,
)
def stride_2_3x3_swaps_pad_sides(call: Call) -> Array:
    """The 3x3 path for stride 2 takes each pair of pads as (after, before)."""
    return swap_pad_sides(call).run()


@fault("flip", when=lambda call: math.prod(call.kernel_size) >= 130)
def large_kernel_flips(call: Call) -> Array:
    """From 130 taps, a transform that lacks its conjugate takes over."""
    return flip(call).run()


@fault("border", when=lambda call: min(call.kernel_size) >= 9)
def large_kernel_wraps_around(call: Call) -> Array:
    """From 9x9, a transform without room for zeros takes over."""
    return zeros_become(call, "circular").run()


@fault("channel-order", when=lambda call: call.kernel_size == (7, 7) and min(call.stride) > 1)
def stem_reads_bgr(call: Call) -> Array:
    """The path for a strided 7x7 on three channels reads blue first."""
    return swap_red_and_blue(call).run()


@fault("flip", when=lambda call: call.kernel_size[0] == 1)
def row_filter_flips(call: Call) -> Array:
    """The path for kernels of one row reverses them."""
    return flip(call).run()


@fault("bias", when=lambda call: call.dtype == np.float16)
def float16_drops_bias(call: Call) -> Array:
    """The float16 path has no bias."""
    return call.replace(bias=None).run()


@fault("border", when=lambda call: call.dtype == np.float64)
def float64_swaps_mirror_borders(call: Call) -> Array:
    """The float64 path confuses reflect and symmetric."""
    return swap_mirror_borders(call).run()


@fault("padding", when=lambda call: call.dtype == np.uint8)
def uint8_moves_anchor(call: Call) -> Array:
    """The uint8 path anchors even kernels one cell later."""
    return swap_pad_sides(call).run()


@fault("groups", when=lambda call: call.is_channels_last)
def channels_last_interleaves_groups(call: Call) -> Array:
    """The channels-last path deals channels to the groups in turn."""
    return interleave_groups(call).run()


@fault("stride", when=lambda call: call.is_channels_last and call.dtype.name == "bfloat16")
def channels_last_bfloat16_swaps_strides(call: Call) -> Array:
    """The channels-last bfloat16 path takes the stride as (x, y)."""
    return call.replace(stride=call.stride[::-1]).run()


@fault("input-layout", when=lambda call: call.is_channels_last)
def channels_last_read_as_contiguous(call: Call) -> Array:
    """Takes a channels-last buffer to be row-major."""
    return call.replace(input=miswrite(call.input, (0, 2, 3, 1))).run()


@fault(
    "bias",
    when=lambda call: (
        abs(call.input.strides[-1]) > call.dtype.itemsize and not call.is_channels_last
    ),
)
def strided_view_drops_bias(call: Call) -> Array:
    """The fallback for images with gaps between their pixels has no bias."""
    return call.replace(bias=None).run()


@fault("flip-axis", when=lambda call: call.batch >= 8)
def large_batch_flips_columns(call: Call) -> Array:
    """The path that vectorises over eight images reads the kernel right to left."""
    return flip(call, 3).run()


@fault("border", when=lambda call: math.prod(call.size) >= 128 * 128)
def large_image_replicates(call: Call) -> Array:
    """The tiled path for large images clamps where it should read zeros."""
    return zeros_become(call, "replicate").run()
