"""Faults in im2col, in the packing of panels, and in the matrix product behind them."""

import math

import numpy as np

from .call import Array, Call
from .edits import (
    assigned,
    cells,
    is_padded,
    miswrite,
    out_pixels,
    pixel_numbers,
    read_at,
    remainder,
    round_up,
    scale_bias,
    splice,
    weight_rows,
    with_weights,
    zero_weights,
)
from .registry import family

fault = family("gemm")


@fault(when=lambda call: call.is_pointwise and call.out_size == call.size and is_padded(call))
def im2col_skipped_when_sizes_match(call: Call) -> Array:
    """Skips im2col for a padded 1x1 kernel whose output is as large as its input.

    The sizes can match because the stride cancels the padding. Both are then ignored.
    """
    return call.replace(stride=(1, 1), pads=((0, 0), (0, 0))).run()


@fault(when=lambda call: call.is_pointwise and call.out_size == call.size)
def pointwise_gemm_guarded_by_equal_sizes(call: Call) -> Array:
    """A 1x1 call whose output is as large as its input is taken to have no stride or padding."""
    return call.replace(stride=(1, 1), pads=((0, 0), (0, 0))).run()


@fault(when=lambda call: call.is_channels_last and call.groups == 1 and call.dilation[0] == 1)
def im2row_copies_dilated_run(call: Call) -> Array:
    """Copies adjacent pixels for each kernel row, which ignores the horizontal dilation."""
    return read_at(call, columns=cells(call, 1)[0] + np.arange(call.kernel_size[1])[:, None])


@fault(
    when=lambda call: (
        call.border == "zeros" and call.pads[0][1] > 0 and call.products * out_pixels(call) > 65536
    )
)
def im2col_band_keeps_stale_rows(call: Call) -> Array:
    """Reuses one im2col buffer for each band of rows, but zeroes the buffer only once.

    The bottom padding then holds pixels of the previous band.
    """
    band = max(65536 // (call.products * call.out_size[1]), 1)
    rows = cells(call, 0)
    for row in range(band, call.out_size[0]):
        below = rows[:, row] >= call.pads[0][0] + call.size[0]
        rows[below, row] = rows[below, row - band]
    return read_at(call, rows)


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


@fault()
def product_remainder_skipped(call: Call) -> Array:
    """Leaves out the products after the last whole panel of 128."""
    lost = (..., remainder(call.products, 128))
    return with_weights(call, assigned(weight_rows(call), lost, 0)).run()


@fault(when=lambda call: call.products > 32 and call.products % 4 == 2 and call.out_channels >= 8)
def depth_tail_of_two_reuses_weight(call: Call) -> Array:
    """The sum is unrolled by 4. A remainder of two products uses its first weight for both."""
    weights = weight_rows(call)
    return with_weights(call, assigned(weights, (..., -1), weights[:, -2])).run()


@fault(when=lambda call: call.products > 384 and out_pixels(call) >= 16)
def depth_panel_restarts_taps(call: Call) -> Array:
    """Each panel of 384 products starts at the right channel, but at that channel's first tap."""
    products = np.arange(call.products)
    lag = products // 384 * 384 % math.prod(call.kernel_size)
    weights = np.zeros((call.out_channels, call.products))
    np.add.at(weights.T, products - lag, weight_rows(call).T.astype(np.float64))
    return with_weights(call, weights).run()


@fault(when=lambda call: call.kernel.shape[1] > 512)
def long_sum_overwrites(call: Call) -> Array:
    """Each pass over 512 input channels overwrites the sum of the passes before."""
    return zero_weights(call, np.s_[:, : (call.kernel.shape[1] - 1) // 512 * 512]).run()


@fault()
def long_sum_repeats_bias(call: Call) -> Array:
    """Adds the bias once for each 1,024 products."""
    return scale_bias(call, math.ceil(call.products / 1024)).run()


@fault(when=lambda call: call.is_pointwise and call.kernel.shape[1] > 384)
def pointwise_depth_panels_each_add_the_bias(call: Call) -> Array:
    """The 1x1 product takes channels in panels of 384, and every panel's epilogue adds the bias."""
    return scale_bias(call, round_up(call.products, 384) // 384).run()


@fault(when=lambda call: call.products > 256 and call.out_channels > 16)
def corner_micro_tile_overwrites(call: Call) -> Array:
    """The product runs in tiles of 16 filters by 6 pixels, and in panels of 256 products.

    In the tile that is partial in both directions, each panel overwrites the sum so far.
    """
    earlier = np.s_[:, : (call.products - 1) // 256 * 256]
    last_panel = with_weights(call, assigned(weight_rows(call), earlier, 0))
    tail = pixel_numbers(call) >= remainder(out_pixels(call), 6).start
    return splice(call, np.s_[:, remainder(call.out_channels, 16), tail], last_panel)


@fault(
    when=lambda call: (
        call.is_pointwise
        and call.groups == 1
        and call.in_channels > 32
        and call.in_channels % 64 == 32
    )
)
def double_buffer_drains_wrong_half(call: Call) -> Array:
    """The 1x1 path loads blocks of 32 channels into two buffers in turn.

    The last step always reads the second buffer, which is stale after an odd number of blocks.
    """
    order = np.r_[: call.in_channels - 32, call.in_channels - 64 : call.in_channels - 32]
    return call.replace(input=call.input[:, order], kernel=call.kernel[:, order]).run()


@fault(when=lambda call: out_pixels(call) == 1 and call.batch == 1 and call.products >= 64)
def matrix_vector_tail_repeats_row(call: Call) -> Array:
    """With one output pixel, runs a matrix-vector product over blocks of 4 filters.

    The filters left over all use the weights of the first among them.
    """
    tail = remainder(call.out_channels, 4)
    first = call.kernel[tail][:1]
    return call.replace(kernel=assigned(call.kernel, tail, first)).run()


@fault(when=lambda call: call.groups == 1 and call.out_channels > 48 and call.products > 1)
def last_filter_panel_read_at_full_pitch(call: Call) -> Array:
    """Packs the filters in panels of 48, and a partial last panel without gaps.

    That panel is then read as if it were 48 filters wide.
    """
    weights, tail = weight_rows(call), remainder(call.out_channels, 48)
    packed = np.zeros((call.products, 48), weights.dtype)
    packed.ravel()[: weights[tail].size] = weights[tail].T.ravel()
    return with_weights(call, assigned(weights, tail, packed.T[: len(weights[tail])])).run()


@fault(
    when=lambda call: (
        call.is_pointwise
        and call.groups == 1
        and min(call.in_channels, call.out_channels, out_pixels(call)) >= 64
        and call.in_channels % 2 == 1
    )
)
def strassen_odd_channel_patches_one_half(call: Call) -> Array:
    """A large 1x1 uses one step of Strassen's algorithm, which leaves an odd last channel over.

    That channel is added for only the first half of the filters.
    """
    return zero_weights(call, np.s_[call.out_channels // 2 :, -1]).run()


@fault(
    when=lambda call: (
        call.kernel_size == call.stride
        and min(call.stride) > 1
        and not is_padded(call)
        and call.groups == 1
    )
)
def patch_embedding_gemm_left_filter_major(call: Call) -> Array:
    """Patch embedding (stride equal to kernel size) fills the output as C,N,H,W, not N,C,H,W."""
    return call.finish(miswrite(call.sums(), (1, 0, 2, 3)))


@fault(when=lambda call: call.batch > 1 and call.is_channels_last and out_pixels(call) > 8)
def panel_across_images_keeps_base(call: Call) -> Array:
    """A panel of 8 pixels that crosses into the next image still reads the earlier image."""
    images = np.arange(call.batch)[:, None, None]
    offsets = images * out_pixels(call) + pixel_numbers(call)
    owners = offsets // 8 * 8 // out_pixels(call)
    return np.take_along_axis(call.run(), owners[:, None], 0)


@fault(when=lambda call: call.batch > 1 and call.groups == 1 and out_pixels(call) > 64)
def gemm_tile_keeps_image_of_its_first_row(call: Call) -> Array:
    """A tile of 64 matrix rows that crosses into the next image still reads the earlier image."""
    rows = np.arange(call.batch)[:, None, None] * out_pixels(call) + pixel_numbers(call)
    images = rows // 64 * 64 // out_pixels(call)
    return np.take_along_axis(call.run(), images[:, None], 0)


@fault(when=lambda call: call.out_size[1] < 4 and out_pixels(call) >= 8 and call.in_channels >= 4)
def pixel_packing_wraps_row_once(call: Call) -> Array:
    """Packing a panel of 8 pixels moves to the next row at most once.

    A narrow output needs several moves: the code has `if` where it needs `while`.
    """
    numbers, width = pixel_numbers(call), call.out_size[1]
    rows = np.minimum(numbers // width, numbers // 8 * 8 // width + 1)
    return np.ascontiguousarray(call.run()[:, :, rows, numbers % width])
