"""Faults in shortcuts that are chosen by the values of the weights or the pixels."""

import numpy as np

from .call import Array, Call
from .edits import (
    assigned,
    flip,
    products_per_output,
    splice,
    weight_rows,
    with_weights,
    zero_weights,
)
from .registry import family

fault = family("value-shortcuts")


def _is_plane_filter(call: Call) -> bool:
    return call.kernel.shape[1] == 1 and min(call.kernel_size) > 1


def _is_separable(call: Call) -> bool:
    if call.kernel.shape[:2] != (1, 1) or min(call.kernel_size) == 1:
        return False
    column, row = _factors(call)
    return np.array_equal(np.outer(column, row), call.kernel[0, 0].astype(np.float64))


def _factors(call: Call) -> tuple[Array, Array]:
    """The column and the row whose outer product is the kernel, if the kernel is separable."""
    plane = call.kernel[0, 0].astype(np.float64)
    y, x = np.unravel_index(np.abs(plane).argmax(), plane.shape)
    return plane[:, x] / plane[y, x], plane[y]


def _is_dense_pointwise(call: Call) -> bool:
    return call.is_pointwise and call.groups == 1


def _is_one_filter(call: Call) -> bool:
    return call.kernel.shape[:2] == (1, 1) and min(call.kernel_size) >= 3


@fault(
    when=lambda call: (
        call.kernel_size[1] >= 4
        and call.kernel_size[1] % 2 == 0
        and np.array_equal(call.kernel, flip(call, 3).kernel)
    )
)
def folded_even_kernel_assumes_centre(call: Call) -> Array:
    """Folds a mirror-symmetric kernel about its centre tap to save multiplications.

    An even width has two middle columns, and one of them is lost.
    """
    return call.replace(kernel=assigned(call.kernel, (..., call.kernel_size[1] // 2), 0)).run()


@fault(
    when=lambda call: (
        call.kernel.shape[:2] == (1, 1)
        and min(call.kernel_size) == 1
        and call.products >= 5
        and call.kernel.flat[0] == call.kernel.flat[-1]
    )
)
def line_filter_symmetry_judged_by_end_taps(call: Call) -> Array:
    """Takes a kernel of one row or column for symmetric if its two end taps are equal.

    The second half of the kernel is never read.
    """
    taps = np.arange(call.products)
    folded = call.kernel.ravel()[np.minimum(taps, taps[::-1])]
    return call.replace(kernel=folded.reshape(call.kernel.shape)).run()


@fault(
    when=lambda call: (
        _is_plane_filter(call) and np.array_equal(call.kernel, call.kernel[..., ::-1, ::-1])
    )
)
def half_turn_symmetry_folded_into_quadrant(call: Call) -> Array:
    """Takes a kernel that equals its 180-degree rotation for mirror-symmetric on both axes.

    Only one quadrant of the kernel is read.
    """
    rows, columns = (np.minimum(np.arange(k), np.arange(k)[::-1]) for k in call.kernel_size)
    return call.replace(kernel=call.kernel[..., rows[:, None], columns]).run()


@fault(
    when=lambda call: (
        call.kernel.shape[1] == 1
        and call.kernel_size[1] == 3
        and np.array_equal(call.kernel[..., 0], -call.kernel[..., 2])
    )
)
def derivative_filter_assumes_zero_centre(call: Call) -> Array:
    """Takes a kernel whose outer columns are opposite for a derivative filter.

    The middle column is assumed to be zero and is never read.
    """
    return zero_weights(call, (..., 1)).run()


@fault(when=lambda call: _is_one_filter(call) and bool(np.isfinite(call.kernel).all()))
def nearly_separable_taken_for_separable(call: Call) -> Array:
    """Takes a kernel for separable if its largest singular value is over 99% of their sum."""
    left, values, right = np.linalg.svd(call.kernel[0, 0].astype(np.float64))
    if not 0.99 * values.sum() < values[0] < (1 - 1e-12) * values.sum():
        return call.run()
    return call.replace(kernel=values[0] * np.outer(left[:, 0], right[0])[None, None]).run()


@fault(when=lambda call: _is_separable(call) and call.kernel[0, 0, 0, 0] == 0)
def separable_factors_pivot_on_zero_corner(call: Call) -> Array:
    """Factors a separable kernel into its first row and column, even if the corner weight is 0."""
    return call.replace(kernel=call.kernel[..., :1] * call.kernel[..., :1, :]).run()


@fault(when=lambda call: call.is_integer and _is_separable(call))
def separable_row_pass_saturates(call: Call) -> Array:
    """The row pass of a separable integer filter is clamped to the range of the image's type."""
    column, row = _factors(call)
    rows = call.over(call.padded()).replace(
        kernel=row.reshape(1, 1, 1, -1), stride=(1, call.stride[1])
    )
    limits = np.iinfo(call.dtype)
    columns = rows.replace(
        input=rows.sums().clip(limits.min, limits.max),
        kernel=column.reshape(1, 1, -1, 1),
        stride=(call.stride[0], 1),
    )
    return call.finish(columns.sums())


@fault(when=lambda call: _is_one_filter(call) and bool((call.kernel == call.kernel.flat[0]).all()))
def box_filter_slides_over_nan(call: Call) -> Array:
    """Equal weights run as a sliding sum, which never recovers from a NaN earlier in the row."""
    exact = call.exact()
    return call.store(np.where(np.logical_or.accumulate(np.isnan(exact), 3), np.nan, exact))


@fault(
    when=lambda call: (
        call.dtype == np.float32
        and call.kernel.shape[:2] == (1, 1)
        and min(call.kernel_size) >= 5
        and call.dilation == (1, 1)
        and call.kernel.min() == call.kernel.max()
        and np.isfinite(call.input).all()
    )
)
def box_filter_integral_image_kept_in_float32(call: Call) -> Array:
    """A wide box filter subtracts corners of a float32 integral image, and loses small sums."""
    padded = np.pad(call.padded(np.float32), ((0, 0), (0, 0), (1, 0), (1, 0)))
    table = padded.cumsum(2).cumsum(3).astype(np.float64)
    height, width = call.kernel_size
    bands = table[:, :, height:] - table[:, :, :-height]
    boxes = (bands[..., width:] - bands[..., :-width])[..., :: call.stride[0], :: call.stride[1]]
    return call.finish(boxes * call.kernel[0, 0, 0, 0])


@fault(
    when=lambda call: (
        _is_plane_filter(call) and call.kernel.min() == call.kernel.max() == 1 / call.products
    )
)
def mean_filter_pools_without_counting_padding(call: Call) -> Array:
    """A mean filter becomes an average pool, which divides by the real pixels in each window."""
    return call.finish(call.sums() * call.products / np.maximum(products_per_output(call), 1))


@fault(
    when=lambda call: (
        call.dtype == np.uint8 and call.bias is None and (weight_rows(call).sum(1) == 1).all()
    )
)
def unit_gain_filter_skips_saturation(call: Call) -> Array:
    """Skips the saturation to uint8 when the weights sum to one, though some may be negative."""
    return np.rint(call.exact()).astype(np.int64).astype(np.uint8)


@fault(when=lambda call: min(call.kernel_size) >= 3 and not call.kernel[:, :, 0].any())
def trimmed_kernel_keeps_its_anchor(call: Call) -> Array:
    """Trims a top row of zero weights from the kernel, without moving the window down."""
    return call.replace(kernel=np.roll(call.kernel, -1, 2)).run()


@fault(when=lambda call: not call.is_pointwise and ((weight_rows(call) != 0).sum(1) == 1).all())
def one_tap_filters_shift_in_zeros(call: Call) -> Array:
    """Filters with one non-zero weight run as scaled shifts, which always pad with zeros."""
    return call.replace(border="zeros").run()


@fault(when=lambda call: call.groups == 1 and call.in_channels >= 16)
def dead_channel_test_assumes_rectified_input(call: Call) -> Array:
    """A plane whose largest pixel is zero is skipped as empty, though it may hold negatives."""
    return call.replace(input=assigned(call.input, call.input.max((2, 3)) == 0, 0)).run()


@fault(
    when=lambda call: call.is_pointwise and np.count_nonzero(call.kernel) <= call.kernel.size / 3
)
def empty_sparse_row_lacks_bias(call: Call) -> Array:
    """The sparse 1x1 path skips a filter with no weights left, and its bias with it."""
    return splice(call, np.s_[:, ~weight_rows(call).any(1)], call.replace(bias=None))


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


@fault(when=lambda call: _is_dense_pointwise(call) and (call.kernel == 0).mean() > 2 / 3)
def sparse_channel_steps_kept_in_a_byte(call: Call) -> Array:
    """The sparse 1x1 path stores the step from one used channel to the next in a single byte."""
    packed = np.zeros((call.out_channels, call.products))
    for weights, row in zip(weight_rows(call), packed, strict=True):
        used = np.flatnonzero(weights)
        np.add.at(row, np.cumsum(np.diff(used, prepend=0) % 256), weights[used].astype(np.float64))
    return with_weights(call, packed).run()


@fault(
    when=lambda call: (
        call.dtype.name in ("float16", "bfloat16")
        and call.kernel.shape[1] % 16 == 0
        and (call.kernel == 0).mean() >= 1 / 2
    )
)
def half_empty_kernel_taken_for_two_in_four(call: Call) -> Array:
    """Assumes that a kernel with at least half zeros has 2:4 structured sparsity.

    Only the first two non-zero weights of each four input channels are kept.
    """
    quads = call.kernel.reshape(call.out_channels, -1, 4, *call.kernel_size)
    return with_weights(call, assigned(quads, np.cumsum(quads != 0, axis=2) > 2, 0)).run()


@fault(
    when=lambda call: (
        _is_dense_pointwise(call)
        and call.in_channels == call.out_channels
        and not np.triu(weight_rows(call) != 0, 1).any()
    )
)
def triangular_mix_taken_for_channel_scales(call: Call) -> Array:
    """Takes a lower-triangular 1x1 weight matrix for diagonal, and only scales each channel."""
    return with_weights(call, np.diag(weight_rows(call).diagonal())).run()
