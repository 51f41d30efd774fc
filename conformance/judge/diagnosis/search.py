"""Search the conventions for the simplest ones that reproduce an output."""

import itertools
import math
from collections.abc import Iterator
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
from conformance.reference.tensors import OUTPUT

MOST_CAUSES = 3
"""How many causes are combined, beside those that are declared and those of the arithmetic."""
EFFORT = 1 << 20
"""The numbers that one pass of the survivors may gather in a run with many cells."""

_ARITHMETIC = frozenset[Cause]({"overflow", "rounding", "precision", "non-finite"})
_PRECISION = ("precision", "narrowed", "output_precision", "accumulator", "algorithm")
_MOST_RIVALS = 6
_MOST_CHECKS = 24
_MOST_VARIED = 4
_MOST_SAMPLES = 5


class Diagnosis(NamedTuple):
    conventions: tuple[Convention, ...] = ()
    """Each fits the whole output, with other causes or another border; the simplest is first."""
    is_conclusive: bool = True
    """False where the output is so small that a convention could fit it by chance."""
    is_exhaustive: bool = True
    needs_support: bool = False
    """Only a wider tolerance makes it fit, so it counts for nothing unless other cases show it."""


def diagnose(
    instance: Instance,
    output: Array,
    claims: Claims,
    budget: SearchBudget | None = None,
    effort: int = EFFORT,
) -> Diagnosis:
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
    def __init__(self, instance: Instance, output: Array, claims: Claims, effort: int) -> None:
        self._instance, self._problem = instance, instance.problem
        is_native = output.dtype.kind == "f" and output.itemsize > 2
        self._output = output if is_native else output.astype(float)
        self._claims, self._effort = claims, effort
        self._found: dict[int, Convention] = {}
        self._varied = 0
        self._wrong: Array | None = None
        if output.shape == self._problem.output_shape:
            expectation = instance.expectation(claims.summing, claims.channel_sums)
            self._wrong = expectation.wrong(self._output)

    def run(self, allowed: frozenset[Cause]) -> Diagnosis:
        if not allowed:
            return Diagnosis()
        self._allowed, self._varied = allowed, 0
        evidence, plain = self._evidence(), None
        if self._wrong is not None and allowed & _ARITHMETIC:
            plain = self._check(REFERENCE)[0]
        if plain is not None:
            is_rounding = "precision" in causes_of(plain, self._problem)
            is_sure = (evidence if is_rounding else self._output.size) > 2
            # A bound on noise is met by much else, so what can be recomputed is looked for first.
            is_computed = plain.accumulator is None and plain.algorithm == "direct"
            if is_sure and is_computed and not self._is_only_covered(plain):
                return Diagnosis((plain,))
            self._varied = _MOST_VARIED
        if self._problem.is_transposed:  # The survivors routes channels for the forward op alone.
            for causes, convention in tensor_options.reroutings(self._problem.groups):
                if allowed.issuperset(causes) and self._check(convention)[0] == convention:
                    self._found.setdefault(mask_of(causes), convention)
        most = min(len(allowed - _ARITHMETIC), MOST_CAUSES)
        frames = list(self._frames()) if most else []
        # One cause is the common case, and much the cheapest to look for.
        for costs in (
            [range(2), range(2, most + 1)] if allowed == EVERY_CAUSE else [range(most + 1)]
        ):
            for evaluator, frame in frames:
                self._filter(evaluator, frame, costs, evidence)
            if any(evidence >= mask.bit_count() + 2 for mask in self._found):
                break
        if plain is not None and not (self._found and evidence > 2):
            self._found = {mask_of(("precision",)): plain, **self._found}
        if not self._found:
            return Diagnosis()
        fewest = min(mask.bit_count() for mask in self._found)
        # An accumulator's noise can pass for a small fault, so other cases must bear it out.
        is_noise = plain is not None and plain.accumulator and plain in self._found.values()
        is_conclusive = evidence >= fewest + 2 and not is_noise
        kept = [c for m, c in self._found.items() if not is_conclusive or m.bit_count() == fewest]
        kept.sort(key=lambda convention: len(causes_of(convention, self._problem)))
        borne_out = [convention for convention in kept if not self._is_only_covered(convention)]
        tied = [tie for c in borne_out or kept for tie in _with_tied_borders(c, self._problem)]
        if not borne_out:
            return Diagnosis(tuple(tied), is_conclusive=False, needs_support=True)
        return Diagnosis(tuple(tied), is_conclusive)

    def _is_only_covered(self, convention: Convention) -> bool:
        """Say whether a convention's precision covers the errors without explaining them."""
        plain = convention.without(*_PRECISION)
        if plain == convention or OUTPUT.dtype(self._problem).is_integer:
            return False
        _, summing, channel_sums = self._claims
        pair = (self._instance.expectation(summing | c, channel_sums) for c in (plain, convention))
        output = restore_output(convention, self._problem, self._output)
        return not arithmetic.looks_like_rounding(next(pair), next(pair), output)

    def _evidence(self) -> int:
        """Count the independent chances that the output has to refute a convention."""
        if self._wrong is None:
            return len(set(self._output.ravel()[:: self._output.size // 256 + 1].tolist()))
        places = np.flatnonzero(self._wrong)
        places = places[:: len(places) // 256 + 1]
        values = self._output.ravel()[places]
        errors = values - self._instance.expectation().sums.values.ravel()[places]
        return min(len(set(values.tolist())), len(set(errors.tolist())))

    def _frames(self) -> Iterator[tuple[ElementEvaluator, Convention]]:
        """Yield the evaluator for each shape that kernel and output may have had, and its cause."""
        problem, allowed = self._problem, self._allowed
        kernels = {problem.kernel_shape: [tensor_options.PLAIN]}
        images = {self._output.shape: [tensor_options.PLAIN]}
        if "kernel-layout" in allowed:
            kernels = tensor_options.kernel_layouts(problem.kernel_shape)
        if "input-layout" in allowed:
            images = tensor_options.image_layouts(problem, self._output.shape)
        for taps, shape in itertools.product(kernels, images):
            fixed = len(shape) if problem.is_gradient else 2
            if shape[:fixed] == problem.output_shape[:fixed]:
                layouts, declared = (kernels[taps], images[shape]), self._claims.conventions
                frame = REFERENCE if taps == problem.kernel_shape else kernels[taps][0].convention
                yield (
                    ElementEvaluator(self._instance, self._output, *layouts, declared, allowed),
                    frame,
                )

    def _filter(
        self, evaluator: ElementEvaluator, frame: Convention, costs: range, evidence: int
    ) -> None:
        same, most = self._claims.conventions.same, costs[-1] - evaluator.least_cost
        candidates = placements(
            self._problem, frame, evaluator.shape[2:], same, most, self._allowed
        )
        if not candidates:
            return
        samples = _samples(evaluator.shape, self._wrong)
        survivors = CandidateFilter(
            evaluator, candidates, self._output, costs, self._effort, next(samples)
        )
        for mask in self._found:
            survivors.drop_supersets(mask)
        for sample in itertools.islice(samples, _MOST_SAMPLES):
            if len(survivors) <= 2:
                break
            survivors.test(sample)
        # The survivors cannot follow a border into a gradient, so far more is left to check there.
        for _ in range(_MOST_CHECKS * (8 if self._problem.copies > 1 else 1)):
            fewest = min((mask.bit_count() for mask in self._found), default=MOST_CAUSES)
            is_settled = survivors and survivors.simplest_cost > fewest and evidence >= fewest + 2
            if not survivors or is_settled or len(self._found) >= _MOST_RIVALS:
                return
            candidate, mask = survivors.pop()
            if candidate == REFERENCE:
                continue
            convention, refuted_at = self._check(candidate)
            if convention is not None:
                self._found[mask] = convention
                survivors.drop_supersets(mask)
            elif refuted_at is not None and survivors:
                survivors.test(_middle(refuted_at))

    def _check(self, candidate: Convention) -> tuple[Convention | None, Array | None]:
        """Return the candidate with the arithmetic under which it fits, or else where it fails."""
        _, summing, channel_sums = self._claims
        problem = problem_under(candidate, self._problem)
        output = restore_output(candidate, self._problem, self._output)
        if not problem.is_valid or output.shape != problem.output_shape:
            return None, None
        if _reach(problem) > 64 * _reach(self._problem) + EFFORT:  # No backend padded that much.
            return None, None
        expectation = self._instance.expectation(candidate | summing, channel_sums)
        wrong = expectation.wrong(output)
        if not wrong.any():
            return candidate, None
        if self._varied >= _MOST_VARIED or not self._allowed & _ARITHMETIC:
            return None, wrong
        covering = None
        for number, variation in enumerate(arithmetic.variations(expectation, output)):
            if number == 0 and not OUTPUT.dtype(problem).is_integer:
                self._varied += 1
            if variation.accumulator and candidate != REFERENCE:
                continue  # So wide a bound would fit one wrong candidate as well as another.
            varied = self._instance.expectation(candidate | summing | variation, channel_sums)
            if varied.accepts(output) and arithmetic.is_telling(varied, output):
                if not self._is_only_covered(candidate | variation):
                    return candidate | variation, None
                covering = covering or candidate | variation
        return covering, None if covering else wrong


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
    index = []
    for length in reversed(shape):
        place, own = divmod(place, length)
        index.append(own)
    return tuple(reversed(index))


def _samples(shape: Shape, wrong: Array | None) -> Iterator[Shape]:
    """Yield telling elements: a wrong one, the centre, the corners, and some others."""
    size = math.prod(shape)
    first = [_middle(wrong)] if wrong is not None and wrong.shape == shape else []
    centre = tuple([length // 2 for length in shape])
    others = [_index(place, shape) for place in (size - 1, 0, size * 2 // 7, size * 7 // 9)]
    return iter(dict.fromkeys([*first, centre, *others]))
