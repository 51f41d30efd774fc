"""The faults that a case's own numbers would hide in the rounding error of its sums."""

import numpy as np

from conformance.reference.instance import Instance
from conformance.reference.precision import Precision, roundoff_of
from conformance.reference.sums import Sums
from conformance.reference.tensors import OUTPUT
from conformance.reference.tolerance import Expectation

# Shorter sums have too little rounding error to hide a fault, unless their numbers are contrived.
_SHORTEST_SUM = 256
# The test of the whole output detects an effect this many times below one element's tolerance.
_WHOLE_OUTPUT_SENSITIVITY = 3
_NEXT_NARROWER: dict[str, Precision] = {"float32": "float16", "float64": "float32"}


def blind_spots(instance: Instance) -> list[str]:
    """Name the common faults whose typical effect on an output is within its tolerance."""
    problem = instance.problem
    if problem.terms < _SHORTEST_SUM or not problem.batch or instance.expectation().is_exact:
        return []
    expectation, dtype = instance.expectation(), OUTPUT.dtype(problem)
    sums = expectation.sums
    with np.errstate(all="ignore"):
        tolerance = max(np.mean(expectation.limit), expectation.tolerance_at(sums.values.size // 2))
        slack = tolerance + dtype.roundoff * np.abs(sums.values).mean()
        typical = np.mean(sums.root_sum_of_squares)
        effects = {"a dropped channel": _effect_of_one_channel(sums)}
    if sums.bias.any():
        effects["a missing bias"] = np.abs(sums.bias).mean()
    if narrower := _NEXT_NARROWER.get(dtype.name):
        effects[f"{narrower} operands"] = typical * roundoff_of(narrower) / 2
    return [fault for fault, effect in effects.items() if effect < slack]


def proves_nothing(expectation: Expectation) -> bool:
    """Say whether the tolerance is too wide for a pass to count.

    That is so if an output of zeros would pass, or if a half-precision accumulator could hide a
    dropped channel. Other numbers of the same shapes would not help, since that accumulator rounds
    them all.
    """
    if expectation.convention.accumulator not in ("float16", "bfloat16") or expectation.is_exact:
        return expectation.proves_nothing
    with np.errstate(all="ignore"):
        widest = _WHOLE_OUTPUT_SENSITIVITY * _effect_of_one_channel(expectation.sums)
        is_wide = np.mean(expectation.limit) > widest
    return bool(is_wide) or expectation.proves_nothing


def _effect_of_one_channel(sums: Sums) -> float:
    """Return what one of the summed channels typically adds to an output."""
    share = sums.problem.taps / sums.problem.terms
    return float(np.mean(sums.root_sum_of_squares) * np.sqrt(share))
