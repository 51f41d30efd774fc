"""The output-shape rule with its numbers filled in, and what becomes of the edges."""

from collections.abc import Sequence
from functools import lru_cache
from itertools import pairwise

from conformance.reference.geometry import Axis, dropped
from conformance.reference.problem import LINE_NAMES, Problem
from conformance.results.schema import Dropped
from conformance.support.text import counted


def shape_rule(problem: Problem) -> tuple[str, ...]:
    """Return, for each axis, the formula of the output's size with its numbers filled in."""
    return tuple([_rule(axis, problem.is_transposed) for axis in problem.axes])


@lru_cache(maxsize=8192)
def _rule(axis: Axis, is_transposed: bool) -> str:
    """A backend that crops has a negative pad, whose sign joins the operator before it."""
    return _formula(axis, is_transposed).replace("+ -", "- ").replace("- -", "+ ")


def _formula(axis: Axis, is_transposed: bool) -> str:
    if is_transposed:
        terms = f"({axis.windows} - 1) * {axis.stride} + {axis.span} - {axis.before} - {axis.after}"
        return (
            f"{terms} + {axis.remainder} = {axis.size}" if axis.size else f"{terms} leaves nothing"
        )
    room = axis.padded - axis.span
    quotient = f"({axis.size} + {axis.before} + {axis.after} - {axis.span}) / {axis.stride}"
    if room < 0 and not axis.windows:
        return f"the span {axis.span} exceeds {axis.size} + {axis.before} + {axis.after}"
    for name, value in ("floor", room // axis.stride), ("ceil", -(-room // axis.stride)):
        if value + 1 == axis.windows:
            return f"{name}({quotient}) + 1 = {axis.windows}"
    return f"floor({quotient}) + 1 = {room // axis.stride + 1}, but there are {axis.windows}"


def dropped_pixels(stack: Sequence[Problem]) -> Dropped | None:
    """Return, for each axis, the input's pixels that reach no output.

    Return None for a transposed convolution, and for layers whose sizes do not chain.
    """
    first = stack[0]
    if first.is_transposed:
        return None
    for earlier, later in pairwise(stack):
        if earlier.windows_shape[2:] != later.image_shape[2:]:
            return None
    return tuple(
        [dropped(tuple([(p.axes[axis], p.border) for p in stack])) for axis in range(first.rank)]
    )


def edges(problem: Problem, lost: Dropped | None) -> str:
    """Say in words which pixels are dropped, or else where the stride's remainder falls."""
    if lost is None:
        return ""
    notes = []
    for noun, axis, indices in zip(LINE_NAMES[problem.rank], problem.axes, lost, strict=True):
        if len(indices) == 1:
            notes.append(f"{noun} {indices[0]} is never read")
        elif indices:
            listed = ", ".join(map(str, indices[:8])) + ", ..." * (len(indices) > 8)
            notes.append(f"{len(indices)} {noun}s are never read ({listed})")
        elif axis.remainder > 0:
            fate = (
                "falls in the padding"
                if axis.remainder <= axis.after
                else "is read through the border"
            )
            notes.append(f"the remainder of {counted(axis.remainder, noun)} {fate}")
    if not any(lost):
        notes.append("every pixel is read")
    return "; ".join(notes)
