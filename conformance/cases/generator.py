"""Draw random cases, biased to the corners where defects are common.

The fuzzer and the Hypothesis strategies share this generator.
"""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any, get_args

from conformance.cases.case import DEFAULT_FILL, Fill
from conformance.cases.parameters import AxisParameters, CaseParameters
from conformance.cases.schema import Edit
from conformance.reference.dtypes import DTYPES, DType
from conformance.reference.geometry import BORDERS, PaddingWord, span_of
from conformance.reference.problem import MEMORY_ORDERS, OPS

Choose = Callable[[Sequence[Any]], Any]
"""Picks one item. Callers list the simplest item first, since Hypothesis shrinks towards it."""
Swarm = Mapping[str, Any]
"""One setting for each knob, as in swarm testing.

Turning some features off for a few cases lets faults in the other features show.
"""

KNOBS: dict[str, dict[Any, float]] = {
    "op": dict.fromkeys(OPS, 1) | {"conv": 12},
    "rank": {2: 14, 1: 2, 3: 1},
    "dtype": dict.fromkeys(DTYPES, 1) | {"float32": 14, "float64": 4, "float16": 3, "bfloat16": 3},
    "memory": dict.fromkeys(MEMORY_ORDERS, 1) | {"contiguous": 5, "channels-last": 4},
    "border": dict.fromkeys(BORDERS, 1) | {"zeros": 6},
    "padding": {"none": 2, "even": 4, "uneven": 2, "wide": 1, "word": 2},
    "stride": {False: 3, True: 2, "one-axis": 2},
    "dilation": {False: 4, True: 2, "one-axis": 1},
    "groups": {False: 5, True: 2},
    "batch": {False: 4, True: 1},
    "bias": {False: 1, True: 1},
    "channels": {"one": 3, "few": 8, "blocks": 2},
    "extent": {"small": 20, "blocks": 2, "large-kernel": 1, "tiny-image": 1},
    "square": {False: 3, True: 1},
    "values": {"integers": 20, "large-integers": 1, "real": 3, "scaled": 1, "non-finite": 1},
    "oddity": {"none": 40, "invalid": 1, "empty": 1, "repeated": 1},
}
"""The settings of each knob, with their relative frequencies."""

# Sizes at and around the usual SIMD widths and tile sizes.
_BLOCKS = (4, 5, 7, 8, 9, 12, 15, 16, 17, 24, 31, 32, 33, 48, 63, 64, 65)
_MOST_PRODUCTS = 1 << 19
_MOST_PLANES = 1 << 10


def draw(choose: Choose, swarm: Swarm) -> CaseParameters:
    """Draw one case within the swarm's settings, making every random choice with `choose`."""
    op, dtype = swarm["op"], DTYPES[swarm["dtype"]]
    if dtype.is_integer and op != "conv":
        dtype = DTYPES["float32"]
    word = choose(get_args(PaddingWord)) if swarm["padding"] == "word" else None
    axes = _axes(choose, swarm, word)
    counts = {"one": (1,), "few": (1, 2, 3, 4), "blocks": (1, 2, *_BLOCKS)}[swarm["channels"]]
    inputs, outputs, groups = choose(counts), choose(counts), 1
    if swarm["groups"]:
        groups = choose((2, 3, 4, *counts[4:]))
        inputs = choose((1, inputs))
    batch = choose((2, 2, 3, 1, 4, 2, 5, 16, 17)) if swarm["batch"] else 1
    work = math.prod([axis.kernel * (axis.size + axis.before + axis.after) for axis in axes])
    counted = [batch, groups, inputs, outputs]
    while (planes := math.prod(counted)) > 1 and (
        planes > _MOST_PLANES or planes * work > _MOST_PRODUCTS
    ):
        largest = counted.index(max(counted))
        counted[largest] = max(counted[largest] // 4, 1)
    image, kernel = _fills(choose, swarm["values"], dtype)
    return CaseParameters(
        tuple(axes),
        batch=0 if swarm["oddity"] == "empty" else counted[0],
        groups=counted[1],
        inputs=counted[2],
        outputs=counted[3],
        op=op,
        padding=word,
        border="zeros" if op == "conv-transpose" else swarm["border"],
        dtype=dtype.name,
        memory=swarm["memory"],
        bias=swarm["bias"] and not op.startswith("grad"),
        input=image,
        kernel=kernel,
        calls=3 if swarm["oddity"] == "repeated" else 1,
    )


def _axes(choose: Choose, swarm: Swarm, word: PaddingWord | None) -> list[AxisParameters]:
    rank = swarm["rank"]
    if swarm["square"]:
        return [_draw_axis(choose, swarm, word, is_last=False)] * rank
    # Code that checks one axis for a fast path goes wrong when only the other is special.
    only = {
        knob: choose(range(rank)) for knob in ("stride", "dilation") if swarm[knob] == "one-axis"
    }
    axes = []
    for index in range(rank):
        switches = {knob: chosen == index for knob, chosen in only.items()}
        axes.append(_draw_axis(choose, {**swarm, **switches}, word, is_last=index == rank - 1))
    return axes


def _draw_axis(
    choose: Choose, swarm: Swarm, word: PaddingWord | None, is_last: bool
) -> AxisParameters:
    is_flat = swarm["rank"] < 3
    is_large = swarm["extent"] in ("large-kernel", "tiny-image") and is_flat
    usual_kernels = (1, 2, 3, 3, 1, 2, 3, 4, 5, 7) if is_flat else (1, 2, 3, 3, 1)
    kernel = choose((7, 8, 11, 12, 13, 16, 1) if is_large else usual_kernels)
    stride = choose((1, 2, 2, 3, 4, kernel + 1)) if swarm["stride"] else 1
    dilations = (1, 2, 2, 3, 5 if is_flat and not is_large else 1)
    dilation = choose(dilations) if swarm["dilation"] else 1
    span, style = span_of(kernel, dilation), swarm["padding"]
    before = after = 0
    if style in ("even", "uneven"):
        widths: Sequence[int] = (0, 1, span // 2, 1, 2, span - 1, span)
        before = choose(widths)
        after = before if style == "even" else choose(widths)
    elif style == "wide":
        widths = (0, span, span + 1, 9, 17)[: 5 if is_flat else 3]
        before = choose(widths)
        after = choose((before, *widths))
    if swarm["extent"] == "tiny-image" and style != "none" and swarm["op"] != "conv-transpose":
        # Padding that is much wider than the image, and just enough to make the problem valid.
        size, before = choose((2, 1, 3, 4)), choose((span // 2, span - 1))
        return AxisParameters(size, kernel, stride, dilation, before, max(span - 1 - before, 0))
    # Draw the output's size and derive the input's. Outputs of size 1 or 2 are corner cases that
    # random input sizes rarely give.
    is_blocked = swarm["extent"] == "blocks" and (is_flat or is_last)
    windows = choose((1, *_BLOCKS) if is_blocked else (1, 2, 1, 3, 2, 4, 5, 7))
    if swarm["op"] == "conv-transpose":
        extension = choose(range(max(stride, dilation)))
        if swarm["oddity"] != "invalid":
            windows = max(windows, 1 - (span - before - after - 1) // stride)
        output_padding = choose((0, extension))
        return AxisParameters(windows, kernel, stride, dilation, before, after, output_padding)
    if swarm["oddity"] == "invalid":
        windows = choose((0, windows, -1))
    covered = before + after if word in (None, "valid") else span - 1
    size = (windows - 1) * stride + span - covered + choose(range(stride))
    return AxisParameters(max(size, 1), kernel, stride, dilation, before, after)


def _fills(choose: Choose, values: str, dtype: DType) -> tuple[Fill, Fill]:
    if values == "integers":
        return DEFAULT_FILL, DEFAULT_FILL
    if values == "large-integers":
        pair = Fill("large-integers"), DEFAULT_FILL
        return pair if choose((True, False)) else pair[::-1]
    if dtype.is_integer:
        image = Fill(choose(("integers", "range")))
        return image, Fill("uniform", scale=choose((1.0, 0.25, 3.0, 300.0)))
    if values == "real":
        names = ("uniform", "positive", "wide", "integers")
        return Fill(choose(names)), Fill(choose(names[:3]))
    if values == "scaled":
        reach = int(math.log10(dtype.highest)) // 2
        scales = [10.0**power for power in (0, -reach, reach - 1, -reach // 2, reach // 2)]
        return Fill("uniform", scale=choose(scales)), Fill("uniform", scale=choose(scales))
    at = [choose(range(7)) for _ in range(5)]
    non_finite = Fill(edits=(Edit(at=at, value=choose((math.nan, math.inf, -math.inf))),))
    return (non_finite, DEFAULT_FILL) if choose((True, True, False)) else (DEFAULT_FILL, non_finite)
