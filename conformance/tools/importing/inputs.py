"""Give each dynamic dimension of a model's inputs a size."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from numbers import Integral
from typing import Any

import numpy as np

from conformance.cases.bounds import AXIS_LENGTH
from conformance.errors import UsageError, suggest
from conformance.reference.problem import Shape

DEFAULT_BATCH = 1
DEFAULT_SIZE = 224
DEFAULT_VOLUME_SIZE = 32

Declared = Sequence[int | str | None]
"""A shape as a model states it. A dynamic dimension has a name, or is None."""


@dataclass
class RequestedSizes:
    """The sizes that the user gave for a model's dynamic dimensions and inputs."""

    dims: Mapping[str, int]
    shapes: Mapping[str, Sequence[int]] | Sequence[int]
    """By the input's name; a model with one input needs no name."""

    def take_example(self, example: Any, inputs: Sequence[str]) -> None:
        """Set `shapes` from example arrays, one for each of the model's inputs."""
        if not isinstance(example, Mapping):
            arrays = example if isinstance(example, tuple | list) else [example]
            if len(arrays) != len(inputs):
                raise UsageError(f"give one example array for each input: {', '.join(inputs)}")
            example = dict(zip(inputs, arrays, strict=True))
        self.shapes = {name: tuple(np.shape(array)) for name, array in example.items()}

    def input_shapes(
        self,
        inputs: Mapping[str, Declared | None],
        notes: list[str],
        channels: Mapping[str, int] | None = None,
    ) -> dict[str, Shape]:
        """Return the shape of each input whose rank is known, and note each default taken.

        `channels` holds the size of an input's second axis, where a kernel implies it.
        """
        given = self._given_shapes(inputs)
        named = self._named_sizes(inputs, given)
        shapes = dict(given)
        for name, declared in inputs.items():
            if declared is None or name in given:
                continue
            shape, is_guess = [], False
            for axis, dim in enumerate(declared):
                size = named.get(dim) if isinstance(dim, str) else dim
                if size is None:
                    size, is_guess = _default(axis, len(declared), (channels or {}).get(name)), True
                    if isinstance(dim, str):
                        named[dim] = size
                shape.append(size)
            shapes[name] = tuple(shape)
            if is_guess:
                notes.append(
                    f"the input '{name}' has the dynamic shape {_show(declared)}, taken as {shape}"
                )
        return shapes

    def _given_shapes(self, inputs: Mapping[str, Declared | None]) -> dict[str, Shape]:
        shapes = self.shapes if isinstance(self.shapes, Mapping) else {"": self.shapes}
        given = {}
        for name, shape in shapes.items():
            if not name and len(inputs) != 1:
                raise UsageError(f"say which input the shape is for: {', '.join(inputs)}")
            name = name or next(iter(inputs))
            if name not in inputs:
                raise UsageError(f"the model has no input '{name}'. {suggest(name, inputs)}")
            given[name] = tuple(_checked(name, size) for size in shape)
            if (declared := inputs[name]) is not None and not _fits(given[name], declared):
                raise UsageError(
                    f"{_show(shape)} does not fit the input '{name}', which is {_show(declared)}"
                )
        return given

    def _named_sizes(
        self, inputs: Mapping[str, Declared | None], given: Mapping[str, Shape]
    ) -> dict[str, int]:
        names = {dim: 0 for shape in inputs.values() for dim in shape or () if isinstance(dim, str)}
        for name in self.dims:
            if name not in names:
                hint = suggest(name, names) if names else "Give the input's whole shape instead."
                raise UsageError(f"the model has no dynamic dimension named '{name}'. {hint}")
        named = {name: _checked(name, size) for name, size in self.dims.items()}
        for name, shape in given.items():
            for dim, size in zip(inputs[name] or (), shape, strict=False):
                if isinstance(dim, str):
                    named.setdefault(dim, size)
        return named


def _default(axis: int, rank: int, channels: int | None) -> int:
    if axis == 0:
        return DEFAULT_BATCH
    if axis == 1 and channels:
        return channels
    return DEFAULT_VOLUME_SIZE if rank > 4 else DEFAULT_SIZE


def _checked(name: str, size: object) -> int:
    if not isinstance(size, Integral) or not 1 <= int(size) <= AXIS_LENGTH:
        raise UsageError(f"a size of '{name}' must be from 1 to {AXIS_LENGTH:,}, not {size!r}")
    return int(size)


def _fits(shape: Shape, declared: Declared) -> bool:
    return len(shape) == len(declared) and all(
        size == dim or not isinstance(dim, int) for size, dim in zip(shape, declared, strict=True)
    )


def _show(shape: Declared) -> str:
    return f"[{', '.join('?' if dim is None else str(dim) for dim in shape)}]"
