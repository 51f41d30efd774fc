"""Faults that need an array that is not row-major: channels-last, sliced or reversed."""

import numpy as np

from .call import Array, Call
from .edits import interleave_groups, is_padded, misread, miswrite
from .registry import family

fault = family("memory-order")


@fault("input-layout", when=lambda call: call.is_channels_last)
def channels_last_read_as_contiguous(call: Call) -> Array:
    """Takes a channels-last buffer to be row-major."""
    return call.replace(input=miswrite(call.input, (0, 2, 3, 1))).run()


@fault("groups", when=lambda call: call.is_channels_last)
def channels_last_interleaves_groups(call: Call) -> Array:
    """The channels-last path deals channels to the groups in turn."""
    return interleave_groups(call).run()


@fault("stride", when=lambda call: call.is_channels_last and call.dtype.name == "bfloat16")
def channels_last_bfloat16_swaps_strides(call: Call) -> Array:
    """The channels-last bfloat16 path takes the stride as (x, y)."""
    return call.replace(stride=call.stride[::-1]).run()


@fault(when=lambda call: call.is_channels_last and call.groups > 1 and call.batch > 1)
def nhwc_grouped_image_step_counts_one_group(call: Call) -> Array:
    """With groups, the channels-last step from image to image counts the channels of one group."""
    pixels = call.input.transpose(0, 2, 3, 1)
    offsets = np.arange(call.batch)[:, None] * (pixels[0].size // call.groups)
    images = pixels.ravel()[offsets + np.arange(pixels[0].size)].reshape(pixels.shape)
    return call.replace(input=images.transpose(0, 3, 1, 2)).run()


@fault(
    when=lambda call: (
        call.groups > 1 and not call.kernel.flags.c_contiguous and call.is_channels_last
    )
)
def grouped_path_keeps_kernel_order(call: Call) -> Array:
    """The grouped channels-last path reads a kernel stored as O,H,W,I as if it were O,I,H,W."""
    return call.replace(kernel=miswrite(call.kernel, (0, 2, 3, 1))).run()


@fault(when=lambda call: call.is_channels_last and call.is_depthwise and max(call.stride) > 1)
def strided_nhwc_depthwise_reads_filters_as_hwc(call: Call) -> Array:
    """The strided channels-last depthwise path reads the kernel's buffer as H,W,C."""
    return call.replace(kernel=misread(call.kernel, (2, 3, 0, 1))).run()


@fault(
    "bias",
    when=lambda call: (
        abs(call.input.strides[-1]) > call.dtype.itemsize and not call.is_channels_last
    ),
)
def strided_view_drops_bias(call: Call) -> Array:
    """The fallback for images with gaps between their pixels has no bias."""
    return call.replace(bias=None).run()


@fault(
    when=lambda call: (
        call.is_pointwise
        and not is_padded(call)
        and call.stride == (1, 1)
        and call.input.strides[2] > call.size[1] * call.input.strides[3] > 0
    )
)
def pointwise_flattens_a_view(call: Call) -> Array:
    """The 1x1 path merges rows and columns into one axis, though the view's rows have gaps."""
    height, width = call.size
    pitch = max(call.input.strides[2] // call.input.strides[3], width)
    memory = np.pad(call.input, ((0, 0), (0, 0), (0, 0), (0, pitch - width)))
    planes = memory.reshape(call.batch, call.in_channels, height * pitch)
    return call.replace(input=planes[..., : height * width].reshape(call.input.shape)).run()


@fault(when=lambda call: call.is_pointwise and call.input.strides[2] < 0 and not is_padded(call))
def pointwise_blas_call_takes_absolute_row_stride(call: Call) -> Array:
    """The copy-free 1x1 path drops the sign of the row stride and starts at the lowest address."""
    return call.replace(input=call.input[:, :, ::-1]).run()


@fault()
def negative_strides_lose_their_sign(call: Call) -> Array:
    """Reads a reversed view in the order of its memory."""
    backwards = [axis for axis, step in enumerate(call.input.strides) if step < 0]
    return call.replace(input=np.flip(call.input, backwards)).run()
