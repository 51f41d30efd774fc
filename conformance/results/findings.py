"""Group a backend's cells by cause, so that a thousand red cells read as one finding."""

import math
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from functools import cache

import numpy as np

from conformance.meaning.dtypes import Array
from conformance.meaning.features import Features, features_of
from conformance.results.model import Case, Cell, Finding

_MOST_CLAUSES = 3
_MOST_COMPARED = 5000
_FEWEST_FOR_A_PATTERN = 3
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
    "fractions": ("the data are whole numbers", "the data have fractions"),
    "non_finite_input": ("the input is finite", "the input holds NaN or Inf"),
    "non_finite_weights": ("the weights are finite", "a weight is NaN or Inf"),
    "nan_weights": ("no weight is NaN", "a weight is NaN"),
    "tiny_weights": ("no weight is tiny", "a weight is below 2.2e-16"),
}


def find(column: list[Cell], cases: Mapping[str, Case]) -> list[Finding]:
    """Return one backend's findings: failures first, and the largest first."""

    @cache
    def table(ids: tuple[str, ...]) -> dict[str, Array]:
        rows = [_features(cases[name]) for name in ids]
        return {name: np.array([row[name] for row in rows]) for name in rows[0]}

    passing = _sample([c.case for c in column if c.verdict == "agree" or c.declared])
    findings = []
    for cells in _groups(column):
        named = [cell for cell in cells if not cell.inconclusive] or cells
        most = max(len(cell.causes) for cell in named)
        example = min(
            (c for c in named if len(c.causes) == most), key=lambda c: _size(cases[c.case])
        )
        shared = ""
        if (
            not example.ok
            and example.defect is None
            and passing
            and len(cells) >= _FEWEST_FOR_A_PATTERN
        ):
            shared = _shared(table(_sample([cell.case for cell in cells])), table(passing))
        findings.append(
            Finding(
                backend=example.backend,
                environment=example.environment,
                verdict=example.verdict,
                causes=() if example.defect else example.causes,
                defect=example.defect,
                ok=example.ok,
                count=len(cells),
                example=example.case,
                detail=example.detail,
                shared=shared,
            )
        )
    return sorted(findings, key=lambda finding: (finding.ok, -finding.count))


def _groups(column: list[Cell]) -> list[list[Cell]]:
    groups: dict[tuple[object, ...], list[Cell]] = defaultdict(list)
    for cell in column:
        if cell.verdict == "agree":
            continue
        if cell.defect:
            groups[cell.ok, cell.defect, frozenset()].append(cell)
        elif cell.verdict == "differs":
            groups[cell.ok, cell.declared, frozenset(cell.causes)].append(cell)
        else:
            groups[cell.ok, kind_of(cell), frozenset()].append(cell)
    # One fault shows only some of its causes in some cases: a wrong border needs padding.
    for key in sorted(groups, key=lambda key: len(key[2])):  # type: ignore[arg-type]
        wider = [k for k in groups if k[:2] == key[:2] and key[2] < k[2]]  # type: ignore[operator]
        if wider and not key[0]:
            widest = max(wider, key=lambda k: len(groups[k]))
            if 20 * len(groups[widest]) >= len(groups[key]):
                groups[widest] += groups.pop(key)
    merged = sorted(groups.values(), key=len, reverse=True)
    for cells in merged[1:]:  # A case that is too small to tell belongs with those that can.
        host = next(other for other in merged if other and other[0].ok == cells[0].ok)
        if host is not cells and host[0].verdict in ("differs", "mismatch") and not host[0].defect:
            host += [cell for cell in cells if cell.inconclusive]
            cells[:] = [cell for cell in cells if not cell.inconclusive]
    return [cells for cells in merged if cells]


def kind_of(cell: Cell) -> str:
    """Return what cells without a cause must share to count as one failure."""
    if cell.verdict == "mismatch":
        state = re.search(r"modified|overwrote|two calls|dtype|invalid", cell.detail)
        return f"mismatch {state[0] if state and not cell.inconclusive else ''}".strip()
    words = re.split(r"\. It last printed|\n", cell.detail)[0]
    without_numbers = re.sub(r"[\[(].*?[\])]|\d+", "", words)
    return f"{cell.verdict} {without_numbers[:80]}"


def _size(case: Case) -> tuple[int, ...]:
    problem = case.layers[0]
    size = math.prod(problem.input_shape) + problem.parameters
    return len(case.layers), problem.dtype != "float32", bool(case.traits), size


def _sample(ids: list[str]) -> tuple[str, ...]:
    return tuple(ids[:: -(-len(ids) // _MOST_COMPARED) or 1])


def _features(case: Case) -> Features:
    return features_of(case.layers[-1], case.traits)


def _shared(failing: dict[str, Array], passing: dict[str, Array]) -> str:
    """Find a few facts that hold for every failing case, and rule out the most passing ones."""
    clauses = [
        clause for name in failing for clause in _clauses(name, failing[name], passing[name])
    ]
    left = np.ones(len(passing["op"]), bool)
    chosen = []
    while left.any() and len(chosen) < _MOST_CLAUSES:
        fewest = min(int((left & holds).sum()) for _, holds in clauses)
        # Features come simplest first, and a simple one wins if it does nearly as well.
        gain = left.sum() - fewest
        words, holds = next(c for c in clauses if (left & c[1]).sum() <= fewest + 0.03 * gain)
        share = (left & holds).sum() / max(left.sum(), 1)
        if share > 0.8 or share ** len(failing["op"]) > 1e-3:  # It could hold by chance.
            break
        chosen.append(words)
        left &= holds
    return f"only where {' and '.join(chosen)}" if chosen else ""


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
