"""The fuzzer: search for a while, then shrink one example of each kind of failure."""

import itertools
import math
import random
import time
from collections import Counter
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, field

from conformance.analysis.defect_finder import DefectFinder
from conformance.backends.client import WorkerClient
from conformance.backends.pool import Pool
from conformance.cases.generator import Swarm, draw
from conformance.cases.parameters import CaseParameters
from conformance.gate.coverage import Coverage
from conformance.results.schema import JUDGED, CaseRecord, Cell
from conformance.running.runner import Runner
from conformance.tools.fuzzing.swarms import Swarms
from conformance.tools.fuzzing.triage import Failure, Triage

_CASES_PER_SWARM = 4
_LARGEST_ROUND = 4096


@dataclass
class Campaign:
    """The result of one run of the fuzzer."""

    coverage: Coverage
    verdicts: Counter[str] = field(default_factory=Counter)
    seconds: float = 0
    """Spent on searching, without the backend's start and the shrinking."""
    failures: list[Failure] = field(default_factory=list)
    left_out: int = 0
    """The failures of further kinds, which were only counted."""
    interrupted: bool = False


class Fuzzer:
    def __init__(self, pool: Pool, seed: int, ops: Collection[str] = ()) -> None:
        """`pool` holds started copies of one backend. `run` stops all the copies but one."""
        self._pool = pool
        self._defects = DefectFinder(pool)
        # This process feeds every worker, so it must get the processor before they do.
        for worker in pool.workers:
            worker.lower_priority()
        self._rng = random.Random(seed)
        self._swarms = Swarms(pool.workers[0].declaration, self._rng, ops)

    def run(
        self,
        seconds: float,
        most_cases: float = math.inf,
        on_progress: Callable[[], None] = lambda: None,
    ) -> Campaign:
        """Search for `seconds`, then shrink the failures. Ctrl-C keeps what was found so far."""
        campaign = Campaign(Coverage(self._pool.workers[0].declaration))
        campaign.coverage.need_everything()
        triage, start = Triage(self._pool, self._defects), time.monotonic()
        try:
            for parameters, case, cell in self._search(most_cases):
                campaign.verdicts[cell.verdict] += 1
                campaign.coverage.add(cell, case)
                triage.add(parameters, case, cell)
                on_progress()
                campaign.seconds = time.monotonic() - start
                if campaign.seconds > seconds:
                    break
            self._keep_one_worker()
            triage.drop_chance_fits()
            triage.minimise(max(min(10, seconds), seconds / 5))
        except KeyboardInterrupt:
            campaign.interrupted = True
            self._keep_one_worker()
        campaign.failures, campaign.left_out = triage.failures(), triage.left_out
        return campaign

    def _lost(self) -> list[WorkerClient]:
        return [worker for worker in self._pool.workers if worker.unavailable is not None]

    def _keep_one_worker(self) -> None:
        """Stop all workers but one. An unavailable one is kept, so that the run is incomplete."""
        self._pool.keep_only((self._lost() or self._pool.workers)[0])

    def _search(self, most_cases: float) -> Iterator[tuple[CaseParameters, CaseRecord, Cell]]:
        """Yield each judged case, in rounds of growing size.

        The swarms' weights change only between rounds, so timing cannot change which cases are
        drawn.
        """
        done = 0
        while self._swarms and not self._lost() and done < most_cases:
            size = int(min(max(done, 16), _LARGEST_ROUND, most_cases - done))
            drawn = self._swarms.draw(-(-size // _CASES_PER_SWARM))
            swarms = [swarm for swarm in drawn for _ in range(_CASES_PER_SWARM)]
            yield from self._round(swarms[:size])
            done += size

    def _round(self, swarms: list[Swarm]) -> Iterator[tuple[CaseParameters, CaseRecord, Cell]]:
        # Cases are drawn lazily, so that the workers can start before the last one is drawn.
        all_parameters, pending = itertools.tee(draw(self._rng.choice, swarm) for swarm in swarms)
        runner = Runner(self._pool, verdicts_only=True, defects=self._defects)
        rows = runner.rows(parameters.case() for parameters in pending)
        for (case, (cell,)), parameters, swarm in zip(rows, all_parameters, swarms, strict=True):
            self._swarms.learn(swarm, cell.verdict in JUDGED and not cell.proves_nothing)
            yield parameters, case, cell
