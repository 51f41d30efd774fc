"""Group the fuzzer's failures by kind, then replay and shrink one example of each."""

import math
import time
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from msgspec.structs import replace

from conformance.backends.client import WorkerClient
from conformance.backends.pool import Pool
from conformance.casefile.case import DEFAULT_FILL
from conformance.fuzzing.shrinking import shrink
from conformance.fuzzing.sketch import Sketch
from conformance.results.chance import Judged, chance_fits
from conformance.results.findings import kind_of
from conformance.results.model import CaseRecord, Cell
from conformance.results.settle import settle
from conformance.runner import Runner

# Unexplained wrong values may be several defects, so several unlike examples are shrunk.
_EXAMPLES_PER_KIND = 12
_MOST_SEEN = 20_000
_CAVEATS = {
    "untried": " It was neither replayed nor shrunk.",
    "failed again": "",
    "passed": " It did not fail again in a fresh process, so earlier calls may play a part.",
}


@dataclass
class Failure:
    sketch: Sketch
    cell: Cell
    count: int = 1
    replay: Literal["untried", "failed again", "passed"] = "untried"
    """What came of it in a worker that had seen nothing else."""

    @property
    def description(self) -> str:
        return self.cell.detail + _CAVEATS[self.replay]


class Triage:
    def __init__(self, pool: Pool) -> None:
        self._pool = pool
        self._examples: dict[tuple[str, ...], dict[tuple[object, ...], Failure]] = {}
        self._seen: list[Judged] = []

    @property
    def _worker(self) -> WorkerClient:
        return self._pool.workers[0]

    def see(self, sketch: Sketch, case: CaseRecord, cell: Cell) -> None:
        if len(self._seen) < _MOST_SEEN:
            self._seen.append((cell, case))
        if cell.has_failed:
            self._keep(Failure(sketch, replace(cell)))

    def drop_chance_fits(self) -> None:
        """Count the failures that a convention fits by chance among those that none explains."""
        if unexplained := self._examples.get((kind_of("mismatch", "values", ""),)):
            for causes in chance_fits(self._seen):
                failures = self._examples.pop(causes, {}).values()
                next(iter(unexplained.values())).count += sum(f.count for f in failures)

    def _keep(self, failure: Failure) -> None:
        examples = self._examples.setdefault(_kind(failure.cell), {})
        is_explained = failure.cell.defect or _causes(failure.cell)
        traits = () if is_explained else _setting(failure.sketch)
        if traits not in examples and len(examples) == _EXAMPLES_PER_KIND:
            traits = next(iter(examples))
        kept = examples.setdefault(traits, failure)
        if kept is not failure:
            kept.count += 1
            if kept.count < 50 and _bulk(failure.sketch) < _bulk(kept.sketch) and is_explained:
                kept.sketch, kept.cell = failure.sketch, failure.cell

    def minimise(self, seconds: float) -> None:
        """Replay and shrink the examples, with an equal share of the time for each kind."""
        end = time.monotonic() + seconds
        for done, examples in enumerate(self._examples.values()):
            now = time.monotonic()
            deadline = now + (end - now) / (len(self._examples) - done)
            for number, failure in enumerate(examples.values()):
                is_late = number > 0 and time.monotonic() > deadline
                if not is_late and self._worker.unavailable is None:
                    self._minimise(failure, deadline)

    def failures(self) -> list[Failure]:
        """Return one example of each kind, merging those that have turned out to be the same."""
        found = []
        for first, *others in map(dict.values, self._examples.values()):
            # Unshrunk, another example would only look like another kind.
            first.count += sum(other.count for other in others if other.replay == "untried")
            found += [first, *(other for other in others if other.replay != "untried")]
        # A shrunk case is small enough to fit a convention that its original did not.
        for failure in found:
            failure.cell.needs_support |= failure.cell.inconclusive
        settle([failure.cell for failure in found])
        distinct: dict[tuple[object, ...], Failure] = {}
        for failure in found:
            cell = failure.cell
            key: tuple[object, ...] = (cell.defect,) if cell.defect else cell.causes
            key = key or (*_kind(cell), *_essentials(failure.sketch))
            kept = distinct.setdefault(key, failure)
            if kept is not failure:
                failure.count = kept.count = failure.count + kept.count
                distinct[key] = min(kept, failure, key=_preference)
        return sorted(distinct.values(), key=lambda f: (f.cell.defect is not None, -f.count))

    def _minimise(self, failure: Failure, deadline: float) -> None:
        # A failure that depends on earlier calls may show when the case is called repeatedly.
        attempts = failure.sketch, replace(failure.sketch, calls=3)
        original = next((s for s in attempts if self._replay(s, failure, is_fresh=True)), None)
        if original is None:
            failure.replay = "passed"
            return
        failure.sketch, failure.replay = original, "failed again"
        for is_fresh in False, True:  # The slow way is for a failure that history affects.

            def still_fails(sketch: Sketch, is_fresh: bool = is_fresh) -> bool:
                return time.monotonic() < deadline and bool(self._replay(sketch, failure, is_fresh))

            small = shrink(original, still_fails)
            if cell := self._replay(small, failure, is_fresh=True):
                failure.sketch = small
                # The smallest case may be too small to name the cause that the first one showed.
                if not (cell.inconclusive and _causes(failure.cell) in _fits(cell)):
                    failure.cell = cell
                return

    def _replay(self, sketch: Sketch, like: Failure, is_fresh: bool) -> Cell | None:
        """Return the sketch's cell if it fails in the same way."""
        if is_fresh:
            self._worker.restart()
        ((_, (cell,)),) = Runner(self._pool, is_brief=not is_fresh).rows([sketch.case()])
        if not cell.has_failed or cell.defect != like.cell.defect:
            return None
        if (causes := _causes(like.cell)) and not cell.defect:
            return cell if any(set(fit) <= set(causes) for fit in _fits(cell)) else None
        return cell if _kind(cell) == _kind(like.cell) else None


def _causes(cell: Cell) -> tuple[str, ...]:
    return () if cell.inconclusive else cell.causes


def _fits(cell: Cell) -> Iterator[tuple[str, ...]]:
    yield from (rival.causes for rival in cell.explanations)
    yield from [cell.causes] if cell.causes else []


def _kind(cell: Cell) -> tuple[str, ...]:
    if cell.defect:
        return ("defect", cell.defect)
    verdict = "mismatch" if cell.inconclusive else cell.verdict
    return _causes(cell) or (kind_of(verdict, cell.aspect, cell.detail),)


def _preference(failure: Failure) -> tuple[bool, bool, int]:
    return failure.replay != "failed again", failure.cell.inconclusive, _bulk(failure.sketch)


def _setting(sketch: Sketch) -> tuple[object, ...]:
    """Return what tends to set one defect apart from another, even before shrinking."""
    is_plain = sketch.input == sketch.kernel == DEFAULT_FILL
    return sketch.op, sketch.dtype, sketch.memory, sketch.border, is_plain


def _essentials(sketch: Sketch) -> tuple[object, ...]:
    """Return what is not plain about a sketch. After shrinking, the failure needs all of it."""
    sides = sketch.sides
    return (
        *_setting(sketch),
        len(sides),
        sketch.bias,
        min(sketch.batch, 2),
        sketch.groups > 1,
        any(side.stride > 1 for side in sides),
        any(side.dilation > 1 for side in sides),
        any(side.before or side.after for side in sides),
    )


def _bulk(sketch: Sketch) -> int:
    problem = sketch.problem()
    return math.prod(problem.input_shape) + problem.parameters + math.prod(problem.output_shape)
