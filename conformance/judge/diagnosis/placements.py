"""Where a backend may have put its windows: every stride, dilation and padding worth trying."""

import itertools
import math
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from conformance.reference.convention import REFERENCE, Cause, Convention, problem_under
from conformance.reference.geometry import Axis, Pad, SameRule
from conformance.reference.problem import Problem, Shape

# Past this many ways to split the padding, only the likely ones are tried.
_MOST_SPLITS = 400


class Placement(NamedTuple):
    """Where the windows lie: a stride, a dilation and a leading pad for each axis."""

    causes: tuple[Cause, ...]
    stride: Shape
    dilation: Shape
    before: Shape
    base: Convention
    """The placement as a convention. If `padding` is a cause, `convention_of` adds the pads."""


def placements(
    problem: Problem,
    kernel_swap: Convention,
    sizes: Shape,
    same: SameRule,
    most_causes: int,
    allowed: frozenset[Cause],
) -> list[Placement]:
    """List the placements that give an output of these spatial sizes.

    `kernel_swap` is the layout that changes the kernel's shape, or else `REFERENCE`. `same` is the
    backend's declared rule, so padding by that rule does not count as a cause.
    """
    found: list[Placement] = []
    has_right_size = sizes == problem.output_shape[2:]
    for causes, base in _strides_and_dilations(problem, sizes, most_causes, allowed):
        base |= kernel_swap
        paddings = _paddings_without_cause(problem, base, same)
        solved = [problem_under(convention, problem) for convention in paddings]
        stride, dilation, explained = solved[0].strides, solved[0].dilations, set()
        for convention, own in zip(paddings, solved, strict=True):
            before = tuple([axis.before for axis in own.axes])
            extra: tuple[Cause, ...] = ()
            if not problem.is_gradient and own.output_shape[2:] != sizes:
                # A backend with a wrong stride or dilation may still allocate the right size.
                # Any other size needs a cause of its own.
                if not (causes and has_right_size):
                    if not ("shape-rounding" in allowed and _is_rounded_otherwise(own, sizes)):
                        continue
                    extra = ("shape-rounding",)
                convention = convention | Convention(sizes=sizes)
            if not extra:
                explained.add(before)
            if len(causes) + len(extra) <= most_causes:
                found.append(Placement((*causes, *extra), stride, dilation, before, convention))
        if len(causes) < most_causes and "padding" in allowed:
            with_padding = (*causes, "padding")
            found += [
                Placement(with_padding, stride, dilation, before, base)
                for before in _splits(problem, solved[0].axes, sizes, is_thorough=not causes)
                if before not in explained
            ]
    return found


def _paddings_without_cause(problem: Problem, base: Convention, same: SameRule) -> list[Convention]:
    """Return `base`, then its variants whose pads do not count as the cause `padding`."""
    conventions = [base]
    if problem.padding == "same" and same != "upper":
        conventions.append(base | Convention(same=same))
    if problem.padding not in (None, "valid") and base != REFERENCE:
        # The backend may have worked out the right pads, and only then misplaced its taps.
        conventions.append(base | Convention(pads=problem.pads))
    return conventions


def convention_of(placement: Placement, problem: Problem, sizes: Shape) -> Convention:
    """Return the whole convention of a placement that gives an output of these spatial sizes."""
    if "padding" not in placement.causes:
        return placement.base
    axes = problem_under(placement.base, problem).axes
    pads = tuple(
        _pad(problem, asked, axis, before, size)
        for asked, axis, before, size in zip(
            problem.axes, axes, placement.before, sizes, strict=True
        )
    )
    return placement.base | Convention(pads=pads)


def _pad(problem: Problem, asked: Axis, axis: Axis, before: int, size: int) -> Pad:
    """Return the leading pad with the likeliest trailing pad that gives this output size.

    All such trailing pads give the same output. `asked` is the case's axis, and `axis` the
    candidate's.
    """
    least = _least_padding(problem, asked, axis, size) - before
    if problem.op != "conv":
        return before, least
    total = asked.before + asked.after
    likely = asked.after, total - before, before, max(least, 0)
    return before, next((after for after in likely if least <= after < least + axis.stride), least)


def _least_padding(problem: Problem, asked: Axis, axis: Axis, size: int) -> int:
    """Return the least total padding with which the candidate's `axis` gives this output size."""
    if problem.is_gradient:
        return asked.before + asked.after
    if problem.is_transposed:
        return axis.reach + asked.remainder - size
    return (size - 1) * axis.stride + axis.span - axis.size


def _is_rounded_otherwise(problem: Problem, sizes: Shape) -> bool:
    """Say whether the sizes differ from the problem's only on strided axes, and only by one."""
    return problem.op == "conv" and all(
        size == axis.windows or (axis.stride > 1 and abs(size - axis.windows) == 1)
        for axis, size in zip(problem.axes, sizes, strict=True)
    )


def _strides_and_dilations(
    problem: Problem, sizes: Shape, most_causes: int, allowed: frozenset[Cause]
) -> Iterator[tuple[tuple[Cause, ...], Convention]]:
    """Yield each stride and dilation worth trying, with the causes that it counts as."""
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
    """Return the ways to misread a stride or a dilation. `other` is the other of the two.

    In order: ignored, taken from `other`, permuted, one axis's value used for all, and one axis
    ignored.
    """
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
    """List the leading pads to try, as an amount for each axis, the likeliest first.

    `is_thorough` tries more of them, and is for placements that have no other cause.
    """
    given = tuple([pad for pair in problem.pads for pad in pair]) if is_thorough else None
    likely, possible = zip(
        *[
            _amounts(axis, _least_padding(problem, asked, axis, size), given)
            for asked, axis, size in zip(problem.axes, axes, sizes, strict=True)
        ],
        strict=True,
    )
    if math.prod(map(len, possible)) <= _MOST_SPLITS // (1 if is_thorough else 8):
        return list(itertools.product(*possible))
    alike = [(amount,) * len(axes) for amount in possible[0]] if is_thorough else []
    return list(dict.fromkeys([*itertools.product(*likely), *alike]))


@lru_cache(maxsize=8192)
def _amounts(axis: Axis, total: int, given: Shape | None) -> tuple[list[int], list[int]]:
    """Return the likely leading pads along one axis, and a longer list of the possible ones.

    `total` is the least padding that gives the output's size. `given` holds the case's pads on all
    axes, in a thorough search.
    """
    span = axis.span
    likely = {axis.before, axis.after, 0, total, total // 2, (total + 1) // 2}
    likely |= {(span - 1) // 2, span // 2}
    if given is not None:
        likely |= {
            *given,
            span - 1,
            axis.before - 1,
            axis.before + 1,
            2 * axis.before,
            -(span // 2),
        }
    every = range(min(total, 0), max(total + axis.stride - 1, 0) + 1)[: _MOST_SPLITS + 1]
    possible = sorted({*likely, *every}, key=lambda amount: (abs(amount - axis.before), amount))
    return [amount for amount in possible if amount in likely], possible
