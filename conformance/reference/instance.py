"""A problem with its numbers, from which the expected output under any convention follows."""

from typing import TypeVar

from conformance.reference.convention import (
    ARITHMETIC_FIELDS,
    REFERENCE,
    Convention,
    operands_under,
    problem_under,
    restore_output,
)
from conformance.reference.dtypes import Array
from conformance.reference.problem import Problem
from conformance.reference.sums import Sums
from conformance.reference.tensors import Operands
from conformance.reference.tolerance import Expectation

_GEOMETRY = ("same", "pads", "sizes", "stride", "dilation", "border")
# The caches have room for the conventions that backends share. Diagnosis tries many more, but
# each only once.
_CACHE_SIZE = 6

K = TypeVar("K")
V = TypeVar("V")


class Instance:
    """A problem and its operands. The sums are cached, so all backends share one computation."""

    def __init__(self, problem: Problem, operands: Operands) -> None:
        self.problem = problem
        self.operands = operands
        self._sums: dict[tuple[Problem, Convention], Sums] = {}
        self._expectations: dict[tuple[Convention, int], Expectation] = {}

    def expectation(self, convention: Convention = REFERENCE, channel_sums: int = 0) -> Expectation:
        """Return the set of outputs that are right under a convention.

        The problem must be valid under that convention. `Expectation` explains `channel_sums`.
        """
        key = convention, channel_sums
        if (known := self._expectations.get(key)) is None:
            known = Expectation(self._sums_for(convention), convention, channel_sums)
            _remember(self._expectations, key, known)
        return known

    def reproduces(self, convention: Convention, output: Array, channel_sums: int = 0) -> bool:
        """Say whether a right backend with this convention could return this whole output."""
        restored = restore_output(convention, self.problem, output)
        problem = problem_under(convention, self.problem)
        if not problem.is_valid or restored.shape != problem.output_shape:
            return False
        return self.expectation(convention, channel_sums).accepts(restored)

    def _sums_for(self, convention: Convention) -> Sums:
        """Return the exact sums. Conventions that differ only in their arithmetic share them."""
        problem = problem_under(convention, self.problem)
        on_operands = (
            convention
            if convention is REFERENCE
            else convention.without(*_GEOMETRY, *ARITHMETIC_FIELDS)
        )
        # Every other treatment of NaN and Inf leaves the sums unchanged.
        if on_operands.non_finite not in (None, "operands-zeroed"):
            on_operands = on_operands.without("non_finite")
        if (known := self._sums.get((problem, on_operands))) is None:
            known = Sums(problem, operands_under(on_operands, self.problem, self.operands))
            _remember(self._sums, (problem, on_operands), known)
        return known


def _remember(cache: dict[K, V], key: K, value: V) -> None:
    if len(cache) >= _CACHE_SIZE:
        cache.popitem()  # Evict the newest, since the first entries are the shared ones.
    cache[key] = value
