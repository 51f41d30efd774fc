"""Special kernels that are chosen for calls which they cannot serve."""

import numpy as np

from .call import Array, Call
from .edits import assigned, miswrite
from .registry import family
from .second_edits import (
    cells,
    is_padded,
    out_pixels,
    read_at,
    shift_image,
    weight_rows,
    with_row_pitch,
)

fault = family("third-dispatch")


@fault(when=lambda call: call.is_depthwise and call.kernel_size == (5, 5) and call.stride[0] == 2)
def depthwise_5x5s2_chosen_by_row_stride(call: Call) -> Array:
    """The depthwise 5x5 stride-2 kernel is chosen without a look at the column stride."""
    return read_at(call, columns=cells(call, 1)[:, :1] + 2 * _steps(call, 1))


def _steps(call: Call, axis: int) -> Array:
    return np.arange(call.out_size[axis])


@fault(
    when=lambda call: (
        call.kernel_size == call.stride
        and min(call.stride) > 1
        and not is_padded(call)
        and call.groups == 1
    )
)
def patch_embedding_gemm_left_filter_major(call: Call) -> Array:
    """Patch embedding multiplies the whole batch at once and never moves the batch axis first."""
    return call.finish(miswrite(call.sums(), (1, 0, 2, 3)))


@fault(when=lambda call: call.is_pointwise and call.out_size == call.size)
def pointwise_gemm_guarded_by_equal_sizes(call: Call) -> Array:
    """A 1x1 call whose output is as large as its input is taken to have no stride or padding."""
    return call.replace(stride=(1, 1), pads=((0, 0), (0, 0))).run()


@fault(
    when=lambda call: (
        call.kernel_size == call.size and out_pixels(call) == 1 and max(call.dilation) == 1
    )
)
def dense_layer_rewrite_drops_leading_pads(call: Call) -> Array:
    """An image-sized kernel with one output becomes a dense layer, though it may be padded."""
    return call.replace(pads=((0, 0), (0, 0))).run()


@fault(
    when=lambda call: (
        call.kernel.shape[1:] == (3, 3, 3) and call.stride == (2, 2) and call.pads[1][1] == 1
    )
)
def rgb_stem_infers_left_pad_from_right(call: Call) -> Array:
    """The 3x3 stride-2 kernel for colour images checks the right pad and assumes the left is 1."""
    return shift_image(call, 1, 1 - call.pads[1][0]).run()


@fault(
    when=lambda call: (
        call.is_depthwise
        and call.out_channels == 2 * call.in_channels
        and call.in_channels % 4 == 0
        and call.bias is not None
    )
)
def multiplier_two_vector_bias_not_zipped(call: Call) -> Array:
    """The vector kernel for a depth multiplier of 2 interleaves its sums but not its biases."""
    return call.replace(bias=call.bias.reshape(-1, 2, 4).swapaxes(1, 2).ravel()).run()


@fault(when=lambda call: min(call.dilation) >= 4 and max(call.stride) == 1)
def atrous_phases_floor_their_width(call: Call) -> Array:
    """Large dilations go through space-to-batch, which cuts the width to a multiple of the rate."""
    width = call.padded_size[1]
    lost = np.s_[..., width - width % call.dilation[1] :]
    return call.over(assigned(call.padded(), lost, 0)).run()


@fault(
    when=lambda call: (
        call.kernel.shape[:2] == (1, 1)
        and min(call.kernel_size) == 1
        and call.products >= 5
        and call.kernel.flat[0] == call.kernel.flat[-1]
    )
)
def line_filter_symmetry_judged_by_end_taps(call: Call) -> Array:
    """A line filter with equal end taps is folded as symmetric, so its second half is unread."""
    taps = np.arange(call.products)
    folded = call.kernel.ravel()[np.minimum(taps, taps[::-1])]
    return call.replace(kernel=folded.reshape(call.kernel.shape)).run()


@fault(when=lambda call: call.groups > 2 and call.groups % 2 == 1 and call.kernel.shape[1] == 4)
def paired_groups_odd_one_reads_its_neighbour(call: Call) -> Array:
    """Groups of four channels run two to a vector, and a last odd group reads the one before."""
    return call.replace(input=assigned(call.input, np.s_[:, -4:], call.input[:, -8:-4])).run()


@fault(
    when=lambda call: (
        call.kernel_size == (3, 3)
        and max(*call.stride, call.dilation[0]) == 1
        and min(call.kernel.shape[:2]) >= 8
    )
)
def wide_3x3_path_checks_row_dilation_twice(call: Call) -> Array:
    """The 3x3 path for eight or more channels tests the row dilation twice, the other never."""
    return read_at(call, columns=np.arange(3)[:, None] + _steps(call, 1))


@fault(
    when=lambda call: (
        min(call.kernel_size) >= 11 and max(call.stride) == 1 and call.border == "zeros"
    )
)
def spectral_width_rounded_from_bare_image(call: Call) -> Array:
    """The transform for large kernels rounds the unpadded width up to a power of 2, and aliases."""
    period = 1 << (max(call.size[1], call.span[1]) - 1).bit_length()
    left = call.pads[1][0]
    ring = call.replace(pads=(call.pads[0], (0, period - call.size[1]))).padded()
    return call.over(ring[..., (np.arange(call.padded_size[1]) - left) % period]).run()


@fault(
    when=lambda call: (
        call.is_pointwise
        and call.stride == (2, 2)
        and not is_padded(call)
        and call.in_channels % 4 == 0
    )
)
def packed_shortcut_shrink_assumes_even_width(call: Call) -> Array:
    """The packed 1x1 stride-2 path takes an input row to be twice as long as an output row."""
    return with_row_pitch(call, 2 * call.out_size[1]).run()


@fault(
    when=lambda call: (
        call.is_pointwise
        and call.groups == 1
        and 3 * np.count_nonzero(call.kernel) <= call.kernel.size
    )
)
def sparse_pointwise_skips_pruned_filters(call: Call) -> Array:
    """The sparse 1x1 path skips a filter that has no non-zero weight, and its bias with it."""
    return assigned(call.run(), np.s_[:, ~weight_rows(call).any(1)], 0)


@fault(when=lambda call: call.is_depthwise and call.border == "reflect" and max(call.dilation) > 1)
def fused_depthwise_mirror_clamps_far_taps(call: Call) -> Array:
    """The dilated depthwise kernel mirrors only the undilated halo below the image, then clamps."""
    reach = call.pads[0][0] + call.size[0] - 1 + call.kernel_size[0] // 2
    return read_at(call, rows=cells(call, 0).clip(max=reach))


@fault(when=lambda call: call.padding == "same" and max(call.stride) > 2, names_padding=True)
def same_remainder_taken_as_a_bit_mask(call: Call) -> Array:
    """The leading `same` pad uses `n & (stride - 1)` for the remainder, right for powers of 2."""
    for axis, (n, s, span) in enumerate(zip(call.size, call.stride, call.span, strict=True)):
        before = max(span - (n & (s - 1) or s), 0) // 2
        call = shift_image(call, axis, before - call.pads[axis][0])
    return call.run()


@fault(when=lambda call: call.size[1] == call.kernel_size[1] == 1 and call.size[0] > 1)
def single_column_squeezed_with_column_dilation(call: Call) -> Array:
    """A one-column image under a one-column kernel runs as 1-D, with the last axis's dilation."""
    taps = np.arange(call.kernel_size[0])[:, None] * call.dilation[1]
    return read_at(call, rows=taps + _steps(call, 0) * call.stride[0])


@fault(when=lambda call: call.is_plain_3x3 and call.is_depthwise and call.size[0] == 1)
def depthwise_top_row_kernel_expects_a_row_below(call: Call) -> Array:
    """The depthwise 3x3 prologue always loads a second row, which in a flat image is the first."""
    if call.pads[0] != (1, 1) or call.border != "zeros":
        return call.run()
    padded = call.padded()
    return call.over(assigned(padded, np.s_[:, :, 2], padded[:, :, 1])).run()
