"""Cut the tensors of one call down to boxes around its worst error."""

import math
from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from conformance.cases.trials import Trial
from conformance.reference.dtypes import Array
from conformance.reference.instance import Instance
from conformance.reference.problem import Problem, Shape
from conformance.reference.tensors import OUTPUT, ROLES
from conformance.results.pictures import Box, Scene, Sign

_LONGEST_SIDE = 32
_MOST_VALUES = 2048
_MOST_CHANNELS = 16

Snapshot = tuple[Scene, dict[str, Box]]
Place = Sequence[float]
"""A point in a tensor, as a fraction of each axis, so that it carries over to other tensors."""


def snapshot(trial: Trial, output: Array | None, is_right: bool) -> Snapshot:
    instance = trial.instance
    problem, operands = instance.problem, instance.operands
    arrays = operands.read_by(problem.op)
    focus: Shape = ()
    count, signs = 0, signs_of(instance, output)
    # What a library returns for an invalid problem may be uninitialised memory: never publish it.
    if problem.is_valid and problem.batch:
        arrays["expected"] = expected = instance.expectation().values
        if output is not None and output.ndim == expected.ndim and output.dtype.kind != "c":
            arrays["actual"] = output
            if not is_right and output.shape == expected.shape:
                arrays["wrong"] = wrong = instance.expectation().wrong(output)
                count = int(np.count_nonzero(wrong))
                focus = _worst(expected, output, wrong) if count else ()
        focus = focus or _most_telling(instance)
    places = _places(problem, focus)
    with np.errstate(all="ignore"):
        tensors = {
            role: _cut(array, places.get(role, places["expected"]))
            for role, array in arrays.items()
            if array.size
        }
    return Scene(trial.layer, trial.lit_axis is not None, focus, count, signs), tensors


def signs_of(instance: Instance, output: Array | None) -> tuple[Sign, ...]:
    problem = instance.problem
    if output is None or not output.size or problem.op != "conv" or not problem.is_valid:
        return ()
    sums, dtype = instance.expectation().sums, OUTPUT.dtype(problem)
    if dtype.is_integer:
        values, signs = sums.values, list[Sign]()
        if values.min() < dtype.lowest - 1 or values.max() > dtype.highest + 1:
            signs.append("out-of-range")
        if sums.is_finite and not sums.is_integral:
            # Only these tell rounding to nearest from truncating, whatever a tie does.
            telling = (values > 0) & (values < min(dtype.highest, 1 << 12)) & (values % 1 > 0.6)
            signs += ["fractions"] if telling.any() else []
        return tuple(signs)
    if sums.is_finite or output.shape != sums.values.shape or output.dtype.kind == "c":
        return ()
    reached = np.count_nonzero((sums.forced != 0) | sums.may_be_nan)
    spoilt = output.size - np.count_nonzero(np.isfinite(output))
    if not spoilt or reached == output.size:
        return ()
    return ("nan-spread",) if spoilt > reached else ("nan-contained",)


def _worst(expected: Array, output: Array, wrong: Array) -> Shape:
    with np.errstate(all="ignore"):
        errors = output.astype(expected.dtype, copy=False) - expected
    np.abs(errors, out=errors)
    if not wrong.flat[worst := int(errors.argmax())]:  # `argmax` takes a NaN for the largest.
        worst = int(np.where(wrong, errors, -1).argmax())
    return _index(worst, wrong.shape)


def _most_telling(instance: Instance) -> Shape:
    """Choose where to look at a right output: at a NaN, at dropped pixels, or at the start."""
    problem, sums = instance.problem, instance.expectation().sums
    if not sums.is_finite:
        return _index(int((sums.forced != 0).argmax()), sums.values.shape)
    is_image = problem.op == "grad-input"
    return (0, 0, *[a.size - 1 if is_image and a.remainder > a.after else 0 for a in problem.axes])


def _index(flat: int, shape: Shape) -> Shape:
    return tuple(map(int, np.unravel_index(flat, shape)))


def _places(problem: Problem, focus: Shape) -> dict[str, Place]:
    """Return where in each tensor the numbers lie that make the output at `focus`."""
    output = [(i + 0.5) / n for i, n in zip(focus, problem.output_shape, strict=False)]
    output = output or [0.0] * (problem.rank + 2)
    channel = output[1]
    # A kernel is cut around its centre, so that the box can be turned 180°.
    kernel = [channel, channel * problem.groups % 1, *[0.5] * problem.rank]
    image = [0.0, output[0], *[0.0] * problem.rank] if problem.op == "grad-kernel" else output
    by_layout = {"image": image, "kernel": kernel, "per-channel": [channel]}
    return {"expected": output} | {name: by_layout[role.layout] for name, role in ROLES.items()}


@lru_cache(maxsize=1024)
def _box(shape: Shape) -> Shape:
    if len(shape) == 1:
        return (min(shape[0], _MOST_CHANNELS),)
    planar = min(len(shape) - 2, 2)
    plane = [min(side, _LONGEST_SIDE) for side in shape[-planar:]]
    first, channels, *depth = shape[:-planar]
    room = _MOST_VALUES // math.prod(plane)
    depth = [min(side, max(math.isqrt(room), 1)) for side in depth]
    room //= math.prod(depth)
    # A kernel's first axis is its filters, which deserve as much room as its channels.
    is_roomy = room >= min(first, _MOST_CHANNELS) * min(channels, _MOST_CHANNELS)
    first = min(first, _MOST_CHANNELS if is_roomy else max(math.isqrt(room), 1))
    return first, min(channels, _MOST_CHANNELS, room // first), *depth, *plane


def _cut(array: Array, place: Place) -> Box:
    shape, size = array.shape, _box(array.shape)
    start = [0] * array.ndim
    if size != shape:
        start = [
            min(max(int(fraction * length) - side // 2, 0), length - side)
            for fraction, length, side in zip(place, shape, size, strict=True)
        ]
        array = array[*[slice(a, a + side) for a, side in zip(start, size, strict=True)]]
    values = array.astype("<f8")
    if ((small := values.astype("i1")) == values).all():
        return Box(shape, tuple(start), size, "int8", small.tobytes())
    if ((single := values.astype("<f4")) == values).all(where=values == values):
        return Box(shape, tuple(start), size, "float32", single.tobytes())
    return Box(shape, tuple(start), size, "float64", values.tobytes())
