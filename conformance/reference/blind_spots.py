"""The faults that a case's own numbers would hide in the rounding error of its sums."""

import numpy as np

from conformance.reference.instance import Instance
from conformance.reference.precision import Precision, roundoff_of
from conformance.reference.sums import Sums
from conformance.reference.tensors import OUTPUT
from conformance.reference.tolerance import Expectation

# Shorter sums round too little to hide anything, unless their numbers were chosen to.
_SHORTEST_SUM = 256
# The test of the whole output still sees an effect of this many times less than each limit.
_WIDEST = 3
_NEXT_NARROWER: dict[str, Precision] = {"float32": "float16", "float64": "float32"}


def blind_spots(instance: Instance) -> list[str]:
    """Name the common faults whose typical effect on an output is within its tolerance."""
    problem = instance.problem
    if problem.terms < _SHORTEST_SUM or not problem.batch or instance.expectation().is_exact:
        return []
    expectation, dtype = instance.expectation(), OUTPUT.dtype(problem)
    sums = expectation.sums
    with np.errstate(all="ignore"):
        limit = max(np.mean(expectation.limit), expectation.limit_at(sums.values.size // 2))
        slack = limit + dtype.roundoff * np.abs(sums.values).mean()
        typical = np.mean(sums.root_sum_of_squares)
        effects = {"a dropped channel": _one_channel(sums)}
    if sums.bias.any():
        effects["a missing bias"] = np.abs(sums.bias).mean()
    if narrower := _NEXT_NARROWER.get(dtype.name):
        effects[f"{narrower} operands"] = typical * roundoff_of(narrower) / 2
    return [fault for fault, effect in effects.items() if effect < slack]


def proves_nothing(expectation: Expectation) -> bool:
    """Say whether zeros would pass, or a narrow accumulator leaves room for a whole channel.

    Other numbers of the same shapes would not help there, since it rounds them all.
    """
    if expectation.convention.accumulator not in ("float16", "bfloat16") or expectation.is_exact:
        return expectation.proves_nothing
    with np.errstate(all="ignore"):
        is_wide = np.mean(expectation.limit) > _WIDEST * _one_channel(expectation.sums)
    return bool(is_wide) or expectation.proves_nothing


def _one_channel(sums: Sums) -> float:
    """Return what one of the summed channels typically adds to an output."""
    share = sums.problem.taps / sums.problem.terms
    return float(np.mean(sums.root_sum_of_squares) * np.sqrt(share))
