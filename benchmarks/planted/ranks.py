"""Faults in one and three dimensions."""

import numpy as np

from .call import Array, Call
from .edits import (
    assigned,
    flip,
    ignore_dilation,
    pad_only_the_end,
    scale_bias,
    splice,
    swap_pad_sides,
    transpose_kernel,
    zero_weights,
)
from .registry import family

fault = family("ranks")


@fault("flip", ranks=[1])
def conv1d_flips(call: Call) -> Array:
    """Computes a true convolution."""
    return flip(call).run()


@fault("padding", ranks=[1])
def conv1d_pads_causally(call: Call) -> Array:
    """Puts all the padding at the start."""
    return swap_pad_sides(pad_only_the_end(call)).run()


@fault("dilation", ranks=[1])
def conv1d_dilates_added_axis(call: Call) -> Array:
    """Lifts the signal to two dimensions, and dilates the new axis in place of the old."""
    return ignore_dilation(call).run()


@fault(ranks=[1])
def conv1d_block_seam_loses_tap(call: Call) -> Array:
    """The last output of each block of 256 misses its last tap."""
    return splice(call, np.s_[..., 255::256], zero_weights(call, (..., -1)))


@fault(when=lambda call: call.rank == 1 and call.out_size[0] > 65535, ranks=[1, 2])
def audio_im2col_stops_at_grid_height(call: Call) -> Array:
    """The 1-D im2col launches one block row per output, and no more than 65,535 of them."""
    return call.finish(assigned(call.sums(), np.s_[..., 65535:], 0))


@fault(
    when=lambda call: call.kernel_size[0] >= 4 * call.stride[0] and call.dilation == (1,),
    ranks=[1],
)
def polyphase_decimator_pads_taps_in_front(call: Call) -> Array:
    """A polyphase path pads a long strided kernel with zeros to a multiple of the stride.

    The zeros go in front of the taps instead of after them, which shifts every window.
    """
    delay = -call.kernel_size[0] % call.stride[0]
    return call.over(np.pad(call.padded(), ((0, 0), (0, 0), (0, delay)))[..., delay:]).run()


@fault(
    when=lambda call: call.is_depthwise and call.batch > 1 and call.pads[0][0] > call.pads[0][1],
    ranks=[1],
)
def causal_history_leaks_between_signals(call: Call) -> Array:
    """The causal depthwise path fills each signal's left pad with the end of the signal before."""
    padded, before = call.padded(), call.pads[0][0]
    for signal in range(1, call.batch):
        padded[signal, :, :before] = padded[signal - 1, :, call.size[0] :][:, :before]
    return call.over(padded).run()


@fault(
    when=lambda call: (
        call.rank == 1
        and call.is_depthwise
        and call.pads[0] == (call.span[0] - 1, 0)
        and call.border == "zeros"
        and call.kernel_size[0] <= 4
    ),
    ranks=[1, 2],
)
def causal_depthwise_history_carried_across_batch(call: Call) -> Array:
    """The short causal depthwise kernel starts each sequence with the end of the one before."""
    padded, history = call.padded(), call.pads[0][0]
    padded[1:, :, :history] = padded[:-1, :, call.size[0] :].copy()
    return call.over(padded).run()


@fault("kernel-layout", ranks=[3])
def conv3d_swaps_kernel_depth_and_height(call: Call) -> Array:
    """Reads the kernel as H,D,W where depth and height are equal."""
    return transpose_kernel(call, 2, 3).run()


@fault("stride", ranks=[3])
def conv3d_swaps_depth_and_height_strides(call: Call) -> Array:
    """Takes the stride as (height, depth, width)."""
    depth, height, width = call.stride
    return call.replace(stride=(height, depth, width)).run()


@fault("padding", ranks=[3])
def conv3d_reverses_pad_axes(call: Call) -> Array:
    """Takes the pads from the last axis to the first."""
    return call.replace(pads=call.pads[::-1]).run()


@fault("flip-axis", ranks=[3])
def conv3d_flips_depth(call: Call) -> Array:
    """Reads the kernel's slices back to front."""
    return flip(call, 2).run()


@fault(
    "flip-axis",
    when=lambda call: call.kernel_size[1:] == (1, 1) and call.in_channels >= 4,
    ranks=[3],
)
def temporal_ring_runs_backwards(call: Call) -> Array:
    """The path for Dx1x1 kernels reads its ring buffer of slices in reverse order."""
    return flip(call, 2).run()


@fault("dilation", ranks=[3])
def conv3d_ignores_depth_dilation(call: Call) -> Array:
    """Dilates only within a slice."""
    return call.replace(dilation=(1, *call.dilation[1:])).run()


@fault(ranks=[3])
def conv3d_adds_bias_per_slice(call: Call) -> Array:
    """Sums one 2-D convolution for each slice of the kernel, each with the bias."""
    return scale_bias(call, call.kernel_size[0]).run()


@fault(when=lambda call: call.kernel_size[0] == 1 and call.batch > 1, ranks=[3])
def flat_kernel_folds_depth_into_batch(call: Call) -> Array:
    """A kernel of depth 1 runs as a 2-D convolution of each slice, ignoring the depth stride."""
    return call.replace(stride=(1, *call.stride[1:])).run()[:, :, : call.out_size[0]]


@fault(
    when=lambda call: call.rank == 3 and call.kernel_size[0] == 1 and call.stride[0] == 1,
    ranks=[2, 3],
)
def flat_3d_kernel_folds_depth_into_batch_unpermuted(call: Call) -> Array:
    """A kernel of depth 1 runs as a 2-D convolution of each slice.

    The slices come from a reshape that omits the transpose of channels and depth.
    """
    frames = call.input.reshape(call.batch, call.size[0], call.in_channels, *call.size[1:])
    return call.replace(input=frames.swapaxes(1, 2)).run()


@fault(when=lambda call: call.is_depthwise and call.kernel_size[0] > 1, ranks=[3])
def depthwise_volume_slice_pitch_squares_width(call: Call) -> Array:
    """The depthwise 3-D path steps between kernel slices by width * width, not height * width."""
    depth, height, width = call.kernel_size
    offsets = np.arange(depth)[:, None] * width**2 + np.arange(height * width)
    weights = call.kernel.reshape(call.out_channels, -1).take(offsets, 1, mode="clip")
    return call.replace(kernel=weights.reshape(call.kernel.shape)).run()


@fault(when=lambda call: call.rank == 3 and call.border == "zeros", ranks=[2, 3])
def vol2col_checks_depth_against_height(call: Call) -> Array:
    """With depth padding, checks the slice index against the height instead of the depth.

    A volume that is deeper than it is tall loses its last slices.
    """
    if not any(call.pads[0]):
        return call.run()
    return call.replace(input=assigned(call.input, np.s_[:, :, call.size[1] :], 0)).run()


@fault(when=lambda call: call.border == "zeros" and call.dilation[0] == 1, ranks=[3])
def skipped_front_slices_advance_weights_once(call: Call) -> Array:
    """Skips the kernel slices that fall in the front padding.

    The pointer to the weights advances by one slice, however many were skipped.
    """
    sums = call.sums()
    for index in range(call.out_size[0]):
        skipped = call.pads[0][0] - index * call.stride[0]
        if skipped > 1:
            late = call.replace(kernel=np.roll(call.kernel, skipped - 1, 2))
            sums[:, :, index] = late.sums()[:, :, index]
    return call.finish(sums)


@fault(ranks=[3])
def conv3d_pads_depth_with_zeros(call: Call) -> Array:
    """Applies the border within a slice, and zeros along the depth."""
    slices = call.over(call.replace(pads=((0, 0), *call.pads[1:])).padded())
    return slices.replace(pads=(call.pads[0], (0, 0), (0, 0)), border="zeros").run()
