"""The backends of one pytest process, and the cells that they have produced."""

import os
from collections import defaultdict
from contextlib import ExitStack
from pathlib import Path

from msgspec.structs import replace

from conformance.backends.pool import Pool
from conformance.backends.spec import BackendSpec
from conformance.casefile.case import Case
from conformance.casefile.loader import load_cases
from conformance.errors import ConformanceError, InputError
from conformance.gate.baseline import mark_against
from conformance.gate.decide import is_accepted
from conformance.gate.policy import Policy
from conformance.results import model
from conformance.results.pictures import Gallery
from conformance.results.settle import settle
from conformance.runner import FinishedRow, Runner


class Bench:
    def __init__(
        self, specs: list[BackendSpec], policy: Policy, timeout: float, slow: bool
    ) -> None:
        self.specs = {spec.name: spec for spec in specs}
        self.files: dict[str, Path] = {}
        """The file of each case that was loaded, in order."""
        self.policy, self._timeout, self._slow = policy, timeout, slow
        self._baseline = policy.read_baseline()
        self._pools = ExitStack()
        self._runners: dict[str, Runner] = {}
        self._misused: dict[str, str] = {}
        self._rows: dict[str, dict[str, FinishedRow]] = defaultdict(dict)
        self._paths: dict[Path, Path] = {}
        self._latest: tuple[str, FinishedRow] | None = None
        self._outlines: dict[str, model.Results] = {}

    def load(self, path: Path) -> list[Case]:
        if self._paths.setdefault(path.resolve(), path) != path:
            return []  # A link has led to this file before.
        cases = load_cases([os.path.relpath(path)], slow=self._slow)
        for case in cases:
            if (other := self.files.setdefault(case.id, path)) != path:
                raise InputError(f"{path}: '{case.id}' is a duplicate of an id in {other}")
        return cases

    def judge(self, case: Case, backend: str) -> tuple[model.CaseRecord, model.Cell]:
        """Run one case, and return its cell as the gate would decide it alone."""
        if backend in self._misused:
            raise ConformanceError(self._misused[backend])
        [row] = self._runner(backend).rows([case])
        self._rows[backend][case.id] = row
        self._latest = backend, row
        # The row stays as it came, since the gate decides it again with all the others.
        record, cell = row.record, replace(row.cells[0])
        settle([cell])
        if self.policy.update_baseline:
            is_right = is_accepted(cell, record, self.policy.strict)
            cell.baselined = not is_right and cell.verdict != "unavailable"
        elif self._baseline is not None:
            mark_against(self._baseline, cell, record)
        cell.ok = is_accepted(cell, record, self.policy.strict)
        return record, cell

    def take_news(self) -> list[model.Results]:
        """Return the cell that was just judged, if any, as undecided results without pictures."""
        if self._latest is None:
            return []
        (backend, row), self._latest = self._latest, None
        outline = self._outlines.get(backend)
        # Results take long to gather, and beside their cells only the known defects change.
        if outline is None or row.cells[0].defect not in (None, *(d.id for d in outline.defects)):
            outline = replace(self._runners[backend].results([]), gallery=Gallery())
            self._outlines[backend] = outline
        return [replace(outline, cases=[row.record], cells=row.cells)]

    def finish(self) -> list[model.Results]:
        """Stop the backends, and return the undecided results of each."""
        with self._pools:
            return [r.results(self._rows[name].values()) for name, r in self._runners.items()]

    def _runner(self, backend: str) -> Runner:
        """Start a backend when its first test runs: `-k` may leave it none."""
        if backend not in self._runners:
            pool = self._pools.enter_context(Pool([self.specs[backend]], self._timeout))
            try:
                pool.settle()
            except ConformanceError as error:
                self._misused[backend] = str(error)
                raise
            self._runners[backend] = Runner(pool)
        return self._runners[backend]
