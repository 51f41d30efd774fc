"""Inputs that show which pixels a backend reads: one line of ones under a kernel of ones."""

import math

import numpy as np
from msgspec.structs import replace

from conformance.cases.case import Case
from conformance.reference.geometry import Axis
from conformance.reference.instance import Instance
from conformance.reference.problem import Problem
from conformance.reference.tensors import INPUT, KERNEL, Operands

LONGEST_AXIS = 1024
"""A measurement needs an image for each line of pixels, so its cost is quadratic in the length."""
_MOST_PIXELS = 1 << 18


def is_wanted(case: Case) -> bool:
    """Say whether the case expects facts about the pixels read, and is small enough to measure."""
    expect = case.expect
    if expect is None or not case.is_valid or case.layers[0].problem.op != "conv":
        return False
    asked = expect.dropped, expect.coverage, expect.receptive_field
    longest = max(axis.padded for layer in case.layers for axis in layer.problem.axes)
    return any(fact is not None for fact in asked) and longest <= LONGEST_AXIS


def lines_across(problem: Problem, lit: int) -> Instance:
    """Return a batch whose image `i` is one at index `i` of the axis `lit`, and zero elsewhere."""
    axes, count = problem.axes, problem.axes[lit].size
    if count * math.prod(axis.size for axis in axes) > _MOST_PIXELS:
        axes = tuple(a if n == lit else _shortened(a, problem) for n, a in enumerate(axes))
    single = replace(problem, batch=count, channels=1, filters=1, groups=1, bias=False, axes=axes)
    lines = np.eye(count).reshape(count, 1, *[count if n == lit else 1 for n in range(len(axes))])
    image = np.broadcast_to(lines, single.input_shape).astype(INPUT.dtype(problem).numpy)
    kernel = np.ones(single.kernel_shape, KERNEL.dtype(problem).numpy)
    return Instance(single, Operands({"input": image, "kernel": kernel}))


def _shortened(axis: Axis, problem: Problem) -> Axis:
    size = min(axis.size, axis.span + max(axis.pads))
    return Axis.forward(size, axis.kernel, axis.stride, axis.dilation, problem.padding or axis.pads)
