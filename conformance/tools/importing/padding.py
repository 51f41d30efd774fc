"""Restate what a model does around a convolution as that convolution's own padding."""

from collections.abc import Sequence
from dataclasses import replace

from conformance.reference.geometry import Axis, Pad, span_of
from conformance.tools.importing.contents import ConvolutionCall, ExplicitPad


def fold_pads(found: ConvolutionCall) -> tuple[ConvolutionCall, list[str]]:
    """Merge the pads before a convolution into its padding. Also return the merged pads' names."""
    names = []
    while found.pad is not None and (folded := _fold(found, found.pad)) is not None:
        names.append(found.pad.name)
        found = folded
    return found, names


def _fold(found: ConvolutionCall, pad: ExplicitPad) -> ConvolutionCall | None:
    if found.is_transposed or pad.is_shared or pad.border is None:
        return None
    sizes = found.input_shape[2:]
    first = len(pad.widths) - len(sizes) - found.is_channels_last
    widths = pad.widths[first : first + len(sizes)]
    others = [*pad.widths[:first], *pad.widths[first + len(sizes) :]]
    if len(widths) != len(sizes) or any(map(any, others)) or min(map(min, widths)) < 0:
        return None
    if not any(map(any, widths)):
        return replace(found, pad=pad.source)
    own = _own_pads(found)
    # Two pads add up only if both are zeros: a mirror of a mirror is not one wider mirror.
    if any(map(any, own)) and (pad.border, found.border) != ("zeros", "zeros"):
        return None
    inner = unpadded(sizes, widths)
    if min(inner) < 1:
        return None
    return replace(
        found,
        input_shape=(*found.input_shape[:2], *inner),
        padding=[(a + c, b + d) for (a, b), (c, d) in zip(own, widths, strict=True)],
        border=pad.border,
        pad=pad.source,
    )


def unpadded(sizes: Sequence[int], widths: Sequence[Pad]) -> list[int]:
    return [size - sum(width) for size, width in zip(sizes, widths, strict=True)]


def _own_pads(found: ConvolutionCall) -> Sequence[Pad]:
    if not isinstance(found.padding, str):
        return found.padding
    geometry = found.input_shape[2:], found.kernel_shape[2:], found.strides, found.dilations
    return [
        Axis.forward(n, k, s, d, found.padding).pads for n, k, s, d in zip(*geometry, strict=True)
    ]


def crop_to(
    found: ConvolutionCall, sizes: Sequence[int], *, odd_cell_first: bool
) -> ConvolutionCall:
    """Give a transposed convolution the pads and output padding that lead to a stated size."""
    pads, extensions = [], []
    for axis, size in enumerate(sizes):
        span = span_of(found.kernel_shape[axis + 2], found.dilations[axis])
        extension = found.output_padding[axis] if found.output_padding else 0
        excess = (found.input_shape[axis + 2] - 1) * found.strides[axis] + span + extension - size
        cropped = max(excess, 0)
        before = (cropped + odd_cell_first) // 2
        pads.append((before, cropped - before))
        extensions.append(extension + max(-excess, 0))
    return replace(found, padding=pads, output_padding=tuple(extensions))
