"""Say what a group of failing cases has in common that the passing ones lack."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np

from conformance.meaning.dtypes import Array
from conformance.meaning.features import features_of
from conformance.results.model import CaseRecord

_MOST_CLAUSES = 3
_MOST_COMPARED = 5000
_FEWEST_FOR_A_PATTERN = 3
# Passing cases that are left over matter little once they are this few for each failing one.
_FEW = 0.15
_PARAMETERS = (
    "op", "rank", "dtype", "memory", "border", "padding", "bias", "kernel", "stride", "dilation",
    "pad", "depthwise", "groups", "batch", "in_channels", "out_channels",
)  # fmt: skip
_BLOCKED = (
    "in_per_group",
    "out_per_group",
    "out_channels",
    "out_width",
    "out_height",
    "out_pixels",
    "batch",
    "terms",
)
_NOUNS = {
    "kernel": "the kernel's longest side",
    "pad": "the widest pad",
    "groups": "the number of groups",
    "in_channels": "the number of input channels",
    "out_channels": "the number of output channels",
    "in_per_group": "the number of input channels per group",
    "out_per_group": "the number of output channels per group",
    "images_in_pad": "the number of times that the image fits in a pad",
    "leftover": "the remainder that the stride leaves",
    "taps": "the kernel's area",
    "span_area": "the dilated kernel's area",
    "terms": "the length of a sum",
    "pixels": "the input's area",
    "out_pixels": "the output's area",
    "memory": "the memory order",
}
_FLAGS = {
    "valid": ("the problem is invalid", "the problem is valid"),
    "integer": ("the dtype is floating-point", "the dtype is an integer"),
    "bias": ("there is no bias", "there is a bias"),
    "depthwise": ("it is not depthwise", "it is depthwise"),
    "square_kernel": ("the kernel is not square", "the kernel is square"),
    "even_kernel": ("the kernel is odd", "the kernel has an even side"),
    "equal_strides": ("the strides differ", "the strides are equal"),
    "equal_dilations": ("the dilations differ", "the dilations are equal"),
    "uneven_pads": ("the pads are even", "the pads are uneven"),
    "pad_past_span": ("every pad is narrower than the kernel", "a pad is as wide as the kernel"),
    "pad_past_size": ("every pad is narrower than the image", "a pad is as wide as the image"),
    "span_past_size": ("the kernel fits in the image", "the kernel is larger than the image"),
    "remainder": ("the stride leaves no remainder", "the stride leaves a remainder"),
    "stride_past_span": ("the windows touch", "the stride exceeds the kernel's span"),
    "non_finite": ("all numbers are finite", "some number is NaN or Inf"),
    "past_float32": ("the numbers fit float32", "a number is beyond float32's range"),
    "reads_no_column": ("some column is read", "every window lies in the padding"),
    "inexact": ("the sums are exact", "the sums must be rounded"),
    "fractions": ("the data are whole numbers", "the data have fractions"),
    "non_finite_input": ("the input is finite", "the input holds NaN or Inf"),
    "non_finite_weights": ("the weights are finite", "a weight is NaN or Inf"),
    "nan_weights": ("no weight is NaN", "a weight is NaN"),
    "tiny_weights": ("no weight is tiny", "a weight is below 2.2e-16"),
}


class Contrast:
    """Holds the passing cases of one backend, against which groups of failing ones are set."""

    def __init__(self, passing: list[CaseRecord]) -> None:
        self._passing = passing

    def shared_by(self, failing: list[CaseRecord]) -> str:
        if not self._passing or len(failing) < _FEWEST_FOR_A_PATTERN:
            return ""
        return _shared(_table(failing), self._passing_table)

    @cached_property
    def _passing_table(self) -> dict[str, Array]:
        return _table(self._passing)


def _table(cases: list[CaseRecord]) -> dict[str, Array]:
    sample = cases[:: -(-len(cases) // _MOST_COMPARED)]
    rows = [features_of(case.layers[-1], case.traits) for case in sample]
    return {name: np.array([row[name] for row in rows]) for name in rows[0]}


def _shared(failing: dict[str, Array], passing: dict[str, Array]) -> str:
    """Prefer to say it in the parameters of a call; derived features are for when those fail."""
    count, attempts = len(failing["op"]), []
    for names in _PARAMETERS, failing:
        clauses = [c for name in names for c in _clauses(name, failing[name], passing[name])]
        attempts.append(_narrow_down(clauses, count))
    chosen, _ = min(attempts, key=lambda attempt: max(attempt[1], _FEW * count))
    return f"only where {' and '.join(chosen)}" if chosen else ""


def _narrow_down(clauses: list[tuple[str, Array]], failing: int) -> tuple[list[str], int]:
    """Pick facts of every failing case that rule out passing ones; count those that are left."""
    left = np.ones(len(clauses[0][1]), bool)
    chosen: list[str] = []
    while left.sum() > _FEW * failing * bool(chosen) and len(chosen) < _MOST_CLAUSES:
        fewest = min(int((left & holds).sum()) for _, holds in clauses)
        # Features come simplest first, and a simple one wins if it does nearly as well.
        gain = left.sum() - fewest
        words, holds = next(c for c in clauses if (left & c[1]).sum() <= fewest + 0.03 * gain)
        share = (left & holds).sum() / left.sum()
        if share > 0.8 or share**failing > 1e-3:  # It could hold by chance.
            break
        chosen.append(words)
        left &= holds
    return chosen, int(left.sum())


def _clauses(name: str, failing: Array, passing: Array) -> Iterator[tuple[str, Array]]:
    values = np.unique(failing).tolist()
    noun = _NOUNS.get(name) or "the " + name.replace("out_", "output's ").replace("_", " ")
    if name in _FLAGS:
        if len(values) == 1:
            yield _FLAGS[name][values[0]], passing == values[0]
    elif failing.dtype.kind == "U":
        others = sorted(set(np.unique(passing).tolist()) - set(values))
        sense = " or ".join(values) if len(values) <= len(others) else f"not {' or '.join(others)}"
        yield f"{noun} is {sense}", np.isin(passing, values)
    elif len(values) == 1:
        side = values[0]
        is_pointwise = name == "kernel" and side == 1
        yield "the kernel is 1x1" if is_pointwise else f"{noun} is {side}", passing == side
    else:
        yield f"{noun} is above {values[0] - 1}", passing >= values[0]
        yield f"{noun} is at most {values[-1]}", passing <= values[-1]
        for block in (2, 4, 8, 16, 32, 64) if name in _BLOCKED else ():
            if all(value % block for value in values):
                yield f"{noun} is not a multiple of {block}", passing % block != 0
            elif not any(value % block for value in values):
                yield f"{noun} is a multiple of {block}", passing % block == 0
