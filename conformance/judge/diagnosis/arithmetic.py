"""Given where a backend put its windows, find the arithmetic that reproduces its numbers."""

import math
from collections.abc import Iterator
from typing import get_args

import numpy as np

from conformance.reference.convention import Convention, NonFinite, Rounding
from conformance.reference.dtypes import DTYPES, Array
from conformance.reference.precision import Precision, narrow
from conformance.reference.sums import Sums
from conformance.reference.tensors import OUTPUT
from conformance.reference.tolerance import Expectation

_PRECISIONS: tuple[Precision, ...] = get_args(Precision)
# An error above this share of a typical partial sum is no rounding of any format that we name.
_GROSS = 2.0**-3
# A transform's noise, in roundoffs of a typical partial sum.
_NOISE = {"fft": 2.0**6, "winograd": 2.0**11}
_COARSEST_FIRST = ("bfloat16", "float16", "float32")
# Rounding errors within this factor of the largest are found all over an output.
_ALIKE = 32
# A format explains the errors if it leaves no more than this share of them.
_EXPLAINED = 0.5
_ROUNDED = ("precision", "narrowed", "output_precision")


def variations(expectation: Expectation, output: Array) -> Iterator[Convention]:
    """Yield the arithmetic worth trying on an output that `expectation` rejects, simplest first."""
    sums = expectation.sums
    if OUTPUT.dtype(sums.problem).is_integer:
        yield Convention(overflow="wrap")
        if sums.bound >= 2**31:
            yield Convention(overflow="through-int32")
        roundings = ("add-half",) if expectation.is_exact else get_args(Rounding)[1:]
        for overflow in "saturate", "wrap":
            yield from (Convention(overflow=overflow, rounding=way) for way in roundings)
        if OUTPUT.dtype(sums.problem).weights.name == "float64":
            yield Convention(precision="float32", narrowed="all")
    elif not sums.is_finite:
        has_spread = (~np.isfinite(output) & (sums.forced == 0) & ~sums.may_be_nan).any()
        treatments = [way for way in get_args(NonFinite) if way != "spread" or has_spread]
        yield from (Convention(non_finite=treatment) for treatment in treatments)
    else:
        if sums.bound > OUTPUT.dtype(sums.problem).highest:
            yield Convention(non_finite="clamped")
        yield from _precisions(expectation, output.astype(np.float64))


def is_telling(varied: Expectation, output: Array) -> bool:
    """Refuse a narrower format whose limit would accept zeros as readily as this output."""
    if varied.convention.accumulator:  # Its noise has been held to a tighter bound already.
        return True
    return not (varied.accepts(np.zeros_like(output)) and output.any())


def looks_like_rounding(plain: Expectation, varied: Expectation, output: Array) -> bool:
    """A narrower format brings a wider tolerance, which would also cover a small local fault.

    So it must either account for the errors themselves, or they must be all over the output.
    """
    errors, convention = _errors(plain, output), varied.convention
    if _misfit(varied, output) <= _EXPLAINED * _misfit(plain, output):
        return True
    # Operands and outputs are rounded in a way that can be computed, and a sum is not.
    narrows_sums = convention.precision and OUTPUT.dtype(plain.sums.problem).name == "float64"
    if not narrows_sums and convention.without(*_ROUNDED) == plain.convention:
        return False
    typical = plain.sums.root_sum_of_squares + np.abs(plain.sums.values)
    return _is_everywhere(errors) or _is_everywhere(np.nan_to_num(errors / typical, posinf=0))


def _misfit(expectation: Expectation, output: Array) -> float:
    """Return the typical size of the errors that an expectation leaves."""
    return float(_errors(expectation, output).mean())


def _errors(expectation: Expectation, output: Array) -> Array:
    return np.asarray(np.nan_to_num(np.abs(output - expectation.values), posinf=0), np.float64)


def _is_everywhere(errors: Array) -> bool:
    is_large = _ALIKE * errors > errors.max()
    axes = range(errors.ndim)
    lines = [is_large.any(axis=tuple(other for other in axes if other != axis)) for axis in axes]
    return bool(is_large.mean() > 1 / 8 and all(line.mean() > 1 / 2 for line in lines))


def _precisions(expectation: Expectation, output: Array) -> Iterator[Convention]:
    sums, dtype = expectation.sums, OUTPUT.dtype(expectation.sums.problem)
    error = np.abs(output - sums.values)
    is_whole = bool((np.rint(output) == output).all())
    if expectation.is_exact and is_whole and sums.bound <= DTYPES["bfloat16"].exact_up_to:
        return
    typical = sums.root_sum_of_squares + np.abs(sums.values)
    half = DTYPES["float16"]
    leaves_half = max(sums.bound, sums.data_peak) > half.highest or typical.max() < 1e-3
    is_close = bool((error <= _GROSS * typical).all())
    if not (is_close or leaves_half):
        return
    tried = _PRECISIONS if is_close else ("float16", "float32")
    noise_per_roundoff = 2 * math.sqrt(sums.problem.terms + 1) * typical
    # Any narrowing brings a float32 accumulator along, which alone would make a mild one fit.
    if dtype.name == "float64" and (error <= DTYPES["float32"].roundoff * noise_per_roundoff).all():
        tried = ("float32",)
    narrower = [p for p in tried if _is_narrower(p, dtype.name)]
    held = [p for p in narrower if p != dtype.name and np.array_equal(narrow(output, p), output)]
    coarsest_first = sorted(held, key=lambda p: (p.endswith("ties-away"), -held.index(p)))
    felt_by = {p: _changed_operands(sums, p) for p in narrower}
    felt = [p for p in narrower if felt_by[p]]
    # Where the output too fits the format, that tells float16 from TF32.
    yield from (
        Convention(precision=p, narrowed="all", output_precision=p) for p in felt if p in held
    )
    yield from (Convention(precision=p) for p in felt if felt_by[p] != {"bias"})
    yield from (Convention(output_precision=p) for p in coarsest_first)
    yield from (Convention(precision=p, narrowed="all") for p in felt)
    for only in "kernel", "input", "bias":
        yield from (Convention(precision=p, narrowed=only) for p in felt if only in felt_by[p])
    # The rest cannot be recomputed, only bounded. A worst-case bound would also cover a term that
    # was left out of a long sum, so the error must look like noise as well.
    for name in "float32", "float16", "bfloat16":
        accumulator = DTYPES[name]
        noise = accumulator.roundoff * noise_per_roundoff
        if sums.is_integral:
            noise[typical <= accumulator.exact_up_to] = 0
        # A sum that is kept in a format comes out in it, and the narrowest such one is the sign.
        fits = name == next((p for p in _COARSEST_FIRST if p in held or p == dtype.name), None)
        fits &= name in held or name != "float32"
        if fits and (error <= noise).all() and (noise < np.abs(sums.values)).any():
            yield Convention(accumulator=name)
    for algorithm, roundoffs in _NOISE.items():
        # A transform amplifies what varies from pixel to pixel, and not what they have in common.
        amplified = roundoffs * sums.root_sum_of_squares.max() + noise_per_roundoff.max()
        noise = 2 * dtype.accumulator.roundoff * amplified + dtype.roundoff * typical
        if not (sums.is_integral and is_whole) and (error <= noise).all():
            yield Convention(algorithm=algorithm)  # type: ignore[arg-type]


def _changed_operands(sums: Sums, precision: Precision) -> set[str]:
    """Name the operands that this format cannot hold. Narrowing another would explain nothing."""
    return {
        name
        for name, tensor in sums.tensors.items()
        if not np.array_equal(narrow(tensor.astype(np.float64), precision), tensor)
    }


def _is_narrower(precision: Precision, dtype: str) -> bool:
    if dtype == "float64":
        return True
    name = precision.partition("-")[0]
    return name in ("float16", "bfloat16") or (dtype == "float32" and name != "float32")
