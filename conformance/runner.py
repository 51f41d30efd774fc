"""Drive cases through the backends side by side, and judge the answers as they come."""

import math
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from operator import attrgetter
from typing import NamedTuple

from conformance import __version__
from conformance.backends.client import WorkerClient
from conformance.backends.messages import Outcome, encode_request
from conformance.backends.pool import Pool
from conformance.backends.provenance import machine_facts
from conformance.casefile.case import Case
from conformance.diagnosis.allowance import Allowance
from conformance.gate.defects import KnownDefect, defects_like, known_defects
from conformance.judge.row import Row
from conformance.judge.trials import Trial, trials_of
from conformance.judge.verdict import claims_of, judge
from conformance.meaning.instance import Instance
from conformance.picturing.photographer import Photographer
from conformance.results import model

# Fast backends run ahead of one that is still importing, until this much waits for it.
_WINDOW_BYTES = 192 << 20
# Copies wait for nobody, and memory that is soon used again stays in the processor's cache.
_WINDOW_BYTES_PER_COPY = 6 << 20
_BYTES_PER_TRIAL = 12_000
# How much is prepared between two looks at the workers.
_STEP_BYTES = 48 * _BYTES_PER_TRIAL


class FinishedRow(NamedTuple):
    record: model.CaseRecord
    cells: list[model.Cell]


class Runner:
    def __init__(
        self,
        pool: Pool,
        on_answer: Callable[[], None] = lambda: None,
        *,
        is_brief: bool = False,
        has_copies: bool = False,
    ) -> None:
        """A brief runner finds verdicts, and skips what only a report would show.

        Where the workers are copies of one backend, they share the cases and one column.
        """
        self._has_copies = has_copies
        self._columns = pool.workers[:1] if has_copies else pool.workers
        self._window = _WINDOW_BYTES_PER_COPY * len(pool.workers) if has_copies else _WINDOW_BYTES
        self._is_brief = is_brief
        self._pool = pool
        self._on_answer = on_answer
        self._open_rows: deque[Row] = deque()
        self._bytes_in_flight = 0
        self._allowances = {worker: Allowance() for worker in pool.workers}
        self._photographer = Photographer()
        self._defects_met: set[str] = set()

    def rows(self, cases: Iterable[Case]) -> Iterator[FinishedRow]:
        """Yield each case with its cells, in order. The gate has not seen them yet."""
        prepared = 0
        for case in cases:
            row, team = Row(case, len(self._columns), is_brief=self._is_brief), self._team()
            self._open_rows.append(row)
            for trial in trials_of(case):
                prepared += self._submit(row, trial, team)
                if prepared >= _STEP_BYTES:
                    prepared = 0
                    self._pool.pump(wait=0)
                    yield from self._finished_rows()
                if self._bytes_in_flight > self._window:
                    yield from self._make_room()
            row.close()
        while self._pool.is_busy:
            yield from self._finished_rows()
            self._pool.pump()
        yield from self._finished_rows()

    def results(self, rows: Iterable[FinishedRow]) -> model.Results:
        """Collect rows. An interrupt keeps what was judged, and marks the results as incomplete."""
        results = model.Results(format=1, backends=[], cases=[], cells=[], version=__version__)
        kept: list[FinishedRow] = []
        try:
            kept.extend(rows)
        except KeyboardInterrupt:
            results.interrupted = True
            kept += [
                self._finish(row, may_call=False)
                for row in self._open_rows
                if row.complete_columns()
            ]
        results.cases = [case for case, _ in kept]
        results.cells = [cell for _, cells in kept for cell in cells]
        results.backends = [backend_record(worker) for worker in self._columns]
        results.defects = [known_defects()[name].record() for name in sorted(self._defects_met)]
        results.gallery = self._photographer.gallery()
        return results

    def _team(self) -> list[WorkerClient]:
        """Return the worker for each column of the next case."""
        workers = self._pool.workers
        return [min(workers, key=attrgetter("backlog"))] if self._has_copies else workers

    def _make_room(self) -> Iterator[FinishedRow]:
        """Wait for room for a whole step, since preparing and judging are quicker in runs."""
        while self._bytes_in_flight > self._window - 2 * _STEP_BYTES:
            self._pool.pump()
            yield from self._finished_rows()

    def _submit(self, row: Row, trial: Trial, workers: list[WorkerClient]) -> int:
        instance = trial.instance
        flags = {"reuse": True} if trial.reuses_arrays else {}
        request = encode_request(instance.problem, instance.operands, **flags)
        # The sums under each declared convention are kept too, with their limits.
        size = (
            _BYTES_PER_TRIAL
            + 3 * len(request.encoded)
            + 16 * math.prod(instance.problem.output_shape)
        )
        unanswered = len(workers)
        self._bytes_in_flight += size
        row.open(trial)

        def answer(column: int, outcome: Outcome) -> None:
            nonlocal unanswered
            worker = workers[column]
            defects = partial(defects_like, worker.spec.built_in)
            judgement = row.add(
                column, trial, outcome, worker.declaration, self._allowances[worker], defects
            )
            if not self._is_brief:
                self._photographer.see(row.case, worker.spec.name, trial, outcome, judgement)
            unanswered -= 1
            if not unanswered:
                self._bytes_in_flight -= size
            if trial.is_own and not (trial.layer or trial.reuses_arrays):
                self._on_answer()

        for column, worker in enumerate(workers):
            worker.submit(request, partial(answer, column))
        return size

    def _finished_rows(self) -> Iterator[FinishedRow]:
        while self._open_rows and self._open_rows[0].is_complete:
            yield self._finish(self._open_rows.popleft())

    def _finish(self, row: Row, may_call: bool = True) -> FinishedRow:
        cells = [self._cell(row, column, may_call) for column in row.complete_columns()]
        return FinishedRow(row.record, cells)

    def _cell(self, row: Row, column: int, may_call: bool) -> model.Cell:
        """A cell is put down to a known defect only if one explains each call that failed."""
        worker = self._columns[column]
        cell, suspects = row.cell(column, worker.spec.name), row.suspected_defects(column)
        if cell.has_failed and suspects and all(suspects):
            is_present = partial(self._has_defect, worker) if may_call else worker.defects.get
            present = [next(filter(is_present, names), None) for names in suspects]
            if all(present) and (name := present[0]):
                known_defects()[name].blame(cell)
                self._defects_met.add(name)
        return cell

    def _has_defect(self, worker: WorkerClient, name: str) -> bool:
        """Run the defect's own examples, the first time that a cell needs its excuse."""
        if name not in worker.defects:
            defect = known_defects()[name]
            worker.defects[name] = any(
                self._shows(worker, defect, instance) for instance in defect.instances()
            )
        return worker.defects[name]

    def _shows(self, worker: WorkerClient, defect: KnownDefect, instance: Instance) -> bool:
        problem, declaration = instance.problem, worker.declaration
        (outcome,) = self._pool.call(worker, [encode_request(problem, instance.operands)])
        claims = claims_of(problem, declaration, outcome.reply)
        is_fault = judge(instance, outcome, declaration).is_fault
        return is_fault and defect.explains(instance, outcome, claims)


def backend_record(worker: WorkerClient) -> model.BackendRecord:
    greeting = worker.greeting
    if greeting is None:
        return model.BackendRecord(
            name=worker.spec.name, version="", unavailable=worker.unavailable
        )
    return model.BackendRecord(
        name=worker.spec.name,
        version=greeting.version,
        library=greeting.library,
        declaration=worker.declaration,
        facts=machine_facts() | greeting.facts,
        unavailable=worker.unavailable,
        in_python=callable(worker.spec.target),
    )
