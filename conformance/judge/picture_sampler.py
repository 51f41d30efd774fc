"""Choose and keep the numbers for the report's pictures while a run has them at hand.

Each backend has an kept of its own, and answers in the order of the cases, so what is kept does
not depend on which backend is faster.
"""

import math
from collections import defaultdict
from collections.abc import Hashable, Iterator
from weakref import WeakKeyDictionary

import numpy as np

from conformance.backends.messages import Outcome
from conformance.cases.case import Case
from conformance.cases.trials import Trial
from conformance.judge.diagnosis.wording import causes_of
from conformance.judge.failure_kinds import kind_of, smallness
from conformance.judge.picture_crops import Snapshot, signs_of, snapshot
from conformance.judge.verdict import AGREE, Judgement
from conformance.reference.convention import Convention
from conformance.reference.dtypes import Array
from conformance.reference.instance import Instance
from conformance.reference.problem import Problem
from conformance.reference.tensors import OUTPUT
from conformance.results.pictures import SMALL_RUN, Gallery, Picture, Shot, assemble
from conformance.results.schema import NOT_RUN

_MOST_KINDS = 96
_MOST_FAILURES = 48
_MOST_WRITTEN = 128
# A call with more numbers than this is cut down at once. A smaller one waits, since most of
# those that are kept for a while are pushed out again.
_LARGEST_WAITING = 1 << 13

Shared = WeakKeyDictionary[Instance, dict[bool, Snapshot]]
"""For each call, the two snapshots that backends share: with the expected output, and with none."""


class PictureSampler:
    def __init__(self) -> None:
        self._samples: dict[str, _BackendSamples] = defaultdict(_BackendSamples)
        self._shared: Shared = WeakKeyDictionary()

    def see(
        self, case: Case, backend: str, trial: Trial, outcome: Outcome, judgement: Judgement
    ) -> None:
        """Look at one answer. Backends answer in any order, each in the order of the cases."""
        kept = self._samples[backend]
        if case is not kept.case:
            kept.turn_to(case)
        if not kept.wants_any:
            if judgement.verdict in NOT_RUN:
                return
            if judgement is AGREE and _is_ordinary(trial.instance):
                return
        if kept.best is None or _weight(judgement) > _weight(kept.best.judgement):
            kept.best = _Answer(case, trial, outcome.output, judgement, self._shared)

    def gallery(self) -> Gallery:
        samples = self._samples
        shots = (shot for name, kept in samples.items() for shot in kept.shots(name))
        return assemble(shots, has_every_cell=all(a.count <= SMALL_RUN for a in samples.values()))


class _Answer:
    """One backend's answer to the trial of a case that its verdict is about."""

    def __init__(
        self, case: Case, trial: Trial, output: Array | None, judgement: Judgement, shared: Shared
    ) -> None:
        self.case, self.judgement, self._shared = case, judgement, shared
        self.call: tuple[Trial, Array | None] | None = trial, output
        self._snapshot: Snapshot | None = None

    def keep(self) -> "_Answer":
        if self.call is not None:
            trial, output = self.call
            operands, problem = trial.instance.operands, trial.instance.problem
            size = operands.input.size + operands.kernel.size + math.prod(problem.output_shape)
            if size + (0 if output is None else output.size) > _LARGEST_WAITING:
                self.develop()
        return self

    def develop(self) -> Snapshot:
        if self.call is not None:
            (trial, output), self.call = self.call, None
            instance, is_right = trial.instance, self.judgement.verdict == "agree"
            if output is None or not instance.problem.is_valid:
                self._snapshot = self._shared_snapshot(trial, None)
            elif is_right and np.array_equal(output, expected := instance.expectation().values):
                self._snapshot = self._shared_snapshot(trial, expected)
            else:
                self._snapshot = snapshot(trial, output, is_right)
        assert self._snapshot is not None
        return self._snapshot

    def _shared_snapshot(self, trial: Trial, output: Array | None) -> Snapshot:
        shared, has_output = self._shared.setdefault(trial.instance, {}), output is not None
        if has_output not in shared:
            shared[has_output] = snapshot(trial, output, is_right=True)
        return shared[has_output]


class _BackendSamples:
    """What is kept of one backend's answers. Every shelf has a fixed length."""

    def __init__(self) -> None:
        self.case: Case | None = None
        self.best: _Answer | None = None
        self.wants_any = True
        """Whether the present case is kept even if it passes."""
        self.count = 0
        self._is_written = False
        self._all: list[_Answer] = []
        self._written: list[_Answer] = []
        self._failures: list[_Answer] = []
        self._smallest: dict[Hashable, tuple[tuple[int, ...], _Answer]] = {}

    def turn_to(self, case: Case) -> None:
        if self.best is not None:
            self._file(self.best)
        self.case = case
        self.count += 1
        if self.count == SMALL_RUN + 1:
            self._all.clear()
        # A sweep ends the ids of its cases with their settings in brackets.
        self._is_written = not case.id.endswith("]") and len(self._written) < _MOST_WRITTEN
        self.wants_any = self._is_written or self.count <= SMALL_RUN

    def shots(self, backend: str) -> Iterator[Shot]:
        if self.best is not None:
            self._file(self.best)
        priorities = {answer: 0 for _, answer in self._smallest.values()}
        for first, shelf in (1, self._failures), (1, self._written), (SMALL_RUN, self._all):
            for priority, answer in enumerate(shelf, first):
                priorities.setdefault(answer, priority)
        for answer, priority in priorities.items():
            scene, tensors = answer.develop()
            yield Picture(answer.case.id, backend, priority, scene), tensors

    def _file(self, answer: _Answer) -> None:
        self.best = None
        assert answer.call is not None
        judgement, (trial, output) = answer.judgement, answer.call
        if kind := _kind(judgement, trial.instance, output):
            size, known = (
                smallness([layer.problem for layer in answer.case.layers]),
                self._smallest.get(kind),
            )
            if size < known[0] if known else len(self._smallest) < _MOST_KINDS:
                self._smallest[kind] = size, answer.keep()
        if judgement.is_fault and len(self._failures) < _MOST_FAILURES:
            self._failures.append(answer.keep())
        if self._is_written:
            self._written.append(answer.keep())
        if self.count <= SMALL_RUN:
            self._all.append(answer.keep())


def _is_ordinary(instance: Instance) -> bool:
    """Say whether a valid problem can show nothing of how integers or NaNs are treated."""
    return not OUTPUT.dtype(instance.problem).is_integer and instance.expectation().sums.is_finite


def _weight(judgement: Judgement) -> tuple[bool, ...]:
    verdict = judgement.verdict
    return judgement.is_fault, verdict != "agree", judgement.is_conclusive, verdict != "differs"


def _kind(judgement: Judgement, instance: Instance, output: Array | None) -> Hashable:
    """Return what tells this answer's finding from others, or nothing if it is part of none."""
    verdict = judgement.verdict
    if verdict in NOT_RUN:
        return None
    if verdict == "agree":
        return signs_of(instance, output)
    if verdict == "differs":
        causes = tuple([_causes(rival, instance.problem) for rival in judgement.conventions])
        signs = () if _is_ordinary(instance) else signs_of(instance, output)
        return causes, judgement.is_declared, judgement.is_conclusive, signs
    kind = kind_of(verdict, judgement.aspect, judgement.detail)
    return kind, instance.problem.is_valid and _is_ordinary(instance)


def _causes(convention: Convention, problem: Problem) -> Hashable:
    """Return the causes, or the convention itself where it says as much and is quicker to get."""
    varies = convention.pads or convention.sizes or convention.stride or convention.dilation
    return causes_of(convention, problem) if varies else convention
