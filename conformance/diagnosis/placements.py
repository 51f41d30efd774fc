"""Where a backend may have put its windows: every stride, dilation and padding worth trying."""

import itertools
import math
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from conformance.meaning.convention import Cause, Convention, reshape
from conformance.meaning.geometry import Axis, Pad, SameRule
from conformance.meaning.problem import Problem, Shape

# Past this many ways to split the padding, only those that someone would choose are tried.
_MOST_SPLITS = 400


class Placement(NamedTuple):
    causes: tuple[Cause, ...]
    stride: Shape
    dilation: Shape
    before: Shape
    base: Convention
    """Everything but the pads that follow from `before`, where the cause is `padding`."""


def placements(
    problem: Problem, frame: Convention, sizes: Shape, same: SameRule, most_causes: int
) -> list[Placement]:
    """List the placements that give an output of these spatial sizes.

    `frame` fixes the kernel's shape. Padding by the declared rule `same` is not a cause here.
    """
    found: list[Placement] = []
    for causes, family in _families(problem, sizes, most_causes):
        family |= frame
        axes = reshape(family, problem).axes
        stride, dilation = tuple([a.stride for a in axes]), tuple([a.dilation for a in axes])
        natural = [family]
        if problem.padding == "same" and same != "upper":
            natural.append(family | Convention(same=same))
        if problem.padding and (causes or frame.kernel_layout):
            natural.append(family | Convention(pads=problem.pads))
        explained = set()
        for convention in natural:
            own = reshape(convention, problem)
            before = tuple([axis.before for axis in own.axes])
            if problem.is_gradient or own.output_shape[2:] == sizes:
                extra: tuple[Cause, ...] = ()
            elif causes and sizes == problem.output_shape[2:]:
                extra, convention = (), convention | Convention(sizes=sizes)
            elif _is_rounded_otherwise(own, sizes):
                extra, convention = ("shape-rounding",), convention | Convention(sizes=sizes)
            else:
                continue
            if not extra:
                explained.add(before)
            if len(causes) + len(extra) <= most_causes:
                found.append(Placement((*causes, *extra), stride, dilation, before, convention))
        if len(causes) < most_causes:
            padded = (*causes, "padding")
            found += [
                Placement(padded, stride, dilation, before, family)
                for before in _splits(problem, axes, sizes, is_thorough=not causes)
                if before not in explained
            ]
    return found


def convention_of(placement: Placement, problem: Problem, sizes: Shape) -> Convention:
    if "padding" not in placement.causes:
        return placement.base
    axes = reshape(placement.base, problem).axes
    pads = tuple(
        _pad(problem, own, axis, before, size)
        for own, axis, before, size in zip(problem.axes, axes, placement.before, sizes, strict=True)
    )
    return placement.base | Convention(pads=pads)


def _pad(problem: Problem, own: Axis, axis: Axis, before: int, size: int) -> Pad:
    """Choose the likeliest of the end pads that give this size. The output is the same for all."""
    least = _least_padding(problem, own, axis, size) - before
    if problem.op != "conv":
        return before, least
    total = own.before + own.after
    likely = own.after, total - before, before, max(least, 0)
    return before, next((after for after in likely if least <= after < least + axis.stride), least)


def _least_padding(problem: Problem, own: Axis, axis: Axis, size: int) -> int:
    if problem.is_gradient:
        return own.before + own.after
    if problem.is_transposed:
        return axis.reach + own.remainder - size
    return (size - 1) * axis.stride + axis.span - axis.size


def _is_rounded_otherwise(problem: Problem, sizes: Shape) -> bool:
    return problem.op == "conv" and all(
        size == axis.windows or (axis.stride > 1 and abs(size - axis.windows) == 1)
        for axis, size in zip(problem.axes, sizes, strict=True)
    )


def _families(
    problem: Problem, sizes: Shape, most_causes: int
) -> Iterator[tuple[tuple[Cause, ...], Convention]]:
    strides, dilations = problem.strides, problem.dilations
    other_strides = _misreadings(strides, dilations) + _solve(problem, sizes, "stride")
    other_dilations = _misreadings(dilations, strides) + _solve(problem, sizes, "dilation")
    other_dilations += (
        tuple([d + 1 for d in dilations]),
        tuple([max(d - 1, 1) for d in dilations]),
    )
    other_strides = tuple(s for s in dict.fromkeys(other_strides) if s != strides)
    other_dilations = tuple(d for d in dict.fromkeys(other_dilations) if d != dilations)
    if problem.taps == 1:
        other_dilations = ()
    yield (), Convention()
    if most_causes >= 1:
        yield from ((("stride",), Convention(stride=s)) for s in other_strides)
        yield from ((("dilation",), Convention(dilation=d)) for d in other_dilations)
    if most_causes >= 2:
        for s, d in itertools.product(other_strides, other_dilations):
            yield ("stride", "dilation"), Convention(stride=s, dilation=d)


@lru_cache(maxsize=1024)
def _misreadings(steps: Shape, other: Shape) -> tuple[Shape, ...]:
    """Ignored, taken for the other parameter, permuted, one axis's used for all, or one ignored."""
    rank = len(steps)
    return (
        (1,) * rank,
        other,
        *itertools.permutations(steps),
        *[(step,) * rank for step in steps],
        *[(*steps[:axis], 1, *steps[axis + 1 :]) for axis in range(rank)],
    )


def _solve(problem: Problem, sizes: Shape, name: str) -> tuple[Shape, ...]:
    """Return the stride or dilation that the output's size calls for, if there is one."""
    if problem.op != "conv" or sizes == problem.output_shape[2:]:
        return ()
    solved = []
    for axis, size in zip(problem.axes, sizes, strict=True):
        if size == axis.windows:
            solved.append(getattr(axis, name))
        elif name == "stride":
            solved.append((axis.padded - axis.span) // size + 1)
        else:
            solved.append((axis.padded - (size - 1) * axis.stride - 1) // max(axis.kernel - 1, 1))
    return (tuple(solved),) if min(solved) >= 1 else ()


def _splits(
    problem: Problem, axes: tuple[Axis, ...], sizes: Shape, *, is_thorough: bool
) -> list[Shape]:
    """List the amounts of padding that may lie before the image, the likeliest first."""
    given = {pad for axis in problem.axes for pad in axis.pads} if is_thorough else set()
    likely, possible = [], []
    for own, axis, size in zip(problem.axes, axes, sizes, strict=True):
        total, span = _least_padding(problem, own, axis, size), axis.span
        named = {axis.before, axis.after, 0, total, total // 2, (total + 1) // 2}
        named |= {(span - 1) // 2, span // 2, *given}
        if is_thorough:
            named |= {span - 1, axis.before - 1, axis.before + 1, 2 * axis.before, -(span // 2)}
        every = range(min(total, 0), max(total + axis.stride - 1, 0) + 1)
        for amounts, chosen in (likely, named), (possible, {*named, *every[: _MOST_SPLITS + 1]}):
            amounts.append(sorted(chosen, key=lambda amount, axis=axis: abs(amount - axis.before)))  # type: ignore[misc]
    if math.prod(map(len, possible)) <= _MOST_SPLITS // (1 if is_thorough else 8):
        return list(itertools.product(*possible))
    alike = [(amount,) * len(axes) for amount in possible[0]] if is_thorough else []
    return list(dict.fromkeys([*itertools.product(*likely), *alike]))
