"""Faults that need very small, very large or non-finite values."""

import numpy as np
from ml_dtypes import finfo

from .call import Array, Call
from .edits import assigned, cells, read_at, undilate, zero_weights
from .registry import family

fault = family("extremes")


def _has_non_finite_pixel(call: Call) -> bool:
    return not np.isfinite(call.input).all()


def _clamp_finite(values: Array, limit: float) -> Array:
    return np.where(np.isfinite(values), values.clip(-limit, limit), values)


@fault()
def tiny_weights_dropped(call: Call) -> Array:
    """Takes weights below the float64 epsilon for zero."""
    return zero_weights(call, np.abs(call.kernel.astype(np.float64)) < 2.2e-16).run()


@fault()
def relatively_small_weights_pruned(call: Call) -> Array:
    """Drops weights below a ten-thousandth of the largest."""
    magnitude = np.abs(call.kernel.astype(np.float64))
    return zero_weights(call, magnitude < 1e-4 * magnitude.max()).run()


@fault()
def tiny_outputs_flushed(call: Call) -> Array:
    """Flushes outputs below 1e-20 to zero, far above the subnormals."""
    exact = call.exact()
    return call.store(np.where(np.abs(exact) < 1e-20, 0, exact))


@fault(when=lambda call: not call.is_integer)
def pixels_clamped_to_float16_range(call: Call) -> Array:
    """Clamps finite pixels to the range of float16."""
    image = call.input.astype(np.float64)
    return call.replace(input=call.store(_clamp_finite(image, 65504))).run()


@fault(when=lambda call: call.dtype == np.float64)
def float64_clamped_to_float32_range(call: Call) -> Array:
    """Clamps finite float64 outputs to the range of float32."""
    return _clamp_finite(call.run(), float(np.finfo(np.float32).max))


@fault("non-finite")
def nan_pixels_read_as_zero(call: Call) -> Array:
    """Reads a NaN pixel as zero."""
    return call.replace(input=assigned(call.input, np.isnan(call.input), 0)).run()


@fault("non-finite")
def nan_weights_skipped(call: Call) -> Array:
    """Visits only weights for which |w| > 0, which leaves out NaN."""
    return zero_weights(call, np.isnan(call.kernel)).run()


@fault("non-finite")
def nan_outputs_clamped(call: Call) -> Array:
    """A fused clamp with no bounds turns NaN into minus infinity."""
    return call.store(np.fmax(call.exact(), -np.inf))


@fault(when=lambda call: not call.is_integer and call.is_depthwise and call.kernel_size == (3, 3))
def depthwise_identity_clamp_swallows_nan(call: Call) -> Array:
    """The depthwise 3x3 kernel always applies its unbounded clamp, which turns NaN to -inf."""
    return call.store(np.fmax(call.exact(), -np.inf))


@fault("non-finite", when=lambda call: not call.is_integer)
def infinite_outputs_saturate(call: Call) -> Array:
    """Stores the largest finite value for an infinity."""
    largest = float(finfo(call.dtype).max)
    return call.store(call.exact().clip(-largest, largest))


@fault("non-finite", when=lambda call: not call.is_integer)
def infinity_becomes_nan(call: Call) -> Array:
    """A compensated sum subtracts infinity from itself."""
    exact = call.exact()
    return call.store(np.where(np.isinf(exact), np.nan, exact))


@fault("non-finite", when=lambda call: not call.is_integer)
def nan_spoils_its_plane(call: Call) -> Array:
    """One NaN spreads over its whole output plane, though no FFT or Winograd is declared."""
    output = call.run()
    return assigned(output, np.isnan(output).any(axis=(2, 3)), np.nan)


@fault("non-finite", when=_has_non_finite_pixel)
def nan_leaks_through_dilation(call: Call) -> Array:
    """Dilates by putting zeros in the kernel, so a NaN between two taps comes out."""
    return undilate(call).run()


@fault("non-finite", when=_has_non_finite_pixel)
def nan_leaks_between_groups(call: Call) -> Array:
    """Runs groups as one block-diagonal kernel, so a NaN reaches every group."""
    blocks = call.grouped(call.kernel, 0)
    dense = np.zeros((*blocks.shape[:2], call.groups, *blocks.shape[2:]), blocks.dtype)
    diagonal = np.arange(call.groups)
    dense[diagonal, :, diagonal] = blocks
    kernel = dense.reshape(call.out_channels, call.in_channels, *call.kernel_size)
    return call.replace(kernel=kernel, groups=1).run()


@fault(
    when=lambda call: (
        call.in_channels == 3 and call.groups == 1 and call.is_channels_last and not call.is_integer
    )
)
def fourth_lane_reads_next_pixel(call: Call) -> Array:
    """Loads three channels as a vector of four, with a zero weight for the extra lane.

    That lane holds the next pixel's first channel, so a NaN there comes through.
    """
    image = call.input.copy()
    image[:, 0, :, :-1] += 0 * call.input[:, 0, :, 1:]
    return call.replace(input=image).run()


@fault(when=lambda call: not call.is_integer and call.stride[1] == 2 and call.kernel_size[1] == 3)
def stride_two_row_padded_with_zero_fourth_tap(call: Call) -> Array:
    """Runs three taps at stride 2 as four, with a zero weight for the extra tap.

    A NaN under the extra tap comes through.
    """
    beside = read_at(call, columns=cells(call, 1) + call.dilation[1] * (np.arange(3)[:, None] == 2))
    is_spoilt = np.isnan(beside.astype(np.float64)) & np.isfinite(call.exact())
    return assigned(call.run(), is_spoilt, np.nan)


@fault("non-finite", when=lambda call: call.border == "zeros")
def padding_masked_by_product(call: Call) -> Array:
    """Makes zero padding as 0 times the nearest pixel, which fails for a non-finite one."""
    inside = call.replace(input=np.ones_like(call.input)).padded()
    return call.over(inside * call.replace(border="replicate").padded()).run()
