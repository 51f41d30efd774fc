"""The ways to get one convention's result out of a library that has another."""

from collections.abc import Iterator
from typing import NamedTuple

from msgspec.structs import replace

from conformance.meaning.convention import Convention, channels_read, reshape
from conformance.meaning.dtypes import DTYPES
from conformance.meaning.geometry import Axis
from conformance.meaning.problem import Problem
from conformance.worker.compose import pixel_indices

_ROUNDINGS = {
    "nearest": "np.rint",
    "truncate": "np.trunc",
    "floor": "np.floor",
    "ceil": "np.ceil",
    "add-half": "np.trunc",
}


class Plan(NamedTuple):
    """A problem to hand to the target, and the lines around that call."""

    problem: Problem
    before: list[str]
    after: list[str]


def plans(problem: Problem, source: Convention, target: Convention) -> Iterator[Plan]:
    """Yield ways to get the source's result, from the most native call to the most assisted."""
    wanted, dtype = reshape(source, problem), DTYPES[problem.dtype]
    before, after = _rewiring(problem, source, target)
    formats = [Plan(wanted, before, after)]
    same_integers = (source.overflow, source.rounding) == (target.overflow, target.rounding)
    if dtype.is_integer and not same_integers:
        formats = []
    if problem.dtype != "float32":
        wide = "float32" if dtype.roundoff > 2**-24 else "float64"
        arrays = "x, w" + ", b" * problem.bias + ", dy" * problem.is_gradient
        widen = [
            "result_dtype = x.dtype",
            f"{arrays} = (array.astype(np.{wide}) for array in ({arrays}))",
        ]
        plain = replace(wanted, dtype=wide, memory="contiguous")
        formats.append(Plan(plain, before + widen, [*after, _cast(source, problem)]))
    for plan in formats:
        if (
            wanted.padding
            and reshape(target, plan.problem).pads == wanted.pads
            and _word_gives(wanted)
        ):
            yield plan
        if not wanted.is_transposed:
            axes = [
                Axis.forward(a.size, a.kernel, a.stride, a.dilation, (a.before, _after(a)))
                for a in wanted.axes
            ]
            plan = plan._replace(problem=replace(plan.problem, axes=tuple(axes)))
        if min(map(min, plan.problem.pads)) >= 0:
            yield plan._replace(problem=replace(plan.problem, padding=None))
        if wanted.op in ("conv", "grad-kernel"):
            yield _padded_beforehand(plan)


def _word_gives(problem: Problem) -> bool:
    """Say whether the problem's word still stands for its pads."""
    return reshape(Convention(stride=problem.strides), problem).axes == problem.axes


def _after(axis: Axis) -> int:
    """Return the end pad that gives the axis its number of windows by the usual rule."""
    return axis.after if 0 <= axis.remainder < axis.stride else axis.after - axis.remainder


def _rewiring(
    problem: Problem, source: Convention, target: Convention
) -> tuple[list[str], list[str]]:
    before: list[str] = []
    after: list[str] = []
    if source.kernel_layout == "hw-swapped":
        before.append("w = w.swapaxes(-2, -1).copy()")
    axes = {*source.flipped_axes(problem.rank)} ^ {*target.flipped_axes(problem.rank)}
    if axes:
        name, lines = ("y", after) if problem.op == "grad-kernel" else ("w", before)
        lines.append(f"{name} = np.flip({name}, {tuple(2 + axis for axis in sorted(axes))}).copy()")
    if source.channel_order or source.interleaved:
        before.append(f"x = x[:, {channels_read(source, problem).tolist()}]")
    if problem.bias and isinstance(source.bias, int) and source.bias != 1:
        before.append(f"b = b * {source.bias}")
    return before, after


def _cast(source: Convention, problem: Problem) -> str:
    dtype, rounded = (
        DTYPES[problem.dtype],
        f"{_ROUNDINGS[source.rounding]}({'y + 0.5' if source.rounding == 'add-half' else 'y'})",
    )
    if not dtype.is_integer:
        return "y = y.astype(result_dtype)"
    if source.overflow == "wrap":
        return f"y = {rounded}.astype(np.int64).astype(result_dtype)"
    return f"y = {rounded}.clip({dtype.lowest}, {dtype.highest}).astype(result_dtype)"


def _padded_beforehand(plan: Plan) -> Plan:
    problem, lines = plan.problem, []
    if problem.border == "zeros":
        lines.append(
            f"x = np.pad(x, {((0, 0), (0, 0), *[(max(a, 0), max(b, 0)) for a, b in problem.pads])})"
        )
        if min(map(min, problem.pads)) < 0:
            cuts = [f"{max(-a, 0)}:{min(b, 0) or ''}" for a, b in problem.pads]
            lines.append(f"x = x[:, :, {', '.join(cuts)}]")
    else:
        for number, axis in enumerate(problem.axes, 2):
            indices = pixel_indices(axis.size, axis.before, axis.after, problem.border)
            lines.append(f"x = x.take({indices}, axis={number})")
    axes = tuple(
        Axis.forward(a.padded, a.kernel, a.stride, a.dilation, "valid") for a in problem.axes
    )
    valid = replace(problem, axes=axes, padding="valid", border="zeros")
    return Plan(valid, plan.before + lines, plan.after)
