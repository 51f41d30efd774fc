"""How much rounding error a right backend really makes, which is far below the worst case.

docs/tolerances.md gives the derivation.
"""

import math
from functools import cached_property

import numpy as np

from conformance.reference.convention import Convention
from conformance.reference.dtypes import DTYPES, Array, DType
from conformance.reference.summing_orders import products_at, summing_error
from conformance.reference.sums import Sums
from conformance.reference.tensors import KERNEL, OUTPUT

SHORTEST_SUM = 32
"""Below this many products, the worst case is as tight as the likely error."""

# The tolerances of one element and of the root mean square of many, in units of `Noise.scale`.
# In those units, the error of a plain loop has a standard deviation of 0.15 to 0.25.
_ONE_OUTPUT = 4.0
_MANY_OUTPUTS = 0.6
# A backend's order of summing may err this many times more than the orders that are simulated.
_OTHER_ORDERS = 3.0
_SAMPLES = 16
# Sampling stops once explained outliers outnumber unexplained ones by this many, or vice versa.
_DECISIVE_LEAD = 3
# A matrix unit adds at least this many products at a time, and truncates the total.
_MATRIX_BLOCK = 8
# The root-mean-square gain of Winograd's transforms along one axis, for tiles up to F(6, 3).
_WINOGRAD_GAIN = 8
# About how many roundings the transforms themselves add to each output.
_TRANSFORM_ROUNDINGS = 16
_WINOGRAD_MARGIN, _FFT_MARGIN = 1.5, 8


class Noise:
    """The likely error of each sum. The part in `scale` averages out, and `fixed` does not."""

    def __init__(
        self, sums: Sums, convention: Convention, accumulator: DType, floor: Array | float
    ) -> None:
        """`floor` is the error that has nothing to do with the order of summing."""
        self._sums, self._convention, self._accumulator = sums, convention, accumulator
        problem, stored = sums.problem, OUTPUT.dtype(sums.problem).weights
        typical = sums.typical_partial_sum
        roundoff = accumulator.roundoff + DTYPES["float64"].roundoff  # The reference rounds too.
        self.scale: Array = math.sqrt(problem.terms + 1) * roundoff * typical
        self.fixed: Array = np.zeros(typical.shape) + floor + self._transform_error()
        if stored.roundoff > accumulator.roundoff and sums.epilogue.steps:
            # The sums may be rounded to the output's format before the epilogue.
            largest = np.abs(sums.before_epilogue) + _ONE_OUTPUT * self.scale
            self.fixed += stored.roundoff * largest
        has_narrow_factors = KERNEL.dtype(problem).roundoff > DTYPES["float32"].roundoff or (
            convention.precision not in (None, "float32")
        )
        if has_narrow_factors and accumulator.name == "float32":
            self.fixed += problem.terms / _MATRIX_BLOCK * accumulator.roundoff * typical

    @cached_property
    def tolerance(self) -> Array:
        return np.asarray(self.fixed + _ONE_OUTPUT * self.scale)

    def tolerance_at(self, places: Array) -> Array:
        """Return the tolerance at these flat indices, widened for data that round one way."""
        return np.asarray(
            self.tolerance.flat[places] + _OTHER_ORDERS * self._simulated_errors(places)
        )

    def outliers(self, errors: Array) -> Array | None:
        """Test the root mean square of the errors, and return None if it passes.

        If it fails, return a mask of the elements whose errors are above the bound.
        """
        ratios = np.nan_to_num(np.maximum(errors - self.fixed, 0) / self.scale, posinf=0)
        rms = _root_mean_square(ratios)
        if rms <= _MANY_OUTPUTS:
            return None
        # Equal sums have equal errors, so those count as one random draw.
        draws = len(np.unique(errors))
        allowed = _MANY_OUTPUTS + (_ONE_OUTPUT - _MANY_OUTPUTS) / math.sqrt(draws)
        if rms <= allowed:
            return None
        is_outlier: Array = ratios > allowed
        # The data may round one way, so sample the outliers and see if real orders explain most.
        lead = 0
        for place in evenly_spaced(np.flatnonzero(is_outlier)):
            simulated = _OTHER_ORDERS * self._simulated_errors(np.array([place]))[0]
            lead += 1 if ratios.flat[place] * self.scale.flat[place] <= simulated else -1
            if abs(lead) == _DECISIVE_LEAD:
                break
        return None if lead >= 0 else is_outlier

    def _simulated_errors(self, places: Array) -> Array:
        """Return the error that real orders of summing reach at each of these flat indices."""
        sums, errors = self._sums, []
        for index in zip(*np.unravel_index(places, self.scale.shape), strict=True):
            products, bias = products_at(sums, index), sums.bias[index[1] : index[1] + 1]
            errors.append(summing_error(products, bias, self._accumulator))
            if self._convention.algorithm != "direct":
                # A transform errs alike on equal channels, so their errors add up.
                repeats = len(products) / len({row.tobytes() for row in products})
                errors[-1] += (math.sqrt(repeats) - 1) * self.fixed[index]
        return np.array(errors)

    def _transform_error(self) -> Array | float:
        """Return the likely error of an FFT or of Winograd's algorithm; zero for a direct sum.

        A transform mixes a whole tile or image, so its error follows the largest numbers.
        """
        sums, algorithm = self._sums, self._convention.algorithm
        if algorithm == "direct":
            return 0.0
        problem = sums.problem
        plane = problem.terms // problem.batch if problem.op == "grad-kernel" else problem.taps
        gain = _FFT_MARGIN * math.sqrt(plane)
        if algorithm == "winograd":
            gain = _WINOGRAD_MARGIN * _WINOGRAD_GAIN**problem.rank
        roundings = problem.terms / plane + _TRANSFORM_ROUNDINGS
        largest = sums.data_peak * sums.weight_norms + np.abs(sums.values).max(initial=0)
        return np.asarray(gain * math.sqrt(roundings) * self._accumulator.roundoff * largest)


def evenly_spaced(places: Array) -> Array:
    """Return a small sample of the places, evenly spaced from the first to the last."""
    return places[np.linspace(0, len(places) - 1, min(len(places), _SAMPLES), dtype=int)]


def _root_mean_square(values: Array) -> float:
    return math.sqrt(np.vdot(values, values) / max(values.size, 1))
