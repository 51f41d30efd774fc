"""A case as a few independent numbers, so that any of them can be drawn or shrunk on its own."""

from typing import NamedTuple

from msgspec import Struct

from conformance.cases.case import DEFAULT_FILL, Case, Fill, Layer, Source
from conformance.cases.schema import Edit
from conformance.reference.dtypes import DTypeName
from conformance.reference.geometry import Axis, Border, PaddingWord
from conformance.reference.problem import Memory, Op, Problem, Shape


class AxisParameters(NamedTuple):
    """One spatial axis of the input."""

    size: int
    kernel: int
    stride: int = 1
    dilation: int = 1
    before: int = 0
    after: int = 0
    output_padding: int = 0


class CaseParameters(Struct, frozen=True, gc=False):
    """The numbers and settings that define a one-layer case."""

    axes: tuple[AxisParameters, ...]
    batch: int = 1
    groups: int = 1
    inputs: int = 1
    """Input channels in a group."""
    outputs: int = 1
    op: Op = "conv"
    padding: PaddingWord | None = None
    border: Border = "zeros"
    dtype: DTypeName = "float32"
    memory: Memory = "contiguous"
    bias: bool = False
    input: Fill = DEFAULT_FILL
    """The indices of a fill's edits are taken modulo the shape, so they stay valid on shrinking."""
    kernel: Fill = DEFAULT_FILL
    calls: int = 1

    def problem(self) -> Problem:
        channels, filters = self.inputs * self.groups, self.outputs * self.groups
        if self.op == "conv-transpose":
            channels, filters = filters, channels
            axes = [
                Axis.transposed(*a[:4], self.padding or a[4:6], a.output_padding) for a in self.axes
            ]
        else:
            axes = [Axis.forward(*a[:4], self.padding or a[4:6]) for a in self.axes]
        is_padded = any(axis.before or axis.after for axis in axes)
        return Problem(
            self.batch,
            channels,
            filters,
            tuple(axes),
            self.groups,
            self.op,
            self.padding or (None if is_padded else "valid"),
            self.border,
            self.dtype,
            self.memory,
            self.bias,
        )

    def case(self, name: str = "") -> Case:
        problem = self.problem()
        fills: dict[str, Source] = {
            "input": _fitted(self.input, problem.input_shape),
            "kernel": _fitted(self.kernel, problem.kernel_shape),
        }
        return Case(name, (Layer(problem, fills),), None, calls=self.calls)


def _fitted(fill: Fill, shape: Shape) -> Fill:
    if not fill.edits:
        return fill
    edits = [
        Edit(
            at=[index % length for index, length in zip(edit.at, shape, strict=False)],
            value=edit.value,
        )
        for edit in (fill.edits if all(shape) else ())
    ]
    return Fill(fill.name, fill.seed, fill.scale, fill.offset, tuple(edits))
