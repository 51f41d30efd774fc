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
    interleaved_order,
    restore_output,
)
from conformance.reference.dtypes import Array
from conformance.reference.geometry import BORDERS, UNIT_AXIS
from conformance.reference.layouts import KERNEL_LAYOUTS, Layout, applies, confuse
from conformance.reference.problem import Problem, Shape


class Option(NamedTuple):
    """One choice for one part of a candidate, with the causes that the choice counts as."""

    causes: tuple[Cause, ...]
    convention: Convention


UNCHANGED = Option((), REFERENCE)

_NHWC_CONFUSIONS: tuple[Layout, ...] = ("read-as-nhwc", "stored-as-nhwc")


def borders(problem: Problem) -> list[Option]:
    """Return the options for the border. A transposed convolution has no other."""
    others = [] if problem.is_transposed else [b for b in BORDERS if b != problem.border]
    return [UNCHANGED, *[Option(("border",), Convention(border=border)) for border in others]]


def biases(problem: Problem) -> list[Option]:
    """Return the options for the bias: missing, repeated, negated or misindexed."""
    if not problem.bias:
        return [UNCHANGED]
    # A bias that is added inside a loop is repeated as many times as the loop runs.
    loops = problem.channels // problem.groups, problem.taps, problem.terms, problem.groups
    orders = ("reversed", "first-group", "first-channel") if problem.output_channels > 1 else ()
    ways = dict.fromkeys((0, 2, -1, *loops, problem.axes[0].kernel, max(problem.batch, 1), *orders))
    return [UNCHANGED, *[Option(("bias",), Convention(bias=way)) for way in ways if way != 1]]


@lru_cache(maxsize=1024)
def flips(taps: Shape, declared: bool | tuple[int, ...]) -> list[Option]:
    """Return the options for mirroring a kernel of this spatial shape.

    A declared flip does not count towards the most causes that one diagnosis may combine.
    """
    rank = len(taps)
    subsets = [
        axes
        for count in range(1, rank)
        for axes in itertools.combinations(range(rank), count)
        if all(taps[axis] > 1 for axis in axes)
    ]
    ways: list[bool | tuple[int, ...]] = [True, *subsets] if max(taps) > 1 else []
    options = [UNCHANGED]
    for way in ways:
        cause: Cause = "flip" if way is True else "flip-axis"
        options.append(Option(() if way == declared else (cause,), Convention(flip=way)))
    return options


@lru_cache(maxsize=4096)
def kernel_layouts(shape: Shape) -> dict[Shape, list[Option]]:
    """Return the layouts that move some weight, by the shape that they give the kernel."""
    by_shape: dict[Shape, list[Option]] = {shape: [UNCHANGED]}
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
    inputs = [None, *(_effective(_NHWC_CONFUSIONS, _simplified(image)) if image else ())]
    outputs = [None, *(() if keeps_output else _effective(_NHWC_CONFUSIONS, _simplified(output)))]
    whole: list[Layout] = [] if keeps_output else ["nhwc", "hw-swapped"][: len(output) - 2]  # type: ignore[assignment]
    by_shape: dict[Shape, list[Option]] = {}
    for given, returned in itertools.product(inputs, [*outputs, *whole]):
        if given and returned and (given == returned or returned == "hw-swapped"):
            continue
        shape = confuse(np.broadcast_to(0, output), returned).shape if returned in whole else output
        option = Option(("input-layout",), Convention(input_layout=given, output_layout=returned))
        by_shape.setdefault(shape, []).append(option if given or returned else UNCHANGED)
    return by_shape


def product(*option_lists: list[Option]) -> list[Option]:
    """Return every combination of one option from each list."""
    options = [UNCHANGED]
    for choices in option_lists:
        options = [
            Option(a.causes + b.causes, a.convention | b.convention)
            for a in options
            for b in choices
        ]
    return options


def reroutings(groups: int) -> list[Option]:
    """Return every wrong order of channels, and every wrong way to assign them to groups."""
    orders = [
        Option(("channel-order",), Convention(channel_order=o)) for o in get_args(ChannelOrder)
    ]
    groupings = [Option(("groups",), Convention(interleaved=way)) for way in get_args(Grouping)]
    return [*orders, *groupings, *product(orders[:1], groupings)] if groups > 1 else orders


class Routing(NamedTuple):
    """For each option, the input channels that each filter reads, and the channel it writes."""

    options: list[Option]
    reads: Array
    """Input channels, with the shape (options, filters, channels per group)."""
    writes: Array
    """Output channels, with the shape (options, filters)."""


@lru_cache(maxsize=1024)
def routings(channels: int, filters: int, groups: int, is_varied: bool) -> Routing:
    """Return the reference's routing of channels and, if `is_varied`, the wrong ones.

    An option is left out if it has the effect of the reference, or of an earlier option with the
    same causes.
    """
    problem = Problem(1, channels, filters, (UNIT_AXIS,), groups)
    numbers = np.arange(filters)
    distinct: dict[tuple[object, ...], tuple[Option, Array, Array]] = {}
    for option in [UNCHANGED, *(reroutings(groups) if is_varied else [])]:
        convention = option.convention
        moves_filters = convention.interleaved in ("filters", "both")
        places = np.argsort(interleaved_order(filters, groups)) if moves_filters else numbers
        reads = channels_read(convention, problem).reshape(groups, -1)[
            places // (filters // groups)
        ]
        writes = restore_output(convention, problem, numbers.reshape(1, -1, 1)).ravel()[places]
        effect = reads.tobytes(), writes.tobytes()
        if ((), *effect) not in distinct:
            distinct.setdefault((option.causes, *effect), (option, reads, writes))
    options, all_reads, all_writes = zip(*distinct.values(), strict=True)
    return Routing(list(options), np.stack(all_reads), np.stack(all_writes))


def _simplified(shape: Shape) -> Shape:
    """Return a small stand-in for a shape, so that a layout is cheap to try on it.

    Axes of length 1 stay so, and neighbouring longer axes get unequal lengths.
    """
    return tuple([1 if length == 1 else 2 + axis % 2 for axis, length in enumerate(shape)])


@lru_cache(maxsize=256)
def _effective(layouts: tuple[Layout, ...], shape: Shape) -> list[Layout]:
    """Return the layouts that change a tensor of this shape."""
    numbers = np.arange(np.prod(shape)).reshape(shape)
    return [
        layout
        for layout in layouts
        if applies(layout, len(shape) - 2) and not np.array_equal(confuse(numbers, layout), numbers)
    ]
