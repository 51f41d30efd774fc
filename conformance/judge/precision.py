"""A declared precision is an upper bound on the error, so a more exact answer passes too."""

import math
from collections.abc import Iterator
from typing import get_args

import numpy as np
from msgspec.structs import replace

from conformance.judge.claims import Claims
from conformance.reference.convention import Convention, problem_under, restore_output
from conformance.reference.dtypes import Array
from conformance.reference.instance import Instance
from conformance.reference.precision import Precision, narrow, roundoff_of
from conformance.reference.tensors import OUTPUT

_FEWER_OPERANDS = {"all": ("factors", "input", "kernel", "bias"), "factors": ("input", "kernel")}

# Six standard deviations of the error from rounding both factors. The unit is the format's
# roundoff times the Euclidean norm of the products.
_LARGEST_ERROR = 3.6
# Four standard deviations of a sum of `n` squared errors are `_SPREAD / sqrt(n)` of that sum.
_SPREAD = 4


def declared_fit(instance: Instance, output: Array, claims: Claims) -> Convention | None:
    """Return the declared convention or a more exact variant, if one reproduces the output."""
    declared, summing, channel_sums = claims
    if instance.reproduces(declared | summing, output, channel_sums):
        return declared
    output = restore_output(declared, instance.problem, output)
    problem = problem_under(declared, instance.problem)
    has_shape = problem.is_valid and output.shape == problem.output_shape
    if not (has_shape and (declared.precision or declared.output_precision)):
        return None
    # A backend may also compute only some outputs, such as those at the edges, more exactly. So
    # it is enough if each element fits one of the variants that such a backend could mix.
    unexplained = np.ones(output.shape, bool)
    for variant in _variants(declared, instance, output):
        wrong = instance.expectation(variant | summing, channel_sums).wrong(output)
        if not wrong.any():
            return variant
        is_exact_or_declared = variant.precision in (None, declared.precision)
        if is_exact_or_declared and variant.narrowed in ("factors", declared.narrowed):
            unexplained &= wrong
    if not unexplained.any() or _is_partly_exact(instance, output, claims):
        return declared
    return None


def _is_partly_exact(instance: Instance, output: Array, claims: Claims) -> bool:
    """Say whether only some terms of each sum were narrowed, as where a tail is kept in float32.

    The declared error then splits into the part that was made and the part that was spared. The
    two are independent, so their squares add up to that of the whole. A fault adds to both.
    """
    declared, summing, channel_sums = claims
    exact = declared.without("precision", "narrowed", "output_precision")
    wide, narrowed = (instance.expectation(c | summing, channel_sums) for c in (exact, declared))
    if not (declared.precision and wide.sums.is_finite and narrowed.sums.is_finite):
        return False
    with np.errstate(all="ignore"):
        output = output.astype(np.float64)
        made, spared = output - wide.sums.values, narrowed.sums.values - output
        output_roundoff = OUTPUT.dtype(instance.problem).roundoff
        output_roundoff += (
            roundoff_of(declared.output_precision) if declared.output_precision else 0
        )
        slack = output_roundoff * np.abs(output)
        largest = _LARGEST_ERROR * roundoff_of(declared.precision) * wide.sums.root_sum_of_squares
        whole = np.sum((made + spared) ** 2)
        allowed = whole * (1 + _SPREAD / math.sqrt(output.size)) + np.sum(slack**2)
        is_split = 0 < whole < np.inf and np.sum(made**2 + spared**2) <= allowed
        return bool(is_split and (np.abs(made) <= largest + slack).all())


def _variants(declared: Convention, instance: Instance, output: Array) -> Iterator[Convention]:
    """Yield the declared convention with each precision that is at least as exact."""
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
        representable = [
            precision for precision in finer if (narrow(values, precision) == values).all()
        ]
        by_output += [declared.output_precision, *representable]
    return (replace(c, output_precision=p) for c in by_operands for p in by_output)


def _at_least_as_exact(declared: Precision, tensors: list[Array]) -> list[Precision]:
    """Return the other formats that hold these numbers at least as exactly as the declared one.

    The numbers matter because float16 may have the bits but lack the range.
    """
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
