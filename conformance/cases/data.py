"""Generate a layer's numbers. The same case gets the same numbers in every environment."""

import math
from functools import lru_cache
from typing import Any

import numpy as np

from conformance.cases.case import DEFAULT_FILL, Fill, Layer, Source
from conformance.cases.randomness import random_fractions, random_words
from conformance.cases.tensors import adjust
from conformance.reference.dtypes import DTYPES, Array, DType
from conformance.reference.problem import Shape
from conformance.reference.tensors import FACTORS, INPUT, OUTPUT, ROLES, Operands, roles_of

_SMALL = 9
_TWELVE_BITS = 4099
# Thinning sets random weights to zero, so that a long sum stays exact. If fewer terms than this
# would remain, the sum is left whole and is rounded instead.
_FEWEST_KEPT = 4
# Thinning is random, so it aims below the bound to stay within it in every sum.
_THINNING_MARGIN = 0.6
_CACHED_ELEMENTS = 2048

_Summary = tuple[int | None, str | float]
"""A tensor's largest magnitude (None if it is generated) and its fill ("integers" if given)."""


def operands_of(layer: Layer, variant: int = 0) -> Operands:
    """Return the layer's arrays, read-only. Each `variant` draws other random numbers."""
    problem, output = layer.problem, OUTPUT.dtype(layer.problem)
    roles, is_signed = roles_of(problem), INPUT.dtype(problem).lowest < 0
    # Without a seed, cases that share only their kernel's shape still get different kernels.
    context = problem.input_shape, problem.kernel_shape
    data, weights = FACTORS[problem.op]
    added = _SMALL * sum([role.stage == "epilogue" for role in roles])
    data_peak, weight_peak, density = _exact_magnitudes(
        min(output.exact_up_to, output.weights.exact_up_to) - added,
        problem.terms,
        is_signed,
        _summary(layer.source(ROLES[data])),
        _summary(layer.source(ROLES[weights])),
    )
    peaks = {role.name: _SMALL for role in roles} | {data: data_peak, weights: weight_peak}
    arrays, is_plain = {}, True
    for role in roles:
        name, source, shape = role.name, layer.source(role), role.shape(problem)
        is_plain &= source is DEFAULT_FILL
        if not isinstance(source, Fill):
            arrays[name] = source
            continue
        key = name, variant, context if source.seed is None else source.seed
        is_cached = math.prod(shape) <= _CACHED_ELEMENTS and not source.edits
        arrays[name] = (_generate_once if is_cached else _generate)(
            source,
            key,
            shape,
            role.dtype(problem).name,
            peaks[name],
            density if name == weights else 1.0,
            is_signed,
        )
    return Operands(arrays, peaks if is_plain else None)


def _summary(source: Source) -> _Summary:
    if isinstance(source, Fill):
        return None, source.name
    magnitudes = np.abs(source.astype(np.float32))
    return int(min(magnitudes.max(initial=1, where=np.isfinite(magnitudes)), 2.0**62)), "integers"


@lru_cache(maxsize=4096)
def _exact_magnitudes(
    largest_sum: float, terms: int, is_signed: bool, data: _Summary, weights: _Summary
) -> tuple[int, int, float]:
    """Return the largest datum, largest weight and share of non-zero weights for exact sums.

    `largest_sum` is the largest sum that the dtype holds exactly.
    """
    per_product = largest_sum / max(terms, 1)
    given = [peak for peak, _ in (data, weights)]
    is_large = [fill == "large-integers" for _, fill in (data, weights)]
    # Three values are the fewest that let a kernel have no symmetry.
    least = 2 if is_signed else 3
    balanced = least if any(is_large) else min(max(math.isqrt(int(per_product)), least), _SMALL)
    peaks = []
    for own, other, large in zip(given, reversed(given), is_large, strict=True):
        # Use at least twelve bits if possible: TF32 and the half formats hold only eleven.
        if large:
            peaks.append(
                max(
                    int(per_product / (other or least)),
                    min(_TWELVE_BITS, int(largest_sum) // _FEWEST_KEPT // 4),
                )
            )
        elif other:
            peaks.append(own or min(max(int(per_product / other), least), _SMALL))
        else:
            peaks.append(own or balanced)
    if all(is_large):
        peaks = [max(math.isqrt(int(per_product)), least)] * 2
    share = per_product / (peaks[0] * peaks[1])
    can_help = share * terms >= _FEWEST_KEPT and data[1] in ("integers", "large-integers")
    return peaks[0], peaks[1], _THINNING_MARGIN * share if share < 1 and can_help else 1.0


def _generate(
    fill: Fill, key: object, shape: Shape, dtype_name: str, peak: int, density: float, signed: bool
) -> Array:
    dtype, size = DTYPES[dtype_name], math.prod(shape)
    if fill.name in ("sparse", "mirrored"):
        values = _structured(fill.name, key, _integers(key, size, peak, signed).reshape(shape))
    elif fill.name in ("integers", "large-integers"):
        values = _integers(key, size, peak, signed)
        if density < 1:
            values[2:] *= random_words((key, "thinning"), size)[2:] < density * 2**16
    else:
        values = _pattern(fill.name, key, shape, dtype)
    values = values.reshape(shape)
    if fill.scale != 1 or fill.offset != 0 or fill.edits:
        values = adjust(values.astype(np.float64), fill.scale, fill.offset, fill.edits)
    array = values if values.dtype == dtype.numpy else _cast(values, dtype)
    array.setflags(write=False)
    return array


def _cast(values: Array, dtype: DType) -> Array:
    with np.errstate(all="ignore"):
        if dtype.is_integer:
            whole = np.rint(np.nan_to_num(values), dtype=np.float64)
            values = np.clip(whole, max(dtype.lowest, -dtype.exact_up_to - 1), dtype.exact_up_to)
        return values.astype(dtype.numpy)


_generate_once = lru_cache(maxsize=4096)(_generate)


def _integers(key: object, size: int, peak: int, signed: bool) -> Array:
    """Return non-zero integers up to `peak`. Any flip or transposition of them is visible."""
    if peak > _SMALL:  # Odd numbers need all their bits, so any rounding changes them.
        words = random_words(key, size, 64).view(np.int64)
        magnitudes = (peak - 1 - np.abs(words >> 1) % (peak // 2)) | 1
        return np.asarray(np.where(signed & (words < 0), -magnitudes, magnitudes), np.float64)
    pool = _pool(peak, signed)
    words = random_words(key, len(pool) + size)
    shuffled = pool[words[: len(pool)].argsort(kind="stable")]
    # The first two values occur once only, and a symmetry would have to move one of them.
    values: Array = shuffled[2:].take(words[len(pool) :] % np.uint16(len(pool) - 2))
    values[: len(pool)] = shuffled[:size]
    return values


def _structured(name: str | float, key: object, values: Array) -> Array:
    """Apply the `mirrored` or the `sparse` fill to random integers."""
    if name == "mirrored":  # Equal to its mirror image along each spatial axis.
        for axis in range(2, values.ndim):
            places = np.arange(values.shape[axis])
            values = values.take(np.minimum(places, places[::-1]), axis)
        return values
    is_kept = (random_words((key, "sparse"), values.size) % 4 == 0).reshape(values.shape)
    is_kept[1:2] = False  # Pruning empties whole filters and whole channels too.
    if values.ndim > 1:
        is_kept[:, 2:3] = False
    return np.where(is_kept, values, 0)


@lru_cache
def _pool(peak: int, signed: bool) -> Array:
    return np.array([v for v in range(-peak if signed else 1, peak + 1) if v], np.float32)


def _pattern(name: str | float, key: object, shape: Shape, dtype: DType) -> Array:
    size = math.prod(shape)
    if not isinstance(name, str) or name in ("ones", "zeros"):
        return np.full(size, {"ones": 1.0, "zeros": 0.0}.get(str(name), name), np.float64)
    if name == "impulse":
        impulse = np.zeros(shape)
        spatial = shape[2:] or shape
        centre: tuple[Any, ...] = (..., *[length // 2 for length in spatial])
        impulse[centre] = 1
        return impulse
    if name in ("ramp", "arange"):
        return np.arange(size, dtype=np.float64) + (name == "ramp")
    if name == "checkerboard":
        return np.asarray(1.0 - 2 * (sum(np.indices(shape, sparse=True)) % 2))
    fractions = random_fractions(key, size)
    if dtype.is_integer:
        highest = dtype.exact_up_to
        lowest = 0 if name == "positive" else max(dtype.lowest, -highest - 1)
        return np.floor(lowest + fractions * (highest - lowest + 1))
    if name == "positive":
        return 0.5 + fractions / 2
    if name == "normal":  # A sum of uniforms, since log and cos differ between platforms.
        more = [random_fractions((key, draw), size) for draw in range(3)]
        return np.asarray((fractions + more[0] + more[1] + more[2] - 2) * math.sqrt(3))
    signed = 2 * fractions - 1
    if name == "wide":  # The range is limited so that no product overflows or becomes subnormal.
        reach = min(int(math.log2(dtype.highest)) // 4, 30)
        exponents = random_words((key, "exponents"), size).astype(np.int32) % (2 * reach + 1)
        return np.asarray(np.ldexp(signed, exponents - reach))
    return np.asarray(signed * (dtype.highest if name == "range" else 1))
