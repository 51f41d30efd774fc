"""What a reader finds in a model, in terms that belong to no framework."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from conformance.reference.dtypes import Array
from conformance.reference.geometry import Border, Pad, PaddingWord
from conformance.reference.problem import Shape

# Excludes "quantile", and PyTorch's stubs and wrappers, which do nothing until conversion.
_QUANTISER = re.compile("quant(?!stub|wrapper|izable|i[lt]|um)|^QLinear", re.IGNORECASE)


class UndeterminedError(Exception):
    """The model does not say something that a case needs. The message is the reason."""


@dataclass
class ExplicitPad:
    """A layer, node or call that pads a tensor, with one width for each of the tensor's axes."""

    name: str
    widths: Sequence[Pad]
    border: Border | None
    """None where no border describes it, as for a constant other than zero."""
    source: "ExplicitPad | None" = None
    """The pad whose output this one pads."""
    is_shared: bool = False
    """Something other than a convolution reads its output too."""


@dataclass
class ConvolutionCall:
    """One call of one layer. Shapes are in the order of a case file."""

    name: str
    input_shape: Shape
    kernel_shape: Shape
    dtype: str
    strides: Shape
    dilations: Shape
    padding: PaddingWord | Sequence[Pad]
    groups: int = 1
    has_bias: bool = False
    is_transposed: bool = False
    output_padding: Shape = ()
    border: Border = "zeros"
    pad: ExplicitPad | None = None
    """The pad whose output is this call's input."""
    is_channels_last: bool = False
    """Whether `pad.widths` has the channels last."""
    weights: dict[str, Array] = field(default_factory=dict)


class Skipped(NamedTuple):
    layer: str
    reason: str


@dataclass
class ModelContents:
    """What a reader has found so far: convolutions, skipped layers, notes and quantisers."""

    wants_weights: bool
    source: str = "the model"
    convolutions: list[ConvolutionCall] = field(default_factory=list)
    skipped: list[Skipped] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    quantisers: list[str] = field(default_factory=list)

    def add(self, found: ConvolutionCall, read: Callable[[Any], Array], **tensors: Any) -> None:
        """Add a convolution. If weights are wanted, `read` turns each tensor into an array."""
        self.convolutions.append(found)
        for key, tensor in tensors.items():
            if self.wants_weights and tensor is not None:
                try:
                    found.weights[key] = read(tensor)
                except UndeterminedError as reason:
                    self.notes.append(f"{found.name} gets a generated {key}: {reason}")

    def note_if_quantiser(self, layer: str, operator: str) -> None:
        """Record the layer as a quantiser if the name of its operator or class says so."""
        if _QUANTISER.search(operator):
            self.quantisers.append(layer)

    def skip(self, layer: str, reason: str) -> None:
        if Skipped(layer, reason) not in self.skipped:
            self.skipped.append(Skipped(layer, reason))


class PadTracker:
    """Remembers which tensors of a running model came from a pad."""

    def __init__(self) -> None:
        # Holding each tensor keeps its id from being used again.
        self._entries: dict[int, tuple[Any, ExplicitPad]] = {}

    def record(self, tensor: Any, padded: Any, pad: ExplicitPad) -> None:
        if padded is not tensor:  # A pad of nothing may return its input.
            pad.source = self.pad_of(tensor)
            self._entries[id(padded)] = padded, pad

    def pad_of(self, tensor: Any) -> ExplicitPad | None:
        return self._entries.get(id(tensor), (None, None))[1]

    def mark_shared(self, tensors: Any) -> None:
        """Note that something other than a convolution reads these tensors, however nested."""
        for tensor in leaves(tensors):
            if pad := self.pad_of(tensor):
                pad.is_shared = True


def is_like_a_convolution(operator: str) -> bool:
    """Say whether an operator's name suggests a convolution, so that unknown ones are reported."""
    return re.search("conv(?!ert)", operator, re.IGNORECASE) is not None


def leaves(nested: Any) -> list[Any]:
    """Flatten nested lists, tuples and dicts."""
    if isinstance(nested, dict):
        nested = list(nested.values())
    if isinstance(nested, list | tuple):
        return [leaf for item in nested for leaf in leaves(item)]
    return [nested]


def per_axis(value: int | Sequence[int], rank: int) -> Shape:
    """Return one number for each axis, from an argument that may give one for all."""
    values = tuple(map(int, value)) if isinstance(value, Sequence) else (int(value),)
    return values * rank if len(values) == 1 else values
