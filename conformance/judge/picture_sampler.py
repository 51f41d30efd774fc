"""Choose which calls the report has pictures of, while a run still has their arrays.

Each backend's calls are sampled separately, and each backend answers in the order of the cases. So
the choice does not depend on which backend is faster.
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
from conformance.judge.failure_kinds import example_rank, kind_of
from conformance.judge.picture_snapshot import Snapshot, signs_of, snapshot
from conformance.judge.verdict import AGREE, Judgement
from conformance.reference.convention import REFERENCE, Convention
from conformance.reference.dtypes import Array
from conformance.reference.instance import Instance
from conformance.reference.problem import Problem
from conformance.reference.tensors import OUTPUT
from conformance.results.pictures import SMALL_RUN, Gallery, LoosePicture, Picture, assemble
from conformance.results.schema import NOT_RUN

_MOST_KINDS = 96
_MOST_FAILURES = 48
_MOST_WRITTEN = 128
_MOST_LAYERS = 8
# A call with more numbers than this is cropped at once. A smaller one keeps its arrays until the
# run ends, since a better example usually replaces it before then.
_LARGEST_WAITING = 1 << 13

SharedSnapshots = WeakKeyDictionary[Instance, dict[bool, Snapshot]]
"""For each call, the two snapshots that backends share: with the expected output, and with none."""


class PictureSampler:
    def __init__(self) -> None:
        self._samples: dict[str, _BackendSamples] = defaultdict(_BackendSamples)
        self._shared: SharedSnapshots = WeakKeyDictionary()

    def see(
        self, case: Case, backend: str, trial: Trial, outcome: Outcome, judgement: Judgement
    ) -> None:
        """Consider one outcome for the report's pictures."""
        samples = self._samples[backend]
        if case is not samples.case:
            samples.start(case)
        if not samples.keeps_passes and (
            judgement.verdict in NOT_RUN or (judgement is AGREE and _is_ordinary(trial.instance))
        ):
            return
        samples.add(_Sample(case, trial, outcome.output, judgement, self._shared))

    def gallery(self) -> Gallery:
        pictures = (p for name, own in self._samples.items() for p in own.pictures(name))
        is_small = all(own.case_count <= SMALL_RUN for own in self._samples.values())
        return assemble(pictures, has_every_cell=is_small)


class _Sample:
    """One backend's outcome of one trial. It holds the arrays until it is cropped."""

    def __init__(
        self,
        case: Case,
        trial: Trial,
        output: Array | None,
        judgement: Judgement,
        shared: SharedSnapshots,
    ) -> None:
        self.case, self.layer, self.judgement, self._shared = case, trial.layer, judgement, shared
        self._content: tuple[Trial, Array | None] | None = trial, output
        self._snapshot: Snapshot | None = None

    def kind(self) -> Hashable:
        """Return what tells this sample's finding from others, or nothing if it is part of none."""
        assert self._content is not None
        (trial, output), judgement = self._content, self.judgement
        instance, verdict = trial.instance, judgement.verdict
        if verdict in NOT_RUN:
            return None
        if verdict == "agree":
            return signs_of(instance, output, REFERENCE)
        if verdict == "differs":
            causes = tuple([_causes(fit, instance.problem) for fit in judgement.conventions])
            signs = () if _is_ordinary(instance) else signs_of(instance, output, self._convention)
            return causes, judgement.is_declared, judgement.is_conclusive, signs
        kind = kind_of(verdict, judgement.aspect, judgement.detail)
        return kind, instance.problem.is_valid and _is_ordinary(instance)

    def kept(self) -> "_Sample":
        """Return the sample, without its arrays if they are large."""
        if self._content is not None:
            trial, output = self._content
            operands, problem = trial.instance.operands, trial.instance.problem
            size = operands.input.size + operands.kernel.size + math.prod(problem.output_shape)
            if size + (0 if output is None else output.size) > _LARGEST_WAITING:
                self.cropped()
        return self

    def cropped(self) -> Snapshot:
        if self._content is not None:
            (trial, output), self._content = self._content, None
            instance, is_right = trial.instance, self.judgement.verdict == "agree"
            if output is None or not instance.problem.is_valid:
                self._snapshot = self._shared_snapshot(trial, None)
            elif is_right and np.array_equal(output, expected := instance.expectation().values):
                self._snapshot = self._shared_snapshot(trial, expected)
            else:
                self._snapshot = snapshot(trial, output, is_right, self._convention)
        assert self._snapshot is not None
        return self._snapshot

    @property
    def _convention(self) -> Convention:
        return next(iter(self.judgement.conventions), REFERENCE)

    def _shared_snapshot(self, trial: Trial, output: Array | None) -> Snapshot:
        shared, has_output = self._shared.setdefault(trial.instance, {}), output is not None
        if has_output not in shared:
            shared[has_output] = snapshot(trial, output, is_right=True)
        return shared[has_output]


class _BackendSamples:
    """The samples that are kept of one backend. Each list has a fixed greatest length."""

    def __init__(self) -> None:
        self.case: Case | None = None
        self.case_count = 0
        self.keeps_passes = True
        """Whether the current case is kept even if it passes."""
        self._is_written = False
        """The current case was written out in its file, and not made by a sweep."""
        self._written_count = 0
        self._worst: _Sample | None = None
        self._worst_kind: Hashable = None
        self._layers: dict[int, _Sample] = {}
        """These three are of the current case."""
        self._every: list[_Sample] = []
        self._written: list[_Sample] = []
        self._failures: list[_Sample] = []
        self._examples: dict[Hashable, tuple[tuple[int, ...], _Sample]] = {}

    def start(self, case: Case) -> None:
        self._finish_case()
        self.case = case
        self.case_count += 1
        if self.case_count == SMALL_RUN + 1:
            self._every.clear()
        # A sweep ends the ids of its cases with their settings in brackets.
        self._is_written = not case.id.endswith("]") and self._written_count < _MOST_WRITTEN
        self._written_count += self._is_written
        self.keeps_passes = self._is_written or self.case_count <= SMALL_RUN

    def add(self, sample: _Sample) -> None:
        if self._worst is None or _severity(sample.judgement) > _severity(self._worst.judgement):
            self._worst, self._worst_kind = sample, sample.kind()
        is_stack = len(sample.case.layers) > 1 and sample.layer < _MOST_LAYERS
        if is_stack and self.keeps_passes and sample.layer not in self._layers:
            self._layers[sample.layer] = sample.kept()

    def pictures(self, backend: str) -> Iterator[LoosePicture]:
        self._finish_case()
        priorities = {sample: 0 for _, sample in self._examples.values()}
        for first, kept in (1, self._failures), (1, self._written), (SMALL_RUN, self._every):
            for priority, sample in enumerate(kept, first):
                priorities.setdefault(sample, priority)
        for sample, priority in priorities.items():
            scene, tensors = sample.cropped()
            yield Picture(sample.case.id, backend, priority, scene), tensors

    def _finish_case(self) -> None:
        if (worst := self._worst) is None:
            return
        if kind := self._worst_kind:
            rank = example_rank([layer.problem for layer in worst.case.layers], worst.case.tags)
            known = self._examples.get(kind)
            if rank < known[0] if known else len(self._examples) < _MOST_KINDS:
                self._examples[kind] = rank, worst.kept()
        if worst.judgement.is_fault and len(self._failures) < _MOST_FAILURES:
            self._failures.append(worst.kept())
        if self.keeps_passes:
            layers = self._layers | {worst.layer: worst.kept()}
            (self._written if self._is_written else self._every).extend(layers.values())
        self._worst, self._layers = None, {}


def _is_ordinary(instance: Instance) -> bool:
    """Say whether a valid problem can show nothing of how integers or NaNs are treated."""
    return not OUTPUT.dtype(instance.problem).is_integer and instance.expectation().sums.is_finite


def _severity(judgement: Judgement) -> tuple[bool, ...]:
    verdict = judgement.verdict
    return judgement.is_fault, verdict != "agree", judgement.is_conclusive, verdict != "differs"


def _causes(convention: Convention, problem: Problem) -> Hashable:
    """Return the causes, or the convention itself where it says as much and is quicker to get."""
    varies = convention.pads or convention.sizes or convention.stride or convention.dilation
    return causes_of(convention, problem) if varies else convention
