"""Measure which pixels a backend reads, by lighting them under a kernel of ones."""

import math
from functools import reduce

import numpy as np
from msgspec.structs import replace

from conformance.casefile.case import Case
from conformance.meaning.dtypes import DTYPES, Array
from conformance.meaning.geometry import Axis
from conformance.meaning.instance import Instance
from conformance.meaning.problem import Operands, Problem
from conformance.results.model import Measured

LONGEST_AXIS = 1024
"""A measurement takes one image for each line of pixels, so it grows with the square of this."""
_MOST_PIXELS = 1 << 18


def is_wanted(case: Case) -> bool:
    expect = case.expect
    if expect is None or not case.is_valid or case.layers[0].problem.op != "conv":
        return False
    asked = expect.dropped, expect.coverage, expect.receptive_field
    longest = max(axis.padded for layer in case.layers for axis in layer.problem.axes)
    return any(fact is not None for fact in asked) and longest <= LONGEST_AXIS


def lines_across(problem: Problem, lit: int) -> Instance:
    """Return a batch whose item `i` is dark but for the pixels at index `i` of one axis."""
    axes, count = problem.axes, problem.axes[lit].size
    if count * math.prod(axis.size for axis in axes) > _MOST_PIXELS:
        axes = tuple(a if n == lit else _shortened(a, problem) for n, a in enumerate(axes))
    single = replace(problem, batch=count, channels=1, filters=1, groups=1, bias=False, axes=axes)
    dtype = DTYPES[problem.dtype]
    lines = np.eye(count).reshape(count, 1, *[count if n == lit else 1 for n in range(len(axes))])
    image = np.broadcast_to(lines, single.input_shape).astype(dtype.numpy)
    return Instance(single, Operands(image, np.ones(single.kernel_shape, dtype.weights.numpy)))


def _shortened(axis: Axis, problem: Problem) -> Axis:
    size = min(axis.size, axis.span + max(axis.pads))
    return Axis.forward(size, axis.kernel, axis.stride, axis.dilation, problem.padding or axis.pads)


def responses(output: Array, lit: int) -> Array:
    """Return a pixels-by-windows table that is true where the output answered to the pixel."""
    others = tuple(axis for axis in range(1, output.ndim) if axis != lit + 2)
    # A sum of ones is whole, so half of one is clear of any transform's noise.
    return np.asarray((np.abs(output.astype(np.float32)) > 0.5).any(axis=others))


def summarise(tables: list[list[Array]]) -> Measured:
    """Chain each axis's pixels-by-windows tables through the layers of a stack."""
    chained = [reduce(lambda a, b: a.astype(np.float32) @ b > 0, layers) for layers in tables]
    return Measured(
        dropped=tuple(tuple(np.flatnonzero(~table.any(axis=1)).tolist()) for table in chained),
        coverage=tuple(tuple(table.sum(axis=1).tolist()) for table in chained),
        receptive_field=tuple(map(_widest_window, chained)),
    )


def _widest_window(table: Array) -> int:
    extents = len(table) - table[::-1].argmax(axis=0) - table.argmax(axis=0)
    return int(extents.max(initial=0, where=table.any(axis=0)))
