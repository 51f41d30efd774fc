"""The four operators as plain loops in exact arithmetic, sharing no code with the reference."""

import itertools
from fractions import Fraction

import numpy as np


def pixel(position, size, border):
    """Walk back into the image one bounce at a time."""
    while not 0 <= position < size:
        below = position < 0
        if border == "zeros":
            return None
        if border == "replicate" or size == 1:
            return 0 if below else size - 1
        if border == "circular":
            position += size if below else -size
        elif border == "reflect":
            position = -position if below else 2 * (size - 1) - position
        else:
            position = -position - 1 if below else 2 * size - 1 - position
    return position


def products(problem):
    """Yield the image's, the kernel's and the window's index for each product of the map."""
    per_group, filters_per_group = (
        n // problem.groups for n in (problem.channels, problem.filters)
    )
    per_axis = [
        [
            (place, tap, window)
            for window in range(axis.windows)
            for tap in range(axis.kernel)
            for place in [
                pixel(
                    window * axis.stride + tap * axis.dilation - axis.before,
                    axis.size,
                    problem.border,
                )
            ]
            if place is not None
        ]
        for axis in problem.axes
    ]
    for triples in itertools.product(*per_axis):
        place, tap, window = zip(*triples, strict=True)
        for n, o, c in np.ndindex(problem.batch, problem.filters, per_group):
            yield (n, o // filters_per_group * per_group + c, *place), (o, c, *tap), (n, o, *window)


def exact(problem, operands):
    """Return the output as an array of Fractions."""
    x, w, b, dy = (
        None if tensor is None else np.frompyfunc(Fraction, 1, 1)(tensor.astype(float))
        for tensor in map(operands.tensors.get, ("input", "kernel", "bias", "grad_output"))
    )
    output = np.full(problem.output_shape, Fraction(0))
    for image, kernel, window in products(problem):
        if problem.op == "conv":
            output[window] += x[image] * w[kernel]
        elif problem.op == "conv-transpose":
            output[image] += x[window] * w[kernel]
        elif problem.op == "grad-input":
            output[image] += dy[window] * w[kernel]
        else:
            output[kernel] += x[image] * dy[window]
    return output if b is None else output + b.reshape(-1, *[1] * problem.rank)
