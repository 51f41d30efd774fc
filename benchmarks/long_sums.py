"""Faults and right summing orders on deep, real-valued layers, judged as `explain` judges.

python -m benchmarks.long_sums
"""

import itertools
import sys
from collections import Counter
from collections.abc import Callable

import ml_dtypes
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from conformance.reference.blind_spots import blind_spots
from conformance.reference.dtypes import Array
from conformance.reference.geometry import Axis
from conformance.reference.instance import Instance
from conformance.reference.problem import Problem
from conformance.reference.tensors import Operands

LAYERS = {576: (64, 3), 4608: (512, 3), 25088: (512, 7)}
"""The channels and the kernel's side, by the length of a sum."""
FILTERS, OUTPUT_SIDE = 16, 3

Draw = Callable[[np.random.Generator, tuple[int, ...]], Array]
Convolve = Callable[[Array, Array, Array], Array]


def _normal(rng: np.random.Generator, shape: tuple[int, ...]) -> Array:
    return rng.normal(size=shape)


def _positive(rng: np.random.Generator, shape: tuple[int, ...]) -> Array:
    return rng.uniform(0.5, 1, shape)


def _constant(rng: np.random.Generator, shape: tuple[int, ...]) -> Array:
    return np.full(shape, rng.uniform(0.01, 1))


def _signed_along(axis: int, period: int) -> Draw:
    """Positive numbers whose sign changes every so many places, so that partial sums cancel."""

    def draw(rng: np.random.Generator, shape: tuple[int, ...]) -> Array:
        steps = np.indices(shape, sparse=True)[axis] // (period or shape[axis] // 2)
        return _positive(rng, shape) * (-1) ** steps

    return draw


DATA: dict[str, tuple[Draw, Draw]] = {
    "signed": (_normal, _normal),
    "after a ReLU": (lambda *a: np.maximum(_normal(*a), 0), lambda *a: _normal(*a) / 50),
    "positive": (_positive, _positive),
    "constant": (_constant, _constant),
    "constant image": (_constant, _normal),
    "half the channels negative": (_positive, _signed_along(1, 0)),
    "alternate channels negative": (_constant, _signed_along(1, 1)),
    "half the rows negative": (_positive, _signed_along(2, 0)),
    "half the columns negative": (_positive, _signed_along(3, 0)),
}


def _products(x: Array, w: Array) -> Array:
    """Return filters by rows by columns by channels by taps."""
    windows = sliding_window_view(x[0], w.shape[2:], (1, 2)).transpose(1, 2, 0, 3, 4)
    products = windows * w[:, None, None]
    return products.reshape(*products.shape[:4], -1)


def _in_lanes(lanes: int, taps_first: bool, step: int = 1) -> Convolve:
    def convolve(x: Array, w: Array, b: Array) -> Array:
        products = _products(x, w).swapaxes(3, 4) if taps_first else _products(x, w)
        terms = products.reshape(*products.shape[:3], -1, lanes)[..., ::step, :]
        return terms.cumsum(3)[..., -1, :].sum(3)[None] + b[:, None, None]

    return convolve


def _bias_first(x: Array, w: Array, b: Array) -> Array:
    terms = _products(x, w).reshape(len(w), OUTPUT_SIDE, OUTPUT_SIDE, -1).copy()
    terms[..., 0] += b[:, None, None]
    return terms.cumsum(3)[None, ..., -1]


def _tap_by_tap(x: Array, w: Array, b: Array) -> Array:
    return _products(x, w).cumsum(3)[..., -1, :].cumsum(3)[None, ..., -1] + b[:, None, None]


def _columns_first(x: Array, w: Array, b: Array) -> Array:
    return _in_lanes(1, True)(x.swapaxes(2, 3), w.swapaxes(2, 3), b).swapaxes(2, 3)


def _pairwise(x: Array, w: Array, b: Array) -> Array:
    return _products(x, w).sum((3, 4))[None] + b[:, None, None]


ORDERS: dict[str, Convolve] = {
    "one loop": _in_lanes(1, False),
    "one loop, channels last": _in_lanes(1, True),
    "one loop, backwards": _in_lanes(1, False, -1),
    "one loop, columns first": _columns_first,
    "8 lanes": _in_lanes(8, True),
    "64 lanes": _in_lanes(64, False),
    "bias first": _bias_first,
    "tap by tap": _tap_by_tap,
    "pairwise": _pairwise,
}


def _narrowed(cast: Callable[[Array], Array]) -> Convolve:
    return lambda x, w, b: _pairwise(cast(x).astype(x.dtype), cast(w).astype(w.dtype), b)


def _int8(tensor: Array) -> Array:
    step = np.abs(tensor).max() / 127
    return np.rint(tensor / step) * step


FAULTS: dict[str, Convolve] = {
    "a missing bias": lambda x, w, b: _pairwise(x, w, 0 * b),
    "a dropped channel": lambda x, w, b: _pairwise(x[:, :-1], w[:, :-1], b),
    "float16 operands": _narrowed(lambda tensor: tensor.astype(np.float16)),
    "bfloat16 operands": _narrowed(lambda tensor: tensor.astype(ml_dtypes.bfloat16)),
    "int8 operands": _narrowed(_int8),
}


def layer(terms: int, data: str, seed: int = 0) -> Instance:
    (channels, side), rng = LAYERS[terms], np.random.default_rng(seed)
    axis = Axis.forward(side + OUTPUT_SIDE - 1, side, 1, 1, "valid")
    problem = Problem(1, channels, FILTERS, (axis, axis), bias=True)
    shapes = problem.input_shape, problem.kernel_shape
    x, w = (draw(rng, shape) for draw, shape in zip(DATA[data], shapes, strict=True))
    bias = rng.normal(size=FILTERS) * 3 * np.abs(w).mean()
    tensors = {"input": x, "kernel": w, "bias": bias}
    return Instance(problem, Operands({k: t.astype(np.float32) for k, t in tensors.items()}))


def passes(made: Instance, convolve: Convolve) -> bool:
    return made.expectation().accepts(convolve(*made.operands.tensors.values()))


def main(seeds: int = 10) -> int:
    alarms = 0
    for data, terms in itertools.product(DATA, LAYERS):
        raised, missed, admitted = Counter[str](), Counter[str](), set[str]()
        for made in (layer(terms, data, seed) for seed in range(seeds)):
            raised.update(name for name, order in ORDERS.items() if not passes(made, order))
            missed.update(name for name, fault in FAULTS.items() if passes(made, fault))
            admitted.update(blind_spots(made))
        alarms += raised.total()
        print(
            f"{data}, K = {terms:,}: {raised.total()} alarms in {seeds * len(ORDERS)}",
            *raised,
            *[f"missed {name} in {count} of {seeds}" for name, count in missed.items()],
            *[f"says that it could hide {name}" for name in sorted(admitted)],
            sep="; ",
        )
    return 1 if alarms else 0


if __name__ == "__main__":
    sys.exit(main())
