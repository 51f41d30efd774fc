"""Faults in quantised and half-precision paths."""

import numpy as np
from ml_dtypes import bfloat16

from .call import Array, Call
from .edits import assigned, map_operands, remainder, through, to_tf32, zero_weights
from .registry import family
from .second_edits import is_padded, out_pixels

fault = family("second-numbers")


def _has_int8_weights(call: Call) -> bool:
    return np.array_equal(call.kernel, np.rint(call.kernel).clip(-128, 127))


def _channels(call: Call, channels: slice) -> Call:
    """The part of the sum that these input channels of each group give."""
    return zero_weights(call, np.s_[:, assigned(np.ones(call.kernel.shape[1], bool), channels, 0)])


@fault(
    when=lambda call: (
        call.dtype == np.uint8 and call.kernel.shape[1] >= 4 and _has_int8_weights(call)
    )
)
def byte_pairs_saturate_in_int16(call: Call) -> Array:
    """Multiplies bytes by whole weights two channels at a time, and saturates each pair."""
    pairs = (_channels(call, slice(c, c + 2)) for c in range(0, call.kernel.shape[1], 2))
    return call.finish(sum(tap.clip(-32768, 32767) for pair in pairs for tap in pair.tap_sums()))


@fault(
    when=lambda call: (
        call.dtype == np.int8
        and call.border == "zeros"
        and is_padded(call)
        and call.kernel.shape[1] >= 4
    )
)
def signed_offset_skips_padding(call: Call) -> Array:
    """Adds 128 to signed pixels for an unsigned dot product, but not to the padding."""
    shifted = call.replace(input=call.input.astype(np.float64) + 128).padded() - 128
    return call.over(shifted).run()


@fault(when=lambda call: call.dtype == np.uint8 and call.out_size[1] > 16)
def byte_tail_wraps(call: Call) -> Array:
    """Vectors of 16 bytes saturate; the scalar tail clamps only from above."""
    tail = (..., remainder(call.out_size[1], 16))
    whole = np.nan_to_num(np.minimum(np.rint(call.exact()[tail]), 255) % 256)
    return assigned(call.run(), tail, whole)


@fault(when=lambda call: call.dtype == np.int16 and call.is_depthwise)
def depthwise_int16_rounds_each_row(call: Call) -> Array:
    """The depthwise int16 path keeps its running sum in the output between kernel rows."""
    total = call.add_bias(np.zeros(call.out_shape))
    for tap, tap_sum in enumerate(call.tap_sums(), start=1):
        total = total + tap_sum
        if tap % call.kernel_size[1] == 0:
            total = call.store(total)
    return total


@fault(when=lambda call: call.dtype == np.uint16 and call.out_size[1] >= 8)
def uint16_packed_as_signed(call: Call) -> Array:
    """Whole vectors of 8 are narrowed with the signed pack, which stops at 32,767."""
    output, vectors = call.run(), np.s_[..., : call.out_size[1] // 8 * 8]
    return assigned(output, vectors, np.minimum(output[vectors], 32767))


@fault(when=lambda call: call.is_integer and call.is_pointwise and call.bias is not None)
def pointwise_integer_bias_truncated(call: Call) -> Array:
    """The integer 1x1 path starts its accumulators from a bias cast to a whole number."""
    return call.replace(bias=np.trunc(call.bias)).run()


@fault(when=lambda call: call.dtype == np.int32 and call.products >= 9)
def int32_overflow_gives_indefinite(call: Call) -> Array:
    """The vector conversion turns a sum above the int32 range into the most negative value."""
    output, limits = call.run(), np.iinfo(np.int32)
    too_large = np.rint(call.exact()) > limits.max
    too_large[..., call.out_size[1] // 4 * 4 :] = False
    return assigned(output, too_large, limits.min)


@fault(when=lambda call: call.dtype == np.float64 and call.out_size[1] > 4 and call.products >= 9)
def float64_tail_declared_float(call: Call) -> Array:
    """The scalar loop after the last whole vector of 4 columns holds its result in float32."""
    output, tail = call.run(), (..., remainder(call.out_size[1], 4))
    return assigned(output, tail, through(np.float32)(output[tail]))


@fault(when=lambda call: call.dtype == bfloat16 and call.is_depthwise)
def depthwise_bfloat16_borrows_float16(call: Call) -> Array:
    """Depthwise bfloat16 borrows the float16 kernel, and with it float16's narrow range."""
    return map_operands(call, through(np.float16)).run()


@fault(
    "precision",
    when=lambda call: (
        call.dtype == np.float32
        and call.is_channels_last
        and call.kernel.shape[1] % 8 == call.out_channels % 8 == 0
        and out_pixels(call) >= 16
    ),
)
def aligned_channels_last_runs_as_tf32(call: Call) -> Array:
    """Channels-last float32 with channels in multiples of 8 goes to the TF32 matrix unit."""
    return map_operands(call, to_tf32).run()
