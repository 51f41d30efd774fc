"""Which outputs are right. Every limit is derived from the arithmetic; none is hand-picked.

docs/tolerances.md gives the derivation.
"""

import math
from functools import cached_property

import numpy as np

from conformance.reference.convention import Convention
from conformance.reference.dtypes import DTYPES, Array
from conformance.reference.noise import SHORTEST_SUM, Noise, spread_over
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
    `sum - limit` to the rounded `sum + limit`.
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
        self._is_unrounded = self.is_exact and not (dtype.is_integer or convention.output_precision)

    def accepts(self, output: Array) -> bool:
        """Say whether every element of an output of the right shape is right."""
        if self._is_unrounded:
            return not np.count_nonzero(output != self.sums.values)
        return not np.count_nonzero(self.wrong(output))

    def wrong(self, output: Array) -> Array:
        """Return a mask of the elements that no right backend could have returned."""
        if self._is_unrounded:
            return np.asarray(output != self.sums.values)
        with np.errstate(all="ignore"):
            wrong = self._outside(output, self._interval)
            if self._noise is None:
                return wrong
            if wrong.any():
                impossible = self._outside(output, self._worst_interval)
                if not self._real_orders_explain(output, wrong & ~impossible):
                    return wrong
                wrong = impossible
            if wrong.any() or self._dtype.is_integer:
                return wrong
            loud = self._noise.too_loud(self._errors_beyond_rounding(output))
        return wrong if loud is None else loud

    def _outside(self, output: Array, interval: tuple[Array, Array]) -> Array:
        low, high = interval
        output = output.astype(low.dtype, copy=False)
        right = (low <= output) & (output <= high)
        if self._dtype.is_integer:
            return ~(right | self._wraps_to(output, interval) | self._is_undefined)
        if precision := self.convention.output_precision:
            right &= narrow(output.astype(np.float64), precision) == output
        if not self.sums.is_finite:
            right = self._follows_non_finite(output, right)
        if self._may_overflow is not None:
            right |= self._may_overflow & ~(np.isfinite(output) & np.isfinite(self.sums.magnitude))
        return np.asarray(~right)

    def _real_orders_explain(self, output: Array, unlikely: Array) -> bool:
        """Say whether errors that are possible, but unlikely, are usual for these numbers."""
        places = np.flatnonzero(unlikely)
        excess = self._errors_beyond_rounding(output).flat[places] / np.ravel(self.limit)[places]
        places = places[np.argsort(-excess)]
        # The worst one alone is nearly always enough to expose a fault.
        for sample in places[:1], spread_over(places):
            if self._outside(output, self._rounded(self._limit_with_orders(sample)))[
                unlikely
            ].any():
                return False
        return True

    def limit_at(self, place: int) -> float:
        """Return the limit at a flat index, with the room that its own numbers need."""
        with np.errstate(all="ignore"):
            return float(self._limit_with_orders(np.array([place])).flat[place])

    def _limit_with_orders(self, places: Array) -> Array:
        """Return the worst case, tightened at these flat indices to what real orders reach."""
        limit = self._worst_case + np.zeros(self.sums.values.shape)
        if self._noise is not None:
            limit.flat[places] = np.fmin(limit.flat[places], self._noise.limit_at(places))
        return limit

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
        """How far an output may be from `values`; infinite where NaN passes as well."""
        with np.errstate(all="ignore"):
            limit = self._limit_with_orders(np.arange(self.values.size))
            low, high = (bound.astype(np.float64) for bound in self._rounded(limit))
            distance = np.nan_to_num(np.maximum(high - self.values, self.values - low), posinf=0)
            takes_nan = ~self.wrong(np.full(distance.shape, np.nan)) & ~np.isnan(self.values)
        return np.where(takes_nan, np.inf, distance)

    @cached_property
    def proves_nothing(self) -> bool:
        """True where the limit is so wide that an output of zeros would pass in error."""
        if self.is_exact or not self.values.any():
            return False
        return self.accepts(np.zeros(self.values.shape, self._dtype.numpy))

    @cached_property
    def limit(self) -> Array | float:
        """How far each unrounded sum may be from the exact one, unless its data round one way."""
        if self._noise is None:
            return self._worst_case
        return np.asarray(np.fmin(self._worst_case, self._noise.limit))

    @cached_property
    def _noise(self) -> Noise | None:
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
        """No order of summing errs by more than this."""
        if self.is_exact:
            return 0.0
        sums, terms = self.sums, self.sums.problem.terms + 1
        relative = 2 * (terms + self._transform_roundings) * self._accumulator.roundoff
        relative += terms * DTYPES["float64"].roundoff  # The reference's own error.
        # A backend may store a result in the output's format before each step of the epilogue.
        stored = len(sums.epilogue.steps) + self._partial_results
        relative += stored * self._dtype.weights.roundoff
        with np.errstate(all="ignore"):
            limit: Array = np.multiply(self._magnitude, relative, dtype=np.float64)
            limit += self._underflow
        if self._may_be_exact:
            limit[sums.magnitude <= self._exact_up_to] = 0
        return limit

    @property
    def _partial_results(self) -> int:
        """How many parts of a sum may be rounded to the output's dtype before they are added."""
        return self._channel_sums + self.sums.problem.copies - 1

    @cached_property
    def _underflow(self) -> Array | float:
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

    def _rounded(self, limit: Array | float) -> tuple[Array, Array]:
        return self._round(self.sums.values - limit), self._round(self.sums.values + limit)

    def _round(self, values: Array) -> Array:
        return round_output(values, self._dtype, self.convention)

    def _wraps_to(self, output: Array, interval: tuple[Array, Array]) -> Array | bool:
        if self.convention.overflow == "through-int32":  # x86 gives the lowest int for these.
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
        """NaN and Inf have no integer value."""
        return False if self.sums.is_finite else (self.sums.forced != 0) | self.sums.may_be_nan

    def _follows_non_finite(self, output: Array, within_limit: Array) -> Array:
        forced, treatment = self.sums.forced, self.convention.non_finite
        is_nan = np.isnan(output)
        as_forced = (output == forced) | is_nan & np.isnan(forced)
        if treatment in ("outputs-zeroed", "clamped"):
            top = self._dtype.highest if treatment == "clamped" else 0
            as_forced |= output == np.nan_to_num(forced, posinf=top, neginf=-top)
        elif treatment == "nan-for-inf":
            as_forced |= is_nan
        right = np.where(forced == 0, within_limit, as_forced)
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
