"""Given where a backend put its windows, find the arithmetic that reproduces its numbers."""

import math
from collections.abc import Iterator
from typing import get_args

import numpy as np

from conformance.reference.convention import Accumulator, Algorithm, Convention, NonFinite, Rounding
from conformance.reference.dtypes import DTYPES, Array
from conformance.reference.precision import Precision, narrow
from conformance.reference.sums import Sums
from conformance.reference.tensors import OUTPUT
from conformance.reference.tolerance import Expectation

_PRECISIONS: tuple[Precision, ...] = get_args(Precision)
# An error above this share of a typical partial sum is too large for any format's rounding.
_GROSS = 2.0**-3
# A transform's noise, in roundoffs of a typical partial sum.
_TRANSFORM_NOISE: dict[Algorithm, float] = {"fft": 2.0**6, "winograd": 2.0**11}
_COARSEST_FIRST: tuple[Accumulator, ...] = ("bfloat16", "float16", "float32")
# An error counts as large if it is within this factor of the output's largest.
_LARGE_ERROR_FACTOR = 32
# A format explains the errors if emulating it leaves no more than this share of them.
_EXPLAINED = 0.5
# The fields whose effect can be computed. That of an accumulator or a transform is only bounded.
_RECOMPUTABLE = ("precision", "narrowed", "output_precision")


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


def is_tight_enough(varied: Expectation, output: Array) -> bool:
    """Say whether it means anything that `varied` accepts this output.

    It means nothing if the tolerance is so wide that zeros would pass in place of the output.
    """
    if varied.convention.accumulator:  # `_accumulators` has applied a tighter bound already.
        return True
    return not (varied.accepts(np.zeros_like(output)) and output.any())


def looks_like_rounding(baseline: Expectation, varied: Expectation, output: Array) -> bool:
    """Say whether the errors under `baseline` look like those of the precision in `varied`.

    A narrower format brings a wider tolerance, which would also cover a small local fault. So the
    format must either account for the errors, or the errors must be all over the output.
    """
    errors, convention = _errors(baseline, output), varied.convention
    if _mean_error(varied, output) <= _EXPLAINED * _mean_error(baseline, output):
        return True
    # Rounded operands and outputs can be recomputed, so they had to pass the test above. In
    # float64, narrower operands also imply a float32 accumulator, which cannot be recomputed.
    narrows_sums = convention.precision and OUTPUT.dtype(baseline.sums.problem).name == "float64"
    if not narrows_sums and convention.without(*_RECOMPUTABLE) == baseline.convention:
        return False
    typical = baseline.sums.typical_partial_sum
    return _is_everywhere(errors) or _is_everywhere(np.nan_to_num(errors / typical, posinf=0))


def _mean_error(expectation: Expectation, output: Array) -> float:
    return float(_errors(expectation, output).mean())


def _errors(expectation: Expectation, output: Array) -> Array:
    return np.asarray(np.nan_to_num(np.abs(output - expectation.values), posinf=0), np.float64)


def _is_everywhere(errors: Array) -> bool:
    """Say whether large errors are common, and reach most indices along every axis."""
    is_large = _LARGE_ERROR_FACTOR * errors > errors.max()
    axes = range(errors.ndim)
    lines = [is_large.any(axis=tuple(other for other in axes if other != axis)) for axis in axes]
    return bool(is_large.mean() > 1 / 8 and all(line.mean() > 1 / 2 for line in lines))


def _precisions(expectation: Expectation, output: Array) -> Iterator[Convention]:
    """Yield the losses of precision that could explain a floating-point output of finite sums."""
    sums, dtype = expectation.sums, OUTPUT.dtype(expectation.sums.problem)
    is_whole = bool((np.rint(output) == output).all())
    if expectation.is_exact and is_whole and sums.bound <= DTYPES["bfloat16"].exact_up_to:
        return  # Even the narrowest format holds these sums exactly.
    errors = np.abs(output - sums.values)
    is_close = bool((errors <= _GROSS * sums.typical_partial_sum).all())
    # Rounding cannot make a gross error, but overflow or underflow in a narrower range can.
    if not (is_close or _strains_float16_range(sums)):
        return
    tried = _PRECISIONS if is_close else ("float16", "float32")
    # Every narrower format implies a float32 accumulator. If that alone covers the errors, a
    # format such as TF32 could fit as well, for the wrong reason.
    float32 = DTYPES["float32"]
    if dtype.name == "float64" and (errors <= float32.roundoff * _noise_per_roundoff(sums)).all():
        tried = ("float32",)
    formats = [p for p in tried if _is_narrower(p, dtype.name)]
    output_formats = [
        p for p in formats if p != dtype.name and np.array_equal(narrow(output, p), output)
    ]
    yield from _rounded_tensors(sums, formats, output_formats)
    # The remaining errors cannot be recomputed, only bounded. A worst-case bound would also cover
    # a term that was left out of a long sum, so the errors must be as small as noise.
    yield from _accumulators(sums, errors, output_formats)
    if not (sums.is_integral and is_whole):  # A transform would have left fractions.
        yield from _transforms(sums, errors)


def _strains_float16_range(sums: Sums) -> bool:
    """Say whether the numbers are large enough to overflow float16, or small enough to vanish."""
    may_overflow = max(sums.bound, sums.data_peak) > DTYPES["float16"].highest
    return bool(may_overflow or sums.typical_partial_sum.max() < 1e-3)


def _noise_per_roundoff(sums: Sums) -> Array:
    """Return a bound on each sum's likely error, in roundoffs of the accumulator."""
    return 2 * math.sqrt(sums.problem.terms + 1) * sums.typical_partial_sum


def _rounded_tensors(
    sums: Sums, formats: list[Precision], output_formats: list[Precision]
) -> Iterator[Convention]:
    """Yield the ways to round operands or the output to one of these formats.

    `output_formats` are those of `formats` in which every value of the output is representable.
    """
    changed = {p: _changed_operands(sums, p) for p in formats}
    operand_formats = [p for p in formats if changed[p]]
    # float16 and TF32 round operands alike, so the output's format is what tells them apart.
    for p in operand_formats:
        if p in output_formats:
            yield Convention(precision=p, narrowed="all", output_precision=p)
    yield from (Convention(precision=p) for p in operand_formats if changed[p] != {"bias"})
    coarsest_first = sorted(
        output_formats, key=lambda p: (p.endswith("ties-away"), -output_formats.index(p))
    )
    yield from (Convention(output_precision=p) for p in coarsest_first)
    yield from (Convention(precision=p, narrowed="all") for p in operand_formats)
    for only in "kernel", "input", "bias":
        yield from (Convention(precision=p, narrowed=only) for p in formats if only in changed[p])


def _accumulators(
    sums: Sums, errors: Array, output_formats: list[Precision]
) -> Iterator[Convention]:
    """Yield the narrow accumulator whose noise covers the errors, if there is one.

    A sum is representable in the format in which it was kept. So the only suspect is the coarsest
    format in which the whole output is representable.
    """
    dtype = OUTPUT.dtype(sums.problem)
    name = next((p for p in _COARSEST_FIRST if p in output_formats or p == dtype.name), None)
    if name is None or name == dtype.name == "float32":  # float32 is then the usual accumulator.
        return
    noise = DTYPES[name].roundoff * _noise_per_roundoff(sums)
    if sums.is_integral:
        noise[sums.typical_partial_sum <= DTYPES[name].exact_up_to] = 0
    if (errors <= noise).all() and (noise < np.abs(sums.values)).any():
        yield Convention(accumulator=name)


def _transforms(sums: Sums, errors: Array) -> Iterator[Convention]:
    """Yield each algorithm, FFT or Winograd, whose noise covers the errors."""
    dtype, summing = OUTPUT.dtype(sums.problem), _noise_per_roundoff(sums).max()
    for algorithm, roundoffs in _TRANSFORM_NOISE.items():
        # A transform amplifies what varies from pixel to pixel, and not what they have in common.
        amplified = roundoffs * sums.root_sum_of_squares.max() + summing
        noise = 2 * dtype.accumulator.roundoff * amplified
        if (errors <= noise + dtype.roundoff * sums.typical_partial_sum).all():
            yield Convention(algorithm=algorithm)


def _changed_operands(sums: Sums, precision: Precision) -> set[str]:
    """Name the operands that rounding to this format changes. Only those can explain an error."""
    return {
        name
        for name, tensor in sums.tensors.items()
        if not np.array_equal(narrow(tensor.astype(np.float64), precision), tensor)
    }


def _is_narrower(precision: Precision, dtype: str) -> bool:
    """Say whether a backend that works in this dtype could lose precision through this format."""
    if dtype == "float64":
        return True
    name = precision.partition("-")[0]
    return name in ("float16", "bfloat16") or (dtype == "float32" and name != "float32")
