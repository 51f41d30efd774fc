"""Find a fault that is within the tolerance, by the trace that it leaves in every output.

In a long sum of positive numbers, float16 operands cause no more error than the order of summing
does. But their effect can be computed, and the errors of a right backend do not correlate with it.
"""

import math

import numpy as np

from conformance.reference.convention import Convention
from conformance.reference.dtypes import Array
from conformance.reference.instance import Instance

_SUSPECTS = [
    Convention(bias=0),
    *[Convention(precision=name) for name in ("float32", "float16", "tf32", "bfloat16")],
]
_FEWEST_DISTINCT = 16
# The least slope that counts, in standard errors. Chance reaches it less than once in a million.
_SIGNIFICANT = 8


def traced_fault(instance: Instance, output: Array) -> Convention | None:
    """Return the suspect whose effect the errors of an accepted output follow, if there is one."""
    sums = instance.expectation().sums
    # Repeated numbers round alike, which can pass for a trace.
    if not (sums.is_finite and _is_varied(sums.data) and _is_varied(sums.weights)):
        return None
    errors = output.astype(np.float64) - sums.values
    for suspect in _SUSPECTS:
        effect = instance.expectation(suspect).sums.values - sums.values
        # An effect that the output's own rounding would absorb says nothing.
        is_visible = np.abs(effect) > np.abs(np.spacing(output)).astype(np.float64)
        if _follows(errors[is_visible], effect[is_visible], sums.before_epilogue[is_visible]):
            return suspect if instance.reproduces(suspect, output) else None
    return None


def _is_varied(tensor: Array) -> bool:
    """Say whether a tensor has enough distinct values for its rounding errors to be independent."""
    return len(np.unique(tensor[0, 0])) > 1 and len(np.unique(tensor[:, :, 0])) >= _FEWEST_DISTINCT


def _follows(errors: Array, effect: Array, sums: Array) -> bool:
    """Say whether the errors follow the effect, with a significant slope near 1.

    Both are detrended first, since any error tends to grow with the sums.
    """
    _, distinct = np.unique(errors, return_index=True)
    if len(distinct) < _FEWEST_DISTINCT or not np.isfinite(effect).all():
        return False
    errors, effect = (_detrended(values[distinct], sums[distinct]) for values in (errors, effect))
    if not (size := math.sqrt(effect @ effect)):
        return False
    slope = errors @ effect / size**2
    standard_error = np.std(errors - slope * effect) / size
    return bool(0.5 < slope < 1.5 and slope > _SIGNIFICANT * standard_error)


def _detrended(values: Array, sums: Array) -> Array:
    """Return the values without their best linear fit to the sums."""
    trends = np.c_[np.ones(len(sums)), sums / (np.abs(sums).max() or 1)]
    return np.asarray(values - trends @ np.linalg.lstsq(trends, values, rcond=None)[0])
