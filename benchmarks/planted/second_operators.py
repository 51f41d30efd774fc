"""Faults on specialised paths of transposed convolution, the gradients, and 1-D and 3-D."""

import math

import numpy as np

from .call import Array, Call
from .edits import assigned, flip, pad_only_the_end, remainder, splice, zero_weights
from .registry import family

fault = family("second-operators")

TRANSPOSED = ["conv-transpose"]
INPUT = ["grad-input"]
KERNEL = ["grad-kernel"]


@fault(when=lambda call: call.stride[1] > 1 and call.kernel_size[1] >= 5, ops=TRANSPOSED)
def subkernels_share_one_width(call: Call) -> Array:
    """Splits a wide kernel into one of equal width per phase, and loses the columns left over."""
    return zero_weights(call, (..., remainder(call.kernel_size[1], call.stride[1]))).run()


@fault(
    "padding",
    when=lambda call: call.kernel_size == call.stride and max(call.dilation) == 1,
    ops=TRANSPOSED,
)
def depth_to_space_crops_only_the_end(call: Call) -> Array:
    """Where stamps do not overlap, shuffles a matrix product and takes every crop from the end."""
    return pad_only_the_end(call).run()


@fault(when=lambda call: call.out_channels > 8 and call.stride == (2, 2), ops=TRANSPOSED)
def col2im_channel_tail_overwrites(call: Call) -> Array:
    """At stride 2, channels after the last block of 8 store overlapping stamps without adding."""
    overwritten = zero_weights(call, np.s_[..., : max(call.kernel_size[1] - 2, 0)])
    return splice(call, np.s_[:, remainder(call.out_channels, 8)], overwritten)


@fault(
    when=lambda call: call.is_pointwise and max(call.stride) > 1 and call.in_channels >= 8,
    ops=INPUT,
)
def pointwise_gradient_leaves_gaps_dirty(call: Call) -> Array:
    """The wide strided 1x1 clears gaps within a row, but a skipped row repeats the one above."""
    padded = call.scatter(call.grad_output, call.padded_size)
    rows = np.arange(call.padded_size[0]) // call.stride[0] * call.stride[0]
    return call.store(call.fold_padding(padded[:, :, rows]))


@fault(when=lambda call: call.is_depthwise and call.out_channels > call.groups, ops=INPUT)
def multiplier_gradient_keeps_last_filter(call: Call) -> Array:
    """With a channel multiplier, each filter's gradient overwrites that of the one before."""
    count = call.out_channels // call.groups
    return zero_weights(call, np.arange(call.out_channels) % count < count - 1).run()


@fault(when=lambda call: call.batch > 4 and math.prod(call.out_size) >= 16, ops=KERNEL)
def gradient_tree_drops_odd_partial(call: Call) -> Array:
    """Reduces the gradients of pairs of images as a tree, and drops an odd last partial sum."""
    partials = math.ceil(call.batch / 2)
    lost = np.s_[partials // 2 * 4 :]
    return call.replace(grad_output=assigned(call.grad_output, lost, 0)).run()


@fault(when=lambda call: call.groups > 1 and min(call.stride[0], call.dilation[0]) > 1, ops=KERNEL)
def grouped_gradient_skips_last_row(call: Call) -> Array:
    """With groups, stride and dilation, the bound on the output rows is rounded one too low."""
    return call.replace(grad_output=assigned(call.grad_output, np.s_[:, :, -1], 0)).run()


@fault(
    when=lambda call: call.is_depthwise and call.batch > 1 and call.pads[0][0] > call.pads[0][1],
    ranks=[1],
)
def causal_history_leaks_between_signals(call: Call) -> Array:
    """The causal depthwise path starts each signal from the history of the one before."""
    padded, before = call.padded(), call.pads[0][0]
    for signal in range(1, call.batch):
        padded[signal, :, :before] = padded[signal - 1, :, call.size[0] :][:, :before]
    return call.over(padded).run()


@fault(when=lambda call: call.kernel_size[0] == 1 and call.batch > 1, ranks=[3])
def flat_kernel_folds_depth_into_batch(call: Call) -> Array:
    """A kernel one slice deep runs as a 2-D batch, which steps through slices without a stride."""
    return call.replace(stride=(1, *call.stride[1:])).run()[:, :, : call.out_size[0]]


@fault(
    "flip-axis",
    when=lambda call: call.kernel_size[1:] == (1, 1) and call.in_channels >= 4,
    ranks=[3],
)
def temporal_ring_runs_backwards(call: Call) -> Array:
    """The path for kernels along the depth alone walks its ring of slices from the newest."""
    return flip(call, 2).run()
