"""Work out a black box's pads and size rule from its windows on images of several sizes."""

from collections.abc import Iterable

from msgspec.structs import replace

from conformance.judge.shapes import shape_rule
from conformance.reference.geometry import Axis, Pad, PaddingWord
from conformance.reference.problem import Problem

_WORDS: tuple[PaddingWord, ...] = ("valid", "same", "same-lower", "full")

History = tuple[Axis, ...]
"""One axis, as it was seen at each size."""


def size_rule(seen: Problem, grown: Iterable[Problem]) -> tuple[tuple[Pad, ...], str]:
    """Return the pads of `seen`, and a description of the size rule that also fits `grown`."""
    histories = list(zip(seen.axes, *[problem.axes for problem in grown], strict=True))
    word = next((w for w in _WORDS if all(_fits(history, w) for history in histories)), None)
    steady = [_steady_pad(history) for history in histories]
    pads = tuple(
        pad or (axis.before, max(_least_after(axis), 0))
        for axis, pad in zip(seen.axes, steady, strict=True)
    )
    if None in steady:
        return pads, f"{word or 'irregular'}: the pads depend on the size"
    axes = tuple(replace(axis, after=pad[1]) for axis, pad in zip(seen.axes, pads, strict=True))
    rule = "; ".join(shape_rule(replace(seen, axes=axes)))
    name = word or _rule_name(axes)
    return pads, f"{name}: {rule}" if name else rule


def _steady_pad(history: History) -> Pad | None:
    """Return the pads that give the windows at every size, if there are any."""
    first = history[0]
    pads = ((first.before, _least_after(first) + spare) for spare in range(first.stride))
    return next((pad for pad in pads if _fits(history, pad)), None)


def _least_after(axis: Axis) -> int:
    return axis.reach - axis.size - axis.before


def _fits(history: History, padding: PaddingWord | Pad) -> bool:
    predicted = (Axis.forward(a.size, a.kernel, a.stride, a.dilation, padding) for a in history)
    return all(
        (p.before, p.windows) == (a.before, a.windows)
        for p, a in zip(predicted, history, strict=True)
    )


def _rule_name(axes: tuple[Axis, ...]) -> str | None:
    if all(axis.before + axis.after == axis.span - 1 for axis in axes):
        return "same"
    if all(axis.stride > 1 and axis.after - axis.before == axis.stride - 1 for axis in axes):
        return "as with even pads and ceil for floor"
    return None
