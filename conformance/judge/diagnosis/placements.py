"""Where a backend may have put its windows: every stride, dilation and padding worth trying."""

import itertools
import math
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from conformance.reference.convention import REFERENCE, Cause, Convention, problem_under
from conformance.reference.geometry import Axis, Pad, SameRule
from conformance.reference.problem import Problem, Shape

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
    problem: Problem,
    frame: Convention,
    sizes: Shape,
    same: SameRule,
    most_causes: int,
    allowed: frozenset[Cause],
) -> list[Placement]:
    """List the placements that give an output of these spatial sizes.

    `frame` fixes the kernel's shape. Padding by the declared rule `same` is not a cause here.
    """
    found: list[Placement] = []
    expected = problem.output_shape[2:]
    for causes, family in _families(problem, sizes, most_causes, allowed):
        family |= frame
        natural = [family]
        if problem.padding == "same" and same != "upper":
            natural.append(family | Convention(same=same))
        if problem.padding not in (None, "valid") and (causes or frame.kernel_layout):
            natural.append(family | Convention(pads=problem.pads))
        solved = [problem_under(convention, problem) for convention in natural]
        stride, dilation, explained = solved[0].strides, solved[0].dilations, set()
        for convention, own in zip(natural, solved, strict=True):
            before = tuple([axis.before for axis in own.axes])
            extra: tuple[Cause, ...] = ()
            if not problem.is_gradient and own.output_shape[2:] != sizes:
                if not (causes and sizes == expected):
                    extra = ("shape-rounding",)
                if extra and not (
                    "shape-rounding" in allowed and _is_rounded_otherwise(own, sizes)
                ):
                    continue
                convention = convention | Convention(sizes=sizes)
            if not extra:
                explained.add(before)
            if len(causes) + len(extra) <= most_causes:
                found.append(Placement((*causes, *extra), stride, dilation, before, convention))
        if len(causes) < most_causes and "padding" in allowed:
            padded = (*causes, "padding")
            found += [
                Placement(padded, stride, dilation, before, family)
                for before in _splits(problem, solved[0].axes, sizes, is_thorough=not causes)
                if before not in explained
            ]
    return found


def convention_of(placement: Placement, problem: Problem, sizes: Shape) -> Convention:
    if "padding" not in placement.causes:
        return placement.base
    axes = problem_under(placement.base, problem).axes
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
    problem: Problem, sizes: Shape, most_causes: int, allowed: frozenset[Cause]
) -> Iterator[tuple[tuple[Cause, ...], Convention]]:
    """Yield each stride and dilation, with the causes that it counts as."""
    if most_causes < 0:
        return
    yield (), REFERENCE
    own_stride, own_dilation = problem.strides, problem.dilations
    strides: list[Shape] = []
    dilations: list[Shape] = []
    if most_causes and "stride" in allowed:
        strides = [*_misreadings(own_stride, own_dilation), *_solve(problem, sizes, "stride")]
    if most_causes and "dilation" in allowed and problem.taps > 1:
        dilations = [*_misreadings(own_dilation, own_stride), *_solve(problem, sizes, "dilation")]
        dilations += [tuple([max(d + off, 1) for d in own_dilation]) for off in (1, -1)]
    strides = [s for s in dict.fromkeys(strides) if s != own_stride]
    dilations = [d for d in dict.fromkeys(dilations) if d != own_dilation]
    yield from ((("stride",), Convention(stride=s)) for s in strides)
    yield from ((("dilation",), Convention(dilation=d)) for d in dilations)
    if most_causes >= 2:
        for s, d in itertools.product(strides, dilations):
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
    given = tuple([pad for pair in problem.pads for pad in pair]) if is_thorough else None
    likely, possible = zip(
        *[
            _amounts(axis, _least_padding(problem, own, axis, size), given)
            for own, axis, size in zip(problem.axes, axes, sizes, strict=True)
        ],
        strict=True,
    )
    if math.prod(map(len, possible)) <= _MOST_SPLITS // (1 if is_thorough else 8):
        return list(itertools.product(*possible))
    alike = [(amount,) * len(axes) for amount in possible[0]] if is_thorough else []
    return list(dict.fromkeys([*itertools.product(*likely), *alike]))


@lru_cache(maxsize=8192)
def _amounts(axis: Axis, total: int, given: Shape | None) -> tuple[list[int], list[int]]:
    """Return the amounts that someone would choose along one axis, and all that the size allows."""
    span = axis.span
    named = {axis.before, axis.after, 0, total, total // 2, (total + 1) // 2}
    named |= {(span - 1) // 2, span // 2}
    if given is not None:
        named |= {*given, span - 1, axis.before - 1, axis.before + 1, 2 * axis.before, -(span // 2)}
    every = range(min(total, 0), max(total + axis.stride - 1, 0) + 1)[: _MOST_SPLITS + 1]
    possible = sorted({*named, *every}, key=lambda amount: (abs(amount - axis.before), amount))
    return [amount for amount in possible if amount in named], possible
