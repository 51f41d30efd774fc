"""Faults in im2col, in the packing of panels, and in the matrix product behind them."""

import math

import numpy as np

from .call import Array, Call
from .edits import assigned, remainder, splice
from .registry import family
from .second_edits import (
    cells,
    is_padded,
    out_pixels,
    pixel_numbers,
    read_at,
    weight_rows,
    with_row_pitch,
    with_weights,
)

fault = family("second-gemm")


@fault(when=lambda call: call.is_pointwise and call.out_size == call.size and is_padded(call))
def im2col_skipped_when_sizes_match(call: Call) -> Array:
    """Multiplies a 1x1 kernel in place if the size is kept, even by a stride that cancels pads."""
    return call.replace(stride=(1, 1), pads=((0, 0), (0, 0))).run()


@fault(
    when=lambda call: (
        call.is_pointwise and call.stride == (2, 2) and not is_padded(call) and call.products >= 16
    )
)
def projection_assumes_even_width(call: Call) -> Array:
    """The subsampling before a wide strided 1x1 takes the row pitch as twice the output's width."""
    return with_row_pitch(call, 2 * call.out_size[1]).run()


@fault(when=lambda call: call.batch > 1 and call.is_channels_last and out_pixels(call) > 8)
def panel_across_images_keeps_base(call: Call) -> Array:
    """A panel of 8 pixels that runs on into the next image keeps the earlier image's address."""
    images = np.arange(call.batch)[:, None, None]
    offsets = images * out_pixels(call) + pixel_numbers(call)
    owners = offsets // 8 * 8 // out_pixels(call)
    return np.take_along_axis(call.run(), owners[:, None], 0)


@fault(when=lambda call: call.products > 32 and call.products % 4 == 2 and call.out_channels >= 8)
def depth_tail_of_two_reuses_weight(call: Call) -> Array:
    """After a loop unrolled by 4, a tail of two products broadcasts its first weight for both."""
    weights = weight_rows(call)
    return with_weights(call, assigned(weights, (..., -1), weights[:, -2])).run()


@fault(when=lambda call: call.products > 384 and out_pixels(call) >= 16)
def depth_panel_restarts_taps(call: Call) -> Array:
    """Packing resumes each panel of 384 products at the right channel, but at its first tap."""
    products = np.arange(call.products)
    lag = products // 384 * 384 % math.prod(call.kernel_size)
    weights = np.zeros((call.out_channels, call.products))
    np.add.at(weights.T, products - lag, weight_rows(call).T.astype(np.float64))
    return with_weights(call, weights).run()


@fault(when=lambda call: call.products > 256 and call.out_channels > 16)
def corner_micro_tile_overwrites(call: Call) -> Array:
    """The 16x6 tile that is partial both ways keeps only its last panel of 256 products."""
    earlier = np.s_[:, : (call.products - 1) // 256 * 256]
    last_panel = with_weights(call, assigned(weight_rows(call), earlier, 0))
    tail = pixel_numbers(call) >= remainder(out_pixels(call), 6).start
    return splice(call, np.s_[:, remainder(call.out_channels, 16), tail], last_panel)


@fault(when=lambda call: out_pixels(call) == 1 and call.batch == 1 and call.products >= 64)
def matrix_vector_tail_repeats_row(call: Call) -> Array:
    """For a single column, the filters after the last block of 4 never advance their pointer."""
    tail = remainder(call.out_channels, 4)
    first = call.kernel[tail][:1]
    return call.replace(kernel=assigned(call.kernel, tail, first)).run()


@fault(when=lambda call: call.is_channels_last and call.groups == 1 and call.dilation[0] == 1)
def im2row_copies_dilated_run(call: Call) -> Array:
    """Copies a whole kernel row of pixels at once, having tested only the vertical dilation."""
    return read_at(call, columns=cells(call, 1)[0] + np.arange(call.kernel_size[1])[:, None])


@fault(
    when=lambda call: (
        call.border == "zeros" and call.pads[0][1] > 0 and call.products * out_pixels(call) > 65536
    )
)
def im2col_band_keeps_stale_rows(call: Call) -> Array:
    """A workspace reused band by band is cleared once, so the bottom pad shows the band before."""
    band = max(65536 // (call.products * call.out_size[1]), 1)
    rows = cells(call, 0)
    for row in range(band, call.out_size[0]):
        below = rows[:, row] >= call.pads[0][0] + call.size[0]
        rows[below, row] = rows[below, row - band]
    return read_at(call, rows)


@fault(when=lambda call: call.out_size[1] < 4 and out_pixels(call) >= 8 and call.in_channels >= 4)
def pixel_packing_wraps_row_once(call: Call) -> Array:
    """Packing 8 pixels wraps to the next row with `if`, where narrow rows need `while`."""
    numbers, width = pixel_numbers(call), call.out_size[1]
    rows = np.minimum(numbers // width, numbers // 8 * 8 // width + 1)
    return np.ascontiguousarray(call.run()[:, :, rows, numbers % width])
