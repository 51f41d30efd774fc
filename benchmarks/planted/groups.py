"""Faults in grouped and depthwise convolution."""

import math

import numpy as np

from .call import Array, Call
from .edits import (
    assigned,
    cells,
    flip,
    ignore_dilation,
    read_at,
    remainder,
    round_up,
    shift_image,
    splice,
    weight_rows,
    with_weights,
    zero_weights,
    zeros_become,
)
from .registry import family

fault = family("groups")


def _filters_per_group(call: Call) -> int:
    return call.out_channels // call.groups


@fault(when=lambda call: call.groups > 1 and _filters_per_group(call) > 8 and call.bias is not None)
def group_bias_steps_by_padded_count(call: Call) -> Array:
    """Steps from one group's bias to the next by the filters per group, rounded up to 8."""
    count = _filters_per_group(call)
    group, within = np.divmod(np.arange(call.out_channels), count)
    offsets = group * round_up(count, 8) + within
    return call.replace(bias=call.bias.take(offsets, mode="clip")).run()


@fault(
    when=lambda call: (
        call.groups > 1 and call.out_channels > 8 * call.groups and call.bias is not None
    )
)
def group_bias_offset_counts_padded_filters(call: Call) -> Array:
    """Pads each group's filters to a multiple of 8, and indexes the unpadded bias by that count."""
    filters = call.out_channels // call.groups
    offsets = np.arange(call.groups)[:, None] * round_up(filters, 8) + np.arange(filters)
    return call.replace(bias=call.bias.take(offsets.ravel(), mode="clip")).run()


@fault(when=lambda call: call.kernel.shape[1] > 8 and call.kernel.shape[1] % 4 == 0)
def group_start_rounded_to_channel_block(call: Call) -> Array:
    """Accepts any multiple of 4 channels per group, but reads channels in blocks of 8.

    Each group's first channel is rounded down to the start of a block.
    """
    depth = call.kernel.shape[1]
    starts = np.arange(call.groups)[:, None] * depth // 8 * 8
    return call.replace(input=call.input[:, (starts + np.arange(depth)).ravel()]).run()


@fault(when=lambda call: call.groups > 1 and call.groups % 2 == 1)
def odd_group_reuses_weights(call: Call) -> Array:
    """Takes groups in pairs, and gives the last one the weights of the one before."""
    kernel = call.grouped(call.kernel, 0)
    return call.replace(kernel=assigned(kernel, -1, kernel[-2]).reshape(call.kernel.shape)).run()


@fault(when=lambda call: call.groups > 2 and call.groups % 2 == 1 and call.kernel.shape[1] == 4)
def paired_groups_odd_one_reads_its_neighbour(call: Call) -> Array:
    """Groups of 4 channels run in pairs. An odd last group reads the previous group's input."""
    return call.replace(input=assigned(call.input, np.s_[:, -4:], call.input[:, -8:-4])).run()


@fault(when=lambda call: call.groups >= 4 and call.kernel.shape[1] == _filters_per_group(call) == 4)
def merged_groups_transpose_blocks(call: Call) -> Array:
    """Merges each four groups of 4 inputs and 4 outputs into one block-diagonal matrix.

    Each group's block is packed transposed.
    """
    blocks, merged = call.grouped(call.kernel, 0), slice(call.groups // 4 * 4)
    return with_weights(call, assigned(blocks, merged, blocks[merged].swapaxes(1, 2))).run()


@fault("groups", when=lambda call: call.is_depthwise)
def depthwise_multiplier_interleaves(call: Call) -> Array:
    """With a channel multiplier, output channel o reads input channel o mod C."""
    sources = np.arange(call.out_channels) % call.in_channels
    return call.replace(input=call.input[:, sources], groups=call.out_channels).run()


@fault(when=lambda call: call.is_depthwise and _filters_per_group(call) > 4)
def multiplier_tail_reads_next_channel(call: Call) -> Array:
    """Applies each input channel's filters in vectors of 4.

    The filters left over read the next input channel, because the pointer has already moved.
    """
    count = _filters_per_group(call)
    tail = np.arange(call.out_channels) % count >= remainder(count, 4).start
    return splice(call, np.s_[:, tail], call.replace(input=np.roll(call.input, -1, 1)))


@fault(
    when=lambda call: (
        call.is_depthwise
        and call.out_channels == 2 * call.in_channels
        and call.in_channels % 4 == 0
        and call.bias is not None
    )
)
def multiplier_two_vector_bias_not_zipped(call: Call) -> Array:
    """The vector path for a channel multiplier of 2 interleaves its sums but not its biases."""
    return call.replace(bias=call.bias.reshape(-1, 2, 4).swapaxes(1, 2).ravel()).run()


@fault("flip", when=lambda call: call.is_depthwise)
def depthwise_flips(call: Call) -> Array:
    """The depthwise path flips the kernel."""
    return flip(call).run()


@fault("dilation", when=lambda call: call.is_depthwise and max(call.stride) > 1)
def strided_depthwise_ignores_dilation(call: Call) -> Array:
    """The depthwise path forgets the dilation when it strides."""
    return ignore_dilation(call).run()


@fault(when=lambda call: call.is_depthwise)
def depthwise_remainder_unwritten(call: Call) -> Array:
    """The depthwise path skips the channels after the last whole block of 16."""
    return assigned(call.run(), np.s_[:, remainder(call.out_channels, 16)], 0)


@fault(when=lambda call: call.is_depthwise and call.groups >= 8 and call.products > 25)
def multipass_depthwise_loses_last_pass(call: Call) -> Array:
    """Beyond 25 taps, sums 9 taps and then 8 at a time. A partial last pass is left out."""
    taps = np.arange(call.products).reshape(call.kernel_size)
    return zero_weights(call, (..., taps >= 9 + (call.products - 9) // 8 * 8)).run()


@fault(when=lambda call: call.is_depthwise and call.products > 25 and call.in_channels >= 8)
def multipass_depthwise_loses_full_last_pass(call: Call) -> Array:
    """Depthwise taps run in a pass of 9 and then passes of 8, and a full last one is skipped."""
    if (call.products - 9) % 8:
        return call.run()
    return with_weights(call, assigned(weight_rows(call), np.s_[:, -8:], 0)).run()


@fault(when=lambda call: call.is_depthwise and call.groups > 32 and call.border == "zeros")
def zero_buffer_is_one_tile_long(call: Call) -> Array:
    """The buffer of zeros for the padding holds 32 channels. Later channels read edge pixels."""
    return splice(call, np.s_[:, 32 * _filters_per_group(call) :], zeros_become(call, "replicate"))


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
    """Neighbouring strided windows share the pointers to the columns in which they overlap.

    The overlap is worked out without the dilation, so dilated windows read the wrong columns.
    """
    columns, step = cells(call, 1), call.stride[1]
    for column in range(1, call.out_size[1]):
        columns[:-step, column] = columns[step:, column - 1]
    return read_at(call, columns=columns)


@fault("border", when=lambda call: call.is_depthwise and call.kernel_size == (5, 5))
def depthwise_5x5_ignores_border(call: Call) -> Array:
    """The depthwise 5x5 path always pads with zeros."""
    return call.replace(border="zeros").run()


@fault(when=lambda call: call.is_depthwise and call.kernel_size == (5, 5) and call.stride[0] == 2)
def depthwise_5x5s2_chosen_by_row_stride(call: Call) -> Array:
    """The depthwise 5x5 path for stride 2 is chosen by the row stride alone.

    The columns then step by 2 as well, whatever their stride.
    """
    return read_at(call, columns=cells(call, 1)[:, :1] + 2 * np.arange(call.out_size[1]))


@fault(
    when=lambda call: (
        call.is_depthwise
        and call.kernel_size == (3, 3)
        and call.stride == (2, 2)
        and call.pads[0][0] != call.pads[1][0]
    )
)
def depthwise_stride_2_shares_leading_pad(call: Call) -> Array:
    """The depthwise 3x3 path for stride 2 uses the top pad as the left pad too."""
    left = call.pads[0][0]
    moved = call.replace(pads=(call.pads[0], (left, sum(call.pads[1]))))
    return moved.run()[..., : call.out_size[1]]


@fault(when=lambda call: call.is_plain_3x3 and call.is_depthwise and call.size[0] == 1)
def depthwise_top_row_kernel_expects_a_row_below(call: Call) -> Array:
    """The depthwise 3x3 path always loads a second image row for the top output row.

    An image of one row is read twice, where the bottom padding should give zeros.
    """
    if call.pads[0] != (1, 1) or call.border != "zeros":
        return call.run()
    padded = call.padded()
    return call.over(assigned(padded, np.s_[:, :, 2], padded[:, :, 1])).run()


@fault(
    when=lambda call: (
        call.is_depthwise and call.is_plain_3x3 and call.groups >= 8 and math.prod(call.size) >= 64
    )
)
def depthwise_tile_caps_top_pad(call: Call) -> Array:
    """The tiled depthwise 3x3 path caps the top pad at 1, and moves the rest to the bottom."""
    return shift_image(call, 0, min(1 - call.pads[0][0], 0)).run()
