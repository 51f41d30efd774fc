"""Sum one output's products in the orders that real kernels use, to see how far those err.

Rounding errors usually cancel. On constant or patterned data they do not, and only doing the sum
shows that.
"""

from collections.abc import Iterator

import numpy as np

from conformance.reference.dtypes import Array, DType
from conformance.reference.geometry import ZERO, pixel_at
from conformance.reference.problem import Shape
from conformance.reference.sums import Sums

# Vector code keeps a partial sum in each lane. Terms of alternating sign then land in different
# lanes, and no longer cancel.
_LANES = (1, 2, 4, 16)


def summing_error(products: Array, bias: Array, accumulator: DType) -> float:
    """Return the largest error that any of the orders reaches on its way to one output."""
    with np.errstate(all="ignore"):
        errors = [
            _running_error(terms, lanes)
            for terms in _orders(products.astype(accumulator.numpy), bias.astype(accumulator.numpy))
            for lanes in _LANES
        ]
        # Equal products are all rounded the same way before they are added.
        rounded_products = accumulator.roundoff * np.abs(products).sum()
    return float(np.nan_to_num(np.max(errors), nan=np.inf, posinf=np.inf) + rounded_products)


def products_at(sums: Sums, index: Shape) -> Array:
    """Return the products that make one output, with the summed channels on the first axis."""
    problem, (first, second, *position) = sums.problem, index
    channels, filters = problem.channels // problem.groups, problem.filters // problem.groups
    if problem.op == "conv":
        start = second // filters * channels
        data, weights = sums.data[first, start : start + channels], sums.weights[second]
    elif problem.op == "grad-kernel":
        data, weights = sums.data[:, first // filters * channels + second], sums.weights[:, first]
    else:
        group = slice(second // channels * filters, (second // channels + 1) * filters)
        data, weights = sums.data[first, group], sums.weights[group, second % channels]
    for number, (axis, at) in enumerate(zip(problem.axes, position, strict=True), 1):
        windows = np.array([at]) if problem.op == "conv" else np.arange(axis.windows)
        taps = np.array([at]) if problem.op == "grad-kernel" else np.arange(axis.kernel)
        places = windows[:, None] * axis.stride + taps * axis.dilation - axis.before
        pixels = pixel_at(places, axis.size, problem.border)
        if problem.op in ("conv", "grad-kernel"):
            in_weights = np.flatnonzero(pixels != ZERO)
            in_data = pixels.ravel()[in_weights]
        else:
            in_data, in_weights = np.nonzero(pixels == at)
        data, weights = data.take(in_data, number), weights.take(in_weights, number)
    return np.asarray(data.astype(np.float64) * weights)


def _orders(products: Array, bias: Array) -> Iterator[Array]:
    """Yield the terms with each axis as the outer loop, forwards and backwards."""
    channels_last = np.moveaxis(products, 0, -1)
    by_taps = [np.moveaxis(channels_last, axis, 0) for axis in range(products.ndim - 1)]
    for terms in map(np.ravel, (products, *by_taps)):
        yield np.concatenate([bias, terms])
        yield np.concatenate([terms[::-1], bias])


def _running_error(terms: Array, lanes: int) -> float:
    """Sum the terms in so many lanes, and add up the largest error that each lane reaches.

    The largest error on the way is taken because the final one can be small by luck.
    """
    terms = np.concatenate([np.zeros(lanes + -len(terms) % lanes, terms.dtype), terms])
    terms = terms.reshape(-1, lanes)
    totals = np.add.accumulate(terms, dtype=terms.dtype)
    # Knuth's TwoSum gives the exact error of each addition, in the accumulator's own format.
    added = totals[1:] - totals[:-1]
    errors = (totals[:-1] - (totals[1:] - added)) + (terms[1:] - added)
    return float(np.abs(errors.astype(np.float64).cumsum(axis=0)).max(axis=0, initial=0).sum())
