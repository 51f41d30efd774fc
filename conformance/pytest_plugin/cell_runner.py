"""The backends of one pytest process, and the cells that they have produced."""

import os
from collections import defaultdict
from contextlib import ExitStack
from pathlib import Path

from msgspec.structs import replace

from conformance.analysis.analyse import analyse
from conformance.backends.pool import Pool
from conformance.backends.spec import BackendSpec
from conformance.cases.case import Case
from conformance.cases.loader import load_cases
from conformance.errors import ConformanceError, InputError
from conformance.gate.decide import gated
from conformance.gate.policy import Policy
from conformance.results.schema import CaseRecord, Cell, Results
from conformance.running.collecting import FinishedRow, results_of
from conformance.running.runner import Runner


class CellRunner:
    """Loads case files and runs one case on one backend at a time, keeping the results."""

    def __init__(
        self, specs: list[BackendSpec], policy: Policy, timeout: float, slow: bool
    ) -> None:
        self.specs = {spec.name: spec for spec in specs}
        self.files: dict[str, Path] = {}
        """The file of each case that was loaded, in order."""
        self.policy, self._timeout, self._slow = policy, timeout, slow
        self._baseline = policy.read_baseline(self.specs)
        self._pools = ExitStack()
        self._runners: dict[str, Runner] = {}
        self._misused: dict[str, str] = {}
        self._rows: dict[str, dict[str, FinishedRow]] = defaultdict(dict)
        self._paths: dict[Path, Path] = {}
        self._latest: tuple[str, FinishedRow] | None = None

    def load(self, path: Path) -> list[Case]:
        if self._paths.setdefault(path.resolve(), path) != path:
            return []  # This file was already loaded under another path, through a link.
        cases = load_cases([os.path.relpath(path)], slow=self._slow)
        for case in cases:
            if (other := self.files.setdefault(case.id, path)) != path:
                raise InputError(f"{path}: '{case.id}' is a duplicate of an id in {other}")
        return cases

    def judge(self, case: Case, backend: str) -> tuple[CaseRecord, Cell]:
        """Run one case, and return its cell as the gate decides it without the other cases."""
        if backend in self._misused:
            raise ConformanceError(self._misused[backend])
        [row] = self._runner(backend).rows([case])
        self._rows[backend][case.id] = row
        self._latest = backend, row
        # The gate analyses the row again at the end, together with all the others.
        (cell,) = analyse([(row.cells[0], row.record)], self._gate).cells
        return row.record, cell

    def _gate(self, cell: Cell, case: CaseRecord) -> Cell:
        if not self.policy.update_baseline:
            return gated(cell, case, self.policy.strict, self._baseline)
        cell = gated(cell, case, self.policy.strict)
        will_be_listed = not cell.ok and cell.verdict != "unavailable"
        return replace(cell, ok=True, baselined=True) if will_be_listed else cell

    def take_latest(self) -> list[Results]:
        """Return the cell that was just judged, if any, as undecided results without pictures."""
        if self._latest is None:
            return []
        (backend, row), self._latest = self._latest, None
        return [results_of(self._runners[backend].backends, [row])]

    def finish(self) -> list[Results]:
        """Stop the backends, and return the undecided results of each."""
        with self._pools:
            return [r.results(self._rows[name].values()) for name, r in self._runners.items()]

    def _runner(self, backend: str) -> Runner:
        """Return a backend's runner. It starts on first use, since `-k` may deselect its tests."""
        if backend not in self._runners:
            pool = self._pools.enter_context(Pool([self.specs[backend]], self._timeout))
            try:
                pool.wait_until_idle()
            except ConformanceError as error:
                self._misused[backend] = str(error)
                raise
            self._runners[backend] = Runner(pool)
        return self._runners[backend]
