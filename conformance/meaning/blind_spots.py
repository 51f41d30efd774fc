"""The faults that a case's own numbers would hide in the rounding error of its sums."""

import numpy as np

from conformance.meaning.convention import Precision, roundoff_of
from conformance.meaning.dtypes import DTYPES
from conformance.meaning.instance import Instance

# Shorter sums round too little to hide anything, unless their numbers were chosen to.
_SHORTEST_SUM = 256
_NEXT_NARROWER: dict[str, Precision] = {"float32": "float16", "float64": "float32"}


def blind_spots(instance: Instance) -> list[str]:
    """Name the common faults whose typical effect on an output is within its tolerance."""
    problem = instance.problem
    if problem.terms < _SHORTEST_SUM or not problem.batch or instance.expectation().is_exact:
        return []
    expectation, dtype = instance.expectation(), DTYPES[problem.dtype]
    sums = expectation.sums
    with np.errstate(all="ignore"):
        limit = max(np.mean(expectation.limit), expectation.limit_at(sums.values.size // 2))
        slack = limit + dtype.roundoff * np.abs(sums.values).mean()
        typical = np.mean(sums.root_sum_of_squares)
        effects = {"a dropped channel": typical * np.sqrt(problem.taps / problem.terms)}
    if sums.bias.any():
        effects["a missing bias"] = np.abs(sums.bias).mean()
    if narrower := _NEXT_NARROWER.get(dtype.name):
        effects[f"{narrower} operands"] = typical * roundoff_of(narrower) / 2
    return [fault for fault, effect in effects.items() if effect < slack]
