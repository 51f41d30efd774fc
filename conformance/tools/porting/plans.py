"""The ways to get one convention's result out of a library that has another."""

from collections.abc import Iterator
from typing import NamedTuple

from msgspec.structs import replace

from conformance.reference.convention import Convention, Rounding, channels_read, problem_under
from conformance.reference.dtypes import DTYPES
from conformance.reference.geometry import Axis
from conformance.reference.problem import Problem
from conformance.reference.tensors import roles_of
from conformance.worker.adapter import VARIABLES
from conformance.worker.compose import pixel_indices

_ROUNDING_CODE: dict[Rounding, str] = {
    "nearest": "np.rint(y)",
    "truncate": "np.trunc(y)",
    "floor": "np.floor(y)",
    "ceil": "np.ceil(y)",
    "add-half": "np.trunc(y + 0.5)",
}


class Plan(NamedTuple):
    """A problem to hand to the target, and the lines around that call."""

    problem: Problem
    before: list[str]
    after: list[str]


def plans(problem: Problem, source: Convention, target: Convention) -> Iterator[Plan]:
    """Yield candidate plans for the source's result, those with the least extra code first."""
    rewired = Plan(problem_under(source, problem), *_rewiring(problem, source, target))
    same_integers = (source.overflow, source.rounding) == (target.overflow, target.rounding)
    if same_integers or not DTYPES[problem.dtype].is_integer:
        yield from _paddings(rewired, target)
    if problem.dtype != "float32":
        yield from _paddings(_widened(rewired, source), target)


def _widened(plan: Plan, source: Convention) -> Plan:
    """Compute in a wider format, and cast the result as the source does."""
    problem = plan.problem
    wide = "float32" if DTYPES[problem.dtype].roundoff > DTYPES["float32"].roundoff else "float64"
    arrays = ", ".join(VARIABLES[role.name] for role in roles_of(problem))
    widen = [
        "result_dtype = x.dtype",
        f"{arrays} = (array.astype(np.{wide}) for array in ({arrays}))",
    ]
    plain = replace(problem, dtype=wide, memory="contiguous")
    return Plan(plain, plan.before + widen, [*plan.after, _cast(source, problem)])


def _paddings(plan: Plan, target: Convention) -> Iterator[Plan]:
    """Yield the plan with its padding word, with explicit pads, and with a pre-padded image."""
    problem = plan.problem
    if (
        problem.padding
        and problem_under(target, problem).pads == problem.pads
        and _word_gives(problem)
    ):
        yield plan
    if not problem.is_transposed:
        axes = [
            Axis.forward(a.size, a.kernel, a.stride, a.dilation, (a.before, _after(a)))
            for a in problem.axes
        ]
        problem = replace(problem, axes=tuple(axes))
    explicit = plan._replace(problem=replace(problem, padding=None))
    if min(map(min, problem.pads)) >= 0:
        yield explicit
    if problem.op in ("conv", "grad-kernel"):
        yield _padded_beforehand(explicit)


def _word_gives(problem: Problem) -> bool:
    """Say whether the problem's padding word still gives its pads."""
    return problem_under(Convention(stride=problem.strides), problem).axes == problem.axes


def _after(axis: Axis) -> int:
    """Return the end pad that gives the axis its number of windows by the usual rule."""
    return axis.after if 0 <= axis.remainder < axis.stride else axis.after - axis.remainder


def _rewiring(
    problem: Problem, source: Convention, target: Convention
) -> tuple[list[str], list[str]]:
    """Return the lines before and after the call that adapt kernel, channels and bias."""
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
    dtype, rounded = DTYPES[problem.dtype], _ROUNDING_CODE[source.rounding]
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
