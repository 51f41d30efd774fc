"""Rule out candidate conventions by the thousand, on one element of the output at a time.

A candidate pairs a data side with a weight side (see `element.py`), and one matrix product
evaluates every pair. The filter can only rule candidates out. Each survivor is still checked
against the whole output.

The cost of a candidate is its number of causes. A sample is the index of one output element.
"""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from conformance.judge.diagnosis.element import ElementEvaluator
from conformance.judge.diagnosis.placements import Placement, convention_of
from conformance.judge.diagnosis.tensor_options import Option
from conformance.reference.convention import CAUSES, Cause, Convention
from conformance.reference.dtypes import DTYPES, Array
from conformance.reference.precision import narrow
from conformance.reference.problem import Shape
from conformance.reference.sums import Sums
from conformance.reference.tensors import OUTPUT

# Wide enough to let through any rounding that diagnosis can name, down to bfloat16's.
_ROUNDING = 2.0**-6
# This many data sides are tried however little effort is allowed.
_FEWEST_DATA_SIDES = 64
_LONG_SUM = 256
# With more survivors than this, many share a side, so it is quicker to evaluate each side once.
_MANY_SURVIVORS = 256
# The rows of the table of survivors, which has a column for each candidate.
_DATA_SIDE, _WEIGHT_SIDE, _COST, _MASK = range(4)


@lru_cache(maxsize=512)
def mask_of(causes: tuple[Cause, ...]) -> int:
    """Return a set of causes as an integer with one bit for each."""
    return sum(1 << CAUSES.index(cause) for cause in causes)


class _Sides(NamedTuple):
    """All the data sides or all the weight sides that are tried, the cheapest first."""

    choices: Array
    """A column for each side, which holds its index into each list of options."""
    costs: Array
    masks: Array


class CandidateFilter:
    """The candidates that fit every sample so far, the simplest first."""

    def __init__(
        self,
        evaluator: ElementEvaluator,
        placements: list[Placement],
        output: Array,
        costs: range,
        effort: int,
        sample: Shape,
    ) -> None:
        """Start with every candidate whose cost is in `costs`, and test those on a first sample.

        `effort` bounds how many numbers are gathered for one sample. The data sides with the most
        causes are left out to keep within it.
        """
        self._evaluator, self._placements = evaluator, placements
        self._geometry = np.array([(*p.stride, *p.dilation, *p.before) for p in placements])
        finite = np.abs(output[np.isfinite(output)])
        self._scale = float(finite.mean()) if finite.size else 0.0
        self._is_whole = bool((np.rint(finite) == finite).all())
        self._most_slack = _most_slack(evaluator.sums, finite)
        data = _combine([placements, *evaluator.data_options], costs[-1])
        affordable = max(effort // max(evaluator.problem.terms, 1), _FEWEST_DATA_SIDES)
        self._data = _Sides(*[array[..., :affordable] for array in data])
        self._weights = _combine(evaluator.weight_options, costs[-1])
        self._survivors: Array = np.zeros((4, 0), int)
        if self._data.choices.size and self._weights.choices.size:
            self._survivors = self._test_every_pair(costs, sample)

    def __len__(self) -> int:
        return int(self._survivors.shape[1])

    @property
    def simplest_cost(self) -> int:
        return int(self._survivors[_COST, 0])

    def test(self, sample: Shape) -> None:
        """Keep the candidates that also give the right value at this index of the output."""
        evaluator, data, weights = self._evaluator, self._data.choices, self._weights.choices
        in_data, in_weights = self._survivors[_DATA_SIDE], self._survivors[_WEIGHT_SIDE]
        if len(self) > _MANY_SURVIVORS:
            patches, targets, unknown = evaluator.patches(self._geometry, data, sample)
            rows, biases = evaluator.weight_rows(weights, sample)
            sums, biases = (patches @ rows.T)[in_data, in_weights], biases[in_weights]
            targets, unknown = targets[in_data], unknown[in_data]
        else:
            patches, targets, unknown = evaluator.patches(self._geometry, data[:, in_data], sample)
            rows, biases = evaluator.weight_rows(weights[:, in_weights], sample)
            sums = (patches * rows).sum(axis=1)
        values = evaluator.finish(sums, biases, sample)
        self._survivors = self._survivors[:, self._is_near(values, targets) | unknown]

    def pop(self) -> tuple[Convention, int]:
        """Remove the simplest candidate, and return it with the mask of its causes."""
        evaluator = self._evaluator
        in_data, in_weights, _, mask = self._survivors[:, 0].tolist()
        self._survivors = self._survivors[:, 1:]
        placement, *choices = self._data.choices[:, in_data].tolist()
        choices += self._weights.choices[:, in_weights].tolist()
        convention = convention_of(
            self._placements[placement], evaluator.problem, evaluator.shape[2:]
        )
        option_lists = evaluator.data_options + evaluator.weight_options
        for options, choice in zip(option_lists, choices, strict=True):
            convention |= options[choice].convention
        return convention, mask

    def drop_supersets(self, mask: int) -> None:
        """Remove the candidates that have all of these causes, with or without others."""
        self._survivors = self._survivors[:, self._survivors[_MASK] & mask != mask]

    def _test_every_pair(self, costs: range, sample: Shape) -> Array:
        """Return the table of the pairs of sides that have one of these costs and fit a sample."""
        evaluator, data, weights, most = self._evaluator, self._data, self._weights, costs[-1]
        patches, targets, unknown = evaluator.patches(self._geometry, data.choices, sample)
        rows, biases = evaluator.weight_rows(weights.choices, sample)
        # The sides are sorted by cost, so those of cost `c` are `starts[c]:starts[c + 1]`.
        data_starts = data.costs.searchsorted(np.arange(most + 2))
        weight_starts = weights.costs.searchsorted(np.arange(most + 2))
        pairs = []
        for cost in range(most + 1):
            own = slice(data_starts[cost], data_starts[cost + 1])
            partners = slice(weight_starts[max(costs[0] - cost, 0)], weight_starts[most - cost + 1])
            values = evaluator.finish(patches[own] @ rows[partners].T, biases[partners], sample)
            fits = self._is_near(values, targets[own, None]) | unknown[own, None]
            in_own, in_partners = fits.nonzero()
            pairs.append((in_own + own.start, in_partners + partners.start))
        in_data, in_weights = (np.concatenate(side) for side in zip(*pairs, strict=True))
        totals = data.costs[in_data] + weights.costs[in_weights]
        masks = data.masks[in_data] | weights.masks[in_weights]
        return np.array([in_data, in_weights, totals, masks])[:, totals.argsort(kind="stable")]

    def _is_near(self, values: Array, targets: Array) -> Array:
        """Say where some arithmetic that diagnosis knows could turn the value into the target."""
        size, dtype = np.abs(targets), OUTPUT.dtype(self._evaluator.problem)
        is_exact = self._evaluator.sums.is_integral
        slack: Array | float
        if dtype.is_integer:
            slack = 0 if is_exact and dtype.highest < 2**24 else 1 + size * 2.0**-20
            period = float(dtype.highest - dtype.lowest + 1)
            wrapped = (values - targets + slack) % period <= 2 * slack
            saturated = np.abs(values.clip(dtype.lowest, dtype.highest) - targets) <= slack
            return np.asarray(wrapped | saturated | (np.abs(values) >= 2**31))
        if is_exact:
            noise = 0 if self._is_whole else 0.25
            slack = np.where(size > DTYPES["bfloat16"].exact_up_to, _ROUNDING * size, noise)
        else:
            slack = np.minimum(_ROUNDING * (size + self._scale), self._most_slack)
            slack += dtype.smallest_normal
        return np.asarray(np.abs(values - targets) <= slack)


def _most_slack(sums: Sums, output: Array) -> float:
    """Return a cap on the slack of `_is_near`, or infinity for none.

    In a long sum of like signs, a slack relative to the result would let every candidate through.
    The errors of rounded operands average out in such a sum, so much less is enough. That does not
    hold if the output itself may have been rounded to a narrow format.
    """
    terms = sums.problem.terms
    is_narrow = np.array_equal(narrow(output.astype(np.float64), "tf32"), output)
    if terms < _LONG_SUM or sums.is_integral or is_narrow:
        return np.inf
    summing = np.sqrt(terms) * 8 * DTYPES["float32"].roundoff * output.max()
    return float(2 * _ROUNDING * sums.root_sum_of_squares.max() + summing)


def _combine(option_lists: Sequence[Sequence[Option | Placement]], most: int) -> _Sides:
    """Return every way to choose one option from each list, with at most `most` causes in all."""
    masks = [tuple([mask_of(option.causes) for option in options]) for options in option_lists]
    return _combine_masks(tuple(masks), most)


@lru_cache(maxsize=1024)
def _combine_masks(mask_lists: tuple[tuple[int, ...], ...], most: int) -> _Sides:
    choices: Array = np.zeros((0, 1), int)
    costs, masks = np.zeros(1, int), np.zeros(1, int)
    for options in mask_lists:
        totals = costs[:, None] + np.array([mask.bit_count() for mask in options])
        earlier, own = (totals <= most).nonzero()
        choices = np.vstack([choices[:, earlier], own])
        costs, masks = totals[earlier, own], masks[earlier] | np.array(options)[own]
    order = costs.argsort(kind="stable")
    return _Sides(choices[:, order], costs[order], masks[order])
