"""The calls that one case makes of every backend."""

from collections.abc import Iterator
from typing import NamedTuple

from msgspec.structs import replace

from conformance.cases import footprint
from conformance.cases.bounds import LAYERS
from conformance.cases.case import Case, Fill, Layer
from conformance.cases.data import operands_of
from conformance.reference.blind_spots import blind_spots
from conformance.reference.dtypes import DTYPES
from conformance.reference.instance import Instance
from conformance.reference.problem import Problem
from conformance.reference.tensors import FACTORS


class Trial(NamedTuple):
    """One call of a backend, and the part that the call plays in its case."""

    instance: Instance
    layer: int = 0
    reuses_arrays: bool = False
    is_repeat: bool = False
    """The trial has the previous trial's numbers, and so must give the same output."""
    measured_axis: int | None = None
    """Set if the trial measures which pixels are read along this axis; see `footprint`."""
    is_twin: bool = False
    """The trial repeats a layer on other numbers, since the case's own could hide a fault."""

    @property
    def is_own(self) -> bool:
        """Whether the trial has the case's own numbers. Other trials count only if they fail."""
        return self.measured_axis is None and not self.is_twin


def trials_of(case: Case) -> Iterator[Trial]:
    """Yield the trials one at a time, since a deep stack's arrays may not fit in memory at once."""
    for number, layer in enumerate(case.layers):
        yield from _calls(layer, number, case.calls if layer.problem.is_valid else 1)
    if footprint.is_wanted(case):
        for number, layer in enumerate(case.layers):
            for axis in range(layer.problem.rank):
                yield Trial(footprint.lines_across(layer.problem, axis), number, measured_axis=axis)


def _calls(layer: Layer, number: int, count: int) -> Iterator[Trial]:
    """Yield `count` calls of one layer, and then any twins.

    The second call has new numbers in every tensor, and each later call in one tensor. The last of
    three or more calls repeats the previous call's numbers.
    """
    operands = operands_of(layer, number)
    yield Trial(first := Instance(layer.problem, operands), number)
    names = list(operands.tensors)
    for call in range(1, count):
        is_repeat = call == count - 1 and call > 1
        if not is_repeat:
            fresh = operands_of(layer, number + call * LAYERS).tensors
            changed = names if call == 1 else [names[(call - 2) % len(names)]]
            tensors = operands.tensors | {name: fresh[name] for name in changed}
            operands = replace(operands, tensors=tensors)
        yield Trial(Instance(layer.problem, operands), number, True, is_repeat)
    if layer.problem.is_valid and blind_spots(first):
        yield from _twins(layer.problem, number)


def _twins(problem: Problem, number: int) -> Iterator[Trial]:
    """Yield trials of the same problem on numbers that expose what rounding errors could hide.

    Large integers in one factor at a time show a lost bit or term in a sum of any length. A half
    format keeps sums exact only if most terms are zero, so it gets signed fractions instead.
    """
    factors = FACTORS[problem.op]
    others = [{name: Fill("large-integers")} for name in factors]
    if DTYPES[problem.dtype].exact_up_to < DTYPES["float32"].exact_up_to:
        others = (
            [] if DTYPES[problem.dtype].is_integer else [dict.fromkeys(factors, Fill("uniform"))]
        )
    for fills in {}, *others:
        twin = Instance(problem, operands_of(Layer(problem, dict(fills)), number))
        yield Trial(twin, number, is_twin=True)
