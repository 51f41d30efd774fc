"""A problem with its numbers, which can be asked what any convention makes of it."""

from typing import TypeVar

from conformance.reference.convention import (
    ARITHMETIC,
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
# Enough for the conventions that backends share. Diagnosis tries many more, once each.
_KEPT = 6

K = TypeVar("K")
V = TypeVar("V")


class Instance:
    """Remembers its sums, so that each is computed once however many backends are judged."""

    def __init__(self, problem: Problem, operands: Operands) -> None:
        self.problem = problem
        self.operands = operands
        self._sums: dict[tuple[Problem, Convention], Sums] = {}
        self._expectations: dict[tuple[Convention, int], Expectation] = {}

    def expectation(self, convention: Convention = REFERENCE, channel_sums: int = 0) -> Expectation:
        """The problem must be valid under the convention."""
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
        problem = problem_under(convention, self.problem)
        rest = (
            convention if convention is REFERENCE else convention.without(*_GEOMETRY, *ARITHMETIC)
        )
        if rest.non_finite not in (None, "operands-zeroed"):  # The others leave the sums alone.
            rest = rest.without("non_finite")
        if (known := self._sums.get((problem, rest))) is None:
            known = Sums(problem, operands_under(rest, self.problem, self.operands))
            _remember(self._sums, (problem, rest), known)
        return known


def _remember(memory: dict[K, V], key: K, value: V) -> None:
    if len(memory) >= _KEPT:
        memory.popitem()
    memory[key] = value
