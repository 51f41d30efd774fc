"""A convention is a value that says how a backend's convolution departs from the reference.

Declarations, diagnosis, `probe` and `port` all use these values. This module applies a convention
to a problem, its operands and its output. `tolerance.py` applies it to the arithmetic.
"""

from typing import Any, Literal, get_args

import numpy as np
from msgspec import Struct
from msgspec.structs import astuple, replace

from conformance.reference.dtypes import Array
from conformance.reference.geometry import Axis, Border, Pad, SameRule, same_pads, span_of
from conformance.reference.layouts import Layout, confuse, restore
from conformance.reference.precision import Precision, narrow
from conformance.reference.problem import Problem
from conformance.reference.tensors import BIAS, ROLES, Operands

Cause = Literal[
    "flip", "flip-axis", "kernel-layout", "input-layout", "padding", "shape-rounding", "stride",
    "dilation", "border", "channel-order", "groups", "bias", "overflow", "rounding", "precision",
    "non-finite", "out-of-bounds", "unwritten-output", "reads-output", "alignment",
    "nondeterminism",
]  # fmt: skip
ALL_CAUSES: tuple[Cause, ...] = get_args(Cause)
CAUSES = ALL_CAUSES[: ALL_CAUSES.index("out-of-bounds")]
"""The causes that a convention can have. The rest are faults of memory and of threads."""

ChannelOrder = Literal["inputs-reversed", "reversed-in-groups", "outputs-reversed", "both-reversed"]
Grouping = Literal["inputs", "filters", "both", "outputs", "first-only"]
"""Which channels go to group `c % groups`, where the reference cuts them into blocks."""
BiasOrder = Literal["reversed", "first-group", "first-channel"]
Rounding = Literal["nearest", "truncate", "floor", "ceil", "add-half"]
NonFinite = Literal[
    "operands-zeroed", "outputs-zeroed", "clamped", "through-holes", "nan-for-inf", "inf-for-nan",
    "spread",
]  # fmt: skip
Accumulator = Literal["float64", "float32", "float16", "bfloat16"]
Algorithm = Literal["direct", "fft", "winograd"]


class Convention(
    Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True, cache_hash=True
):
    """How a backend departs from the reference. Each field defaults to the reference's behaviour.

    `a | b` combines two conventions, and `b` wins where both change a field.
    """

    flip: bool | tuple[int, ...] = False
    """True turns the kernel 180 degrees; a tuple mirrors those spatial axes alone."""
    kernel_layout: Layout | None = None
    input_layout: Layout | None = None
    output_layout: Layout | None = None
    same: SameRule = "upper"
    pads: tuple[Pad, ...] | None = None
    """Pads in place of the problem's; a negative one crops."""
    sizes: tuple[int, ...] | None = None
    """Spatial output sizes in place of those that the size rule gives."""
    stride: tuple[int, ...] | None = None
    dilation: tuple[int, ...] | None = None
    border: Border | None = None
    channel_order: ChannelOrder | None = None
    interleaved: Grouping | None = None
    bias: int | BiasOrder = 1
    """How many times the bias is added, or how it is misindexed."""
    overflow: Literal["saturate", "wrap", "through-int32"] = "saturate"
    rounding: Rounding = "nearest"
    precision: Precision | None = None
    """A narrower format to which operands are rounded."""
    narrowed: Literal["factors", "all", "input", "kernel", "bias"] = "factors"
    """The operands that are rounded to `precision`. "all" is the two factors and the bias."""
    output_precision: Precision | None = None
    accumulator: Accumulator | None = None
    algorithm: Algorithm = "direct"
    non_finite: NonFinite | None = None

    def changes(self) -> dict[str, Any]:
        """Return the fields that differ from the reference's."""
        fields = zip(self.__struct_fields__, astuple(self), _DEFAULTS, strict=True)
        return {name: value for name, value, default in fields if value != default}

    def __or__(self, other: "Convention") -> "Convention":
        return self if other is REFERENCE else replace(self, **other.changes())

    def without(self, *names: str) -> "Convention":
        """Return a copy in which these fields have the reference's values."""
        return replace(self, **{name: getattr(REFERENCE, name) for name in names})

    def flipped_axes(self, rank: int) -> tuple[int, ...]:
        return tuple(range(rank)) if self.flip is True else self.flip or ()


REFERENCE = Convention()
_DEFAULTS = astuple(REFERENCE)

ARITHMETIC_FIELDS = ("overflow", "rounding", "output_precision", "accumulator", "algorithm")
"""The fields that change which outputs are accepted, but not the exact sums."""


def problem_under(convention: Convention, problem: Problem) -> Problem:
    """Return the problem that a backend with this convention really solves."""
    moves_windows = convention.pads or convention.sizes or convention.stride or convention.dilation
    has_own_same = convention.same != "upper" and problem.padding == "same"
    if not (moves_windows or has_own_same or convention.border or convention.kernel_layout):
        return problem
    taps = problem.kernel_shape
    if convention.kernel_layout and convention.kernel_layout.endswith("swapped"):
        taps = confuse(np.broadcast_to(0, taps), convention.kernel_layout).shape
    axes = []
    for number, axis in enumerate(problem.axes):
        kernel = taps[2 + number]
        stride = convention.stride[number] if convention.stride else axis.stride
        dilation = convention.dilation[number] if convention.dilation else axis.dilation
        padding = convention.pads[number] if convention.pads else problem.padding or axis.pads
        size = axis.windows * stride if problem.is_transposed else axis.size
        if padding == "same" and convention.same != "upper":
            padding = same_pads(convention.same, size, span_of(kernel, dilation), stride)
        if problem.is_transposed:
            is_word = isinstance(padding, str)
            extension = problem.requested_output_padding[number] if is_word else axis.remainder
            changed = Axis.transposed(axis.windows, kernel, stride, dilation, padding, extension)
            if convention.sizes:
                changed = replace(changed, size=convention.sizes[number])
        else:
            changed = Axis.forward(axis.size, kernel, stride, dilation, padding)
            if problem.is_gradient:  # The given gradient fixes the number of windows.
                changed = replace(changed, windows=axis.windows)
            elif convention.sizes:
                changed = replace(changed, windows=convention.sizes[number])
        axes.append(changed)
    return replace(problem, axes=tuple(axes), border=convention.border or problem.border)


def operands_under(convention: Convention, problem: Problem, operands: Operands) -> Operands:
    """Return the operands as a backend with this convention sees them."""
    if convention == REFERENCE:
        return operands
    if convention.precision or convention.non_finite == "operands-zeroed":
        tensors = operands.tensors
        operands = Operands({name: _degrade(convention, name, tensors[name]) for name in tensors})
    image, kernel, bias = operands.input, operands.kernel, operands.bias
    if problem.op != "grad-kernel":
        kernel = mirror(confuse(kernel, convention.kernel_layout), convention)
    image = confuse(image, convention.input_layout)
    if convention.channel_order or convention.interleaved:
        image = image[:, channels_read(convention, problem)]
    if bias is not None and convention.bias != 1:
        bias = bias_added(convention, problem, bias)
    if convention.interleaved in ("filters", "both"):
        kernel = kernel[interleaved_order(len(kernel), problem.groups)]
        bias = None if bias is None else bias[interleaved_order(len(bias), problem.groups)]
    seen = {"input": image, "kernel": kernel} | ({} if bias is None else {BIAS.name: bias})
    return Operands(operands.tensors | seen, operands.peaks if convention.bias == 1 else None)


def restore_output(convention: Convention, problem: Problem, output: Array) -> Array:
    """Undo whatever this convention does to an output after computing it."""
    if output.ndim != problem.rank + 2:
        return output
    output = restore(output, convention.output_layout)
    if problem.op == "grad-kernel":
        output = restore(mirror(output, convention), convention.kernel_layout)
    if output.shape[1] != problem.output_channels:
        return output
    if convention.channel_order in ("outputs-reversed", "both-reversed"):
        output = output[:, ::-1]
    if convention.interleaved in ("filters", "both", "outputs"):
        output = output[:, interleaved_order(output.shape[1], problem.groups)]
    return output


def mirror(kernel: Array, convention: Convention) -> Array:
    """Return the kernel, reversed along the spatial axes that the convention flips."""
    flipped = convention.flipped_axes(kernel.ndim - 2)
    steps = [slice(None, None, -1 if axis in flipped else 1) for axis in range(kernel.ndim - 2)]
    return kernel[:, :, *steps]


def channels_read(convention: Convention, problem: Problem) -> Array:
    """For each input channel that the reference reads, return the one that the backend reads."""
    count, groups = problem.input_shape[1], problem.groups
    channels = np.arange(count)
    if convention.channel_order in ("inputs-reversed", "both-reversed"):
        channels = channels[::-1]
    elif convention.channel_order == "reversed-in-groups":
        channels = channels.reshape(groups, -1)[:, ::-1].ravel()
    if convention.interleaved in ("inputs", "both"):
        return channels[interleaved_order(count, groups)]
    if convention.interleaved == "first-only":
        return np.tile(channels[: count // groups], groups)
    return channels


def bias_added(convention: Convention, problem: Problem, bias: Array) -> Array:
    """Return what a backend with this convention adds to each channel in place of the bias."""
    if convention.bias == 0:  # Multiplying by zero would keep a NaN.
        return np.zeros(len(bias))
    if isinstance(convention.bias, int):
        return bias.astype(np.float64) * convention.bias
    if convention.bias == "reversed":
        return bias[::-1]
    period = len(bias) // problem.groups if convention.bias == "first-group" else 1
    return bias[np.arange(len(bias)) % period]


def interleaved_order(count: int, groups: int) -> Array:
    """Return the channels group by group, where channel `c` belongs to group `c % groups`."""
    return np.arange(count).reshape(-1, groups).T.ravel()


def _degrade(convention: Convention, name: str, tensor: Array) -> Array:
    """Return an operand as float64, after the convention has zeroed NaN and Inf or narrowed it."""
    tensor = tensor.astype(np.float64)
    if convention.non_finite == "operands-zeroed":
        tensor = np.where(np.isfinite(tensor), tensor, 0)
    group = "factors" if ROLES[name].stage == "products" else None
    is_narrowed = convention.narrowed in ("all", name, group)
    return narrow(tensor, convention.precision) if convention.precision and is_narrowed else tensor
