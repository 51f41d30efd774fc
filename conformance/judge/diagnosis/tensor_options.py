"""The ways in which a backend may have mixed up its tensors, for a problem of a given shape."""

import itertools
from functools import lru_cache
from typing import NamedTuple, get_args

import numpy as np

from conformance.reference.convention import (
    REFERENCE,
    Cause,
    ChannelOrder,
    Convention,
    Grouping,
    channels_read,
    restore_output,
)
from conformance.reference.dtypes import Array
from conformance.reference.geometry import BORDERS, Axis
from conformance.reference.layouts import KERNEL_LAYOUTS, Layout, applies, confuse
from conformance.reference.problem import Problem, Shape


class Option(NamedTuple):
    causes: tuple[Cause, ...]
    convention: Convention


PLAIN = Option((), REFERENCE)

_SHUFFLES: tuple[Layout, ...] = ("read-as-nhwc", "stored-as-nhwc")


def borders(problem: Problem) -> list[Option]:
    others = [] if problem.is_transposed else [b for b in BORDERS if b != problem.border]
    return [PLAIN, *[Option(("border",), Convention(border=border)) for border in others]]


def biases(problem: Problem) -> list[Option]:
    if not problem.bias:
        return [PLAIN]
    # It may be added inside the loop over any of these.
    loops = problem.channels // problem.groups, problem.taps, problem.terms, problem.groups
    orders = ("reversed", "first-group", "first-channel") if problem.output_channels > 1 else ()
    ways = dict.fromkeys((0, 2, -1, *loops, problem.axes[0].kernel, max(problem.batch, 1), *orders))
    return [PLAIN, *[Option(("bias",), Convention(bias=way)) for way in ways if way != 1]]


@lru_cache(maxsize=1024)
def flips(taps: Shape, declared: bool | tuple[int, ...]) -> list[Option]:
    """A declared flip is taken for granted, so that it leaves room for three more causes."""
    rank = len(taps)
    subsets = [
        axes
        for count in range(1, rank)
        for axes in itertools.combinations(range(rank), count)
        if all(taps[axis] > 1 for axis in axes)
    ]
    ways: list[bool | tuple[int, ...]] = [True, *subsets] if max(taps) > 1 else []
    options = [PLAIN]
    for way in ways:
        cause: Cause = "flip" if way is True else "flip-axis"
        options.append(Option(() if way == declared else (cause,), Convention(flip=way)))
    return options


@lru_cache(maxsize=4096)
def kernel_layouts(shape: Shape) -> dict[Shape, list[Option]]:
    """Return the layouts that move some weight, by the shape that they give the kernel."""
    by_shape: dict[Shape, list[Option]] = {shape: [PLAIN]}
    for layout in _effective(KERNEL_LAYOUTS, _simplified(shape)):
        confused = confuse(np.broadcast_to(0, shape), layout).shape if "swap" in layout else shape
        option = Option(("kernel-layout",), Convention(kernel_layout=layout))
        by_shape.setdefault(confused, []).append(option)
    return by_shape


def image_layouts(problem: Problem, output: Shape) -> dict[Shape, list[Option]]:
    """Return the layouts of input and output, by the shape that the output had before them."""
    input_shape = () if problem.op == "grad-input" else problem.input_shape
    return _image_layouts(input_shape, output, problem.op == "grad-kernel")


@lru_cache(maxsize=4096)
def _image_layouts(image: Shape, output: Shape, keeps_output: bool) -> dict[Shape, list[Option]]:
    inputs = [None, *(_effective(_SHUFFLES, _simplified(image)) if image else ())]
    outputs = [None, *(() if keeps_output else _effective(_SHUFFLES, _simplified(output)))]
    whole: list[Layout] = [] if keeps_output else ["nhwc", "hw-swapped"][: len(output) - 2]  # type: ignore[assignment]
    by_shape: dict[Shape, list[Option]] = {}
    for given, returned in itertools.product(inputs, [*outputs, *whole]):
        if given and returned and (given == returned or returned == "hw-swapped"):
            continue
        shape = confuse(np.broadcast_to(0, output), returned).shape if returned in whole else output
        option = Option(("input-layout",), Convention(input_layout=given, output_layout=returned))
        by_shape.setdefault(shape, []).append(option if given or returned else PLAIN)
    return by_shape


def product(*factors: list[Option]) -> list[Option]:
    options = [PLAIN]
    for factor in factors:
        options = [
            Option(a.causes + b.causes, a.convention | b.convention)
            for a in options
            for b in factor
        ]
    return options


def reroutings(groups: int) -> list[Option]:
    orders = [
        Option(("channel-order",), Convention(channel_order=o)) for o in get_args(ChannelOrder)
    ]
    dealings = [Option(("groups",), Convention(interleaved=way)) for way in get_args(Grouping)]
    return [*orders, *dealings, *product(orders[:1], dealings)] if groups > 1 else orders


class Routing(NamedTuple):
    """Which channels each filter reads, and in which channel of the output it lands."""

    options: list[Option]
    reads: Array
    """Options by filters by channels of a group."""
    lands: Array
    """Options by filters."""


@lru_cache(maxsize=1024)
def routings(channels: int, filters: int, groups: int, is_varied: bool) -> Routing:
    problem = Problem(1, channels, filters, (Axis.forward(1, 1, 1, 1, "valid"),), groups)
    numbers = np.arange(filters)
    distinct: dict[tuple[object, ...], tuple[Option, Array, Array]] = {}
    for option in [PLAIN, *(reroutings(groups) if is_varied else [])]:
        convention = option.convention
        moves_filters = convention.interleaved in ("filters", "both")
        places = numbers.reshape(groups, -1).T.ravel() if moves_filters else numbers
        reads = channels_read(convention, problem).reshape(groups, -1)[
            places // (filters // groups)
        ]
        lands = restore_output(convention, problem, numbers.reshape(1, -1, 1)).ravel()[places]
        effect = reads.tobytes(), lands.tobytes()
        if ((), *effect) not in distinct:
            distinct.setdefault((option.causes, *effect), (option, reads, lands))
    options, all_reads, all_lands = zip(*distinct.values(), strict=True)
    return Routing(list(options), np.stack(all_reads), np.stack(all_lands))


def _simplified(shape: Shape) -> Shape:
    """Return a small shape that the same layouts leave alone."""
    return tuple([1 if length == 1 else 2 + axis % 2 for axis, length in enumerate(shape)])


@lru_cache(maxsize=256)
def _effective(layouts: tuple[Layout, ...], shape: Shape) -> list[Layout]:
    numbers = np.arange(np.prod(shape)).reshape(shape)
    return [
        layout
        for layout in layouts
        if applies(layout, len(shape) - 2) and not np.array_equal(confuse(numbers, layout), numbers)
    ]
