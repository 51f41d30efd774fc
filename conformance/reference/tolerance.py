"""Which outputs are right. Every tolerance is derived from the arithmetic; none is hand-picked.

docs/tolerances.md gives the derivation.
"""

import math
from functools import cached_property

import numpy as np

from conformance.reference.convention import Convention
from conformance.reference.dtypes import DTYPES, Array
from conformance.reference.noise import SHORTEST_SUM, Noise, evenly_spaced
from conformance.reference.precision import narrow, roundoff_of
from conformance.reference.rounding import round_output
from conformance.reference.sums import Sums
from conformance.reference.tensors import KERNEL, OUTPUT

# How much Winograd's transforms amplify rounding errors along one axis, for tiles up to F(6, 3).
_WINOGRAD_GROWTH = 32
# Roundings in each butterfly stage, over the two forward transforms and the inverse.
_FFT_ROUNDINGS = 3 * 2


class Expectation:
    """The set of outputs that a right backend with this convention's arithmetic could return.

    Rounding is monotonic, so that set is an interval for each element: from the rounded
    `sum - limit` to the rounded `sum + limit`. `limit` is the tolerance of the unrounded sum.
    """

    def __init__(self, sums: Sums, convention: Convention, channel_sums: int = 0) -> None:
        """`channel_sums` counts the partial results that are added in the output's own dtype."""
        self.sums = sums
        self.convention = convention
        self._channel_sums = channel_sums
        self._dtype = dtype = OUTPUT.dtype(sums.problem)
        accumulator = convention.accumulator or ("float32" if convention.precision else None)
        self._accumulator = DTYPES[accumulator] if accumulator else dtype.accumulator
        self._exact_up_to = min(self._accumulator.exact_up_to, dtype.weights.exact_up_to)
        self._may_be_exact = sums.is_integral and convention.algorithm == "direct"
        self.is_exact = self._may_be_exact and sums.is_finite and sums.bound <= self._exact_up_to
        """Every partial sum is exact in any order, so the tolerance is zero."""
        self._must_equal_sums = self.is_exact and not (
            dtype.is_integer or convention.output_precision
        )

    def accepts(self, output: Array) -> bool:
        """Say whether every element of an output of the right shape is right."""
        if self._must_equal_sums:
            return not np.count_nonzero(output != self.sums.values)
        return not np.count_nonzero(self.wrong(output))

    def wrong(self, output: Array) -> Array:
        """Return a mask of the elements that no right backend could have returned."""
        if self._must_equal_sums:
            return np.asarray(output != self.sums.values)
        with np.errstate(all="ignore"):
            wrong = self._outside(output, self._interval)
            if self._noise is None:
                return wrong
            if wrong.any():
                # An error between the likely one and the worst case passes if the data explain it.
                impossible = self._outside(output, self._worst_interval)
                if not self._real_orders_explain(output, wrong & ~impossible):
                    return wrong
                wrong = impossible
            if wrong.any() or self._dtype.is_integer:
                return wrong
            # Each element passes alone, but the errors may still be too large together.
            outliers = self._noise.outliers(self._errors_beyond_rounding(output))
        return wrong if outliers is None else outliers

    def _outside(self, output: Array, interval: tuple[Array, Array]) -> Array:
        """Mark the elements outside the interval that no overflow, NaN or Inf accounts for."""
        low, high = interval
        output = output.astype(low.dtype, copy=False)
        right = (low <= output) & (output <= high)
        if self._dtype.is_integer:
            return ~(right | self._wraps_to(output, interval) | self._is_undefined)
        if precision := self.convention.output_precision:
            right &= narrow(output.astype(np.float64), precision) == output
        if not self.sums.is_finite:
            right = self._right_with_non_finite(output, right)
        if self._may_overflow is not None:
            right |= self._may_overflow & ~(np.isfinite(output) & np.isfinite(self.sums.magnitude))
        return np.asarray(~right)

    def _real_orders_explain(self, output: Array, unlikely: Array) -> bool:
        """Say whether real orders of summing err as much as the `unlikely` elements do.

        Those elements are within the worst case, but beyond the likely error.
        """
        places = np.flatnonzero(unlikely)
        excess = self._errors_beyond_rounding(output).flat[places] / np.ravel(self.limit)[places]
        places = places[np.argsort(-excess)]
        # The worst element alone is nearly always enough to expose a fault.
        for sample in places[:1], evenly_spaced(places):
            interval = self._rounded(self._simulated_tolerance(sample))
            if self._outside(output, interval)[unlikely].any():
                return False
        return True

    def tolerance_at(self, place: int) -> float:
        """Return the tolerance of the sum at a flat index, widened for data that round one way."""
        with np.errstate(all="ignore"):
            return float(self._simulated_tolerance(np.array([place])).flat[place])

    def _simulated_tolerance(self, places: Array) -> Array:
        """Return the worst case, tightened at these flat indices to what real orders reach."""
        tolerance = self._worst_case + np.zeros(self.sums.values.shape)
        if self._noise is not None:
            likely = self._noise.tolerance_at(places)
            tolerance.flat[places] = np.fmin(tolerance.flat[places], likely)
        return tolerance

    def _errors_beyond_rounding(self, output: Array) -> Array:
        """Return each error without what the last rounding explains; zero around NaN and Inf."""
        narrowed = self.convention.output_precision
        roundoff = self._dtype.roundoff + (roundoff_of(narrowed) if narrowed else 0)
        output = output.astype(np.float64)
        errors = np.abs(output - self.sums.values) - roundoff * np.abs(output)
        return np.where(np.isfinite(errors) & (np.abs(output) < self._dtype.highest), errors, 0)

    @cached_property
    def values(self) -> Array:
        """The one output to show as expected: the sums, rounded once."""
        with np.errstate(all="ignore"):
            values = self.sums.values
            if not self.sums.is_finite:
                values = np.where(self.sums.forced == 0, values, self.sums.forced)
            return self._round(values)

    @property
    def tolerance(self) -> Array:
        """How far each rounded output may be from `values`; infinite where NaN passes as well."""
        with np.errstate(all="ignore"):
            interval = self._rounded(self._simulated_tolerance(np.arange(self.values.size)))
            low, high = (bound.astype(np.float64) for bound in interval)
            distance = np.nan_to_num(np.maximum(high - self.values, self.values - low), posinf=0)
            takes_nan = ~self.wrong(np.full(distance.shape, np.nan)) & ~np.isnan(self.values)
        return np.where(takes_nan, np.inf, distance)

    @cached_property
    def proves_nothing(self) -> bool:
        """True where the tolerance is so wide that a wrong output of all zeros would pass."""
        if self.is_exact or not self.values.any():
            return False
        return self.accepts(np.zeros(self.values.shape, self._dtype.numpy))

    @cached_property
    def limit(self) -> Array | float:
        """The tolerance of each sum before the last rounding: the worst case or the likely error.

        The smaller of the two applies. Data that round one way may exceed it; see `tolerance_at`.
        """
        if self._noise is None:
            return self._worst_case
        return np.asarray(np.fmin(self._worst_case, self._noise.tolerance))

    @cached_property
    def _noise(self) -> Noise | None:
        """The likely error, or None where only the worst case applies."""
        problem = self.sums.problem
        is_short = problem.terms < SHORTEST_SUM and self.convention.algorithm == "direct"
        if self.is_exact or is_short or not problem.batch:
            return None
        with np.errstate(all="ignore"):
            floor = self._underflow
            if self._dtype.weights.roundoff > self._accumulator.roundoff:
                floor = floor + self._partial_results * self._dtype.roundoff * self._magnitude
            return Noise(self.sums, self.convention, self._accumulator, floor)

    @cached_property
    def _worst_case(self) -> Array | float:
        """The error that no order of summing exceeds."""
        if self.is_exact:
            return 0.0
        sums, terms = self.sums, self.sums.problem.terms + 1
        relative = 2 * (terms + self._transform_roundings) * self._accumulator.roundoff
        relative += terms * DTYPES["float64"].roundoff  # The reference's own error.
        # A backend may store a result in the output's format before each step of the epilogue.
        stored = len(sums.epilogue.steps) + self._partial_results
        relative += stored * self._dtype.weights.roundoff
        with np.errstate(all="ignore"):
            worst: Array = np.multiply(self._magnitude, relative, dtype=np.float64)
            worst += self._underflow
        if self._may_be_exact:
            worst[sums.magnitude <= self._exact_up_to] = 0
        return worst

    @property
    def _partial_results(self) -> int:
        """How many parts of a sum may be rounded to the output's dtype before they are added."""
        return self._channel_sums + self.sums.problem.copies - 1

    @cached_property
    def _underflow(self) -> Array | float:
        """The error of flushing subnormal operands and partial results to zero."""
        smallest = self._dtype.weights.smallest_normal
        steps = self.sums.problem.terms + 1 + self._transform_roundings
        flushed = steps * self._accumulator.smallest_normal + (1 + self._channel_sums) * smallest
        return flushed + self.sums.subnormal_share(KERNEL.dtype(self.sums.problem).smallest_normal)

    @property
    def _magnitude(self) -> Array:
        is_direct = self.convention.algorithm == "direct"
        return self.sums.magnitude if is_direct else self.sums.spread_magnitude

    @property
    def _transform_size(self) -> int:
        return math.prod(2 * (axis.padded + axis.span) for axis in self.sums.problem.axes)

    @property
    def _transform_roundings(self) -> float:
        if self.convention.algorithm == "fft":
            return _FFT_ROUNDINGS * math.log2(max(self._transform_size, 2))
        is_winograd = self.convention.algorithm == "winograd"
        return math.pow(_WINOGRAD_GROWTH, self.sums.problem.rank) if is_winograd else 0

    @cached_property
    def _interval(self) -> tuple[Array, Array]:
        return self._rounded(self.limit)

    @cached_property
    def _worst_interval(self) -> tuple[Array, Array]:
        return self._rounded(self._worst_case)

    def _rounded(self, tolerance: Array | float) -> tuple[Array, Array]:
        """Return the lowest and the highest output that this tolerance of the sums allows."""
        return self._round(self.sums.values - tolerance), self._round(self.sums.values + tolerance)

    def _round(self, values: Array) -> Array:
        return round_output(values, self._dtype, self.convention)

    def _wraps_to(self, output: Array, interval: tuple[Array, Array]) -> Array | bool:
        """Mark the integer outputs that the convention's overflow could have produced."""
        if self.convention.overflow == "through-int32":
            # x86 converts a number that is too large for int32 to the lowest int32.
            lowest = max(self._dtype.lowest, -(2**31))
            return np.asarray((self.sums.values + self.limit >= 2**31) & (output == lowest))
        if self.convention.overflow != "wrap":
            return False
        low, high = interval
        period = float(self._dtype.highest - self._dtype.lowest + 1)
        # C leaves a cast undefined past the range of its int, and processors differ there.
        undefined = (np.maximum(-low, high) >= 2**31) & (
            (low < self._dtype.lowest) | (high > self._dtype.highest)
        )
        return np.asarray(((output - low) % period <= high - low) | undefined)

    @property
    def _is_undefined(self) -> Array | bool:
        """The integer outputs that may hold anything, since NaN and Inf have no integer value."""
        return False if self.sums.is_finite else (self.sums.forced != 0) | self.sums.may_be_nan

    def _right_with_non_finite(self, output: Array, in_interval: Array) -> Array:
        """Mark the right elements of a floating-point output, where an operand has NaN or Inf."""
        forced, treatment = self.sums.forced, self.convention.non_finite
        is_nan = np.isnan(output)
        as_forced = (output == forced) | is_nan & np.isnan(forced)
        if treatment in ("outputs-zeroed", "clamped"):
            top = self._dtype.highest if treatment == "clamped" else 0
            as_forced |= output == np.nan_to_num(forced, posinf=top, neginf=-top)
        elif treatment == "nan-for-inf":
            as_forced |= is_nan
        right = np.where(forced == 0, in_interval, as_forced)
        if treatment == "inf-for-nan":
            right |= np.isinf(output) & (np.isnan(forced) | self.sums.may_be_nan)
        if self.convention.algorithm != "direct":
            return np.asarray(right | ~np.isfinite(output))
        if treatment == "spread":
            return np.asarray(right | is_nan | (forced == 0) & np.isinf(output))
        if treatment == "through-holes":
            right |= is_nan & self.sums.nan_in_holes
        return np.asarray(right | is_nan & self.sums.may_be_nan)

    @cached_property
    def _may_overflow(self) -> Array | None:
        """Where a partial sum could overflow in some order of summing; None if nowhere."""
        sums = self.sums
        is_stored = self._channel_sums or sums.epilogue.steps
        ceiling = min(self._accumulator.highest, self._dtype.highest if is_stored else math.inf)
        if self.convention.algorithm != "direct":
            ceiling /= self._transform_size * self._transform_roundings
            largest = max(sums.data_peak, float(sums.spread_magnitude.max(initial=0)))
            return np.full(sums.values.shape, True) if largest > ceiling else None
        return None if sums.bound < ceiling else sums.magnitude + self.limit >= ceiling
