"""A case as the rest of the program sees it: checked, with its geometry worked out."""

from typing import Any

from msgspec import Struct

from conformance.cases.schema import Edit, Expect, FillName
from conformance.reference.dtypes import Array
from conformance.reference.problem import Problem
from conformance.reference.tensors import Role
from conformance.support.validation import KeyPath


class MistakeError(Exception):
    """A mistake under some key of one case. The loader adds the file and the line."""

    def __init__(self, path: KeyPath, message: str) -> None:
        super().__init__(message)
        self.path = path


class Fill(Struct, frozen=True, gc=False):
    """A recipe for numbers, which are only generated when the case runs."""

    name: FillName | float = "integers"
    seed: int | None = None
    scale: float = 1.0
    offset: float = 0.0
    edits: tuple[Edit, ...] = ()


Source = Array | Fill

DEFAULT_FILL = Fill()


class Layer(Struct, frozen=True, gc=False):
    """One convolution of a case: its problem, and where each tensor's numbers come from."""

    problem: Problem
    sources: dict[str, Source] = {}
    """By the name of a tensor's role. A tensor that is left out gets the default fill."""

    def source(self, role: Role) -> Source:
        return self.sources.get(role.name, DEFAULT_FILL)


class Case(Struct, frozen=True, gc=False):
    """One test: a layer or a stack of layers, with what the file expects of it."""

    id: str
    layers: tuple[Layer, ...]
    """A stack ends at its first invalid layer."""
    definition: Any
    """The case's keys as a file would hold them, with any sweep's values filled in."""
    expect: Expect | None = None
    calls: int = 1
    description: str = ""
    tags: tuple[str, ...] = ()
    family: str = ""
    file: str = ""
    is_shipped: bool = False

    @property
    def is_valid(self) -> bool:
        return self.layers[-1].problem.is_valid
