"""The fuzzer: search for a while, then shrink one example of each kind of failure."""

import itertools
import math
import random
import time
from collections import Counter
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, field

from msgspec.structs import replace

from conformance.backends.pool import Pool
from conformance.casefile.case import DEFAULT_FILL
from conformance.fuzzing.drawing import draw
from conformance.fuzzing.shrinking import shrink
from conformance.fuzzing.sketch import Sketch
from conformance.fuzzing.swarms import Swarms
from conformance.results.findings import kind_of
from conformance.results.model import JUDGED, Cell
from conformance.results.settle import settle
from conformance.runner import Runner

_CASES_PER_SWARM = 4
_LARGEST_ROUND = 1024
# Unexplained wrong values may be several defects, so several unlike examples are shrunk.
_EXAMPLES_PER_KIND = 12


@dataclass
class Failure:
    sketch: Sketch
    cell: Cell
    count: int = 1
    is_replayed: bool = False
    """It failed again in a worker that had seen nothing else."""


@dataclass
class Campaign:
    verdicts: Counter[str] = field(default_factory=Counter)
    seconds: float = 0
    """Spent on searching, without the backend's start and the shrinking."""
    failures: list[Failure] = field(default_factory=list)
    interrupted: bool = False

    @property
    def judged(self) -> int:
        return sum(self.verdicts[verdict] for verdict in JUDGED)


class _OutOfTimeError(Exception):
    pass


class Fuzzer:
    def __init__(self, pool: Pool, seed: int, ops: Collection[str] = ()) -> None:
        """The pool holds one worker, which has greeted."""
        self._pool, self._worker = pool, pool.workers[0]
        self._rng = random.Random(seed)
        self._swarms = Swarms(self._worker.declaration, self._rng, ops)
        self._examples: dict[tuple[str, ...], dict[tuple[object, ...], Failure]] = {}

    def run(
        self,
        seconds: float,
        most_cases: float = math.inf,
        on_progress: Callable[[], None] = lambda: None,
    ) -> Campaign:
        campaign, start = Campaign(), time.monotonic()

        def keep_time() -> None:
            if time.monotonic() > start + seconds:
                raise _OutOfTimeError

        try:
            while self._swarms and self._worker.unavailable is None:
                # What is learnt takes effect between rounds, so timing cannot change the cases.
                done = campaign.verdicts.total()
                if (size := int(min(max(done, 16), _LARGEST_ROUND, most_cases - done))) <= 0:
                    break
                self._round(size, campaign, keep_time)
                on_progress()
        except _OutOfTimeError:
            pass
        except KeyboardInterrupt:
            campaign.interrupted = True
        campaign.seconds = time.monotonic() - start
        campaign.failures = self._reduce(0 if campaign.interrupted else max(10, seconds / 5))
        return campaign

    def _round(self, size: int, campaign: Campaign, keep_time: Callable[[], None]) -> None:
        drawn = self._swarms.draw(-(-size // _CASES_PER_SWARM))
        swarms = [swarm for swarm in drawn for _ in range(_CASES_PER_SWARM)][:size]
        # They are drawn one by one, so that the worker need not wait for the last.
        sketches, pending = itertools.tee(draw(self._rng.choice, swarm) for swarm in swarms)
        rows = Runner(self._pool, is_brief=True).rows(sketch.case() for sketch in pending)
        for (_, (cell,)), sketch, swarm in zip(rows, sketches, swarms, strict=True):
            campaign.verdicts[cell.verdict] += 1
            self._swarms.learn(swarm, cell.verdict in JUDGED and not cell.proves_nothing)
            if _has_failed(cell):
                self._keep(Failure(sketch, cell))
            keep_time()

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

    def _reduce(self, seconds: float) -> list[Failure]:
        """Shrink the examples, and merge those that turn out to be the same."""
        end, found = time.monotonic() + seconds, []
        for done, examples in enumerate(self._examples.values()):
            now = time.monotonic()
            deadline = now + (end - now) / (len(self._examples) - done)
            first, *others = examples.values()
            for failure in first, *others:
                if failure is not first and time.monotonic() > deadline:
                    first.count += failure.count  # Unshrunk, it would only look like another kind.
                    continue
                if seconds and self._worker.unavailable is None:
                    self._minimise(failure, deadline)
                found.append(failure)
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
            return
        failure.sketch, failure.is_replayed = original, True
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
        if not _has_failed(cell) or cell.defect != like.cell.defect:
            return None
        if (causes := _causes(like.cell)) and not cell.defect:
            return cell if any(set(fit) <= set(causes) for fit in _fits(cell)) else None
        return cell if _kind(cell) == _kind(like.cell) else None


def _has_failed(cell: Cell) -> bool:
    return cell.verdict not in ("agree", "unsupported", "unavailable") and not cell.declared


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
    return not failure.is_replayed, failure.cell.inconclusive, _bulk(failure.sketch)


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
