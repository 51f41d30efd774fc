"""Indices, offsets and buffers that are too small for the problem."""

import math

import numpy as np

from .call import Array, Call
from .edits import assigned, cells, read_at, zero_weights
from .registry import family

fault = family("indexing")


def _wrap_offsets(array: Array, limit: int) -> Array:
    return np.resize(array.ravel()[:limit], array.shape)


@fault()
def column_index_is_8_bits(call: Call) -> Array:
    """Input columns wrap at 256."""
    return call.replace(input=call.input[..., np.arange(call.size[1]) % 256]).run()


@fault()
def row_index_is_8_bits(call: Call) -> Array:
    """Input rows wrap at 256."""
    return call.replace(input=call.input[:, :, np.arange(call.size[0]) % 256]).run()


@fault()
def channel_index_is_8_bits(call: Call) -> Array:
    """Input channels wrap at 256."""
    return call.replace(input=call.input[:, np.arange(call.in_channels) % 256]).run()


@fault()
def input_offset_is_16_bits(call: Call) -> Array:
    """Offsets into the image wrap at 65,536."""
    return call.replace(input=_wrap_offsets(call.input, 1 << 16)).run()


@fault()
def output_offset_is_15_bits(call: Call) -> Array:
    """Outputs past offset 32,767 are never written."""
    output = call.run()
    output.flat[1 << 15 :] = 0
    return output


@fault(when=lambda call: (call.span[0] - 1) * call.padded_size[1] * call.dtype.itemsize > 32767)
def tap_row_byte_offsets_kept_in_int16(call: Call) -> Array:
    """The table of byte offsets from a window's first row to its other rows is 16 bits wide."""
    pitch = call.padded_size[1] * call.dtype.itemsize
    offsets = (np.arange(call.kernel_size[0]) * call.dilation[0] * pitch).astype(np.int16)
    return read_at(call, rows=offsets.astype(int)[:, None] // pitch + cells(call, 0)[0])


@fault()
def tap_mask_is_64_bits(call: Call) -> Array:
    """The bit mask of taps to visit has 64 bits, so later taps are skipped."""
    taps = np.arange(math.prod(call.kernel_size)).reshape(call.kernel_size)
    return zero_weights(call, (..., taps >= 64)).run()


@fault(when=lambda call: call.is_channels_last and max(call.stride) > 8)
def copy_descriptor_holds_three_stride_bits(call: Call) -> Array:
    """The channels-last tile loader stores `stride - 1` in three bits, so strides above 8 wrap."""
    narrow = call.replace(stride=tuple((s - 1) % 8 + 1 for s in call.stride))
    rows, columns = (cells(narrow, axis)[:, :n] for axis, n in enumerate(call.out_size))
    return read_at(call, rows, columns)


@fault(when=lambda call: call.is_depthwise)
def pixel_row_found_by_float_reciprocal(call: Call) -> Array:
    """A depthwise thread computes its output row as `index * (1 / width)` in float32.

    For some widths, the first pixel of a row rounds down to the row before and is never written.
    """
    height, width = call.out_size
    rows = np.arange(height)
    found = ((rows * width).astype(np.float32) * (np.float32(1) / np.float32(width))).astype(int)
    # The column then comes out as `width`, so the thread's bounds check skips the pixel.
    return assigned(call.run(), (..., rows[found != rows], 0), 0)


@fault()
def weights_outgrow_their_buffer(call: Call) -> Array:
    """Weights wrap round a buffer of 4,096."""
    return call.replace(kernel=_wrap_offsets(call.kernel, 4096)).run()


@fault(when=lambda call: call.kernel_size[0] > 8 and call.size[0] > 2 * call.kernel_size[0])
def row_ring_too_small_for_even_kernel(call: Call) -> Array:
    """Tall kernels use a ring buffer of `2 * radius + 1` image rows.

    A kernel of even height needs one more row, so its last row is lost.
    """
    return zero_weights(call, np.s_[:, :, (call.kernel_size[0] - 1) // 2 * 2 + 1 :]).run()
