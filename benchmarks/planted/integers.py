"""Integer images that are wrongly read, summed, rounded or saturated."""

import numpy as np

from .call import Array, Call
from .edits import assigned, is_padded, remainder, zero_weights
from .registry import family

fault = family("integers")


def _is_whole(values: Array) -> bool:
    return bool((np.isfinite(values) & (values == np.rint(values))).all())


def _is_integer(call: Call) -> bool:
    return call.is_integer


def _wrap(whole: Array, dtype: np.dtype) -> Array:
    # Casting an out-of-range float differs between processors; casting an integer does not.
    return np.nan_to_num(whole % 2.0**32).astype(np.int64).astype(dtype)


def _has_int8_weights(call: Call) -> bool:
    return np.array_equal(call.kernel, np.rint(call.kernel).clip(-128, 127))


def _channels(call: Call, channels: slice) -> Call:
    """The part of the sum that these input channels of each group give."""
    return zero_weights(call, np.s_[:, assigned(np.ones(call.kernel.shape[1], bool), channels, 0)])


@fault("overflow", when=_is_integer)
def integers_wrap(call: Call) -> Array:
    """Wraps where it should saturate."""
    return _wrap(np.rint(call.exact()), call.dtype)


@fault("overflow", when=lambda call: call.dtype == np.int16)
def int16_wraps(call: Call) -> Array:
    """Saturates every type but int16."""
    return _wrap(np.rint(call.exact()), call.dtype)


@fault(when=lambda call: call.dtype == np.uint8 and call.out_size[1] > 16)
def byte_tail_wraps(call: Call) -> Array:
    """Vectors of 16 bytes saturate, but the scalar loop after them lets negative sums wrap."""
    tail = (..., remainder(call.out_size[1], 16))
    whole = np.nan_to_num(np.minimum(np.rint(call.exact()[tail]), 255) % 256)
    return assigned(call.run(), tail, whole)


@fault("rounding", when=_is_integer)
def integers_truncate(call: Call) -> Array:
    """Rounds towards zero."""
    return call.store(np.trunc(call.exact()))


@fault("rounding", when=_is_integer)
def integers_floor(call: Call) -> Array:
    """Rounds down, as a right shift does."""
    return call.store(np.floor(call.exact()))


@fault("rounding", when=_is_integer)
def negatives_round_wrongly(call: Call) -> Array:
    """Adds a half and truncates, which is right only above zero."""
    return call.store(np.trunc(call.exact() + 0.5))


@fault("overflow", "rounding", when=_is_integer)
def integers_truncate_and_wrap(call: Call) -> Array:
    """Stores with a plain C cast."""
    return _wrap(np.trunc(call.exact()), call.dtype)


@fault(when=lambda call: call.dtype == np.int16 and call.is_depthwise)
def depthwise_int16_rounds_each_row(call: Call) -> Array:
    """The depthwise int16 path rounds and saturates its running sum after each kernel row."""
    total = call.add_bias(np.zeros(call.out_shape))
    for tap, tap_sum in enumerate(call.tap_sums(), start=1):
        total = total + tap_sum
        if tap % call.kernel_size[1] == 0:
            total = call.store(total)
    return total


@fault(when=lambda call: call.is_integer and call.is_pointwise and call.bias is not None)
def pointwise_integer_bias_truncated(call: Call) -> Array:
    """The integer 1x1 path starts its accumulators from a bias cast to a whole number."""
    return call.replace(bias=np.trunc(call.bias)).run()


@fault(when=lambda call: call.dtype.kind == "u")
def unsigned_takes_magnitude(call: Call) -> Array:
    """Stores the magnitude of a negative sum."""
    return call.store(np.abs(call.exact()))


@fault(when=lambda call: call.dtype == np.int8)
def int8_saturates_symmetrically(call: Call) -> Array:
    """Saturates at -127."""
    return np.maximum(call.run(), -127)


@fault(when=_is_integer)
def saturates_before_bias(call: Call) -> Array:
    """Rounds and saturates the sum, then adds the bias and rounds and saturates again."""
    return call.finish(call.store(call.sums()).astype(np.float64))


@fault(when=lambda call: call.dtype == np.int16 and call.bias is not None)
def int16_sum_packed_before_saturating_bias_add(call: Call) -> Array:
    """An int16 sum is saturated first, so a bias cannot bring it back into range."""
    return call.finish(call.sums().clip(-32768, 32767))


@fault(when=lambda call: call.dtype == np.uint8)
def uint8_sums_in_int16(call: Call) -> Array:
    """The running sum of a uint8 image wraps at 16 bits."""
    return call.store(_wrap(np.rint(call.exact()), np.dtype(np.int16)))


@fault(
    when=lambda call: (
        call.dtype == np.uint8 and call.kernel.shape[1] >= 4 and _has_int8_weights(call)
    )
)
def byte_pairs_saturate_in_int16(call: Call) -> Array:
    """Multiplies uint8 pixels by int8 weights two channels at a time.

    The sum of each pair saturates to int16.
    """
    pairs = (_channels(call, slice(c, c + 2)) for c in range(0, call.kernel.shape[1], 2))
    return call.finish(sum(tap.clip(-32768, 32767) for pair in pairs for tap in pair.tap_sums()))


@fault(when=lambda call: call.dtype == np.uint8 and call.out_size[1] >= 16)
def byte_vector_pack_reads_words_as_signed(call: Call) -> Array:
    """Narrows vector sums to uint16, then packs them to uint8 as if they were int16.

    Sums above 32,767 give 0 in place of 255.
    """
    is_vector = np.arange(call.out_size[1]) < call.out_size[1] // 16 * 16
    return assigned(call.run(), is_vector & (call.exact() > 32767), 0)


@fault(when=lambda call: call.dtype == np.uint16 and call.out_size[1] >= 8)
def uint16_packed_as_signed(call: Call) -> Array:
    """Whole vectors of 8 are narrowed with the signed pack, which stops at 32,767."""
    output, vectors = call.run(), np.s_[..., : call.out_size[1] // 8 * 8]
    return assigned(output, vectors, np.minimum(output[vectors], 32767))


@fault(when=lambda call: call.dtype == np.int32 and call.products >= 9)
def int32_overflow_gives_indefinite(call: Call) -> Array:
    """The vector conversion turns a sum above the int32 range into the most negative value."""
    output, limits = call.run(), np.iinfo(np.int32)
    too_large = np.rint(call.exact()) > limits.max
    too_large[..., call.out_size[1] // 4 * 4 :] = False
    return assigned(output, too_large, limits.min)


@fault(when=lambda call: call.dtype == np.uint16)
def uint16_read_as_signed(call: Call) -> Array:
    """Reads pixels from 32,768 up as negative."""
    return call.store(call.replace(input=call.input.astype(np.int16)).exact())


@fault("precision", when=lambda call: call.dtype == np.int32)
def int32_runs_as_float32(call: Call) -> Array:
    """Converts int32 pixels to float32."""
    return call.store(call.replace(input=call.input.astype(np.float32)).exact())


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


@fault(
    when=lambda call: (
        call.dtype == np.uint8 and call.border == "zeros" and call.kernel.shape[1] >= 4
    )
)
def signed_dot_product_pads_without_zero_point(call: Call) -> Array:
    """Subtracts 128 from uint8 pixels for a signed dot product, but not from the padding."""
    centred = call.replace(input=call.input.astype(np.float64) - 128)
    return call.over(centred.padded() + 128).run()


@fault(
    when=lambda call: (
        call.dtype == np.uint8 and _is_whole(call.kernel) and np.abs(call.kernel).max() < 256
    )
)
def whole_weights_fit_a_byte_but_not_its_sign(call: Call) -> Array:
    """Packs integer weights of magnitude below 256 as int8, so weights outside its range wrap."""
    return call.replace(kernel=call.kernel.astype(np.int64).astype(np.int8)).run()


@fault(
    when=lambda call: (
        call.dtype == np.int16 and np.abs(call.kernel).max() <= 1 and _is_whole(call.kernel * 2**15)
    )
)
def q15_weight_of_one_turns_negative(call: Call) -> Array:
    """Int16 filters with weights from -1 to 1 run in Q15, where a weight of 1 becomes -1."""
    return call.replace(kernel=assigned(call.kernel, call.kernel == 1, -1)).run()


@fault(when=_is_integer)
def weights_in_fixed_point(call: Call) -> Array:
    """Keeps eight bits of each weight's fraction."""
    return call.replace(kernel=np.rint(call.kernel * 256.0) / 256).run()
