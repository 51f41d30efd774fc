"""The calls that one case makes of every backend."""

from collections.abc import Iterator
from typing import NamedTuple

from conformance.casefile.case import Case
from conformance.casefile.data import operands_of
from conformance.judge import footprint
from conformance.meaning.instance import Instance


class Trial(NamedTuple):
    instance: Instance
    layer: int = 0
    reuses_arrays: bool = False
    is_repeat: bool = False
    """It has the previous trial's numbers, and so must have its result."""
    lit_axis: int | None = None
    """It is a measurement, which lights up each line of pixels across this axis."""


def trials_of(case: Case) -> Iterator[Trial]:
    """Yield the trials one at a time, since a deep stack's arrays may not fit in memory at once."""
    for number, layer in enumerate(case.layers):
        for call in range(case.calls if layer.problem.is_valid else 1):
            is_repeat = call > 0 and call == case.calls - 1
            variant = number * case.calls + call - is_repeat
            yield Trial(
                Instance(layer.problem, operands_of(layer, variant)), number, call > 0, is_repeat
            )
    if footprint.is_wanted(case):
        for number, layer in enumerate(case.layers):
            for axis in range(layer.problem.rank):
                yield Trial(footprint.lines_across(layer.problem, axis), number, lit_axis=axis)
