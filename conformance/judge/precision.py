"""A declared precision is an upper bound on the error, so a more exact answer passes too."""

from collections.abc import Iterator
from typing import get_args

import numpy as np
from msgspec.structs import replace

from conformance.diagnosis.search import Claims
from conformance.meaning.convention import (
    Convention,
    Precision,
    narrow,
    problem_under,
    restore_output,
    roundoff_of,
)
from conformance.meaning.dtypes import Array
from conformance.meaning.instance import Instance

_FEWER_OPERANDS = {"all": ("factors", "input", "kernel", "bias"), "factors": ("input", "kernel")}


def as_declared(instance: Instance, output: Array, claims: Claims) -> Convention | None:
    """Return the declared convention, or the more exact one that reproduces the output."""
    declared, summing, channel_sums = claims
    if instance.reproduces(declared | summing, output, channel_sums):
        return declared
    output = restore_output(declared, instance.problem, output)
    problem = problem_under(declared, instance.problem)
    has_shape = problem.is_valid and output.shape == problem.output_shape
    if not (has_shape and (declared.precision or declared.output_precision)):
        return None
    # A kernel may also take some outputs, such as those at the edges, by a more exact path.
    unexplained = np.ones(output.shape, bool)
    for variant in _variants(declared, instance, output):
        wrong = instance.expectation(variant | summing, channel_sums).wrong(output)
        if not wrong.any():
            return variant
        if variant.precision in (None, declared.precision) and variant.narrowed in (
            "factors",
            declared.narrowed,
        ):
            unexplained &= wrong
    return None if unexplained.any() else declared


def _variants(declared: Convention, instance: Instance, output: Array) -> Iterator[Convention]:
    by_operands = [declared, declared.without("precision", "narrowed")]
    if declared.precision:
        fewer = _FEWER_OPERANDS.get(declared.narrowed, ())
        by_operands += [replace(declared, narrowed=narrowed) for narrowed in fewer]
        tensors = list(instance.operands.factors(instance.problem.op))
        finer = _at_least_as_exact(declared.precision, tensors)
        by_operands += [replace(declared, precision=precision) for precision in finer]
    by_output: list[Precision | None] = [None]
    if declared.output_precision:
        finer = _at_least_as_exact(declared.output_precision, [instance.expectation().sums.values])
        values = output.astype(np.float64)
        held = [precision for precision in finer if (narrow(values, precision) == values).all()]
        by_output += [declared.output_precision, *held]
    return (replace(c, output_precision=p) for c in by_operands for p in by_output)


def _at_least_as_exact(declared: Precision, tensors: list[Array]) -> list[Precision]:
    """Return the other formats that hold these numbers as well. float16 may lack the range."""
    values = np.concatenate([tensor.astype(np.float64).ravel() for tensor in tensors])
    values = values[np.isfinite(values)]
    # Numbers far below the largest add nothing to a sum, even if they are flushed to zero.
    allowed = roundoff_of(declared) * (np.abs(values) + 2.0**-12 * np.abs(values).max(initial=0))
    return [
        precision
        for precision in get_args(Precision)
        if precision != declared
        and roundoff_of(precision) <= roundoff_of(declared)
        and (np.abs(narrow(values, precision) - values) <= allowed).all()
    ]
