"""Faults in depthwise and grouped kernels."""

import math

import numpy as np

from .call import Array, Call
from .edits import assigned, remainder, splice, zero_weights, zeros_become
from .registry import family
from .second_edits import cells, read_at, round_up, shift_image, with_weights

fault = family("second-groups")


def _filters_per_group(call: Call) -> int:
    return call.out_channels // call.groups


@fault(when=lambda call: call.groups > 1 and _filters_per_group(call) > 8 and call.bias is not None)
def group_bias_steps_by_padded_count(call: Call) -> Array:
    """Finds each group's bias at a multiple of its filters rounded up to 8."""
    count = _filters_per_group(call)
    group, within = np.divmod(np.arange(call.out_channels), count)
    offsets = group * round_up(count, 8) + within
    return call.replace(bias=call.bias.take(offsets, mode="clip")).run()


@fault(when=lambda call: call.is_depthwise and call.groups >= 8 and call.products > 25)
def multipass_depthwise_loses_last_pass(call: Call) -> Array:
    """Beyond 25 taps, passes of 8 follow a first of 9, and a partial last pass is left out."""
    taps = np.arange(call.products).reshape(call.kernel_size)
    return zero_weights(call, (..., taps >= 9 + (call.products - 9) // 8 * 8)).run()


@fault(when=lambda call: call.is_depthwise and call.groups > 32 and call.border == "zeros")
def zero_buffer_is_one_tile_long(call: Call) -> Array:
    """The shared row of zeros holds 32 channels; later channels read pixels for their padding."""
    return splice(call, np.s_[:, 32 * _filters_per_group(call) :], zeros_become(call, "replicate"))


@fault(
    when=lambda call: (
        call.is_depthwise
        and call.kernel_size == (3, 3)
        and call.stride == (2, 2)
        and call.pads[0][0] != call.pads[1][0]
    )
)
def depthwise_stride_2_shares_leading_pad(call: Call) -> Array:
    """The strided depthwise 3x3 picks its variant by the top pad, and uses it on the left too."""
    left = call.pads[0][0]
    moved = call.replace(pads=(call.pads[0], (left, sum(call.pads[1]))))
    return moved.run()[..., : call.out_size[1]]


@fault(when=lambda call: call.is_depthwise and _filters_per_group(call) > 4)
def multiplier_tail_reads_next_channel(call: Call) -> Array:
    """The filters after a channel's last whole vector of 4 see the input pointer already moved."""
    count = _filters_per_group(call)
    tail = np.arange(call.out_channels) % count >= remainder(count, 4).start
    return splice(call, np.s_[:, tail], call.replace(input=np.roll(call.input, -1, 1)))


@fault(when=lambda call: call.groups >= 4 and call.kernel.shape[1] == _filters_per_group(call) == 4)
def merged_groups_transpose_blocks(call: Call) -> Array:
    """Merges groups of 4x4 channels in fours, and packs each diagonal block transposed."""
    blocks, merged = call.grouped(call.kernel, 0), slice(call.groups // 4 * 4)
    return with_weights(call, assigned(blocks, merged, blocks[merged].swapaxes(1, 2))).run()


@fault(
    when=lambda call: (
        call.is_depthwise
        and call.is_channels_last
        and call.products <= 9
        and min(call.kernel_size) > 1
        and call.kernel_size[0] != call.kernel_size[1]
    )
)
def depthwise_pointers_walk_columns(call: Call) -> Array:
    """Lists the pointers of a small oblong window by column, but packs its weights by row."""
    height, width = call.kernel_size
    by_column = call.kernel.reshape(call.out_channels, 1, width, height).swapaxes(2, 3)
    return call.replace(kernel=by_column).run()


@fault(when=lambda call: call.is_depthwise and 1 < call.stride[1] < call.kernel_size[1])
def shared_pointers_ignore_dilation(call: Call) -> Array:
    """Strided windows share their overlapping pointer columns, though dilation parts them."""
    columns, step = cells(call, 1), call.stride[1]
    for column in range(1, call.out_size[1]):
        columns[:-step, column] = columns[step:, column - 1]
    return read_at(call, columns=columns)


@fault(
    when=lambda call: (
        call.is_depthwise and call.is_plain_3x3 and call.groups >= 8 and math.prod(call.size) >= 64
    )
)
def depthwise_tile_caps_top_pad(call: Call) -> Array:
    """The tiled depthwise 3x3 knows a top pad of 0 or 1, and moves any more to the bottom."""
    return shift_image(call, 0, min(1 - call.pads[0][0], 0)).run()
