"""Faults in register blocking, shuffles and masks of direct vector kernels."""

import numpy as np

from .call import Array, Call
from .edits import assigned, remainder, splice, zero_weights
from .registry import family
from .second_edits import cells, read_at, scale_weights, without_column_checks

fault = family("second-simd")


@fault(
    when=lambda call: (
        call.stride[1] == 2
        and call.kernel_size[1] == 3
        and call.out_size[1] % 8 == 0
        and call.pads[1][1] == 0
    )
)
def deinterleave_misses_last_pixel(call: Call) -> Array:
    """At stride 2, a last whole vector shifts in a zero for the pixel after its 16 loads."""
    return splice(call, (..., -1), zero_weights(call, (..., -1)))


@fault(when=lambda call: call.out_channels > 8 and call.out_channels % 4 == 3 and call.groups == 1)
def store_ladder_forgets_shift(call: Call) -> Array:
    """Stores a tail of channels as 4, 2 and 1, without moving the high half down after the 2."""
    output = call.run()
    return assigned(output, np.s_[:, -1], output[:, -3])


@fault(when=lambda call: call.kernel.shape[1] > 16 and call.out_size[1] > 8)
def overlapped_vector_accumulates_twice(call: Call) -> Array:
    """The last 8 columns move back to fit, so later passes of 16 channels add twice to some."""
    overlap = np.s_[..., -8 : call.out_size[1] // 8 * 8 if call.out_size[1] % 8 else 0]
    return splice(call, overlap, scale_weights(call, np.s_[:, 16:], 2))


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
    """Only the tail after blocks of 14 columns tests for the right padding, however short it is."""
    last_block = (call.out_size[1] - 1) // 14 * 14
    columns = np.arange(call.out_size[1])
    overruns = cells(call, 1)[-1] >= call.pads[1][0] + call.size[1]
    return splice(call, (..., overruns & (columns < last_block)), without_column_checks(call))


@fault(when=lambda call: call.kernel_size == (5, 5) and call.stride == (2, 2))
def odd_row_tail_ignores_stride(call: Call) -> Array:
    """The strided 5x5 path takes rows in pairs, and finds a last single one a pixel further on."""
    rows = cells(call, 0)
    rows[:, remainder(call.out_size[0], 2)] -= 1
    return read_at(call, rows)


@fault(when=lambda call: call.dtype == np.float64 and call.stride[1] == 2 and call.out_size[1] >= 8)
def even_lanes_stay_in_their_halves(call: Call) -> Array:
    """Unpacks even float64 pixels within each 128-bit half, and omits the permute across them."""
    order = np.arange(call.out_size[1])
    vectors = order[: len(order) // 4 * 4].reshape(-1, 4)
    vectors[:] = vectors[:, [0, 2, 1, 3]]
    return call.run().take(order, 3)


@fault(
    when=lambda call: (
        call.dtype.name == "bfloat16" and call.kernel.shape[1] > 8 and call.kernel.shape[1] % 2 == 1
    )
)
def paired_dot_repeats_odd_channel(call: Call) -> Array:
    """The bfloat16 dot product of pairs fills an odd last pair by repeating its channel."""
    return scale_weights(call, np.s_[:, -1], 2).run()


@fault(
    when=lambda call: (
        call.in_channels == 3 and call.groups == 1 and call.is_channels_last and not call.is_integer
    )
)
def fourth_lane_reads_next_pixel(call: Call) -> Array:
    """Loads three channels as four and zeroes a weight, so the next pixel's NaN comes through."""
    image = call.input.copy()
    image[:, 0, :, :-1] += 0 * call.input[:, 0, :, 1:]
    return call.replace(input=image).run()


@fault(when=lambda call: call.kernel_size[1] > 4 and call.dilation[1] > 1 and call.out_size[1] >= 8)
def tap_quads_step_undilated(call: Call) -> Array:
    """Dilates within each unrolled run of 4 taps, but steps from run to run by 4 pixels."""
    runs = np.arange(call.kernel_size[1])[:, None] // 4
    return read_at(call, columns=cells(call, 1) - runs * 4 * (call.dilation[1] - 1))
