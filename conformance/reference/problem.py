"""A problem is everything about one call except its numbers."""

import math
from typing import Literal, get_args

from msgspec import Struct

from conformance.reference.dtypes import DTypeName
from conformance.reference.geometry import Axis, Border, Pad, PaddingWord

Op = Literal["conv", "conv-transpose", "grad-input", "grad-kernel"]
OPS: tuple[Op, ...] = get_args(Op)

Memory = Literal["contiguous", "channels-last", "strided", "reversed", "cropped"]
MEMORY_ORDERS: tuple[Memory, ...] = get_args(Memory)

Shape = tuple[int, ...]

AXIS_NAMES = {1: ("length",), 2: ("height", "width"), 3: ("depth", "height", "width")}
LINE_NAMES = {1: ("position",), 2: ("row", "column"), 3: ("slice", "row", "column")}
_SIDES = ("in front", "behind"), ("above", "below"), ("on the left", "on the right")
SIDE_NAMES = {1: (("at the start", "at the end"),), 2: _SIDES[1:], 3: _SIDES}


class Problem(Struct, frozen=True, omit_defaults=True, gc=False):
    """One linear map between an image and its windows, and the operator that is asked of it.

    `channels` is on the image's side and `filters` on the windows' side, so a transposed
    convolution has `filters` input channels. The kernel is then laid out alike for every `op`.
    """

    batch: int
    channels: int
    filters: int
    axes: tuple[Axis, ...]
    groups: int = 1
    op: Op = "conv"
    padding: PaddingWord | None = None
    """The word that the case used for its padding, if any. `axes` holds the resulting pads."""
    border: Border = "zeros"
    dtype: DTypeName = "float32"
    """The input's dtype. `tensors.py` gives the dtype of every other tensor."""
    memory: Memory = "contiguous"
    bias: bool = False
    output_dtype: DTypeName | None = None
    """Set only where the output's dtype is not the input's."""

    @property
    def rank(self) -> int:
        return len(self.axes)

    @property
    def is_transposed(self) -> bool:
        return self.op == "conv-transpose"

    @property
    def is_gradient(self) -> bool:
        return self.op in ("grad-input", "grad-kernel")

    @property
    def is_valid(self) -> bool:
        return all(axis.is_valid for axis in self.axes)

    @property
    def strides(self) -> Shape:
        return tuple([axis.stride for axis in self.axes])

    @property
    def dilations(self) -> Shape:
        return tuple([axis.dilation for axis in self.axes])

    @property
    def pads(self) -> tuple[Pad, ...]:
        return tuple([(axis.before, axis.after) for axis in self.axes])

    @property
    def output_padding(self) -> Shape:
        return tuple([axis.remainder if self.is_transposed else 0 for axis in self.axes])

    @property
    def requested_output_padding(self) -> Shape:
        """The output padding that the case asked for, without what `same` adds by itself."""
        if not (self.is_transposed and self.padding in ("same", "same-lower")):
            return self.output_padding
        return tuple([axis.size - axis.windows * axis.stride for axis in self.axes])

    @property
    def image_shape(self) -> Shape:
        return (self.batch, self.channels, *[axis.size for axis in self.axes])

    @property
    def windows_shape(self) -> Shape:
        return (self.batch, self.filters, *[axis.windows for axis in self.axes])

    @property
    def kernel_shape(self) -> Shape:
        return (self.filters, self.channels // self.groups, *[axis.kernel for axis in self.axes])

    @property
    def input_shape(self) -> Shape:
        return self.windows_shape if self.is_transposed else self.image_shape

    @property
    def output_shape(self) -> Shape:
        if self.op == "conv":
            return self.windows_shape
        return self.kernel_shape if self.op == "grad-kernel" else self.image_shape

    @property
    def output_channels(self) -> int:
        return self.channels if self.is_transposed else self.filters

    @property
    def taps(self) -> int:
        return math.prod([axis.kernel for axis in self.axes])

    @property
    def parameters(self) -> int:
        return math.prod(self.kernel_shape) + self.bias * self.output_channels

    @property
    def products(self) -> int:
        """The number of multiplications that the map takes, in either direction."""
        return math.prod(self.windows_shape) * (self.channels // self.groups) * self.taps

    @property
    def terms(self) -> int:
        """An upper bound on the number of products that are summed into one output."""
        if self.op == "conv":
            return self.channels // self.groups * self.taps
        if self.op == "grad-kernel":
            return self.batch * math.prod([axis.windows for axis in self.axes])
        return self.filters // self.groups * self.taps * self.copies

    @property
    def copies(self) -> int:
        """An upper bound on how many times the padded image holds one pixel, for `grad-input`.

        A border other than zeros copies pixels, and the gradients of all copies are added up. For
        every other problem this is 1.
        """
        if self.op != "grad-input" or self.border == "zeros":
            return 1
        return math.prod(max(before, 0) + max(after, 0) + 1 for before, after in self.pads)
