"""Shortcuts that are chosen by a look at the values of the weights or the pixels."""

import numpy as np

from .call import Array, Call
from .edits import assigned, products_per_output, zero_weights
from .registry import family
from .second_edits import weight_rows, with_weights

fault = family("fourth-filters")


def _is_plane_filter(call: Call) -> bool:
    return call.kernel.shape[1] == 1 and min(call.kernel_size) > 1


def _is_separable(call: Call) -> bool:
    if call.kernel.shape[:2] != (1, 1) or min(call.kernel_size) == 1:
        return False
    column, row = _factors(call)
    return np.array_equal(np.outer(column, row), call.kernel[0, 0].astype(np.float64))


def _factors(call: Call) -> tuple[Array, Array]:
    plane = call.kernel[0, 0].astype(np.float64)
    y, x = np.unravel_index(np.abs(plane).argmax(), plane.shape)
    return plane[:, x] / plane[y, x], plane[y]


def _is_dense_pointwise(call: Call) -> bool:
    return call.is_pointwise and call.groups == 1


@fault(
    when=lambda call: (
        call.kernel.shape[1] == 1
        and call.kernel_size[1] == 3
        and np.array_equal(call.kernel[..., 0], -call.kernel[..., 2])
    )
)
def derivative_filter_assumes_zero_centre(call: Call) -> Array:
    """Opposite outer columns select the difference kernel, which never reads the middle one."""
    return zero_weights(call, (..., 1)).run()


@fault(when=lambda call: _is_separable(call) and call.kernel[0, 0, 0, 0] == 0)
def separable_factors_pivot_on_zero_corner(call: Call) -> Array:
    """A separable kernel is factored into its first row and column, even if their corner is 0."""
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
        _is_plane_filter(call) and np.array_equal(call.kernel, call.kernel[..., ::-1, ::-1])
    )
)
def half_turn_symmetry_folded_into_quadrant(call: Call) -> Array:
    """A kernel that survives a half turn is read from one quadrant, as if mirrored both ways."""
    rows, columns = (np.minimum(np.arange(k), np.arange(k)[::-1]) for k in call.kernel_size)
    return call.replace(kernel=call.kernel[..., rows[:, None], columns]).run()


@fault(when=lambda call: not call.is_pointwise and ((weight_rows(call) != 0).sum(1) == 1).all())
def one_tap_filters_shift_in_zeros(call: Call) -> Array:
    """Filters with one non-zero weight run as scaled shifts, which know only zero padding."""
    return call.replace(border="zeros").run()


@fault(
    when=lambda call: (
        call.dtype == np.uint8 and call.bias is None and (weight_rows(call).sum(1) == 1).all()
    )
)
def unit_gain_filter_skips_saturation(call: Call) -> Array:
    """Weights that sum to one are trusted to keep bytes in range, though some may be negative."""
    return np.rint(call.exact()).astype(np.int64).astype(np.uint8)


@fault(when=lambda call: call.groups == 1 and call.in_channels >= 16)
def dead_channel_test_assumes_rectified_input(call: Call) -> Array:
    """A plane whose largest pixel is zero is skipped as empty, though it may hold negatives."""
    return call.replace(input=assigned(call.input, call.input.max((2, 3)) == 0, 0)).run()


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
    """A kernel that is half zeros goes to the 2:4 sparse unit, which keeps two weights in four."""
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
    """A 1x1 matrix runs as one scale per channel once everything above its diagonal is zero."""
    return with_weights(call, np.diag(weight_rows(call).diagonal())).run()
