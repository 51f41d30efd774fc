"""The reference: one cross-correlation, and the other operators as adjoints of it."""

import math
from functools import lru_cache

import numpy as np

from conformance.reference.dtypes import Array
from conformance.reference.geometry import Axis, padded_pixels
from conformance.reference.problem import Problem, Shape

# Windows are unfolded in blocks of this many numbers, which stay in the cache and keep memory
# use independent of the kernel's size.
_BLOCK = 1 << 18


def convolve(problem: Problem, data: Array, weights: Array) -> Array:
    """Apply the problem's operator, without a bias, in the dtype that both factors share.

    The factors are those of `Operands.factors`. The problem must be valid.
    """
    if problem.batch == 0:
        return np.zeros(problem.output_shape, data.dtype)
    if problem.op == "conv":
        padded = _pad(problem, data)
        return _correlate(padded, weights, problem.strides, problem.dilations, problem.groups)
    if problem.op == "grad-kernel":
        return _kernel_adjoint(problem, data, weights)
    return _image_adjoint(problem, data, weights)


def _correlate(
    padded: Array, kernel: Array, strides: Shape, dilations: Shape, groups: int
) -> Array:
    """Cross-correlate an image that is already padded, through a strided view of its windows."""
    padded = np.ascontiguousarray(padded)
    batch, _, *sizes = padded.shape
    filters, channels, *taps = kernel.shape
    counts = [
        (size - dilation * (tap - 1) - 1) // stride + 1
        for size, tap, stride, dilation in zip(sizes, taps, strides, dilations, strict=True)
    ]
    item_step, channel_step, *steps = padded.strides
    windows: Array = np.ndarray(
        (batch, groups, channels, *taps, *counts),
        padded.dtype,
        padded,
        strides=(
            item_step,
            channel_step * channels,
            channel_step,
            *[step * dilation for step, dilation in zip(steps, dilations, strict=True)],
            *[step * stride for step, stride in zip(steps, strides, strict=True)],
        ),
    )
    matrices = kernel.reshape(groups, filters // groups, -1)
    output = np.empty((batch, groups, filters // groups, *counts), padded.dtype)
    _multiply(windows, matrices, output)
    return output.reshape(batch, filters, *counts)


def _multiply(windows: Array, matrices: Array, output: Array) -> None:
    """Multiply each group's windows by its matrix, halving the work until a block is small."""
    batch, groups, filters, *counts = output.shape
    terms = matrices.shape[-1]
    # Keep blocks a few times larger than the matrix, or reading the matrix would dominate the time.
    if windows.size <= max(_BLOCK, 4 * terms * filters):
        columns = windows.reshape(batch, groups, terms, math.prod(counts))
        if output.flags.c_contiguous:
            np.matmul(matrices, columns, out=output.reshape(batch, groups, filters, -1))
        else:
            output[...] = (matrices @ columns).reshape(output.shape)
        return
    axis = next(axis for axis in (0, 1, *range(-len(counts), 0)) if output.shape[axis] > 1)
    middle = output.shape[axis] // 2
    for half in slice(middle), slice(middle, None):
        _multiply(
            windows[_along(windows, axis, half)],
            matrices[half] if axis == 1 else matrices,
            output[_along(output, axis, half)],
        )


def _along(array: Array, axis: int, part: slice) -> tuple[slice, ...]:
    return (*[slice(None)] * (axis % array.ndim), part)


@lru_cache(maxsize=8192)
def _overlap(axis: Axis) -> tuple[slice, slice, int]:
    """Find the pixels that lie between the first window's start and the last window's end.

    Return them as a slice of the image and as a slice of the padded image, and then the length of
    the padded image, which is `axis.reach`.
    """
    first = max(-axis.before, 0)
    last = max(min(axis.size, axis.reach - axis.before), first)
    return slice(first, last), slice(first + axis.before, last + axis.before), axis.reach


def _pad(problem: Problem, image: Array) -> Array:
    """Extend or cut the image to exactly what the windows reach."""
    if problem.border != "zeros":
        for number, axis in enumerate(problem.axes, 2):
            image = image.take(padded_pixels(axis, problem.border), axis=number)
        return image
    in_image, in_reach, reaches = zip(*map(_overlap, problem.axes), strict=True)
    inside = image[..., *in_image]
    if inside.shape[2:] == reaches:
        return inside
    padded = np.zeros(image.shape[:2] + reaches, image.dtype)
    padded[..., *in_reach] = inside
    return padded


def _fold(problem: Problem, padded: Array) -> Array:
    """The adjoint of `_pad`: add each cell of the padded image to the pixel that it copied."""
    for number, axis in enumerate(problem.axes, 2):
        in_image, in_reach, reach = _overlap(axis)
        cells = padded.swapaxes(0, number)
        image = np.zeros((axis.size, *cells.shape[1:]), padded.dtype)
        image[in_image] = cells[in_reach]
        if problem.border != "zeros":
            pixels = padded_pixels(axis, problem.border)
            for copies in slice(in_reach.start), slice(in_reach.stop, reach):
                np.add.at(image, pixels[copies], cells[copies])
        padded = image.swapaxes(0, number)
    return np.ascontiguousarray(padded)


def _image_adjoint(problem: Problem, windows: Array, kernel: Array) -> Array:
    """Compute a transposed convolution, or the gradient of the input.

    The windows' values are spread a stride apart, and correlated with the kernel after it has been
    flipped and its in and out channels swapped.
    """
    axes, groups = problem.axes, problem.groups
    spread = np.zeros((*windows.shape[:2], *[a.reach + a.span - 1 for a in axes]), windows.dtype)
    spread[:, :, *[slice(a.span - 1, a.reach, a.stride) for a in axes]] = windows
    flipped = kernel[:, :, *[slice(None, None, -1)] * len(axes)]
    transposed = flipped.reshape(groups, -1, *kernel.shape[1:]).swapaxes(1, 2)
    filters = transposed.reshape(problem.channels, -1, *kernel.shape[2:])
    return _fold(problem, _correlate(spread, filters, (1,) * len(axes), problem.dilations, groups))


def _kernel_adjoint(problem: Problem, image: Array, windows: Array) -> Array:
    """Compute the gradient of the kernel, by correlating the image with the output's gradient.

    Batch and channels swap roles in that correlation, as do stride and dilation.
    """
    padded = _pad(problem, image)
    by_group = padded.reshape(problem.batch, problem.groups, -1, *padded.shape[2:])
    swapped = by_group.swapaxes(0, 2).reshape(by_group.shape[2], -1, *padded.shape[2:])
    gradient = _correlate(
        swapped, windows.swapaxes(0, 1), problem.dilations, problem.strides, problem.groups
    )
    return np.ascontiguousarray(gradient.swapaxes(0, 1))
