"""The tensors of a call: one table of their roles, and the arrays that fill those roles.

Case files, generated numbers, requests and scripts all loop over this table.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Literal

from msgspec import Struct

from conformance.reference.dtypes import DTYPES, Array, DType
from conformance.reference.problem import Op, Problem, Shape


@dataclass(frozen=True)
class Role:
    """What one tensor is for, and how its shape and dtype follow from the problem."""

    name: str
    """The tensor's key in case files, requests and results."""
    shape: Callable[[Problem], Shape]
    dtype: Callable[[Problem], DType]
    layout: Literal["image", "kernel", "per-channel"]
    """Its axes: N,C,... or O,I,... or one number for each channel of the output."""
    stage: Literal["products", "epilogue", "result"]
    """Whether the tensor is multiplied in the sums, is read after them, or comes out."""
    is_used: Callable[[Problem], bool] = lambda problem: True


def _image_dtype(problem: Problem) -> DType:
    return DTYPES[problem.dtype]


def _weight_dtype(problem: Problem) -> DType:
    return DTYPES[problem.dtype].weights


def _output_dtype(problem: Problem) -> DType:
    return DTYPES[problem.output_dtype or problem.dtype]


INPUT = Role("input", lambda p: p.input_shape, _image_dtype, "image", "products")
KERNEL = Role("kernel", lambda p: p.kernel_shape, _weight_dtype, "kernel", "products")
BIAS = Role(
    "bias", lambda p: (p.output_channels,), _weight_dtype, "per-channel", "epilogue",
    is_used=lambda p: p.bias,
)  # fmt: skip
GRAD_OUTPUT = Role(
    "grad_output", lambda p: p.windows_shape, _image_dtype, "image", "products",
    is_used=lambda p: p.is_gradient,
)  # fmt: skip
OUTPUT = Role("output", lambda p: p.output_shape, _output_dtype, "image", "result")

ROLES = {role.name: role for role in (INPUT, KERNEL, BIAS, GRAD_OUTPUT)}
"""The tensors that a backend may be given, in the order in which it gets them."""

FACTORS: dict[Op, tuple[str, str]] = {
    "conv": (INPUT.name, KERNEL.name),
    "conv-transpose": (INPUT.name, KERNEL.name),
    "grad-input": (GRAD_OUTPUT.name, KERNEL.name),
    "grad-kernel": (INPUT.name, GRAD_OUTPUT.name),
}
"""The two tensors that each op multiplies: the data first, then the weights."""


def roles_of(problem: Problem) -> list[Role]:
    """Return the roles of the tensors that a backend is given for this problem."""
    return [role for role in ROLES.values() if role.is_used(problem)]


class Operands(Struct, frozen=True, gc=False):
    """The arrays of one call, by the names of their roles."""

    tensors: dict[str, Array]
    peaks: Mapping[str, float] | None = None
    """A bound on each tensor's magnitudes. It is set only if every tensor holds integers."""

    @property
    def input(self) -> Array:
        return self.tensors[INPUT.name]

    @property
    def kernel(self) -> Array:
        return self.tensors[KERNEL.name]

    @property
    def bias(self) -> Array | None:
        return self.tensors.get(BIAS.name)

    def factors(self, op: Op) -> tuple[Array, Array]:
        """Return the two tensors that the op multiplies: the data, then the weights."""
        data, weights = FACTORS[op]
        return self.tensors[data], self.tensors[weights]

    def read_by(self, op: Op) -> dict[str, Array]:
        """Return the tensors whose values the op reads.

        That leaves out the tensor that a gradient is taken of, since only its shape matters.
        """
        return {
            name: tensor
            for name, tensor in self.tensors.items()
            if name in FACTORS[op] or ROLES[name].stage == "epilogue"
        }

    def replacing(self, **tensors: Array) -> "Operands":
        return Operands(self.tensors | tensors)
