"""Test thousands of conventions at once, on one element of the output at a time.

The operator is bilinear, so an element is the dot product of a patch of the data, which one half
of a convention picks, and a row of weights, which the other half picks. One matrix product thus
evaluates every pairing of halves. The screen only rules conventions out: what survives it is
still checked against the whole output.
"""

import math
from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import TypeVar

import numpy as np

from conformance.diagnosis import wirings
from conformance.diagnosis.placements import Placement, convention_of
from conformance.diagnosis.wirings import PLAIN, Option
from conformance.meaning.convention import (
    CAUSES,
    Cause,
    Convention,
    bias_added,
    mirror,
    restore_output,
)
from conformance.meaning.dtypes import DTYPES, Array
from conformance.meaning.geometry import BORDERS, ZERO, pixel_at
from conformance.meaning.instance import Instance
from conformance.meaning.layouts import confuse
from conformance.meaning.problem import Shape

# Wide enough to let through any rounding that diagnosis can name, down to bfloat16's.
_ROUNDING = 2.0**-6
_BFLOAT16_EXACT = 256
_FAR_OUTSIDE = -(1 << 32)

K = TypeVar("K")


@lru_cache(maxsize=512)
def mask_of(causes: tuple[Cause, ...]) -> int:
    return sum(1 << CAUSES.index(cause) for cause in causes)


class Screen:
    """The conventions under which the kernel and the restored output have one given shape each.

    A candidate is a pair: a row of `left` (placement, border, image layout, routing) and a row of
    `right` (kernel layout, flip, bias).
    """

    def __init__(
        self,
        instance: Instance,
        output: Array,
        kernel_layouts: list[Option],
        image_layouts: list[Option],
        declared: Convention,
        scope: frozenset[Cause],
    ) -> None:
        def wanted(options: list[Option]) -> list[Option]:
            return [option for option in options if scope.issuperset(option.causes)]

        problem = self._problem = instance.problem
        sums = instance.expectation().sums
        self._is_exact, self._is_finite = sums.is_integral, sums.is_finite
        data, weights = sums.data, sums.weights
        taps = confuse(instance.operands.kernel, kernel_layouts[0].convention.kernel_layout).shape[
            2:
        ]
        flips = wanted(wirings.flips(taps, declared.flip))
        self.least_cost = len(kernel_layouts[0].causes + image_layouts[0].causes)
        if problem.op == "grad-kernel":  # The kernel is the output here, so that is what moves.
            image_layouts = _product(image_layouts, kernel_layouts, flips)
            kernel_layouts, flips, taps = [PLAIN], [PLAIN], weights.shape[2:]
        is_routed = problem.op == "conv" and not scope.isdisjoint(("channel-order", "groups"))
        self._routing = wirings.routings(
            problem.channels, problem.filters, problem.groups, is_routed
        )
        self._left_options = [
            wanted(wirings.borders(problem)),
            image_layouts,
            self._routing.options,
        ]
        self._right_options = [kernel_layouts, flips, wanted(wirings.biases(problem))]
        self._taps = taps

        self._data, self._data_of = _distinct(
            [option.convention.input_layout for option in image_layouts],
            lambda layout: confuse(data, layout),
        )
        self._outputs, self._output_of = _distinct(
            [option.convention.without("input_layout") for option in image_layouts],
            lambda convention: restore_output(convention, problem, output),
        )
        self._weights = np.array(
            [confuse(weights, o.convention.kernel_layout) for o in kernel_layouts]
        )
        order = np.arange(math.prod(taps)).reshape(1, 1, *taps)
        self._tap_orders = np.array([mirror(order, o.convention).ravel() for o in flips])
        bias = sums.bias if problem.bias else np.zeros(problem.output_channels)
        self._biases = np.array(
            [bias_added(o.convention, problem, bias) for o in self._right_options[2]]
        )
        self._borders = np.array(
            [BORDERS.index(o.convention.border or problem.border) for o in self._left_options[0]]
        )
        self.shape: Shape = self._outputs.shape[1:]
        finite = np.abs(output[np.isfinite(output)])
        self._scale = float(finite.mean()) if finite.size else 0.0
        self._is_whole = bool((np.rint(finite) == finite).all())

    def start(self, placements: list[Placement], costs: range, effort: int, sample: Shape) -> None:
        """Make the candidates that have so many causes, and test them on a first sample.

        `effort` bounds the numbers gathered, and the most complicated candidates give way to it.
        """
        self._placements = placements
        self._geometry = np.array([(*p.stride, *p.dilation, *p.before) for p in placements])
        left, left_costs, left_masks = _combine([placements, *self._left_options], costs[-1])
        right, right_costs, right_masks = _combine(self._right_options, costs[-1])
        affordable = max(effort // max(self._problem.terms, 1), 64)
        left, left_costs = left[:, :affordable], left_costs[:affordable]
        self._left, self._right = left, right
        if not (left.size and right.size):
            self._survivors = np.zeros((4, 0), int)
            return
        patches, targets, unknown = self._patches(left, sample)
        weights, biases = self._rows(right, sample)
        pairs = []
        left_ends = np.searchsorted(left_costs, np.arange(costs[-1] + 2))
        right_ends = np.searchsorted(right_costs, np.arange(costs[-1] + 2))
        for cost in range(costs[-1] + 1):
            rows = slice(left_ends[cost], left_ends[cost + 1])
            columns = slice(right_ends[max(costs[0] - cost, 0)], right_ends[costs[-1] - cost + 1])
            values = patches[rows] @ weights[columns].T + biases[columns]
            near = self._is_near(values, targets[rows, None]) | unknown[rows, None]
            lefts, rights = near.nonzero()
            pairs.append((lefts + rows.start, rights + columns.start))
        lefts, rights = (np.concatenate(side) for side in zip(*pairs, strict=True))
        self._survivors = np.array(
            [
                lefts,
                rights,
                left_costs[lefts] + right_costs[rights],
                left_masks[lefts] | right_masks[rights],
            ]
        )
        self._survivors = self._survivors[:, self._survivors[2].argsort(kind="stable")]

    def __len__(self) -> int:
        return int(self._survivors.shape[1])

    @property
    def simplest_cost(self) -> int:
        return int(self._survivors[2, 0])

    def test(self, sample: Shape) -> None:
        """Keep the candidates that also give the right value at this index of the output."""
        lefts, rights = self._survivors[:2]
        if len(lefts) > 256:  # Many share a half, which is then worked out once.
            patches, targets, unknown = self._patches(self._left, sample)
            weights, biases = self._rows(self._right, sample)
            values = (patches @ weights.T)[lefts, rights] + biases[rights]
            targets, unknown = targets[lefts], unknown[lefts]
        else:
            patches, targets, unknown = self._patches(self._left[:, lefts], sample)
            weights, biases = self._rows(self._right[:, rights], sample)
            values = (patches * weights).sum(axis=1) + biases
        self._survivors = self._survivors[:, self._is_near(values, targets) | unknown]

    def pop(self) -> tuple[Convention, int]:
        """Remove the simplest candidate, and return it with the mask of its causes."""
        left, right, _, mask = self._survivors[:, 0].tolist()
        self._survivors = self._survivors[:, 1:]
        placement, *choices = self._left[:, left].tolist() + self._right[:, right].tolist()
        sizes = self.shape[2:]
        convention = convention_of(self._placements[placement], self._problem, sizes)
        for options, choice in zip(self._left_options + self._right_options, choices, strict=True):
            convention |= options[choice].convention
        return convention, mask

    def drop_supersets(self, mask: int) -> None:
        self._survivors = self._survivors[:, self._survivors[3] & mask != mask]

    def _is_near(self, values: Array, targets: Array) -> Array:
        size, dtype = np.abs(targets), DTYPES[self._problem.dtype]
        if dtype.is_integer:
            slack = 0 if self._is_exact and dtype.highest < 2**24 else 1 + size * 2.0**-20
            period = float(dtype.highest - dtype.lowest + 1)
            wrapped = (values - targets + slack) % period <= 2 * slack
            saturated = np.abs(values.clip(dtype.lowest, dtype.highest) - targets) <= slack
            return np.asarray(wrapped | saturated | (np.abs(values) >= 2**31))
        if self._is_exact:
            slack = np.where(
                size > _BFLOAT16_EXACT, _ROUNDING * size, 0 if self._is_whole else 0.25
            )
        else:
            slack = _ROUNDING * (size + self._scale) + dtype.smallest_normal
        return np.asarray(np.abs(values - targets) <= slack)

    def _patches(self, left: Array, sample: Shape) -> tuple[Array, Array, Array]:
        """Return each left half's patch, its target, and whether this sample says nothing of it."""
        placement, border, layout, routing = left
        problem, (item, channel, *position) = self._problem, sample
        per_group = problem.channels // problem.groups
        rows: Array
        lands: Array | int = channel
        if problem.op == "conv":
            rows = item * problem.channels + self._routing.reads[routing, channel]
            lands = self._routing.lands[routing, channel]
        elif problem.op == "grad-kernel":
            source = item // (problem.filters // problem.groups) * per_group + channel
            rows = (np.arange(problem.batch) * problem.channels + source)[None]
        else:
            rows = (item * problem.filters + self._filters_of(channel))[None]
        pixels, unknown = self._pixels(self._geometry[placement], self._borders[border], position)
        plane = math.prod(self._data.shape[3:])
        starts = rows * plane + (self._data_of[layout] * self._data[0].size)[:, None]
        patches = self._data.take(starts[:, :, None] + np.maximum(pixels, 0)[:, None, :])
        patches *= (pixels >= 0)[:, None, :]
        targets = self._outputs[self._output_of[layout], item, lands, *position]
        # The sums leave out NaN and Inf, so an element that one of them reached tells nothing.
        unknown |= np.isinf(targets) if self._is_finite else ~np.isfinite(targets)
        return patches.reshape(len(targets), -1), targets, unknown

    def _pixels(self, geometry: Array, borders: Array, position: list[int]) -> tuple[Array, Array]:
        """Return the flat index of the pixel under each weight, negative where there is none."""
        problem, rank = self._problem, self._problem.rank
        flat = np.zeros((len(geometry), 1), np.int64)
        unknown = np.zeros(len(geometry), bool)
        for number, (at, count) in enumerate(zip(position, self._taps, strict=True)):
            stride, dilation, before = geometry[:, number::rank].T[:, :, None]
            size, steps = self._data.shape[3 + number], np.arange(count)
            if problem.op in ("conv", "grad-kernel"):
                window, tap = (at, steps) if problem.op == "conv" else (steps, at)
                cells = window * stride + tap * dilation - before
                reach = 1 << int(np.abs(cells).max()).bit_length()
                pixels = _border_tables(size, reach)[borders[:, None], cells + reach]
            else:
                pixels, gap = np.divmod(at + before - steps * dilation, stride)
                pixels[(gap != 0) | (pixels < 0) | (pixels >= size)] = _FAR_OUTSIDE
                # A border adds to the gradient of pixels near an edge, which is not followed here.
                after = (
                    (size - 1) * stride
                    + (count - 1) * dilation
                    + 1
                    - before
                    - self.shape[2 + number]
                )
                edge = min(at, self.shape[2 + number] - 1 - at)
                unknown |= (borders > 0) & (edge <= np.maximum(before, after)[:, 0])
            flat = (flat[:, :, None] * size + pixels[:, None, :]).reshape(len(geometry), -1)
            np.maximum(flat, _FAR_OUTSIDE, out=flat)
        return flat, unknown

    def _rows(self, right: Array, sample: Shape) -> tuple[Array, Array]:
        """Return each right half's weights, in the order of a patch, and its bias."""
        layout, flip, bias = right
        problem, (item, channel, *_) = self._problem, sample
        if problem.op == "conv":
            rows = self._weights[:, channel]
        elif problem.op == "grad-kernel":
            rows, channel = self._weights[:, :, item], 0
        else:
            within = channel % (problem.channels // problem.groups)
            rows = self._weights[:, self._filters_of(channel), within]
        flipped = rows.reshape(*rows.shape[:2], -1)[:, :, self._tap_orders].swapaxes(1, 2)
        return flipped[layout, flip].reshape(len(layout), -1), self._biases[bias, channel].astype(
            rows.dtype
        )

    def _filters_of(self, channel: int) -> Array:
        problem = self._problem
        count = problem.filters // problem.groups
        return channel // (problem.channels // problem.groups) * count + np.arange(count)


@lru_cache(maxsize=512)
def _border_tables(size: int, reach: int) -> Array:
    tables = np.array([pixel_at(np.arange(-reach, reach), size, border) for border in BORDERS])
    return np.where(tables == ZERO, _FAR_OUTSIDE, tables)


def _distinct(keys: list[K], make: Callable[[K], Array]) -> tuple[Array, Array]:
    """Return a stack with one array for each distinct key, and each key's place in it."""
    places = {key: place for place, key in enumerate(dict.fromkeys(keys))}
    return np.array([make(key) for key in places]), np.array([places[key] for key in keys])


def _product(*factors: list[Option]) -> list[Option]:
    options = [PLAIN]
    for factor in factors:
        options = [
            Option(a.causes + b.causes, a.convention | b.convention)
            for a in options
            for b in factor
        ]
    return options


def _combine(
    factors: Sequence[Sequence[Option | Placement]], most: int
) -> tuple[Array, Array, Array]:
    """Return every choice of one option from each factor with at most so many causes in all.

    The choices are columns, sorted by their number of causes, which is returned with their masks.
    """
    return _combine_masks(
        tuple([tuple([mask_of(o.causes) for o in factor]) for factor in factors]), most
    )


@lru_cache(maxsize=2048)
def _combine_masks(factors: tuple[tuple[int, ...], ...], most: int) -> tuple[Array, Array, Array]:
    choices, costs, masks = np.zeros((0, 1), int), np.zeros(1, int), np.zeros(1, int)
    for factor in factors:
        totals = costs[:, None] + np.array([mask.bit_count() for mask in factor])
        earlier, own = (totals <= most).nonzero()
        choices = np.vstack([choices[:, earlier], own])
        costs, masks = totals[earlier, own], masks[earlier] | np.array(factor)[own]
    order = costs.argsort(kind="stable")
    return choices[:, order], costs[order], masks[order]
