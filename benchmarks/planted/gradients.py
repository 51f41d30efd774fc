"""Faults in the gradients with respect to the input and to the kernel."""

import math

import numpy as np

from .call import Array, Call
from .edits import (
    assigned,
    flip,
    ignore_dilation,
    padding_corners,
    remainder,
    swap_pad_sides,
    zero_weights,
)
from .registry import family

fault = family("gradients")

INPUT = ["grad-input"]
KERNEL = ["grad-kernel"]


@fault("flip", ops=INPUT)
def input_gradient_unflipped(call: Call) -> Array:
    """Sends the gradient back through a kernel that is the wrong way round."""
    return flip(call).run()


@fault(
    when=lambda call: call.op == "grad-input" and call.is_depthwise and max(call.stride) == 1,
    ops=["conv", "grad-input"],
)
def depthwise_backward_data_half_rotates_oblongs(call: Call) -> Array:
    """The depthwise input gradient flips a non-square kernel on one axis instead of both."""
    return (call if len(set(call.kernel_size)) == 1 else flip(call, -2)).run()


@fault("padding", ops=INPUT)
def input_gradient_swaps_pad_sides(call: Call) -> Array:
    """Crops the padding from the wrong sides."""
    return swap_pad_sides(call).run()


@fault("border", ops=INPUT)
def input_gradient_ignores_border(call: Call) -> Array:
    """Discards the gradient of the padding, which belongs to the pixels that the border copies."""
    return call.replace(border="zeros").run()


@fault(
    when=lambda call: call.op == "grad-input" and call.border == "reflect",
    ops=["conv", "grad-input"],
)
def reflect_backward_folds_sides_but_not_corners(call: Call) -> Array:
    """Adds the gradient of the mirrored padding back to the image, except for the four corners."""
    padded = call.scatter(call.grad_output, call.padded_size)
    return call.store(call.fold_padding(np.where(padding_corners(call), 0, padded)))


@fault(when=lambda call: call.border == "replicate", ops=INPUT)
def replicate_backward_keeps_one_pad_column(call: Call) -> Array:
    """Every pad column should add its gradient to the edge pixel.

    The writes collide in one scatter, so only one column on each side counts.
    """
    left, right = call.pads[1]
    padded = call.scatter(call.grad_output, call.padded_size)
    padded[..., : max(left - 1, 0)] = 0
    padded[..., left + call.size[1] : left + call.size[1] + max(right - 1, 0)] = 0
    return call.store(call.fold_padding(padded))


@fault(ops=INPUT)
def input_gradient_leaks_into_dropped(call: Call) -> Array:
    """Columns after the last window get the gradient of the last column read."""
    gradient = call.run()
    reach = (call.out_size[1] - 1) * call.stride[1] + call.span[1] - call.pads[1][0]
    if reach > 0:
        gradient[..., reach:] = gradient[..., reach - 1 : reach]
    return gradient


@fault(ops=INPUT)
def input_gradient_omits_dropped(call: Call) -> Array:
    """Infers the input's size from the output's, and so omits the pixels that no window reads."""
    axes = zip(call.size, call.padded_size, call.span, call.stride, strict=True)
    height, width = (max(n - (padded - span) % s, 1) for n, padded, span, s in axes)
    return call.run()[..., :height, :width]


@fault(when=lambda call: max(call.stride) > 1, ops=INPUT)
def input_gradient_packs_dilated_taps(call: Call) -> Array:
    """The strided path sends the gradient to neighbouring pixels, whatever the dilation."""
    padded = ignore_dilation(call).scatter(call.grad_output, call.padded_size)
    return call.store(call.fold_padding(padded))


@fault(
    when=lambda call: call.is_pointwise and max(call.stride) > 1 and call.in_channels >= 8,
    ops=INPUT,
)
def pointwise_gradient_leaves_gaps_dirty(call: Call) -> Array:
    """From 8 channels, the strided 1x1 path zeroes the skipped columns but not the skipped rows.

    A skipped row repeats the gradient of the row above.
    """
    padded = call.scatter(call.grad_output, call.padded_size)
    rows = np.arange(call.padded_size[0]) // call.stride[0] * call.stride[0]
    return call.store(call.fold_padding(padded[:, :, rows]))


@fault(when=lambda call: call.is_depthwise and call.out_channels > call.groups, ops=INPUT)
def multiplier_gradient_keeps_last_filter(call: Call) -> Array:
    """With a channel multiplier, each filter's gradient overwrites that of the one before."""
    count = call.out_channels // call.groups
    return zero_weights(call, np.arange(call.out_channels) % count < count - 1).run()


@fault("flip", ops=KERNEL)
def kernel_gradient_flipped(call: Call) -> Array:
    """Returns the gradient of a true convolution."""
    return np.flip(call.run(), call.spatial_axes)


@fault("border", ops=KERNEL)
def kernel_gradient_ignores_border(call: Call) -> Array:
    """Correlates with an image that is always padded with zeros."""
    return call.replace(border="zeros").run()


@fault(ops=KERNEL)
def kernel_gradient_keeps_last_image(call: Call) -> Array:
    """Each image overwrites the gradient of the one before."""
    return call.replace(input=call.input[-1:], grad_output=call.grad_output[-1:]).run()


@fault(when=lambda call: call.batch > 1, ops=KERNEL)
def kernel_gradient_averages_batch(call: Call) -> Array:
    """Takes the mean over the batch, not the sum."""
    return call.store(call.exact() / call.batch)


@fault(when=lambda call: call.batch > 4 and math.prod(call.out_size) >= 16, ops=KERNEL)
def gradient_tree_drops_odd_partial(call: Call) -> Array:
    """Reduces the gradients of pairs of images as a tree, and drops an odd last partial sum."""
    partials = math.ceil(call.batch / 2)
    lost = np.s_[partials // 2 * 4 :]
    return call.replace(grad_output=assigned(call.grad_output, lost, 0)).run()


@fault(when=lambda call: call.op == "grad-kernel" and call.batch > 4, ops=["conv", "grad-kernel"])
def weight_gradient_reducer_skips_short_minibatch(call: Call) -> Array:
    """Sums the kernel gradient over blocks of 4 images, and leaves out a shorter last block."""
    return call.replace(grad_output=assigned(call.grad_output, remainder(call.batch, 4), 0)).run()


@fault(when=lambda call: call.dtype.name in ("float16", "bfloat16"), ops=KERNEL)
def kernel_gradient_atomics_in_half_precision(call: Call) -> Array:
    """Each block of 8 images adds its share to the 16-bit gradient, which rounds every time."""
    total = np.zeros(call.kernel.shape, call.dtype)
    for start in range(0, call.batch, 8):
        images = slice(start, start + 8)
        share = call.replace(input=call.input[images], grad_output=call.grad_output[images])
        total = call.store(total.astype(np.float64) + share.sums())
    return total


@fault(when=lambda call: call.groups > 1 and max(call.dilation) == 1, ops=KERNEL)
def oversized_kernel_gradient_cropped_centrally(call: Call) -> Array:
    """With groups, the kernel gradient comes out too large when the stride leaves a remainder.

    The excess is cropped from both sides, where it should all be cropped from the end.
    """
    axes = zip(call.padded_size, call.span, call.stride, strict=True)
    rows, columns = ((n - span) % stride // 2 for n, span, stride in axes)
    return call.over(call.padded()[..., rows:, columns:]).run()


@fault(when=lambda call: call.groups > 1 and min(call.stride[0], call.dilation[0]) > 1, ops=KERNEL)
def grouped_gradient_skips_last_row(call: Call) -> Array:
    """With groups, stride and dilation, the kernel gradient leaves out the last output row."""
    return call.replace(grad_output=assigned(call.grad_output, np.s_[:, :, -1], 0)).run()


@fault(ops=KERNEL)
def kernel_gradient_skips_column_remainder(call: Call) -> Array:
    """Leaves out the output columns after the last whole vector of 8."""
    upstream = assigned(call.grad_output, (..., remainder(call.out_size[1], 8)), 0)
    return call.replace(grad_output=upstream).run()
