"""Check a case's `expect` against the reference."""

from collections.abc import Iterator
from functools import reduce
from typing import Any

import numpy as np
from msgspec.structs import asdict

from conformance.cases.case import Case
from conformance.cases.data import operands_of
from conformance.cases.schema import Coverage, Expect
from conformance.judge import footprint
from conformance.reference.dtypes import Array
from conformance.reference.geometry import incidence
from conformance.reference.instance import Instance
from conformance.reference.tensors import OUTPUT
from conformance.results import schema
from conformance.support.text import dimensions

_LARGEST_COVERAGE = 1 << 13


def unmet(case: Case, record: schema.CaseRecord) -> tuple[str, ...]:
    """Return a sentence for each expectation that the reference contradicts."""
    expect = case.expect
    if expect is None:
        return ()
    if bool(expect.error) == case.is_valid:
        if case.is_valid:
            return (
                f"error: expected an invalid problem, "
                f"but the reference gives shape {dimensions(record.shape or ())}",
            )
        return (f"the problem is invalid: {'; '.join(record.shape_rule)}",)
    return tuple(
        f"{key}: expected {wanted}, but the reference gives {found}"
        for key, wanted, found in _comparisons(case, expect, record)
        if wanted is not None and wanted != found
    )


def _comparisons(
    case: Case, expect: Expect, record: schema.CaseRecord
) -> Iterator[tuple[str, Any, Any]]:
    """Yield a name, the expected value or None, and the reference's value, for each fact."""
    yield "parameters", expect.parameters, record.parameters
    if record.shape is None:
        return
    yield "shape", expect.shape, list(_without_ones(record.shape, len(expect.shape or ())))
    if expect.dropped is not None:
        found = record.dropped and [list(indices) for indices in record.dropped]
        yield "dropped", [sorted(indices) for indices in expect.dropped], found
    field = expect.receptive_field
    per_axis = [field] * len(record.receptive_field) if isinstance(field, int) else field
    yield "receptive_field", per_axis, list(record.receptive_field)
    if expect.coverage is not None:
        yield from _coverage(case, expect.coverage)
    if expect.values is not None:
        yield from _values(case, expect.values)


def _without_ones(shape: tuple[int, ...], ndim: int) -> tuple[int, ...]:
    """Drop a batch and a channel axis of length 1, if the expected shape has only `ndim` axes."""
    surplus = len(shape) - ndim
    return shape[surplus:] if 0 < surplus <= 2 and set(shape[:surplus]) == {1} else shape


def _coverage(case: Case, wanted: list[Any] | Coverage) -> Iterator[tuple[str, Any, Any]]:
    """Compare how many outputs read each pixel with the expected counts."""
    problems = [layer.problem for layer in case.layers]
    if max(axis.padded for problem in problems for axis in problem.axes) > _LARGEST_COVERAGE:
        yield "coverage", "a count", f"none for an axis above {_LARGEST_COVERAGE} pixels"
        return
    tables = [[incidence(p.axes[n], p.border) for p in problems] for n in range(problems[0].rank)]
    counts = [np.array(axis) for axis in footprint.summarise(tables).coverage]
    if isinstance(wanted, Coverage):
        picks = {"corner": lambda c: c[0], "min": np.min, "max": np.max}
        for name, value in asdict(wanted).items():
            pick = picks.get(name, lambda c: c[len(c) // 2])
            yield f"coverage.{name}", value, int(np.prod([pick(axis) for axis in counts]))  # type: ignore[operator]
    elif np.shape(wanted) != tuple(map(len, counts)):
        yield "coverage's shape", list(np.shape(wanted)), list(map(len, counts))
    else:
        found = reduce(np.multiply.outer, counts)
        yield from _first_difference("coverage", np.array(wanted), found, found != wanted)


def _values(case: Case, wanted: list[Any]) -> Iterator[tuple[str, Any, Any]]:
    """Run the reference through every layer, and compare its output with the typed values."""
    instance, dtype = None, OUTPUT.dtype(case.layers[0].problem)
    for number, layer in enumerate(case.layers):
        operands = operands_of(layer, number)
        if instance is not None:
            operands = operands.replacing(input=instance.expectation().values.astype(dtype.numpy))
        instance = Instance(layer.problem, operands)
    assert instance is not None
    expectation, typed = instance.expectation(), np.array(wanted, object)
    shape = _without_ones(expectation.values.shape, typed.ndim)
    if typed.shape != shape:
        yield "the shape of values", list(typed.shape), list(shape)
        return
    numbers = typed.astype(np.float64).reshape(expectation.values.shape)
    # A decimal from a case file carries `slack`, which is half a unit in its last typed place.
    slack = np.array([getattr(number, "slack", 0.0) for number in typed.flat]).reshape(
        numbers.shape
    )
    found = expectation.values.astype(np.float64)
    with np.errstate(all="ignore"):
        # Move each number as far towards the reference as its typed decimals allow.
        nearest = np.where(
            np.isfinite(found), found.clip(numbers - slack, numbers + slack), numbers
        )
        is_unrounded = np.abs(numbers - expectation.sums.values) <= expectation.limit + slack
        may_be_unrounded = not dtype.is_integer and expectation.sums.is_finite
        wrong = expectation.wrong(nearest) & ~(is_unrounded & may_be_unrounded)
    yield from _first_difference(
        "values", numbers.reshape(shape), found.reshape(shape), wrong.reshape(shape)
    )


def _first_difference(
    key: str, wanted: Array, found: Array, wrong: Array
) -> Iterator[tuple[str, Any, Any]]:
    if wrong.any():
        index = tuple(np.argwhere(wrong)[0].tolist())
        place = f"{key} at {list(index)} (the first of {np.count_nonzero(wrong)} that differ)"
        texts = [repr(float(array[index])).removesuffix(".0") for array in (wanted, found)]
        yield place, texts[0], texts[1]
