"""Rule out conventions by the thousand, on one element of the output at a time.

One matrix product evaluates every pairing of a left and a right half. The survivors only rules out:
what survives it is still checked against the whole output.
"""

from collections.abc import Sequence
from functools import lru_cache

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
_FEWEST_HALVES = 64
_LONG_SUM = 256
# With more survivors than this, many share a half, which is then worked out once.
_MANY = 256


@lru_cache(maxsize=512)
def mask_of(causes: tuple[Cause, ...]) -> int:
    return sum(1 << CAUSES.index(cause) for cause in causes)


class CandidateFilter:
    """The candidates with so many causes that have survived so far, the simplest first."""

    def __init__(
        self,
        evaluator: ElementEvaluator,
        placements: list[Placement],
        output: Array,
        costs: range,
        effort: int,
        sample: Shape,
    ) -> None:
        """Test the candidates on a first sample.

        `effort` bounds the numbers gathered, and the most complicated candidates give way to it.
        """
        self._evaluator, self._placements = evaluator, placements
        self._geometry = np.array([(*p.stride, *p.dilation, *p.before) for p in placements])
        finite = np.abs(output[np.isfinite(output)])
        self._scale = float(finite.mean()) if finite.size else 0.0
        self._is_whole = bool((np.rint(finite) == finite).all())
        self._most_slack = _most_slack(evaluator.sums, finite)
        most = costs[-1]
        left, left_costs, left_masks = _combine([placements, *evaluator.left_options], most)
        self._right, right_costs, right_masks = _combine(evaluator.right_options, most)
        affordable = max(effort // max(evaluator.problem.terms, 1), _FEWEST_HALVES)
        self._left, left_costs = left[:, :affordable], left_costs[:affordable]
        self._survivors: Array = np.zeros((4, 0), int)
        """Columns of: left half, right half, number of causes, mask of causes."""
        if not (self._left.size and self._right.size):
            return
        patches, targets, unknown = evaluator.patches(self._geometry, self._left, sample)
        weights, biases = evaluator.rows(self._right, sample)
        left_ends, right_ends = (
            c.searchsorted(np.arange(most + 2)) for c in (left_costs, right_costs)
        )
        pairs = []
        for cost in range(most + 1):
            rows = slice(left_ends[cost], left_ends[cost + 1])
            columns = slice(right_ends[max(costs[0] - cost, 0)], right_ends[most - cost + 1])
            values = evaluator.finish(patches[rows] @ weights[columns].T, biases[columns], sample)
            lefts, rights = (
                self._is_near(values, targets[rows, None]) | unknown[rows, None]
            ).nonzero()
            pairs.append((lefts + rows.start, rights + columns.start))
        lefts, rights = (np.concatenate(side) for side in zip(*pairs, strict=True))
        totals, masks = (
            left_costs[lefts] + right_costs[rights],
            left_masks[lefts] | right_masks[rights],
        )
        self._survivors = np.array([lefts, rights, totals, masks])[:, totals.argsort(kind="stable")]

    def __len__(self) -> int:
        return int(self._survivors.shape[1])

    @property
    def simplest_cost(self) -> int:
        return int(self._survivors[2, 0])

    def test(self, sample: Shape) -> None:
        """Keep the candidates that also give the right value at this index of the output."""
        evaluator, (lefts, rights) = self._evaluator, self._survivors[:2]
        if len(lefts) > _MANY:
            patches, targets, unknown = evaluator.patches(self._geometry, self._left, sample)
            weights, biases = evaluator.rows(self._right, sample)
            values = evaluator.finish((patches @ weights.T)[lefts, rights], biases[rights], sample)
            targets, unknown = targets[lefts], unknown[lefts]
        else:
            patches, targets, unknown = evaluator.patches(
                self._geometry, self._left[:, lefts], sample
            )
            weights, biases = evaluator.rows(self._right[:, rights], sample)
            values = evaluator.finish((patches * weights).sum(axis=1), biases, sample)
        self._survivors = self._survivors[:, self._is_near(values, targets) | unknown]

    def pop(self) -> tuple[Convention, int]:
        """Remove the simplest candidate, and return it with the mask of its causes."""
        evaluator, (left, right, _, mask) = self._evaluator, self._survivors[:, 0].tolist()
        self._survivors = self._survivors[:, 1:]
        placement, *choices = self._left[:, left].tolist() + self._right[:, right].tolist()
        convention = convention_of(
            self._placements[placement], evaluator.problem, evaluator.shape[2:]
        )
        for options, choice in zip(
            evaluator.left_options + evaluator.right_options, choices, strict=True
        ):
            convention |= options[choice].convention
        return convention, mask

    def drop_supersets(self, mask: int) -> None:
        self._survivors = self._survivors[:, self._survivors[3] & mask != mask]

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
    """In a long sum of like signs, every convention is near, but rounded operands average out."""
    terms = sums.problem.terms
    is_narrow = np.array_equal(narrow(output.astype(np.float64), "tf32"), output)
    if terms < _LONG_SUM or sums.is_integral or is_narrow:
        return np.inf
    summing = np.sqrt(terms) * 8 * DTYPES["float32"].roundoff * output.max()
    return float(2 * _ROUNDING * sums.root_sum_of_squares.max() + summing)


def _combine(
    factors: Sequence[Sequence[Option | Placement]], most: int
) -> tuple[Array, Array, Array]:
    """Return every choice of one option from each factor with at most so many causes in all.

    The choices are columns, sorted by their number of causes, which is returned with their masks.
    """
    masks = tuple([tuple([mask_of(option.causes) for option in factor]) for factor in factors])
    return _combine_masks(masks, most)


@lru_cache(maxsize=1024)
def _combine_masks(factors: tuple[tuple[int, ...], ...], most: int) -> tuple[Array, Array, Array]:
    choices: Array = np.zeros((0, 1), int)
    costs, masks = np.zeros(1, int), np.zeros(1, int)
    for factor in factors:
        totals = costs[:, None] + np.array([mask.bit_count() for mask in factor])
        earlier, own = (totals <= most).nonzero()
        choices = np.vstack([choices[:, earlier], own])
        costs, masks = totals[earlier, own], masks[earlier] | np.array(factor)[own]
    order = costs.argsort(kind="stable")
    return choices[:, order], costs[order], masks[order]
