"""Faults in transposed convolution."""

from functools import partial

import numpy as np

from .call import Array, Call
from .edits import (
    assigned,
    flip,
    ignore_dilation,
    interleave_groups,
    pad_only_the_end,
    products_per_output,
    remainder,
    splice,
    swap_pad_sides,
    transpose_kernel,
    zero_weights,
)
from .registry import family

fault = partial(family("transposed"), ops=["conv-transpose"])


@fault()
def transposed_ignores_output_padding(call: Call) -> Array:
    """Ignores the output padding, so the output is too small."""
    return call.replace(output_padding=None).run()


@fault()
def transposed_output_padding_is_blank(call: Call) -> Array:
    """Fills the output padding with zeros, where it should uncover values that the pads crop."""
    sums = call.sums()
    for axis, extra in enumerate(call.extension, start=2):
        np.moveaxis(sums, axis, 0)[max(sums.shape[axis] - extra, 0) :] = 0
    return call.finish(sums)


@fault()
def transposed_swaps_output_padding_axes(call: Call) -> Array:
    """Takes the output padding as (x, y)."""
    return call.replace(output_padding=call.extension[::-1]).run()


@fault("padding")
def transposed_crops_wrong_side(call: Call) -> Array:
    """Takes each pair of crops as (after, before)."""
    return swap_pad_sides(call).run()


@fault("padding", when=lambda call: call.kernel_size == call.stride and max(call.dilation) == 1)
def depth_to_space_crops_only_the_end(call: Call) -> Array:
    """A kernel as large as the stride runs as a matrix product and a depth-to-space shuffle.

    That path crops all the padding from the end of each axis.
    """
    return pad_only_the_end(call).run()


@fault(when=lambda call: max(call.stride) == 1)
def transposed_negative_pad_clamped_to_zero(call: Call) -> Array:
    """Stride 1 runs as a forward convolution padded by `span - 1 - crop`.

    A negative leading pad is clamped to zero, which shifts the output.
    """
    axes = zip(call.pads, call.span, strict=True)
    pads = tuple((min(a, span - 1), b + max(a - span + 1, 0)) for (a, b), span in axes)
    return call.replace(pads=pads).run()


@fault("flip")
def transposed_kernel_unflipped(call: Call) -> Array:
    """Spaces the pixels out and correlates, without flipping the kernel."""
    return flip(call).run()


@fault("kernel-layout")
def transposed_swaps_in_and_out(call: Call) -> Array:
    """Reads the kernel as O,I,H,W where the two counts are equal."""
    return transpose_kernel(call, 0, 1).run()


@fault("dilation")
def transposed_ignores_dilation(call: Call) -> Array:
    """Never dilates."""
    return ignore_dilation(call).run()


@fault(when=lambda call: min(call.stride[1], call.dilation[1]) > 1)
def transposed_tap_phase_ignores_dilation(call: Call) -> Array:
    """Splits the kernel's columns into one sub-kernel for each output column modulo the stride.

    A tap is assigned by its index, where it should be assigned by its dilated offset.
    """
    stride, dilation = call.stride[1], call.dilation[1]
    taps = np.arange(call.kernel_size[1])
    offsets = taps * dilation // stride * stride + taps % stride
    kernel = np.zeros((*call.kernel.shape[:3], call.span[1] + stride))
    np.add.at(kernel, (..., offsets), call.kernel.astype(np.float64))
    wide = call.replace(kernel=kernel, dilation=(call.dilation[0], 1))
    return call.finish(call.crop(wide.scatter(call.input, wide.uncropped_size)))


@fault(when=lambda call: call.stride[1] > 1 and call.kernel_size[1] >= 5)
def subkernels_share_one_width(call: Call) -> Array:
    """Splits a wide kernel into `stride` equal sub-kernels, and loses the columns left over."""
    return zero_weights(call, (..., remainder(call.kernel_size[1], call.stride[1]))).run()


@fault(
    when=lambda call: call.op == "conv-transpose" and 1 < call.stride[1] < call.kernel_size[1],
    ops=["conv", "conv-transpose"],
)
def subkernel_phases_floor_their_tap_count(call: Call) -> Array:
    """From 8 channels, gives each sub-kernel `k // stride` columns, and loses the rest."""
    if call.in_channels < 8 or max(call.dilation) > 1:
        return call.run()
    lost = np.s_[..., remainder(call.kernel_size[1], call.stride[1])]
    return call.replace(kernel=assigned(call.kernel, lost, 0)).run()


@fault(when=lambda call: call.out_channels > 8 and call.stride == (2, 2))
def col2im_channel_tail_overwrites(call: Call) -> Array:
    """At stride 2, col2im mishandles the output channels after the last whole block of 8.

    Where windows overlap, those channels are overwritten instead of summed.
    """
    overwritten = zero_weights(call, np.s_[..., : max(call.kernel_size[1] - 2, 0)])
    return splice(call, np.s_[:, remainder(call.out_channels, 8)], overwritten)


@fault("groups")
def transposed_interleaves_groups(call: Call) -> Array:
    """Deals the input channels to the groups in turn."""
    return interleave_groups(call).run()


@fault(
    when=lambda call: call.op == "conv-transpose" and call.groups > 1 and call.is_pointwise,
    ops=["conv", "conv-transpose"],
)
def pointwise_deconvolution_interleaves_group_outputs(call: Call) -> Array:
    """The grouped 1x1 path interleaves the output channels of the groups."""
    return call.finish(call.grouped(call.sums()).swapaxes(1, 2).reshape(call.out_shape))


@fault()
def transposed_gaps_lack_bias(call: Call) -> Array:
    """Cells that no pixel reaches are left without their bias."""
    return assigned(call.run(), products_per_output(call) == 0, 0)


@fault(
    when=lambda call: (
        call.op == "conv-transpose"
        and call.kernel_size == call.stride == (2, 2)
        and call.dilation == (1, 1)
    ),
    ops=["conv", "conv-transpose"],
)
def upsampling_2x2_leaves_output_padding_unbiased(call: Call) -> Array:
    """The 2x2 stride-2 path adds the bias with each tap, so the output padding gets no bias."""
    return assigned(call.run(), products_per_output(call) == 0, 0)


@fault(when=lambda call: call.bias is not None)
def transposed_adds_bias_per_tap(call: Call) -> Array:
    """Adds the bias with every tap that lands on a cell."""
    landings = products_per_output(call) / (call.in_channels // call.groups)
    return call.store(call.sums() + landings * call.add_bias(np.zeros(call.out_shape)))
