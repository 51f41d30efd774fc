"""Faults in special paths that are chosen by shape or dtype; the general path is right."""

import math

import numpy as np

from .call import Array, Call
from .edits import (
    assigned,
    cells,
    flip,
    ignore_dilation,
    is_padded,
    out_pixels,
    read_at,
    shift_image,
    swap_mirror_borders,
    swap_pad_sides,
    swap_red_and_blue,
    transpose_kernel,
    with_row_pitch,
    zeros_become,
)
from .registry import family

fault = family("dispatch")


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


@fault(
    when=lambda call: (
        call.is_pointwise and call.stride == (2, 2) and not is_padded(call) and call.products >= 16
    )
)
def projection_assumes_even_width(call: Call) -> Array:
    """A 1x1 at stride 2 with 16 or more channels subsamples the image first.

    The subsampling takes an input row to be twice as long as an output row, which is wrong for an
    odd width.
    """
    return with_row_pitch(call, 2 * call.out_size[1]).run()


@fault(
    when=lambda call: (
        call.is_pointwise
        and call.stride == (2, 2)
        and not is_padded(call)
        and call.in_channels % 4 == 0
    )
)
def packed_shortcut_shrink_assumes_even_width(call: Call) -> Array:
    """The packed 1x1 stride-2 path takes an input row to be twice as long as an output row."""
    return with_row_pitch(call, 2 * call.out_size[1]).run()


@fault(
    when=lambda call: (
        call.kernel_size == call.size and out_pixels(call) == 1 and max(call.dilation) == 1
    )
)
def dense_layer_rewrite_drops_leading_pads(call: Call) -> Array:
    """Runs an image-sized kernel with one output as a dense layer, ignoring the padding."""
    return call.replace(pads=((0, 0), (0, 0))).run()


@fault("kernel-layout", when=lambda call: call.is_plain_3x3 and min(call.kernel.shape[:2]) >= 16)
def wide_3x3_transposes_kernel(call: Call) -> Array:
    """The 3x3 path for 16 channels and more transposes the kernel."""
    return transpose_kernel(call).run()


@fault(
    when=lambda call: (
        call.kernel_size == (3, 3)
        and max(*call.stride, call.dilation[0]) == 1
        and min(call.kernel.shape[:2]) >= 8
    )
)
def wide_3x3_path_checks_row_dilation_twice(call: Call) -> Array:
    """The 3x3 path for 8 or more channels is meant for undilated kernels.

    The test that selects the path checks the row dilation twice and misses the column dilation.
    """
    return read_at(call, columns=np.arange(3)[:, None] + np.arange(call.out_size[1]))


@fault(
    "padding",
    when=lambda call: call.kernel_size == (3, 3) and min(call.stride) == max(call.stride) == 2,
)
def stride_2_3x3_swaps_pad_sides(call: Call) -> Array:
    """The 3x3 path for stride 2 takes each pair of pads as (after, before)."""
    return swap_pad_sides(call).run()


@fault("channel-order", when=lambda call: call.kernel_size == (7, 7) and min(call.stride) > 1)
def stem_reads_bgr(call: Call) -> Array:
    """The path for a strided 7x7 on three channels reads them as blue, green, red."""
    return swap_red_and_blue(call).run()


@fault(
    when=lambda call: (
        call.kernel.shape[1:] == (3, 3, 3) and call.stride == (2, 2) and call.pads[1][1] == 1
    )
)
def rgb_stem_infers_left_pad_from_right(call: Call) -> Array:
    """The 3x3 stride-2 path for RGB images assumes a left pad of 1 if the right pad is 1."""
    return shift_image(call, 1, 1 - call.pads[1][0]).run()


@fault(
    when=lambda call: (
        call.stride == (2, 2)
        and call.in_channels <= 4
        and min(call.kernel_size) >= 5
        and call.size[0] % 2 == 1
    )
)
def space_to_depth_stem_drops_odd_row(call: Call) -> Array:
    """A stride-2 path folds 2x2 pixels into channels, and loses the last row of an odd height."""
    return call.replace(input=assigned(call.input, np.s_[:, :, -1], 0)).run()


@fault("flip", when=lambda call: call.kernel_size[0] == 1)
def row_filter_flips(call: Call) -> Array:
    """The path for kernels of one row reverses them."""
    return flip(call).run()


@fault(when=lambda call: call.size[1] == call.kernel_size[1] == 1 and call.size[0] > 1)
def single_column_squeezed_with_column_dilation(call: Call) -> Array:
    """A one-column image under a one-column kernel runs as 1-D, with the last axis's dilation."""
    taps = np.arange(call.kernel_size[0])[:, None] * call.dilation[1]
    return read_at(call, rows=taps + np.arange(call.out_size[0]) * call.stride[0])


@fault(when=lambda call: call.size[1] < 4 and call.size[0] >= 16)
def narrow_image_turned_without_its_pads(call: Call) -> Array:
    """Transposes an image narrower than a vector, but does not swap the top and left pads."""
    (top, bottom), (left, right) = call.pads
    turned = call.replace(pads=((left, top + bottom), (top, left + right)))
    return turned.run()[..., : call.out_size[0], : call.out_size[1]].copy()


@fault()
def dilation_only_sizes_output(call: Call) -> Array:
    """Sizes the output for the dilation, but reads neighbouring pixels."""
    height, width = call.out_size
    return ignore_dilation(call).run()[..., :height, :width]


@fault(when=lambda call: min(call.dilation) >= 4 and max(call.stride) == 1)
def atrous_phases_floor_their_width(call: Call) -> Array:
    """Large dilations use space-to-batch, which cuts the width to a multiple of the dilation."""
    width = call.padded_size[1]
    lost = np.s_[..., width - width % call.dilation[1] :]
    return call.over(assigned(call.padded(), lost, 0)).run()


@fault(when=lambda call: math.gcd(call.stride[1], call.dilation[1]) > 1)
def common_factor_subsampling_loses_pad_phase(call: Call) -> Array:
    """Subsamples the columns by the common factor of their stride and dilation.

    The left pad is rounded down to a multiple of that factor, which shifts every window.
    """
    factor = math.gcd(call.stride[1], call.dilation[1])
    return read_at(call, columns=cells(call, 1) + call.pads[1][0] % factor)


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


@fault("flip-axis", when=lambda call: call.batch >= 8)
def large_batch_flips_columns(call: Call) -> Array:
    """The path that vectorises over eight images reads the kernel right to left."""
    return flip(call, 3).run()


@fault("border", when=lambda call: math.prod(call.size) >= 128 * 128)
def large_image_replicates(call: Call) -> Array:
    """The tiled path for large images clamps where it should read zeros."""
    return zeros_become(call, "replicate").run()
