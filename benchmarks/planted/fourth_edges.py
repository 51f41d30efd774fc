"""Mistakes at the ends of an axis: in borders, crops, gradients, signals and volumes."""

import numpy as np

from .call import Array, Call
from .edits import assigned
from .registry import family

fault = family("fourth-edges")


@fault(when=lambda call: call.border == "circular" and min(call.pads[1]) > 0)
def right_wrap_copied_from_right_pad_offset(call: Call) -> Array:
    """The circular right pad is copied from an offset of the right pad, not the left one."""
    padded, right = call.padded(), call.pads[1][1]
    source = padded.take(np.arange(right, 2 * right), 3, mode="clip")
    return call.over(assigned(padded, np.s_[..., -right:], source)).run()


@fault(when=lambda call: call.border == "circular" and max(call.dilation) > 1)
def dilated_wrap_takes_unsigned_remainder(call: Call) -> Array:
    """The dilated path wraps negative rows as unsigned numbers, right only for powers of 2."""
    top, height = call.pads[0][0], call.size[0]
    padded = call.padded()
    padded[:, :, :top] = padded[:, :, top + np.arange(-top, 0) % 2**32 % height]
    return call.over(padded).run()


@fault(when=lambda call: call.border != "zeros" and min(call.kernel_size) >= 7)
def border_strips_both_add_the_corners(call: Call) -> Array:
    """Large kernels run on zeros and then add four border strips, which overlap at the corners."""
    axes = zip(call.size, call.pads, strict=True)
    rows, columns = (np.pad(np.zeros(n, int), pad, constant_values=1) for n, pad in axes)
    weighted = call.padded() * (1 + np.outer(rows, columns))
    return call.finish(call.replace(input=weighted, pads=((0, 0), (0, 0))).sums())


@fault(when=lambda call: call.border != "zeros" and max(call.pads[0]) >= call.span[0])
def rows_outside_image_filled_with_bias(call: Call) -> Array:
    """Output rows whose windows miss the image are filled with the bias, whatever the border."""
    starts = np.arange(call.out_size[0]) * call.stride[0] - call.pads[0][0]
    outside = (starts + call.span[0] <= 0) | (starts >= call.size[0])
    return call.finish(assigned(call.sums(), np.s_[:, :, outside], 0))


@fault(when=lambda call: min(call.stride[1], call.dilation[1]) > 1, ops=["conv-transpose"])
def transposed_tap_phase_ignores_dilation(call: Call) -> Array:
    """A dilated tap finds its output column's phase from its index, not from its offset."""
    stride, dilation = call.stride[1], call.dilation[1]
    taps = np.arange(call.kernel_size[1])
    offsets = taps * dilation // stride * stride + taps % stride
    kernel = np.zeros((*call.kernel.shape[:3], call.span[1] + stride))
    np.add.at(kernel, (..., offsets), call.kernel.astype(np.float64))
    wide = call.replace(kernel=kernel, dilation=(call.dilation[0], 1))
    return call.finish(call.crop(wide.scatter(call.input, wide.uncropped_size)))


@fault(when=lambda call: max(call.stride) == 1, ops=["conv-transpose"])
def transposed_negative_pad_clamped_to_zero(call: Call) -> Array:
    """Stride 1 runs as a convolution padded by span - 1 - crop, which may not go below zero."""
    axes = zip(call.pads, call.span, strict=True)
    pads = tuple((min(a, span - 1), b + max(a - span + 1, 0)) for (a, b), span in axes)
    return call.replace(pads=pads).run()


@fault(when=lambda call: call.border == "replicate", ops=["grad-input"])
def replicate_backward_keeps_one_pad_column(call: Call) -> Array:
    """Pad columns add their gradient to the edge pixel in one scatter, where only one survives."""
    left, right = call.pads[1]
    padded = call.scatter(call.grad_output, call.padded_size)
    padded[..., : max(left - 1, 0)] = 0
    padded[..., left + call.size[1] : left + call.size[1] + max(right - 1, 0)] = 0
    return call.store(call.fold_padding(padded))


@fault(when=lambda call: call.groups > 1 and max(call.dilation) == 1, ops=["grad-kernel"])
def oversized_kernel_gradient_cropped_centrally(call: Call) -> Array:
    """A grouped kernel gradient comes out too large by the stride's remainder and is centred."""
    axes = zip(call.padded_size, call.span, call.stride, strict=True)
    rows, columns = ((n - span) % stride // 2 for n, span, stride in axes)
    return call.over(call.padded()[..., rows:, columns:]).run()


@fault(when=lambda call: call.dtype.name in ("float16", "bfloat16"), ops=["grad-kernel"])
def kernel_gradient_atomics_in_half_precision(call: Call) -> Array:
    """Each block of 8 images adds its share to the 16-bit gradient, which rounds every time."""
    total = np.zeros(call.kernel.shape, call.dtype)
    for start in range(0, call.batch, 8):
        images = slice(start, start + 8)
        share = call.replace(input=call.input[images], grad_output=call.grad_output[images])
        total = call.store(total.astype(np.float64) + share.sums())
    return total


@fault(
    when=lambda call: call.kernel_size[0] >= 4 * call.stride[0] and call.dilation == (1,),
    ranks=[1],
)
def polyphase_decimator_pads_taps_in_front(call: Call) -> Array:
    """A long decimating filter is filled to whole phases with zeros in front, which delays it."""
    delay = -call.kernel_size[0] % call.stride[0]
    return call.over(np.pad(call.padded(), ((0, 0), (0, 0), (0, delay)))[..., delay:]).run()


@fault(when=lambda call: call.border == "zeros" and call.dilation[0] == 1, ranks=[3])
def skipped_front_slices_advance_weights_once(call: Call) -> Array:
    """However many kernel slices lie in the front padding, the weights move on by only one."""
    sums = call.sums()
    for index in range(call.out_size[0]):
        skipped = call.pads[0][0] - index * call.stride[0]
        if skipped > 1:
            late = call.replace(kernel=np.roll(call.kernel, skipped - 1, 2))
            sums[:, :, index] = late.sums()[:, :, index]
    return call.finish(sums)


@fault(when=lambda call: call.is_depthwise and call.kernel_size[0] > 1, ranks=[3])
def depthwise_volume_slice_pitch_squares_width(call: Call) -> Array:
    """The depthwise 3-D kernel steps between slices of its weights by the width squared."""
    depth, height, width = call.kernel_size
    offsets = np.arange(depth)[:, None] * width**2 + np.arange(height * width)
    weights = call.kernel.reshape(call.out_channels, -1).take(offsets, 1, mode="clip")
    return call.replace(kernel=weights.reshape(call.kernel.shape)).run()
