"""The exact result of one problem, and the measures of its data that the tolerance needs."""

import math
from functools import cached_property

import numpy as np
from msgspec.structs import replace

from conformance.reference.dtypes import DTYPES, Array
from conformance.reference.epilogue import Epilogue, per_channel, steps_of
from conformance.reference.geometry import span_of
from conformance.reference.operators import convolve
from conformance.reference.problem import Problem
from conformance.reference.tensors import BIAS, FACTORS, KERNEL, Operands

_BLOCK = 1 << 16
_NO_BIAS = np.zeros(0, np.float32)


class Sums:
    """The sums of products and their epilogue, before any rounding.

    NaN and Inf operands count as zero in `values`. `forced` tracks them separately, so that the
    reference does not depend on how a matrix product treats them.
    """

    def __init__(self, problem: Problem, operands: Operands) -> None:
        self.problem = problem
        data, weights = FACTORS[problem.op]
        self._given = finite = {name: _widen(t) for name, t in operands.read_by(problem.op).items()}
        self._given_factors = finite[data], finite[weights]
        peaks = operands.peaks or {name: _peak(tensor) for name, tensor in finite.items()}
        self.is_finite = all(map(math.isfinite, peaks.values()))
        if not self.is_finite:
            finite = {name: np.where(np.isfinite(t), t, 0) for name, t in finite.items()}
            peaks = {name: _peak(tensor) for name, tensor in finite.items()}
        largest_sum = problem.terms * peaks[data] * peaks[weights]
        self.bound: float = Epilogue(steps_of(problem), peaks).magnitude(largest_sum)
        """No partial result exceeds this, in any order of summing."""
        self.is_integral = bool(operands.peaks) or all(map(_is_whole, finite.values()))
        # Where float32 is exact it gives the same sums in half the time and memory.
        is_small = max(self.bound, *peaks.values()) <= DTYPES["float32"].exact_up_to
        working = np.float32 if self.is_integral and is_small else np.float64
        self.tensors = {name: tensor.astype(working, copy=False) for name, tensor in finite.items()}
        self.data, self.weights = self.tensors[data], self.tensors[weights]
        self.epilogue = Epilogue.of(problem, self.tensors)
        with np.errstate(all="ignore"):
            self.values: Array = self.epilogue.value(convolve(problem, self.data, self.weights))

    @property
    def bias(self) -> Array:
        """The bias, or an empty array where the problem has none."""
        return self.tensors.get(BIAS.name, _NO_BIAS)

    @cached_property
    def data_peak(self) -> float:
        return _peak(self.data)

    @cached_property
    def magnitude(self) -> Array:
        """`conv(|x|, |w|) + |b|`, which scales the rounding error of a direct sum."""
        return self._magnitude_of(np.abs(self.data), np.abs(self.weights), self.epilogue)

    @cached_property
    def spread_magnitude(self) -> Array:
        """`max|x| * sum|w| + |b|`, which scales the rounding error of an FFT or of Winograd."""
        spread = self.epilogue.magnitude(
            self.data_peak * self._channel_totals(np.abs(self.weights))
        )
        # A border can fold several copies of one product into a gradient.
        return np.asarray(np.maximum(spread, self.magnitude))

    @cached_property
    def root_sum_of_squares(self) -> Array:
        """The Euclidean norm of each sum's terms: the size of a sum with unrelated signs."""
        (data, data_peak), (weights, weight_peak) = map(_squares, (self.data, self.weights))
        with np.errstate(all="ignore"):
            root = np.sqrt(convolve(self.problem, data, weights)) * data_peak * weight_peak
        return np.asarray(self.epilogue.norm(root))

    @property
    def typical_partial_sum(self) -> Array:
        """About how large a partial sum gets, which sets the likely rounding error."""
        return np.asarray(self.root_sum_of_squares + np.abs(self.values))

    @property
    def weight_norms(self) -> Array:
        """The Euclidean norm of the weights that each channel of the output depends on."""
        squares, peak = _squares(self.weights)
        return np.asarray(np.sqrt(self._channel_totals(squares) * self.problem.copies) * peak)

    @cached_property
    def before_epilogue(self) -> Array:
        with np.errstate(all="ignore"):
            if not self.epilogue.steps:
                return self.values
            return convolve(self.problem, self.data, self.weights)

    def subnormal_share(self, smallest_normal: float) -> Array | float:
        """Return how much of each sum would vanish if subnormal operands were flushed to zero."""
        sizes = {name: np.abs(tensor) for name, tensor in self.tensors.items()}
        if not any(np.count_nonzero(t[t < smallest_normal]) for t in sizes.values()):
            return 0.0
        small = {name: np.where(t < smallest_normal, t, 0) for name, t in sizes.items()}
        data, weights = FACTORS[self.problem.op]
        share = self._magnitude_of(small[data], sizes[weights], Epilogue.of(self.problem, small))
        return np.asarray(share + convolve(self.problem, sizes[data], small[weights]))

    @cached_property
    def forced(self) -> Array:
        """The NaN or Inf that must come out at each position, and zero where none must."""
        data, weights = self._given_factors
        is_nan = self._meets(np.isnan(data), weights != 0)
        is_nan |= self._meets(np.ones_like(data), np.isnan(weights))
        is_nan |= self._meets(data == 0, np.isinf(weights))
        forced = np.where(is_nan, np.nan, 0.0)
        with np.errstate(invalid="ignore"):
            for data_sign, weight_sign in (1, 1), (1, -1), (-1, 1), (-1, -1):
                x, w = data * data_sign, weights * weight_sign
                is_infinite = self._meets(x == np.inf, w > 0) | self._meets(x > 0, w == np.inf)
                forced += np.where(is_infinite, data_sign * weight_sign * np.inf, 0)
            non_finite = {name: np.where(np.isfinite(t), 0, t) for name, t in self._given.items()}
            return np.asarray(Epilogue.of(self.problem, non_finite).value(forced))

    @cached_property
    def may_be_nan(self) -> Array:
        """Where a library that multiplies by zero gives NaN, and one that skips it does not.

        The zero may be a weight, padding, a flushed subnormal, or a gap that a transposed
        convolution's stride leaves.
        """
        problem, (data, weights) = self.problem, self._given_factors
        smallest_normal = KERNEL.dtype(problem).smallest_normal
        may = self._meets(~np.isfinite(data), np.abs(weights) < smallest_normal)
        if (is_non_finite := ~np.isfinite(weights)).any():
            # Count the non-finite weights that meet a real pixel which cannot be flushed. An output
            # where some are missing from the count has one over padding, a gap or a subnormal.
            is_normal = ~(np.abs(data) < smallest_normal) | (data == 0)
            met = convolve(problem, is_normal.astype(np.float64), is_non_finite.astype(np.float64))
            # A border's copies of a pixel inflate the count in a gradient, so it is not used there.
            may |= (met if problem.copies == 1 else 0) < self._channel_totals(is_non_finite)
        return may

    @cached_property
    def nan_in_holes(self) -> Array:
        """The outputs that have a NaN or Inf under a hole of the dilated kernel.

        A backend that fills the holes with zero weights returns NaN there.
        """
        problem, is_non_finite = self.problem, ~np.isfinite(self._given_factors[0])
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
        return convolve(dense, is_non_finite.astype(np.float32), holes) > 0

    def _channel_totals(self, weights: Array) -> Array:
        """Sum the weights that each channel of the output depends on."""
        problem = self.problem
        if problem.op == "conv":
            return per_channel(weights.reshape(problem.filters, -1).sum(1, np.float64), problem)
        if problem.op == "grad-kernel":
            totals = weights.sum((0, *range(2, weights.ndim)), np.float64)
            return per_channel(totals, problem)[:, None]
        by_group = weights.reshape(problem.groups, -1, weights.shape[1], problem.taps)
        return per_channel(by_group.sum((1, 3), np.float64), problem)

    def _meets(self, data: Array, weights: Array) -> Array:
        """Given masks of both factors, mark the outputs that multiply two marked numbers."""
        if not (data.any() and weights.any()):
            return np.zeros(self.values.shape, bool)
        return convolve(self.problem, data.astype(np.float32), weights.astype(np.float32)) > 0

    def _magnitude_of(self, data: Array, weights: Array, epilogue: Epilogue) -> Array:
        with np.errstate(all="ignore"):
            return np.asarray(epilogue.magnitude(convolve(self.problem, data, weights)))


def _widen(tensor: Array) -> Array:
    """Return the tensor in a native floating-point format that holds each of its values."""
    if tensor.dtype == np.float32 or tensor.dtype == np.float64:
        return tensor
    return tensor.astype(np.float32 if tensor.itemsize <= 2 else np.float64)


def _squares(tensor: Array) -> tuple[Array, float]:
    """Return the squares of `tensor / peak`, which cannot overflow, and the peak."""
    peak = _peak(tensor) or 1.0
    return np.square(np.divide(tensor, peak, dtype=np.float64)), peak


def _is_whole(tensor: Array) -> bool:
    """Say whether all values are integers. Blocks stay in the cache, and allow an early exit."""
    flat = tensor.ravel("K")
    blocks = (flat[start : start + _BLOCK] for start in range(0, flat.size, _BLOCK))
    return all((np.rint(block) == block).all() for block in blocks)


def _peak(tensor: Array) -> float:
    return float(max(tensor.max(), -tensor.min())) if tensor.size else 0.0
