"""Mistakes about memory order, state kept between calls, and number formats."""

import numpy as np

from .call import Array, Call
from .edits import assigned, map_operands, misread, remainder, through, to_tf32
from .registry import STATE, family
from .second_edits import cells, is_padded, read_at

fault = family("third-data")


@fault(when=lambda call: call.is_channels_last and call.is_depthwise and max(call.stride) > 1)
def strided_nhwc_depthwise_reads_filters_as_hwc(call: Call) -> Array:
    """The strided channels-last depthwise kernel expects filters that nobody has repacked."""
    return call.replace(kernel=misread(call.kernel, (2, 3, 0, 1))).run()


@fault(when=lambda call: call.is_pointwise and call.input.strides[2] < 0 and not is_padded(call))
def pointwise_blas_call_takes_absolute_row_stride(call: Call) -> Array:
    """The copy-free 1x1 path drops the sign of the row stride and starts at the lowest address."""
    return call.replace(input=call.input[:, :, ::-1]).run()


@fault(when=lambda call: call.is_channels_last and call.groups > 1 and call.batch > 1)
def nhwc_grouped_image_step_counts_one_group(call: Call) -> Array:
    """With groups, the channels-last step from image to image counts the channels of one group."""
    pixels = call.input.transpose(0, 2, 3, 1)
    offsets = np.arange(call.batch)[:, None] * (pixels[0].size // call.groups)
    images = pixels.ravel()[offsets + np.arange(pixels[0].size)].reshape(pixels.shape)
    return call.replace(input=images.transpose(0, 3, 1, 2)).run()


@fault(when=lambda call: call.groups == 1 and not call.is_pointwise)
def indirection_table_reused_when_pad_totals_match(call: Call) -> Array:
    """The last call's table of addresses is kept if only the split of the padding has changed."""
    key = (call.input.shape, call.kernel_size, call.stride, call.dilation, call.padded_size)
    if STATE.get("third-indirection", (None,))[0] != key:
        STATE["third-indirection"] = (key, call.pads)
    return call.replace(pads=STATE["third-indirection"][1]).run()


@fault(when=lambda call: call.kernel.size >= 1024 and call.bias is not None)
def packed_weights_cache_holds_first_bias(call: Call) -> Array:
    """Large kernels are packed with their bias, and the last pack is found by weights alone."""
    key = (call.kernel.shape, call.dtype.name, call.kernel.tobytes())
    if STATE.get("third-pack", (None,))[0] != key:
        STATE["third-pack"] = (key, call.bias.copy())
    return call.replace(bias=STATE["third-pack"][1]).run()


@fault(when=is_padded)
def padded_scratch_rezeroed_only_on_resize(call: Call) -> Array:
    """The padded copy is cleared only when its shape changes, so an earlier border survives."""
    padded, previous = call.padded(), STATE.get("third-scratch")
    key = (padded.shape, call.dtype.name)
    if call.border == "zeros" and previous is not None and previous[0] == key:
        is_pixel = call.replace(input=np.ones_like(call.input)).padded() > 0
        padded = np.where(is_pixel, padded, previous[1])
    STATE["third-scratch"] = (key, padded)
    return call.over(padded).run()


@fault(when=lambda call: max(call.dilation) > 1)
def compiled_kernel_name_omits_column_dilation(call: Call) -> Array:
    """Compiled dilated kernels are looked up by a name that holds only the row dilation."""
    shapes = (call.input.shape, call.kernel.shape, call.dtype.name)
    key = ("third-compiled", shapes, call.stride, call.pads, call.dilation[0])
    dilation = STATE.setdefault(key, call.dilation[1])
    taps = np.arange(call.kernel_size[1])[:, None]
    return read_at(call, columns=taps * dilation + cells(call, 1)[0])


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


@fault(when=lambda call: call.dtype == np.float64 and call.out_size[1] > 4)
def double_scalar_tail_declares_float_sum(call: Call) -> Array:
    """The scalar loop after the four-wide float64 vectors keeps its sum in a float."""
    output, tail = call.run(), np.s_[..., remainder(call.out_size[1], 4)]
    return assigned(output, tail, output[tail].astype(np.float32))


@fault(when=lambda call: call.dtype == np.float16 and call.is_depthwise and call.products > 9)
def half_depthwise_passes_spill_in_half(call: Call) -> Array:
    """Float16 depthwise kernels beyond nine taps accumulate in the output buffer, tap by tap."""
    total = np.zeros(call.out_shape, np.float16)
    for term in call.tap_sums():
        total = (total + term).astype(np.float16)
    return call.finish(total.astype(np.float64))


@fault(when=lambda call: call.dtype == np.float64 and call.groups > 1 and call.bias is not None)
def grouped_double_bias_staged_as_float(call: Call) -> Array:
    """The grouped path copies each group's float64 bias into a float32 buffer."""
    return call.replace(bias=through(np.float32)(call.bias)).run()


@fault(when=lambda call: not call.is_integer and call.is_depthwise and call.kernel_size == (3, 3))
def depthwise_identity_clamp_swallows_nan(call: Call) -> Array:
    """The depthwise 3x3 kernel always applies its unbounded clamp, which turns NaN to -inf."""
    return call.store(np.fmax(call.exact(), -np.inf))


@fault(when=lambda call: not call.is_integer and call.stride[1] == 2 and call.kernel_size[1] == 3)
def stride_two_row_padded_with_zero_fourth_tap(call: Call) -> Array:
    """Three taps at stride 2 run as four, and the extra zero weight picks up a NaN beside them."""
    beside = read_at(call, columns=cells(call, 1) + call.dilation[1] * (np.arange(3)[:, None] == 2))
    is_spoilt = np.isnan(beside.astype(np.float64)) & np.isfinite(call.exact())
    return assigned(call.run(), is_spoilt, np.nan)


@fault(when=lambda call: call.dtype == np.uint8 and call.out_size[1] >= 16)
def byte_vector_pack_reads_words_as_signed(call: Call) -> Array:
    """Vector sums are narrowed to unsigned words and then packed as signed, so huge ones give 0."""
    is_vector = np.arange(call.out_size[1]) < call.out_size[1] // 16 * 16
    return assigned(call.run(), is_vector & (call.exact() > 32767), 0)


@fault(when=lambda call: call.dtype == np.int16 and call.bias is not None)
def int16_sum_packed_before_saturating_bias_add(call: Call) -> Array:
    """An int16 sum is saturated first, so a bias cannot bring it back into range."""
    return call.finish(call.sums().clip(-32768, 32767))


@fault(
    when=lambda call: (
        call.dtype == np.uint8 and call.border == "zeros" and call.kernel.shape[1] >= 4
    )
)
def signed_dot_product_pads_without_zero_point(call: Call) -> Array:
    """Bytes are moved to int8 for four-channel dot products, but the padding stays at 0."""
    centred = call.replace(input=call.input.astype(np.float64) - 128)
    return call.over(centred.padded() + 128).run()
