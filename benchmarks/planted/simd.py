"""Faults in vector loops: their remainders, masks, shuffles and unrolling."""

import numpy as np

from .call import Array, Call
from .edits import (
    assigned,
    cells,
    read_at,
    remainder,
    round_up,
    scale_weights,
    splice,
    without_column_checks,
    zero_weights,
)
from .registry import family

fault = family("simd")


@fault()
def column_remainder_unwritten(call: Call) -> Array:
    """Skips the output columns after the last whole vector of 8."""
    return assigned(call.run(), (..., remainder(call.out_size[1], 8)), 0)


@fault()
def column_remainder_lacks_bias(call: Call) -> Array:
    """The scalar loop after the last whole vector of 16 columns has no bias."""
    return splice(call, (..., remainder(call.out_size[1], 16)), call.replace(bias=None))


@fault(when=lambda call: call.out_size[1] > 32 and call.out_size[1] % 32 == 1)
def last_lane_of_wide_row_masked(call: Call) -> Array:
    """The mask for a remainder of one column in 32 is empty."""
    return assigned(call.run(), (..., -1), 0)


@fault(when=lambda call: call.out_size[1] % 16 == 0)
def whole_last_vector_skipped(call: Call) -> Array:
    """Sizes the last vector as width mod 16, which is 0 for a whole one."""
    return assigned(call.run(), np.s_[..., -16:], 0)


@fault(when=lambda call: call.kernel.shape[1] > 16 and call.out_size[1] > 8)
def overlapped_vector_accumulates_twice(call: Call) -> Array:
    """Moves the last vector of 8 columns back to fit, so that it overlaps the vector before.

    In the overlap, every input channel after the first 16 is added twice.
    """
    overlap = np.s_[..., -8 : call.out_size[1] // 8 * 8 if call.out_size[1] % 8 else 0]
    return splice(call, overlap, scale_weights(call, np.s_[:, 16:], 2))


@fault(
    when=lambda call: (
        call.stride[1] == 2
        and call.kernel_size[1] == 3
        and call.out_size[1] % 8 == 0
        and call.pads[1][1] == 0
    )
)
def deinterleave_misses_last_pixel(call: Call) -> Array:
    """At stride 2, a vector of 8 outputs needs 17 pixels but loads only 16.

    The last vector of a row takes the missing pixel for zero.
    """
    return splice(call, (..., -1), zero_weights(call, (..., -1)))


@fault(when=lambda call: call.dtype == np.float64 and call.stride[1] == 2 and call.out_size[1] >= 8)
def even_lanes_stay_in_their_halves(call: Call) -> Array:
    """At stride 2, gathers the even float64 pixels within each 128-bit half of a vector.

    The permute across the halves is missing, so each four columns come out as 0, 2, 1, 3.
    """
    order = np.arange(call.out_size[1])
    vectors = order[: len(order) // 4 * 4].reshape(-1, 4)
    vectors[:] = vectors[:, [0, 2, 1, 3]]
    return call.run().take(order, 3)


@fault(when=lambda call: call.border == "zeros" and call.pads[1][0] > 8 * call.stride[1])
def left_pad_outlasts_first_block(call: Call) -> Array:
    """Only the first block of 8 columns tests for the left padding."""
    touching = -(-call.pads[1][0] // call.stride[1])
    return splice(call, np.s_[..., 8:touching], without_column_checks(call))


@fault(
    when=lambda call: (
        call.border == "zeros" and call.out_size[1] > 14 and min(call.kernel.shape[:2]) >= 8
    )
)
def right_pad_reaches_past_tail(call: Call) -> Array:
    """Only the last block of 14 columns tests for the right padding.

    When that block is short, the block before reaches the padding too and reads the next row.
    """
    last_block = (call.out_size[1] - 1) // 14 * 14
    columns = np.arange(call.out_size[1])
    overruns = cells(call, 1)[-1] >= call.pads[1][0] + call.size[1]
    return splice(call, (..., overruns & (columns < last_block)), without_column_checks(call))


@fault(when=lambda call: call.out_size[1] > 14 and call.border == "zeros")
def right_pad_masked_only_in_last_register_block(call: Call) -> Array:
    """Rows run in blocks of 14, and only the last block checks for the right padding."""
    last = round_up(call.out_size[1], 14) - 14
    first = -(-call.pads[1][0] // call.stride[1])
    return splice(call, np.s_[..., first:last], without_column_checks(call))


@fault()
def in_channel_remainder_skipped(call: Call) -> Array:
    """Leaves out the input channels after the last whole block of 8."""
    return zero_weights(call, np.s_[:, remainder(call.kernel.shape[1], 8)]).run()


@fault(when=lambda call: call.kernel.shape[1] > 32 and call.kernel.shape[1] % 32 > 0)
def in_channel_remainder_overlaps(call: Call) -> Array:
    """Moves the last block of 32 input channels back to fit, and counts the overlap twice."""
    overlap = np.s_[:, -32 : remainder(call.kernel.shape[1], 32).start]
    kernel = call.kernel.astype(np.float64)
    kernel[overlap] *= 2
    return call.replace(kernel=kernel).run()


@fault(when=lambda call: call.kernel.shape[1] > 16 and call.is_channels_last)
def nhwc_overlapped_channel_tail_not_masked(call: Call) -> Array:
    """The channel tail is loaded as the last 16 channels, and the overlap is summed again."""
    channels = call.kernel.shape[1]
    if channels % 16 == 0:
        return call.run()
    return scale_weights(call, np.s_[:, channels - 16 : channels // 16 * 16], 2).run()


@fault(
    when=lambda call: (
        call.dtype.name == "bfloat16" and call.kernel.shape[1] > 8 and call.kernel.shape[1] % 2 == 1
    )
)
def paired_dot_repeats_odd_channel(call: Call) -> Array:
    """The bfloat16 dot product takes channels in pairs, and pairs an odd last one with itself."""
    return scale_weights(call, np.s_[:, -1], 2).run()


@fault(
    when=lambda call: (
        call.dtype.name == "bfloat16" and call.kernel.shape[1] > 2 and call.kernel.shape[1] % 2 == 1
    )
)
def bfloat16_pair_dot_broadcasts_odd_channel(call: Call) -> Array:
    """The two-channel bfloat16 dot product counts an odd last channel twice."""
    return scale_weights(call, np.s_[:, -1], 2).run()


@fault()
def out_channel_remainder_unwritten(call: Call) -> Array:
    """Skips the output channels after the last whole block of 4."""
    return assigned(call.run(), np.s_[:, remainder(call.out_channels, 4)], 0)


@fault(when=lambda call: call.bias is not None)
def bias_restarts_each_block(call: Call) -> Array:
    """Every block of 16 output channels reads the first block's bias."""
    return call.replace(bias=call.bias[np.arange(call.out_channels) % 16]).run()


@fault(when=lambda call: call.out_channels > 8 and call.out_channels % 4 == 3 and call.groups == 1)
def store_ladder_forgets_shift(call: Call) -> Array:
    """Stores the last three output channels as a pair and then a single one.

    The vector is not shifted after the pair, so the third channel repeats the first.
    """
    output = call.run()
    return assigned(output, np.s_[:, -1], output[:, -3])


@fault(when=lambda call: call.out_channels > 8 and call.out_channels % 4 == 3 and call.groups == 1)
def filter_tail_store_of_one_after_two_not_shifted(call: Call) -> Array:
    """A tail of three filters is stored as two and then one, without moving the vector down."""
    output = call.run()
    return assigned(output, np.s_[:, -1], output[:, -3])


@fault()
def tap_remainder_skipped(call: Call) -> Array:
    """Leaves out the kernel columns after the last whole block of 8."""
    return zero_weights(call, (..., remainder(call.kernel_size[1], 8))).run()


@fault(when=lambda call: call.kernel_size[1] > 8 and call.kernel.shape[1] == 1)
def tap_unroll_by_four_finishes_two_at_most(call: Call) -> Array:
    """Long one-channel kernel rows are unrolled by four, with no case for three taps left over."""
    if call.kernel_size[1] % 4 != 3:
        return call.run()
    return zero_weights(call, np.s_[..., -1]).run()


@fault(when=lambda call: call.kernel_size[1] > 4 and call.dilation[1] > 1 and call.out_size[1] >= 8)
def tap_quads_step_undilated(call: Call) -> Array:
    """Unrolls a kernel row in runs of 4 taps. The step between runs ignores the dilation."""
    runs = np.arange(call.kernel_size[1])[:, None] // 4
    return read_at(call, columns=cells(call, 1) - runs * 4 * (call.dilation[1] - 1))
