"""Refuse a shape that was typed as a bare list, which would run as a 1-D signal and pass."""

from typing import Any

from conformance.cases import schema
from conformance.cases.case import MistakeError
from conformance.cases.tensors import ShapedSource
from conformance.reference.problem import Shape
from conformance.support.validation import KeyPath


def refuse_bare_shapes(
    spec: schema.CaseSpec,
    settings: schema.Settings,
    key: KeyPath,
    image: ShapedSource,
    kernel: ShapedSource,
) -> None:
    """Raise MistakeError if the first layer's input or kernel is a list that looks like a shape."""
    bare_image, bare_kernel = _as_shape(spec.input), _as_shape(settings.kernel)
    if not (bare := bare_image or bare_kernel):
        return
    # If the ranks differ, the case is wrong anyway and a bare shape is the likely cause. If they
    # match, the list may be a real 1-D signal.
    if len(image.shape) == len(kernel.shape):
        if spec.expect is not None and spec.expect.values is not None:
            return
        if not (bare_image and bare_kernel) and image.is_plane and kernel.is_plane:
            return  # The other tensor is plainly a signal.
        if bare_image == tuple(range(1, len(bare) + 1)):  # 1, 2, 3 ... is a common example signal.
            return
        if not bare_image and bare == bare[::-1]:  # A symmetric list is a common 1-D filter.
            return
        shapes = bare_image or image.shape, bare_kernel or kernel.shape
        if not _make_a_layer(*shapes, settings.groups or 1, spec.op == "conv-transpose"):
            return
    raise MistakeError(
        ("input",) if bare_image else (*key, "kernel"),
        f"{list(bare)} looks like a shape, but a list gives a tensor's own numbers. Write "
        f"`{{shape: {list(bare)}}}`, or `{{values: {list(bare)}}}` if a 1-D signal is meant.",
    )


def _as_shape(given: Any) -> Shape | None:
    is_short = isinstance(given, list) and 2 <= len(given) <= 5
    return tuple(given) if is_short and all(type(n) is int and n > 0 for n in given) else None


def _make_a_layer(image: Shape, kernel: Shape, groups: int, is_transposed: bool) -> bool:
    """Say whether two shapes make a plausible layer, with the channels first or last."""
    # A square kernel on a larger square image is a layer, whatever the channels.
    is_square = 1 < kernel[-1] == kernel[-2] < image[-1] - 1 == image[-2] - 1
    if is_square and 3 not in (len(image), len(kernel)):
        return True
    if len(image) != len(kernel):
        return False
    if is_transposed:
        return len(image) > 2 and image[1] == kernel[0]
    readings = [
        (image[1], kernel[1], image[2:], kernel[2:]),
        (image[-1], kernel[-2], image[1:-1], kernel[:-2]),
    ]
    return any(
        channels == taken * groups
        and any(size > tap for size, tap in zip(sizes, taps, strict=True))
        for channels, taken, sizes, taps in readings
    )
