"""A backend's declaration of its scope and conventions, as plain data for any language."""

from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta, Struct
from msgspec.structs import replace

from conformance.errors import UsageError
from conformance.reference import features
from conformance.reference.convention import REFERENCE, Accumulator, Algorithm, Convention
from conformance.reference.dtypes import DTypeName
from conformance.reference.geometry import Border
from conformance.reference.problem import Memory, Op, Problem
from conformance.support.validation import explain_rejection
from conformance.worker.layouts import check_layouts

Feature = Literal["bias", "stride", "pads", "dilation", "groups", "border", "output_padding"]

DECLARABLE = (
    "flip", "same", "border", "channel_order", "interleaved", "overflow", "rounding", "precision",
    "narrowed", "output_precision",
)  # fmt: skip
"""The fields of a convention that can be declared: those that apply to every problem."""
_EQUAL_ON_AXES = {
    "kernel": "square_kernel",
    "stride": "equal_strides",
    "dilation": "equal_dilations",
}


class Declaration(Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    """What a backend supports, and how it departs from the reference.

    A list that is left out allows everything, except that `ops` and `ranks` are opt-in.
    """

    ops: tuple[Op, ...] = ("conv",)
    ranks: tuple[Literal[1, 2, 3], ...] = (2,)
    dtypes: tuple[DTypeName, ...] | None = None
    borders: tuple[Border, ...] | None = None
    memory: tuple[Memory, ...] | None = None
    features: tuple[Feature, ...] | None = None
    conventions: Convention = REFERENCE
    op_conventions: dict[Op, Convention] = {}
    """Added to `conventions` for one op, as when only the transposed convolution flips."""
    dtype_conventions: dict[DTypeName, Convention] = {}
    """Added to `conventions` for one dtype, as when only float32 is rounded to TF32."""
    algorithm: Algorithm | dict[Algorithm, dict[str, Any] | list[dict[str, Any]]] = "direct"
    """One algorithm for all problems, or each transform with the conditions for using it."""
    accumulator: Accumulator | None = None
    deterministic: bool = True
    border_names: dict[Border, str] = {}
    """What the library calls each border that it has."""
    layouts: dict[str, str] = {}
    plane: Literal["same", "valid", "full"] | None = None
    only: dict[str, Any] | list[dict[str, Any]] | None = None
    """A condition that each problem in its scope meets, or several of which it meets one."""
    valid_only: bool = False
    non_finite: Literal["unspecified"] | None = None
    alignment: Annotated[int, Meta(ge=1, le=4096)] = 1
    overread: Annotated[int, Meta(ge=0, le=1 << 20)] = 0

    def declines(self, problem: Problem) -> str | None:
        """Return why the backend cannot take this problem, or None if it can."""
        if problem.op not in self.ops:
            return f"does not declare the op {problem.op}"
        if problem.rank not in self.ranks:
            return f"does not declare {problem.rank}-D problems"
        if self.dtypes is not None and problem.dtype not in self.dtypes:
            return f"has no {problem.dtype}"
        if self.memory is not None and problem.memory not in self.memory:
            return f"takes no {problem.memory} memory"
        if self.valid_only and not problem.is_valid:
            return "takes no invalid problem"
        if self.only is not None and not self._admits(problem):
            return "declares `only` other problems"
        if self.features is None and self.borders is None:
            return None  # It has every feature and border, so there is no need to list the needs.
        needs = features_needed(problem)
        if "pads" in needs and self.borders is not None and problem.border not in self.borders:
            return f"has no {problem.border} border"
        if self.features is None:
            return None
        for name in needs:
            is_own_border = name == "border" and problem.border == self.conventions.border
            if name not in self.features and not is_own_border:
                return f"takes no `{name}` parameter"
        return None

    def _admits(self, problem: Problem) -> bool:
        facts = features.features_of(problem)
        conditions = map(_on_every_axis, _listed(self.only))
        return any(features.holds(condition, facts) for condition in conditions)

    def conventions_for(self, problem: Problem) -> Convention:
        return (
            self.conventions
            | self.op_conventions.get(problem.op, REFERENCE)
            | self.dtype_conventions.get(problem.dtype, REFERENCE)
        )

    def added_conventions(self) -> dict[str, Convention]:
        """Return what single ops and dtypes add to `conventions`, by the op's or dtype's name."""
        return dict([*self.op_conventions.items(), *self.dtype_conventions.items()])

    def transforms(self) -> list[tuple[Algorithm, dict[str, Any]]]:
        """Return each condition in `algorithm` with its transform, in the declared order."""
        by_name = self.algorithm if isinstance(self.algorithm, dict) else {}
        return [(name, condition) for name, when in by_name.items() for condition in _listed(when)]

    def arithmetic(self, problem: Problem, reported: Algorithm | None) -> Convention:
        """Return the algorithm and the accumulator with which the backend sums this problem.

        These widen the tolerance, but do not count as a difference from the reference.
        """
        algorithm = reported or self.algorithm
        if isinstance(algorithm, dict):
            facts = features.features_of(problem)
            used = (name for name, when in self.transforms() if features.holds(when, facts))
            algorithm = next(used, "direct")
        if algorithm == "direct" and self.accumulator is None:
            return REFERENCE
        return replace(REFERENCE, algorithm=algorithm, accumulator=self.accumulator)


def _listed(conditions: dict[str, Any] | list[dict[str, Any]] | None) -> list[dict[str, Any]]:
    return [conditions] if isinstance(conditions, dict) else conditions or []


def _on_every_axis(condition: dict[str, Any]) -> dict[str, Any]:
    """Read `kernel: 3` as 3x3, as its writer means it. The feature itself is the longest side."""
    exact = [name for name in _EQUAL_ON_AXES if _is_numbers(condition.get(name))]
    return {_EQUAL_ON_AXES[name]: True for name in exact} | condition


def _is_numbers(wanted: object) -> bool:
    return all(isinstance(n, int) for n in (wanted if isinstance(wanted, list) else [wanted]))


def features_needed(problem: Problem) -> list[Feature]:
    """Return the parameters that a backend must take to express this problem."""
    is_padded = any(map(any, problem.pads))
    needs: dict[Feature, bool] = {
        "bias": problem.bias,
        "stride": max(problem.strides) > 1,
        "pads": is_padded,
        "dilation": max(problem.dilations) > 1,
        "groups": problem.groups > 1,
        "border": is_padded and problem.border != "zeros",
        "output_padding": any(problem.output_padding),
    }
    return [name for name, is_needed in needs.items() if is_needed]


def parse_declaration(data: dict[str, Any]) -> Declaration:
    """Convert and check the declaration in a greeting, or raise UsageError."""
    try:
        declaration = msgspec.convert(data, Declaration)
    except msgspec.ValidationError as error:
        path, problem = explain_rejection(error, Declaration)
        place = ".".join(map(str, path))
        raise UsageError(f"in its declaration, {place}: {problem}") from None
    added = declaration.added_conventions()
    declared = declaration.conventions, *added.values()
    for name in (name for convention in declared for name in convention.changes()):
        if name not in DECLARABLE:
            raise UsageError(
                f"the convention '{name}' cannot be declared. Choose from: {', '.join(DECLARABLE)}."
            )
    rank = min(declaration.ranks, default=0)
    if any(
        not 0 <= axis < rank for convention in declared for axis in convention.flipped_axes(rank)
    ):
        raise UsageError(f"in its declaration, flip: the spatial axes count from 0 to {rank - 1}")
    check_layouts(declaration.layouts)
    if declaration.alignment.bit_count() != 1:
        raise UsageError(f"`alignment` must be a power of two, not {declaration.alignment}")
    for condition in [when for _, when in declaration.transforms()] + _listed(declaration.only):
        features.check(condition)
        if traits := [name for name in condition if name in features.TRAITS]:
            raise UsageError(
                "`algorithm` and `only` cannot depend on the numbers in the tensors. "
                f"Remove the condition '{traits[0]}'."
            )
    for kind in "op", "dtype":
        for key, given in data.get(f"{kind}_conventions", {}).items():
            for name in given.keys() & declaration.conventions.changes().keys():
                if name not in added[key].changes():
                    raise UsageError(
                        f"`{kind}_conventions` can only add to `conventions`, not switch "
                        f"'{name}' off. Declare it under each {kind} that has it."
                    )
    return declaration
