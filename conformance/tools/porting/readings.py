"""Guess the layout, groups, stride and padding that the user of `explain` left out."""

import itertools
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from conformance.cases.builder import build_case
from conformance.cases.case import MistakeError
from conformance.cases.tensors import TensorReader, arrange, axis_order
from conformance.errors import InputError
from conformance.reference.dtypes import Array
from conformance.reference.geometry import Axis
from conformance.reference.problem import Problem, Shape
from conformance.reference.tensors import GRAD_OUTPUT, ROLES, Operands

DEFAULTS = {"stride": 1, "padding": "valid"}

_MOST_READINGS = 6
_WORDS = ("valid", "same", "full")
_LARGEST_STRIDE = 64
_SPATIAL = {3: "l", 4: "hw", 5: "dhw"}


class Reading(NamedTuple):
    """One candidate interpretation of the tensors as a convolution."""

    problem: Problem
    operands: Operands
    output: Array
    assumed: dict[str, Any]
    """The guessed values, by the name of the option that was left out."""

    @property
    def fits(self) -> bool:
        return self.problem.is_valid and self.problem.output_shape == self.output.shape

    @property
    def takes_defaults(self) -> bool:
        return all(self.assumed.get(name, value) == value for name, value in DEFAULTS.items())


def readings(
    arrays: dict[str, Array], intent: dict[str, Any], layout: str | None, kernel_layout: str | None
) -> list[Reading]:
    """Return the readings that give the output's shape, the likeliest first, or else the simplest.

    Almost any shape fits some stride and padding, so the reading with the default stride and
    padding is included even if it does not fit. `intent` holds the case keys that the user gave.
    """
    found: list[Reading] = []
    mistakes = []
    for own, kernels in _layouts(arrays["input"], arrays["kernel"], layout, kernel_layout):
        assumed = {"layout": own} if own and not layout else {}
        assumed |= {"kernel layout": kernels} if kernels and not kernel_layout else {}
        try:
            for reading in _readings_in(arrays, intent, own, kernels, assumed):
                found.append(reading)  # One by one, since a later guess may be refused.
        except MistakeError as mistake:
            mistakes.append(f"{'.'.join(map(str, mistake.path))}: {mistake}")
    valid = [reading for reading in found if reading.problem.is_valid]
    if not valid:
        raise InputError(
            mistakes[0] if not found else "the kernel does not fit in the padded input"
        )
    fitting = [reading for reading in valid if reading.fits][:_MOST_READINGS]
    if not fitting:
        return valid[:1]
    if any(reading.takes_defaults for reading in fitting):
        return fitting
    return fitting + [reading for reading in valid if reading.takes_defaults][:1]


def _layouts(
    image: Array, kernel: Array, layout: str | None, kernel_layout: str | None
) -> Iterator[tuple[str | None, str | None]]:
    images: list[str | None] = [None]
    if layout:
        images = [layout.lower()]
    elif image.ndim == 3 and kernel.ndim != 3:
        images = ["hwc", "chw"] if image.shape[2] <= image.shape[0] else ["chw", "hwc"]
    elif image.ndim in _SPATIAL:
        images.append(f"n{_SPATIAL[image.ndim]}c")
    last = [f"{_SPATIAL[kernel.ndim]}io"] if kernel.ndim in _SPATIAL else []
    for own in images:
        kernels = [*last, None] if own and own.endswith("c") else [None, *last]
        yield from itertools.product([own], [kernel_layout.lower()] if kernel_layout else kernels)


def _readings_in(
    arrays: dict[str, Array],
    intent: dict[str, Any],
    layout: str | None,
    kernel_layout: str | None,
    assumed: dict[str, Any],
) -> Iterator[Reading]:
    layouts = {"image": layout, "kernel": kernel_layout, "per-channel": None}
    tensors = {
        name: {"file": name, "layout": layouts[role.layout]}
        for name, role in ROLES.items()
        if name in arrays
    }
    groups = {} if "groups" in intent else _groups(arrays, layout, kernel_layout, intent["op"])
    # float64 holds every operand as it is; the dtype to judge by is set afterwards.
    keys = {"id": "explain", "dtype": "float64", **tensors, **groups, **intent}
    reader = TensorReader(Path(), arrays)
    # Leave out the gradient for now: its shape would be checked against a stride and a padding that
    # are not yet known.
    plain = build_case(keys | {GRAD_OUTPUT.name: None}, reader).layers[0].problem
    for output in _outputs(arrays["output"], plain, layout, kernel_layout):
        windows = output
        if (gradient := arrays.get(GRAD_OUTPUT.name)) is not None:
            windows = _arranged(gradient, layout, "nc", GRAD_OUTPUT.name)
        for guess in _geometries(plain, windows.shape[2:], intent):
            (layer,) = build_case(keys | guess, reader).layers
            given = {n: t for n, t in layer.sources.items() if isinstance(t, np.ndarray)}
            yield Reading(layer.problem, Operands(given), output, assumed | groups | guess)


def _outputs(
    output: Array, problem: Problem, layout: str | None, kernel_layout: str | None
) -> Iterator[Array]:
    """Yield the output in our axis order: as laid out like the input, and as it is."""
    leading, own = ("oi", kernel_layout) if problem.op == "grad-kernel" else ("nc", layout)
    missing = max(problem.rank + 2 - output.ndim, 0)
    if own and len(own := own.replace("n", "", len(own) - output.ndim)) == output.ndim:
        yield _arranged(output, own, leading, "output")
    yield output.reshape((1,) * missing + output.shape)


def _arranged(array: Array, layout: str | None, leading: str, name: str) -> Array:
    return arrange(array, axis_order(layout, array.ndim, leading, (name,)))


def _groups(
    arrays: dict[str, Array], layout: str | None, kernel_layout: str | None, op: str
) -> dict[str, int]:
    image, kernel = arrays["input"], arrays["kernel"]
    channels = axis_order(layout, image.ndim, "nc", ("input",))[1]
    per_group = axis_order(kernel_layout, kernel.ndim, "oi", ("kernel",))[1]
    if op == "conv-transpose" or channels is None or per_group is None or not kernel.size:
        return {}
    groups, rest = divmod(image.shape[channels], kernel.shape[per_group])
    return {"groups": groups} if groups > 1 and not rest else {}


def _geometries(given: Problem, sizes: Shape, intent: dict[str, Any]) -> list[dict[str, Any]]:
    """Return guesses at a missing stride or padding that give these sizes, then the defaults."""
    defaults = {name: value for name, value in DEFAULTS.items() if name not in intent}
    if len(sizes) != given.rank or not defaults:
        return [defaults]
    paddings: list[Any] = [None]
    if "padding" in defaults:
        halves = [axis.span // 2 for axis in given.axes]
        paddings = [*_WORDS, halves, *range(1, 2 * max(axis.span for axis in given.axes))]
    guesses = []
    for padding in paddings:
        per_axis = [
            _strides(given, number, size, padding, "stride" in defaults)
            for number, size in enumerate(sizes)
        ]
        if all(per_axis):
            shared = sorted(set.intersection(*map(set, per_axis)))
            likeliest: list[Any] = shared[:2]
            for stride in likeliest or [[strides[0] for strides in per_axis]]:
                guess = {"stride": stride, "padding": padding}
                guesses.append({name: guess[name] for name in defaults})
    return [*sorted(guesses, key=lambda guess: isinstance(guess.get("stride"), list)), defaults]


def _strides(given: Problem, number: int, size: int, padding: Any, is_free: bool) -> list[int]:
    """Return the strides with which one axis gets this size."""
    axis = given.axes[number]
    width = padding[number] if isinstance(padding, list) else padding
    pad = (width, width) if isinstance(width, int) else width or given.padding or axis.pads
    strides = range(1, _LARGEST_STRIDE + 1) if is_free else [axis.stride]
    if given.is_transposed:
        extension = given.requested_output_padding[number]
        made = (
            Axis.transposed(axis.windows, axis.kernel, s, axis.dilation, pad, extension)
            for s in strides
        )
        return [fitted.stride for fitted in made if fitted.size == size]
    made = (Axis.forward(axis.size, axis.kernel, s, axis.dilation, pad) for s in strides)
    return [fitted.stride for fitted in made if fitted.windows == size]
