"""Faults in the code that separates the edges of an image from its interior."""

import numpy as np

from .call import Array, Call
from .edits import assigned, splice, swap_mirror_borders, zero_weights
from .registry import family
from .second_edits import cells, read_at, without_column_checks

fault = family("second-edges")


def _overhangs(call: Call, axis: int) -> tuple[Array, Array]:
    """Which taps of which outputs fall before the image, and which after it."""
    pixels = cells(call, axis) - call.pads[axis][0]
    return pixels < 0, pixels >= call.size[axis]


@fault(when=lambda call: call.border == "zeros" and call.stride[1] > 1 and call.out_size[1] >= 8)
def interior_start_rounds_down(call: Call) -> Array:
    """Starts the unchecked interior at pad // stride, once the pad is at least a stride."""
    first, over = divmod(call.pads[1][0], call.stride[1])
    early = slice(first, first + bool(first and over))
    return splice(call, (..., early), without_column_checks(call))


@fault(when=lambda call: call.border == "zeros" and call.dilation[0] > 1 and call.in_channels >= 8)
def first_valid_tap_loses_phase(call: Call) -> Array:
    """Skips the dilated taps in the top pad, then reads on from row 0, not the first one's row."""
    rows, (above, _) = cells(call, 0), _overhangs(call, 0)
    phase = (rows[0] - call.pads[0][0]) % call.dilation[0]
    return read_at(call, np.where(above[0] & ~above, rows - phase, rows))


@fault(when=lambda call: call.border == "zeros" and call.out_channels >= 8 and call.size[0] > 1)
def window_over_both_edges_clipped_once(call: Call) -> Array:
    """A window that is clipped at the top is not tested at the bottom, and repeats the last row."""
    above, below = _overhangs(call, 0)
    last_row = call.pads[0][0] + call.size[0] - 1
    return read_at(call, np.where(above[0] & below, last_row, cells(call, 0)))


@fault(when=lambda call: call.border in ("reflect", "symmetric") and call.stride[0] > 1)
def mirror_folds_at_last_row_read(call: Call) -> Array:
    """Trims the image to whole strides before it mirrors the bottom."""
    over = call.size[0] % call.stride[0] if call.size[0] > call.stride[0] else 0
    (top, bottom), columns = call.pads
    image = call.input[:, :, : call.size[0] - over]
    trimmed = call.replace(input=image, pads=((top, bottom + over), columns))
    return splice(call, np.s_[:, :, _overhangs(call, 0)[1][-1]], trimmed)


@fault(when=lambda call: call.border == "reflect" and call.pads[1][1] >= 4 and call.size[1] >= 16)
def vector_mirror_repeats_edge(call: Call) -> Array:
    """Fills a right pad of 4 or more by reversing a vector that starts at the edge pixel."""
    right = np.s_[..., -call.pads[1][1] :]
    padded = assigned(call.padded(), right, swap_mirror_borders(call).padded()[right])
    return call.over(padded).run()


@fault(
    when=lambda call: call.border == "replicate" and call.is_channels_last and call.pads[1][0] > 1
)
def replicate_broadcasts_one_element(call: Call) -> Array:
    """Beyond the first cell, fills an interleaved left pad with one element, not one pixel."""
    padded, outer = call.padded(), np.s_[..., : call.pads[1][0] - 1]
    return call.over(assigned(padded, outer, padded[:, :1][outer])).run()


@fault(when=lambda call: call.kernel_size[0] > 8 and call.size[0] > 2 * call.kernel_size[0])
def row_ring_too_small_for_even_kernel(call: Call) -> Array:
    """Tall kernels keep 2 * radius + 1 rows in a ring, which loses an even kernel's last row."""
    return zero_weights(call, np.s_[:, :, (call.kernel_size[0] - 1) // 2 * 2 + 1 :]).run()
