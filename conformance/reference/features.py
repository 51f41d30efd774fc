"""Named facts about a problem, and conditions on them written as plain data.

Known defects, declared algorithms and the summary's "fails only where ..." share this vocabulary.
"""

import math
import operator
import re
from collections.abc import Callable, Iterable, Mapping

import numpy as np

from conformance.errors import UsageError, suggest
from conformance.reference.dtypes import DTYPES
from conformance.reference.geometry import UNIT_AXIS, Axis, Border, dropped
from conformance.reference.instance import Instance
from conformance.reference.problem import Problem
from conformance.reference.tensors import ROLES

Value = bool | int | str
Features = dict[str, Value]
Condition = Mapping[str, Value | list[Value]]
"""Holds if each named feature has the given value, or one of the listed values.

A value may also be a comparison with a number or another feature, such as `">= 3"` or `"> width"`.
"""

TRAITS = (
    "inexact",
    "fractions", "non_finite_input", "non_finite_weights", "nan_weights", "tiny_weights",
    "non_finite", "past_float32",
)  # fmt: skip
"""The features that depend on a case's numbers."""

_COMPARISON = re.compile(r"(<=|>=|==|!=|<|>)\s*(\S+)")
_OPERATORS: dict[str, Callable[..., bool]] = {
    "<": operator.lt, "<=": operator.le, "==": operator.eq,
    "!=": operator.ne, ">=": operator.ge, ">": operator.gt,
}  # fmt: skip


def features_of(problem: Problem, traits: Iterable[str] = ()) -> Features:
    """Return every feature of a problem. `traits` names the members of `TRAITS` that are true.

    A problem of rank below 3 counts as having a depth of 1, and one of rank 1 a height of 1 too.
    """
    axes, groups = problem.axes, problem.groups
    inputs, outputs = problem.input_shape[1], problem.output_channels
    pads = [pad for axis in axes for pad in axis.pads]
    features: Features = {
        "op": problem.op,
        "rank": problem.rank,
        "valid": problem.is_valid,
        "dtype": problem.dtype,
        "integer": DTYPES[problem.dtype].is_integer,
        "memory": problem.memory,
        "border": problem.border if any(pads) else "none",
        "padding": problem.padding or "explicit",
        "bias": problem.bias,
        "kernel": max(axis.kernel for axis in axes),
        "stride": max(problem.strides),
        "dilation": max(problem.dilations),
        "pad": max(pads),
        "groups": groups,
        "depthwise": groups > 1 and groups == inputs,
        "batch": problem.batch,
        "in_channels": inputs,
        "out_channels": outputs,
        "in_per_group": inputs // groups,
        "out_per_group": outputs // groups,
        "square_kernel": len({axis.kernel for axis in axes}) == 1,
        "even_kernel": any(axis.kernel % 2 == 0 for axis in axes),
        "equal_strides": len(set(problem.strides)) == 1,
        "equal_dilations": len(set(problem.dilations)) == 1,
        "uneven_pads": any(axis.before != axis.after for axis in axes),
        "pad_past_span": any(max(axis.pads) >= axis.span for axis in axes),
        "pad_past_size": any(max(axis.pads) >= axis.size for axis in axes),
        "images_in_pad": max(_images_in_pad(axis, problem) for axis in axes),
        "span_past_size": any(axis.span > axis.size for axis in axes),
        "remainder": any(axis.remainder > 0 for axis in axes),
        "reads_no_column": _reads_nothing(axes[-1], problem.border),
        "leftover": max(axis.remainder for axis in axes),
        "stride_past_span": any(axis.stride > axis.span for axis in axes),
        "output_padding": max(problem.output_padding),
        "taps": problem.taps,
        "span_area": math.prod(axis.span for axis in axes),
        "terms": problem.terms,
        "pixels": math.prod(problem.input_shape[2:]),
        "out_pixels": math.prod(problem.output_shape[2:]),
    }
    filled = (UNIT_AXIS,) * (3 - problem.rank) + axes
    for name, axis in zip(("depth", "height", "width"), filled, strict=True):
        sizes = (axis.windows, axis.size) if problem.is_transposed else (axis.size, axis.windows)
        features[name], features[f"out_{name}"] = sizes
        features[f"kernel_{name}"], features[f"span_{name}"] = axis.kernel, axis.span
        features[f"stride_{name}"], features[f"dilation_{name}"] = axis.stride, axis.dilation
        features[f"before_{name}"], features[f"after_{name}"] = axis.pads
        features[f"padded_{name}"] = axis.padded
    return features | {trait: trait in traits for trait in TRAITS}


def _reads_nothing(axis: Axis, border: Border) -> bool:
    """Say whether every tap of every window along this axis falls on zero padding."""
    is_possible = axis.is_valid and axis.before > 0 and border == "zeros"
    return is_possible and len(dropped(((axis, border),))) == axis.size


def _images_in_pad(axis: Axis, problem: Problem) -> int:
    """Count the whole images that fit in the leading pad, or return 0 for an axis of one pixel.

    Libraries split `same` padding differently, so that pad counts as the widest that any gives it.
    """
    before = max(axis.before, axis.span // 2 * (problem.padding == "same"))
    return before // axis.size if axis.size > 1 else 0


def traits_of(instance: Instance) -> tuple[str, ...]:
    """Return the members of `TRAITS` that are true of a valid instance's numbers."""
    operands, expectation = instance.operands, instance.expectation()
    if expectation.is_exact:
        return ()
    image = operands.input if operands.input.itemsize > 2 else operands.input.astype(np.float32)
    weights = np.abs(operands.kernel.astype(np.float64))
    present = {
        "inexact": np.any(expectation.limit),
        "fractions": (np.rint(image) != image).any() or (np.rint(weights) != weights).any(),
        "non_finite_input": not np.isfinite(image).all(),
        "non_finite_weights": not np.isfinite(weights).all(),
        "nan_weights": np.isnan(weights).any(),
        "tiny_weights": ((weights > 0) & (weights <= np.finfo(np.float64).eps)).any(),
        "past_float32": image.dtype == np.float64
        and max(np.abs(image).max(initial=0), weights.max()) > DTYPES["float32"].highest,
    }
    in_epilogue = [t for name, t in operands.tensors.items() if ROLES[name].stage == "epilogue"]
    has_finite_epilogue = all(np.isfinite(tensor).all() for tensor in in_epilogue)
    present["non_finite"] = (
        present["non_finite_input"] or present["non_finite_weights"] or not has_finite_epilogue
    )
    return tuple(trait for trait in TRAITS if present[trait])


def holds(condition: Condition, features: Features) -> bool:
    """Say whether these features meet the condition."""
    return all(
        any(_matches(features[name], choice, features) for choice in _choices(wanted))
        for name, wanted in condition.items()
    )


def check(condition: Condition) -> None:
    """Raise a usage error unless the condition can be evaluated."""
    features = features_of(Problem(1, 1, 1, (UNIT_AXIS,)))
    for name, wanted in condition.items():
        if name not in features:
            raise UsageError(f"unknown feature '{name}'. {suggest(name, features)}")
        try:
            for choice in _choices(wanted):
                _matches(features[name], choice, features)
        except TypeError:
            raise UsageError(f"'{name}' cannot be compared with {wanted!r}") from None


def _choices(wanted: Value | list[Value]) -> list[Value]:
    return wanted if isinstance(wanted, list) else [wanted]


def _matches(value: Value, wanted: Value, features: Features) -> bool:
    if not (isinstance(wanted, str) and (comparison := _COMPARISON.fullmatch(wanted))):
        return value == wanted
    sign, word = comparison.groups()
    return _OPERATORS[sign](value, int(word) if word.isdigit() else features.get(word, word))
