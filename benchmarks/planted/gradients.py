"""Faults in the gradients with respect to the input and to the kernel."""

import numpy as np

from .call import Array, Call
from .edits import assigned, flip, ignore_dilation, remainder, swap_pad_sides
from .registry import family

fault = family("gradients")

INPUT = ["grad-input"]
KERNEL = ["grad-kernel"]


@fault("flip", ops=INPUT)
def input_gradient_unflipped(call: Call) -> Array:
    """Sends the gradient back through a kernel that is the wrong way round."""
    return flip(call).run()


@fault("padding", ops=INPUT)
def input_gradient_swaps_pad_sides(call: Call) -> Array:
    """Crops the padding from the wrong sides."""
    return swap_pad_sides(call).run()


@fault("border", ops=INPUT)
def input_gradient_ignores_border(call: Call) -> Array:
    """Discards the gradient of the padding, where it should fold it back."""
    return call.replace(border="zeros").run()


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
    """Infers the input's size from the output's, and so loses the dropped edge."""
    axes = zip(call.size, call.padded_size, call.span, call.stride, strict=True)
    height, width = (max(n - (padded - span) % s, 1) for n, padded, span, s in axes)
    return call.run()[..., :height, :width]


@fault(when=lambda call: max(call.stride) > 1, ops=INPUT)
def input_gradient_packs_dilated_taps(call: Call) -> Array:
    """The strided path sends the gradient to neighbouring pixels, whatever the dilation."""
    padded = ignore_dilation(call).scatter(call.grad_output, call.padded_size)
    return call.store(call.fold_padding(padded))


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


@fault(ops=KERNEL)
def kernel_gradient_skips_column_remainder(call: Call) -> Array:
    """Leaves out the output columns after the last whole vector of 8."""
    upstream = assigned(call.grad_output, (..., remainder(call.out_size[1], 8)), 0)
    return call.replace(grad_output=upstream).run()
