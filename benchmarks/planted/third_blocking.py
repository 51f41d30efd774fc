"""Mistakes at the seams of tiles, vectors, threads and launch grids."""

import numpy as np

from .call import Array, Call
from .edits import assigned, remainder, scale_bias, splice, zero_weights
from .registry import family
from .second_edits import (
    cells,
    is_padded,
    out_pixels,
    pixel_numbers,
    read_at,
    round_up,
    scale_weights,
    weight_rows,
    with_weights,
    without_column_checks,
)

fault = family("third-blocking")


@fault(when=lambda call: call.out_size[1] > 14 and call.border == "zeros")
def right_pad_masked_only_in_last_register_block(call: Call) -> Array:
    """Rows run in blocks of 14, and only the last block checks for the right padding."""
    last = round_up(call.out_size[1], 14) - 14
    first = -(-call.pads[1][0] // call.stride[1])
    return splice(call, np.s_[..., first:last], without_column_checks(call))


@fault(when=lambda call: call.is_pointwise and call.kernel.shape[1] > 384)
def pointwise_depth_panels_each_add_the_bias(call: Call) -> Array:
    """The 1x1 product takes channels in panels of 384, and every panel's epilogue adds the bias."""
    return scale_bias(call, round_up(call.products, 384) // 384).run()


@fault(when=lambda call: call.products >= 1024 and out_pixels(call) <= 16)
def four_way_split_k_floors_its_slices(call: Call) -> Array:
    """Deep sums with few outputs are split four ways, and the products left over are lost."""
    lost = np.s_[:, remainder(call.products, 4)]
    return with_weights(call, assigned(weight_rows(call), lost, 0)).run()


@fault(
    when=lambda call: (
        call.groups > 1 and call.out_channels > 8 * call.groups and call.bias is not None
    )
)
def group_bias_offset_counts_padded_filters(call: Call) -> Array:
    """A group's filters are padded to blocks of 8, and the unpadded bias is read at that pitch."""
    filters = call.out_channels // call.groups
    offsets = np.arange(call.groups)[:, None] * round_up(filters, 8) + np.arange(filters)
    return call.replace(bias=call.bias.take(offsets.ravel(), mode="clip")).run()


@fault(when=lambda call: call.out_size[0] >= 64 and call.stride[0] > 1)
def thread_bands_start_at_unstrided_row(call: Call) -> Array:
    """Tall outputs are shared by four threads, which forget the stride in their first input row."""
    band = round_up(call.out_size[0], 4) // 4
    starts = np.arange(call.out_size[0]) // band * band
    return read_at(call, rows=cells(call, 0) - starts * (call.stride[0] - 1))


@fault(when=lambda call: call.is_depthwise and call.batch * call.out_channels > 65535)
def depthwise_planes_clamped_to_grid_limit(call: Call) -> Array:
    """One depthwise block is launched per plane, up to the grid's limit of 65,535."""
    planes = call.run().reshape(-1, *call.out_size)
    return assigned(planes, np.s_[65535:], 0).reshape(call.out_shape)


@fault(when=lambda call: min(call.out_size) >= 16 and call.span[1] > 9 and call.stride[1] == 1)
def shared_tile_halo_capped_at_eight(call: Call) -> Array:
    """A 16-wide tile in shared memory has room for a halo of 8, whatever the kernel's span."""
    ends = np.arange(call.out_size[1]) // 16 * 16 + 23
    return read_at(call, columns=np.minimum(cells(call, 1), ends))


@fault(when=lambda call: call.batch > 1 and call.groups == 1 and out_pixels(call) > 64)
def gemm_tile_keeps_image_of_its_first_row(call: Call) -> Array:
    """A 64-row tile finds its image once, so rows that belong to the next image read this one."""
    rows = np.arange(call.batch)[:, None, None] * out_pixels(call) + pixel_numbers(call)
    images = rows // 64 * 64 // out_pixels(call)
    return np.take_along_axis(call.run(), images[:, None], 0)


@fault(when=lambda call: call.is_depthwise and call.products > 25 and call.in_channels >= 8)
def multipass_depthwise_loses_full_last_pass(call: Call) -> Array:
    """Depthwise taps run in a pass of 9 and then passes of 8, and a full last one is skipped."""
    if (call.products - 9) % 8:
        return call.run()
    return with_weights(call, assigned(weight_rows(call), np.s_[:, -8:], 0)).run()


@fault(
    when=lambda call: (
        call.dtype.name == "bfloat16" and call.kernel.shape[1] > 2 and call.kernel.shape[1] % 2 == 1
    )
)
def bfloat16_pair_dot_broadcasts_odd_channel(call: Call) -> Array:
    """The two-channel bfloat16 dot product fills both halves with an odd last channel."""
    return scale_weights(call, np.s_[:, -1], 2).run()


@fault(when=lambda call: call.kernel.shape[1] > 16 and call.is_channels_last)
def nhwc_overlapped_channel_tail_not_masked(call: Call) -> Array:
    """The channel tail is loaded as the last 16 channels, and the overlap is summed again."""
    channels = call.kernel.shape[1]
    if channels % 16 == 0:
        return call.run()
    return scale_weights(call, np.s_[:, channels - 16 : channels // 16 * 16], 2).run()


@fault(when=lambda call: call.out_channels > 8 and call.out_channels % 4 == 3 and call.groups == 1)
def filter_tail_store_of_one_after_two_not_shifted(call: Call) -> Array:
    """A tail of three filters is stored as two and then one, without moving the vector down."""
    output = call.run()
    return assigned(output, np.s_[:, -1], output[:, -3])


@fault(when=lambda call: call.is_plain_3x3 and min(call.kernel.shape[:2]) >= 32)
def corner_tile_of_6x6_left_to_neither_edge_loop(call: Call) -> Array:
    """With 6x6 output tiles, the corner that is partial in both directions is never computed."""
    corner = (..., *(remainder(n, 6) for n in call.out_size))
    return call.finish(assigned(call.sums(), corner, 0))


@fault(when=lambda call: call.border == "zeros" and call.stride[1] > 1 and call.out_size[1] >= 8)
def vector_interior_start_floors_pad_over_stride(call: Call) -> Array:
    """The unchecked vector loop starts at column `pad // stride`, which should be rounded up."""
    first = call.pads[1][0] // call.stride[1]
    if call.pads[1][0] % call.stride[1] == 0:
        return call.run()
    return splice(call, np.s_[..., first : first + 1], without_column_checks(call))


@fault(
    when=lambda call: (
        call.products * out_pixels(call) > 1 << 20 and is_padded(call) and call.border == "zeros"
    )
)
def later_im2col_band_keeps_pixels_in_bottom_pad(call: Call) -> Array:
    """A large im2col buffer is zeroed once, so bottom padding holds the previous band's pixels."""
    band = max((1 << 20) // (call.products * call.out_size[1]), 1)
    rows = cells(call, 0)
    for row in range(band, call.out_size[0]):
        is_pad = rows[:, row] >= call.pads[0][0] + call.size[0]
        rows[is_pad, row] = rows[is_pad, row - band]
    return read_at(call, rows=rows)


@fault(when=lambda call: (call.span[0] - 1) * call.padded_size[1] * call.dtype.itemsize > 32767)
def tap_row_byte_offsets_kept_in_int16(call: Call) -> Array:
    """The table of byte offsets from a window's first row to its other rows is 16 bits wide."""
    pitch = call.padded_size[1] * call.dtype.itemsize
    offsets = (np.arange(call.kernel_size[0]) * call.dilation[0] * pitch).astype(np.int16)
    return read_at(call, rows=offsets.astype(int)[:, None] // pitch + cells(call, 0)[0])


@fault(when=lambda call: call.kernel_size[1] > 8 and call.kernel.shape[1] == 1)
def tap_unroll_by_four_finishes_two_at_most(call: Call) -> Array:
    """Long one-channel kernel rows are unrolled by four, with no case for three taps left over."""
    if call.kernel_size[1] % 4 != 3:
        return call.run()
    return zero_weights(call, np.s_[..., -1]).run()
