"""Indices that are too narrow, reductions that stop early, and misjudged addresses."""

import math

import numpy as np

from .call import Array, Call
from .edits import assigned, ignore_dilation, scale_bias, zero_weights
from .registry import family

fault = family("indexing")


def _wrap_offsets(array: Array, limit: int) -> Array:
    return np.resize(array.ravel()[:limit], array.shape)


def _pad_once_then(call: Call, border: str) -> Array:
    """Pad with at most one copy of the image, and fill the rest with another border."""
    copy_size = np.array(call.size)[:, None] - (call.border == "reflect")
    near = np.minimum(call.pads, copy_size)
    once = call.over(call.replace(pads=near).padded())
    return once.replace(pads=(call.pads - near).tolist(), border=border).run()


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


@fault()
def weights_outgrow_their_buffer(call: Call) -> Array:
    """Weights wrap round a buffer of 4,096."""
    return call.replace(kernel=_wrap_offsets(call.kernel, 4096)).run()


@fault()
def tap_mask_is_64_bits(call: Call) -> Array:
    """Taps past the 64th fall out of the mask of taps to visit."""
    taps = np.arange(math.prod(call.kernel_size)).reshape(call.kernel_size)
    return zero_weights(call, (..., taps >= 64)).run()


@fault(when=lambda call: call.kernel.shape[1] > 512)
def long_sum_overwrites(call: Call) -> Array:
    """Each pass over 512 input channels overwrites the one before."""
    return zero_weights(call, np.s_[:, : (call.kernel.shape[1] - 1) // 512 * 512]).run()


@fault()
def long_sum_repeats_bias(call: Call) -> Array:
    """Adds the bias once for each 1,024 products."""
    return scale_bias(call, math.ceil(call.products / 1024)).run()


@fault(when=lambda call: call.border in ("reflect", "symmetric"))
def wide_pad_mirrors_once(call: Call) -> Array:
    """Mirrors once, and clamps a pad that is wider than the image."""
    return _pad_once_then(call, "replicate")


@fault(when=lambda call: call.border == "circular")
def wide_pad_wraps_once(call: Call) -> Array:
    """Wraps once, and reads zeros where a pad is wider than the image."""
    return _pad_once_then(call, "zeros")


@fault(when=lambda call: call.border != "zeros")
def border_corners_are_zero(call: Call) -> Array:
    """Fills the border beside each edge, but not in the corners."""
    rows, columns = (
        np.pad(np.zeros(n, bool), pad, constant_values=True)
        for n, pad in zip(call.size, call.pads, strict=True)
    )
    return call.over(assigned(call.padded(), (..., np.outer(rows, columns)), 0)).run()


@fault(when=lambda call: call.border == "zeros" and call.pads[1][1] > 0)
def right_pad_reads_next_row(call: Call) -> Array:
    """Tests x <= width, so the first cell of the right pad is the start of the next row."""
    (top, _), (left, _) = call.pads
    first_pad_column = np.s_[..., top : top + call.size[0] - 1, left + call.size[1]]
    return call.over(assigned(call.padded(), first_pad_column, call.input[..., 1:, 0])).run()


@fault()
def dilation_only_sizes_output(call: Call) -> Array:
    """Sizes the output for the dilation, but reads neighbouring pixels."""
    height, width = call.out_size
    return ignore_dilation(call).run()[..., :height, :width]


@fault()
def negative_strides_lose_their_sign(call: Call) -> Array:
    """Reads a reversed view in the order of its memory."""
    backwards = [axis for axis, step in enumerate(call.input.strides) if step < 0]
    return call.replace(input=np.flip(call.input, backwards)).run()
