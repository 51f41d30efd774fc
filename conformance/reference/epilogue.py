"""The steps between the sums of products and the rounding of the output.

The reference, its tolerance and diagnosis all run the steps listed in `STEPS`.
"""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np

from conformance.reference.dtypes import Array
from conformance.reference.problem import Problem, Shape
from conformance.reference.tensors import BIAS, ROLES

Formula = Callable[[Any, Mapping[str, Any]], Any]
"""Takes what the earlier steps gave, and the epilogue's tensors by role."""


class Step(NamedTuple):
    """One element-wise step. `magnitude` and `norm` say how it changes the rounding error."""

    is_used: Callable[[Problem], bool]
    value: Formula
    magnitude: Formula
    """Carries forward the sum of the terms' absolute values, which sets the worst-case error."""
    norm: Formula
    """Carries forward the root of the sum of the terms' squares, which sets the likely error."""


STEPS = [
    Step(
        is_used=BIAS.is_used,
        value=lambda sums, tensors: sums + tensors["bias"],
        magnitude=lambda magnitude, tensors: magnitude + abs(tensors["bias"]),
        norm=lambda norm, tensors: np.hypot(norm, tensors["bias"]),
    ),
]


class Epilogue(NamedTuple):
    """The steps of one problem, with tensors that broadcast against the values."""

    steps: list[Step]
    tensors: Mapping[str, Any]

    @classmethod
    def of(cls, problem: Problem, tensors: Mapping[str, Array]) -> "Epilogue":
        """Build the problem's epilogue. Tensors that the epilogue does not read are ignored."""
        aligned = {
            name: per_channel(tensor, problem) if ROLES[name].layout == "per-channel" else tensor
            for name, tensor in tensors.items()
            if ROLES[name].stage == "epilogue"
        }
        return cls(steps_of(problem), aligned)

    def value(self, sums: Any) -> Any:
        for step in self.steps:
            sums = step.value(sums, self.tensors)
        return sums

    def magnitude(self, magnitude: Any) -> Any:
        for step in self.steps:
            magnitude = step.magnitude(magnitude, self.tensors)
        return magnitude

    def norm(self, norm: Any) -> Any:
        for step in self.steps:
            norm = step.norm(norm, self.tensors)
        return norm

    def replacing(self, tensors: Mapping[str, Any]) -> "Epilogue":
        return Epilogue(self.steps, {**self.tensors, **tensors})

    def at(self, index: Shape) -> "Epilogue":
        """Return the epilogue of the one output element at this index."""
        return self.replacing({name: _element(t, index) for name, t in self.tensors.items()})


def steps_of(problem: Problem) -> list[Step]:
    return [step for step in STEPS if step.is_used(problem)]


def per_channel(vector: Array, problem: Problem) -> Array:
    """Shape one number for each channel so that it broadcasts against the output."""
    return vector.reshape(-1, *[1] * problem.rank)


def _element(tensor: Array, index: Shape) -> Any:
    """Return the element that broadcasting would pair with this index of the output."""
    axes = zip(index[-tensor.ndim :], tensor.shape, strict=True)
    return tensor[tuple([min(place, length - 1) for place, length in axes])]
