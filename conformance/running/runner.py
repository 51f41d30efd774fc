"""The judging loop: make each case's calls, judge each outcome, and build the cells."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from functools import partial

from conformance.analysis.defect_finder import DefectFinder
from conformance.backends.messages import Outcome, encode_request
from conformance.backends.pool import Pool
from conformance.cases.case import Case
from conformance.cases.trials import Trial, trials_of
from conformance.judge.cell_builder import CellBuilder
from conformance.judge.diagnosis.budget import SearchBudget
from conformance.judge.picture_sampler import PictureSampler
from conformance.judge.row import Row
from conformance.results.schema import Cell, Results
from conformance.running.collecting import FinishedRow, results_of
from conformance.running.scheduler import Call, Scheduler

OpenRow = tuple[Row, list[CellBuilder]]
"""A case that is being judged, with a builder for each column's cell."""


class Runner:
    """Runs cases on a pool of backends. Each case is a row, and each backend a column."""

    def __init__(
        self,
        pool: Pool,
        on_cell: Callable[[], None] = lambda: None,
        *,
        verdicts_only: bool = False,
        defects: DefectFinder | None = None,
    ) -> None:
        """`on_cell` advances a progress bar. `verdicts_only` skips what only a report shows.

        Runners that share `defects` try each known defect's examples only once between them.
        """
        self._pool, self._on_cell, self._verdicts_only = pool, on_cell, verdicts_only
        self.backends = [copies[0] for copies in pool.columns]
        self._scheduler = Scheduler[OpenRow](pool)
        self._defects = defects or DefectFinder(pool)
        self._budgets: dict[int, SearchBudget] = defaultdict(SearchBudget)
        self._sampler = PictureSampler()

    def rows(self, cases: Iterable[Case]) -> Iterator[FinishedRow]:
        """Yield each case with its cells, in order. They have not been analysed or gated yet."""
        for row, builders in self._scheduler.run(map(self._open, cases), self._calls):
            cells = [self._cell(builders, column) for column in range(len(builders))]
            yield FinishedRow(row.record, cells)

    def results(self, rows: Iterable[FinishedRow]) -> Results:
        """Collect rows. An interrupt keeps what was judged, and marks the results as incomplete."""
        kept: list[FinishedRow] = []
        is_interrupted = False
        try:
            kept.extend(rows)
        except KeyboardInterrupt:
            is_interrupted = True
            self._defects.stop_calling()
            for (row, builders), columns in self._scheduler.partly_finished():
                kept.append(FinishedRow(row.record, [self._cell(builders, n) for n in columns]))
        results = results_of(self.backends, kept)
        results.interrupted, results.gallery = is_interrupted, self._sampler.gallery()
        return results

    def _open(self, case: Case) -> OpenRow:
        row = Row(case, verdicts_only=self._verdicts_only)
        return row, [CellBuilder(row) for _ in self.backends]

    def _calls(self, open_row: OpenRow) -> Iterator[Call]:
        """Yield a request for each trial, with the callback that judges its outcomes."""
        row, builders = open_row
        for trial in trials_of(row.case):
            row.add(trial)
            flags = {"reuse": True} if trial.reuses_arrays else {}
            request = encode_request(trial.instance.problem, trial.instance.operands, **flags)
            yield request, partial(self._judge, row.case, builders, trial)

    def _judge(
        self, case: Case, builders: list[CellBuilder], trial: Trial, column: int, outcome: Outcome
    ) -> None:
        backend = self.backends[column]
        suspects = partial(self._defects.suspects, backend)
        judgement = builders[column].add(
            trial, outcome, backend.declaration, self._budgets[column], suspects
        )
        if not self._verdicts_only:
            self._sampler.see(case, backend.spec.name, trial, outcome, judgement)
        if trial.is_own and not (trial.layer or trial.reuses_arrays):  # The cell's first trial.
            self._on_cell()

    def _cell(self, builders: list[CellBuilder], column: int) -> Cell:
        backend = self.backends[column]
        return builders[column].build(backend.spec.name, partial(self._defects.confirm, backend))
