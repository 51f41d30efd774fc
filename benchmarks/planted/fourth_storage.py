"""Values that do not fit where they are kept, and buffers or plans that outlive their call."""

import numpy as np

from .call import Array, Call
from .edits import assigned, misread
from .registry import STATE, family
from .second_edits import round_up

fault = family("fourth-storage")


def _is_whole(values: Array) -> bool:
    return bool((np.isfinite(values) & (values == np.rint(values))).all())


def _geometry(call: Call) -> tuple:
    """Everything that fixes a call's loops, but for the size of the batch."""
    shapes = (call.input.shape[1:], call.kernel.shape)
    return (*shapes, call.stride, call.pads, call.dilation, call.border)


def _previous(name: str, key: object, value: object) -> object:
    """What a cache of one entry gives back: its value on a hit, or else the new one."""
    if name not in STATE or STATE[name][0] != key:
        STATE[name] = (key, value)
    return STATE[name][1]


@fault(
    when=lambda call: (
        call.dtype == np.uint8 and _is_whole(call.kernel) and np.abs(call.kernel).max() < 256
    )
)
def whole_weights_fit_a_byte_but_not_its_sign(call: Call) -> Array:
    """Whole weights below 256 in size are packed as signed bytes, so those from 128 up wrap."""
    return call.replace(kernel=call.kernel.astype(np.int64).astype(np.int8)).run()


@fault(
    when=lambda call: (
        call.dtype == np.int16 and np.abs(call.kernel).max() <= 1 and _is_whole(call.kernel * 2**15)
    )
)
def q15_weight_of_one_turns_negative(call: Call) -> Array:
    """Int16 filters with weights from -1 to 1 run in Q15, where a weight of 1 becomes -1."""
    return call.replace(kernel=assigned(call.kernel, call.kernel == 1, -1)).run()


@fault(when=lambda call: call.dtype == np.float16 and call.is_depthwise and call.groups % 2 == 0)
def paired_halves_multiply_before_widening(call: Call) -> Array:
    """Depthwise float16 multiplies channel pairs in float16, and only then widens to sum."""
    return call.finish(sum(tap.astype(np.float16).astype(np.float64) for tap in call.tap_sums()))


@fault(
    when=lambda call: (
        call.dtype == np.float32
        and call.kernel.shape[:2] == (1, 1)
        and min(call.kernel_size) >= 5
        and call.dilation == (1, 1)
        and call.kernel.min() == call.kernel.max()
        and np.isfinite(call.input).all()
    )
)
def box_filter_integral_image_kept_in_float32(call: Call) -> Array:
    """A wide box filter subtracts corners of a float32 integral image, and loses small sums."""
    padded = np.pad(call.padded(np.float32), ((0, 0), (0, 0), (1, 0), (1, 0)))
    table = padded.cumsum(2).cumsum(3).astype(np.float64)
    height, width = call.kernel_size
    bands = table[:, :, height:] - table[:, :, :-height]
    boxes = (bands[..., width:] - bands[..., :-width])[..., :: call.stride[0], :: call.stride[1]]
    return call.finish(boxes * call.kernel[0, 0, 0, 0])


@fault(when=lambda call: call.is_pointwise and call.bias is None and not call.is_integer)
def zero_beta_scales_stale_output(call: Call) -> Array:
    """With no bias the 1x1 product clears its reused buffer by multiplying it by zero."""
    shape, stale = STATE.get("zero-beta", (None, 0))
    sums = call.sums() + (0 * stale if shape == call.out_shape else 0)
    STATE["zero-beta"] = (call.out_shape, sums)
    return call.store(sums)


@fault(when=lambda call: call.groups == 1 and call.in_channels > 4 and not call.is_integer)
def spare_channel_lanes_keep_earlier_nan(call: Call) -> Array:
    """Channels are packed to a multiple of 8 over the last call's, trusting zero weights."""
    shape = (call.batch, round_up(call.in_channels, 8), *call.size)
    packed = _previous("spare-lanes", shape, np.zeros(shape))
    packed[:, : call.in_channels] = call.input
    kernel = np.zeros((call.out_channels, shape[1], *call.kernel_size))
    kernel[:, : call.in_channels] = call.kernel
    return call.finish(call.replace(input=packed, kernel=kernel).sums())


@fault(when=lambda call: call.input.flags.c_contiguous or call.is_channels_last)
def plan_key_omits_memory_order(call: Call) -> Array:
    """A plan made for a channels-last image is reused for a row-major one of the same shape."""
    key = (_geometry(call), call.batch, call.dtype)
    if _previous("order-plan", key, call.is_channels_last) and not call.is_channels_last:
        return call.replace(input=misread(call.input, (0, 2, 3, 1))).run()
    return call.run()


@fault(when=lambda call: call.dtype.itemsize == 2 and not call.is_integer)
def plan_key_holds_element_size_for_type(call: Call) -> Array:
    """Plans are keyed by element size, so float16 and bfloat16 are given each other's kernel."""
    planned = _previous("size-plan", (_geometry(call), call.batch), call.dtype)
    image, kernel = (array.astype(call.dtype).view(planned) for array in (call.input, call.kernel))
    return call.replace(input=image, kernel=kernel).run().view(call.dtype)


@fault()
def weight_checksum_ignores_order(call: Call) -> Array:
    """Packed weights are recognised by a sum of their bits, which a flip or shuffle keeps."""
    kernel = call.kernel.copy()
    checksum = int(kernel.view(f"u{kernel.itemsize}").sum(dtype=np.uint64))
    key = (_geometry(call), kernel.dtype, checksum)
    return call.replace(kernel=_previous("summed-weights", key, kernel)).run()


@fault(when=lambda call: call.batch > 0)
def work_split_not_redone_for_larger_batch(call: Call) -> Array:
    """The list of jobs is rebuilt only when the layer changes, so added images get no job."""
    planned = _previous("job-list", (_geometry(call), call.dtype), call.batch)
    return assigned(call.run(), np.s_[planned:], 0)
