"""The exact sums of one problem, with all that its limits need to know about the data."""

import math
from functools import cached_property

import numpy as np
from msgspec.structs import replace

from conformance.meaning.dtypes import DTYPES, Array
from conformance.meaning.geometry import span_of
from conformance.meaning.problem import Operands, Problem
from conformance.meaning.reference import convolve

_BLOCK = 1 << 16
_NO_BIAS = np.zeros(0, np.float32)


class Sums:
    """The reference's result over the finite operands. NaN and Inf are followed separately,
    since the reference must not depend on how a matrix product treats them.
    """

    def __init__(self, problem: Problem, operands: Operands) -> None:
        self.problem = problem
        bias = _NO_BIAS if operands.bias is None else operands.bias
        self._given = [_widen(tensor) for tensor in (*operands.factors(problem.op), bias)]
        finite, peaks = self._given, operands.peaks or [_peak(tensor) for tensor in self._given]
        self.is_finite = max(peaks) < np.inf and not math.isnan(sum(peaks))
        if not self.is_finite:
            finite = [np.where(np.isfinite(tensor), tensor, 0) for tensor in finite]
            peaks = [_peak(tensor) for tensor in finite]
        self.bound = problem.terms * peaks[0] * peaks[1] + peaks[2]
        """No partial sum exceeds this, in any order of summing."""
        self.is_integral = bool(operands.peaks) or all(map(_is_whole, finite))
        # Where float32 is exact it gives the same sums in half the time and memory.
        is_small = self.is_integral and max(self.bound, *peaks) <= DTYPES["float32"].exact_up_to
        working = np.float32 if is_small else np.float64
        self.data, self.weights, self.bias = (t.astype(working, copy=False) for t in finite)
        self.values = self._sum(self.data, self.weights, self.bias)

    @cached_property
    def data_peak(self) -> float:
        return _peak(self.data)

    @cached_property
    def magnitude(self) -> Array:
        """`conv(|x|, |w|) + |b|`, which scales the rounding error of a direct sum."""
        return self._sum(np.abs(self.data), np.abs(self.weights), np.abs(self.bias))

    @cached_property
    def spread_magnitude(self) -> Array:
        """`max|x| * sum|w| + |b|`, which scales the error that a transform spreads about."""
        spread = self.data_peak * self._channel_totals(np.abs(self.weights))
        if self.bias.size:
            spread += self._per_channel(np.abs(self.bias))
        # A border can fold several copies of one product into a gradient.
        return np.maximum(spread, self.magnitude)

    @cached_property
    def root_sum_of_squares(self) -> Array:
        """The size of a partial sum whose terms have unrelated signs."""
        (data, data_peak), (weights, weight_peak) = map(_squares, (self.data, self.weights))
        with np.errstate(all="ignore"):
            root = np.sqrt(convolve(self.problem, data, weights)) * data_peak * weight_peak
        return np.hypot(root, self._per_channel(self.bias)) if self.bias.size else root

    @property
    def weight_norms(self) -> Array:
        """The Euclidean norm of the weights that each channel of the output depends on."""
        squares, peak = _squares(self.weights)
        return np.asarray(np.sqrt(self._channel_totals(squares) * self.problem.copies) * peak)

    @property
    def unbiased(self) -> Array:
        return self.values - self._per_channel(self.bias) if self.bias.size else self.values

    def subnormal_share(self, smallest_normal: float) -> Array | float:
        """Return how much of each sum would vanish if subnormal operands were flushed to zero."""
        data, weights, bias = (np.abs(t) for t in (self.data, self.weights, self.bias))
        if not any(np.count_nonzero(t[t < smallest_normal]) for t in (data, weights, bias)):
            return 0.0
        small = [np.where(t < smallest_normal, t, 0) for t in (data, weights, bias)]
        return self._sum(small[0], weights, small[2]) + convolve(self.problem, data, small[1])

    @cached_property
    def forced(self) -> Array:
        """The NaN or Inf that must come out at each position, and zero where none must."""
        data, weights, bias = self._given
        is_nan = self._meets(np.isnan(data), weights != 0)
        is_nan |= self._meets(np.ones_like(data), np.isnan(weights))
        is_nan |= self._meets(data == 0, np.isinf(weights))
        forced = np.where(is_nan, np.nan, 0.0)
        with np.errstate(invalid="ignore"):
            for data_sign, weight_sign in (1, 1), (1, -1), (-1, 1), (-1, -1):
                x, w = data * data_sign, weights * weight_sign
                is_infinite = self._meets(x == np.inf, w > 0) | self._meets(x > 0, w == np.inf)
                forced += np.where(is_infinite, data_sign * weight_sign * np.inf, 0)
            if bias.size:
                forced += self._per_channel(np.where(np.isfinite(bias), 0, bias))
        return forced

    @cached_property
    def may_be_nan(self) -> Array:
        """Where a library that multiplies by zero gives NaN, and one that skips it does not.

        The zero may be a weight, padding, a flushed subnormal, or a gap that a transposed
        convolution's stride leaves.
        """
        problem, (data, weights, _) = self.problem, self._given
        spoiled = ~np.isfinite(data)
        smallest_normal = DTYPES[problem.dtype].weights.smallest_normal
        may = self._meets(spoiled, np.abs(weights) < smallest_normal)
        if (is_wild := ~np.isfinite(weights)).any():
            is_normal = ~(np.abs(data) < smallest_normal) | (data == 0)
            met = convolve(problem, is_normal.astype(np.float64), is_wild.astype(np.float64))
            # A border shows a gradient's pixel many times, so there the count tells nothing.
            may |= (met if problem.copies == 1 else 0) < self._channel_totals(is_wild)
        return may

    @cached_property
    def nan_in_holes(self) -> Array:
        """Where a NaN or Inf lies between the weights, and comes out if zeros fill their gaps."""
        problem, spoiled = self.problem, ~np.isfinite(self._given[0])
        if problem.op == "grad-kernel":
            axes = [
                replace(a, windows=span_of(a.windows, a.stride), stride=1) for a in problem.axes
            ]
            dense = replace(problem, axes=tuple(axes))
            holes, steps = np.ones(dense.windows_shape, np.float32), problem.strides
        else:
            axes = [replace(a, kernel=a.span, dilation=1) for a in problem.axes]
            dense = replace(problem, axes=tuple(axes))
            holes, steps = np.ones(dense.kernel_shape, np.float32), problem.dilations
        holes[:, :, *[slice(None, None, step) for step in steps]] = 0
        return convolve(dense, spoiled.astype(np.float32), holes) > 0

    def _channel_totals(self, weights: Array) -> Array:
        """Sum the weights that each channel of the output depends on."""
        problem = self.problem
        if problem.op == "conv":
            return self._per_channel(weights.reshape(problem.filters, -1).sum(1, np.float64))
        if problem.op == "grad-kernel":
            totals = weights.sum((0, *range(2, weights.ndim)), np.float64)
            return self._per_channel(totals)[:, None]
        by_group = weights.reshape(problem.groups, -1, weights.shape[1], problem.taps)
        return self._per_channel(by_group.sum((1, 3), np.float64))

    def _meets(self, data: Array, weights: Array) -> Array:
        """Return where a marked datum is multiplied by a marked weight."""
        if not (data.any() and weights.any()):
            return np.zeros(self.values.shape, bool)
        return convolve(self.problem, data.astype(np.float32), weights.astype(np.float32)) > 0

    def _sum(self, data: Array, weights: Array, bias: Array) -> Array:
        with np.errstate(all="ignore"):
            total = convolve(self.problem, data, weights)
            if bias.size:
                total += self._per_channel(bias)
        return total

    def _per_channel(self, vector: Array) -> Array:
        return vector.reshape(-1, *[1] * self.problem.rank)


def _widen(tensor: Array) -> Array:
    """Return the tensor in a native floating-point format that holds each of its values."""
    if tensor.dtype == np.float32 or tensor.dtype == np.float64:
        return tensor
    return tensor.astype(np.float32 if tensor.itemsize <= 2 else np.float64)


def _squares(tensor: Array) -> tuple[Array, float]:
    """Return the squares relative to the peak's, which cannot overflow, and the peak."""
    peak = _peak(tensor) or 1.0
    return np.square(np.divide(tensor, peak, dtype=np.float64)), peak


def _is_whole(tensor: Array) -> bool:
    """Look a block at a time, which stays in the cache and stops at the first fraction."""
    flat = tensor.ravel("K")
    blocks = (flat[start : start + _BLOCK] for start in range(0, flat.size, _BLOCK))
    return all((np.rint(block) == block).all() for block in blocks)


def _peak(tensor: Array) -> float:
    return float(max(tensor.max(), -tensor.min())) if tensor.size else 0.0
