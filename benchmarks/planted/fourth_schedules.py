"""Tilings, packings and rewrites of a problem that hold for most shapes but not for all."""

import math

import numpy as np

from .call import Array, Call
from .edits import assigned, remainder, zero_weights
from .registry import family
from .second_edits import cells, out_pixels, read_at, round_up, weight_rows, with_weights

fault = family("fourth-schedules")


@fault(when=lambda call: call.is_channels_last and max(call.stride) > 8)
def copy_descriptor_holds_three_stride_bits(call: Call) -> Array:
    """The channels-last tile loader keeps each stride less one in a field of three bits."""
    narrow = call.replace(stride=tuple((s - 1) % 8 + 1 for s in call.stride))
    rows, columns = (cells(narrow, axis)[:, :n] for axis, n in enumerate(call.out_size))
    return read_at(call, rows, columns)


@fault(when=lambda call: call.kernel.shape[1] > 8 and call.kernel.shape[1] % 4 == 0)
def group_start_rounded_to_channel_block(call: Call) -> Array:
    """Groups need only a multiple of 4 channels, but each starts on a whole block of 8."""
    depth = call.kernel.shape[1]
    starts = np.arange(call.groups)[:, None] * depth // 8 * 8
    return call.replace(input=call.input[:, (starts + np.arange(depth)).ravel()]).run()


@fault(when=lambda call: call.groups == 1 and call.out_channels > 48 and call.products > 1)
def last_filter_panel_read_at_full_pitch(call: Call) -> Array:
    """The filters after the last panel of 48 are packed tightly but read 48 to a row."""
    weights, tail = weight_rows(call), remainder(call.out_channels, 48)
    packed = np.zeros((call.products, 48), weights.dtype)
    packed.ravel()[: weights[tail].size] = weights[tail].T.ravel()
    return with_weights(call, assigned(weights, tail, packed.T[: len(weights[tail])])).run()


@fault(when=lambda call: call.is_depthwise)
def pixel_row_found_by_float_reciprocal(call: Call) -> Array:
    """A depthwise thread finds its row as index * (1 / width) in float32, at times one short."""
    height, width = call.out_size
    rows = np.arange(height)
    found = ((rows * width).astype(np.float32) * (np.float32(1) / np.float32(width))).astype(int)
    # The column then comes out as `width`, and the thread leaves at its bounds check.
    return assigned(call.run(), (..., rows[found != rows], 0), 0)


@fault(when=lambda call: call.groups == 1 and call.out_channels > 32 and out_pixels(call) > 512)
def swizzled_tiles_assume_whole_last_group(call: Call) -> Array:
    """Tiles of 64 pixels by 32 filters run in groups of 8 rows, and a short group loses some."""
    rows, columns = -(-out_pixels(call) // 64), -(-call.out_channels // 32)
    group, place = np.divmod(np.arange(rows * columns), 8 * columns)
    visited = np.zeros((columns, round_up(rows, 8)), bool)
    visited[place // 8, group * 8 + place % 8] = True
    written = visited.repeat(32, 0).repeat(64, 1)[: call.out_channels, : out_pixels(call)]
    return assigned(call.run(), (slice(None), ~written.reshape(call.out_shape[1:])), 0)


@fault(
    when=lambda call: (
        call.is_pointwise
        and call.groups == 1
        and call.in_channels > 32
        and call.in_channels % 64 == 32
    )
)
def double_buffer_drains_wrong_half(call: Call) -> Array:
    """The 1x1 pipeline always ends on its second buffer, stale after an odd count of 32s."""
    order = np.r_[: call.in_channels - 32, call.in_channels - 64 : call.in_channels - 32]
    return call.replace(input=call.input[:, order], kernel=call.kernel[:, order]).run()


@fault(
    when=lambda call: (
        call.is_pointwise
        and call.groups == 1
        and min(call.in_channels, call.out_channels, out_pixels(call)) >= 64
        and call.in_channels % 2 == 1
    )
)
def strassen_odd_channel_patches_one_half(call: Call) -> Array:
    """A large 1x1 takes a Strassen step, and adds an odd last channel to half of the filters."""
    return zero_weights(call, np.s_[call.out_channels // 2 :, -1]).run()


@fault(when=lambda call: math.gcd(call.stride[1], call.dilation[1]) > 1)
def common_factor_subsampling_loses_pad_phase(call: Call) -> Array:
    """A factor shared by column stride and dilation is divided out, and the left pad floored."""
    factor = math.gcd(call.stride[1], call.dilation[1])
    return read_at(call, columns=cells(call, 1) + call.pads[1][0] % factor)


@fault(
    when=lambda call: (
        call.stride == (2, 2)
        and call.in_channels <= 4
        and min(call.kernel_size) >= 5
        and call.size[0] % 2 == 1
    )
)
def space_to_depth_stem_drops_odd_row(call: Call) -> Array:
    """A stride-2 stem folds 2x2 pixels into channels, and an odd last row is left behind."""
    return call.replace(input=assigned(call.input, np.s_[:, :, -1], 0)).run()


@fault(
    when=lambda call: (
        call.batch > 1
        and max(call.size) <= 8
        and call.border == "zeros"
        and call.pads[0][1] > call.pads[0][0]
    )
)
def stacked_images_share_top_pad_as_gap(call: Call) -> Array:
    """Small images are stacked with the top pad between them, too little for a larger bottom."""
    padded = call.padded()
    top, bottom = call.pads[0]
    for image in reversed(range(call.batch - 1)):
        padded[image, :, top - bottom :] = padded[image + 1, :, top:bottom]
    return call.over(padded).run()


@fault(when=lambda call: call.size[1] < 4 and call.size[0] >= 16)
def narrow_image_turned_without_its_pads(call: Call) -> Array:
    """An image narrower than a vector is transposed with everything but its leading pads."""
    (top, bottom), (left, right) = call.pads
    turned = call.replace(pads=((left, top + bottom), (top, left + right)))
    return turned.run()[..., : call.out_size[0], : call.out_size[1]].copy()


@fault(when=lambda call: call.border == "replicate" and call.stride == (1, 1))
def dilation_phases_replicate_their_own_edge(call: Call) -> Array:
    """Dilated rows run as separate phases, and each repeats its own first row as the top pad."""
    top, step = call.pads[0][0], call.dilation[0]
    padded = call.padded()
    padded[:, :, :top] = padded[:, :, top + np.minimum(np.arange(-top, 0) % step, call.size[0] - 1)]
    return call.over(padded).run()
