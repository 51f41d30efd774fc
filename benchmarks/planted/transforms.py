"""Convolution by FFT and by Winograd's minimal filtering, in the narrowest allowed accumulator."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from .call import Array, Call
from .edits import undilate


class Winograd(NamedTuple):
    """The matrices that take a tile and a kernel into the transform, and their product out."""

    image: Array
    kernel: Array
    output: Array


def _winograd_matrices(points: list[int]) -> Winograd:
    """The Toom-Cook construction for three taps, from these points and the one at infinity."""

    def evaluate(terms: int) -> Array:
        return np.vstack([np.vander(points, terms, increasing=True), np.eye(terms)[-1]])

    tile = len(points) + 1
    # Moving the divisors of the interpolation to the kernel leaves integers on the image's side.
    divisors = np.array([*(np.prod([p - q for q in points if q != p]) for p in points), 1])[:, None]
    image = np.rint(np.linalg.inv(evaluate(tile)).T * divisors)
    return Winograd(image, evaluate(3) / divisors, evaluate(tile - 2).T)


F2X2 = _winograd_matrices([0, 1, -1])
F4X4 = _winograd_matrices([0, 1, -1, 2, -2])


def fft(call: Call) -> Array:
    """Multiplies the spectra of the padded image and the dilated kernel."""

    def correlate(padded: Array, kernel: Array) -> Array:
        size, axes = [_fast_length(n) for n in call.padded_size], call.spatial_axes
        dilated = undilate(call.replace(kernel=kernel)).kernel
        image = call.grouped(np.fft.rfftn(padded, size, axes))
        weights = call.grouped(np.fft.rfftn(dilated, size, axes).conj(), 0)
        product = np.einsum("ngi...,goi...->ngo...", image, weights)
        product = product.reshape(*call.out_shape[:2], *product.shape[3:])
        steps = zip(call.out_size, call.stride, strict=True)
        return np.fft.irfftn(product, size, axes)[(..., *(slice(0, n * s, s) for n, s in steps))]

    return _within_range(call, correlate)


def _fast_length(length: int) -> int:
    power = 1 << (length - 1).bit_length()
    return power * 3 // 4 if power * 3 // 4 >= length else power


def winograd(call: Call, matrices: Winograd) -> Array:
    """Filters overlapping tiles; anything but a plain 3x3 is computed directly."""
    if not call.is_plain_3x3:
        return call.run()
    into_image, into_kernel, out_of = (matrix.astype(call.accumulator) for matrix in matrices)
    step, tile = out_of.shape
    height, width = call.out_size

    def correlate(padded: Array, kernel: Array) -> Array:
        padded = np.pad(padded, ((0, 0), (0, 0), (0, -height % step), (0, -width % step)))
        tiles = sliding_window_view(padded, (tile, tile), (2, 3))[:, :, ::step, ::step]
        image = call.grouped(into_image @ tiles @ into_image.T)
        weights = call.grouped(into_kernel @ kernel @ into_kernel.T, 0)
        blocks = out_of @ np.einsum("ngiyxab,goiab->ngoyxab", image, weights) @ out_of.T
        whole_tiles = (*call.out_shape[:2], *(n * step for n in tiles.shape[2:4]))
        return blocks.swapaxes(4, 5).reshape(whole_tiles)[..., :height, :width]

    return _within_range(call, correlate)


def _within_range(call: Call, correlate: Callable[[Array, Array], Array]) -> Array:
    """Scale by powers of two, since a transform can overflow where no direct sum would."""
    operands = (call.padded(), call.kernel.astype(np.float64))
    # A transform may spread a NaN, but it would lose the sign of an infinity.
    if any(np.isinf(operand).any() for operand in operands):
        return call.run()
    scaled, total_exponent = [], 0
    for operand in operands:
        _, exponent = np.frexp(np.nanmax(np.abs(operand), initial=0))
        scaled.append(np.ldexp(operand, -exponent).astype(call.accumulator))
        total_exponent += exponent
    return call.finish(np.ldexp(correlate(*scaled).astype(np.float64), total_exponent))
