"""Cut the tensors of one call down to boxes around its worst error."""

import math
from collections.abc import Iterator

from conformance.reference.dtypes import Array
from conformance.reference.problem import Problem, Shape
from conformance.results.pictures import Box

LONGEST_SIDE = 32
# Three whole planes fit, so that a colour image keeps all its channels.
_MOST_VALUES = 3 * LONGEST_SIDE**2
_MOST_CHANNELS = 16

Span = tuple[int, int]
"""The first index of a box along one axis, and its length."""


class Cropper:
    """Chooses one range of batch items, channels and filters, and cuts every tensor to it.

    Each filter in the range therefore has its kernel, and the input channels that it reads.
    """

    def __init__(self, problem: Problem, focus: Shape) -> None:
        """`focus` is an index into the output."""
        self._problem = problem
        focus = focus or (0,) * (problem.rank + 2)
        self._shapes = {
            "image": problem.image_shape,
            "windows": problem.windows_shape,
            "kernel": problem.kernel_shape,
        }
        sizes = zip(focus[2:], problem.output_shape[2:], strict=True)
        self._place = [(index + 0.5) / max(size, 1) for index, size in sizes]
        self._leading = next(filter(self._fits, _leading_spans(problem, focus)))

    def cut(self, array: Array, space: str) -> Box:
        """`space` names the tensor's axes: `image`, `windows`, `kernel` or `per-channel`."""
        if space == "per-channel":
            spans = [self._leading[space_of_output(self._problem)][1]]
        else:
            # A kernel is cut around its centre, so that the box can be turned 180°.
            is_centred = space == "kernel" and self._problem.op != "grad-kernel"
            place = [0.5] * len(self._place) if is_centred else self._place
            spans = [*self._leading[space], *_spatial_spans(array.shape[2:], place)]
        # An output of the wrong shape may be smaller than the range.
        spans = [
            _around(a + n // 2, n, size) for (a, n), size in zip(spans, array.shape, strict=True)
        ]
        values = array[*[slice(start, start + length) for start, length in spans]].astype("<f8")
        start, size = zip(*spans, strict=True)
        if ((small := values.astype("i1")) == values).all():
            return Box(array.shape, start, size, "int8", small.tobytes())
        if ((single := values.astype("<f4")) == values).all(where=values == values):
            return Box(array.shape, start, size, "float32", single.tobytes())
        return Box(array.shape, start, size, "float64", values.tobytes())

    def _fits(self, leading: dict[str, tuple[Span, Span]]) -> bool:
        def count(space: str) -> int:
            spans = [*leading[space], *_spatial_spans(self._shapes[space][2:], self._place)]
            return math.prod(length for _, length in spans)

        return max(map(count, leading)) <= _MOST_VALUES


def space_of_input(problem: Problem) -> str:
    return "windows" if problem.is_transposed else "image"


def space_of_output(problem: Problem) -> str:
    return {"conv": "windows", "grad-kernel": "kernel"}.get(problem.op, "image")


def _leading_spans(problem: Problem, focus: Shape) -> Iterator[dict[str, tuple[Span, Span]]]:
    """Yield ranges of the first two axes of each space, from the widest to a single plane."""
    channels, filters = problem.channels // problem.groups, problem.filters // problem.groups
    item, channel, filter_ = focus[0], 0, 0
    if problem.op == "conv":
        group, filter_ = divmod(focus[1], filters)
    elif problem.op == "grad-kernel":
        item, channel, (group, filter_) = 0, focus[1], divmod(focus[0], filters)
    else:
        group, channel = divmod(focus[1], channels)
    for most, most_items in (_MOST_CHANNELS, 4), (8, 2), (8, 1), (4, 1), (3, 1), (1, 1):
        items = _around(item, most_items, problem.batch)
        members, own_filters = _around(channel, most, channels), _around(filter_, most, filters)
        # Several groups can be kept only if they are whole.
        first, count = _around(group, max(most // max(channels, filters), 1), problem.groups)
        all_filters = first * filters + own_filters[0], count * own_filters[1]
        yield {
            "image": (items, (first * channels + members[0], count * members[1])),
            "windows": (items, all_filters),
            "kernel": (all_filters, members),
        }


def _spatial_spans(sizes: Shape, place: list[float]) -> list[Span]:
    """`place` is the middle of the box, as a fraction of each axis."""
    longest = [LONGEST_SIDE] * len(sizes)
    if len(sizes) == 3:
        plane = math.prod(min(size, LONGEST_SIDE) for size in sizes[1:])
        longest[0] = max(math.isqrt(_MOST_VALUES // max(plane, 1)), 1)
    return [
        _around(int(fraction * size), length, size)
        for fraction, length, size in zip(place, longest, sizes, strict=True)
    ]


def _around(middle: int, length: int, size: int) -> Span:
    length = min(length, size)
    return min(max(middle - length // 2, 0), size - length), length
