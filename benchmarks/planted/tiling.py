"""Faults in cutting the output into tiles or bands: partial tiles, halos and seams."""

import numpy as np

from .call import Array, Call
from .edits import assigned, cells, out_pixels, read_at, remainder, round_up, splice, zero_weights
from .registry import family

fault = family("tiling")


@fault()
def row_remainder_unwritten(call: Call) -> Array:
    """Skips the output rows after the last whole block of 4."""
    return assigned(call.run(), np.s_[:, :, remainder(call.out_size[0], 4)], 0)


@fault(when=lambda call: call.kernel_size == (5, 5) and call.stride == (2, 2))
def odd_row_tail_ignores_stride(call: Call) -> Array:
    """The 5x5 stride-2 path computes output rows in pairs.

    For an odd last row, the window moves down by one pixel in place of two.
    """
    rows = cells(call, 0)
    rows[:, remainder(call.out_size[0], 2)] -= 1
    return read_at(call, rows)


@fault()
def pixel_remainder_unwritten(call: Call) -> Array:
    """Skips the pixels after the last whole block of 256 in each flattened plane."""
    output = call.run()
    pixels = call.columns(output)
    pixels[..., remainder(pixels.shape[-1], 256)] = 0
    return output


@fault(when=lambda call: call.batch > 4)
def batch_remainder_repeats_first_image(call: Call) -> Array:
    """The images after the last whole block of 4 all read the first image."""
    return call.replace(input=assigned(call.input, remainder(call.batch, 4), call.input[0])).run()


@fault()
def corner_tile_unwritten(call: Call) -> Array:
    """Handles partial 6x6 tiles on each edge, but not the one in the corner."""
    return assigned(call.run(), (..., *(remainder(n, 6) for n in call.out_size)), 0)


@fault(when=lambda call: call.is_plain_3x3 and min(call.kernel.shape[:2]) >= 32)
def corner_tile_of_6x6_left_to_neither_edge_loop(call: Call) -> Array:
    """With 6x6 output tiles, the corner that is partial in both directions is never computed."""
    corner = (..., *(remainder(n, 6) for n in call.out_size))
    return call.finish(assigned(call.sums(), corner, 0))


@fault(when=lambda call: call.groups == 1 and call.out_channels > 32 and out_pixels(call) > 512)
def swizzled_tiles_assume_whole_last_group(call: Call) -> Array:
    """Visits tiles of 64 pixels by 32 filters in groups of 8 tile rows.

    The order assumes that the last group is whole, so a shorter group leaves tiles unwritten.
    """
    rows, columns = -(-out_pixels(call) // 64), -(-call.out_channels // 32)
    group, place = np.divmod(np.arange(rows * columns), 8 * columns)
    visited = np.zeros((columns, round_up(rows, 8)), bool)
    visited[place // 8, group * 8 + place % 8] = True
    written = visited.repeat(32, 0).repeat(64, 1)[: call.out_channels, : out_pixels(call)]
    return assigned(call.run(), (slice(None), ~written.reshape(call.out_shape[1:])), 0)


@fault()
def tile_halo_one_short(call: Call) -> Array:
    """The last column of each tile of 64 misses its rightmost tap."""
    return splice(call, np.s_[..., 63::64], zero_weights(call, (..., -1)))


@fault(when=lambda call: min(call.out_size) >= 16 and call.span[1] > 9 and call.stride[1] == 1)
def shared_tile_halo_capped_at_eight(call: Call) -> Array:
    """A 16-wide tile in shared memory has room for a halo of 8, whatever the kernel's span."""
    ends = np.arange(call.out_size[1]) // 16 * 16 + 23
    return read_at(call, columns=np.minimum(cells(call, 1), ends))


@fault()
def band_seam_reads_zeros(call: Call) -> Array:
    """Each band of 128 rows after the first reads zeros in place of the row above the band."""
    return splice(call, np.s_[:, :, 128::128], zero_weights(call, np.s_[:, :, 0]))
