"""Arithmetic that is narrower than the dtype promises."""

import math

import numpy as np
from ml_dtypes import bfloat16

from .call import Array, Call
from .edits import map_operands, through, to_tf32
from .registry import family
from .transforms import F4X4, fft, winograd

fault = family("precision")


def _is_float32(call: Call) -> bool:
    return call.dtype == np.float32


def _sum_taps_in(call: Call, dtype: type) -> Array:
    total = np.zeros(call.out_shape)
    for tap_sum in call.tap_sums():
        total = through(dtype)(total + tap_sum)
    return call.finish(total)


@fault("precision", when=_is_float32)
def float32_runs_as_tf32(call: Call) -> Array:
    """Rounds float32 operands to TF32."""
    return map_operands(call, to_tf32).run()


@fault("precision", when=lambda call: _is_float32(call) and min(call.kernel.shape[:2]) >= 8)
def wide_float32_runs_as_tf32(call: Call) -> Array:
    """Rounds float32 operands to TF32 from eight channels in and out."""
    return map_operands(call, to_tf32).run()


@fault("precision", when=_is_float32)
def float32_runs_as_bfloat16(call: Call) -> Array:
    """Rounds float32 operands to bfloat16."""
    return map_operands(call, through(bfloat16)).run()


@fault("precision", "non-finite", when=_is_float32)  # Inf - Inf makes the second half NaN.
def float32_runs_as_two_bfloat16(call: Call) -> Array:
    """Splits each float32 operand into two bfloat16, where it takes three."""
    high = through(bfloat16)
    return map_operands(call, lambda array: high(array) + high(array - high(array))).run()


@fault("precision", when=_is_float32)
def weights_stored_as_float16(call: Call) -> Array:
    """Keeps float32 weights in float16."""
    return call.replace(kernel=call.kernel.astype(np.float16)).run()


@fault("precision", when=lambda call: _is_float32(call) and call.bias is not None)
def bias_stored_as_float16(call: Call) -> Array:
    """Keeps a float32 bias in float16."""
    return call.replace(bias=call.bias.astype(np.float16)).run()


@fault("precision", when=lambda call: call.dtype == np.float64)
def float64_runs_as_float32(call: Call) -> Array:
    """Rounds float64 operands to float32."""
    return map_operands(call, through(np.float32)).run()


@fault("precision", when=lambda call: call.dtype == np.float64)
def float64_sums_in_float32(call: Call) -> Array:
    """Multiplies in float64, but keeps the running sum in float32."""
    return _sum_taps_in(call, np.float32)


@fault("precision", when=lambda call: call.dtype == np.float16)
def float16_sums_in_float16(call: Call) -> Array:
    """Rounds the running sum to float16 after each tap."""
    return _sum_taps_in(call, np.float16)


@fault("precision", when=lambda call: call.dtype == bfloat16)
def bfloat16_sums_in_bfloat16(call: Call) -> Array:
    """Rounds the running sum to bfloat16 after each tap."""
    return _sum_taps_in(call, bfloat16)


@fault("precision", when=lambda call: call.dtype == bfloat16)
def bfloat16_output_truncated(call: Call) -> Array:
    """Makes bfloat16 by dropping the low half of a float32."""
    bits = call.exact().astype(np.float32).view(np.uint32)
    return (bits >> 16).astype(np.uint16).view(bfloat16)


@fault(when=_is_float32)
def undeclared_winograd(call: Call) -> Array:
    """Uses Winograd's F(4x4, 3x3) without declaring it."""
    return winograd(call, F4X4)


@fault(when=lambda call: math.prod(call.kernel_size) >= 50)
def undeclared_fft(call: Call) -> Array:
    """Turns to an FFT from 50 taps without declaring it."""
    return fft(call)
