"""Replay each finding's example in a fresh worker, so that the right case gets the blame.

A call may damage its process, and leave innocent cases to fail after it.
"""

import time
from collections.abc import Callable, Sequence

from msgspec.structs import replace

from conformance.backends.client import WorkerClient
from conformance.backends.pool import Pool
from conformance.cases.case import Case
from conformance.results.schema import Finding, Results
from conformance.running.runner import Runner
from conformance.support.text import first_few, sentence

_SECONDS = 30
_MOST_CULPRITS = 20
_ALONE = "This case passes in a fresh process"


def replay_findings(results: Results, cases: Sequence[Case], pool: Pool) -> None:
    """Where an example passes alone, record the earlier cases that make it fail."""
    places = {case.id: place for place, case in enumerate(cases)}
    workers = {worker.spec.name: worker for worker in pool.workers}
    deadline = time.monotonic() + _SECONDS
    for number, finding in enumerate(results.findings):
        worker, place = workers[finding.backend], places[finding.example]
        if not place or not _may_be_innocent(finding) or time.monotonic() > deadline:
            continue
        replayer = _Replayer(pool, worker, cases[place])
        if worker.unavailable is not None or replayer.fails_after([]):
            continue
        culprits = _culprits(cases[:place], replayer.fails_after, deadline)
        after = tuple([case.id for case in culprits])
        note = (
            f"{_ALONE}, and fails after {first_few(after, len(after))}. Look there for the fault."
            if after
            else f"{_ALONE}, so it fails by chance or because of many earlier calls."
        )
        detail = f"{sentence(finding.detail)} {note}"
        results.findings[number] = replace(finding, detail=detail, after=after)
        for index, cell in enumerate(results.cells):
            if (cell.case, cell.backend) == (finding.example, finding.backend):
                results.cells[index] = replace(
                    cell, detail=f"{sentence(cell.detail)} {note}", after=after
                )


def _may_be_innocent(finding: Finding) -> bool:
    """A convention that reproduces a whole output is no accident, and a race says that it is."""
    is_unexplained = finding.verdict in ("mismatch", "error", "crash") and not finding.defect
    return is_unexplained and not finding.ok and "nondeterminism" not in finding.causes


class _Replayer:
    def __init__(self, pool: Pool, worker: WorkerClient, victim: Case) -> None:
        self._pool, self._worker, self._victim = pool.view_of(worker), worker, victim

    def fails_after(self, earlier: Sequence[Case]) -> bool:
        self._worker.restart()
        *_, last = Runner(self._pool, verdicts_only=True).rows([*earlier, self._victim])
        return last.cells[0].has_failed


def _culprits(
    earlier: Sequence[Case], fails_after: Callable[[Sequence[Case]], bool], deadline: float
) -> Sequence[Case]:
    """Return a few of the earlier cases that are enough to cause the failure, or none."""
    count = 1
    while not fails_after(suspects := earlier[-count:]):
        if count >= len(earlier) or time.monotonic() > deadline:
            return []
        count *= 4
    # Drop ever smaller runs of cases for as long as the failure stays.
    size = len(suspects) // 2
    while size and time.monotonic() < deadline:
        start = 0
        while start < len(suspects) and time.monotonic() < deadline:
            rest = [*suspects[:start], *suspects[start + size :]]
            if rest and fails_after(rest):
                suspects = rest
            else:
                start += size
        size //= 2
    return suspects if len(suspects) <= _MOST_CULPRITS else []
