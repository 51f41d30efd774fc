"""Compute one element of the output under many candidate conventions at once.

The operator is bilinear, so an element is the dot product of a patch of the data and a row of
weights. A candidate therefore splits into two independent sides. The data side picks the patch: it
is a placement, a border, an image layout and a routing. The weight side picks the row: it is a
kernel layout, a flip and a bias. A side is given as a column of indices into the lists of options.
"""

import math
from collections.abc import Callable
from functools import lru_cache
from typing import TypeVar

import numpy as np

from conformance.judge.diagnosis import tensor_options
from conformance.judge.diagnosis.tensor_options import UNCHANGED, Option
from conformance.reference.convention import Cause, Convention, bias_added, mirror, restore_output
from conformance.reference.dtypes import Array
from conformance.reference.geometry import BORDERS, ZERO, pixel_at
from conformance.reference.instance import Instance
from conformance.reference.layouts import confuse
from conformance.reference.problem import Shape
from conformance.reference.tensors import BIAS

# A pixel index that stays negative when it is combined with those of the other axes.
_NO_PIXEL = -(1 << 32)
_LONGEST_TABLE = 1 << 12

K = TypeVar("K")


class ElementEvaluator:
    """Lists the options of both sides, and gathers their numbers for one element of the output.

    All the given layouts must give the kernel the same shape, and the restored output the same
    shape.
    """

    def __init__(
        self,
        instance: Instance,
        output: Array,
        kernel_layouts: list[Option],
        image_layouts: list[Option],
        declared: Convention,
        allowed: frozenset[Cause],
    ) -> None:
        def only_allowed(options: list[Option]) -> list[Option]:
            return [option for option in options if allowed.issuperset(option.causes)]

        problem = self.problem = instance.problem
        sums = self.sums = instance.expectation().sums
        self.least_cost = len(kernel_layouts[0].causes + image_layouts[0].causes)
        """The number of causes needed just to give the kernel and the output these shapes."""
        kernel = confuse(instance.operands.kernel, kernel_layouts[0].convention.kernel_layout)
        self._taps = kernel.shape[2:]
        flips = only_allowed(tensor_options.flips(self._taps, declared.flip))
        if problem.op == "grad-kernel":  # The output is a kernel, so kernel options apply to it.
            image_layouts = tensor_options.product(image_layouts, kernel_layouts, flips)
            kernel_layouts, flips, self._taps = [UNCHANGED], [UNCHANGED], sums.weights.shape[2:]
        is_routed = problem.op == "conv" and not allowed.isdisjoint(("channel-order", "groups"))
        self._routing = tensor_options.routings(
            problem.channels, problem.filters, problem.groups, is_routed
        )
        borders, biases = (
            only_allowed(tensor_options.borders(problem)),
            only_allowed(tensor_options.biases(problem)),
        )
        self.data_options = [borders, image_layouts, self._routing.options]
        self.weight_options = [kernel_layouts, flips, biases]

        self._borders = np.array(
            [BORDERS.index(o.convention.border or problem.border) for o in borders]
        )
        self._data, self._data_of = _distinct(
            [option.convention.input_layout for option in image_layouts],
            lambda layout: confuse(sums.data, layout),
        )
        self._outputs, self._output_of = _distinct(
            [option.convention.without("input_layout") for option in image_layouts],
            lambda convention: restore_output(convention, problem, output),
        )
        self.shape: Shape = self._outputs.shape[1:]
        self._weights = np.array(
            [confuse(sums.weights, o.convention.kernel_layout) for o in kernel_layouts]
        )
        order = np.arange(math.prod(self._taps)).reshape(1, 1, *self._taps)
        self._tap_orders = np.array([mirror(order, option.convention).ravel() for option in flips])
        bias = sums.bias if problem.bias else np.zeros(max(problem.channels, problem.filters))
        self._biases = np.array(
            [bias_added(o.convention, problem, bias) for o in biases], bias.dtype
        )

    def patches(self, geometry: Array, sides: Array, sample: Shape) -> tuple[Array, Array, Array]:
        """Return a patch, a target and an `unknown` flag for each data side.

        The target is the backend's value that the patch should produce. `unknown` is true where
        this sample cannot test the side. `geometry` has a row for each placement: its strides,
        dilations and leading pads.
        """
        placement, border, layout, routing = sides
        problem, (item, channel, *position) = self.problem, sample
        rows: Array
        writes: Array | int = channel
        if problem.op == "conv":
            rows = item * problem.channels + self._routing.reads[routing, channel]
            writes = self._routing.writes[routing, channel]
        elif problem.op == "grad-kernel":
            group = item // (problem.filters // problem.groups)
            source = group * (problem.channels // problem.groups) + channel
            rows = (np.arange(problem.batch) * problem.channels + source)[None]
        else:
            rows = (item * problem.filters + self._filters_of(channel))[None]
        pixels, unknown = self._pixels(geometry[placement], self._borders[border], position)
        plane = math.prod(self._data.shape[3:])
        starts = rows * plane + (self._data_of[layout] * self._data[0].size)[:, None]
        patches = self._data.take(starts[:, :, None] + np.maximum(pixels, 0)[:, None, :])
        patches *= (pixels >= 0)[:, None, :]
        targets = self._outputs[self._output_of[layout], item, writes, *position]
        # The sums leave out NaN and Inf, so an element that holds one cannot test a candidate.
        unknown |= np.isinf(targets) if self.sums.is_finite else ~np.isfinite(targets)
        return patches.reshape(len(targets), -1), targets, unknown

    def weight_rows(self, sides: Array, sample: Shape) -> tuple[Array, Array]:
        """Return each weight side's weights, in the order of a patch, and its bias."""
        layout, flip, bias = sides
        problem, (item, channel, *_) = self.problem, sample
        if problem.op == "conv":
            rows = self._weights[:, channel]
        elif problem.op == "grad-kernel":
            rows, channel = self._weights[:, :, item], 0
        else:
            within = channel % (problem.channels // problem.groups)
            rows = self._weights[:, self._filters_of(channel), within]
        flipped = rows.reshape(*rows.shape[:2], -1)[:, :, self._tap_orders].swapaxes(1, 2)
        return flipped[layout, flip].reshape(len(layout), -1), self._biases[bias, channel]

    def finish(self, sums: Array, biases: Array, sample: Shape) -> Array:
        """Run the candidates' sums through the epilogue, each with its own bias."""
        return np.asarray(self.sums.epilogue.at(sample).replacing({BIAS.name: biases}).value(sums))

    def _pixels(self, geometry: Array, borders: Array, position: list[int]) -> tuple[Array, Array]:
        """Return the flat index of the pixel under each weight, negative where there is none.

        Also return a mask of the data sides for which those pixels do not give the whole element.
        """
        op, rank = self.problem.op, self.problem.rank
        flat = np.zeros((len(geometry), 1), np.int64)
        unknown = np.zeros(len(geometry), bool)
        for number, (at, count) in enumerate(zip(position, self._taps, strict=True)):
            stride, dilation, before = geometry[:, number::rank].T[:, :, None]
            size, steps = self._data.shape[3 + number], np.arange(count)
            if op in ("conv", "grad-kernel"):
                window, tap = (at, steps) if op == "conv" else (steps, at)
                pixels = _look_up(window * stride + tap * dilation - before, size, borders)
            else:
                pixels, gap = np.divmod(at + before - steps * dilation, stride)
                pixels[(gap != 0) | (pixels < 0) | (pixels >= size)] = _NO_PIXEL
                # A border adds to the gradient of pixels near an edge, which is not modelled here.
                length = self.shape[2 + number]
                after = (size - 1) * stride + (count - 1) * dilation + 1 - before - length
                is_near_edge = min(at, length - 1 - at) <= np.maximum(before, after)[:, 0]
                unknown |= (borders != BORDERS.index("zeros")) & is_near_edge
            flat = (flat[:, :, None] * size + pixels[:, None, :]).reshape(len(geometry), -1)
            np.maximum(flat, _NO_PIXEL, out=flat)
        return flat, unknown

    def _filters_of(self, channel: int) -> Array:
        """Return the filters of the group that this channel of the image belongs to."""
        problem = self.problem
        count = problem.filters // problem.groups
        return channel // (problem.channels // problem.groups) * count + np.arange(count)


def _look_up(cells: Array, size: int, borders: Array) -> Array:
    """Return the pixel at each cell, where each row of cells has a border of its own."""
    reach = 1 << int(np.abs(cells).max()).bit_length()
    if reach <= _LONGEST_TABLE:
        return np.asarray(_table(size, reach)[borders[:, None], cells + reach])
    return np.asarray(_under_each_border(cells, size)[borders, np.arange(len(cells))])


@lru_cache(maxsize=512)
def _table(size: int, reach: int) -> Array:
    """Return the pixel at each position from `-reach` up to `reach`, with a row for each border."""
    return _under_each_border(np.arange(-reach, reach), size)


def _under_each_border(cells: Array, size: int) -> Array:
    pixels = np.array([pixel_at(cells, size, border) for border in BORDERS])
    return np.where(pixels == ZERO, _NO_PIXEL, pixels)


def _distinct(keys: list[K], make: Callable[[K], Array]) -> tuple[Array, Array]:
    """Return a stack with one array for each distinct key, and each key's place in it."""
    places = {key: place for place, key in enumerate(dict.fromkeys(keys))}
    return np.array([make(key) for key in places]), np.array([places[key] for key in keys])
