"""Faults in filling the padding, and in telling the edges of an image from its interior."""

import numpy as np

from .call import Array, Call
from .edits import (
    assigned,
    cells,
    padding_corners,
    read_at,
    shift_image,
    splice,
    swap_mirror_borders,
    without_column_checks,
)
from .registry import family

fault = family("borders")


def _pad_once_then(call: Call, border: str) -> Array:
    """Pad with at most one copy of the image, and fill the rest with another border."""
    copy_size = np.array(call.size)[:, None] - (call.border == "reflect")
    near = np.minimum(call.pads, copy_size)
    once = call.over(call.replace(pads=near).padded())
    return once.replace(pads=(call.pads - near).tolist(), border=border).run()


def _overhangs(call: Call, axis: int) -> tuple[Array, Array]:
    """Which taps of which outputs fall before the image, and which after it."""
    pixels = cells(call, axis) - call.pads[axis][0]
    return pixels < 0, pixels >= call.size[axis]


@fault(when=lambda call: call.padding == "same" and max(call.stride) > 2, names_padding=True)
def same_remainder_taken_as_a_bit_mask(call: Call) -> Array:
    """Computes the leading `same` pad with `n & (stride - 1)` in place of `n % stride`.

    The two agree only when the stride is a power of 2.
    """
    for axis, (n, s, span) in enumerate(zip(call.size, call.stride, call.span, strict=True)):
        before = max(span - (n & (s - 1) or s), 0) // 2
        call = shift_image(call, axis, before - call.pads[axis][0])
    return call.run()


@fault(when=lambda call: call.border == "zeros" and call.pads[1][1] > 0)
def right_pad_reads_next_row(call: Call) -> Array:
    """Tests x <= width, so the first cell of the right pad is the start of the next row."""
    (top, _), (left, _) = call.pads
    first_pad_column = np.s_[..., top : top + call.size[0] - 1, left + call.size[1]]
    return call.over(assigned(call.padded(), first_pad_column, call.input[..., 1:, 0])).run()


@fault(when=lambda call: call.border == "zeros" and call.stride[1] > 1 and call.out_size[1] >= 8)
def interior_start_rounds_down(call: Call) -> Array:
    """The loop without bounds checks starts at column `pad // stride`, which should round up.

    The fault shows only when the left pad is larger than the stride.
    """
    first, over = divmod(call.pads[1][0], call.stride[1])
    early = slice(first, first + bool(first and over))
    return splice(call, (..., early), without_column_checks(call))


@fault(when=lambda call: call.border == "zeros" and call.stride[1] > 1 and call.out_size[1] >= 8)
def vector_interior_start_floors_pad_over_stride(call: Call) -> Array:
    """The unchecked vector loop starts at column `pad // stride`, which should be rounded up."""
    first = call.pads[1][0] // call.stride[1]
    if call.pads[1][0] % call.stride[1] == 0:
        return call.run()
    return splice(call, np.s_[..., first : first + 1], without_column_checks(call))


@fault(when=lambda call: call.border == "zeros" and call.dilation[0] > 1 and call.in_channels >= 8)
def first_valid_tap_loses_phase(call: Call) -> Array:
    """Skips the dilated taps that fall in the top pad, then resumes at image row 0.

    The first tap inside the image may belong on a later row.
    """
    rows, (above, _) = cells(call, 0), _overhangs(call, 0)
    phase = (rows[0] - call.pads[0][0]) % call.dilation[0]
    return read_at(call, np.where(above[0] & ~above, rows - phase, rows))


@fault(when=lambda call: call.border == "zeros" and call.out_channels >= 8 and call.size[0] > 1)
def window_over_both_edges_clipped_once(call: Call) -> Array:
    """A window that overhangs the top is not checked against the bottom.

    Taps below the image read the last row in place of zeros.
    """
    above, below = _overhangs(call, 0)
    last_row = call.pads[0][0] + call.size[0] - 1
    return read_at(call, np.where(above[0] & below, last_row, cells(call, 0)))


@fault(
    when=lambda call: (
        call.batch > 1
        and max(call.size) <= 8
        and call.border == "zeros"
        and call.pads[0][1] > call.pads[0][0]
    )
)
def stacked_images_share_top_pad_as_gap(call: Call) -> Array:
    """Stacks small images vertically, with a gap as tall as the top pad between them.

    A larger bottom pad reaches into the next image.
    """
    padded = call.padded()
    top, bottom = call.pads[0]
    for image in reversed(range(call.batch - 1)):
        padded[image, :, top - bottom :] = padded[image + 1, :, top:bottom]
    return call.over(padded).run()


@fault(when=lambda call: call.border != "zeros")
def border_corners_are_zero(call: Call) -> Array:
    """Fills the border beside each edge, but not in the corners."""
    return call.over(assigned(call.padded(), (..., padding_corners(call)), 0)).run()


@fault(when=lambda call: call.border != "zeros" and min(call.kernel_size) >= 7)
def border_strips_both_add_the_corners(call: Call) -> Array:
    """Large kernels run with zero padding, and then add the border as four strips.

    The strips overlap, so the corners of the padding count twice.
    """
    weighted = call.padded() * (1 + padding_corners(call))
    return call.finish(call.replace(input=weighted, pads=((0, 0), (0, 0))).sums())


@fault(when=lambda call: call.border != "zeros" and max(call.pads[0]) >= call.span[0])
def rows_outside_image_filled_with_bias(call: Call) -> Array:
    """Output rows whose windows miss the image are filled with the bias, whatever the border."""
    starts = np.arange(call.out_size[0]) * call.stride[0] - call.pads[0][0]
    outside = (starts + call.span[0] <= 0) | (starts >= call.size[0])
    return call.finish(assigned(call.sums(), np.s_[:, :, outside], 0))


@fault(when=lambda call: call.border in ("reflect", "symmetric"))
def wide_pad_mirrors_once(call: Call) -> Array:
    """Mirrors once, and clamps a pad that is wider than the image."""
    return _pad_once_then(call, "replicate")


@fault(when=lambda call: call.border in ("reflect", "symmetric") and call.stride[0] > 1)
def mirror_folds_at_last_row_read(call: Call) -> Array:
    """Trims the image's height to a multiple of the stride before mirroring the bottom edge."""
    over = call.size[0] % call.stride[0] if call.size[0] > call.stride[0] else 0
    (top, bottom), columns = call.pads
    image = call.input[:, :, : call.size[0] - over]
    trimmed = call.replace(input=image, pads=((top, bottom + over), columns))
    return splice(call, np.s_[:, :, _overhangs(call, 0)[1][-1]], trimmed)


@fault(when=lambda call: call.border == "reflect" and call.pads[1][1] >= 4 and call.size[1] >= 16)
def vector_mirror_repeats_edge(call: Call) -> Array:
    """Fills a right `reflect` pad of 4 or more with a reversed vector of pixels.

    The vector includes the edge pixel, so the border comes out as `symmetric`.
    """
    right = np.s_[..., -call.pads[1][1] :]
    padded = assigned(call.padded(), right, swap_mirror_borders(call).padded()[right])
    return call.over(padded).run()


@fault(when=lambda call: call.is_depthwise and call.border == "reflect" and max(call.dilation) > 1)
def fused_depthwise_mirror_clamps_far_taps(call: Call) -> Array:
    """The dilated depthwise path mirrors only `k // 2` rows below the image.

    Taps that reach further repeat the last mirrored row.
    """
    reach = call.pads[0][0] + call.size[0] - 1 + call.kernel_size[0] // 2
    return read_at(call, rows=cells(call, 0).clip(max=reach))


@fault(when=lambda call: call.border == "circular")
def wide_pad_wraps_once(call: Call) -> Array:
    """Wraps once, and reads zeros where a pad is wider than the image."""
    return _pad_once_then(call, "zeros")


@fault(when=lambda call: call.border == "circular" and min(call.pads[1]) > 0)
def right_wrap_copied_from_right_pad_offset(call: Call) -> Array:
    """Copies the circular right pad from the wrong columns of the padded row.

    The copy starts at the width of the right pad, where it should start at the width of the left
    pad.
    """
    padded, right = call.padded(), call.pads[1][1]
    source = padded.take(np.arange(right, 2 * right), 3, mode="clip")
    return call.over(assigned(padded, np.s_[..., -right:], source)).run()


@fault(when=lambda call: call.border == "circular" and max(call.dilation) > 1)
def dilated_wrap_takes_unsigned_remainder(call: Call) -> Array:
    """The dilated path wraps a negative row index with an unsigned remainder.

    The result is right only when the height is a power of 2.
    """
    top, height = call.pads[0][0], call.size[0]
    padded = call.padded()
    padded[:, :, :top] = padded[:, :, top + np.arange(-top, 0) % 2**32 % height]
    return call.over(padded).run()


@fault(
    when=lambda call: call.border == "replicate" and call.is_channels_last and call.pads[1][0] > 1
)
def replicate_broadcasts_one_element(call: Call) -> Array:
    """Fills a channels-last left pad with the edge pixel's first channel, in every channel.

    Only the pad column next to the image is right.
    """
    padded, outer = call.padded(), np.s_[..., : call.pads[1][0] - 1]
    return call.over(assigned(padded, outer, padded[:, :1][outer])).run()


@fault(when=lambda call: call.border == "replicate" and call.stride == (1, 1))
def dilation_phases_replicate_their_own_edge(call: Call) -> Array:
    """Splits the rows by their index modulo the dilation, and convolves each set separately.

    Each set fills the top pad with its own first row, not with the image's first row.
    """
    top, step = call.pads[0][0], call.dilation[0]
    padded = call.padded()
    padded[:, :, :top] = padded[:, :, top + np.minimum(np.arange(-top, 0) % step, call.size[0] - 1)]
    return call.over(padded).run()
