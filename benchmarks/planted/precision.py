"""Arithmetic that is narrower than the dtype promises."""

import numpy as np
from ml_dtypes import bfloat16

from .call import Array, Call
from .edits import assigned, map_operands, out_pixels, remainder, through, to_tf32
from .registry import family

fault = family("precision")


def _is_float32(call: Call) -> bool:
    return call.dtype == np.float32


def _sum_taps_in(call: Call, dtype: type) -> Array:
    total = np.zeros(call.out_shape)
    for tap_sum in call.tap_sums():
        total = through(dtype)(total + tap_sum)
    return call.finish(total)


@fault("precision", when=lambda call: call.dtype == np.float64)
def float64_runs_as_float32(call: Call) -> Array:
    """Rounds float64 operands to float32."""
    return map_operands(call, through(np.float32)).run()


@fault("precision", when=lambda call: call.dtype == np.float64)
def float64_sums_in_float32(call: Call) -> Array:
    """Multiplies in float64, but keeps the running sum in float32."""
    return _sum_taps_in(call, np.float32)


@fault(when=lambda call: call.dtype == np.float64 and call.out_size[1] > 4 and call.products >= 9)
def float64_tail_declared_float(call: Call) -> Array:
    """The scalar loop after the last whole vector of 4 columns holds its result in float32."""
    output, tail = call.run(), (..., remainder(call.out_size[1], 4))
    return assigned(output, tail, through(np.float32)(output[tail]))


@fault(when=lambda call: call.dtype == np.float64 and call.out_size[1] > 4)
def double_scalar_tail_declares_float_sum(call: Call) -> Array:
    """The scalar loop after the last whole float64 vector of 4 keeps its sum in float32."""
    output, tail = call.run(), np.s_[..., remainder(call.out_size[1], 4)]
    return assigned(output, tail, output[tail].astype(np.float32))


@fault(when=lambda call: call.dtype == np.float64 and call.groups > 1 and call.bias is not None)
def grouped_double_bias_staged_as_float(call: Call) -> Array:
    """The grouped path copies each group's float64 bias into a float32 buffer."""
    return call.replace(bias=through(np.float32)(call.bias)).run()


@fault("precision", when=lambda call: call.dtype == np.float16)
def float16_sums_in_float16(call: Call) -> Array:
    """Rounds the running sum to float16 after each tap."""
    return _sum_taps_in(call, np.float16)


@fault(when=lambda call: call.dtype == np.float16 and call.is_depthwise and call.products > 9)
def half_depthwise_passes_spill_in_half(call: Call) -> Array:
    """Float16 depthwise kernels beyond nine taps accumulate in the output buffer, tap by tap."""
    return _sum_taps_in(call, np.float16)


@fault(when=lambda call: call.dtype == np.float16 and call.is_depthwise and call.groups % 2 == 0)
def paired_halves_multiply_before_widening(call: Call) -> Array:
    """Depthwise float16 multiplies channel pairs in float16, and only then widens to sum."""
    return call.finish(sum(tap.astype(np.float16).astype(np.float64) for tap in call.tap_sums()))


@fault("precision", when=lambda call: call.dtype == bfloat16)
def bfloat16_sums_in_bfloat16(call: Call) -> Array:
    """Rounds the running sum to bfloat16 after each tap."""
    return _sum_taps_in(call, bfloat16)


@fault("precision", when=lambda call: call.dtype == bfloat16)
def bfloat16_output_truncated(call: Call) -> Array:
    """Makes bfloat16 by dropping the low half of a float32."""
    bits = call.exact().astype(np.float32).view(np.uint32)
    return (bits >> 16).astype(np.uint16).view(bfloat16)


@fault(when=lambda call: call.dtype == bfloat16 and call.is_depthwise)
def depthwise_bfloat16_borrows_float16(call: Call) -> Array:
    """The depthwise bfloat16 path converts its operands to float16, whose range is narrower."""
    return map_operands(call, through(np.float16)).run()


@fault("precision", when=_is_float32)
def weights_stored_as_float16(call: Call) -> Array:
    """Keeps float32 weights in float16."""
    return call.replace(kernel=call.kernel.astype(np.float16)).run()


@fault("precision", when=lambda call: _is_float32(call) and call.bias is not None)
def bias_stored_as_float16(call: Call) -> Array:
    """Keeps a float32 bias in float16."""
    return call.replace(bias=call.bias.astype(np.float16)).run()


@fault("precision", when=_is_float32)
def float32_runs_as_bfloat16(call: Call) -> Array:
    """Rounds float32 operands to bfloat16."""
    return map_operands(call, through(bfloat16)).run()


@fault("precision", "non-finite", when=_is_float32)  # Inf - Inf makes the second term NaN.
def float32_runs_as_two_bfloat16(call: Call) -> Array:
    """Splits each float32 operand into two bfloat16 terms. Full precision needs three."""
    high = through(bfloat16)
    return map_operands(call, lambda array: high(array) + high(array - high(array))).run()


@fault("precision", when=_is_float32)
def float32_runs_as_tf32(call: Call) -> Array:
    """Rounds float32 operands to TF32."""
    return map_operands(call, to_tf32).run()


@fault("precision", when=lambda call: _is_float32(call) and min(call.kernel.shape[:2]) >= 8)
def wide_float32_runs_as_tf32(call: Call) -> Array:
    """Rounds float32 operands to TF32 from eight channels in and out."""
    return map_operands(call, to_tf32).run()


@fault(
    when=lambda call: (
        call.dtype == np.float32
        and call.is_pointwise
        and call.kernel.shape[1] % 8 == call.out_channels % 8 == 0
    )
)
def aligned_pointwise_lands_on_tensor_cores(call: Call) -> Array:
    """A float32 1x1 call with channels and filters in multiples of 8 is multiplied in TF32."""
    return map_operands(call, to_tf32).run()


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
