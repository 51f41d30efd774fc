"""Search the conventions for the simplest ones that reproduce an output.

The search first asks whether other arithmetic alone explains the output. It then filters candidates
on a few elements (`candidates.py`), and checks the survivors against the whole output.
"""

import itertools
import math
from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

import numpy as np

from conformance.judge.claims import Claims
from conformance.judge.diagnosis import arithmetic, tensor_options
from conformance.judge.diagnosis.budget import EVERY_CAUSE, SearchBudget
from conformance.judge.diagnosis.candidates import CandidateFilter, mask_of
from conformance.judge.diagnosis.element import ElementEvaluator
from conformance.judge.diagnosis.placements import placements
from conformance.judge.diagnosis.wording import causes_of
from conformance.reference.convention import (
    REFERENCE,
    Cause,
    Convention,
    problem_under,
    restore_output,
)
from conformance.reference.dtypes import Array
from conformance.reference.geometry import BORDERS, pixels_read
from conformance.reference.instance import Instance
from conformance.reference.problem import Problem, Shape
from conformance.reference.tensors import OUTPUT, ROLES

MOST_CAUSES = 3
"""How many causes are combined, beside those that are declared and those of the arithmetic."""
EFFORT = 1 << 20
"""How many numbers the filter may gather for one sample. This suits a run with many cells."""

_ARITHMETIC_CAUSES = frozenset[Cause]({"overflow", "rounding", "precision", "non-finite"})
# No backend pads an image by much more than this many elements.
_MOST_PADDED = 1 << 20
_EPILOGUE_ROLES = [role for role in ROLES.values() if role.stage == "epilogue"]
_PRECISION = ("precision", "narrowed", "output_precision", "accumulator", "algorithm")
# The filter's survivors are checked until this many sets of causes fit.
_MOST_FITS = 6
# How many survivors of one filter are checked against the whole output.
_MOST_CHECKS = 24
# How many candidates are also tried with other floating-point arithmetic.
_MOST_VARIED = 4
_MOST_SAMPLES = 5
# A fit is conclusive if the output has this many more distinct errors than the fit has causes.
_SPARE_EVIDENCE = 2


class Diagnosis(NamedTuple):
    conventions: tuple[Convention, ...] = ()
    """The conventions that fit, the simplest first. They differ in their causes or their border."""
    is_conclusive: bool = True
    """False where a convention could fit by chance, as on a very small output."""
    is_exhaustive: bool = True
    """False where the budget allowed a search for only some of the causes."""
    needs_support: bool = False
    """The fit rests on a wider tolerance alone, so it counts only if other cases show its cause."""


def diagnose(
    instance: Instance,
    output: Array,
    claims: Claims,
    budget: SearchBudget | None = None,
    effort: int = EFFORT,
) -> Diagnosis:
    """Return the simplest conventions that reproduce an output which the reference rejects."""
    problem = instance.problem
    if output.size == 0 or output.ndim != problem.rank + 2 or problem.batch == 0:
        return Diagnosis()
    budget = budget or SearchBudget()
    with np.errstate(all="ignore"):
        search = _Search(instance, output, claims, effort)
        for allowed in budget.cause_sets():
            if (diagnosis := search.run(allowed)).conventions:
                break
    if diagnosis.is_conclusive:
        budget.note(cause for c in diagnosis.conventions for cause in causes_of(c, problem))
    return diagnosis._replace(is_exhaustive=allowed == EVERY_CAUSE)


class _Search:
    """The search for one output."""

    def __init__(self, instance: Instance, output: Array, claims: Claims, effort: int) -> None:
        self._instance, self._problem = instance, instance.problem
        is_native = output.dtype.kind == "f" and output.itemsize > 2
        self._output = output if is_native else output.astype(float)
        self._claims, self._effort = claims, effort
        self._found: dict[int, Convention] = {}
        """The conventions that fit the whole output, by the mask of their causes."""
        self._allowed = EVERY_CAUSE
        self._varied = 0
        """How many candidates have been tried with other floating-point arithmetic."""
        self._wrong: Array | None = None
        """The elements that the reference rejects, or None if the shape is wrong."""
        if output.shape == self._problem.output_shape:
            expectation = instance.expectation(claims.summing, claims.channel_sums)
            self._wrong = expectation.wrong(self._output)

    def run(self, allowed: frozenset[Cause]) -> Diagnosis:
        """Search among the conventions that have only these causes."""
        if not allowed:
            return Diagnosis()
        self._allowed, self._varied = allowed, 0
        arithmetic_fit = None
        if self._wrong is not None and allowed & _ARITHMETIC_CAUSES:
            arithmetic_fit, _ = self._check(REFERENCE)
        if arithmetic_fit is not None:
            if self._ends_the_search(arithmetic_fit):
                return Diagnosis((arithmetic_fit,))
            self._varied = _MOST_VARIED  # Another candidate must fit without such help.
        if self._problem.is_transposed:
            self._try_reroutings()
        self._try_candidates()
        if arithmetic_fit is not None and not (self._found and self._has_evidence_for(1)):
            self._found = {mask_of(("precision",)): arithmetic_fit, **self._found}
        return self._conclude(arithmetic_fit) if self._found else Diagnosis()

    def _ends_the_search(self, arithmetic_fit: Convention) -> bool:
        """Say whether a fit by arithmetic alone is so sure that no other cause need be tried."""
        is_precision = "precision" in causes_of(arithmetic_fit, self._problem)
        is_sure = self._has_evidence_for(1) if is_precision else self._output.size > 2
        # Many faults stay within a bound on noise, so a cause that can be recomputed is preferred.
        is_computed = arithmetic_fit.accumulator is None and arithmetic_fit.algorithm == "direct"
        return is_sure and is_computed and not self._only_widens_tolerance(arithmetic_fit)

    def _try_reroutings(self) -> None:
        """Check each order of channels directly, since the filter varies it only for `conv`."""
        for causes, convention in tensor_options.reroutings(self._problem.groups):
            if self._allowed.issuperset(causes) and self._check(convention)[0] == convention:
                self._found.setdefault(mask_of(causes), convention)

    def _try_candidates(self) -> None:
        """Filter and check the candidates whose causes are not of the arithmetic."""
        most = min(len(self._allowed - _ARITHMETIC_CAUSES), MOST_CAUSES)
        evaluators = list(self._evaluators()) if most else []
        # One cause is the common case and much the cheapest, so a full search tries that first.
        is_full = self._allowed == EVERY_CAUSE
        for costs in [range(2), range(2, most + 1)] if is_full else [range(most + 1)]:
            for evaluator, kernel_swap in evaluators:
                if survivors := self._filter(evaluator, kernel_swap, costs):
                    self._check_survivors(survivors)
            if any(self._has_evidence_for(mask.bit_count()) for mask in self._found):
                break

    def _conclude(self, arithmetic_fit: Convention | None) -> Diagnosis:
        """Choose the fits to report: those with the fewest causes, or all if none is conclusive."""
        fewest = min(mask.bit_count() for mask in self._found)
        # A small fault can pass for an accumulator's noise, so other cases must confirm that fit.
        is_noise = (
            arithmetic_fit is not None
            and arithmetic_fit.accumulator
            and arithmetic_fit in self._found.values()
        )
        is_conclusive = self._has_evidence_for(fewest) and not is_noise
        kept = [c for m, c in self._found.items() if not is_conclusive or m.bit_count() == fewest]
        kept.sort(key=lambda convention: len(causes_of(convention, self._problem)))
        explaining = [c for c in kept if not self._only_widens_tolerance(c)]
        tied = [tie for c in explaining or kept for tie in _with_tied_borders(c, self._problem)]
        if not explaining:
            return Diagnosis(tuple(tied), is_conclusive=False, needs_support=True)
        return Diagnosis(tuple(tied), is_conclusive)

    def _only_widens_tolerance(self, convention: Convention) -> bool:
        """Say whether a convention's lower precision covers the errors without explaining them."""
        at_full_precision = convention.without(*_PRECISION)
        if at_full_precision == convention or OUTPUT.dtype(self._problem).is_integer:
            return False
        _, summing, channel_sums = self._claims
        baseline = self._instance.expectation(summing | at_full_precision, channel_sums)
        varied = self._instance.expectation(summing | convention, channel_sums)
        output = restore_output(convention, self._problem, self._output)
        return not arithmetic.looks_like_rounding(baseline, varied, output)

    def _has_evidence_for(self, cause_count: int) -> bool:
        """Say whether a fit with this many causes is unlikely to be chance."""
        return self._evidence >= cause_count + _SPARE_EVIDENCE

    @cached_property
    def _evidence(self) -> int:
        """The number of independent chances that the output has to refute a convention.

        It counts distinct wrong values or distinct errors, whichever are fewer, in a sample of up
        to 256. In an output of the wrong shape, every value counts as wrong.
        """
        if self._wrong is None:
            return len(set(self._output.ravel()[:: self._output.size // 256 + 1].tolist()))
        places = np.flatnonzero(self._wrong)
        places = places[:: len(places) // 256 + 1]
        values = self._output.ravel()[places]
        errors = values - self._instance.expectation().sums.values.ravel()[places]
        return min(len(set(values.tolist())), len(set(errors.tolist())))

    def _evaluators(self) -> Iterator[tuple[ElementEvaluator, Convention]]:
        """Yield an evaluator for each pair of shapes that the kernel and the output may have had.

        Each comes with a layout that gives the kernel that shape, or with `REFERENCE` if the shape
        is the case's.
        """
        problem, allowed = self._problem, self._allowed
        kernels = {problem.kernel_shape: [tensor_options.UNCHANGED]}
        images = {self._output.shape: [tensor_options.UNCHANGED]}
        if "kernel-layout" in allowed:
            kernels = tensor_options.kernel_layouts(problem.kernel_shape)
        if "input-layout" in allowed:
            images = tensor_options.image_layouts(problem, self._output.shape)
        for taps, shape in itertools.product(kernels, images):
            fixed = len(shape) if problem.is_gradient else 2
            if shape[:fixed] == problem.output_shape[:fixed]:
                layouts, declared = (kernels[taps], images[shape]), self._claims.conventions
                is_swapped = taps != problem.kernel_shape
                yield (
                    ElementEvaluator(self._instance, self._output, *layouts, declared, allowed),
                    kernels[taps][0].convention if is_swapped else REFERENCE,
                )

    def _filter(
        self, evaluator: ElementEvaluator, kernel_swap: Convention, costs: range
    ) -> CandidateFilter | None:
        """Return the candidates, with a number of causes in `costs`, that fit a few samples."""
        same, most = self._claims.conventions.same, costs[-1] - evaluator.least_cost
        possible = placements(
            self._problem, kernel_swap, evaluator.shape[2:], same, most, self._allowed
        )
        if not possible:
            return None
        samples = _samples(evaluator.shape, self._wrong)
        survivors = CandidateFilter(
            evaluator, possible, self._output, costs, self._effort, next(samples)
        )
        for mask in self._found:
            survivors.drop_supersets(mask)
        for sample in itertools.islice(samples, _MOST_SAMPLES):
            if len(survivors) <= 2:
                break
            survivors.test(sample)
        return survivors

    def _check_survivors(self, survivors: CandidateFilter) -> None:
        """Check survivors against the whole output, the simplest first, and record the fits."""
        # The filter does not model what a border adds to a gradient, so far more survive there.
        for _ in range(_MOST_CHECKS * (8 if self._problem.copies > 1 else 1)):
            if not survivors or len(self._found) >= _MOST_FITS:
                return
            fewest = min((mask.bit_count() for mask in self._found), default=MOST_CAUSES)
            if survivors.simplest_cost > fewest and self._has_evidence_for(fewest):
                return
            candidate, mask = survivors.pop()
            if candidate == REFERENCE:
                continue
            convention, wrong = self._check(candidate)
            if convention is not None:
                self._found[mask] = convention
                survivors.drop_supersets(mask)
            elif wrong is not None and survivors:
                # An element that refutes one survivor is likely to refute others.
                survivors.test(_middle(wrong))

    def _check(self, candidate: Convention) -> tuple[Convention | None, Array | None]:
        """Check a candidate against the whole output, with other arithmetic if it needs that.

        Return `(the convention that fits, None)` or `(None, a mask of the wrong elements)`. Both
        are None if the candidate's geometry is impossible.
        """
        _, summing, channel_sums = self._claims
        problem = problem_under(candidate, self._problem)
        output = restore_output(candidate, self._problem, self._output)
        if not problem.is_valid or output.shape != problem.output_shape:
            return None, None
        if any(role.shape(problem) != role.shape(self._problem) for role in _EPILOGUE_ROLES):
            return None, None  # Such a tensor would no longer fit the output.
        if _reach(problem) > 64 * _reach(self._problem) + _MOST_PADDED:
            return None, None
        expectation = self._instance.expectation(candidate | summing, channel_sums)
        wrong = expectation.wrong(output)
        if not wrong.any():
            return candidate, None
        if self._varied >= _MOST_VARIED or not self._allowed & _ARITHMETIC_CAUSES:
            return None, wrong
        weak_fit = None  # The first fit that only widens the tolerance, in case none is better.
        for number, variation in enumerate(arithmetic.variations(expectation, output)):
            if number == 0 and not OUTPUT.dtype(problem).is_integer:
                self._varied += 1
            if variation.accumulator and candidate != REFERENCE:
                continue  # So wide a bound would fit one wrong candidate as well as another.
            varied = self._instance.expectation(candidate | summing | variation, channel_sums)
            if varied.accepts(output) and arithmetic.is_tight_enough(varied, output):
                if not self._only_widens_tolerance(candidate | variation):
                    return candidate | variation, None
                weak_fit = weak_fit or candidate | variation
        return weak_fit, None if weak_fit else wrong


def _with_tied_borders(convention: Convention, problem: Problem) -> Iterator[Convention]:
    """Yield a convention, then the same with each other border that shows the same pixels."""
    yield convention
    if found := convention.border:
        axes = problem_under(convention, problem).axes
        for other in BORDERS:
            if other != found and all(
                np.array_equal(pixels_read(axis, found), pixels_read(axis, other)) for axis in axes
            ):
                yield convention | Convention(border=other)


def _reach(problem: Problem) -> int:
    return math.prod(axis.reach for axis in problem.axes)


def _middle(mask: Array) -> Shape:
    """Return the index of a true element that is far from the first and the last."""
    places = np.flatnonzero(mask)
    return _index(int(places[len(places) * 5 // 9]), mask.shape)


def _index(place: int, shape: Shape) -> Shape:
    """Return the index of a flat position, as plain integers."""
    index = []
    for length in reversed(shape):
        place, own = divmod(place, length)
        index.append(own)
    return tuple(reversed(index))


def _samples(shape: Shape, wrong: Array | None) -> Iterator[Shape]:
    """Yield the elements to filter on: a wrong one, the centre, two corners, and two others."""
    size = math.prod(shape)
    first = [_middle(wrong)] if wrong is not None and wrong.shape == shape else []
    centre = tuple([length // 2 for length in shape])
    others = [_index(place, shape) for place in (size - 1, 0, size * 2 // 7, size * 7 // 9)]
    return iter(dict.fromkeys([*first, centre, *others]))
