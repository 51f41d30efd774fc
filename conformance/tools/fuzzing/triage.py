"""Group the fuzzer's failures by kind, then replay and shrink one example of each."""

import math
import time
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from msgspec.structs import replace

from conformance.analysis.analyse import analyse
from conformance.analysis.chance import CellWithCase
from conformance.analysis.defect_finder import DefectFinder
from conformance.backends.client import WorkerClient
from conformance.backends.pool import Pool
from conformance.cases.case import DEFAULT_FILL
from conformance.cases.parameters import CaseParameters
from conformance.judge.failure_kinds import kind_of
from conformance.results.schema import CaseRecord, Cell
from conformance.running.runner import Runner
from conformance.tools.fuzzing.shrinking import shrink

# Unexplained wrong values may be several defects, so several unlike examples are shrunk.
_EXAMPLES_PER_KIND = 12
# Each kind costs a replay, a shrink and two files, so the rest are only counted.
_MOST_KINDS = 24
_MOST_SEEN = 20_000
_CAVEATS = {
    "untried": " The case was neither replayed nor shrunk.",
    "failed again": "",
    "passed": " The case passed in a fresh process, so earlier calls may play a part.",
}


@dataclass
class Failure:
    """One example of a kind of failure, and how many cases failed in that way."""

    parameters: CaseParameters
    cell: Cell
    case: CaseRecord
    count: int = 1
    replay: Literal["untried", "failed again", "passed"] = "untried"
    """The result of running the case again in a fresh worker."""

    @property
    def description(self) -> str:
        return self.cell.detail + _CAVEATS[self.replay]


class Triage:
    """Keeps a few examples of each kind of failure, and shrinks them after the search."""

    def __init__(self, pool: Pool, defects: DefectFinder) -> None:
        self._pool, self._defects = pool, defects
        self._examples: dict[tuple[str, ...], dict[tuple[object, ...], Failure]] = {}
        self._seen: list[CellWithCase] = []
        self.left_out = 0
        """How many failures were of further kinds than are kept."""

    @property
    def _worker(self) -> WorkerClient:
        return self._pool.workers[0]

    def add(self, parameters: CaseParameters, case: CaseRecord, cell: Cell) -> None:
        if len(self._seen) < _MOST_SEEN:
            self._seen.append((cell, case))
        if cell.has_failed:
            self._keep(Failure(parameters, cell, case))

    def drop_chance_fits(self) -> None:
        """Count failures as unexplained if their convention fits only by chance."""
        if unexplained := self._examples.get((kind_of("mismatch", "values", ""),)):
            for causes in analyse(self._seen).chance_causes:
                failures = self._examples.pop(causes, {}).values()
                next(iter(unexplained.values())).count += sum(f.count for f in failures)

    def _keep(self, failure: Failure) -> None:
        """Count a failure, and keep it as an example if it is of a new sort or is smaller."""
        kind, is_explained = _kind(failure.cell), failure.cell.defect or _causes(failure.cell)
        # A flood of unlike errors must not keep out a failure that has a name.
        if kind not in self._examples and len(self._examples) >= _MOST_KINDS * (
            1 + bool(is_explained)
        ):
            self.left_out += 1
            return
        examples = self._examples.setdefault(kind, {})
        traits = () if is_explained else _coarse_traits(failure.parameters)
        if traits not in examples and len(examples) == _EXAMPLES_PER_KIND:
            traits = next(iter(examples))
        kept = examples.setdefault(traits, failure)
        if kept is not failure:
            kept.count += 1
            if is_explained and kept.count < 50 and _size(failure) < _size(kept):
                kept.parameters = failure.parameters
                kept.cell, kept.case = failure.cell, failure.case

    def minimise(self, seconds: float) -> None:
        """Replay and shrink the examples, with an equal share of the time for each kind."""
        end = time.monotonic() + seconds
        for done, examples in enumerate(self._examples.values()):
            now = time.monotonic()
            deadline = now + (end - now) / (len(self._examples) - done)
            for number, failure in enumerate(examples.values()):
                is_late = time.monotonic() > (deadline if number else end)
                if not is_late and self._worker.unavailable is None:
                    self._minimise(failure, deadline)

    def failures(self) -> list[Failure]:
        """Return one example of each kind, merging those that have turned out to be the same."""
        found = []
        for first, *others in map(dict.values, self._examples.values()):
            # An example that was not shrunk would look like a separate kind, so only count it.
            first.count += sum(other.count for other in others if other.replay == "untried")
            found += [first, *(other for other in others if other.replay != "untried")]
        # A shrunk case may fit a convention by chance, so analyse the examples together.
        shrunk = [(replace(f.cell, needs_support=f.cell.inconclusive), f.case) for f in found]
        for failure, cell in zip(found, analyse(shrunk).cells, strict=True):
            failure.cell = cell
        distinct: dict[tuple[object, ...], Failure] = {}
        for failure in found:
            cell = failure.cell
            key: tuple[object, ...] = (cell.defect,) if cell.defect else cell.causes
            key = key or (*_kind(cell), *_detailed_traits(failure.parameters))
            kept = distinct.setdefault(key, failure)
            if kept is not failure:
                failure.count = kept.count = failure.count + kept.count
                distinct[key] = min(kept, failure, key=_preference)
        return sorted(distinct.values(), key=lambda f: (f.cell.defect is not None, -f.count))

    def _minimise(self, failure: Failure, deadline: float) -> None:
        # A failure that depends on earlier calls may show when the case is called repeatedly.
        attempts = failure.parameters, replace(failure.parameters, calls=3)
        original = next((p for p in attempts if self._replay(p, failure, is_fresh=True)), None)
        if original is None:
            failure.replay = "passed"
            return
        failure.parameters, failure.replay = original, "failed again"
        # First shrink in one worker, which is fast. If the result passes in a fresh worker, earlier
        # calls played a part, so shrink again with a restart for each candidate.
        for is_fresh in False, True:

            def still_fails(parameters: CaseParameters, is_fresh: bool = is_fresh) -> bool:
                has_time = time.monotonic() < deadline
                return has_time and self._replay(parameters, failure, is_fresh) is not None

            small = shrink(original, still_fails)
            if replayed := self._replay(small, failure, is_fresh=True):
                failure.parameters, (cell, case) = small, replayed
                # The smallest case may be too small to name the cause that the first one showed.
                is_vaguer = cell.inconclusive and _causes(failure.cell) in _fits(cell)
                if cell.defect or not is_vaguer:
                    failure.cell, failure.case = cell, case
                return

    def _replay(
        self, parameters: CaseParameters, like: Failure, is_fresh: bool
    ) -> CellWithCase | None:
        """Run a case, and return its cell if it fails in the same way as `like`."""
        if is_fresh:
            self._worker.restart()
        runner = Runner(self._pool, verdicts_only=not is_fresh, defects=self._defects)
        ((case, (cell,)),) = runner.rows([parameters.case()])
        if not cell.has_failed or cell.defect != like.cell.defect:
            return None
        if (causes := _causes(like.cell)) and not cell.defect:
            is_alike = any(set(fit) <= set(causes) for fit in _fits(cell))
        else:
            is_alike = _kind(cell) == _kind(like.cell)
        return (cell, case) if is_alike else None


def _causes(cell: Cell) -> tuple[str, ...]:
    return () if cell.inconclusive else cell.causes


def _fits(cell: Cell) -> Iterator[tuple[str, ...]]:
    """Yield the causes of each convention that fits the cell's output."""
    yield from (rival.causes for rival in cell.explanations)
    yield from [cell.causes] if cell.causes else []


def _kind(cell: Cell) -> tuple[str, ...]:
    if cell.defect:
        return ("defect", cell.defect)
    verdict = "mismatch" if cell.inconclusive else cell.verdict
    return _causes(cell) or (kind_of(verdict, cell.aspect, cell.detail),)


def _preference(failure: Failure) -> tuple[bool, bool, int]:
    return failure.replay != "failed again", failure.cell.inconclusive, _size(failure)


def _coarse_traits(parameters: CaseParameters) -> tuple[object, ...]:
    """Return the settings that tend to tell defects apart, even before shrinking."""
    is_plain = parameters.input == parameters.kernel == DEFAULT_FILL
    return parameters.op, parameters.dtype, parameters.memory, parameters.border, is_plain


def _detailed_traits(parameters: CaseParameters) -> tuple[object, ...]:
    """Return the features that a case uses. After shrinking, the failure needs all of them."""
    axes = parameters.axes
    return (
        *_coarse_traits(parameters),
        len(axes),
        parameters.bias,
        min(parameters.batch, 2),
        parameters.groups > 1,
        any(axis.stride > 1 for axis in axes),
        any(axis.dilation > 1 for axis in axes),
        any(axis.before or axis.after for axis in axes),
    )


def _size(failure: Failure) -> int:
    """Return the number of elements in the case's tensors."""
    problem = failure.parameters.problem()
    return math.prod(problem.input_shape) + problem.parameters + math.prod(problem.output_shape)
