"""Search the conventions for the simplest ones that reproduce an output."""

import itertools
import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from conformance.diagnosis import arithmetic, wirings
from conformance.diagnosis.placements import placements
from conformance.diagnosis.screen import Screen
from conformance.diagnosis.wording import causes_of
from conformance.meaning.convention import REFERENCE, Convention, reshape, restore_output
from conformance.meaning.dtypes import Array
from conformance.meaning.instance import Instance
from conformance.meaning.problem import Shape

MOST_CAUSES = 3
"""How many causes are combined, beside those that are declared and those of the arithmetic."""
EFFORT = 1 << 20
"""The numbers that one pass of the screen may gather in a run with many cells."""

_MOST_RIVALS = 6
_MOST_CHECKS = 24
_MOST_SAMPLES = 5


class Diagnosis(NamedTuple):
    conventions: list[Convention]
    """Each reproduces the whole output with other causes than the rest; the simplest is first."""
    is_conclusive: bool = True
    """False where the output is so small that a convention could fit it by chance."""


class Search:
    def __init__(
        self,
        instance: Instance,
        output: Array,
        declared: Convention = REFERENCE,
        summing: Convention = REFERENCE,
        channel_sums: int = 0,
        effort: int = EFFORT,
    ) -> None:
        """`summing` holds the declared algorithm and accumulator, which every candidate shares."""
        self._instance, self._problem = instance, instance.problem
        self._output = (
            output if output.dtype.kind == "f" and output.itemsize > 2 else output.astype(float)
        )
        self._declared, self._summing, self._channel_sums = declared, summing, channel_sums
        self._effort = effort
        self._checks = 0
        self._found: dict[int, Convention] = {}

    def run(self) -> Diagnosis:
        output, problem = self._output, self._problem
        if output.size == 0 or output.ndim != problem.rank + 2 or problem.batch == 0:
            return Diagnosis([])
        with np.errstate(all="ignore"):
            wrong = None
            if output.shape == problem.output_shape:
                plain, wrong = self._check(REFERENCE)
                if plain is not None:
                    return Diagnosis([plain], is_conclusive=output.size > 2)
            # Each distinct wrong value is a fresh chance to refute a convention.
            evidence = len(np.unique((output if wrong is None else output[wrong]).ravel()[:4096]))
            screens = list(self._screens())
            for costs in range(2), range(2, MOST_CAUSES + 1):
                for screen, frame in screens:
                    self._sift(screen, frame, costs, wrong, is_thorough=evidence < costs[-1] + 2)
                if self._found and evidence >= costs[-1] + 2:
                    break
        ranked = sorted(self._found, key=int.bit_count)
        if not ranked:
            return Diagnosis([])
        fewest = ranked[0].bit_count()
        is_conclusive = evidence >= fewest + 2
        kept = [mask for mask in ranked if not is_conclusive or mask.bit_count() == fewest]
        conventions = [self._found[mask] for mask in kept]
        conventions.sort(key=lambda convention: len(causes_of(convention, problem)))
        return Diagnosis(conventions, is_conclusive)

    def _screens(self) -> Iterator[tuple[Screen, Convention]]:
        problem = self._problem
        kernels = wirings.kernel_layouts(problem.kernel_shape)
        images = wirings.image_layouts(problem, self._output.shape)
        for (taps, kernel_layouts), (shape, image_layouts) in itertools.product(
            kernels.items(), images.items()
        ):
            fixed = len(shape) if problem.is_gradient else 2
            if shape[:fixed] == problem.output_shape[:fixed]:
                frame = REFERENCE if taps == problem.kernel_shape else kernel_layouts[0].convention
                yield (
                    Screen(
                        self._instance, self._output, kernel_layouts, image_layouts, self._declared
                    ),
                    frame,
                )

    def _sift(
        self,
        screen: Screen,
        frame: Convention,
        costs: range,
        wrong: Array | None,
        is_thorough: bool,
    ) -> None:
        most = costs[-1] - (frame is not REFERENCE)
        candidates = placements(self._problem, frame, screen.shape[2:], self._declared.same, most)
        if not candidates:
            return
        samples = _samples(screen.shape, wrong)
        screen.start(candidates, costs, self._effort, next(samples))
        for mask in self._found:
            screen.drop_supersets(mask)
        for sample in itertools.islice(samples, _MOST_SAMPLES):
            if len(screen) <= 2:
                break
            screen.test(sample)
        self._checks = 0
        while screen and self._checks < _MOST_CHECKS and len(self._found) < _MOST_RIVALS:
            fewest = min((mask.bit_count() for mask in self._found), default=MOST_CAUSES)
            if screen.simplest_cost > fewest and not is_thorough:
                return
            candidate, mask = screen.pop()
            if candidate == REFERENCE:
                continue
            convention, refuted_at = self._check(candidate)
            if convention is not None:
                self._found[mask] = convention
                screen.drop_supersets(mask)
            elif refuted_at is not None and screen:
                screen.test(_middle(refuted_at))

    def _check(self, candidate: Convention) -> tuple[Convention | None, Array | None]:
        """Return the candidate with the arithmetic under which it fits, or else where it fails."""
        self._checks += 1
        problem = reshape(candidate, self._problem)
        output = restore_output(candidate, self._problem, self._output)
        if not problem.is_valid or output.shape != problem.output_shape:
            return None, None
        expectation = self._instance.expectation(candidate | self._summing, self._channel_sums)
        wrong = expectation.wrong(output)
        if not wrong.any():
            return candidate, None
        for variation in arithmetic.variations(expectation, output):
            varied = self._instance.expectation(
                candidate | self._summing | variation, self._channel_sums
            )
            is_bounded = variation.accumulator or variation.algorithm != "direct"
            if varied.accepts(output) and not (is_bounded and varied.proves_nothing):
                return candidate | variation, None
        return None, wrong


def _middle(mask: Array) -> Shape:
    """Return the index of a true element that is far from the first and the last."""
    places = np.flatnonzero(mask)
    return _index(int(places[len(places) * 5 // 9]), mask.shape)


def _index(place: int, shape: Shape) -> Shape:
    return tuple([int(index) for index in np.unravel_index(place, shape)])


def _samples(shape: Shape, wrong: Array | None) -> Iterator[Shape]:
    """Yield telling elements: a wrong one, the centre, the corners, and some others."""
    size = math.prod(shape)
    first = [_middle(wrong)] if wrong is not None and wrong.shape == shape else []
    centre = tuple([length // 2 for length in shape])
    others = [_index(place, shape) for place in (size - 1, 0, size * 2 // 7, size * 7 // 9)]
    return iter(dict.fromkeys([*first, centre, *others]))
