"""Faults that need a degenerate shape: sizes of 0 to 2, equal sizes, or windows off the image."""

import numpy as np

from .call import Array, Call
from .edits import assigned, flip, misread, products_per_output
from .registry import family

fault = family("degenerate")


@fault(when=lambda call: call.batch == 0)
def empty_batch_keeps_input_shape(call: Call) -> Array:
    """Returns an empty batch in the shape of the input, not of the output."""
    return call.input.copy()


@fault("bias", when=lambda call: call.out_size == (1, 1))
def single_output_lacks_bias(call: Call) -> Array:
    """The dense-layer shortcut for a 1x1 output has no bias."""
    return call.replace(bias=None).run()


@fault(when=lambda call: call.out_size[1] == 1)
def single_output_column_ignores_row_stride(call: Call) -> Array:
    """With one output column, steps down the image by one row."""
    return call.replace(stride=(1, call.stride[1])).run()[:, :, : call.out_size[0]]


@fault(when=lambda call: call.out_size[0] == 2)
def two_output_rows_repeat(call: Call) -> Array:
    """When the output has exactly two rows, writes the first row twice."""
    return call.run()[:, :, [0, 0]]


@fault("border", when=lambda call: 1 in call.size and call.border == "reflect")
def reflects_one_pixel_as_zeros(call: Call) -> Array:
    """Gives up on reflecting an image that is one pixel wide or high."""
    return call.replace(border="zeros").run()


@fault("flip", when=lambda call: min(np.subtract(call.kernel_size, call.size)) > 0)
def kernel_larger_than_image_flips(call: Call) -> Array:
    """Swaps the operands when the kernel is larger than the image, which flips the kernel."""
    return flip(call).run()


@fault("padding", when=lambda call: call.span == call.size)
def image_sized_kernel_ignores_pads(call: Call) -> Array:
    """Takes a kernel of the image's size for a dense layer, even with padding."""
    return call.replace(pads=((0, 0), (0, 0))).run()


@fault(when=lambda call: call.bias is not None and call.border == "zeros")
def window_in_padding_lacks_bias(call: Call) -> Array:
    """Skips a window that lies wholly in the padding, and its bias with it."""
    return assigned(call.run(), products_per_output(call) == 0, 0)


@fault()
def stride_clamped_to_span(call: Call) -> Array:
    """Never steps further than the kernel's span."""
    height, width = call.out_size
    stride = tuple(map(min, call.stride, call.span))
    return call.replace(stride=stride).run()[..., :height, :width]


@fault("input-layout", when=lambda call: len(set(call.input.shape[1:])) == 1)
def equal_sizes_taken_for_nhwc(call: Call) -> Array:
    """Guesses the layout from the shape, and guesses wrong when C, H and W are equal."""
    return call.replace(input=misread(call.input, (0, 2, 3, 1))).run()


@fault(when=lambda call: call.out_channels == 1 and call.in_channels > 1)
def single_out_channel_squeezed(call: Call) -> Array:
    """Drops the channel axis when several input channels are summed into one output channel."""
    return call.run()[:, 0]


@fault(when=lambda call: call.kernel.size == 1 and call.out_shape == call.input.shape)
def unit_weight_copies_image(call: Call) -> Array:
    """Takes any kernel of one weight for the identity."""
    return call.replace(kernel=np.ones_like(call.kernel)).run()
