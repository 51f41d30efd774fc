"""Mistakes in transposed convolutions, gradients, and one or three spatial axes."""

import numpy as np

from .call import Array, Call
from .edits import assigned, flip, remainder
from .registry import family

fault = family("third-operations")


@fault(
    when=lambda call: (
        call.op == "conv-transpose"
        and call.kernel_size == call.stride == (2, 2)
        and call.dilation == (1, 1)
    ),
    ops=["conv", "conv-transpose"],
)
def upsampling_2x2_leaves_output_padding_unbiased(call: Call) -> Array:
    """The 2x2 stride-2 upsampler adds the bias as it stamps, so the extension gets none."""
    ones = call.replace(input=np.ones_like(call.input), kernel=np.ones_like(call.kernel))
    return assigned(call.run(), ones.sums() == 0, 0)


@fault(
    when=lambda call: call.op == "conv-transpose" and call.groups > 1 and call.is_pointwise,
    ops=["conv", "conv-transpose"],
)
def pointwise_deconvolution_interleaves_group_outputs(call: Call) -> Array:
    """The grouped 1x1 transposed path deals its output channels out across the groups."""
    return call.finish(call.grouped(call.sums()).swapaxes(1, 2).reshape(call.out_shape))


@fault(
    when=lambda call: call.op == "conv-transpose" and 1 < call.stride[1] < call.kernel_size[1],
    ops=["conv", "conv-transpose"],
)
def subkernel_phases_floor_their_tap_count(call: Call) -> Array:
    """With eight or more channels each phase gets `k // stride` columns of taps and no more."""
    if call.in_channels < 8 or max(call.dilation) > 1:
        return call.run()
    lost = np.s_[..., remainder(call.kernel_size[1], call.stride[1])]
    return call.replace(kernel=assigned(call.kernel, lost, 0)).run()


@fault(
    when=lambda call: call.op == "grad-input" and call.is_depthwise and max(call.stride) == 1,
    ops=["conv", "grad-input"],
)
def depthwise_backward_data_half_rotates_oblongs(call: Call) -> Array:
    """The depthwise input gradient rotates square filters, but only mirrors oblong ones."""
    return (call if len(set(call.kernel_size)) == 1 else flip(call, -2)).run()


@fault(
    when=lambda call: call.op == "grad-input" and call.border == "reflect",
    ops=["conv", "grad-input"],
)
def reflect_backward_folds_sides_but_not_corners(call: Call) -> Array:
    """The input gradient folds the four mirrored strips back in and forgets the corners."""
    padded = call.scatter(call.grad_output, call.padded_size)
    rows, columns = (
        (np.arange(total) < before) | (np.arange(total) >= total - after)
        for total, (before, after) in zip(call.padded_size, call.pads, strict=True)
    )
    return call.store(call.fold_padding(np.where(rows[:, None] & columns, 0, padded)))


@fault(when=lambda call: call.op == "grad-kernel" and call.batch > 4, ops=["conv", "grad-kernel"])
def weight_gradient_reducer_skips_short_minibatch(call: Call) -> Array:
    """Partial kernel gradients are made per four images, and a shorter last one is not added."""
    return call.replace(grad_output=assigned(call.grad_output, remainder(call.batch, 4), 0)).run()


@fault(when=lambda call: call.rank == 1 and call.out_size[0] > 65535, ranks=[1, 2])
def audio_im2col_stops_at_grid_height(call: Call) -> Array:
    """The 1-D im2col launches one block row per output, and no more than 65,535 of them."""
    return call.finish(assigned(call.sums(), np.s_[..., 65535:], 0))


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


@fault(
    when=lambda call: call.rank == 3 and call.kernel_size[0] == 1 and call.stride[0] == 1,
    ranks=[2, 3],
)
def flat_3d_kernel_folds_depth_into_batch_unpermuted(call: Call) -> Array:
    """A kernel of depth 1 runs as 2-D, on frames taken by a reshape without the transpose."""
    frames = call.input.reshape(call.batch, call.size[0], call.in_channels, *call.size[1:])
    return call.replace(input=frames.swapaxes(1, 2)).run()


@fault(when=lambda call: call.rank == 3 and call.border == "zeros", ranks=[2, 3])
def vol2col_checks_depth_against_height(call: Call) -> Array:
    """Padded volumes test the depth index against the height, so deep ones lose their end."""
    if not any(call.pads[0]):
        return call.run()
    return call.replace(input=assigned(call.input, np.s_[:, :, call.size[1] :], 0)).run()
