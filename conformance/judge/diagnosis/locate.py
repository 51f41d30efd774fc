"""Say where an output is wrong and by how much, when no convention explains it."""

import numpy as np

from conformance.reference.dtypes import Array
from conformance.reference.problem import LINE_NAMES
from conformance.reference.tensors import OUTPUT
from conformance.reference.tolerance import Expectation
from conformance.support.text import listed

_MOST_LISTED = 6


def locate(expectation: Expectation, output: Array) -> str:
    """Return sentences that say how many values are wrong, where they are, and by how much.

    The output must have the expected shape, and at least one wrong element.
    """
    wrong, problem = expectation.wrong(output), expectation.sums.problem
    leading = ("batch item", "output channel")
    if problem.op == "grad-kernel":
        leading = ("filter", "input channel")
    count, places = int(np.count_nonzero(wrong)), []
    if count < wrong.size:
        for axis, noun in enumerate((*leading, *LINE_NAMES[problem.rank])):
            is_hit = wrong.any(axis=tuple(other for other in range(wrong.ndim) if other != axis))
            if not is_hit.all():
                places.append(_indices(noun, np.flatnonzero(is_hit).tolist(), wrong.shape[axis]))
        places = places or _rim(wrong)
    where = f", in {listed(places)}" if places else ""
    verb = "is" if count == 1 else "are"
    how_far = _how_far(expectation, output, wrong)
    if not problem.is_gradient and _is_off_by_channel(expectation, output):
        how_far += " Each channel is off by a constant, as a bias would make it."
    return f"{count:,} of {wrong.size:,} values {verb} wrong{where}. {how_far}"


def _is_off_by_channel(expectation: Expectation, output: Array) -> bool:
    """Say whether each channel is off by a constant, and the constants differ between channels."""
    if output.shape[1] < 2 or output.size < 4 * output.shape[1]:
        return False
    with np.errstate(all="ignore"):
        first = (slice(1), slice(None), *[slice(1)] * (output.ndim - 2))
        offsets = output[first].astype(np.float64) - expectation.values[first]
        roundoff = OUTPUT.dtype(expectation.sums.problem).roundoff
        slack = 2 * np.max(expectation.limit + np.abs(offsets) * roundoff)
        if not np.ptp(offsets) > 4 * slack:
            return False
        errors = np.abs(output.astype(np.float64) - offsets - expectation.values)
        return bool((errors <= slack).all())


def _indices(noun: str, indices: list[int], length: int) -> str:
    """Describe sorted indices along one axis, such as "rows 2 to 5" or "every 2nd row from 1"."""
    first, last, count = indices[0], indices[-1], len(indices)
    if count == 1:
        return f"{noun} {first}" + " (the last)" * (first == length - 1)
    step = indices[1] - first
    if indices == list(range(first, last + 1, step)):
        if step == 1:
            return f"{noun}s {first} and up" if last == length - 1 else f"{noun}s {first} to {last}"
        if last + step >= length and (count > 2 or first >= step - 1):
            return f"every {_ordinal(step)} {noun} from {first}"
    shown = [str(index) for index in indices[:_MOST_LISTED]]
    more = [f"{count - _MOST_LISTED} more"] if count > _MOST_LISTED else []
    return f"{noun}s {listed(shown + more)}"


def _ordinal(number: int) -> str:
    endings = {1: "st", 2: "nd", 3: "rd"}
    return f"{number}{'th' if number // 10 % 10 == 1 else endings.get(number % 10, 'th')}"


def _rim(wrong: Array) -> list[str]:
    """Describe errors that keep to the edges of the image, which no single axis shows."""
    plane = wrong.any(axis=(0, 1))
    indices = np.nonzero(plane)
    gaps = [np.minimum(index, n - 1 - index) for index, n in zip(indices, plane.shape, strict=True)]
    width = int(np.min(gaps, axis=0).max()) + 1
    return [f"the outer rim of width {width}"] if 2 * width < min(plane.shape) else []


def _how_far(expectation: Expectation, output: Array, wrong: Array) -> str:
    """Describe the worst error, and any pattern that all the wrong values follow."""
    places = np.flatnonzero(wrong)
    with np.errstate(all="ignore"):
        actual, expected = (a.ravel()[places].astype(float) for a in (output, expectation.values))
        errors = actual - expected
        worst = int(np.where(np.isnan(errors), np.inf, np.abs(errors)).argmax())
        index = tuple([int(i) for i in np.unravel_index(places[worst], wrong.shape)])
        tolerances = expectation.limit
        tolerance = tolerances if isinstance(tolerances, float) else tolerances[index]
        excess = abs(errors[worst]) / np.float64(tolerance)
        sentence = f"At {list(index)}, expected {expected[worst]:.9g}, got {actual[worst]:.9g}"
        if tolerance == 0:
            sentence += "; this sum is exact, so the tolerance is zero"
        elif excess < 1:
            sentence += "; that alone would pass, but together the errors exceed likely rounding"
        elif np.isfinite(excess):
            sentence += f"; the error is {excess:.3g} times the tolerance of {tolerance:.3g}"
        return f"{sentence}.{_pattern(actual, expected, errors) if len(places) > 2 else ''}"


def _pattern(actual: Array, expected: Array, errors: Array) -> str:
    if (actual == actual[0]).all() or np.isnan(actual).all():
        return f" Every wrong value is {actual[0]:g}."
    if np.isfinite(errors[0]) and (errors == errors[0]).all():
        return f" Every wrong value is off by {errors[0]:+g}."
    ratios = actual / expected
    if abs(ratios[0] - 1) > 1e-4 and (np.abs(ratios - ratios[0]) <= 1e-6 * abs(ratios[0])).all():
        return f" Every wrong value is {ratios[0]:.6g} times the right one."
    return ""
